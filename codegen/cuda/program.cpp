#include "codegen/cuda/program.h"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

#include "codegen/cuda/abi.h"
#include "codegen/cuda/atomics.h"
#include "codegen/cuda/cuda_syntax.h"
#include "codegen/cuda/function_writer.h"
#include "codegen/cuda/prelude.h"
#include "ir/core/constant_fold.h"
#include "ir/passes/simplify_with_ranges.h"

namespace weft::cuda {
namespace {

using ir::Op;

constexpr int64_t max_shared_bytes = 227 << 10;
constexpr int default_block_dim = 256;
constexpr uint64_t max_local_bytes = 500 << 10;

/// Writes the `__global__` function, which distributes the threads, around the body of a kernel's entry.
class EntryWriter {
public:
    EntryWriter(TranslationUnit& unit, const ir::Kernel& kernel, const ir::Specialization& specialization,
                const SizeSpecialization& sizes)
        : unit_(unit),
          program_(unit.program),
          entry_(*kernel.entry),
          specialization_(specialization),
          memory_(entry_, specialization),
          plan_(kernel, specialization, memory_, &sizes),
          writer_(unit, text_, entry_, memory_, &plan_) {
        program_.schedule = plan_.schedule;
        // Any other `block_dim` is the caller's choice.
        program_.has_variable_block_dim = plan_.schedule == Schedule::Direct && !plan_.has_cooperative_threads &&
                                          program_.block_dim == default_block_dim;
        program_.reductions = plan_.reductions;
        llvm::append_range(program_.remarks, plan_.remarks);
        ir::walk(entry_.body, [&](const Op& op) {
            if (plan_.atomic_strategies.lookup(&op).accumulates) accumulating_.push_back(&op);
            if (plan_.atomic_strategies.lookup(&op).is_ordered_counter)
                counter_type_ = bits_of(entry_.type(op.result()));
        });
    }

    std::string write() {
        text_.locate(entry_.info.location);
        text_.open(fmt::format("extern \"C\" __global__ void __launch_bounds__(block_dim) {}({})", program_.entry,
                               joined(parameters())));
        text_.unlocate();
        switch (plan_.schedule) {
            case Schedule::Direct: write_own_thread("blockIdx.x"); break;
            case Schedule::GridStride: write_grid_stride(); break;
            case Schedule::OrderedBlocks: write_ordered_blocks(); break;
            case Schedule::Serial: write_loop("0", "1"); break;
        }
        text_.close();
        for (const ReductionArray& reduction : plan_.reductions) {
            if (reduction.finalize_kernel.empty()) continue;
            unit_.define(reduction.finalize_kernel, [&](const std::string& name) {
                return fmt::format(
                    "extern \"C\" __global__ void {}(const ReductionTarget target) {{ finalize_bins<{}>(target); }}",
                    name, type_name(reduction.type));
            });
        }
        return text_.take();
    }

private:
    std::vector<std::string> parameters() {
        std::vector<std::string> list{"const __grid_constant__ LaunchRange range"};
        size_t bytes = sizeof(LaunchRange) + sizeof(void*) + plan_.reductions.size() * sizeof(ReductionTarget);
        if (plan_.schedule == Schedule::OrderedBlocks) list.emplace_back("u32* const block_counters");
        for (size_t n = 0; n < plan_.reductions.size(); ++n)
            list.push_back("const ReductionTarget " + FunctionWriter::get_reduction_name(n));
        const ir::Type block = ir::get_argument_block_type(entry_);
        for (const auto [part, param] : llvm::zip(block.scalars(), entry_.body.params)) {
            if (!writer_.is_used(param)) continue;
            // What no thread writes may be loaded early, and through the read-only cache.
            const bool is_constant =
                part.type == ir::Scalar::Ptr && memory_.is_read_only(memory_.get_alias_set(memory_.get_object(param)));
            list.push_back(
                fmt::format("{}{} {}", type_name(part.type), is_constant ? " __restrict__" : "", writer_.name(param)));
            program_.arguments.push_back(part.offset);
            bytes = llvm::alignTo(bytes, size_of(part.type)) + size_of(part.type);
        }
        if (bytes > max_parameter_bytes) {
            throw ir::CompileError(
                ir::Diagnostic{.location = entry_.info.location,
                               .message = fmt::format("the kernel uses {} bytes of arguments, and CUDA allows {}",
                                                      bytes, max_parameter_bytes)}
                    .help("pass large values in an array"));
        }
        return list;
    }

    /// Finds the coordinates of `thread`, runs the body and closes the brace that the caller opened.
    void write_thread() {
        text_.line("u32 position = thread;");
        for (int axis = specialization_.grid_rank - 1; axis >= 0; --axis) {
            text_.line(fmt::format("const i32 {} = {};", FunctionWriter::coordinate_name(axis),
                                   axis == 0 ? "i32(position + range.axes[0].start)"
                                             : fmt::format("split_position(position, range.axes[{}])", axis)));
        }
        writer_.write_body();
        text_.close();
        text_.unlocate();
    }

    void write_own_thread(std::string_view block) {
        text_.line(fmt::format("const u32 thread = {} * {} + threadIdx.x;", block,
                               program_.has_variable_block_dim ? "blockDim.x" : "block_dim"));
        text_.open("if (thread < range.threads)");
        write_thread();
    }

    void write_loop(std::string_view first, std::string_view step) {
        text_.open(fmt::format("_Pragma(\"unroll 1\") for (u32 thread = {}; thread < range.threads; thread += {})",
                               first, step));
        write_thread();
    }

