#include "ir/tiles/thread_matmul.h"

#include <llvm/ADT/DenseMap.h>

#include <numeric>

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// The most multiply-adds of a thread, or four times the most tensor core instructions, that are unrolled.
constexpr int max_unrolled_sums = 1024;

/// Emits the multiplication as slices along the depth. `right_` is transposed, so both operands are indexed by (row or
/// column of the result, depth), and both start at the thread's origin.
class ThreadMatMul {
public:
    ThreadMatMul(Builder& into, const MatMulOp& matmul, const ThreadLayout& layout, Value lane)
        : b(into),
          layout_(layout),
          lane_(lane),
          depth_(matmul.depth),
          left_(matmul.left),
          right_(matmul.right.transposed()) {
        const auto [row, column] = layout.emit_origin(b, lane);
        left_.data = left_.at(b, row, b.i32(0));
        right_.data = right_.at(b, column, b.i32(0));
    }

    Values emit(Values sums) {
        const bool has_fragments = layout_.kind == ThreadLayout::Kind::Fragments;
        const int slice_depth = has_fragments ? 16 : std::gcd(depth_, 4), slice_count = depth_ / slice_depth;
        const auto add_slice = [&](Value slice, int depth, ValueList before) {
            const Value first = b.mul(slice, b.i32(slice_depth));
            return has_fragments ? add_fragments(first, depth, before) : add_scalars(first, depth, before);
        };
        if (std::ssize(sums) * (has_fragments ? slice_count : depth_) <= max_unrolled_sums) {
            for (int slice = 0; slice < slice_count; ++slice) sums = add_slice(b.i32(slice), slice_depth, sums);
        } else {
            sums = b.loop(b.i32(slice_count), sums, [&](Value slice, ValueList before) {
                Values yields = add_slice(slice, slice_depth, before);
                yields.insert(yields.begin(), b.boolean(true));
                return yields;
            });
        }
        return depth_ % slice_depth == 0 ? sums : add_slice(b.i32(slice_count), depth_ % slice_depth, sums);
    }

private:
    /// Loads the 16 by 16 square of `matrix` at (`row`, `first`), as its quarters in column-major order. Where the
    /// operand has only 8 of the rows, the second and fourth are undefined; where it has a `depth` of 8, the last two
    /// are zero.
    Values load_square(const MatrixView& matrix, int row, int row_count, Value first, int depth) {
        const bool is_transposed = matrix.column_stride != size_of(matrix.type);
        const auto get_bits = [&](int shift, int mask) { return b.and_(b.shr(lane_, b.i32(shift)), b.i32(mask)); };
        Value address =
            b.element(matrix.data, get_bits(0, 7), b.i32(is_transposed ? matrix.column_stride : matrix.row_stride));
        if (row_count > 8) address = b.element(address, get_bits(3, 1), b.i32(8 * matrix.row_stride));
        if (depth > 8) address = b.element(address, get_bits(4, 1), b.i32(8 * matrix.column_stride));
        address = MatrixView{address, matrix.type, matrix.row_stride, matrix.column_stride}.at(b, b.i32(row), first);
        Values quarters = b.emit({.code = LoadMatrix, .immediate = is_transposed, .operands = {address}},
                                 llvm::SmallVector<Scalar, 4>(4, Scalar::U32));
        if (depth == 8) quarters[2] = quarters[3] = b.zero(Scalar::U32);
        return quarters;
    }

    Values add_fragments(Value first, int depth, ValueList sums) {
        const int row_count = layout_.rows / layout_.grid_rows, column_count = layout_.columns / layout_.grid_columns;
        llvm::SmallVector<Values, 4> right_squares;
        for (int column = 0; column < column_count; column += 16)
            right_squares.push_back(load_square(right_, column, column_count - column, first, depth));
        Values results;
        for (int row = 0; row < row_count; row += 16) {
            const Values left_square = load_square(left_, row, 16, first, depth);
            for (int fragment = 0; fragment < column_count / 8; ++fragment) {
                const Values& right_square = right_squares[fragment / 2];
                Op op{.code = WarpMatMul, .operands = {b.zero(left_.type)}};
                op.operands.append(left_square);
                op.operands.append({right_square[fragment % 2], right_square[fragment % 2 + 2]});
                llvm::append_range(op.operands, sums.slice(results.size(), 4));
                results.append(b.emit(std::move(op), llvm::SmallVector<Scalar, 4>(4, Scalar::F32)));
            }
        }
        return results;
    }

    /// Loads what the thread needs of `depth` columns of `matrix` from `first` on, with one op, so that the back end
    /// can merge contiguous scalars. `axis` selects the slots' rows or columns. Returns the values by byte offset.
    llvm::DenseMap<uint32_t, Value> load_slice(const MatrixView& matrix, int axis, Value first, int depth,
                                               Scalar type) {
        std::vector<uint32_t> offsets;
        for (int slot = 0; slot < layout_.get_slot_count(); ++slot) {
            for (int step = 0; step < depth; ++step) offsets.push_back(get_offset(matrix, axis, slot, step));
        }
        llvm::sort(offsets);
        offsets.erase(llvm::unique(offsets), offsets.end());
        std::vector<ScalarField> scalars;
        scalars.reserve(offsets.size());
        for (const uint32_t offset : offsets) scalars.push_back({matrix.type, offset});
        llvm::DenseMap<uint32_t, Value> values;
        for (const auto [offset, value] : llvm::zip(offsets, b.load(matrix.at(b, b.i32(0), first), scalars)))
            values[offset] = b.convert(value, type);
        return values;
    }

    uint32_t get_offset(const MatrixView& matrix, int axis, int slot, int step) const {
        return layout_.get_slot_offset(slot)[axis] * matrix.row_stride + step * matrix.column_stride;
    }

    Values add_scalars(Value first, int depth, ValueList before) {
        Values sums(before);
        const auto left = load_slice(left_, 0, first, depth, b.type(sums[0]));
        const auto right = load_slice(right_, 1, first, depth, b.type(sums[0]));
        for (int step = 0; step < depth; ++step) {
            for (int slot = 0; slot < std::ssize(sums); ++slot) {
                sums[slot] = b.apply(Fma, {left.at(get_offset(left_, 0, slot, step)),
                                           right.at(get_offset(right_, 1, slot, step)), sums[slot]});
            }
        }
        return sums;
    }

    Builder& b;
    const ThreadLayout& layout_;
    Value lane_;
    int depth_;
    MatrixView left_, right_;
};

}  // namespace

bool is_readable_operand(const MatrixView& operand, int alignment, const ThreadLayout& layout) {
    const auto [inner, outer] = std::minmax(operand.row_stride, operand.column_stride);
    if (layout.kind == ThreadLayout::Kind::Grid) return inner > 0;
    return inner == size_of(operand.type) && outer % 16 == 0 && alignment % 16 == 0;
}

Values emit_thread_matmul(Builder& b, const MatMulOp& matmul, const ThreadLayout& layout, Value lane, ValueList sums) {
    return ThreadMatMul(b, matmul, layout, lane).emit(Values(sums));
}

}  // namespace weft::ir::tiles
