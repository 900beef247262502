#include "builtins/tiles/triangular.h"

#include <llvm/Support/MathExtras.h>

#include "ir/core/tile_ops.h"

namespace weft::builtins::tiles {
namespace {

using ir::ValueList;

constexpr int panel_height = 4, chunk_width = 8;

ScalarExpr make_integer(const Context& context, int value) { return {context, context.b.i32(value)}; }
ScalarExpr get_entry(const Tile& tile, ScalarExpr row, ScalarExpr column) {
    return tile.number({row.value(), column.value()});
}

/// Calls `process` with the first row and the height of each panel of `row_count` rows.
void for_each_panel(const Context& context, int row_count,
                    llvm::function_ref<void(ScalarExpr first, int height)> process) {
    const int whole_count = row_count / panel_height, last_height = row_count % panel_height;
    if (whole_count > 0) {
        repeat(make_integer(context, whole_count), {}, [&](ScalarExpr panel, const Vec&) {
            process(panel * panel_height, panel_height);
            return Vec();
        });
    }
    if (last_height > 0) process(make_integer(context, row_count - last_height), last_height);
}

}  // namespace

// Left-looking, in place in a copy of the triangle. The rows are padded to whole chunks, so that no vector needs a
// mask.
Tile factor_upper_cholesky(const Tile& matrix) {
    const Context& context = *matrix.context;
    ir::Builder& b = context.b;
    const int size = matrix.shape[0], width = static_cast<int>(llvm::alignTo(size, chunk_width));
    const Tile factor = Tile::generate(context, {size, width}, [&](ValueList at) {
        const auto load = [&] { return matrix.get(at); };
        ir::TypedValue entry = evaluate_or_zero(b, b.lt(at[1], b.i32(size)), matrix.element, load);
        entry.scalars[0] = b.select(b.ge(at[1], at[0]), entry.value(), b.zero(matrix.element.scalar()));
        return entry;
    });
    const Tile panel = Tile::allocate(context, matrix.element, {panel_height, width});

    for_each_panel(context, size, [&](ScalarExpr first, int height) {
        const auto for_each_column = [&](llvm::function_ref<void(ScalarExpr)> process) {
            const ScalarExpr start = first / chunk_width * chunk_width;
            ir::tiles::emit_for_all(b, (width - start).value(),
                                    [&](ValueList at) { process(start + ScalarExpr(context, at[0])); });
        };
        for_each_column([&](ScalarExpr column) {
            // The even and the odd rows above have separate sums, to hide the latency of the additions.
            Vec sums;
            for (int n = 0; n < height; ++n) sums.push_back(get_entry(factor, first + n, column));
            for (int n = 0; n < height; ++n) sums.emplace_back(context, b.zero(matrix.element.scalar()));
            sums = repeat(first / 2, sums, [&](ScalarExpr pair, Vec updated) {
                const Tile rows = factor.narrowed(0, (pair * 2).value(), 2);
                for (const int parity : {0, 1}) {
                    const ScalarExpr above = make_integer(context, parity), own = get_entry(rows, above, column);
                    const Tile multipliers = rows.narrowed(1, first.value(), height);
                    for (int n = 0; n < height; ++n) {
                        ScalarExpr& sum = updated[parity * height + n];
                        sum = sum - get_entry(multipliers, above, make_integer(context, n)) * own;
                    }
                }
                return updated;
            });
            for (int n = 0; n < height; ++n) panel.set({b.i32(n), column.value()}, sums[n] + sums[height + n]);
        });

        // Every lane factors the diagonal block as `L D Lᵀ`, so that no column waits for a square root.
        std::vector<Vec> multipliers;
        Vec pivots;
        const auto eliminate = [&](ScalarExpr column, int row_count) {
            Vec entries;
            for (int n = 0; n < row_count; ++n) {
                ScalarExpr entry = get_entry(panel, make_integer(context, n), column);
                for (int above = 0; above < n; ++above) entry = entry - multipliers[n][above] * entries[above];
                entries.push_back(entry);
            }
            return entries;
        };
        for (int n = 0; n < height; ++n) {
            ScalarExpr pivot = get_entry(panel, make_integer(context, n), first + n);
            Vec row;
            for (const auto [entry, earlier_pivot] : llvm::zip(eliminate(first + n, n), pivots)) {
                row.push_back(entry / earlier_pivot);
                pivot = pivot - row.back() * entry;
            }
            multipliers.push_back(std::move(row));
            pivots.push_back(pivot);
        }
        const Vec roots = builtins::map(pivots, [](ScalarExpr pivot) { return sqrt(pivot); });
        const Vec scales = builtins::map(roots, [](ScalarExpr root) { return 1 / root; });

        for_each_column([&](ScalarExpr column) {
            const Vec entries = eliminate(column, height);
            const ScalarExpr offset = column - first;
            for (int n = 0; n < height; ++n) {
                const ScalarExpr on_diagonal = select(equal(offset, n), roots[n], 0);
                factor.set({(first + n).value(), column.value()},
                           select(offset > n, entries[n] * scales[n], on_diagonal));
            }
        });
    });
    return factor.narrowed(1, b.i32(0), size);
}

// Column-oriented: the unknowns of each panel are eliminated from the rows that remain.
Tile solve_triangular(const Tile& matrix, bool is_upper, const Tile& right_side) {
    const Context& context = *matrix.context;
    const int size = matrix.shape[0], column_count = right_side.count() / size;
    const Tile remainder = right_side.copy().reshaped({size, column_count});
    const Tile solution = Tile::allocate(context, matrix.element, remainder.shape);

    for_each_panel(context, size, [&](ScalarExpr first, int height) {
        // The pivots differ by constants, so that the loads from a row of `matrix` can merge.
        const ScalarExpr lowest = is_upper ? size - height - first : first;
        Vec pivots;
        for (int n = 0; n < height; ++n) pivots.push_back(lowest + (is_upper ? height - 1 - n : n));
        const auto subtract_unknowns = [&](ScalarExpr row, ScalarExpr column, const Vec& unknowns) {
            ScalarExpr entry = get_entry(remainder, row, column);
            for (const auto [pivot, unknown] : llvm::zip(pivots, unknowns))
                entry = entry - get_entry(matrix, row, pivot) * unknown;
            return entry;
        };
        const auto solve_panel = [&](ValueList at) {
            const ScalarExpr column(context, at[0]);
            Vec unknowns;
            for (const ScalarExpr pivot : pivots) {
                const ScalarExpr entry = subtract_unknowns(pivot, column, unknowns);
                // The division is off the critical path, which runs through `entry`.
                unknowns.push_back(entry * (1 / get_entry(matrix, pivot, pivot)));
            }
            for (const auto [pivot, unknown] : llvm::zip(pivots, unknowns))
                solution.set({pivot.value(), at[0]}, unknown);
        };
        // A single column is uniform code, which the CPU runs as scalars.
        const ir::Value columns = context.b.i32(column_count);
        column_count == 1 ? solve_panel(context.b.i32(0)) : ir::tiles::emit_for_all(context.b, columns, solve_panel);
        if (height < panel_height) return;

        ir::tiles::emit_for_all(context.b, {(size - height - first).value(), columns}, [&](ValueList at) {
            const ScalarExpr offset(context, at[0]), column(context, at[1]);
            const ScalarExpr row = is_upper ? offset : first + height + offset;
            const Vec unknowns =
                builtins::map(pivots, [&](ScalarExpr pivot) { return get_entry(solution, pivot, column); });
            remainder.set({row.value(), at[1]}, subtract_unknowns(row, column, unknowns));
        });
    });
    return solution.reshaped(right_side.shape);
}

}  // namespace weft::builtins::tiles
