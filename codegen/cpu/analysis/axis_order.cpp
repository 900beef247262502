#include "codegen/cpu/analysis/axis_order.h"

#include <llvm/ADT/DenseMap.h>

#include <cstring>

#include "ir/analysis/racing_updates.h"
#include "ir/analysis/ranges.h"
#include "ir/analysis/spin_loops.h"
#include "ir/passes/inline_calls.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;

/// A shorter axis would leave most of a vector's lanes dead.
constexpr int32_t min_axis_extent = 8;

/// The coordinate in an index such as `i` or `i - 1`.
const ir::Op* followed_coordinate(const ir::Function& fn, ir::Value index) {
    if (const ir::Op* checked = fn.defined_by(index, BoundsCheck)) index = checked->operands[0];
    return fn.defined_by(split_constant_addend(fn, index).first, Tid);
}

}  // namespace

AxisOrder::AxisOrder(const ir::Kernel& prepared) {
    if (prepared.options.deterministic || prepared.options.block_dim > 0) return;
    const ir::FunctionRef entry = inline_by_cost(prepared.entry);
    const ir::Specialization specialization = get_default_specialization(*entry);
    if (specialization.grid_rank == 1 || any_op(entry->body, [](const ir::Op& op) { return op.code == Print; })) return;
    const ir::AliasAnalysis aliases(*entry, specialization);
    if (has_spin_loop(*entry, aliases) || !find_racing_updates(*entry, aliases, false).empty()) return;

    llvm::DenseMap<uint32_t, Step> by_stride;
    for (const ir::ArrayArgument& array : get_array_arguments(*entry)) {
        // A list that one coordinate indexes is uniform along the others, which costs nothing.
        for (int axis = 0, rank = array.type.rank(); axis < rank && rank > 1; ++axis) {
            const int part = 1 + rank + axis;
            by_stride[entry->body.params[array.first_scalar + part].id] = {
                0, array.offset + array.type.scalars()[part].offset,
                static_cast<uint32_t>(array.type.element().size())};
        }
    }
    walk(entry->body, [&](const ir::Op& op) {
        const ir::Op* coordinate = op.code == ElementPtr ? followed_coordinate(*entry, op.operands[1]) : nullptr;
        if (coordinate && by_stride.contains(op.operands[2].id))
            steps_.emplace_back(by_stride[op.operands[2].id]).axis = coordinate->immediate;
    });
}

int AxisOrder::best_axis(const std::byte* arguments, std::span<const int32_t> grid) const {
    std::array<int, ir::max_rank> contiguous{};
    for (const Step& step : steps_) {
        uint32_t stride = 0;
        std::memcpy(&stride, arguments + step.stride_offset, sizeof stride);
        contiguous[step.axis] += stride == step.element_size;
    }
    const int last = grid.size() - 1;
    int best = last;
    for (int axis = 0; axis < last && contiguous[last] == 0; ++axis) {
        if (contiguous[axis] > contiguous[best] && grid[axis] >= min_axis_extent) best = axis;
    }
    return best;
}

}  // namespace weft::cpu
