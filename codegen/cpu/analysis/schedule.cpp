#include "codegen/cpu/analysis/schedule.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseSet.h>

#include "codegen/cpu/analysis/cost_model.h"
#include "ir/analysis/alias.h"
#include "ir/analysis/native_snippet.h"
#include "ir/analysis/spin_loops.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;

/// The maximum number of scalars of composites that a kernel gathers with a load for each lane.
constexpr size_t max_gathered_by_rows = 64;
/// The maximum number of scalars, over all lanes, that a kernel updates with straight-line code.
constexpr size_t max_unrolled_updates = 128;
/// Below this estimate, the first launch is a scalar loop. The estimate knows nothing of the cache misses of gathers.
constexpr double min_speedup = 1.3;
/// If the estimated speedup is this fraction of the lane count, vectors are sure to beat a scalar loop.
constexpr double certain_efficiency = 0.5;
/// The maximum size of the `Alloca`s of all lanes together, in bytes.
constexpr size_t max_lane_memory = 1 << 20;

bool may_run_long(const ir::Op& op) {
    return op.code == Loop || op.code == Routine || (op.code == Call && op.callee->info.native);
}

/// Whether a short kernel spends its time in a loop or a long chain of dependent arithmetic. Two registers of lanes
/// then provide the instruction-level parallelism that one lacks.
bool is_bound_by_latency(const ir::Function& fn, const LaneAnalysis& lanes) {
    // The longer a kernel is, the more of the second register's values would be spilled.
    constexpr size_t max_kernel_ops = 400, max_looping_kernel_ops = 250, max_gathering_kernel_ops = 110;
    constexpr size_t max_carried = 6;
    constexpr int min_critical_path = 150, min_short_critical_path = 70;
    const auto is_library_call = [](const ir::Op& op) { return is_library_math(op.code) || op.code == Call; };
    const auto is_slow = [&](const ir::Op& op) {
        return is_library_call(op) || op.code == Atomic ||
               (is_access(op.code) && get_access_pattern(fn, op, lanes.shape(op.operands[0])) == AccessPattern::Gather);
    };
    const size_t op_count = count_ops(fn.body);
    if (any_op(fn.body, [](const ir::Op& op) { return op.code == Loop; })) {
        return op_count <= max_looping_kernel_ops && !any_op(fn.body, [&](const ir::Op& op) {
                   return op.code == Call || op.code == Atomic ||
                          (op.code == Loop && (op.results.size() > max_carried || any_op(op.regions[0], is_slow)));
               });
    }
    if (op_count > max_kernel_ops || any_op(fn.body, is_library_call)) return false;
    const int critical_path = estimate_critical_path(fn, lanes);
    return op_count <= max_gathering_kernel_ops ? critical_path >= min_short_critical_path
                                                : critical_path >= min_critical_path && !any_op(fn.body, is_slow);
}

/// The autotuning candidates, most promising first. Each differs from `chosen` in one field.
std::vector<Strategy> enumerate_candidates(const Strategy& chosen, const ir::Kernel& kernel,
                                           const ir::Specialization& specialization, const LaneAnalysis& lanes,
                                           int vector_width, double efficiency) {
    const ir::Function& fn = *kernel.entry;
    bool has_atomics = false, has_hardware_atomics = false, has_scattered_atomics = false, is_irregular = false;
    walk(fn.body, [&](const ir::Op& op) {
        if (op.code == Loop) is_irregular |= lanes.is_divergent(op);
        if (op.code != Load && op.code != Store && op.code != Atomic) return;
        const AccessPattern pattern = get_access_pattern(fn, op, lanes.get_speculated_shape(op.operands[0]));
        is_irregular |= pattern == AccessPattern::Gather;
        has_atomics |= op.code == Atomic;
        if (op.code != Atomic) return;
        has_hardware_atomics |= op.mode == ir::AtomicMode::Hardware;
        has_scattered_atomics |= op.mode == ir::AtomicMode::Deferred && pattern != AccessPattern::Scalar;
    });
    std::vector<Strategy> candidates;
    // Only the order of atomics can tell strategies apart.
    if (kernel.options.deterministic && has_atomics) return candidates;
    if (has_scattered_atomics) candidates.emplace_back(chosen).privatizes_atomics ^= true;
    if (has_hardware_atomics) candidates.emplace_back(chosen).serializes_atomics ^= true;
    // Reductions over a block round by its width.
    if (kernel.options.block_dim > 0) return candidates;
    if (chosen.width > 1 &&
        llvm::any_of(specialization.facts, [](uint16_t fact) { return fact & ir::Specialization::follows_grid; })) {
        candidates.emplace_back(chosen).collapses_grid = !*chosen.collapses_grid;
    }
    if (is_irregular && efficiency < certain_efficiency)
        candidates.emplace_back(chosen).width = chosen.width == 1 ? vector_width : 1;
    return candidates;
}

