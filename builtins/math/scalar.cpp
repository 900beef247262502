#include <cfloat>
#include <cmath>
#include <numbers>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"

namespace weft::builtins {

namespace {

using ir::Opcode;
using ir::Scalar;
using std::numbers::inv_sqrtpi;
using std::numbers::pi;

ScalarExpr sign(ScalarExpr x) {
    return ir::is_integer(x.type()) && !ir::is_signed(x.type()) ? x.like(1) : select(x < 0, -1, x.like(1));
}
ScalarExpr step(ScalarExpr x) { return (x < 0).to(x.type()); }
ScalarExpr nonzero(ScalarExpr x) { return unequal(x, 0).to(x.type()); }
ScalarExpr fraction(ScalarExpr x) { return x - apply(Opcode::Trunc, x); }
ScalarExpr arcsine(ScalarExpr x) { return clamped_inverse_trig(Opcode::Asin, x); }
ScalarExpr arccosine(ScalarExpr x) { return clamped_inverse_trig(Opcode::Acos, x); }

Vec round_half_away(Call& c) {
    const ScalarExpr x = c.get_promoted(0)[0];
    // Adding a whole half would round the number just below one half up to 1.
    const double almost_half = x.type() == Scalar::F64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F);
    return apply(Opcode::Trunc, x + copysign(almost_half, x));
}

/// The exponents that kernels write out cost a few multiplications, where the library takes dozens.
Vec power(Call& c) {
    const ScalarExpr x = c.get_promoted(0)[0], y = c.get_promoted(1)[0];
    const double exponent = y.constant() ? y.constant()->as_float() : 0;
    if (exponent == 3) return x * x * x;
    if (exponent == 4) return (x * x) * (x * x);
    if (exponent == -1) return 1 / x;
    if (exponent == 0.5) return select(equal(x, -HUGE_VAL), HUGE_VAL, sqrt(x) + 0);
    return apply(Opcode::Pow, {x, y});
}

/// Math libraries may overflow where `exp` does, a little before these do. Out there each is a multiple of `exp`.
template <Opcode code>
Vec hyperbolic(Call& c) {
    const ScalarExpr x = c.get_promoted(0)[0];
    const ScalarExpr is_far = abs(x) > (x.type() == Scalar::F64 ? 709 : 88);
    return apply(code, select(is_far, x - copysign(2, x), x)) * select(is_far, std::exp(2.0), x.like(1));
}

/// The y >= 0 with erf(y) = p and erfc(y) = q, by Newton's method on whichever of the two is smaller.
ScalarExpr invert_erf(ScalarExpr p, ScalarExpr q) {
    const ScalarExpr in_tail = q < 0.5, is_subnormal = q < (q.type() == Scalar::F64 ? DBL_MIN : FLT_MIN),
                     log_q = log(q);
    const ScalarExpr series = p * (1 + p * p * (pi / 12 + p * p * (7 * pi * pi / 480))) * (0.5 / inv_sqrtpi);
    // Winitzki's approximation, good to three digits.
    constexpr double shape = 0.147;
    const ScalarExpr logarithm = log(q * (2 - q));
    const ScalarExpr middle = 2 / (pi * shape) + logarithm * 0.5;
    const ScalarExpr guess = select(in_tail, sqrt(sqrt(middle * middle - logarithm / shape) - middle), series);
    const ScalarExpr steps(p.context(), p.builder().i32(p.type() == Scalar::F64 ? 4 : 2));
    const ScalarExpr root = repeat(steps, guess, [&](ScalarExpr, const Vec& state) -> Vec {
        const ScalarExpr y = state[0];
        const ScalarExpr tail = apply(Opcode::Erfc, y), u = 0.5 / (y * y);
        // A subnormal erfc has too few digits to compare with q, so its asymptotic series stands in.
        const ScalarExpr scaled_tail = (1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u)))) * inv_sqrtpi / y;
        // The tail is solved in logarithms, where it is close to a parabola.
        const ScalarExpr gap = log(select(is_subnormal, scaled_tail, tail / q));
        const ScalarExpr excess = select(in_tail, gap * tail, p - apply(Opcode::Erf, y));
        return y + select(is_subnormal, (gap - log_q - y * y) * u * y, excess / (exp(-(y * y)) * (2 * inv_sqrtpi)));
    })[0];
    return select(equal(q, 0), HUGE_VAL, root);
}

