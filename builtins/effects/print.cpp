#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/core/overload.h"

namespace weft::builtins {

namespace {

using ir::Scalar;
using ir::Type;

/// The text of one `Print` op, which reaches the output whole however many threads print.
class Message {
public:
    explicit Message(const Call& c) : c_(c) {}

    Message& text(llvm::StringRef text) {
        // As in C, a string ends at its first zero byte.
        for (const char character : text.take_until([](char x) { return x == 0; })) {
            format_.append(character == '%' ? 2 : 1, character);
        }
        return *this;
    }

    /// `options` are a conversion's flags, width and precision. Its length comes from the value's type.
    void number(std::string_view options, char conversion, ScalarExpr x) {
        const bool is_long = ir::is_integer(x.type()) && ir::size_of(x.type()) == 8;
        format_ += fmt::format("%{}{}{}", options, is_long ? "ll" : "", conversion);
        const Scalar promoted = ir::is_float(x.type()) ? Scalar::F64 : std::max(x.type(), Scalar::I32);
        values_.push_back(x.to(promoted).value());
    }

    Message& value(const ir::TypedValue& term) {
        const Vec parts = c_.parts(term);
        switch (term.type.kind()) {
            case Type::Kind::Scalar:
            case Type::Kind::Quaternion: return numbers(parts);
            case Type::Kind::Vector: return numbers(parts).text(" ");
            case Type::Kind::Transform:
                return text("(").numbers(parts.slice(0, 3)).text(") (").numbers(parts.slice(3, 4)).text(")");
            case Type::Kind::Matrix: {
                const Mat rows(term.type.shape()[0], term.type.shape()[1], parts);
                for (size_t n = 0; n < rows.rows; ++n) text(n ? "\n" : "").numbers(rows.row(n)).text(" ");
                return *this;
            }
            case Type::Kind::Array: return text("<" + term.type.name() + ">");
            default: return record(term);
        }
    }

    void print() { c_.b.print(format_, values_); }

private:
    Message& numbers(const Vec& parts) {
        for (size_t n = 0; n < parts.size(); ++n) {
            const Scalar type = parts[n].type();
            text(n ? " " : "").number("", ir::is_float(type) ? 'g' : ir::is_signed(type) ? 'd' : 'u', parts[n]);
        }
        return *this;
    }

    Message& record(const ir::TypedValue& term) {
        const bool is_struct = term.type.is(Type::Kind::Struct);
        text(is_struct ? term.type.name() : "").text("(");
        for (const ir::Field& field : term.type.fields()) {
            text(&field == term.type.fields().data() ? "" : ", ").text(is_struct ? field.name + "=" : "");
            value(term.field(field));
        }
        return text(")");
    }

    const Call& c_;
    std::string format_;
    ir::Values values_;
};

Vec print(Call& c) {
    if (const auto* text = std::get_if<std::string>(&c.argument(0)->value)) {
        Message(c).text(*text).text("\n").print();
    } else if (c.term(0).type == Type(Scalar::Bool)) {
        c.b.if_then(c.term(0).value(), [&] { c.b.print("True\n", {}); }, [&] { c.b.print("False\n", {}); });
    } else {
        Message(c).value(c.term(0)).text("\n").print();
    }
    return {};
}

/// Checks a printf format against its arguments, and folds strings and `*` into it.
class Formatter {
public:
    explicit Formatter(const Call& c)
        : c_(c), message_(c), rest_(std::get<std::string>(c.argument(0)->value).c_str()), inputs_(c.rest) {}

    void print() {
        while (!rest_.empty()) {
            message_.text(take_while([](char x) { return x != '%'; }));
            if (rest_.consume_front("%%")) {
                message_.text("%");
            } else if (!rest_.empty()) {
                conversion();
            }
        }
        if (!inputs_.empty()) c_.fail("the format has no conversion for this argument", inputs_.front().argument);
        message_.print();
    }

private:
    static constexpr int64_t max_width = 4096;

    void conversion() {
        const llvm::StringRef start = rest_;
        rest_ = rest_.drop_front();
        std::string flags = take_while([](char x) { return llvm::StringRef("-+ #0").contains(x); }).str();
        int64_t width = field().value_or(0);
        if (width < 0) flags += '-';
        width = std::abs(width);
        const int64_t precision = rest_.consume_front(".") ? field().value_or(0) : -1;
        const llvm::StringRef length = take_while([](char x) { return llvm::StringRef("hlLjzt").contains(x); });
        const char letter = rest_.empty() ? ' ' : rest_.front();
        rest_ = rest_.substr(1);
        specifier_ = start.drop_back(rest_.size());

        const std::string options =
            flags + (width ? std::to_string(width) : "") + (precision < 0 ? "" : "." + std::to_string(precision));
        if (letter == 's') {
            const Argument& argument = *next().argument;
            const auto* whole = std::get_if<std::string>(&argument.value);
            if (!whole) mismatch(argument, "a string");
            const std::string text = whole->substr(0, precision);
            const std::string padding(std::max<int64_t>(width - std::ssize(text), 0), ' ');
            message_.text(flags.find('-') == std::string::npos ? padding + text : text + padding);
        } else if (llvm::StringRef("aAeEfFgG").contains(letter)) {
            message_.number(options, letter, scalar(true));
        } else if (letter == 'c') {
            message_.number(options, letter, scalar(false).to(Scalar::I32));
        } else if (letter == 'p') {
            message_.number("#" + options, 'x', scalar(false));
        } else if (llvm::StringRef("diouxX").contains(letter)) {
            const ScalarExpr x = scalar(false);
            const Scalar narrow = ir::integer_type(length == "h" ? 2 : 1, letter == 'd' || letter == 'i');
            message_.number(options, letter, length.starts_with("h") ? x.to(narrow) : x);
        } else {
            c_.fail(fmt::format("'{}' is not a conversion that printf knows", specifier_), c_.argument(0));
        }
    }

