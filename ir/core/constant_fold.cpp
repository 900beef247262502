#include "ir/core/constant_fold.h"

#include <cmath>

#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {
namespace {

using enum Opcode;

template <class Number>
bool compare(Opcode code, Number a, Number b) {
    return code == Eq ? a == b : code == Ne ? a != b : code == Lt ? a < b : a <= b;
}

/// In 64 bits; the caller wraps the result to the operands' width.
template <class Integer>
uint64_t fold_integer(Opcode code, Integer a, Integer b, unsigned bits) {
    const uint64_t x = a, y = b;
    const bool minus_one = std::is_signed_v<Integer> && y == ~uint64_t{0};
    switch (code) {
        case Add: return x + y;
        case Sub: return x - y;
        case Mul: return x * y;
        case Div: return b == 0 ? x : minus_one ? -x : a / b;
        case Rem: return b == 0 || minus_one ? 0 : a % b;
        case Min: return std::min(a, b);
        case Max: return std::max(a, b);
        case And: return x & y;
        case Or: return x | y;
        case Xor: return x ^ y;
        case Shl: return y < bits ? x << y : 0;
        case Shr: return y < bits ? a >> y : a >> 63 >> 1;
        case Neg: return -x;
        case Abs: return std::max(a, Integer{0}) == a ? x : -x;
        case Not: return bits == 1 ? !x : ~x;
        default: return compare(code, a, b);
    }
}

double library_math(Opcode code, double a, double b) {
    switch (code) {
        case Sin: return std::sin(a);
        case Cos: return std::cos(a);
        case Tan: return std::tan(a);
        case Asin: return std::asin(a);
        case Acos: return std::acos(a);
        case Atan: return std::atan(a);
        case Atan2: return std::atan2(a, b);
        case Sinh: return std::sinh(a);
        case Cosh: return std::cosh(a);
        case Tanh: return std::tanh(a);
        case Exp: return std::exp(a);
        case Log: return std::log(a);
        case Log2: return std::log2(a);
        case Log10: return std::log10(a);
        case Pow: return std::pow(a, b);
        case Cbrt: return std::cbrt(a);
        case Erf: return std::erf(a);
        case Erfc: return std::erfc(a);
        default: throw InternalError("cannot fold " + std::string(name_of(code)));
    }
}

template <class Float>
double fold_float(Opcode code, Float a, Float b, Float c) {
    switch (code) {
        case Add: return a + b;
        case Sub: return a - b;
        case Mul: return a * b;
        case Div: return a / b;
        case Rem: return std::fmod(a, b);
        case Min: return a < b || std::isnan(b) ? a : b;
        case Max: return a > b || std::isnan(b) ? a : b;
        case Neg: return -a;
        case Abs: return std::abs(a);
        case Fma: return std::fma(a, b, c);
        case CopySign: return std::copysign(a, b);
        case Sqrt: return std::sqrt(a);
        case Floor: return std::floor(a);
        case Ceil: return std::ceil(a);
        case Trunc: return std::trunc(a);
        case Rint: return std::rint(a);
        default: return is_comparison(code) ? compare(code, a, b) : library_math(code, a, b);
    }
}

}  // namespace

Constant fold(Opcode code, std::span<const Constant> operands) {
    if (code == Select) return operands[operands[0].bits ? 1 : 2];
    const Constant a = operands.front(), b = operands[operands.size() > 1 ? 1 : 0], c = operands.back();
    const Scalar result = is_comparison(code) ? Scalar::Bool : a.type;
    if (a.type == Scalar::F64) {
        return Constant::of_float(result, fold_float<double>(code, a.as_float(), b.as_float(), c.as_float()));
    }
    if (a.type == Scalar::F32) {
        return Constant::of_float(result, fold_float<float>(code, a.as_float(), b.as_float(), c.as_float()));
    }
    const unsigned bits = a.type == Scalar::Bool ? 1 : 8 * size_of(a.type);
    return Constant::of_int(result, is_signed(a.type) ? fold_integer(code, a.as_int(), b.as_int(), bits)
                                                      : fold_integer(code, a.bits, b.bits, bits));
}

Constant get_atomic_identity(AtomicOp op, Scalar type) {
    if (op == AtomicOp::And) return Constant::of_int(type, -1);
    if (op != AtomicOp::Min && op != AtomicOp::Max) return Constant::of_float(type, op == AtomicOp::Add ? -0.0 : 0.0);
    if (is_float(type)) return Constant::of_float(type, NAN);
    return op == AtomicOp::Min ? Constant::highest(type) : Constant::lowest(type);
}

}  // namespace weft::ir