Vec erfinv(Call& c) {
    const ScalarExpr x = c.get_promoted(0)[0];
    return copysign(invert_erf(abs(x), 1 - abs(x)), x);
}

Vec erfcinv(Call& c) {
    const ScalarExpr x = c.get_promoted(0)[0];
    return copysign(invert_erf(abs(1 - x), select(x > 1, 2 - x, x)), 1 - x);
}

ScalarExpr get_erfinv_derivative(ScalarExpr y) { return exp(y * y) * (0.5 / inv_sqrtpi); }

Vec smoothstep(Call& c) {
    const ScalarExpr t =
        clamp((c.get_promoted(2)[0] - c.get_promoted(0)[0]) / (c.get_promoted(1)[0] - c.get_promoted(0)[0]), 0, 1);
    return t * t * (3 - 2 * t);
}

template <Opcode code>
Vec extreme(Call& c) {
    if (c.inputs.size() == 2) return componentwise(c, code);
    // On a tie the gradient goes to the second operand, and so to the first such component.
    return fold(c[0], [](ScalarExpr best, ScalarExpr x) { return apply(code, {x, best}); });
}

ScalarExpr all_components(Call& c, ScalarExpr (*test)(ScalarExpr)) { return all(map(c.get_promoted(0), test)); }

using Overloads = std::initializer_list<Overload>;

constexpr Overloads real = {"(x: Float) -> Float"};
constexpr Overloads number = {"(x: Scalar) -> Scalar"};
constexpr Overloads number_or_vector = {"(x: Scalar) -> Scalar", "(x: vec[N, Scalar]) -> vec[N, Scalar]"};
constexpr Overloads extremes = {
    "(a: Scalar, b: Scalar) -> Scalar",
    "(a: vec[N, Scalar], b: vec[N, Scalar]) -> vec[N, Scalar]",
    "(a: vec[N, Scalar]) -> Scalar",
};
constexpr Overloads tests = {
    "(a: Float) -> bool",
    "(a: vec[N, Float]) -> bool",
    "(a: mat[R, C, Float]) -> bool",
    "(a: quat[Float]) -> bool",
};

