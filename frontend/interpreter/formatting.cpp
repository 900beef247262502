#include "frontend/interpreter/formatting.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <cmath>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"

namespace weft::frontend {
namespace {

/// The widest field, and the highest precision.
constexpr size_t max_field_width = 9999;

/// `[[fill]align][sign][#][0][width][grouping][.precision][type]`.
struct FormatSpec {
    std::string fill;
    char align = 0, sign = '-', grouping = 0, type = 0;
    bool is_alternate = false;
    size_t width = 0;
    std::optional<size_t> precision;
};

/// Removes and returns the first character of `text` if it is one of `choices`; otherwise returns `fallback`.
char consume_one_of(llvm::StringRef& text, std::string_view choices, char fallback = 0) {
    if (text.empty() || !choices.contains(text.front())) return fallback;
    const char found = text.front();
    text = text.drop_front();
    return found;
}

std::optional<size_t> consume_count(llvm::StringRef& text) {
    size_t count = 0;
    return text.consumeInteger(10, count) ? std::nullopt : std::optional(count);
}

std::optional<FormatSpec> parse_format_spec(llvm::StringRef text, bool is_number) {
    constexpr std::string_view alignments = "<>=^";
    FormatSpec spec;
    const size_t fill_size = text.empty() ? 0 : llvm::getNumBytesForUTF8(text.front());
    if (text.size() > fill_size && alignments.contains(text[fill_size])) {
        spec.fill = text.take_front(fill_size);
        text = text.drop_front(fill_size);
    }
    spec.align = consume_one_of(text, alignments);
    spec.sign = consume_one_of(text, "+- ", '-');
    spec.is_alternate = text.consume_front("#");
    const bool pads_with_zeros = text.consume_front("0");
    if (spec.fill.empty()) spec.fill = pads_with_zeros ? "0" : " ";
    if (!spec.align) spec.align = !is_number ? '<' : pads_with_zeros ? '=' : '>';
    spec.width = consume_count(text).value_or(0);
    spec.grouping = consume_one_of(text, ",_");
    if (text.consume_front(".")) {
        spec.precision = consume_count(text);
        if (!spec.precision) return std::nullopt;
    }
    spec.type = consume_one_of(text, is_number ? "bdoxXeEfFgG%" : "s");
    return text.empty() && std::max(spec.width, spec.precision.value_or(0)) <= max_field_width ? std::optional(spec)
                                                                                               : std::nullopt;
}

std::string pad_field(const std::string& prefix, const std::string& body, const FormatSpec& spec) {
    const size_t missing = spec.width - std::min(spec.width, prefix.size() + count_code_points(body));
    const auto repeat_fill = [&](size_t count) { return llvm::join(std::vector(count, spec.fill), ""); };
    if (spec.align == '=') return prefix + repeat_fill(missing) + body;
    const size_t before = spec.align == '<' ? 0 : spec.align == '^' ? missing / 2 : missing;
    return repeat_fill(before) + prefix + body + repeat_fill(missing - before);
}

std::string add_point_if_whole(const std::string& digits) {
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

std::string format_magnitude(double value, const FormatSpec& spec) {
    if (!spec.type && !spec.precision) return add_point_if_whole(fmt::format("{}", value));
    const size_t precision = spec.precision.value_or(6);
    if (spec.type == '%') return fmt::format("{:.{}f}%", 100 * value, precision);
    if (spec.type)
        return fmt::format(
            fmt::runtime(fmt::format("{{:{}.{}{}}}", spec.is_alternate ? "#" : "", precision, spec.type)), value);
    // Like `g`, but the fixed notation needs one digit after the point.
    std::string digits = fmt::format("{:.{}g}", value, precision);
    if (digits.find_first_of(".en") != std::string::npos || digits.size() < precision || value == 0)
        return add_point_if_whole(digits);
    const size_t exponent = digits.size() - 1;
    digits = llvm::StringRef(digits.insert(1, ".")).rtrim('0').rtrim('.').str();
    return fmt::format("{}e+{:02}", digits, exponent);
}

std::optional<std::string> format_number(const EvalContext& here, const Object& number, const FormatSpec& spec) {
    const bool is_integer_type = spec.type && std::string_view("bdoxX").contains(spec.type);
    const bool is_whole = !number.as<double>() && (is_integer_type || !spec.type);
    if (is_whole ? spec.precision.has_value() : is_integer_type) return std::nullopt;
    const double real = to_real(here, number);
    std::string prefix = std::signbit(real) && !std::isnan(real) ? "-"
                         : spec.sign == '-'                      ? ""
                                                                 : std::string(1, spec.sign),
                digits;
    const unsigned radix = !is_whole || !spec.type || spec.type == 'd' ? 10
                           : spec.type == 'b'                          ? 2
                           : spec.type == 'o'                          ? 8
                                                                       : 16;
    if (is_whole) {
        digits = llvm::toString(unary(here, Operator::Pos, number).as<Integer>()->bits().abs(), radix, false);
        if (spec.type == 'x') digits = llvm::StringRef(digits).lower();
        if (spec.is_alternate && radix != 10) prefix += {'0', spec.type};
    } else {
        digits = format_magnitude(std::fabs(real), spec);
    }
    const size_t group_size = radix == 10 ? 3 : 4;
    size_t end = is_whole ? digits.size() : llvm::StringRef(digits).take_while(llvm::isDigit).size();
    while (spec.grouping && end > group_size) digits.insert(end -= group_size, 1, spec.grouping);
    return pad_field(prefix, digits, spec);
}

std::string quote_string(std::string_view text) {
    const char quote = text.contains('\'') && !text.contains('"') ? '"' : '\'';
    std::string quoted(1, quote);
    for (const char c : text) {
        if (const size_t index = std::string_view("\n\r\t\\").find(c); index != std::string_view::npos) {
            quoted += {'\\', "nrt\\"[index]};
        } else if (llvm::isASCII(c) && !llvm::isPrint(c)) {
            quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
        } else {
            quoted.append(c == quote ? "\\" : "").push_back(c);
        }
    }
    return quoted + quote;
}

std::string format_sequence(const EvalContext& here, const Sequence& sequence) {
    std::vector<std::string> texts;
    for (const Object& item : Objects(sequence.values)) texts.push_back(to_string(here, item, TextStyle::Repr));
    const std::string joined = llvm::join(texts, ", ");
    here.session.consume_steps(here.at, joined.size() / sizeof(Object));
    if (sequence.kind == Sequence::Kind::Set) return texts.empty() ? "set()" : "{" + joined + "}";
    return sequence.kind == Sequence::Kind::List ? "[" + joined + "]" : "(" + joined + (texts.size() == 1 ? ",)" : ")");
}

std::string format_dictionary(const EvalContext& here, const Dictionary& dictionary) {
    std::vector<std::string> texts;
    for (const auto& [key, value] : llvm::zip(Objects(dictionary.keys()), Objects(dictionary.values())))
        texts.push_back(to_string(here, key, TextStyle::Repr) + ": " + to_string(here, value, TextStyle::Repr));
    const std::string joined = llvm::join(texts, ", ");
    here.session.consume_steps(here.at, joined.size() / sizeof(Object));
    return "{" + joined + "}";
}

/// The value of a field of `str.format`, such as `0`, `name.x` or `items[2]`.
Object find_field_value(const Call& call, llvm::StringRef path, size_t& next_index) {
    const auto is_separator = [](char c) { return c == '.' || c == '['; };
    const llvm::StringRef name = path.take_until(is_separator);
    size_t index = 0;
    if (name.empty()) index = next_index++;
    const bool is_keyword = !name.empty() && name.getAsInteger(10, index);
    const Object* found = call.find(is_keyword ? SIZE_MAX : index + 1, is_keyword ? name : "");
    if (!found)
        raise_error(call.at, is_keyword ? "KeyError" : "IndexError", "no argument is given for '{{{}}}'",
                    std::string_view(path));
    Object value = *found;
    for (path = path.drop_front(name.size()); !path.empty();) {
        llvm::StringRef part = path.drop_front().take_until(is_separator);
        const bool is_attribute = path.front() == '.';
        path = path.drop_front(part.size() + 1);
        part.consume_back("]");
        int64_t item = 0;
        value = is_attribute
                    ? attribute(call, value, part)
                    : subscript(call, value,
                                part.getAsInteger(10, item) ? call.session.string(call.at, part) : Integer(item));
    }
    return value;
}

std::string substitute_fields(const Call& call, llvm::StringRef format, size_t& next_index) {
    const InterpreterContext::RecursionGuard step(call);
    std::string text;
    while (!format.empty()) {
        if (format.starts_with("{{") || format.starts_with("}}")) {
            format = format.drop_front();
        } else if (format.consume_front("{")) {
            int depth = 1;
            const llvm::StringRef field =
                format.take_while([&](char c) { return (depth += (c == '{') - (c == '}')) > 0; });
            if (depth > 0) raise_error(call.at, "ValueError", "a '{{' in the format is never closed");
            format = format.drop_front(field.size() + 1);
            const auto [head, spec] = field.split(':');
            const auto [path, conversion] = head.split('!');
            Object value = find_field_value(call, path, next_index);
            if (!conversion.empty())
                value = call.session.string(
                    call.at, to_string(call, value, conversion == "s" ? TextStyle::Str : TextStyle::Repr));
            text += format_value(call, value, substitute_fields(call, spec, next_index));
            continue;
        }
        text += format.front();
        format = format.drop_front();
    }
    return text;
}

}  // namespace

size_t count_code_points(std::string_view text) {
    return llvm::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::string to_string(const EvalContext& here, const Object& object, TextStyle style) {
    if (const auto* text = object.as<std::string_view>())
        return style == TextStyle::Str ? std::string(*text) : quote_string(*text);
    if (const ir::Type* type = object.as<ir::Type>()) return type->name();
    if (object.is_none()) return "None";
    if (HeapObject* entity = object.as<HeapObject>()) {
        const InterpreterContext::RecursionGuard step(here);
        require_known(here, object);
        if (const Sequence* sequence = object.as<Sequence>()) return format_sequence(here, *sequence);
        if (const Dictionary* dictionary = object.as<Dictionary>()) return format_dictionary(here, *dictionary);
        if (here.session.program) return entity->format(here, style).value_or("<" + entity->describe() + ">");
    }
    const std::optional<Object> number = as_number(object);
    if (!number) throw_type_error(here, object, "a number or a string to print");
    if (const bool* flag = number->as<bool>()) return *flag ? "True" : "False";
    if (const Integer* whole = number->as<Integer>()) return llvm::toString(whole->bits(), 10, true);
    return std::isnan(*number->as<double>()) ? "nan" : add_point_if_whole(fmt::format("{}", *number->as<double>()));
}

std::string format_value(const EvalContext& here, const Object& value, std::string_view spec) {
    Instance* instance = value.as<Instance>();
    if (const auto custom =
            instance ? instance->call_special_method(here, "__format__", {here.session.string(here.at, spec)})
                     : std::nullopt)
        return std::string(to_text(here, *custom));
    const bool is_plain_enum = instance && here.session.program && !instance->type.has_builtin_base;
    const std::optional<Object> number = is_plain_enum ? std::nullopt : as_number(value);
    // NumPy formats its scalars as Python numbers.
    if (spec.empty()) return to_string(here, number && !instance ? *number : value);
    const std::optional<FormatSpec> parsed = parse_format_spec(spec, number.has_value());
    std::optional<std::string> text = parsed && number ? format_number(here, *number, *parsed) : std::nullopt;
    if (parsed && !number) {
        text = to_string(here, value);
        const auto is_start = [count = size_t{0}, limit = parsed->precision.value_or(SIZE_MAX)](char c) mutable {
            return (c & 0xC0) != 0x80 && count++ == limit;
        };
        text = pad_field("", {text->begin(), std::find_if(text->begin(), text->end(), is_start)}, *parsed);
    }
    if (!text) raise_error(here.at, "ValueError", "invalid format '{}' for {}", spec, describe(value));
    return *text;
}

std::string format_percent(const EvalContext& here, std::string_view format, const Object& arguments) {
    const Sequence* tuple = arguments.as<Sequence>();
    const Objects values = tuple && tuple->kind == Sequence::Kind::Tuple ? tuple->values : Objects{arguments};
    size_t used_count = 0;
    const auto take_value = [&] {
        if (used_count == values.size()) raise_error(here.at, "TypeError", "not enough arguments for format string");
        return values[used_count++];
    };
    std::string text;
    for (llvm::StringRef rest = format; !rest.empty();) {
        text += rest.substr(0, rest.find('%'));
        rest = rest.substr(rest.find('%'));
        if (!rest.consume_front("%")) break;
        std::optional<Object> value;
        if (rest.consume_front("(")) {
            value = subscript(here, arguments, here.session.string(here.at, rest.split(')').first));
            rest = rest.split(')').second;
        }
        std::string flags;
        while (const char flag = consume_one_of(rest, "-+ #0")) flags += flag;
        const auto take_count = [&] {
            return rest.consume_front("*") ? to_integer(here, take_value()) : consume_count(rest).value_or(0);
        };
        const size_t width = take_count();
        std::string precision = rest.consume_front(".") ? fmt::format(".{}", take_count()) : "";
        char type = consume_one_of(rest, "%diuoxXeEfFgGsr");
        if (!type) raise_error(here.at, "ValueError", "invalid conversion in the format '{}'", format);
        if (type == '%') {
            text += type;
            continue;
        }
        if (!value) value = take_value();
        if (type == 's' || type == 'r') {
            value =
                here.session.string(here.at, to_string(here, *value, type == 's' ? TextStyle::Str : TextStyle::Repr));
            type = 's';
        } else if (std::string_view("diu").contains(type)) {
            if (const std::optional<Object> number = as_number(*value); number && number->as<double>())
                value = truncated(here, *number->as<double>());
            type = 'd';
        }
        const bool pads_with_zeros = flags.contains('0') && !flags.contains('-') && type != 's';
        text += format_value(
            here, *value,
            fmt::format("{}{}{}{}{}{}",
                        flags.contains('-') ? "<"
                        : pads_with_zeros   ? "0="
                                            : ">",
                        flags.contains('+')   ? "+"
                        : flags.contains(' ') ? " "
                                              : "",
                        flags.contains('#') ? "#" : "", width ? std::to_string(width) : "", precision, type));
    }
    if (used_count < values.size() && !arguments.as<Dictionary>())
        raise_error(here.at, "TypeError", "not all arguments converted during string formatting");
    return text;
}

std::string format_fields(const Call& call) {
    size_t next_index = 0;
    return substitute_fields(call, to_text(call, call.values[0]), next_index);
}

}  // namespace weft::frontend
