#include "runtime/cpu/executable.h"

#include <cstring>

#include "ir/analysis/alias.h"
#include "runtime/core/workers.h"
#include "runtime/cpu/atomics/update_lock.h"
#include "runtime/cpu/host_functions.h"
#include "runtime/cpu/kernel_cache.h"
#include "runtime/cpu/launch_rows.h"

namespace weft::cpu {
namespace {

constexpr size_t max_size_variants = 3;
/// A launch of this many threads is likely to repay autotuning within its first few repetitions.
constexpr int64_t min_large_thread_count = 1 << 14;
/// A vector takes about as long as this many threads of scalar code.
constexpr int64_t max_few_threads = 3;
/// Atomics start privatized if a copy of each array stays in a core's cache, or is small beside the launch.
constexpr int64_t max_privatized_bytes = 2 << 20, max_privatized_bytes_per_thread = 8;

/// The guards that the default specialization satisfies.
bool is_grid_guard(ir::SizeGuard guard) { return guard.kind == ir::SizeGuard::Kind::CoversAxis; }

bool has_atomics(const ir::Function& entry) {
    return llvm::any_of(ir::get_call_graph_postorder(entry), [](const ir::Function* function) {
        return any_op(function->body, [](const ir::Op& op) { return op.code == ir::Opcode::Atomic; });
    });
}

ir::ByteRange get_byte_range(const ir::ArrayArgument& array, std::span<const std::byte> arguments) {
    ir::ArrayDescriptor descriptor{};
    std::memcpy(&descriptor, &arguments[array.offset], sizeof descriptor);
    return ir::get_byte_range(descriptor, array.type);
}

/// Whether the page that `array` ends in also holds the following word, or its elements are too short for that to help.
bool allows_overread(const ir::ArrayArgument& array, std::span<const std::byte> arguments) {
    if (array.type.element().size() < min_overread_element_bytes || ir::is_fabric(array.type.array_kind())) return true;
    const ir::ByteRange range = get_byte_range(array, arguments);
    return range.begin == range.end || (range.end - 1) / min_page_size == (range.end + 3) / min_page_size;
}

ir::Specialization get_typical_specialization(const ir::Kernel& kernel) {
    ir::Specialization specialization = get_default_specialization(*kernel.entry, kernel.options.block_dim);
    specialization.allows_overread = true;
    return specialization;
}

/// The memory that a kernel can reach through `array`: all memory, if its descriptor does not bound that.
ir::ByteRange get_reachable_range(const ir::ArrayArgument& array, std::span<const std::byte> arguments) {
    const auto is_pointer = [](ir::ScalarField field) { return field.type == ir::Scalar::Ptr; };
    if (ir::is_fabric(array.type.array_kind()) || llvm::any_of(array.type.element().scalars(), is_pointer))
        return {0, UINTPTR_MAX};
    return get_byte_range(array, arguments);
}

}  // namespace

Executable::Executable(ir::Kernel kernel, runtime::CodeOptions options)
    : kernel_(std::move(kernel)), options_(std::move(options)), arrays_(ir::get_array_arguments(*kernel_.entry)) {
    if (!has_atomics(*kernel_.entry)) return;
    const std::vector<bool> is_written = ir::find_written_arrays(*kernel_.entry);
    for (size_t n = 0; n < arrays_.size(); ++n) {
        if (is_written[n]) updated_arrays_.push_back(arrays_[n]);
    }
}

Compiled Executable::compile(const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                             const Strategy& strategy, Output output, Autotuner::OnPlanned on_planned) const {
    const runtime::ForkGuard guard;
    const CompileOptions options{.emit_line_tables = options_.debugging != Debugging::None,
                                 .bind_host =
                                     [&](const ir::FunctionInfo& declared) {
                                         return runtime::bind_host_function(options_.host_functions.get(), declared);
                                     },
                                 .on_planned =
                                     [&](KernelLayout& layout) {
                                         if (options_.width != 0)
                                             std::erase_if(layout.candidates, [&](const Strategy& each) {
                                                 return each.width != options_.width;
                                             });
                                         if (on_planned) on_planned(layout);
                                     }};
    // The target is looked up only here, since a kernel of the CPU may also be listed for a GPU.
    const CpuTarget& target = find_cpu_target(options_.processor);
    if (output == Output::Object)
        return compile_with_cache(kernel_, specialization, is_satisfied, target, strategy, options);
    return cpu::compile(kernel_, specialization, is_satisfied, target, strategy, output, options);
}

std::unique_ptr<CompiledKernel> Executable::load(const ir::Specialization& specialization,
                                                 ir::GuardPredicate is_satisfied, const Strategy& strategy,
                                                 Autotuner::OnPlanned on_planned) const {
    const CpuTarget& target = find_cpu_target(options_.processor);
    if (!target.is_host_compatible) throw std::invalid_argument("this machine cannot run code for " + target.name);
    Compiled compiled = compile(specialization, is_satisfied, strategy, Output::Object, on_planned);
    return std::make_unique<CompiledKernel>(std::move(compiled), options_.debugging);
}

Compiled Executable::compile_default(Output output) const {
    return compile(get_typical_specialization(kernel_), is_grid_guard, {options_.width}, output);
}

Autotuner& Executable::get_autotuner(const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                                     bool privatizes_atomics, bool is_large) {
    const auto accepts = [&](const Autotuner& each) { return llvm::all_of(each.get_size_guards(), is_satisfied); };
    const auto create = [&](bool is_generic, const Autotuner* previous) {
        // A relation between extents that an earlier variant lacked is likely to be a coincidence.
        const auto may_assume = [&](ir::SizeGuard guard) {
            return !is_generic && is_satisfied(guard) &&
                   (!previous || is_grid_guard(guard) || llvm::is_contained(previous->get_size_guards(), guard));
        };
        const auto load_first = [&](Autotuner::OnPlanned on_planned) {
            return load(specialization, may_assume, {.width = options_.width, .privatizes_atomics = privatizes_atomics},
                        on_planned);
        };
        const auto load_candidate = [this, specialization](const Strategy& strategy,
                                                           llvm::ArrayRef<ir::SizeGuard> guards) {
            return load(specialization, [&](ir::SizeGuard each) { return llvm::is_contained(guards, each); }, strategy);
        };
        const bool has_idle_core =
            runtime::get_available_worker_count(0) > 1 && !runtime::BackgroundTask::is_any_running();
        return std::make_shared<Autotuner>(load_first, load_candidate, is_large && has_idle_core);
    };
    return *specializations_.get(specialization, [] { return std::make_unique<runtime::SizeVariants<Autotuner>>(); })
                .get(max_size_variants, accepts, create);
}

Executable::DispatchPlan Executable::select_variant(const runtime::Dispatch& dispatch) {
    const std::byte* const arguments = dispatch.arguments.data();
    const int last_axis = dispatch.grid.size() - 1;
    if (last_axis > 0 && !axis_order_) axis_order_.emplace(kernel_);
    const int axis = last_axis > 0 ? axis_order_->best_axis(arguments, dispatch.grid) : last_axis;
    DispatchPlan plan{.grid = Grid(dispatch.grid.begin(), dispatch.grid.end())};
    std::swap(plan.grid[axis], plan.grid[last_axis]);
    ir::Specialization specialization = specialize_for(arrays_, arguments, plan.grid, kernel_.options.block_dim);
    if (axis != last_axis) record_interchanged_axis(specialization, axis, arrays_, arguments);
    plan.interchanged_axis = specialization.interchanged_axis;
    plan.thread_count = Launch{.grid = plan.grid}.thread_count;
    specialization.allows_overread = llvm::all_of(
        arrays_, [&](const ir::ArrayArgument& array) { return allows_overread(array, dispatch.arguments); });
    // Scalar code for a few threads is not worth a second compilation.
    specialization.has_few_threads = plan.thread_count <= max_few_threads && kernel_.options.block_dim == 0 &&
                                     !kernel_.options.deterministic && !specializations_.contains(specialization);
    const auto is_small = [&](const ir::ArrayArgument& array) {
        const ir::ByteRange range = get_byte_range(array, dispatch.arguments);
        return std::cmp_less_equal(range.end - range.begin,
                                   std::max(max_privatized_bytes, max_privatized_bytes_per_thread * plan.thread_count));
    };
    plan.autotuner = &get_autotuner(
        specialization, [&](ir::SizeGuard guard) { return guard.is_satisfied(arguments, plan.grid); },
        can_privatize() && llvm::all_of(updated_arrays_, is_small), plan.thread_count >= min_large_thread_count);
    // A spin loop may wait for a launch of another host thread, which must then be able to start.
    if (!plan.autotuner->get_best_variant().layout.has_spin_loop) {
        for (const ir::ArrayArgument& array : updated_arrays_)
            plan.updated_ranges.push_back(get_reachable_range(array, dispatch.arguments));
    }
    return plan;
}

Executable::DispatchPlan Executable::get_plan(const runtime::Dispatch& dispatch) {
    const std::scoped_lock lock(mutex_);
    const std::string_view arguments(reinterpret_cast<const char*>(dispatch.arguments.data()),
                                     dispatch.arguments.size());
    for (const PlannedLaunch& recent : recent_launches_) {
        if (std::ranges::equal(dispatch.grid, recent.grid) && arguments == recent.arguments) return recent.plan;
    }
    DispatchPlan plan = select_variant(dispatch);
    PlannedLaunch& oldest = recent_launches_[planned_launch_count_++ % recent_launches_.size()];
    oldest.arguments = arguments;
    oldest.grid.assign(dispatch.grid.begin(), dispatch.grid.end());
    return oldest.plan = std::move(plan);
}

void Executable::prepare() {
    get_autotuner(get_typical_specialization(kernel_), is_grid_guard, can_privatize(), false);
}

void Executable::prepare(const runtime::Dispatch& dispatch) { get_plan(dispatch); }

std::shared_ptr<const void> Executable::select_code(const runtime::Dispatch& dispatch) {
    return std::make_shared<const DispatchPlan>(get_plan(dispatch));
}

void Executable::run(const runtime::Dispatch& dispatch) {
    if (dispatch.selected_code) return run_plan(*static_cast<const DispatchPlan*>(dispatch.selected_code), dispatch);
    run_plan(get_plan(dispatch), dispatch);
}

Launch Executable::create_launch(const DispatchPlan& plan, const runtime::Dispatch& dispatch) {
    return {.arguments = dispatch.arguments.data(),
            .grid = plan.grid,
            .threads = dispatch.options.threads,
            .output = &dispatch.options.output,
            .cancel = dispatch.options.cancel.get(),
            .interchanged_axis = plan.interchanged_axis,
            .thread_count = plan.thread_count};
}

void Executable::run_plan(const DispatchPlan& plan, const runtime::Dispatch& dispatch) const {
    const UpdateLock lock(plan.updated_ranges);
    if (const std::optional<ir::Diagnostic> fault = plan.autotuner->run(arrays_, create_launch(plan, dispatch)))
        runtime::throw_fault(*fault);
}

std::optional<runtime::RowTask> Executable::create_row_task(const runtime::Dispatch& dispatch) const {
    const auto& plan = *static_cast<const DispatchPlan*>(dispatch.selected_code);
    std::optional<runtime::RowTask> task =
        cpu::create_row_task(plan.autotuner->get_best_variant(), arrays_, create_launch(plan, dispatch));
    if (task) task->updated_ranges.assign_range(plan.updated_ranges);
    return task;
}

}  // namespace weft::cpu
