// Privatization of deferred atomics: in registers, in a block's shared memory, or across a warp.
#include <fmt/core.h>

#include "codegen/cuda/plan.h"
#include "ir/analysis/uniformity.h"

namespace weft::cuda {
namespace {

using enum ir::Opcode;
using ir::Op;

/// The maximum number of scalars that a thread keeps in registers for its updates.
constexpr size_t max_accumulators = 32;

/// An address is uniform in the result if it is the same in all threads and iterations. It is affine if it changes with
/// the grid's `last_axis`, so that the lanes of a warp have few updates to combine.
ir::UniformityAnalysis analyze_addresses(const ir::Function& entry, uint32_t last_axis) {
    const auto classify = [&](const Op& op, const ir::UniformityAnalysis& values) -> std::optional<ir::LaneShape> {
        const ir::LaneShape affine = ir::LaneShape::make_affine(1);
        const auto is_affine = [&](ir::Value value) { return values.get_shape(value).kind == ir::LaneShape::Affine; };
        if (op.code == Tid) return op.immediate == last_axis ? affine : ir::varying_shape;
        if (!is_expression(op.code)) return ir::varying_shape;
        if ((op.code == ElementPtr || op.code == BoundsCheck) && llvm::any_of(op.operands, is_affine)) return affine;
        return std::nullopt;
    };
    return {entry, {.classify = classify, .iterations_vary = true}};
}

}  // namespace

void KernelPlan::select_atomic_strategies(const ir::Kernel& kernel, const ir::Specialization& specialization,
                                          const ir::AliasAnalysis& memory, const SizeSpecialization* sizes,
                                          bool may_stride) {
    const ir::Function& entry = *kernel.entry;
    const ir::UniformityAnalysis addresses = analyze_addresses(entry, specialization.grid_rank - 1);
    const std::vector<ir::ArrayArgument> arrays = ir::get_array_arguments(entry);
    size_t accumulators = 0;
    ir::walk(entry.body, [&](const Op& op) {
        if (is_hardware_atomic(op) && schedule == Schedule::OrderedBlocks && !has_cooperative_threads)
            atomic_strategies[&op].is_ordered_counter = true;
        if (op.code != Atomic || is_hardware_atomic(op)) return;
        const ir::Scalar type = entry.type(op.result());
        const auto part = static_cast<uint32_t>(*memory.get_parameter_index(memory.get_object(op.operands[0])));
        AtomicStrategy& strategy = atomic_strategies[&op];
        strategy.is_binned = kernel.options.deterministic && op.atomic == ir::AtomicOp::Add && is_float(type);
        strategy.accumulates =
            may_stride && addresses.is_uniform(op.operands[0]) && accumulators + op.results.size() <= max_accumulators;
        strategy.is_copied = may_stride && (strategy.is_binned || !strategy.accumulates) &&
                             (!sizes || llvm::is_contained(sizes->copied, part));
        strategy.is_deferred = strategy.is_binned || strategy.is_copied ||
                               addresses.get_shape(op.operands[0]).kind != ir::LaneShape::Affine;
        if (strategy.accumulates) accumulators += op.results.size();
        if (strategy.accumulates || strategy.is_copied) schedule = Schedule::GridStride;
        if (!strategy.is_binned && !strategy.is_copied) return;

        strategy.reduction =
            llvm::find_if(reductions, [&](const ReductionArray& s) { return s.array.first_scalar == part; }) -
            reductions.begin();
        if (strategy.reduction != reductions.size()) return;
        reductions.push_back({*llvm::find_if(arrays, [&](const auto& array) { return array.first_scalar == part; }),
                              type, op.atomic, strategy.is_binned ? fmt::format("finalize_sums_{}", ir_name(type)) : "",
                              strategy.is_copied});
    });
}

}  // namespace weft::cuda
