#include "runtime/cpu/launch_rows.h"

#include <cstring>

#include "runtime/array/row_access.h"
#include "runtime/core/backend.h"
#include "weft/error.h"

namespace weft::cpu {
namespace {

runtime::RowAccess describe_access(const ir::ArrayArgument& array, ir::ArrayUse use, const Launch& launch) {
    ir::ArrayDescriptor descriptor{};
    std::memcpy(&descriptor, launch.arguments + array.offset, sizeof descriptor);
    return runtime::describe_access(descriptor, array.type, use.is_written, use.is_row_local);
}

bool is_deferred(const ir::ArrayArgument& array, const KernelLayout& layout) {
    return std::ranges::contains(layout.deferred_arrays, array.first_scalar, &DeferredArray::data_index);
}

}  // namespace

bool has_disjoint_row_updates(const KernelLayout& layout, std::span<const ir::ArrayArgument> arrays,
                              const Launch& launch) {
    return layout.array_uses && llvm::all_of(llvm::zip(arrays, *layout.array_uses), [&](const auto& each) {
               const auto& [array, use] = each;
               return !is_deferred(array, layout) || describe_access(array, use, launch).row_pitch != 0;
           });
}

std::optional<runtime::RowTask> create_row_task(const CompiledKernel& compiled,
                                                std::span<const ir::ArrayArgument> arrays, const Launch& launch) {
    if (launch.thread_count == 0) return runtime::RowTask{.run_rows = [](int64_t, int64_t, const auto&) {}};
    const KernelLayout& layout = compiled.layout;
    const bool has_batches = !layout.deferred_arrays.empty() && !layout.strategy.privatizes_atomics;
    if (!layout.array_uses || layout.has_spin_loop || has_batches || launch.threads > 1) return std::nullopt;

    runtime::RowTask task{.estimated_ns = compiled.estimate_ns(launch.thread_count), .output = launch.output};
    const bool is_serial = layout.has_one_worker || launch.threads == 1;
    const bool is_short = compiled.is_short(launch.thread_count);
    bool is_divisible = launch.grid[0] > 1 && !is_serial && layout.stencil_radius.value_or(0) == 0 &&
                        launch.thread_count / launch.grid[0] % std::max(layout.block_dim, 1) == 0;
    for (const auto [array, use] : llvm::zip(arrays, *layout.array_uses)) {
        if (!use.is_accessed) continue;
        task.accesses.push_back(describe_access(array, use, launch));
        const runtime::RowAccess& access = task.accesses.back();
        const bool writes_other_rows = access.writes && access.row_pitch == 0 && access.bytes.begin != access.bytes.end;
        // Privatized updates are plain ones. A short launch runs in thread order by itself, and keeps that order here.
        is_divisible &= !writes_other_rows || (!is_short && !is_deferred(array, layout));
    }
    // On one worker, a long launch would lose its own parallelism.
    if (!is_divisible && !is_serial && !is_short) return std::nullopt;

    task.row_count = is_divisible ? launch.grid[0] : 1;
    const auto row_locks = layout.has_row_locks ? std::make_shared<uint8_t[]>(row_lock_count) : nullptr;
    task.run_rows = [&compiled, launch, row_locks, row_size = launch.thread_count / task.row_count](
                        int64_t first, int64_t count, const runtime::RowTask::Output& output) {
        Launch part = launch;
        part.output = &output;
        if (const auto fault = run_on_caller(compiled, part, first * row_size, count * row_size, row_locks.get()))
            runtime::throw_fault(*fault);
        if (launch.cancel && *launch.cancel) throw Cancelled("the launch of a graph was cancelled");
    };
    return task;
}

}  // namespace weft::cpu
