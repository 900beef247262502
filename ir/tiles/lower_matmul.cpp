#include <llvm/Support/MathExtras.h>

#include "ir/analysis/divisibility.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"
#include "ir/tiles/thread_matmul.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// The elements of the result that one lane accumulates at once: consecutive rows, and evenly spaced columns.
struct RegisterBlock {
    int rows, columns;
};

class MatMulLowering : public Rewriter {
public:
    MatMulLowering(const Function& from, Builder& into, const Specialization& specialization, const BlockTarget& target)
        : Rewriter(from, into), aliases_(from, specialization), divisibility_(from, specialization), target_(target) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != MatMul) return copy(op);
        MatMulOp product = MatMulOp::of(source, op);
        const Scalar sum = is_half(product.out.type) ? Scalar::F32 : product.out.type;
        const std::optional<ThreadLayout> layout =
            target_.has_threads() ? ThreadLayout::choose_for(product, target_) : std::nullopt;
        const auto prepare = [&](MatrixView& matrix, int rows, int columns, bool needs_contiguous_rows) {
            const bool is_clobbered = aliases_.targets(matrix.data).tiles.anyCommon(written_);
            const bool is_unreadable =
                layout && !is_readable_operand(matrix, divisibility_.get_divisor(matrix.data), *layout);
            const bool is_slow =
                !target_.has_threads() &&
                (matrix.type != sum || (needs_contiguous_rows && columns > 1 && matrix.column_stride != size_of(sum)));
            matrix.data = map(matrix.data);
            if (is_clobbered || is_unreadable || is_slow)
                matrix = pack_matrix(matrix, rows, columns, target_.has_threads() ? matrix.type : sum);
        };
        written_ = aliases_.targets(product.out.data).tiles;
        prepare(product.left, product.rows, product.depth, false);
        prepare(product.right, product.depth, product.columns, true);
        product.out.data = map(product.out.data);

        if (layout) return product.emit(b);
        const RegisterBlock block =
            target_.has_threads() ? choose_thread_block(product) : choose_vector_block(product, sum);
        // The rows are divided evenly, since a short last block would have too few accumulators to hide their latency.
        const int block_count = (product.rows + block.rows - 1) / block.rows, height = product.rows / block_count;
        const int taller_count = product.rows % block_count;
        if (taller_count > 0) multiply(product, sum, {height + 1, block.columns}, 0, taller_count);
        multiply(product, sum, {height, block.columns}, taller_count * (height + 1), block_count - taller_count);
    }

    /// Chooses as many accumulators as leave registers for the operands: 16 of AVX-512's 32, or 12 of 16.
    RegisterBlock choose_vector_block(const MatMulOp& product, Scalar sum) const {
        const int registers = (target_.vector_width >= 16 ? 16 : 12) * 4 / size_of(sum);
        const int columns = product.columns % (2 * target_.vector_width) == 0 ? 2 : 1;
        return {std::min({product.rows, registers / columns, 8}), columns};
    }

    /// Chooses the largest register block that leaves no thread idle.
    RegisterBlock choose_thread_block(const MatMulOp& product) const {
        for (const RegisterBlock block : {RegisterBlock{8, 4}, {4, 4}, {4, 2}, {2, 2}, {2, 1}}) {
            const int64_t count = int64_t{product.rows / block.rows} * (product.columns / block.columns);
            if (product.columns % block.columns == 0 && count >= target_.block_dim) return block;
        }
        return {1, 1};
    }

    Value read(const MatrixView& matrix, Value row, Value column, Scalar as) {
        const ScalarField part{matrix.type, 0};
        return b.convert(b.load(matrix.at(b, row, column), {&part, 1})[0], as);
    }

    void write(const MatrixView& matrix, Value row, Value column, Value value) {
        const ScalarField part{matrix.type, 0};
        b.store(matrix.at(b, row, column), {&part, 1}, b.convert(value, matrix.type));
    }

    MatrixView pack_matrix(const MatrixView& matrix, int rows, int columns, Scalar type) {
        const MatrixView dense{
            TileStorage::of(type, rows * columns, "an operand of the matrix multiplication").allocate(b), type,
            columns * size_of(type), size_of(type)};
        const int width = target_.vector_width;
        if (width > 1 && width <= 16 && matrix.row_stride == size_of(matrix.type) && rows % width == 0 &&
            columns % width == 0) {
            emit_for_all(b, {b.i32(rows / width), b.i32(columns / width), b.i32(width)}, [&](ValueList at) {
                transpose_square(dense, matrix, b.mul(at[0], b.i32(width)), b.mul(at[1], b.i32(width)), at[2]);
            });
        } else {
            emit_for_all(b, {b.i32(rows), b.i32(columns)},
                         [&](ValueList at) { write(dense, at[0], at[1], read(matrix, at[0], at[1], type)); });
        }
        return dense;
    }

    /// Transposes a square in registers: loads a vector for each column, and swaps ever larger sub-blocks until each
    /// vector holds a row. That takes a tenth of the time of gathering the rows.
    void transpose_square(MatrixView to, MatrixView from, Value row, Value column, Value lane) {
        const int width = target_.vector_width;
        from.data = from.at(b, b.add(row, lane), column);
        to.data = to.at(b, row, b.add(column, lane));
        Values lines;
        for (int n = 0; n < width; ++n) lines.push_back(read(from, b.i32(0), b.i32(n), to.type));
        for (int distance = 1; distance < width; distance *= 2) {
            const Value is_low = b.eq(b.and_(lane, b.i32(distance)), b.i32(0));
            for (int n = 0; n < width; ++n) {
                if (n & distance) continue;
                const Value low = lines[n], high = lines[n + distance];
                lines[n] = b.select(is_low, low, emit_shuffle(b, high, distance));
                lines[n + distance] = b.select(is_low, emit_shuffle(b, low, distance), high);
            }
        }
        for (int n = 0; n < width; ++n) write(to, b.i32(n), b.i32(0), lines[n]);
    }

    void multiply(const MatMulOp& product, Scalar sum, RegisterBlock block, int first_row, int block_count) {
        const int spread = product.columns / block.columns;
        emit_for_all(b, {b.i32(block_count), b.i32(spread)}, [&](ValueList at) {
            // Steps of constant size come last, so that they become the displacements of instructions.
            const Value row = b.add(b.mul(at[0], b.i32(block.rows)), b.i32(first_row));
            const auto moved = [&](MatrixView matrix, Value down, Value across) {
                matrix.data = matrix.at(b, down, across);
                return matrix;
            };
            const Value zero = b.i32(0);
            const MatrixView out = moved(product.out, row, at[1]);
            const MatrixView lefts = moved(product.left, row, zero), rights = moved(product.right, zero, at[1]);
            Values sums;
            for (int n = 0; n < block.rows * block.columns; ++n) {
                const Value down = b.i32(n / block.columns), across = b.i32(n % block.columns * spread);
                sums.push_back(product.accumulates ? read(out, down, across, sum) : b.zero(sum));
            }
            sums = b.loop(b.i32(product.depth), sums, [&](Value step, ValueList accumulated) {
                const MatrixView left = moved(lefts, zero, step), right = moved(rights, step, zero);
                Values factors, next{b.boolean(true)};
                for (int n = 0; n < block.columns; ++n) factors.push_back(read(right, zero, b.i32(n * spread), sum));
                for (int down = 0; down < block.rows; ++down) {
                    const Value factor = read(left, b.i32(down), zero, sum);
                    for (const Value other : factors) {
                        next.push_back(b.apply(Fma, {factor, other, accumulated.consume_front()}));
                    }
                }
                return next;
            });
            for (int n = 0; n < block.rows * block.columns; ++n)
                write(out, b.i32(n / block.columns), b.i32(n % block.columns * spread), sums[n]);
        });
    }

    const TilePointsTo aliases_;
    const DivisibilityAnalysis divisibility_;
    const BlockTarget& target_;
    llvm::SmallBitVector written_;
};

}  // namespace

Function lower_matmul(const Function& fn, const Specialization& specialization, const BlockTarget& target) {
    return rewrite_with<MatMulLowering>(fn, specialization, target);
}

}  // namespace weft::ir::tiles
