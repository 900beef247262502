#include "runtime/io/npy_header.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "runtime/core/errors.h"

namespace weft::runtime::npy {
namespace {

using ir::Scalar;

constexpr std::string_view magic = "\x93NUMPY";
constexpr int max_depth = 64;
constexpr size_t max_axes = 64;

/// NumPy's code for a scalar, such as `f4`.
std::string code_of(Scalar scalar) {
    const char kind = scalar == Scalar::Bool ? 'b' : ir::is_float(scalar) ? 'f' : ir::is_signed(scalar) ? 'i' : 'u';
    return fmt::format("{}{}", kind, ir::size_of(scalar));
}

[[noreturn]] void damaged(std::string_view why) { throw_argument_error("the .npy header is damaged: {}", why); }

int64_t total_size(int64_t size, const std::vector<int64_t>& shape) {
    for (const int64_t extent : shape) {
        // Counting an empty axis as 1 keeps every stride in range too.
        if (llvm::MulOverflow(size, std::max<int64_t>(extent, 1), size)) damaged("its shape is too large");
    }
    return std::ranges::count(shape, 0) > 0 ? 0 : size;
}

/// Reads the header, which is a Python dict of three entries, straight into what it means.
class Reader {
public:
    explicit Reader(llvm::StringRef text) : rest_(text) {}

    Contents contents() {
        Contents result;
        std::vector<std::string> keys;
        items('{', '}', [&] {
            keys.push_back(string());
            expect(":");
            if (keys.back() == "descr") {
                result.dtype = dtype(0);
            } else if (keys.back() == "shape") {
                result.shape = shape();
            } else if (keys.back() == "fortran_order") {
                result.fortran_order = take("True");
                if (!result.fortran_order) expect("False");
            }
        });
        std::ranges::sort(keys);
        if (keys != std::vector<std::string>{"descr", "fortran_order", "shape"}) damaged("it lacks an entry");
        return result;
    }

private:
    bool next_is(llvm::StringRef text) {
        rest_ = rest_.ltrim();
        return rest_.starts_with(text);
    }
    bool take(llvm::StringRef text) { return next_is(text) && rest_.consume_front(text); }
    void expect(llvm::StringRef text) {
        if (!take(text)) damaged(fmt::format("expected '{}'", text.str()));
    }

    void items(char open, char close, llvm::function_ref<void()> item) {
        expect({&open, 1});
        while (!take({&close, 1})) {
            item();
            if (!next_is({&close, 1})) expect(",");
        }
    }

    /// A name with an escape in it is no identifier, so it matches no field however it is read.
    std::string string() {
        take("u");
        const llvm::StringRef quote = next_is("\"") ? "\"" : "'";
        expect(quote);
        std::string text;
        while (!rest_.consume_front(quote)) {
            if (rest_.empty()) damaged("a string never ends");
            const llvm::StringRef piece = rest_.take_front(rest_.front() == '\\' ? 2 : 1);
            for (const char c : piece) text += static_cast<unsigned char>(c) < ' ' ? '?' : c;
            rest_ = rest_.drop_front(piece.size());
        }
        return text;
    }

    std::vector<int64_t> shape() {
        std::vector<int64_t> extents;
        items('(', ')', [&] {
            int64_t extent = 0;
            rest_ = rest_.ltrim();
            if (rest_.consumeInteger(10, extent) || extent < 0) damaged("expected an extent");
            take("L");  // Python 2's long integers.
            extents.push_back(extent);
            if (extents.size() > max_axes) damaged("it has too many axes");
        });
        return extents;
    }

    static Dtype simple_dtype(const std::string& text) {
        const std::string_view code = llvm::StringRef(text).ltrim("<>|=");
        Dtype result{.big_endian = text.starts_with('>')};
        if (code == "O") throw_argument_error("it holds pickled Python objects, not numbers");
        if (code == "f16") result.scalar = Scalar::F64;
        for (int n = 0; n <= static_cast<int>(Scalar::F64); ++n) {
            const auto scalar = static_cast<Scalar>(n);
            if (scalar != Scalar::BF16 && code == code_of(scalar)) result.scalar = scalar;
        }
        const bool is_known = result.scalar || code.starts_with('V');
        if (!is_known || llvm::StringRef(code).drop_front().getAsInteger(10, result.size) || result.size < 0) {
            throw_argument_error("its dtype '{}' is not a bool, an integer or a float", text);
        }
        return result;
    }