    void write_ordered_blocks() {
        if (plan_.turn_first_op) {
            program_.shared_bytes = std::max<size_t>(program_.shared_bytes, sizeof(uint32_t));
            return write_own_thread("number_block(block_counters)");
        }
        program_.shared_bytes = 3 * sizeof(uint64_t) * program_.block_dim + sizeof(uint64_t);
        text_.line("bool has_added = false;");
        write_own_thread("acquire_block_index(block_counters)");
        text_.line(fmt::format("if (!has_added) add_in_thread_order<{}>(range, block_counters, nullptr, 0);",
                               type_name(counter_type_)));
    }

    void write_grid_stride() {
        for (const Op* op : accumulating_) {
            const ir::Scalar type = entry_.type(op->result());
            const std::vector<std::string> nothing(op->results.size(),
                                                   literal(ir::get_atomic_identity(op->atomic, type)));
            text_.line(fmt::format("char* {} = nullptr;", FunctionWriter::target_name(*op)));
            text_.line(fmt::format("{} {}[] = {{{}}};", type_name(type), FunctionWriter::get_accumulator_name(*op),
                                   joined(nothing)));
        }
        const bool has_copies =
            llvm::any_of(plan_.reductions, [](const ReductionArray& reduction) { return reduction.is_copied; });
        for (const auto [n, reduction] : llvm::enumerate(plan_.reductions)) {
            if (reduction.is_copied)
                text_.line(emit_shared_copy_init(reduction, FunctionWriter::get_reduction_name(n)));
        }
        if (has_copies) text_.line("hw_barrier();");

        write_loop("blockIdx.x * block_dim + threadIdx.x", "gridDim.x * block_dim");

        // The barrier brings each warp's lanes back together.
        if (!accumulating_.empty()) text_.line("hw_barrier();");
        for (const Op* op : accumulating_) {
            const std::string target = FunctionWriter::target_name(*op);
            text_.line(
                fmt::format("if ({}) {}", target,
                            writer_.call_deferred_atomic(*op, target, FunctionWriter::get_accumulator_name(*op))));
        }
        if (has_copies) text_.line("hw_barrier();");
        for (const auto [n, reduction] : llvm::enumerate(plan_.reductions)) {
            if (reduction.is_copied)
                text_.line(emit_shared_copy_merge(unit_, reduction, FunctionWriter::get_reduction_name(n)));
        }
    }

    TranslationUnit& unit_;
    Program& program_;
    const ir::Function& entry_;
    const ir::Specialization& specialization_;
    const ir::AliasAnalysis memory_;
    const KernelPlan plan_;
    SourceWriter text_;
    FunctionWriter writer_;
    std::vector<const Op*> accumulating_;
    ir::Scalar counter_type_ = ir::Scalar::U32;
};

}  // namespace

KernelGenerator::KernelGenerator(const ir::Kernel& prepared, ir::Specialization specialization, int block_dim)
    : specialization_(std::move(specialization)),
      lowered_(ir::lower(prepared, specialization_, {})),
      block_dim_(block_dim) {
    const ir::Function& entry = *lowered_.kernel.entry;
    if (const uint64_t locals = ir::count_alloca_bytes(entry); locals > max_local_bytes) {
        throw ir::CompileError(entry.info.location,
                               fmt::format("the kernel's local arrays take {} bytes, and a CUDA thread can have {}",
                                           locals, max_local_bytes));
    }
    const KernelPlan plan(lowered_.kernel, specialization_, ir::AliasAnalysis(entry, specialization_), nullptr);
    size_guards_ = ir::GridBoundsAnalysis(entry, [](ir::SizeGuard) { return true; }).guards;
    copyable_ = plan.reductions;
    std::erase_if(copyable_, [](const ReductionArray& reduction) { return !reduction.is_copied; });
}

Program KernelGenerator::generate(const SizeSpecialization& sizes) const {
    const ir::Function& entry = *lowered_.kernel.entry;
    const std::string name = identifier(entry.info.name, "a");
    TranslationUnit unit;
    unit.has_locals = ir::count_alloca_bytes(entry) > 0;
    unit.program = {.entry = name + "_kernel",
                    .block_dim = block_dim_,
                    .needs_optimizer = unit.has_locals,
                    .remarks = lowered_.remarks};
    if (lowered_.kernel.options.block_dim > 0) {
        unit.program.tiles = ir::tiles::SharedMemoryUsage(entry);
        unit.program.tiles.require_at_most(max_shared_bytes, "the largest GPU");
        unit.program.shared_bytes = unit.program.tiles.bytes;
    }
    const ir::GridBoundsAnalysis bounds(entry,
                                        [&](ir::SizeGuard guard) { return llvm::is_contained(sizes.covered, guard); });
    ir::Kernel kernel = lowered_.kernel;
    kernel.entry = std::make_shared<const ir::Function>(ir::eliminate_guarded_checks(entry, bounds));
    const std::string global = EntryWriter(unit, kernel, specialization_, sizes).write();
    unit.program.needs_optimizer |= !unit.program.natives.empty();
    const std::string code = unit.definitions() + global;
    // The namespace lets the listings of several kernels be one file.
    unit.program.source =
        fmt::format("namespace {}_code {{\n\n{}\n{}\n}}\n", name, generate_prelude(code, block_dim_), code);
    return std::move(unit.program);
}

}  // namespace weft::cuda
