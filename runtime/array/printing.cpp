// Arrays and values as NumPy prints them.
#include "runtime/array/printing.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cmath>

#include "runtime/array/array.h"
#include "runtime/array/value.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"

namespace weft {
namespace {

using runtime::PrintOptions;
using Words = std::vector<std::string>;

constexpr int64_t edge_items = 3;

std::string with_decimals(double value, int decimals, bool scientific) {
    return scientific ? fmt::format("{:#.{}e}", value, decimals) : fmt::format("{:#.{}f}", value, decimals);
}

/// The fewest decimals that tell a float from its neighbours, short of the limit, without zeros at the end.
int decimals_of(ir::Constant number, bool scientific, int max_decimals) {
    const auto rounded = [&](int decimals) {
        double value = 0;
        llvm::StringRef(with_decimals(number.as_float(), decimals, scientific)).getAsDouble(value);
        return value;
    };
    int decimals = 0;
    while (ir::Constant::of_float(number.type, rounded(decimals)) != number &&
           rounded(decimals) != rounded(max_decimals)) {
        ++decimals;
    }
    return decimals;
}

/// All in one notation, with their points in line.
Words float_words(const std::vector<ir::Constant>& numbers, const PrintOptions& options) {
    double max_magnitude = 0, min_magnitude = INFINITY;
    for (const ir::Constant number : numbers) {
        const double size = std::abs(number.as_float());
        if (std::isfinite(size) && size != 0)
            max_magnitude = std::max(max_magnitude, size), min_magnitude = std::min(min_magnitude, size);
    }
    const ir::Scalar type = numbers.front().type;
    const auto round_to_type = [&](double value) { return ir::Constant::of_float(type, value).as_float(); };
    const bool has_small = min_magnitude < round_to_type(1e-4) || round_to_type(max_magnitude / min_magnitude) > 1000;
    const bool scientific =
        max_magnitude >= runtime::get_positional_limit(type, 1e8) || (has_small && !options.suppresses_small);
    std::vector<int> decimals;
    decimals.reserve(numbers.size());
    for (const ir::Constant number : numbers) {
        decimals.push_back(std::isfinite(number.as_float()) ? decimals_of(number, scientific, options.precision) : 0);
    }
    const int decimal_count = std::ranges::max(decimals);
    Words words;
    for (size_t n = 0; n < numbers.size(); ++n) {
        const double value = numbers[n].as_float();
        if (!std::isfinite(value)) {
            words.push_back(std::isnan(value) ? "nan" : fmt::format("{}", value));
            continue;
        }
        words.push_back(with_decimals(value, scientific ? decimal_count : decimals[n], scientific));
        if (!scientific) words.back().append(decimal_count - decimals[n], ' ');
    }
    // If one exponent has three digits, all have.
    const auto get_exponent_length = [](const std::string& word) {
        return word.size() - std::min(word.find('e'), word.size());
    };
    const size_t max_length = get_exponent_length(std::ranges::max(words, {}, get_exponent_length));
    for (std::string& word : words) {
        if (word.contains('e')) word.insert(word.find('e') + 2, max_length - get_exponent_length(word), '0');
    }
    return words;
}

std::string value_text(const ir::Type& type, const std::byte* bytes);

/// One word for each item, all of one width if they are scalars.
Words words_of(const ir::Type& type, const std::vector<const std::byte*>& items, const PrintOptions& options) {
    Words words;
    std::vector<ir::Constant> floats;
    for (const std::byte* item : items) {
        if (!type.is(ir::Type::Kind::Scalar)) {
            words.push_back(value_text(type, item));
        } else if (const ir::Constant number = runtime::load_number(type.scalar(), item); ir::is_float(number.type)) {
            floats.push_back(number);
        } else if (number.type == ir::Scalar::Bool) {
            words.emplace_back(number.bits ? " True" : "False");
        } else {
            words.push_back(ir::is_signed(number.type) ? std::to_string(number.as_int()) : std::to_string(number.bits));
        }
    }
    if (!floats.empty()) words = float_words(floats, options);
    if (!type.is(ir::Type::Kind::Scalar)) return words;
    const size_t width = std::ranges::max(words, {}, &std::string::size).size();
    for (std::string& word : words) word.insert(0, width - word.size(), ' ');
    return words;
}

/// Packed items of a type in nested brackets.
class Table {
public:
    Table(const ir::Type& element, std::vector<int64_t> shape, const std::byte* data, const PrintOptions& options = {})
        : text(options.prefix),
          item_(element.is_numeric() ? element.scalar() : element),
          shape_(std::move(shape)),
          options_(options) {
        shape_.insert(shape_.end(), element.shape().begin(), element.shape().end());
        int64_t count = 1;
        for (const int64_t extent : shape_) count *= extent;
        is_shortened_ = count > options.threshold;
        std::vector<const std::byte*> items;
        collect(0, data, count, items);
        words_ = words_of(item_, items, options);
        lay_out(0);
    }

