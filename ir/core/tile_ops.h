#pragma once

#include "ir/core/builder.h"

// The primitive block ops to which every tile builtin is lowered.
namespace weft::ir::tiles {

/// Whether `op` is collective, or queries the block's geometry.
inline bool is_block_op(const Op& op) { return is_collective(op.code) || get_info(op.code).queries_block; }
/// Returns `op` if it is collective, else the first collective op in its regions, else null.
const Op* find_collective(const Op& op);
bool is_well_formed(const Function& fn, const Op& block_op);

Value emit_lane_id(Builder& b, int lanes);
Value emit_active_lane_count(Builder& b, int lanes);
void emit_barrier(Builder& b);
Value emit_shuffle(Builder& b, Value value, int distance);

/// A view of a `Tile` op: (count, element size, offset, a zero for each scalar), with the scalars' `offsets` and a
/// label as `text`.
struct TileStorage {
    int count = 1;
    int element_size = 0;
    llvm::SmallVector<ScalarField, 4> scalars;
    std::string label;
    /// The byte offset in shared memory, which `allocate_shared_memory` assigns.
    int offset = 0;

    static constexpr size_t offset_operand = 2;
    static TileStorage of(const Function& fn, const Op& tile);
    static TileStorage of(const Type& element, int count, std::string label);

    int64_t bytes() const { return int64_t{count} * element_size; }
    Value allocate(Builder& b, uint32_t immediate = 0) const;
    Value element(Builder& b, Value tile, Value index) const { return b.element(tile, index, b.i32(element_size)); }
    void copy(Builder& b, Value to, Value from) const;
    void clear(Builder& b, Value tile) const;
};

/// The `immediate` of a `Tile` that holds a copy of a view, for a variable whose layout cannot be the view's.
constexpr uint32_t view_copy = 1;

/// Returns the `Tile` that `pointer` must point into, or null.
const Op* get_underlying_tile(const Function& fn, Value pointer);
/// Returns the `Tile` that a store, atomic or matrix multiplication must write to, or null.
const Op* get_written_tile(const Function& fn, const Op& op);

/// A `ForAll` has the operands (extents..., identities...). They, and the values that its regions capture, are uniform.
/// The first region accepts an index for each extent and yields terms. The second combines two lists of terms into one.
/// No iteration may read what another writes, nor, until loops are fused, what it has written itself.
using ForAllBody = llvm::function_ref<void(ValueList)>;
using ReductionBody = llvm::function_ref<Values(ValueList)>;
using ReductionCombiner = llvm::function_ref<Values(ValueList, ValueList)>;
void emit_for_all(Builder& b, ValueList extents, ForAllBody body);
Values emit_reduce_all(Builder& b, ValueList extents, ValueList identities, ReductionBody body,
                       ReductionCombiner combine);

inline ValueList get_extents(const Op& loop) { return ValueList(loop.operands).drop_back(loop.results.size()); }
inline ValueList get_identities(const Op& loop) { return ValueList(loop.operands).take_back(loop.results.size()); }
/// Returns the non-constant values that `op` or its regions use and do not define, without duplicates.
Values get_captured_values(const Function& fn, const Op& op);

/// An address that differs for each index of a `ForAll`: a loop-invariant base, and a stride for each index.
struct InjectiveAddress {
    Value base;
    llvm::SmallVector<int64_t, 4> strides;

    static std::optional<InjectiveAddress> of(const Function& fn, const Op& loop, Value address);
    bool operator==(const InjectiveAddress&) const = default;
};

/// One operand of a matrix multiplication. Strides are in bytes.
struct MatrixView {
    Value data;
    Scalar type = Scalar::F32;
    int row_stride = 0, column_stride = 0;

    MatrixView transposed() const { return {data, type, column_stride, row_stride}; }
    Value at(Builder& b, Value row, Value column) const;
};

/// A view of a `MatMul` op: (rows, columns, depth, accumulates), then (data, a zero, strides) of each matrix. The
/// elements of a matrix do not overlap.
struct MatMulOp {
    int rows = 0, columns = 0, depth = 0;
    bool accumulates = false;
    MatrixView left, right, out;

    /// The index of `out.data` among the operands.
    static constexpr size_t out_operand = 12;
    static MatMulOp of(const Function& fn, const Op& op);
    void emit(Builder& b) const;
};

}  // namespace weft::ir::tiles
