#include "ir/core/algebraic_simplify.h"

#include <bit>
#include <cmath>

namespace weft::ir {
namespace {

using enum Opcode;

/// The operand of a unary op that returns `value`, if it is that op.
Value under(const Builder& b, Opcode code, Value value) {
    const Op* op = b.function().defined_by(value, code);
    return op ? op->operands[0] : Value{};
}

bool is(const Builder& b, Value value, int64_t number) {
    const std::optional<Constant> constant = b.function().constant(value);
    return constant && *constant == Constant::of_int(constant->type, number);
}

bool are_opposite(const Builder& b, Value x, Value y) { return under(b, Not, x) == y || under(b, Not, y) == x; }

/// Collects like terms: returns `sum + term` as one product, if `sum` is `term + term` or a constant multiple of
/// `term`.
Value collect_terms(Builder& b, Value sum, Value term) {
    const Op* op = b.function().definition(sum);
    if (!op || (op->code != Add && op->code != Mul) || op->operands[0] != term) return {};
    const Value other = op->operands[1];
    if (op->code == Add) return other == term ? b.mul(term, b.integer(b.type(term), 3)) : Value{};
    return b.function().constant(other) ? b.mul(term, b.add(other, b.integer(b.type(term), 1))) : Value{};
}

Value integer_identity(Builder& b, Opcode code, Value x, Value y) {
    const Function& fn = b.function();
    const Scalar type = fn.type(x);
    const std::optional<Constant> right = fn.constant(y);
    switch (code) {
        case Add:
        case Mul:
            if (is(b, y, code == Add ? 0 : 1)) return x;
            if (is(b, y, 0)) return y;
            if (const Op* inner = fn.defined_by(x, code); inner && right && fn.constant(inner->operands[1])) {
                return b.apply(code, {inner->operands[0], b.apply(code, {inner->operands[1], y})});
            }
            if (code == Mul) return {};
            if (const Value product = collect_terms(b, x, y)) return product;
            return collect_terms(b, y, x);
        case Sub:
            if (x == y) return b.zero(type);
            if (const Op* sum = fn.defined_by(x, Add); sum && (sum->operands[0] == y || sum->operands[1] == y)) {
                return sum->operands[sum->operands[0] == y ? 1 : 0];
            }
            return right ? b.add(x, b.neg(y)) : Value{};
        case Div:
        case Rem:
            if (is(b, y, 0) || is(b, y, 1)) return code == Div ? x : b.zero(type);
            if (is_signed(type) && is(b, y, -1)) return code == Div ? b.neg(x) : b.zero(type);
            if (right && !is_signed(type) && std::has_single_bit(right->bits)) {
                return code == Div ? b.shr(x, b.integer(type, std::countr_zero(right->bits)))
                                   : b.and_(x, b.integer(type, right->bits - 1));
            }
            return {};
        case Min:
        case Max: return x == y ? x : Value{};
        case And:
        case Or:
            if (x == y || is(b, y, code == And ? -1 : 0)) return x;
            if (is(b, y, code == And ? 0 : -1) || are_opposite(b, x, y)) return b.integer(type, code == And ? 0 : -1);
            return {};
        case Xor: return x == y ? b.zero(type) : is(b, y, 0) ? x : is(b, y, -1) ? b.not_(x) : Value{};
        case Shl:
        case Shr: return is(b, y, 0) || is(b, x, 0) ? x : Value{};
        default:
            if (x == y) return b.boolean(code == Eq || code == Le);
            if (type == Scalar::Bool && right && (code == Eq || code == Ne))
                return (code == Eq) == (right->bits != 0) ? x : b.not_(x);
            return {};
    }
}

Value float_identity(Builder& b, Opcode code, Value x, Value y) {
    const Scalar type = b.type(x);
    const Value minus_x = under(b, Neg, x), minus_y = under(b, Neg, y);
    switch (code) {
        case Add:
            if (y == b.number(type, -0.0)) return x;
            return minus_y ? b.sub(x, minus_y) : minus_x ? b.sub(y, minus_x) : Value{};
        case Sub: return is(b, y, 0) ? x : minus_y ? b.add(x, minus_y) : Value{};
        case Mul:
        case Div:
            if (is(b, y, 1)) return x;
            if (is(b, y, -1)) return b.neg(x);
            if (minus_x && minus_y) return b.apply(code, {minus_x, minus_y});
            if (const std::optional<Constant> divisor = b.function().constant(y); divisor && code == Div) {
                int exponent = 0;
                const bool exact = std::abs(std::frexp(divisor->as_float(), &exponent)) == 0.5;
                if (exact && std::abs(exponent) < 100) return b.mul(x, b.number(type, 1 / divisor->as_float()));
            }
            return {};
        case Pow: return is(b, y, 1) ? x : is(b, y, 2) ? b.mul(x, x) : Value{};
        case Min:
        case Max: return x == y ? x : Value{};
        default: return {};
    }
}

Value fma_identity(Builder& b, Value x, Value y, Value addend) {
    const auto is_unit = [&](Value factor) { return is(b, factor, 1) || is(b, factor, -1); };
    return is_unit(x) || is_unit(y) ? b.add(b.mul(x, y), addend) : Value{};
}

Value not_identity(Builder& b, Value x) {
    const Op* op = b.function().definition(x);
    if (!op) return {};
    if (op->code == Not) return op->operands[0];
    if (op->code == Eq || op->code == Ne) return b.apply(op->code == Eq ? Ne : Eq, op->operands);
    if (is_comparison(op->code) && !is_float(b.type(op->operands[0]))) {
        return b.apply(op->code == Lt ? Le : Lt, {op->operands[1], op->operands[0]});
    }
    return {};
}

Value select_identity(Builder& b, Value condition, Value x, Value y) {
    const Function& fn = b.function();
    if (const std::optional<Constant> literal = fn.constant(condition)) return literal->bits ? x : y;
    if (x == y) return x;
    if (const Value opposite = under(b, Not, condition)) return b.select(opposite, y, x);
    if (fn.type(x) == Scalar::Bool) {
        if (is(b, y, 0) || y == condition) return b.and_(condition, x);
        if (is(b, x, 1) || x == condition) return b.or_(condition, y);
        if (is(b, x, 0)) return b.and_(b.not_(condition), y);
        if (is(b, y, 1)) return b.or_(b.not_(condition), x);
    }
    if (const Op* inner = fn.defined_by(x, Select); inner && inner->operands[0] == condition) {
        return b.select(condition, inner->operands[1], y);
    }
    if (const Op* inner = fn.defined_by(y, Select); inner && inner->operands[0] == condition) {
        return b.select(condition, x, inner->operands[2]);
    }
    return {};
}

}  // namespace

Value apply_identities(Builder& b, Opcode code, ValueList operands) {
    const Value x = operands[0];
    const Scalar type = b.type(x);
    switch (code) {
        case Select: return select_identity(b, x, operands[1], operands[2]);
        case Fma: return fma_identity(b, x, operands[1], operands[2]);
        case Not: return not_identity(b, x);
        case Neg: return under(b, Neg, x);
        case Abs: return under(b, Abs, x) || (is_integer(type) && !is_signed(type)) ? x : Value{};
        default:
            if (operands.size() != 2) return {};
            return is_float(type) ? float_identity(b, code, x, operands[1]) : integer_identity(b, code, x, operands[1]);
    }
}

}  // namespace weft::ir
