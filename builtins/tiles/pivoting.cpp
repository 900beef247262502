#include "builtins/tiles/pivoting.h"

#include <cmath>

#include "ir/core/tile_ops.h"

namespace weft::builtins::tiles {
namespace {

using ir::Scalar;
using ir::ValueList;

/// A dense matrix that is factored in place, with its pivots.
class Factorization {
public:
    explicit Factorization(const Tile& dense)
        : context_(*dense.context),
          matrix_(dense),
          pivots_(Tile::allocate(context_, Scalar::I32, {dense.shape[0]})),
          size_(make_integer(dense.shape[0])) {}

    ir::TypedValue factor_lu() {
        const Vec state = repeat(size_, make_integer(0), [&](ScalarExpr step, const Vec& info) -> Vec {
            const ScalarExpr pivot_index = find_largest(step, [&](ScalarExpr row) { return get(row, step); });
            const ScalarExpr pivot = get(pivot_index, step);
            const Tile pivot_row = generate_line([&](ScalarExpr column) { return get(pivot_index, column); });
            const Tile displaced_row = generate_line([&](ScalarExpr column) { return get(step, column); });
            const Tile multipliers = generate_line([&](ScalarExpr row) {
                return get(select(equal(row, pivot_index), step, row), step) / make_divisor(pivot);
            });
            update_rows(step, [&](ScalarExpr row, ScalarExpr column) {
                const ScalarExpr swapped =
                    select(equal(row, pivot_index), displaced_row.number(column.value()), get(row, column));
                const ScalarExpr above = pivot_row.number(column.value()), multiplier = multipliers.number(row.value());
                const ScalarExpr eliminated = select(column > step, swapped - multiplier * above, multiplier);
                return select(equal(row, step), above, select(column < step, swapped, eliminated));
            });
            pivots_.set(step.value(), pivot_index);
            return record_singular(info[0], equal(pivot, 0), step);
        });
        return make_result(matrix_, state[0]);
    }

    /// The matrix is zero above its diagonal. The step after a 2 by 2 block does nothing.
    ir::TypedValue factor_ldlt(bool is_upper) {
        const Vec state = repeat(size_, {make_integer(0), make_integer(0)}, [&](ScalarExpr step, const Vec& before) {
            return branch(step < before[1], [&] { return before; }, [&] { return eliminate_block(step, before[0]); });
        });
        return make_result(is_upper ? matrix_.transposed().copy() : matrix_, state[0]);
    }

private:
    using Line = llvm::function_ref<ScalarExpr(ScalarExpr index)>;

    ScalarExpr make_integer(int value) const { return {context_, context_.b.i32(value)}; }
    ScalarExpr get(ScalarExpr row, ScalarExpr column) const { return matrix_.number({row.value(), column.value()}); }
    ScalarExpr get_symmetric(ScalarExpr row, ScalarExpr column) const {
        return get(max(row, column), min(row, column));
    }
    /// A zero pivot has only zeros below it.
    static ScalarExpr make_divisor(ScalarExpr pivot) { return select(equal(pivot, 0), 1, pivot); }
    static ScalarExpr record_singular(ScalarExpr info, ScalarExpr is_singular, ScalarExpr step) {
        return select(equal(info, 0) & is_singular, step + 1, info);
    }

    Tile generate_line(Line line) const {
        return Tile::generate(context_, {matrix_.shape[0]}, [&](ValueList at) {
            return ir::make_scalar_value(context_.b, line({context_, at[0]}).value());
        });
    }

    void update_rows(ScalarExpr first,
                     llvm::function_ref<ScalarExpr(ScalarExpr row, ScalarExpr column)> element) const {
        ir::tiles::emit_for_all(context_.b, {(size_ - first).value(), size_.value()}, [&](ValueList at) {
            const ScalarExpr row = first + ScalarExpr(context_, at[0]);
            matrix_.set({row.value(), at[1]}, element(row, {context_, at[1]}));
        });
    }

    /// Returns the first index from `first` on at which `line` has its largest magnitude.
    ScalarExpr find_largest(ScalarExpr first, Line line) const {
        ir::Builder& b = context_.b;
        const auto get_candidate = [&](ValueList at) {
            const ScalarExpr index(context_, at[0]);
            // The bits of a magnitude order as it does, with NaN last, and have no gradient.
            const ir::Value magnitude = abs(line(index)).value();
            const ScalarExpr bits(context_, b.bitcast(magnitude, ir::integer_type(size_of(b.type(magnitude)), true)));
            return Vec{select(index < first, -1, bits), index}.values();
        };
        const auto choose = [&](ValueList left_values, ValueList right_values) {
            const Vec left(context_, left_values), right(context_, right_values);
            return select((left[0] > right[0]) | (equal(left[0], right[0]) & (left[1] < right[1])), left, right)
                .values();
        };
        const ir::Value none = b.integer(ir::integer_type(matrix_.element.size(), true), -1);
        return {context_, ir::tiles::emit_reduce_all(b, size_.value(), {none, b.i32(0)}, get_candidate, choose)[1]};
    }