/// The contiguous stores to arrays that nothing else in the kernel touches.
llvm::SmallPtrSet<const ir::Op*, 4> find_nontemporal_stores(const ir::Function& fn,
                                                            const ir::Specialization& specialization,
                                                            const LaneAnalysis& lanes) {
    const ir::AliasAnalysis aliases(fn, specialization);
    llvm::DenseMap<ir::AliasAnalysis::AliasSet, llvm::SmallVector<const ir::Op*, 1>> accesses;
    walk(fn.body, [&](const ir::Op& op) {
        aliases.for_each_access(
            op, [&](ir::UnderlyingObject object, bool) { accesses[aliases.get_alias_set(object)].push_back(&op); });
    });
    llvm::SmallPtrSet<const ir::Op*, 4> stores;
    for (const auto& [get_alias_set, ops] : accesses) {
        const ir::Op& op = *ops.front();
        if (ops.size() > 1 || op.code != Store || accesses.contains(ir::AliasAnalysis::unknown_alias_set)) continue;
        const bool is_contiguous = get_access_pattern(fn, op, lanes.shape(op.operands[0])) == AccessPattern::Contiguous;
        if (is_contiguous && aliases.get_parameter_index(aliases.get_object(op.operands[0]))) stores.insert(&op);
    }
    return stores;
}

std::string describe_access(const ir::Function& fn, const LaneAnalysis& lanes, const ir::Op& op) {
    if (op.code == Atomic && op.mode == ir::AtomicMode::Deferred && lanes.shape(op.operands[0]).is_uniform()) {
        return "these updates are reduced in registers first, since all lanes share the element";
    }
    if (op.code != Load && op.code != Store) return "";
    if (get_access_pattern(fn, op, lanes.get_speculated_shape(op.operands[0])) != AccessPattern::Gather) return "";
    return fmt::format("this is a {}: neighboring threads are not known to use neighboring addresses",
                       op.code == Load ? "gather" : "scatter");
}

void remark_on_accesses(const ir::Function& fn, const LaneAnalysis& lanes, std::vector<ir::Diagnostic>& remarks) {
    llvm::DenseSet<std::pair<const ir::SourceFile*, uint32_t>> reported;
    walk(fn.body, [&](const ir::Op& op) {
        std::string message = describe_access(fn, lanes, op);
        if (message.empty() || !reported.insert({op.location.file, op.location.begin}).second) return;
        remarks.push_back({ir::Severity::Remark, op.location, std::move(message)});
    });
}

}  // namespace

bool prefers_scalar_loop(const ir::Function& body, const CpuTarget& processor) {
    const Cost cost = estimate_cost(body, LaneAnalysis(body, LaneLayout::Block, {}), processor);
    return cost.scalar * processor.vector_bytes / 4 < min_speedup * cost.vector;
}

