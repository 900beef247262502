#include <fmt/core.h>

#include <bit>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/math/quaternion.h"
#include "ir/core/matrix_product.h"

namespace weft::builtins {

namespace {

using ir::Opcode;
using ir::Scalar;

ScalarExpr floored_quotient(ScalarExpr a, ScalarExpr b) {
    if (ir::is_float(a.type())) return floor(a / b);
    if (!ir::is_signed(a.type())) return quotient(a, b);
    if (const auto divisor = b.constant(); divisor && divisor->as_int() > 0 && std::has_single_bit(divisor->bits)) {
        return a >> std::countr_zero(divisor->bits);
    }
    const ScalarExpr truncated = quotient(a, b);
    const ScalarExpr left = a - truncated * b;
    return truncated - (unequal(left, 0) & ((left ^ b) < 0)).to(a.type());
}

/// The product of matrices, which is one op if it is large and cannot be folded.
Vec multiply_matrices(Call& c, const Mat& left, const Mat& right) {
    constexpr size_t max_unrolled_count = 1728, max_unrolled_vector_count = 256, max_folded_count = size_t{1} << 18;
    const auto is_constant = [](ScalarExpr x) { return x.constant().has_value(); };
    const size_t limit = std::ranges::all_of(left, is_constant) && std::ranges::all_of(right, is_constant)
                             ? max_folded_count
                         : left.rows == 1 || right.columns == 1 ? max_unrolled_vector_count
                                                                : max_unrolled_count;
    if (left.columns == 1 || left.size() * right.columns <= limit) return product(left, right);
    return Vec(c.context,
               ir::emit_matrix_product(c.b, {left.rows, left.values()}, {right.rows, right.values()}).scalars);
}

Mat make_column(const Vec& vector) { return {vector.size(), 1, vector}; }

Vec unchanged(Call& c) { return c[0]; }

/// What C++ converts the operands of a comparison to.
Scalar common_type(Scalar a, Scalar b) {
    if (a == Scalar::F64 || b == Scalar::F64) return Scalar::F64;
    if (ir::is_float(a) || ir::is_float(b)) return Scalar::F32;
    // The enumerators are in order of rank, an unsigned type after the signed one of its size.
    return std::max({a, b, Scalar::I32});
}

Vec compare_scalars(Call& c, ScalarExpr (*compare)(ScalarExpr, ScalarExpr)) {
    Vec operands = {c.num(0), c.num(1)};
    const Scalar a = operands[0].type(), b = operands[1].type();
    const Scalar type = a == b && a != Scalar::Bool ? a : common_type(a, b);
    for (const size_t n : {0, 1}) {
        // Beside a 64-bit integer, a literal need not wrap to 32 bits.
        const auto* literal = std::get_if<Literal>(&c.argument(n)->value);
        if (literal && (type == Scalar::I64 || type == Scalar::U64)) {
            operands[n] = ScalarExpr(c.context, c.b.constant(literal->constant));
        }
    }
    operands = operands.to(type);
    return compare(operands[0], operands[1]);
}

template <ScalarExpr (*compare)(ScalarExpr, ScalarExpr)>
Vec scalars(Call& c) {
    return compare_scalars(c, compare);
}

ScalarExpr same_components(Call& c) {
    if (!c.term(0).type.is_numeric()) {
        c.fail(fmt::format("values of type {} cannot be compared", c.term(0).type.name()));
    }
    return all(zip(c[0], c[1], equal));
}

using Overloads = std::initializer_list<Overload>;

constexpr Overloads additive = {
    "(a: Scalar, b: Scalar) -> Scalar",
    "(a: vec[N, Scalar], b: vec[N, Scalar]) -> vec[N, Scalar]",
    "(a: mat[R, C, Scalar], b: mat[R, C, Scalar]) -> mat[R, C, Scalar]",
    "(a: quat[Float], b: quat[Float]) -> quat[Float]",
    "(a: transform[Float], b: transform[Float]) -> transform[Float]",
};

constexpr Overloads dividing = {
    "(a: Scalar, b: Scalar) -> Scalar",
    "(a: vec[N, Scalar], b: Scalar) -> vec[N, Scalar]",
    "(a: Scalar, b: vec[N, Scalar]) -> vec[N, Scalar]",
    "(a: mat[R, C, Scalar], b: Scalar) -> mat[R, C, Scalar]",
    "(a: Scalar, b: mat[R, C, Scalar]) -> mat[R, C, Scalar]",
    "(a: quat[Float], b: Float) -> quat[Float]",
    "(a: Float, b: quat[Float]) -> quat[Float]",
};

constexpr Overloads signs = {
    "(x: Scalar) -> Scalar",
    "(x: vec[N, Scalar]) -> vec[N, Scalar]",
    "(x: mat[R, C, Scalar]) -> mat[R, C, Scalar]",
    "(x: quat[Float]) -> quat[Float]",
};

constexpr Overloads shifting = {
    "(a: Int, b: Int) -> Int",
    "(a: vec[N, Int], b: vec[N, Int]) -> vec[N, Int]",
    "(a: mat[R, C, Int], b: mat[R, C, Int]) -> mat[R, C, Int]",
};

constexpr Overloads bitwise = {
    "(a: Int, b: Int) -> Int",
    "(a: vec[N, Int], b: vec[N, Int]) -> vec[N, Int]",
    "(a: mat[R, C, Int], b: mat[R, C, Int]) -> mat[R, C, Int]",
    "(a: bool, b: bool) -> bool",
};

constexpr Overloads ordering = {"(a: Number, b: Number) -> bool"};

constexpr Builtin operators[] = {
    {.name = "add", .doc = "`a + b`. Integers wrap.", .overloads = additive, .lower = each<Opcode::Add>, .symbol = "+"},
    {.name = "sub", .doc = "`a - b`. Integers wrap.", .overloads = additive, .lower = each<Opcode::Sub>, .symbol = "-"},
    {.name = "mul",
     .doc = "`a * b` and `a @ b`: scaling, the matrix product, the Hamilton product, or `b` followed by `a`.",
     .overloads = {"(a: Scalar, b: Scalar) -> Scalar",
                   "(a: vec[N, Scalar], b: Scalar) -> vec[N, Scalar]",
                   "(a: Scalar, b: vec[N, Scalar]) -> vec[N, Scalar]",
                   "(a: mat[R, C, Scalar], b: Scalar) -> mat[R, C, Scalar]",
                   "(a: Scalar, b: mat[R, C, Scalar]) -> mat[R, C, Scalar]",
                   {"(a: mat[R, C, Scalar], b: vec[C, Scalar]) -> vec[R, Scalar]",
                    [](Call& c) {
                        return multiply_matrices(c, c.get_promoted_matrix(0), make_column(c.get_promoted(1)));
                    }},
                   {"(a: vec[R, Scalar], b: mat[R, C, Scalar]) -> vec[C, Scalar]",
                    [](Call& c) {
                        return multiply_matrices(c, transpose(c.get_promoted_matrix(1)),
                                                 make_column(c.get_promoted(0)));
                    }},
                   {"(a: mat[R, N, Scalar], b: mat[N, C, Scalar]) -> mat[R, C, Scalar]",
                    [](Call& c) { return multiply_matrices(c, c.get_promoted_matrix(0), c.get_promoted_matrix(1)); }},
                   "(a: quat[Float], b: Float) -> quat[Float]",
                   "(a: Float, b: quat[Float]) -> quat[Float]",
                   {"(a: quat[Float], b: quat[Float]) -> quat[Float]",
                    [](Call& c) { return hamilton_product(c.get_promoted(0), c.get_promoted(1)); }},
                   "(a: transform[Float], b: Float) -> transform[Float]",
                   "(a: Float, b: transform[Float]) -> transform[Float]",
                   {"(a: transform[Float], b: transform[Float]) -> transform[Float]",
                    [](Call& c) { return compose_transforms(c.get_promoted(0), c.get_promoted(1)); }}},
     .lower = each<Opcode::Mul>,
     .symbol = "*"},
    {.name = "div",
     .doc = "`a / b`. Integers truncate toward zero, and fault if `b` is zero.",
     .overloads = dividing,
     .lower = each<quotient>,
     .symbol = "/"},
    {.name = "div_approx",
     .doc = "The same as `div`: Weft does not trade accuracy for speed here.",
     .overloads = dividing,
     .lower = each<quotient>},
    {.name = "floordiv",
     .doc = "`a // b`, rounded toward minus infinity. Integers fault if `b` is zero.",
     .overloads = {"(a: Scalar, b: Scalar) -> Scalar"},
     .lower = each<floored_quotient>,
     .gradient = Gradient::None,
     .symbol = "//"},
    {.name = "mod",
     .doc = "`a % b`, with the sign of `a`. Integers fault if `b` is zero.",
     .overloads = {"(a: Scalar, b: Scalar) -> Scalar", "(a: vec[N, Scalar], b: vec[N, Scalar]) -> vec[N, Scalar]"},
     .lower = each<remainder>,
     .symbol = "%"},
    {.name = "neg", .doc = "`-x`.", .overloads = signs, .lower = each<Opcode::Neg>, .symbol = "-"},
    {.name = "pos", .doc = "`+x`.", .overloads = signs, .lower = unchanged, .symbol = "+"},
    {.name = "unot",
     .doc = "`not a`. An array is false if it has no data.",
     .overloads = {"(a: Number) -> bool", "(a: array) -> bool"},
     .lower = [](Call& c) -> Vec { return !ScalarExpr(c.context, truth(c.b, c.term(0))); },
     .gradient = Gradient::None,
     .symbol = "not"},
    {.name = "invert",
     .doc = "`~a`.",
     .overloads = {"(a: Int) -> Int", "(a: vec[N, Int]) -> vec[N, Int]", "(a: mat[R, C, Int]) -> mat[R, C, Int]"},
     .lower = each<Opcode::Not>,
     .gradient = Gradient::None,
     .symbol = "~"},
    {"bit_and", "`a & b`.", bitwise, each<Opcode::And>, Gradient::None, nullptr, "&"},
    {"bit_or", "`a | b`.", bitwise, each<Opcode::Or>, Gradient::None, nullptr, "|"},
    {"bit_xor", "`a ^ b`.", bitwise, each<Opcode::Xor>, Gradient::None, nullptr, "^"},
    {.name = "lshift",
     .doc = "`a << b`. A count that is negative or too large shifts every bit out.",
     .overloads = shifting,
     .lower = each<Opcode::Shl>,
     .gradient = Gradient::None,
     .symbol = "<<"},
    {.name = "rshift",
     .doc = "`a >> b`, keeping the sign of a signed type. A count that is negative or too large shifts every bit out.",
     .overloads = shifting,
     .lower = each<Opcode::Shr>,
     .gradient = Gradient::None,
     .symbol = ">>"},
};

constexpr Builtin comparisons[] = {
    {.name = "eq",
     .overloads = {{"(a: Number, b: Number) -> bool", scalars<equal>}, "(a: Any, b: Any) -> bool"},
     .lower = [](Call& c) -> Vec { return same_components(c); },
     .symbol = "=="},
    {.name = "ne",
     .overloads = {{"(a: Number, b: Number) -> bool", scalars<unequal>}, "(a: Any, b: Any) -> bool"},
     .lower = [](Call& c) -> Vec { return !same_components(c); },
     .symbol = "!="},
    {.name = "lt", .overloads = ordering, .lower = scalars<(operator<)>, .symbol = "<"},
    {.name = "le", .overloads = ordering, .lower = scalars<(operator<=)>, .symbol = "<="},
    {.name = "gt", .overloads = ordering, .lower = scalars<(operator>)>, .symbol = ">"},
    {.name = "ge", .overloads = ordering, .lower = scalars<(operator>=)>, .symbol = ">="},
};

}  // namespace

constexpr BuiltinCategory operator_category{"Operators", operators};
constexpr BuiltinCategory comparison_category{"Comparisons", comparisons};

}  // namespace weft::builtins
