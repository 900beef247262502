#include "frontend/interpreter/operators.h"

#include <llvm/ADT/StringRef.h>

#include <charconv>
#include <cmath>
#include <compare>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/formatting.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "frontend/limits.h"

namespace weft::frontend {
namespace {

using llvm::APInt;

[[noreturn]] void throw_integer_overflow(const EvalContext& here) {
    fail(here.at, "this integer is wider than the limit of {} bits", limits::integer_bits);
}

[[noreturn]] void throw_unsupported_operands(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    require_known(here, a);
    require_known(here, b);
    raise_error(here.at, "TypeError", "cannot apply '{}' to {} and {}", get_operator_symbol(op), describe(a),
                describe(b));
}

Integer checked(const EvalContext& here, const APInt& bits) {
    if (bits.getSignificantBits() > limits::integer_bits) throw_integer_overflow(here);
    here.session.consume_steps(here.at, bits.getNumWords() / 4);
    return Integer(bits);
}

APInt bits_of(const Object& number) {
    return number.as<bool>() ? APInt(64, *number.as<bool>()) : number.as<Integer>()->bits();
}

Integer power(const EvalContext& here, APInt base, const APInt& exponent) {
    Integer result(1);
    const auto product = [&](const APInt& a, const APInt& b) {
        const unsigned width = a.getBitWidth() + b.getBitWidth();
        return checked(here, a.sext(width) * b.sext(width));
    };
    here.session.consume_steps(here.at, exponent.getActiveBits());
    for (unsigned bit = 0; bit < exponent.getActiveBits(); ++bit) {
        if (bit) base = product(base, base).bits();
        if (exponent[bit]) result = product(result.bits(), base);
    }
    return result;
}

/// Returns nothing if the result needs `integer_binary`.
std::optional<int64_t> small_integer_binary(Operator op, int64_t a, int64_t b) {
    int64_t result = 0;
    switch (op) {
        case Operator::Add: return __builtin_add_overflow(a, b, &result) ? std::nullopt : std::optional(result);
        case Operator::Sub: return __builtin_sub_overflow(a, b, &result) ? std::nullopt : std::optional(result);
        case Operator::Mul: return __builtin_mul_overflow(a, b, &result) ? std::nullopt : std::optional(result);
        case Operator::FloorDiv: return a >= 0 && b > 0 ? std::optional(a / b) : std::nullopt;
        case Operator::Mod: return a >= 0 && b > 0 ? std::optional(a % b) : std::nullopt;
        default: return std::nullopt;
    }
}

std::optional<int64_t> as_small_integer(const Object& object) {
    const Integer* whole = object.as<Integer>();
    return whole ? whole->small() : std::nullopt;
}

/// The result of an operator that one of the operands defines.
std::optional<Object> apply_custom_operator(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    HeapObject *left = a.as<HeapObject>(), *right = b.as<HeapObject>();
    std::optional<Object> result = left ? left->apply_operator(here, op, OperandRole::Left, b) : std::nullopt;
    return result || !right ? result : right->apply_operator(here, op, OperandRole::Right, a);
}

std::optional<Object> integer_binary(const EvalContext& here, Operator op, APInt a, APInt b) {
    const unsigned width = a.getBitWidth() + b.getBitWidth();
    a = a.sext(width);
    b = b.sext(width);
    switch (op) {
        case Operator::Add: return checked(here, a + b);
        case Operator::Sub: return checked(here, a - b);
        case Operator::Mul: return checked(here, a * b);
        case Operator::And: return Integer(a & b);
        case Operator::Or: return Integer(a | b);
        case Operator::Xor: return Integer(a ^ b);
        case Operator::FloorDiv:
        case Operator::Mod: {
            if (b.isZero()) raise_error(here.at, "ZeroDivisionError", "division by zero");
            const APInt quotient = llvm::APIntOps::RoundingSDiv(a, b, APInt::Rounding::DOWN);
            return checked(here, op == Operator::Mod ? a - quotient * b : quotient);
        }
        case Operator::Shl:
        case Operator::Shr: {
            if (b.isNegative()) fail(here.at, "the shift count is negative");
            const auto count = static_cast<unsigned>(b.getLimitedValue(limits::integer_bits));
            return checked(here, op == Operator::Shl ? a.sext(width + count) << count : a.ashr(std::min(count, width)));
        }
        case Operator::Pow: return b.isNegative() ? std::nullopt : std::optional<Object>(power(here, a, b));
        default: return std::nullopt;
    }
}

std::optional<Object> real_binary(const EvalContext& here, Operator op, double a, double b) {
    const bool divides = op == Operator::Div || op == Operator::FloorDiv || op == Operator::Mod;
    if ((divides && b == 0) || (op == Operator::Pow && a == 0 && b < 0))
        raise_error(here.at, "ZeroDivisionError", "division by zero");
    switch (op) {
        case Operator::Add: return a + b;
        case Operator::Sub: return a - b;
        case Operator::Mul: return a * b;
        case Operator::Div: return a / b;
        case Operator::FloorDiv:
        case Operator::Mod: {
            double rest = std::fmod(a, b);
            if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
            return op == Operator::Mod ? std::copysign(rest, b) : std::round((a - rest) / b);
        }
        case Operator::Pow:
            if (a < 0 && b != std::floor(b)) fail(here.at, "this power is a complex number");
            return std::pow(a, b);
        default: return std::nullopt;
    }
}

std::optional<Object> number_binary(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    if (!a.as<double>() && !b.as<double>() && op != Operator::Div) {
        const std::optional<Object> whole = integer_binary(here, op, bits_of(a), bits_of(b));
        const bool is_logic = a.as<bool>() && b.as<bool>() && op >= Operator::And && op <= Operator::Xor;
        if (whole) return is_logic ? truth(here, *whole) : *whole;
    }
    return real_binary(here, op, to_real(here, a), to_real(here, b));
}

std::optional<Object> repeated(const EvalContext& here, const Object& what, const Object& times) {
    const auto* text = what.as<std::string_view>();
    const Sequence* sequence = what.as<Sequence>();
    if ((!text && !sequence) || !as_number(times)) return std::nullopt;
    const size_t size = text ? text->size() : sequence->values.size();
    const int64_t count = size == 0 && here.session.program ? 0 : to_integer(here, times);
    if (here.session.program && count > 0 && std::cmp_greater(count, max_program_items / size))
        raise_error(here.at, "MemoryError", "the result would have more than the limit of {} items", max_program_items);
    std::string joined;
    Objects values;
    for (int64_t n = count; n > 0; --n) {
        here.session.consume_steps(here.at, 1 + (text ? text->size() / sizeof(Object) : sequence->values.size()));
        if (text) joined += *text;
        if (sequence) llvm::append_range(values, sequence->values);
    }
    return text ? here.session.string(here.at, joined) : new_sequence(here, sequence->kind, std::move(values));
}

std::optional<Object> container_binary(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    if (const auto* format = a.as<std::string_view>(); format && op == Operator::Mod)
        return here.session.string(here.at, format_percent(here, *format, b));
    if (op == Operator::Mul) return as_number(a) ? repeated(here, b, a) : repeated(here, a, b);
    if (op == Operator::Add && a.as<std::string_view>() && b.as<std::string_view>()) {
        return here.session.string(here.at, std::string(to_text(here, a)).append(to_text(here, b)));
    }
    if (const Sequence *left = a.as<Sequence>(), *right = b.as<Sequence>(); left && right) {
        const Operator joins = left->kind == Sequence::Kind::Set ? Operator::Or : Operator::Add;
        if (op != joins || left->kind != right->kind) return std::nullopt;
        Objects values = left->values;
        llvm::append_range(values, right->values);
        return new_sequence(here, left->kind, std::move(values));
    }
    if (op == Operator::Or && (as_type(a) || as_type(b))) {
        // A union of types, as `isinstance` takes it.
        Objects members = a.as<Sequence>() ? a.as<Sequence>()->values : Objects{a};
        llvm::append_range(members, b.as<Sequence>() ? b.as<Sequence>()->values : Objects{b});
        return new_sequence(here, Sequence::Kind::Set, std::move(members));
    }
    if (op != Operator::Or || !a.as<Dictionary>() || !b.as<Dictionary>()) return std::nullopt;
    auto& merged = here.session.make<Dictionary>();
    merged.update(here, a);
    merged.update(here, b);
    return Object(merged);
}

std::partial_ordering order(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    if (const std::optional<int64_t> x = as_small_integer(a), y = as_small_integer(b); x && y) return *x <=> *y;
    const InterpreterContext::RecursionGuard step(here);
    if (const std::optional<Object> x = as_number(a), y = as_number(b); x && y) {
        if (x->as<double>() || y->as<double>()) return to_real(here, *x) <=> to_real(here, *y);
        const unsigned width = std::max(bits_of(*x).getBitWidth(), bits_of(*y).getBitWidth()) + 1;
        const APInt gap = bits_of(*x).sext(width) - bits_of(*y).sext(width);
        return (gap.isNegative() ? -1 : gap.isZero() ? 0 : 1) <=> 0;
    }
    if (a.as<std::string_view>() && b.as<std::string_view>()) return to_text(here, a) <=> to_text(here, b);
    const Sequence *left = a.as<Sequence>(), *right = b.as<Sequence>();
    if (!left || !right || left->kind != right->kind || left->kind == Sequence::Kind::Set)
        throw_unsupported_operands(here, op, a, b);
    for (const auto& [x, y] : llvm::zip(left->values, right->values)) {
        if (!equal(here, x, y)) return order(here, op, x, y);
    }
    return left->values.size() <=> right->values.size();
}

bool contains(const EvalContext& here, const Object& container, const Object& item) {
    if (const auto* text = container.as<std::string_view>()) {
        here.session.consume_steps(here.at, text->size() / sizeof(Object));
        return llvm::StringRef(*text).contains(to_text(here, item));
    }
    if (const Dictionary* dictionary = container.as<Dictionary>()) return dictionary->find(here, item) != nullptr;
    if (Sequence* sequence = container.as<Sequence>()) return sequence->contains(here, item);
    if (HeapObject* entity = container.as<HeapObject>()) {
        if (const std::optional<Object> found = entity->apply_operator(here, Operator::In, OperandRole::Right, item))
            return truth(here, *found);
    }
    return llvm::any_of(items(here, container), [&](const Object& each) { return equal(here, each, item); });
}

bool identical(const EvalContext& here, const Object& a, const Object& b) {
    require_known(here, a);
    require_known(here, b);
    if (a.as<ir::Type>() || b.as<ir::Type>())
        return (here.session.is_compiling() || a.value.index() == b.value.index()) && equal(here, a, b);
    if (a.as<HeapObject>() || b.as<HeapObject>()) return a.as<HeapObject>() == b.as<HeapObject>();
    return a.value.index() == b.value.index() && equal(here, a, b);
}

}  // namespace

Object unary(const EvalContext& here, Operator op, const Object& operand) {
    if (op == Operator::Not) return !truth(here, operand);
    if (operand.as<TypedConstant>()) return apply_operator(here, op, {operand});
    if (HeapObject* entity = operand.as<HeapObject>()) {
        if (std::optional<Object> result = entity->apply_operator(here, op, OperandRole::Unary, {})) return *result;
    }
    const std::optional<Object> number = as_number(operand);
    if (!number || (op == Operator::Invert && number->as<double>())) {
        throw_type_error(here, operand, op == Operator::Invert ? "an integer" : "a number");
    }
    if (const double* real = number->as<double>()) return op == Operator::Neg ? -*real : *real;
    if (op == Operator::Pos) return Integer(bits_of(*number));
    return binary(here, Operator::Sub, Integer(op == Operator::Neg ? 0 : -1), *number);
}

Object binary(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    if (const std::optional<int64_t> x = as_small_integer(a), y = as_small_integer(b); x && y) {
        if (const std::optional<int64_t> result = small_integer_binary(op, *x, *y)) return Integer(*result);
    }
    if (std::optional<Object> result = apply_custom_operator(here, op, a, b)) return std::move(*result);
    if (a.as<TypedConstant>() || b.as<TypedConstant>()) return apply_operator(here, op, {a, b});
    const std::optional<Object> x = as_number(a), y = as_number(b);
    std::optional<Object> result = x && y ? number_binary(here, op, *x, *y) : container_binary(here, op, a, b);
    if (!result) throw_unsupported_operands(here, op, a, b);
    return std::move(*result);
}

bool equal(const EvalContext& here, const Object& a, const Object& b) {
    if (as_number(a) && as_number(b)) return std::is_eq(order(here, Operator::Eq, a, b));
    // A class that derives from a kernel type equals that type.
    if ((a.as<ir::Type>() || b.as<ir::Type>()) && !here.session.program && as_type(a) && as_type(b))
        return as_type(a) == as_type(b);
    if (a.as<ir::Type>() && b.as<ir::Type>()) return *a.as<ir::Type>() == *b.as<ir::Type>();
    if (a.as<std::string_view>() && b.as<std::string_view>() && here.session.program)
        return to_text(here, a) == to_text(here, b);
    if (here.session.program && (a.as<HeapObject>() || b.as<HeapObject>())) {
        const InterpreterContext::RecursionGuard step(here);
        if (a.as<HeapObject>() == b.as<HeapObject>() && !a.as<UnresolvedImport>()) return true;
        if (const std::optional<Object> result = apply_custom_operator(here, Operator::Eq, a, b))
            return truth(here, *result);
        // Only in a kernel is `float` the same as `wp.float32`.
        if (!here.session.is_compiling() &&
            (a.as<LibraryFunction>() != nullptr) != (b.as<LibraryFunction>() != nullptr))
            return false;
        const Sequence *left = a.as<Sequence>(), *right = b.as<Sequence>();
        if (left && right && left->kind == right->kind && left->kind != Sequence::Kind::Set) {
            return std::ranges::equal(Objects(left->values), Objects(right->values),
                                      [&](const Object& x, const Object& y) { return equal(here, x, y); });
        }
    }
    return equality_key(here, a) == equality_key(here, b);
}

bool compare(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    return truth(here, compare_rich(here, op, a, b));
}

Object compare_rich(const EvalContext& here, Operator op, const Object& a, const Object& b) {
    if (op <= Operator::Ge) {
        if (std::optional<Object> result = apply_custom_operator(here, op, a, b)) return std::move(*result);
    }
    switch (op) {
        case Operator::Eq: return equal(here, a, b);
        case Operator::Ne: return !equal(here, a, b);
        case Operator::Lt: return std::is_lt(order(here, op, a, b));
        case Operator::Le: return std::is_lteq(order(here, op, a, b));
        case Operator::Gt: return std::is_gt(order(here, op, a, b));
        case Operator::Ge: return std::is_gteq(order(here, op, a, b));
        case Operator::In: return contains(here, b, a);
        case Operator::NotIn: return !contains(here, b, a);
        default: return identical(here, a, b) == (op == Operator::Is);
    }
}

Object number_literal(const EvalContext& here, std::string_view text) {
    const char *begin = std::to_address(text.begin()), *end = std::to_address(text.end());
    int64_t whole = 0;
    if (std::from_chars(begin, end, whole) == std::from_chars_result{end, std::errc()}) return Integer(whole);
    if (double real = 0;
        text.contains('.') && std::from_chars(begin, end, real) == std::from_chars_result{end, std::errc()})
        return real;
    std::string digits = llvm::StringRef(text).lower();
    std::erase(digits, '_');
    if (digits.ends_with('j')) fail(here.at, "complex numbers are not supported");
    const bool has_radix = digits.size() > 2 && (digits[1] == 'x' || digits[1] == 'o' || digits[1] == 'b');
    if (!has_radix && digits.find_first_of(".e") != std::string::npos) {
        double value = 0;
        // Unlike strtod, this ignores the host's locale; but it returns no value past the range of a double.
        if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc()) return value;
        return digits.find("e-") != std::string::npos || digits.starts_with("0.") ? 0.0 : HUGE_VAL;
    }
    APInt bits;
    if (digits.size() > limits::integer_bits || llvm::StringRef(digits).getAsInteger(has_radix ? 0 : 10, bits)) {
        throw_integer_overflow(here);
    }
    return checked(here, bits.zext(bits.getBitWidth() + 1));
}

Object truncated(const EvalContext& here, double value) {
    if (!std::isfinite(value))
        raise_error(here.at, std::isnan(value) ? "ValueError" : "OverflowError", "{} has no value as an integer",
                    value);
    constexpr unsigned widest_double = 1025;
    return Integer(llvm::APIntOps::RoundDoubleToAPInt(value, widest_double));
}

}  // namespace weft::frontend