constexpr Builtin scalar_builtins[] = {
    {"min", "The lesser of each pair of components, or the least of a vector's. NaN counts as missing.", extremes,
     extreme<Opcode::Min>},
    {"max", "The greater of each pair of components, or the greatest of a vector's. NaN counts as missing.", extremes,
     extreme<Opcode::Max>},
    {.name = "clamp",
     .doc = "`min(max(x, low), high)`.",
     .overloads = {"(x: Scalar, low: Scalar, high: Scalar) -> Scalar"},
     .lower = [](Call& c) -> Vec { return clamp(c.num(0), c.num(1), c.num(2)); }},
    {"abs", "The absolute value of each component.", number_or_vector, each<Opcode::Abs>},
    {"sign", "-1 for each negative component and 1 for any other, zero included.", number_or_vector, each<sign>,
     Gradient::None},
    {"step", "1 if `x` is negative, otherwise 0.", number, each<step>, Gradient::None},
    {"nonzero", "0 if `x` is zero, otherwise 1.", number, each<nonzero>, Gradient::None},
    {"copysign", "`x` with the sign of `y`.", {"(x: Float, y: Float) -> Float"}, each<Opcode::CopySign>},
    {"floor", "Rounds down.", real, each<Opcode::Floor>, Gradient::None},
    {"ceil", "Rounds up.", real, each<Opcode::Ceil>, Gradient::None},
    {"trunc", "Rounds toward zero.", real, each<Opcode::Trunc>, Gradient::None},
    {"round", "Rounds to the nearest whole number, halves away from zero.", real, round_half_away, Gradient::None},
    {"rint", "Rounds to the nearest whole number, halves to the even one.", real, each<Opcode::Rint>, Gradient::None},
    {"frac", "`x - trunc(x)`.", real, each<fraction>},
    {"sqrt", "The square root.", real, each<Opcode::Sqrt>},
    {"cbrt", "The cube root.", real, each<Opcode::Cbrt>},
    {"pow", "`x ** y`.", {"(x: Float, y: Float) -> Float"}, power},
    {"exp", "e to the power `x`.", real, each<Opcode::Exp>},
    {"log", "The natural logarithm.", real, each<Opcode::Log>},
    {"log2", "The logarithm to base 2.", real, each<Opcode::Log2>},
    {"log10", "The logarithm to base 10.", real, each<Opcode::Log10>},
    {"sin", "The sine of an angle in radians.", real, each<Opcode::Sin>},
    {"cos", "The cosine of an angle in radians.", real, each<Opcode::Cos>},
    {"tan", "The tangent of an angle in radians.", real, each<Opcode::Tan>},
    {"asin", "The arcsine of `x` clamped to [-1, 1]. The gradient is zero at the ends.", real, each<arcsine>},
    {"acos", "The arccosine of `x` clamped to [-1, 1]. The gradient is zero at the ends.", real, each<arccosine>},
    {"atan", "The arctangent.", real, each<Opcode::Atan>},
    {"atan2", "The angle of the point (`x`, `y`), in [-pi, pi].", {"(y: Float, x: Float) -> Float"}, each<atan2>},
    {"sinh", "The hyperbolic sine.", real, hyperbolic<Opcode::Sinh>},
    {"cosh", "The hyperbolic cosine.", real, hyperbolic<Opcode::Cosh>},
    {"tanh", "The hyperbolic tangent.", real, each<Opcode::Tanh>},
    {"degrees", "Radians as degrees.", real, [](Call& c) { return c.get_promoted(0) * (180 / pi); }},
    {"radians", "Degrees as radians.", real, [](Call& c) { return c.get_promoted(0) * (pi / 180); }},
    {"erf", "The error function.", real, each<Opcode::Erf>},
    {"erfc", "`1 - erf(x)`, accurate for large `x`.", real, each<Opcode::Erfc>},
    {.name = "erfinv",
     .doc = "The inverse of `erf`; NaN outside [-1, 1].",
     .overloads = real,
     .lower = erfinv,
     .adjoint = [](Call&, const Vec& y, const Vec& seeds) { return seeds * get_erfinv_derivative(y[0]); }},
    {.name = "erfcinv",
     .doc = "The inverse of `erfc`; NaN outside [0, 2].",
     .overloads = real,
     .lower = erfcinv,
     .adjoint = [](Call&, const Vec& y, const Vec& seeds) { return seeds * -get_erfinv_derivative(y[0]); }},
    {.name = "lerp",
     .doc = "`a * (1 - t) + b * t`.",
     .overloads = {"(a: Float, b: Float, t: Float) -> Float",
                   "(a: vec[N, Float], b: vec[N, Float], t: Float) -> vec[N, Float]",
                   "(a: mat[R, C, Float], b: mat[R, C, Float], t: Float) -> mat[R, C, Float]",
                   "(a: quat[Float], b: quat[Float], t: Float) -> quat[Float]",
                   "(a: transform[Float], b: transform[Float], t: Float) -> transform[Float]"},
     .lower =
         [](Call& c) {
             return c.get_promoted(0) * (1 - c.get_promoted(2)[0]) + c.get_promoted(1) * c.get_promoted(2)[0];
         }},
    {.name = "smoothstep",
     .doc = "A cubic that rises from 0 at `a` to 1 at `b`, and is flat outside them.",
     .overloads = {"(a: Float, b: Float, x: Float) -> Float"},
     .lower = smoothstep},
    {"isfinite", "Whether no component is infinite or NaN.", tests,
     [](Call& c) -> Vec { return all_components(c, [](ScalarExpr x) { return abs(x) < HUGE_VAL; }); }, Gradient::None},
    {"isinf", "Whether any component is infinite.", tests,
     [](Call& c) -> Vec { return !all_components(c, [](ScalarExpr x) { return unequal(abs(x), HUGE_VAL); }); },
     Gradient::None},
    {"isnan", "Whether any component is NaN.", tests,
     [](Call& c) -> Vec { return !all_components(c, [](ScalarExpr x) { return equal(x, x); }); }, Gradient::None},
};

}  // namespace

constexpr BuiltinCategory scalar_category{"Scalars", scalar_builtins};

}  // namespace weft::builtins