    /// Chooses the diagonal block at `step` and eliminates its columns. Returns the new info and the end of the block.
    Vec eliminate_block(ScalarExpr step, ScalarExpr info) const {
        // This threshold minimizes the bound on element growth.
        const double alpha = (1 + std::sqrt(17.0)) / 8;
        const auto get_off_diagonal = [&](ScalarExpr row, ScalarExpr column) {
            return select(equal(row, column), 0, abs(get_symmetric(row, column)));
        };
        const ScalarExpr candidate = find_largest(step, [&](ScalarExpr row) { return get_off_diagonal(row, step); });
        const ScalarExpr column_max = get_off_diagonal(candidate, step), diagonal = abs(get(step, step));
        const ScalarExpr row_max = get_off_diagonal(
            candidate, find_largest(step, [&](ScalarExpr column) { return get_off_diagonal(candidate, column); }));
        const ScalarExpr swaps =
            (diagonal < alpha * column_max) & (diagonal < alpha * column_max * (column_max / make_divisor(row_max)));
        const ScalarExpr is_pair = swaps & (abs(get(candidate, candidate)) < alpha * row_max);
        const ScalarExpr last = select(is_pair, step + 1, step), pivot_index = select(swaps, candidate, step);

        const auto permute = [&](ScalarExpr index) {
            return select(equal(index, last), pivot_index, select(equal(index, pivot_index), last, index));
        };
        const Tile permuted = Tile::generate(context_, matrix_.shape, [&](ValueList at) {
            return ir::make_scalar_value(context_.b,
                                         get_symmetric(permute({context_, at[0]}), permute({context_, at[1]})).value());
        });
        const auto read = [&](ScalarExpr row, ScalarExpr column) {
            return permuted.number({row.value(), column.value()});
        };

        // The inverse of a 2 by 2 block is scaled by its off-diagonal entry, the largest, so that nothing overflows.
        const ScalarExpr pivot = read(step, step), scale = select(is_pair, read(last, step), make_divisor(pivot));
        const ScalarExpr first_ratio = select(is_pair, pivot, 0) / scale,
                         last_ratio = select(is_pair, read(last, last), 0) / scale;
        const ScalarExpr divisor = scale * (first_ratio * last_ratio - 1);
        const Tile first_column =
            generate_line([&](ScalarExpr row) { return (last_ratio * read(row, step) - read(row, last)) / divisor; });
        const Tile last_column = generate_line([&](ScalarExpr row) {
            return select(is_pair, first_ratio * read(row, last) - read(row, step), 0) / divisor;
        });
        update_rows(step, [&](ScalarExpr row, ScalarExpr column) {
            const ScalarExpr first_factor = first_column.number(row.value()),
                             last_factor = last_column.number(row.value());
            const ScalarExpr trailing =
                read(row, column) - first_factor * read(column, step) - last_factor * read(column, last);
            const ScalarExpr updated =
                select(column > last, trailing, select(equal(column, step), first_factor, last_factor));
            return select(column > row, 0, select((column < step) | (row <= last), read(row, column), updated));
        });
        for (const ScalarExpr index : {step, last})
            pivots_.set(index.value(), select(is_pair, -1 - pivot_index, pivot_index));
        return {record_singular(info, (!is_pair) & equal(pivot, 0), step), last + 1};
    }

    ir::TypedValue make_result(const Tile& factors, ScalarExpr info) const {
        return ir::make_tuple_value({factors.term(), pivots_.term(),
                                     Tile::single(context_, ir::make_scalar_value(context_.b, info.value())).term()});
    }

    const Context& context_;
    Tile matrix_, pivots_;
    ScalarExpr size_;
};

}  // namespace

ir::TypedValue factor_lu(const Tile& matrix) { return Factorization(matrix.copy()).factor_lu(); }

ir::TypedValue factor_ldlt(const Tile& matrix, bool is_upper) {
    ir::Builder& b = matrix.context->b;
    const Tile lower = is_upper ? matrix.transposed() : matrix;
    const auto get_element = [&](ValueList at) {
        return evaluate_or_zero(b, b.ge(at[0], at[1]), matrix.element, [&] { return lower.get(at); });
    };
    return Factorization(Tile::generate(*matrix.context, matrix.shape, get_element)).factor_ldlt(is_upper);
}

}  // namespace weft::builtins::tiles