    Dtype dtype(int depth) {
        if (depth > max_depth) damaged("its dtype is nested too deeply");
        if (!next_is("[")) return simple_dtype(string());
        Dtype result;
        items('[', ']', [&] {
            Member member{.offset = result.size};
            expect("(");
            if (next_is("(")) {  // A title, then the name.
                items('(', ')', [&] { member.name = string(); });
            } else {
                member.name = string();
            }
            expect(",");
            member.dtype = dtype(depth + 1);
            if (take(",") && next_is("(")) member.shape = shape();
            take(",");
            expect(")");
            if (llvm::AddOverflow(result.size, total_size(member.dtype.size, member.shape), result.size)) {
                damaged("its dtype is too large");
            }
            if (!member.name.empty()) result.members.push_back(std::move(member));  // The rest is padding.
        });
        return result;
    }

    llvm::StringRef rest_;
};

std::string latin1_to_utf8(std::string_view text) {
    const std::vector<llvm::UTF32> code_points(llvm::StringRef(text).bytes_begin(), llvm::StringRef(text).bytes_end());
    std::string result;
    llvm::convertUTF32ToUTF8String(code_points, result);
    return result;
}

std::string descr_of(const ir::Type& type) {
    if (type.is_numeric()) {
        return fmt::format("'{}{}'", ir::size_of(type.scalar()) == 1 ? '|' : '<', code_of(type.scalar()));
    }
    std::string text;
    uint32_t end = 0;
    const auto pad_to = [&](uint32_t offset) {
        if (offset > end) text += fmt::format("('', '|V{}'), ", offset - end);
    };
    for (const ir::Field& field : type.fields()) {
        pad_to(field.offset);
        const std::span<const int> shape = field.type.shape();
        text += fmt::format("('{}', {}{}), ", field.name, descr_of(field.type),
                            shape.empty() ? "" : ", " + format_tuple({shape.begin(), shape.end()}));
        end = field.offset + field.type.size();
    }
    pad_to(type.size());
    return "[" + text + "]";
}

}  // namespace

Contents parse(std::string_view file) {
    if (!file.starts_with(magic)) {
        throw_argument_error("it is {}not a .npy file", file.starts_with("PK") ? "a .npz archive, " : "");
    }
    const auto take = [&](size_t size) {
        if (file.size() < size) throw_argument_error("it is cut short in its header");
        return std::exchange(file, file.substr(size)).substr(0, size);
    };
    const int version = static_cast<unsigned char>(take(magic.size() + 2)[magic.size()]);
    if (version < 1 || version > 3)
        throw_argument_error("it has .npy format version {}; Weft reads 1, 2 and 3", version);
    const std::string_view text = take(version == 1 ? llvm::support::endian::read16le(take(2).data())
                                                    : llvm::support::endian::read32le(take(4).data()));
    Contents contents = Reader(version == 3 ? std::string(text) : latin1_to_utf8(text)).contents();
    const auto size = static_cast<size_t>(total_size(contents.dtype.size, contents.shape));
    if (file.size() < size)
        throw_argument_error("it is cut short: it has {} of its {} bytes of data", file.size(), size);
    contents.data = file.substr(0, size);
    return contents;
}

std::string header(const ir::Type& element, std::vector<int64_t> shape) {
    shape.insert(shape.end(), element.shape().begin(), element.shape().end());
    std::string text =
        fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", descr_of(element), format_tuple(shape));
    // Like NumPy, use the oldest version that will do, and align the data to 64 bytes.
    const bool is_old = llvm::isASCII(text) && text.size() < UINT16_MAX - 64;
    std::string prefix = std::string(magic) + (is_old ? '\1' : '\3') + '\0';
    const size_t length_size = is_old ? 2 : 4;
    const size_t start = prefix.size() + length_size;
    text.resize(llvm::alignTo(start + text.size() + 1, 64) - start - 1, ' ');
    text += '\n';
    for (size_t n = 0; n < length_size; ++n) prefix += static_cast<char>(text.size() >> (8 * n));
    return prefix + text;
}

}  // namespace weft::runtime::npy
