#include "ir/passes/expand_math.h"

#include <bit>
#include <cmath>

#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;

constexpr int mantissa_bits = 23;
constexpr double ln2_high = 0x1.62e43p-1, ln2_low = -0x1.05c61p-29, log2_e = 0x1.715476p0;

// The coefficients, from the highest degree down, minimize the relative error of the final result.
/// e^r for |r| <= ln(2) / 2.
constexpr std::array exp_coefficients{0x1.6a4d6ep-10, 0x1.12398ap-7, 0x1.5558bp-5, 0x1.555492p-3,
                                      0x1.fffffcp-2,  1.0,           1.0};
/// (ln(1 + f) - f) / f^2 for 1 + f between sqrt(1/2) and sqrt(2).
constexpr std::array log_coefficients{-0x1.38411ep-4, 0x1.085f38p-3,  -0x1.0f3ffep-3, 0x1.226e36p-3, -0x1.5425c2p-3,
                                      0x1.99a418p-3,  -0x1.000432p-2, 0x1.55555p-2,   -0x1.fffff8p-2};

class MathExpander : public Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void rewrite(const Op& op) override {
        if ((op.code != Exp && op.code != Log) || source.type(op.result()) != Scalar::F32) return copy(op);
        const Value x = map(op.operands[0]);
        bind(op.result(), op.code == Exp ? emit_exp(x) : emit_log(x));
    }

    Value get_float(double value) { return b.number(Scalar::F32, value); }
    Value emit_fma(Value x, Value y, Value addend) { return b.apply(Fma, {x, y, addend}); }

    /// Estrin's scheme, whose dependency chain is logarithmic in the degree.
    Value emit_polynomial(Value x, std::span<const double> coefficients) {
        if (coefficients.size() == 1) return get_float(coefficients.front());
        const size_t low_count = std::bit_floor(coefficients.size() - 1);
        Value power = x;
        for (size_t degree = 1; degree < low_count; degree *= 2) power = b.mul(power, power);
        const Value high = emit_polynomial(x, coefficients.first(coefficients.size() - low_count));
        return emit_fma(high, power, emit_polynomial(x, coefficients.last(low_count)));
    }

    /// e^x = 2^n * e^r, where n is the integer nearest to x / ln(2).
    Value emit_exp(Value x) {
        // The result is zero or infinity beyond these limits. Unlike `Min` and `Max`, the selects keep a NaN.
        const Value lowest = get_float(-104), highest = get_float(89);
        x = b.select(b.lt(x, lowest), lowest, x);
        x = b.select(b.gt(x, highest), highest, x);
        // Adding this rounds to an integer, and leaves n plus twice the exponent bias in the low bits.
        const Value shifter = get_float(0x1.8p23 + 2 * 127);
        const Value shifted = emit_fma(x, get_float(log2_e), shifter), n = b.sub(shifted, shifter);
        const Value r = emit_fma(n, get_float(-ln2_low), emit_fma(n, get_float(-ln2_high), x));
        Value result = get_float(exp_coefficients.front());
        for (const double coefficient : llvm::drop_begin(exp_coefficients))
            result = emit_fma(result, r, get_float(coefficient));
        // 2^n is applied in two halves, since it may be subnormal or overflow when the result does not.
        const Value exponent = b.bitcast(shifted, Scalar::I32), half = b.shr(exponent, b.i32(1));
        for (const Value biased : {half, b.sub(exponent, half)})
            result = b.mul(result, b.bitcast(b.shl(biased, b.i32(mantissa_bits)), Scalar::F32));
        return result;
    }

    /// ln(x) = n * ln(2) + ln(1 + f), where x = 2^n * (1 + f).
    Value emit_log(Value x) {
        constexpr int32_t sqrt_half_bits = 0x3f3504f3;
        const Value is_subnormal = b.lt(x, get_float(0x1p-126));
        const Value bits = b.bitcast(b.select(is_subnormal, b.mul(x, get_float(0x1p23)), x), Scalar::I32);
        const Value exponent = b.shr(b.sub(bits, b.i32(sqrt_half_bits)), b.i32(mantissa_bits));
        const Value mantissa = b.bitcast(b.sub(bits, b.shl(exponent, b.i32(mantissa_bits))), Scalar::F32);
        const Value f = b.sub(mantissa, get_float(1));
        const Value log_mantissa = emit_fma(b.mul(emit_polynomial(f, log_coefficients), f), f, f);
        const Value correction = b.select(is_subnormal, b.i32(mantissa_bits), b.i32(0));
        const Value result =
            emit_fma(b.convert(b.sub(exponent, correction), Scalar::F32), get_float(ln2_high), log_mantissa);

        const Value infinity = get_float(INFINITY);
        const Value if_positive = b.select(b.lt(x, infinity), result, infinity);
        const Value otherwise = b.select(b.eq(x, get_float(0)), get_float(-INFINITY), get_float(NAN));
        return b.select(b.gt(x, get_float(0)), if_positive, otherwise);
    }
};

}  // namespace

Function expand_math(const Function& fn) { return rewrite_with<MathExpander>(fn); }

}  // namespace weft::ir