Schedule choose_schedule(const ir::Lowered& lowered, const ir::Specialization& specialization,
                         const CpuTarget& processor, const Strategy& requested) {
    const ir::Kernel& kernel = lowered.kernel;
    const ir::Function& fn = *kernel.entry;
    const bool has_hardware_atomics =
        any_op(fn.body, [](const ir::Op& op) { return op.code == Atomic && op.mode == ir::AtomicMode::Hardware; });
    const bool has_deferred_atomics =
        any_op(fn.body, [](const ir::Op& op) { return op.mode == ir::AtomicMode::Deferred; });
    const bool in_thread_order = kernel.options.deterministic && has_hardware_atomics;
    Schedule schedule{.block_dim = kernel.options.block_dim,
                      .has_spin_loop = has_spin_loop(fn, ir::AliasAnalysis(fn, specialization)),
                      .has_one_worker = in_thread_order || (requested.serializes_atomics && has_hardware_atomics),
                      .strategy = {1, requested.collapses_grid.value_or(specialization.short_rows),
                                   requested.privatizes_atomics && has_deferred_atomics, requested.serializes_atomics,
                                   requested.uses_nontemporal_stores}};
    const auto add_remark = [&](const std::string& how) {
        schedule.remarks.push_back(
            {ir::Severity::Remark, fn.info.location, fmt::format("'{}' runs {}", fn.info.name, how)});
    };
    const auto schedule_scalar = [&](const std::string& why) {
        add_remark("as a scalar loop" + why);
        return schedule;
    };
    if (in_thread_order) return schedule_scalar(" on one worker: deterministic mode cannot merge its atomics");
    if (const ir::Op* call = find_snippet_call(fn, &ir::SnippetTraits::needs_serial_launch)) {
        schedule.has_one_worker = true;
        return schedule_scalar(fmt::format(" on one worker: the text of '{}' may update shared state without an atomic",
                                           call->callee->info.name));
    }
    if (schedule.has_spin_loop) {
        // A stalled worker starts further workers, so their number is not known beforehand.
        schedule.strategy.privatizes_atomics = false;
        return schedule_scalar(": it has a spin loop, which may wait for another thread");
    }
    if (lowered.has_racing_update) {
        schedule.has_one_worker = true;
        if (schedule.block_dim == 0)
            return schedule_scalar(" on one worker: its threads read and write the same element");
    }
    if (specialization.has_few_threads && requested.width <= 1) {
        schedule.has_one_worker |= !any_op(fn.body, may_run_long);
        return schedule_scalar(": the launch has few threads");
    }
    int width = requested.width > 1 ? requested.width : processor.vector_bytes / 4;
    if (count_alloca_bytes(fn) * width > max_lane_memory) return schedule_scalar(": its local arrays are large");

    const LaneLayout layout = kernel.options.block_dim > 0        ? LaneLayout::Block
                              : *schedule.strategy.collapses_grid ? LaneLayout::Flat
                                                                  : LaneLayout::Row;
    const LaneAnalysis lanes(fn, layout, specialization);
    const Cost cost = estimate_cost(fn, lanes, processor);
    const double speedup = cost.scalar * processor.vector_bytes / 4 / cost.vector;
    if (requested.width <= 1 && is_bound_by_latency(fn, lanes)) width *= 2;
    const bool is_scalar = requested.width == 1 || (requested.width == 0 && speedup < min_speedup);
    schedule.strategy.width = is_scalar ? 1 : width;
    schedule.candidates =
        enumerate_candidates(schedule.strategy, kernel, specialization, lanes, width, cost.scalar / cost.vector);
    if (is_scalar) return schedule_scalar(requested.width == 1 ? ", as asked" : ": vectors are estimated to be slower");

    size_t gathered = 0, updated = 0;
    walk(fn.body, [&](const ir::Op& op) {
        if (op.mode == ir::AtomicMode::Deferred) updated += op.results.size();
        if (op.code == Load && op.results.size() >= 3 && lanes.shape(op.operands[0]).kind == LaneShape::Varying)
            gathered += op.results.size();
    });
    schedule.is_short = gathered <= max_gathered_by_rows;
    schedule.unrolls_updates = updated * width <= max_unrolled_updates;
    // The order of their additions would depend on the workers.
    if (layout != LaneLayout::Block && !kernel.options.deterministic)
        schedule.coloring = find_colorable_updates(fn, specialization, lanes);
    if (!schedule.coloring.arrays.empty())
        add_remark("with grid coloring, so that its updates of neighboring elements need no batches");
    if (schedule.coloring.covers_all_updates) {
        std::erase_if(schedule.candidates, [&](const Strategy& candidate) {
            return candidate.privatizes_atomics != schedule.strategy.privatizes_atomics;
        });
    }
    if (layout == LaneLayout::Block && has_hardware_atomics && !schedule.has_one_worker)
        schedule.row_locks = find_row_locks(fn, specialization, lanes);
    if (!schedule.row_locks.empty()) add_remark("with a lock for each row that a vector of lanes updates atomically");
    if (specialization.exceeds_caches && layout != LaneLayout::Block && width * 4 >= processor.vector_bytes) {
        const auto stores = find_nontemporal_stores(fn, specialization, lanes);
        if (requested.uses_nontemporal_stores) schedule.nontemporal_stores = stores;
        if (!stores.empty()) schedule.candidates.emplace_back(schedule.strategy).uses_nontemporal_stores ^= true;
    }
    schedule.width = width;
    schedule.layout = layout;
    add_remark(fmt::format("{} threads to a vector", width));
    remark_on_accesses(fn, lanes, schedule.remarks);
    return schedule;
}

}  // namespace weft::cpu
