#include "ir/tiles/thread_layout.h"

#include <llvm/Support/MathExtras.h>

#include <numeric>
#include <tuple>

namespace weft::ir::tiles {
namespace {

constexpr int fragment_rows = 16, fragment_columns = 8;

bool suits_tensor_cores(const MatMulOp& matmul, const BlockTarget& target) {
    return target.has_full_warps() && is_half(matmul.left.type) && matmul.left.type == matmul.right.type &&
           matmul.out.type != Scalar::F64 && matmul.rows % fragment_rows == 0 &&
           matmul.columns % fragment_columns == 0 && matmul.depth % 8 == 0;
}

Value emit_unsigned(Builder& b, Opcode code, Value left, Value right) {
    return b.convert(b.apply(code, {b.convert(left, Scalar::U32), b.convert(right, Scalar::U32)}), Scalar::I32);
}

}  // namespace

Value emit_quotient(Builder& b, Value dividend, Value divisor) {
    return emit_unsigned(b, Opcode::Div, dividend, divisor);
}
Value emit_remainder(Builder& b, Value dividend, Value divisor) {
    return emit_unsigned(b, Opcode::Rem, dividend, divisor);
}

llvm::SmallVector<int, 4> get_constant_extents(const Function& fn, const Op& loop) {
    llvm::SmallVector<int, 4> extents;
    for (const Value extent : get_extents(loop)) {
        const std::optional<Constant> constant = fn.constant(extent);
        if (!constant || constant->as_int() < 1) return {};
        extents.push_back(static_cast<int>(constant->as_int()));
    }
    return extents;
}

ThreadLayout ThreadLayout::make_cyclic(int element_count, int vector_length, int block_dim) {
    return {.block_dim = block_dim, .columns = element_count, .vector_length = vector_length};
}

std::optional<ThreadLayout> ThreadLayout::choose_for(const MatMulOp& matmul, const BlockTarget& target) {
    if (target.layout != BlockLayout::Tiled) return std::nullopt;
    const bool has_fragments = suits_tensor_cores(matmul, target);
    const int row_units = matmul.rows / (has_fragments ? fragment_rows : 1);
    const int column_units = matmul.columns / (has_fragments ? fragment_columns : 1);
    const int worker_count = target.block_dim / (has_fragments ? BlockTarget::warp_size : 1);
    const int sum_size = std::max(size_of(matmul.out.type), 4);

    // The best grid keeps the most workers busy, and then loads the fewest operands for each of them.
    ThreadLayout best{has_fragments ? Kind::Fragments : Kind::Grid, target.block_dim, matmul.rows, matmul.columns};
    const auto get_cost = [&](int grid_rows, int grid_columns) {
        return std::tuple(-grid_rows * grid_columns, matmul.rows / grid_rows + matmul.columns / grid_columns);
    };
    for (int grid_rows = 1; grid_rows <= worker_count; ++grid_rows) {
        for (int grid_columns = 1; row_units % grid_rows == 0 && grid_rows * grid_columns <= worker_count;
             ++grid_columns) {
            if (column_units % grid_columns != 0) continue;
            if (get_cost(grid_rows, grid_columns) < get_cost(best.grid_rows, best.grid_columns))
                std::tie(best.grid_rows, best.grid_columns) = std::pair(grid_rows, grid_columns);
        }
    }
    best.vector_length = has_fragments ? 2 : std::gcd(matmul.columns / best.grid_columns, 16 / sum_size);
    if (int64_t{best.get_slot_count()} * sum_size > target.get_max_register_bytes()) return std::nullopt;
    return best;
}

int ThreadLayout::get_chunk_count() const {
    const int thread_count = kind == Kind::Cyclic
                                 ? block_dim
                                 : grid_rows * grid_columns * (kind == Kind::Fragments ? BlockTarget::warp_size : 1);
    return static_cast<int>(llvm::divideCeil(rows * columns / vector_length, thread_count));
}

Value ThreadLayout::emit_is_active(Builder& b, Value lane, Value chunk) const {
    // Range analysis removes the comparison where it always holds.
    if (kind != Kind::Cyclic) return b.lt(lane, b.i32(rows * columns / get_slot_count()));
    return b.lt(b.add(lane, b.mul(chunk, b.i32(block_dim))), b.i32(columns / vector_length));
}

Values ThreadLayout::emit_indices(Builder& b, Value lane, Value chunk, llvm::ArrayRef<int> extents) const {
    int lane_count = block_dim;
    if (kind != Kind::Cyclic) {
        auto [row, column] = emit_origin(b, lane);
        if (kind == Kind::Fragments) {
            row = b.add(row, emit_quotient(b, emit_remainder(b, lane, b.i32(BlockTarget::warp_size)), b.i32(4)));
            column = b.add(column, b.mul(emit_remainder(b, lane, b.i32(4)), b.i32(2)));
        }
        const auto [down, across] =
            get_slot_offset(static_cast<int>(b.function().constant(chunk)->bits) * vector_length);
        row = b.add(row, b.i32(down));
        column = b.add(column, b.i32(across));
        if (extents.equals({rows, columns})) return {row, column};
        lane = emit_quotient(b, b.add(b.mul(row, b.i32(columns)), column), b.i32(vector_length));
        chunk = b.i32(0);
        lane_count = rows * columns / vector_length;
    }
    // The flat index is `chunk * lane_count + lane`. Its two terms are decomposed separately where the extents allow,
    // so that the chunks of a thread differ by constants.
    Values indices(extents.size());
    for (size_t axis = extents.size() - 1; axis > 0; --axis) {
        const int extent = extents[axis] / (axis + 1 == extents.size() ? vector_length : 1);
        if (extent % lane_count == 0) {
            const Value round_count = b.i32(extent / lane_count);
            indices[axis] = b.add(lane, b.mul(emit_remainder(b, chunk, round_count), b.i32(lane_count)));
            chunk = emit_quotient(b, chunk, round_count);
            lane = b.i32(0);
            lane_count = 1;
            continue;
        }
        if (lane_count % extent != 0) {
            chunk = b.add(lane, b.mul(chunk, b.i32(lane_count)));
            indices[axis] = emit_remainder(b, chunk, b.i32(extent));
            chunk = emit_quotient(b, chunk, b.i32(extent));
            lane = b.i32(0);
            lane_count = 1;
            continue;
        }
        indices[axis] = emit_remainder(b, lane, b.i32(extent));
        lane = emit_quotient(b, lane, b.i32(extent));
        lane_count /= extent;
    }
    indices[0] = b.add(lane, b.mul(chunk, b.i32(lane_count)));
    indices.back() = b.mul(indices.back(), b.i32(vector_length));
    return indices;
}

std::array<Value, 2> ThreadLayout::emit_origin(Builder& b, Value lane) const {
    const bool has_fragments = kind == Kind::Fragments;
    const Value worker = has_fragments ? emit_quotient(b, lane, b.i32(BlockTarget::warp_size)) : lane;
    return {b.mul(emit_quotient(b, worker, b.i32(grid_columns)), b.i32(has_fragments ? rows / grid_rows : 1)),
            b.mul(emit_remainder(b, worker, b.i32(grid_columns)),
                  b.i32(has_fragments ? columns / grid_columns : vector_length))};
}

std::array<int, 2> ThreadLayout::get_slot_offset(int slot) const {
    const int own_columns = columns / grid_columns;
    if (kind == Kind::Grid) {
        const int column = slot % own_columns;
        return {slot / own_columns * grid_rows,
                column / vector_length * vector_length * grid_columns + column % vector_length};
    }
    // In each fragment a lane has two consecutive elements of two rows that are 8 apart.
    const int fragment = slot / 4, fragments_per_row = own_columns / fragment_columns;
    return {fragment / fragments_per_row * fragment_rows + slot % 4 / 2 * 8,
            fragment % fragments_per_row * fragment_columns + slot % 2};
}

}  // namespace weft::ir::tiles