    std::string text;

private:
    /// The indices to show along an axis; -1 stands for the gap.
    std::vector<int64_t> shown(size_t axis) const {
        std::vector<int64_t> indices;
        for (int64_t n = 0; n < shape_[axis]; ++n) {
            const bool at_gap = is_shortened_ && n == edge_items && shape_[axis] > 2 * edge_items;
            indices.push_back(at_gap ? -1 : n);
            if (at_gap) n = shape_[axis] - edge_items - 1;
        }
        return indices;
    }

    void collect(size_t axis, const std::byte* first, int64_t count, std::vector<const std::byte*>& items) const {
        if (axis == shape_.size()) return items.push_back(first);
        count /= shape_[axis];
        for (const int64_t n : shown(axis)) {
            if (n >= 0) collect(axis + 1, first + n * count * item_.size(), count, items);
        }
    }

    void lay_out(size_t axis) {
        if (axis == shape_.size()) {
            text += words_[next_++];
            return;
        }
        text += '[';
        for (const int64_t n : shown(axis)) {
            if (n != 0) separate(axis, n < 0 ? 3 : words_[next_].size());
            if (n < 0) {
                text += "...";
            } else {
                lay_out(axis + 1);
            }
        }
        text += ']';
    }

    void separate(size_t axis, size_t next_width) {
        // `repr` has commas, and a closing parenthesis.
        const bool is_repr = !options_.prefix.empty();
        if (is_repr) text += ',';
        const size_t rank = shape_.size(), column = text.size() - (text.rfind('\n') + 1);
        if (axis + 1 == rank && column + 1 + next_width + rank + is_repr <= options_.line_width) {
            text += ' ';
            return;
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text.append(std::max<size_t>(rank - axis - 1, 1), '\n').append(options_.prefix.size() + axis + 1, ' ');
    }

    ir::Type item_;
    std::vector<int64_t> shape_;
    PrintOptions options_;
    bool is_shortened_ = false;
    Words words_;
    size_t next_ = 0;
};

std::string value_text(const ir::Type& type, const std::byte* bytes) {
    if (type.is(ir::Type::Kind::Array)) return "<" + type.name() + ">";
    if (type.is_numeric()) {
        const std::string text = llvm::StringRef(Table(type, {}, bytes).text).trim().str();
        return text.ends_with('.') ? text + '0' : text;
    }
    Words fields;
    for (const ir::Field& field : type.fields()) {
        std::string text = value_text(field.type, bytes + field.offset);
        std::erase(text, '\n');
        fields.push_back(field.name + "=" + text);
    }
    return fmt::format("{}({})", type.name(), llvm::join(fields, ", "));
}

}  // namespace

double runtime::get_positional_limit(ir::Scalar type, double for_float64) {
    return type == ir::Scalar::F64 ? for_float64 : type == ir::Scalar::F32 ? 1e6 : 1e3;
}

std::string runtime::format_elements(const ir::Type& element, std::vector<int64_t> shape, const std::byte* data,
                                     const PrintOptions& options) {
    return Table(element, std::move(shape), data, options).text;
}

std::string to_string(const Array& array) {
    const Shape shape = array.shape();
    if (shape.size() == 0) return "[]";
    const Array packed = runtime::on_host(array);
    return Table(array.state().type.element(), {shape.begin(), shape.end()}, packed.state().data()).text;
}

std::string to_string(const Value& value) {
    const std::optional<Array> array = value.array();
    return array ? to_string(*array) : value_text(value.state().type, value.bytes().data());
}

}  // namespace weft