    /// A width or a precision.
    std::optional<int64_t> field() {
        std::optional<int64_t> number;
        if (rest_.consume_front("*")) {
            specifier_ = "*";
            const Argument& argument = *next().argument;
            number = constant_integer(c_.b, argument);
            if (!number) mismatch(argument, "a constant integer");
        } else if (const llvm::StringRef digits = take_while(llvm::isDigit); !digits.empty()) {
            if (!llvm::to_integer(digits, number.emplace(), 10)) number = INT64_MAX;
        }
        if (number && (*number > max_width || *number < -max_width)) {
            c_.fail(fmt::format("a width or precision can be at most {}", max_width), c_.argument(0));
        }
        return number;
    }

    ScalarExpr scalar(bool expects_float) {
        const Call::Input& input = next();
        const auto* literal = std::get_if<Literal>(&input.argument->value);
        if (literal && expects_float && ir::is_integer(literal->constant.type)) {
            return c_.parts(input.term)[0].to(Scalar::F64);
        }
        if (!input.term.type.is(Type::Kind::Scalar) || ir::is_float(input.term.type.scalar()) != expects_float) {
            mismatch(*input.argument, expects_float ? "a floating-point number" : "an integer or a bool");
        }
        return c_.parts(input.term)[0];
    }

    const Call::Input& next() {
        if (inputs_.empty())
            c_.fail(fmt::format("no argument is left for '{}' in the format", specifier_), c_.argument(0));
        return inputs_.consume_front();
    }

    [[noreturn]] void mismatch(const Argument& argument, std::string_view expected) const {
        c_.fail(fmt::format("'{}' in the format needs {}, but {} is {}", specifier_, expected,
                            mention(argument, "its argument"), type_name(argument)),
                &argument);
    }

    llvm::StringRef take_while(llvm::function_ref<bool(char)> expected) {
        const llvm::StringRef taken = rest_.take_while(expected);
        rest_ = rest_.drop_front(taken.size());
        return taken;
    }

    const Call& c_;
    Message message_;
    llvm::StringRef rest_;
    llvm::ArrayRef<Call::Input> inputs_;
    std::string_view specifier_;
};

Vec print_formatted(Call& c) {
    Formatter(c).print();
    return {};
}

Vec report_unless(const Call& c, ScalarExpr holds) {
    c.b.if_then((!holds).value(), [&] {
        Message message(c);
        message.text(fmt::format("Error, {}() failed", c.builtin.name));
        if (c.inputs.size() == 3) message.text(" with tolerance ").value(c.term(2));
        message.text(":\n\t Expected: ").value(c.term(1)).text("\n\t Actual: ").value(c.term(0)).text("\n").print();
    });
    return {};
}

ScalarExpr are_equal(const Call& c) {
    return {c.context, call(c.context, operator_named("eq"), {{c.term(0)}, {c.term(1)}}).value.value()};
}

Vec expect_near(Call& c) {
    const auto is_near = [&](ScalarExpr x, ScalarExpr y) { return equal(x, y) | (abs(x - y) <= c.num(2)); };
    return report_unless(c, all(zip(c[0], c[1], is_near)));
}

constexpr Builtin print_builtins[] = {
    {.name = "print",
     .doc = "Prints a value or a string and ends the line. Floats are printed as by `%g`, and an array as its type.",
     .overloads = {"(value: Value)"},
     .lower = print,
     .gradient = Gradient::None},
    {.name = "printf",
     .doc = "C's `printf`. The format is checked against the arguments at compile time, and an integer is printed at "
            "its own width whether or not the format says `l`. Strings and `*` fields must be constants.",
     .overloads = {"(fmt: str, *args: Value)"},
     .lower = print_formatted,
     .gradient = Gradient::None},
    {.name = "expect_eq",
     .doc = "Prints an error unless `a == b`. The kernel goes on; `assert` stops it.",
     .overloads = {"(a: Any, b: Any)"},
     .lower = [](Call& c) { return report_unless(c, are_equal(c)); },
     .gradient = Gradient::None},
    {.name = "expect_neq",
     .doc = "Prints an error unless `a != b`.",
     .overloads = {"(a: Any, b: Any)"},
     .lower = [](Call& c) { return report_unless(c, !are_equal(c)); },
     .gradient = Gradient::None},
    {.name = "expect_near",
     .doc = "Prints an error if a pair of components differs by more than `tolerance`, or holds a NaN.",
     .overloads = {"(a: Float, b: Float, tolerance: Float = 1e-6)",
                   "(a: vec[N, Float], b: vec[N, Float], tolerance: Float = 1e-6)",
                   "(a: mat[R, C, Float], b: mat[R, C, Float], tolerance: Float = 1e-6)",
                   "(a: quat[Float], b: quat[Float], tolerance: Float = 1e-6)"},
     .lower = expect_near,
     .gradient = Gradient::None},
};

}  // namespace

constexpr BuiltinCategory print_category{"Printing", print_builtins};

}  // namespace weft::builtins
