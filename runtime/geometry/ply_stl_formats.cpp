// PLY and STL are parsed here because the packaged readers hang or abort on truncated files.
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>

#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/geometry/mesh_formats.h"

namespace weft::runtime {
namespace {

/// Reads words and numbers from the front of a file.
struct Reader {
    enum class Encoding : uint8_t { Text, LittleEndian, BigEndian };

    std::string_view format;
    llvm::StringRef rest;
    Encoding encoding = Encoding::Text;

    llvm::StringRef take_bytes(size_t count) {
        if (count > rest.size()) throw_argument_error("truncated {} file", format);
        return std::exchange(rest, rest.drop_front(count)).take_front(count);
    }

    llvm::StringRef take_word() {
        rest = rest.ltrim();
        return take_bytes(std::max<size_t>(rest.take_until(llvm::isSpace).size(), 1));
    }

    void skip_line() { take_bytes(std::min(rest.find('\n'), rest.size()) + 1); }

    [[noreturn]] void reject(std::string_view expected, llvm::StringRef word) const {
        throw_argument_error("invalid {} file: expected {}, found '{}'", format, expected,
                             word.take_while(llvm::isPrint).take_front(40).str());
    }

    double take_number(ir::Scalar type) {
        if (encoding == Encoding::Text) {
            llvm::StringRef word = take_word();
            word.consume_front("+");
            double number = 0;
            const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
            if (end != word.end() || error != std::errc()) reject("a number", word);
            return number;
        }
        std::string bytes = take_bytes(size_of(type)).str();
        if (encoding == Encoding::BigEndian) std::ranges::reverse(bytes);
        return load_number(type, reinterpret_cast<const std::byte*>(bytes.data()))
            .converted(ir::Scalar::F64)
            .as_float();
    }

