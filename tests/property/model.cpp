#include "tests/property/model.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace weft::test::model {
namespace {

/// Wide enough for the product of any two of the integers used here.
using Integer = __int128;

struct Range {
    Integer lowest, count;
};

Range range_of(Scalar type) {
    const Type about = type;
    const Integer count = Integer{1} << (8 * about.size());
    return {about.name().starts_with('u') ? 0 : -count / 2, count};
}

Number wrapped(Scalar type, Integer number) {
    const Range range = range_of(type);
    return static_cast<Number>(((number - range.lowest) & (range.count - 1)) + range.lowest);
}

Integer integer_result(const std::string& op, Integer a, Integer b) {
    if (op == "+") return a + b;
    if (op == "-") return a - b;
    if (op == "*") return a * b;
    if (op == "/") return a / b;
    if (op == "//") return a / b - (a % b != 0 && (a < 0) != (b < 0));
    if (op == "%") return a % b;
    if (op == "&") return a & b;
    if (op == "|") return a | b;
    if (op == "^") return a ^ b;
    if (op == "<<") return a * (Integer{1} << b);
    if (op == ">>") return a >> b;
    return op == "min" ? std::min(a, b) : std::max(a, b);
}

/// Rounding these to double and then to float gives the same as rounding once.
double float_result(const std::string& op, double a, double b) {
    if (op == "+") return a + b;
    if (op == "-") return a - b;
    if (op == "*") return a * b;
    if (op == "/") return a / b;
    return op == "min" ? std::fmin(a, b) : std::fmax(a, b);
}

std::optional<bool> compared(const std::string& op, Number a, Number b) {
    if (op == "<") return a < b;
    if (op == "<=") return a <= b;
    if (op == ">") return a > b;
    if (op == ">=") return a >= b;
    if (op == "==") return a == b;
    if (op == "!=") return a != b;
    return std::nullopt;
}

}  // namespace

void Block::append(const Block& other) {
    lines.insert(lines.end(), other.lines.begin(), other.lines.end());
    steps.insert(steps.end(), other.steps.begin(), other.steps.end());
}

void Block::nest(const std::string& heading, const Block& body) {
    lines.push_back(heading);
    for (const std::string& line : body.lines) lines.push_back("    " + line);
    if (body.lines.empty()) lines.emplace_back("    pass");
}

Flow Block::run(Frame& frame) const {
    for (const auto& step : steps) {
        if (const Flow flow = step(frame); flow != Flow::Next) return flow;
    }
    return Flow::Next;
}

std::string get_type_syntax(Scalar type) { return "wp." + Type(type).name(); }

Number round_to_type(Scalar type, Number number) {
    if (type == Scalar::Float32) return static_cast<float>(number);
    return type == Scalar::Float64 ? static_cast<double>(number) : wrapped(type, static_cast<Integer>(number));
}

Expr literal(Scalar type, double value) {
    const Number number = round_to_type(type, value);
    const std::string digits = is_float(type) ? std::to_string(value) : std::to_string(static_cast<int64_t>(number));
    return {type, get_type_syntax(type) + "(" + digits + ")", [=](Frame&) { return number; }};
}

Expr cast(Scalar type, const Expr& a) {
    const bool saturates = is_float(a.type) && !is_float(type);
    return {type, get_type_syntax(type) + "(" + a.text + ")", [=, value = a.value](Frame& frame) {
                const Number number = value(frame);
                if (!saturates) return round_to_type(type, number);
                const Range range = range_of(type);
                const auto highest = static_cast<Number>(range.lowest + range.count - 1);
                return round_to_type(type, std::isnan(number) ? 0 : std::clamp<Number>(number, range.lowest, highest));
            }};
}

Expr binary(const std::string& op, const Expr& a, const Expr& b) {
    const bool is_call = op == "min" || op == "max";
    const std::string text =
        is_call ? "wp." + op + "(" + a.text + ", " + b.text + ")" : "(" + a.text + " " + op + " " + b.text + ")";
    const Scalar type = compared(op, 0, 0).has_value() ? Scalar::Bool : a.type;
    return {type, text, [=, left = a.value, right = b.value](Frame& frame) -> Number {
                const Number x = left(frame);
                if (op == "and") return x != 0 ? right(frame) : 0;
                if (op == "or") return x != 0 ? 1 : right(frame);
                const Number y = right(frame);
                if (type == Scalar::Bool) return *compared(op, x, y);
                if (is_float(type))
                    return round_to_type(type, float_result(op, static_cast<double>(x), static_cast<double>(y)));
                return wrapped(type, integer_result(op, static_cast<Integer>(x), static_cast<Integer>(y)));
            }};
}

Expr unary(const std::string& op, const Expr& a) {
    static const std::map<std::string, double (*)(double)> functions{
        {"sqrt", std::sqrt}, {"floor", std::floor}, {"ceil", std::ceil}, {"sin", std::sin},
        {"cos", std::cos},   {"tanh", std::tanh},   {"exp", std::exp},   {"atan", std::atan}};
    const bool is_call = op == "abs" || functions.contains(op);
    return {a.type, (is_call ? "wp." + op + "(" : "(" + op + " ") + a.text + ")",
            [=, type = a.type, value = a.value](Frame& frame) -> Number {
                const Number x = value(frame);
                if (op == "not") return x == 0;
                if (op == "-") return round_to_type(type, -x);
                if (op == "~") return round_to_type(type, -x - 1);
                return round_to_type(type, op == "abs" ? std::abs(x) : functions.at(op)(static_cast<double>(x)));
            }};
}

Expr choice(const Expr& condition, const Expr& a, const Expr& b, bool evaluates_both) {
    const std::string text = evaluates_both ? "wp.where(" + condition.text + ", " + a.text + ", " + b.text + ")"
                                            : "(" + a.text + " if " + condition.text + " else " + b.text + ")";
    return {a.type, text, [=, test = condition.value, first = a.value, second = b.value](Frame& frame) {
                const bool holds = test(frame) != 0;
                if (evaluates_both) (holds ? second : first)(frame);
                return (holds ? first : second)(frame);
            }};
}

}  // namespace weft::test::model
