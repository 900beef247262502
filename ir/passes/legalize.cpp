#include "ir/passes/legalize.h"

#include <cmath>

#include "ir/analysis/ranges.h"
#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;

Value as_unsigned(Builder& b, Value value) { return b.bitcast(value, integer_type(size_of(b.type(value)), false)); }

Value updated(Builder& b, AtomicOp op, Value old, Value expected, Value value) {
    if (op == AtomicOp::Exchange) return value;
    if (op == AtomicOp::CompareAndSwap)
        return b.select(b.eq(as_unsigned(b, old), as_unsigned(b, expected)), value, old);
    return b.apply(get_arithmetic_opcode(op), {old, value});
}

Value safe_division(Builder& b, Opcode code, Value x, Value y, Range divisors) {
    const Scalar type = b.type(x);
    if (b.function().constant(y) || divisors.low > 0) return b.apply(code, {x, y});
    const Value is_zero = b.eq(y, b.zero(type));
    const Value negates = is_signed(type) && divisors.low < 0 ? b.eq(y, b.integer(type, -1)) : b.boolean(false);
    // The divisor depends on nothing else, so it stays uniform if it is.
    const Value result = b.apply(code, {x, b.select(b.or_(is_zero, negates), b.integer(type, 1), y)});
    return code == Div ? b.select(negates, b.apply(Neg, {x}), result) : result;
}

Value safe_shift(Builder& b, Opcode code, Value x, Value count) {
    const Scalar type = b.type(x);
    const Value last = b.integer(type, 8 * size_of(type) - 1);
    const Value limited = b.convert(b.min(as_unsigned(b, count), as_unsigned(b, last)), type);
    const Value shifted = b.apply(code, {x, limited});
    return code == Shr && is_signed(type) ? shifted : b.select(b.eq(limited, count), shifted, b.zero(type));
}

Value saturated(Builder& b, Value x, Scalar to) {
    const Scalar from = b.type(x);
    const Constant lowest = Constant::lowest(to);
    const Value past_highest = b.number(from, std::ldexp(1, 8 * size_of(to) - (is_signed(to) ? 1 : 0)));
    const Value below = b.select(b.eq(x, x), b.constant(lowest), b.zero(to));
    const Value inside = b.select(b.gt(x, b.number(from, lowest.as_float())), b.convert(x, to), below);
    return b.select(b.ge(x, past_highest), b.constant(Constant::highest(to)), inside);
}

Value from_bfloat(Builder& b, Value x) {
    return b.bitcast(b.shl(b.convert(as_unsigned(b, x), Scalar::U32), b.integer(Scalar::U32, 16)), Scalar::F32);
}

Value to_bfloat(Builder& b, Value x) {
    const auto word = [&](uint32_t value) { return b.integer(Scalar::U32, value); };
    const Value bits = as_unsigned(b, x);
    const Value to_even = b.add(b.add(bits, word(0x7fff)), b.and_(b.shr(bits, word(16)), word(1)));
    const Value rounded = b.select(b.eq(x, x), to_even, b.or_(bits, word(0x400000)));
    return b.bitcast(b.convert(b.shr(rounded, word(16)), Scalar::U16), Scalar::BF16);
}

/// Exact while the quotient is small enough to be off by at most one.
Value quick_remainder(Builder& b, Value x, Value y) {
    const Scalar type = b.type(x);
    const Value dividend = b.abs(x), divisor = b.abs(y);
    const Value quotient = b.apply(Trunc, b.div(dividend, divisor));
    const Value rest = b.apply(Fma, {b.neg(quotient), divisor, dividend});
    const Value quick = b.apply(CopySign, {b.select(b.lt(rest, b.zero(type)), b.add(rest, divisor), rest), x});
    const Value is_exact = b.and_(b.lt(quotient, b.number(type, type == Scalar::F32 ? 0x1p22 : 0x1p51)),
                                  b.lt(divisor, b.constant(Constant::highest(type))));
    return b.if_else(is_exact, [&] { return Values{quick}; }, [&] { return Values{b.rem(x, y)}; })[0];
}

class PrivateAtomicLowering : public Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void rewrite(const Op& op) override {
        if (op.code != Atomic || op.mode != AtomicMode::ThreadPrivate) return copy(op);
        const Values in = map(op.operands);
        const size_t count = op.results.size();
        llvm::SmallVector<ScalarField, 4> parts;
        for (size_t n = 0; n < count; ++n) parts.push_back({source.type(op.results[n]), op.offsets[n]});
        const Values old = b.load(in[0], parts);
        Values next;
        for (size_t n = 0; n < count; ++n)
            next.push_back(updated(b, op.atomic, old[n], in[1 + n], in[in.size() - count + n]));
        b.store(in[0], parts, next);
        bind(op.results, old);
    }
};

class Legalizer : public Rewriter {
public:
    Legalizer(const Function& from, Builder& into, bool has_fma)
        : Rewriter(from, into), ranges_(from), has_fma_(has_fma) {}

private:
    void rewrite(const Op& op) override {
        const Value legalized = is_expression(op.code) && !op.operands.empty() ? legalize_op(op) : Value{};
        legalized ? bind(op.result(), legalized) : copy(op);
    }

    Value legalize_op(const Op& op) {
        const Value x = map(op.operands.front()), y = map(op.operands.back());
        const Scalar from = b.type(x), to = source.type(op.result());
        switch (op.code) {
            case Div:
            case Rem:
                if (is_integer(from)) return safe_division(b, op.code, x, y, ranges_.range(op.operands[1]));
                return op.code == Rem && has_fma_ ? quick_remainder(b, x, y) : Value{};
            case Fma: return has_fma_ ? Value{} : b.add(b.mul(x, map(op.operands[1])), y);
            case Shl:
            case Shr: return safe_shift(b, op.code, x, y);
            case Convert:
                if (from == Scalar::BF16) return from_bfloat(b, x);
                if (to == Scalar::BF16) return to_bfloat(b, x);
                return is_float(from) && is_integer(to) ? saturated(b, x, to) : Value{};
            default: return {};
        }
    }

    RangeAnalysis ranges_;
    bool has_fma_;
};

}  // namespace

Function legalize(const Function& fn, bool has_fma) {
    if (!any_op(fn.body, [](const Op& op) { return op.mode == AtomicMode::ThreadPrivate; }))
        return rewrite_with<Legalizer>(fn, has_fma);
    return rewrite_with<Legalizer>(rewrite_with<PrivateAtomicLowering>(fn), has_fma);
}

Function build_atomic_update(AtomicOp op, Scalar type) {
    Function fn({.name = "update"});
    Builder b(fn);
    const Value old = b.parameter(type, "old");
    const Value expected = op == AtomicOp::CompareAndSwap ? b.parameter(type, "expected") : Value{};
    fn.body.yields = {updated(b, op, old, expected, b.parameter(type, "value"))};
    return legalize(fn, false);
}

}  // namespace weft::ir