    int64_t take_natural_number(ir::Scalar type) {
        const double number = take_number(type);
        if (!(number >= 0 && number <= INT32_MAX) || number != static_cast<int>(number)) {
            reject("a count or an index", fmt::format("{}", number));
        }
        return static_cast<int64_t>(number);
    }
};

struct PlyProperty {
    llvm::StringRef name;
    ir::Scalar type;
    /// Set if the property is a list.
    std::optional<ir::Scalar> count_type;
};

struct PlyElement {
    llvm::StringRef name;
    int64_t count;
    std::vector<PlyProperty> properties;
};

ir::Scalar parse_ply_type(const Reader& reader, llvm::StringRef word) {
    constexpr std::tuple<llvm::StringLiteral, llvm::StringLiteral, ir::Scalar> types[] = {
        {"char", "int8", ir::Scalar::I8},      {"uchar", "uint8", ir::Scalar::U8},
        {"short", "int16", ir::Scalar::I16},   {"ushort", "uint16", ir::Scalar::U16},
        {"int", "int32", ir::Scalar::I32},     {"uint", "uint32", ir::Scalar::U32},
        {"float", "float32", ir::Scalar::F32}, {"double", "float64", ir::Scalar::F64}};
    for (const auto& [name, sized_name, type] : types) {
        if (word == name || word == sized_name) return type;
    }
    reader.reject("a property type", word);
}

/// Leaves `reader` at the first element, with the file's encoding.
std::vector<PlyElement> read_ply_header(Reader& reader) {
    if (const llvm::StringRef magic = reader.take_word(); magic != "ply") reader.reject("'ply'", magic);
    std::vector<PlyElement> elements;
    llvm::StringRef format;
    for (llvm::StringRef word; (word = reader.take_word()) != "end_header"; reader.skip_line()) {
        if (word == "format") {
            format = reader.take_word();
        } else if (word == "element") {
            elements.push_back({reader.take_word(), reader.take_natural_number(ir::Scalar::I32)});
        } else if (word == "property" && !elements.empty()) {
            PlyProperty& property = elements.back().properties.emplace_back();
            word = reader.take_word();
            if (word == "list") {
                property.count_type = parse_ply_type(reader, reader.take_word());
                word = reader.take_word();
            }
            property.type = parse_ply_type(reader, word);
            property.name = reader.take_word();
        }
    }
    reader.skip_line();
    if (format == "binary_little_endian") {
        reader.encoding = Reader::Encoding::LittleEndian;
    } else if (format == "binary_big_endian") {
        reader.encoding = Reader::Encoding::BigEndian;
    } else if (format != "ascii") {
        reader.reject("the format ascii, binary_little_endian or binary_big_endian", format);
    }
    return elements;
}

void read_ply_property(Reader& reader, const PlyElement& element, const PlyProperty& property, Polygons& polygons) {
    const int64_t count = property.count_type ? reader.take_natural_number(*property.count_type) : 1;
    const bool is_corner = element.name == "face" && property.count_type && property.name.starts_with("vertex_ind");
    const size_t axis = element.name == "vertex" && property.name.size() == 1 ? property.name[0] - 'x' : SIZE_MAX;
    if (is_corner) polygons.sizes.push_back(count);
    for (int64_t n = 0; n < count; ++n) {
        if (is_corner) {
            polygons.indices.push_back(reader.take_natural_number(property.type));
        } else if (const double number = reader.take_number(property.type); axis < 3) {
            polygons.points.back()[axis] = static_cast<float>(number);
        }
    }
}

}  // namespace

Polygons read_ply(std::string_view bytes) {
    Reader reader{"PLY", bytes};
    Polygons polygons;
    for (const PlyElement& element : read_ply_header(reader)) {
        for (const llvm::StringRef axis : {"x", "y", "z"}) {
            if (element.name == "vertex" && !std::ranges::contains(element.properties, axis, &PlyProperty::name))
                throw_argument_error("invalid PLY file: its vertices have no property '{}'", axis.str());
        }
        for (int64_t n = 0; n < element.count && !element.properties.empty(); ++n) {
            if (element.name == "vertex") polygons.points.emplace_back();
            for (const PlyProperty& property : element.properties)
                read_ply_property(reader, element, property, polygons);
        }
    }
    return polygons;
}

Polygons read_stl(std::string_view bytes) {
    Reader reader{"STL", bytes};
    Polygons polygons;
    std::map<std::array<uint32_t, 3>, int64_t> index_by_bits;
    const auto read_corner = [&] {
        std::array<float, 3> point{};
        for (float& coordinate : point) coordinate = static_cast<float>(reader.take_number(ir::Scalar::F32)) + 0.0F;
        const auto [entry, is_new] =
            index_by_bits.emplace(std::bit_cast<std::array<uint32_t, 3>>(point), polygons.points.size());
        if (is_new) polygons.points.push_back(point);
        polygons.indices.push_back(entry->second);
        ++polygons.sizes.back();
    };
    // The header of a binary file may also begin with "solid", but its triangle count then has a zero byte.
    if (reader.rest.ltrim().starts_with_insensitive("solid") && !reader.rest.take_front(134).contains('\0')) {
        for (bool is_in_solid = true; is_in_solid || !reader.rest.ltrim().empty();) {
            const std::string word = reader.take_word().lower();
            if (word == "facet") polygons.sizes.push_back(0);
            if (word == "vertex" && !polygons.sizes.empty()) read_corner();
            if (word != "solid" && word != "endsolid") continue;
            is_in_solid = word == "solid";
            reader.rest = reader.rest.drop_until([](char c) { return c == '\n' || c == '\r'; });
        }
        return polygons;
    }
    constexpr size_t header_bytes = 80, normal_bytes = 12, attribute_bytes = 2;
    reader.encoding = Reader::Encoding::LittleEndian;
    reader.take_bytes(header_bytes);
    for (int64_t count = reader.take_natural_number(ir::Scalar::U32); count > 0; --count) {
        reader.take_bytes(normal_bytes);
        polygons.sizes.push_back(0);
        for (int corner = 0; corner < 3; ++corner) read_corner();
        reader.take_bytes(attribute_bytes);
    }
    return polygons;
}

}  // namespace weft::runtime
