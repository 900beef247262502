// Matrix multiplication, factorizations, triangular solves and Fourier transforms.

#include <fmt/core.h>

#include "builtins/core/categories.h"
#include "builtins/tiles/fourier.h"
#include "builtins/tiles/pivoting.h"
#include "builtins/tiles/tile.h"
#include "builtins/tiles/triangular.h"
#include "ir/core/tile_ops.h"

namespace weft::builtins {
namespace tiles {
namespace {

using ir::Scalar;
using ir::Type;
using ir::TypedValue;
using ir::Value;
using ir::ValueList;

TypedValue term_of(ScalarExpr number) { return ir::make_scalar_value(number.builder(), number.value()); }

bool is_float_matrix(const Tile& tile) {
    return tile.rank() == 2 && tile.element.is(Type::Kind::Scalar) && is_float(tile.element.scalar());
}

bool repeats_elements(const Tile& tile) { return llvm::is_contained(tile.strides, 0); }

ir::tiles::MatrixView get_matrix_view(const Tile& given) {
    const Tile tile = repeats_elements(given) ? given.copy() : given;
    return {tile.data, tile.element.scalar(), tile.strides[0], tile.strides[1]};
}

/// `out = alpha * a @ b + beta * out`.
void multiply(const Call& c, const Tile& out, ScalarExpr alpha, ScalarExpr beta) {
    const Tile left = get_tile(c, 0), right = get_tile(c, 1);
    const auto is = [](ScalarExpr factor, double value) {
        return factor.constant() && factor.constant()->as_float() == value;
    };
    const bool is_direct = is(alpha, 1) && (is(beta, 0) || is(beta, 1)) && !repeats_elements(out);
    const Tile product = is_direct ? out : Tile::allocate(c.context, alpha.type(), out.shape);
    const ir::tiles::MatMulOp op{
        out.shape[0],          out.shape[1],           left.shape[1],           is_direct && is(beta, 1),
        get_matrix_view(left), get_matrix_view(right), get_matrix_view(product)};
    op.emit(c.b);
    if (is_direct) return;
    out.update([&](const TypedValue& old, ValueList at) {
        // The old contents of `out`, even NaN, are ignored if beta is zero.
        const ScalarExpr kept = select(equal(beta, 0), 0, beta * c.parts(old)[0].to(beta.type()));
        return term_of((alpha * product.number(at) + kept).to(out.element.scalar()));
    });
}

Vec matmul(Call& c) {
    const Tile left = get_tile(c, 0), right = get_tile(c, 1);
    require_fit(c, is_float_matrix(left) && is_float_matrix(right) && left.shape[1] == right.shape[0],
                "matrices of floats, with as many columns in the first as rows in the second", left, right);
    const Shape shape{left.shape[0], right.shape[1]};
    const bool has_out = c.inputs.size() > 4;
    const Tile out = has_out ? get_tile(c, 2) : Tile::allocate(c.context, left.element, shape);
    if (!is_float_matrix(out) || out.shape != shape) {
        c.fail(fmt::format("the product of {} and {} does not fit {}", left.name(), right.name(), out.name()),
               c.argument(2));
    }
    // TF32 permits rounding the operands and does not require it.
    const size_t precision = c.inputs.size() - 1;
    if (get_choice(c, precision, {"default", "tf32"}) == 1) {
        for (const Tile& tile : {left, right, out}) {
            if (tile.element != Scalar::F32)
                c.fail(fmt::format(R"(precision="tf32" expects tiles of float32, but received {})", tile.name()),
                       c.argument(precision));
        }
    }
    const Scalar sum = is_half(out.element.scalar()) ? Scalar::F32 : out.element.scalar();
    const auto factor = [&](size_t index) {
        const auto* literal = c.argument(index) ? std::get_if<Literal>(&c.argument(index)->value) : nullptr;
        return literal ? ScalarExpr(c.context, c.b.constant(literal->constant.converted(sum))) : c.num(index).to(sum);
    };
    if (has_out) return multiply(c, out, factor(3), factor(4)), Vec();
    // The new tile is read if alpha is not 1.
    if (c.argument(2)) out.fill([&](ValueList) { return ir::make_zero_value(c.b, out.element); });
    multiply(c, out, factor(2), ScalarExpr(c.context, c.b.zero(sum)));
    return set_tile_result(c, out);
}

Tile get_square_matrix(const Call& c) {
    Tile tile = get_tile(c, 0);
    if (!is_float_matrix(tile) || tile.shape[0] != tile.shape[1] || is_half(tile.element.scalar())) {
        c.fail(
            fmt::format("{} expects a square tile of float32 or float64, but this is {}", c.builtin.name, tile.name()),
            c.argument(0));
    }
    return tile;
}

bool is_upper(const Call& c, size_t fill_mode) { return get_choice(c, fill_mode, {"lower", "upper"}) == 1; }

Tile compute_cholesky(const Call& c) {
    const Tile matrix = get_square_matrix(c);
    return is_upper(c, 1) ? factor_upper_cholesky(matrix) : factor_upper_cholesky(matrix.transposed()).transposed();
}

Vec factor_in_place(Call& c) {
    const Tile matrix = get_tile(c, 0), factor = compute_cholesky(c);
    const Value clears = c.argument(2) ? c.term(2).value() : c.b.boolean(true);
    matrix.for_each([&](ValueList at) {
        const Value is_inside = is_upper(c, 1) ? c.b.le(at[0], at[1]) : c.b.ge(at[0], at[1]);
        const ScalarExpr entry = factor.number(at);
        matrix.set(at, select({c.context, c.b.or_(clears, is_inside)}, entry, matrix.number(at)));
    });
    return {};
}

Tile substitute(const Call& c, const Tile& matrix, bool is_upper, const Tile& right_side) {
    require_fit(
        c, right_side.rank() <= 2 && right_side.shape[0] == matrix.shape[0] && right_side.element == matrix.element,
        "a right-hand side of the matrix's type and with as many rows", matrix, right_side);
    return solve_triangular(matrix, is_upper, right_side);
}

Tile lower_solution(const Call& c) { return substitute(c, get_square_matrix(c), false, get_tile(c, 1)); }
Tile upper_solution(const Call& c) { return substitute(c, get_square_matrix(c), true, get_tile(c, 1)); }

Tile cholesky_solution(const Call& c) {
    const Tile lower = is_upper(c, 2) ? get_square_matrix(c).transposed() : get_square_matrix(c);
    return substitute(c, lower.transposed(), true, substitute(c, lower, false, get_tile(c, 1)));
}

template <Tile (*compute)(const Call&)>
Vec compute_into_new_tile(Call& c) {
    return set_tile_result(c, compute(c).dense());
}

template <Tile (*solve)(const Call&)>
Vec in_place(Call& c) {
    get_tile(c, 1).assign(solve(c));
    return {};
}

Vec diagonal_add(Call& c) {
    const Tile matrix = get_tile(c, 0), diagonal = get_tile(c, 1);
    require_fit(
        c, diagonal.rank() == 1 && matrix.shape == Shape(2, diagonal.shape[0]) && matrix.element == diagonal.element,
        "a square tile and a diagonal of its size and type", matrix, diagonal);
    return set_tile_result(c, Tile::generate(c.context, matrix.shape, [&](ValueList at) {
                               const TypedValue own = matrix.get(at);
                               return TypedValue{
                                   own.type, select(ScalarExpr(c.context, c.b.eq(at[0], at[1])),
                                                    c.parts(add_scalars(c.b, own, diagonal.get(at[0]))), c.parts(own))
                                                 .values()};
                           }));
}

Vec transform(Call& c, int direction) {
    const Tile tile = get_tile(c, 0);
    const Type& complex = tile.element;
    if (complex != Type::vector(Scalar::F32, 2) && complex != Type::vector(Scalar::F64, 2))
        c.fail(fmt::format("{} expects a tile of vec2f or vec2d, but this is {}", c.builtin.name, tile.name()),
               c.argument(0));
    tile.assign(compute_fourier_transform(tile, direction));
    return {};
}

constexpr Builtin linear_algebra_builtins[] = {
    {"tile_matmul",
     "`alpha * a @ b`, or `out = alpha * a @ b + beta * out`. Sums are kept in the result's type, or in float32 for "
     "halves. `precision` may be `'tf32'` for float32, and does not change the result.",
     {"(a: tile, b: tile, alpha: Number = 1.0, precision: str = 'default') -> tile",
      "(a: tile, b: tile, out: tile, alpha: Number = 1.0, beta: Number = 1.0, precision: str = 'default')"},
     matmul},
    {"tile_diag_add",
     "A copy of a square tile with `d` added to its diagonal.",
     {"(a: tile, d: tile) -> tile"},
     diagonal_add},
    {"tile_cholesky",
     "The lower or upper Cholesky factor, from that triangle of `A`. It has NaNs if `A` is not positive definite.",
     {"(A: tile, fill_mode: str = 'lower') -> tile"},
     compute_into_new_tile<compute_cholesky>},
    {"tile_cholesky_inplace",
     "Replaces one triangle of `A` by its Cholesky factor, and the other by zeros if `zero_opposite`.",
     {"(A: tile, fill_mode: str = 'lower', zero_opposite: bool = True)"},
     factor_in_place},
    {"tile_cholesky_solve",
     "Solves `A x = y` for one column or several, given the Cholesky factor of `A`.",
     {"(L: tile, y: tile, fill_mode: str = 'lower') -> tile"},
     compute_into_new_tile<cholesky_solution>},
    {"tile_cholesky_solve_inplace",
     "Replaces `y` by the result of `tile_cholesky_solve`.",
     {"(L: tile, y: tile, fill_mode: str = 'lower')"},
     in_place<cholesky_solution>},
    {"tile_lu",
     "`(lu, pivots, info)`: `U` and the strict lower triangle of `L` in one tile; for each `k` in turn, the row that "
     "was "
     "swapped with row `k`; and, in a tile of one element, 0 or one more than the index of the first zero pivot.",
     {"(A: tile) -> Value"},
     [](Call& c) { return c.set_result(factor_lu(get_square_matrix(c))); }},
    {"tile_ldlt",
     "`(ld, pivots, info)`: the Bunch-Kaufman factorization `P A Pᵀ = L D Lᵀ` from one triangle of `A`, with `L` and "
     "`D` "
     "packed into that triangle. `pivots[k] = p` swaps `k` and `p`; `-1 - p` at both `k` and `k + 1` marks a 2 by 2 "
     "block "
     "of `D` and swaps `k + 1` and `p`. `info` is as for `tile_lu`.",
     {"(A: tile, fill_mode: str = 'lower') -> Value"},
     [](Call& c) { return c.set_result(factor_ldlt(get_square_matrix(c), is_upper(c, 1))); }},
    {"tile_lower_solve",
     "Solves `L z = y` for one column or several, reading only the lower triangle.",
     {"(L: tile, y: tile) -> tile"},
     compute_into_new_tile<lower_solution>},
    {"tile_lower_solve_inplace",
     "Replaces `y` by the result of `tile_lower_solve`.",
     {"(L: tile, y: tile)"},
     in_place<lower_solution>},
    {"tile_upper_solve",
     "Solves `U x = z` for one column or several, reading only the upper triangle.",
     {"(U: tile, z: tile) -> tile"},
     compute_into_new_tile<upper_solution>},
    {"tile_upper_solve_inplace",
     "Replaces `z` by the result of `tile_upper_solve`.",
     {"(U: tile, z: tile)"},
     in_place<upper_solution>},
    {"tile_fft",
     "The Fourier transform of complex numbers along the last axis, in place, for any length.",
     {"(inout: tile)"},
     [](Call& c) { return transform(c, -1); }},
    {"tile_ifft",
     "The inverse of `tile_fft`, but not divided by the length.",
     {"(inout: tile)"},
     [](Call& c) { return transform(c, 1); }},
};

}  // namespace
}  // namespace tiles

constexpr BuiltinCategory tile_algebra_category{"Linear algebra on tiles", tiles::linear_algebra_builtins};

}  // namespace weft::builtins
