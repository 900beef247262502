#include "codegen/cpu/compile.h"

#include <llvm/IR/Verifier.h>
#include <llvm/Support/ScopedPrinter.h>

#include "codegen/cpu/emit/emitter.h"
#include "codegen/cpu/emit/line_table.h"
#include "codegen/cpu/jit/machine_code.h"
#include "codegen/cpu/jit/snippet_library.h"
#include "ir/core/rewriter.h"
#include "ir/passes/expand_math.h"
#include "ir/passes/inline_calls.h"
#include "ir/passes/pipeline.h"
#include "ir/passes/simplify_with_ranges.h"
#include "ir/passes/specialize_extents.h"
#include "ir/text/text.h"
#include "ir/tiles/passes.h"

namespace weft::cpu {
namespace {

/// An LLVM module on its way to `output`.
class ModuleBuilder {
public:
    ModuleBuilder(const CpuTarget& processor, Output output, bool emit_line_tables)
        : processor_(processor), output_(output) {
        context_.setDiscardValueNames(output != Output::Llvm);
        if (emit_line_tables) lines_.emplace(module_);
    }

    llvm::Function& add(const ir::Kernel& lowered, const ir::Specialization& specialization, const Schedule& schedule,
                        KernelLayout& layout, bool can_defer, const BindHost& bind_host = {}) {
        layout.strategy = schedule.strategy;
        layout.candidates = schedule.candidates;
        layout.block_dim = schedule.block_dim;
        if (schedule.block_dim > 0) {
            const ir::tiles::SharedMemoryUsage tiles(*lowered.entry);
            tiles.require_at_most(max_tile_bytes, "the CPU");
            layout.scratch_bytes = llvm::alignTo(tiles.bytes + 2 * tile_margin, scratch_alignment);
        }
        layout.has_one_worker = schedule.has_one_worker;
        layout.has_spin_loop = schedule.has_spin_loop;
        layout.is_deterministic = lowered.options.deterministic;
        const ir::AliasAnalysis aliases(*lowered.entry, specialization);
        const auto is_native = [](const ir::Op& op) { return op.callee && op.callee->info.native; };
        if (!any_op(lowered.entry->body, is_native))
            layout.array_uses =
                ir::ThreadDisjointnessAnalysis(*lowered.entry, specialization, aliases).summarize_array_uses();
        if (can_defer && !schedule.coloring.arrays.empty()) layout.stencil_radius = schedule.coloring.stencil_radius;
        const bool repeats = any_op(lowered.entry->body, [](const ir::Op& op) {
            return op.code == ir::Opcode::Call || (op.code != ir::Opcode::If && !op.regions.empty());
        });
        layout.nanoseconds_per_thread = repeats ? INFINITY : 0.5F * count_ops(lowered.entry->body) / schedule.width;
        EmitContext emit_context{module_, processor_, schedule, layout};
        emit_context.lines = lines_ ? &*lines_ : nullptr;
        emit_context.can_defer = can_defer;
        emit_context.bind_host = bind_host;
        if (can_defer) emit_context.snippets = &snippets;
        emit_kernel(emit_context, *lowered.entry, specialization);
        return *module_.getFunction(entry_symbol);
    }

    SnippetLibrary snippets;

    std::string finish(CodeCache cache) {
        if (lines_) lines_->finish();
        // LLVM would end the process on malformed input.
        std::string errors;
        llvm::raw_string_ostream report(errors);
        if (llvm::verifyModule(module_, &report))
            throw ir::InternalError("the CPU back end made invalid code: " + errors);
        const auto write = [&] { return writer_.write(output_); };
        return cache ? cache(processor_.name + processor_.features + llvm::to_string(module_), write) : write();
    }

private:
    const CpuTarget& processor_;
    Output output_;
    llvm::LLVMContext context_;
    llvm::Module module_{"weft", context_};
    MachineCodeWriter writer_{processor_, module_};
    std::optional<LineTable> lines_;
};

ir::Lowered lower_for(const CpuTarget& processor, const ir::Kernel& kernel, const ir::Specialization& specialization,
                      int width) {
    const auto prefers_scalar = [&](const ir::Function& body) { return prefers_scalar_loop(body, processor); };
    ir::Lowered lowered = ir::lower(kernel, specialization, {processor.has_fma, width, prefers_scalar});
    const auto is_expandable = [](const ir::Op& op) {
        return op.code == ir::Opcode::Exp || op.code == ir::Opcode::Log;
    };
    if (processor.has_fma && any_op(lowered.kernel.entry->body, is_expandable))
        lowered.kernel.entry = transform_all(lowered.kernel.entry, ir::expand_math);
    return lowered;
}

/// Lowers and schedules `kernel`, and records in `layout` the size guards that the code relies on.
std::pair<ir::Lowered, Schedule> plan(ir::Kernel kernel, const ir::Specialization& specialization,
                                      ir::GuardPredicate is_satisfied, const CpuTarget& processor, Strategy requested,
                                      KernelLayout& layout) {
    // Blocks are lowered for one width, which the schedule keeps unless the lanes must run one at a time.
    const bool has_blocks = kernel.options.block_dim > 0;
    if (has_blocks && requested.width == 0) requested.width = processor.vector_bytes / 4;
    // The schedule, and so the order of sums, would depend on which launches came earlier.
    if (!kernel.options.deterministic)
        kernel.entry = specialize_extents(inline_by_cost(kernel.entry), is_satisfied, layout.size_guards);
    ir::Lowered lowered = lower_for(processor, kernel, specialization, requested.width);
    if (!has_blocks) {
        const ir::GridBoundsAnalysis bounds(*lowered.kernel.entry, is_satisfied);
        llvm::copy_if(bounds.guards, std::back_inserter(layout.size_guards), is_satisfied);
        lowered.kernel.entry =
            std::make_shared<const ir::Function>(eliminate_guarded_checks(*lowered.kernel.entry, bounds));
    }
    Schedule schedule = choose_schedule(lowered, specialization, processor, requested);
    if (has_blocks && schedule.width != requested.width)
        lowered = lower_for(processor, kernel, specialization, schedule.width);
    return {std::move(lowered), std::move(schedule)};
}

}  // namespace

Compiled compile(const ir::Kernel& kernel, const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                 const CpuTarget& processor, const Strategy& requested, Output output, const CompileOptions& options) {
    Compiled compiled;
    const auto [lowered, schedule] = plan(kernel, specialization, is_satisfied, processor, requested, compiled.layout);
    compiled.remarks = schedule.remarks;
    llvm::append_range(compiled.remarks, lowered.remarks);
    if (output == Output::Ir) {
        compiled.code = print(lowered.kernel);
        return compiled;
    }
    ModuleBuilder builder(processor, output, options.emit_line_tables);
    builder.add(lowered.kernel, specialization, schedule, compiled.layout, true, options.bind_host);
    if (output == Output::Object) builder.snippets.load(options.cache);
    if (options.on_planned) options.on_planned(compiled.layout);
    compiled.code = builder.finish(options.cache);
    return compiled;
}

std::string compile_standalone(std::span<StandaloneKernel> kernels, const CpuTarget& processor, bool emit_line_tables) {
    ModuleBuilder builder(processor, Output::Object, emit_line_tables);
    for (StandaloneKernel& each : kernels) {
        const auto [lowered, schedule] = plan(
            each.kernel, each.specialization, [](ir::SizeGuard) { return false; }, processor, {.width = each.width},
            each.layout);
        builder.add(lowered.kernel, each.specialization, schedule, each.layout, false).setName(each.symbol);
    }
    return builder.finish(nullptr);
}

}  // namespace weft::cpu
