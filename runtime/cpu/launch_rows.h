#pragma once

#include "runtime/core/row_task.h"
#include "runtime/cpu/compiled_kernel.h"

namespace weft::cpu {

/// Describes `launch` of `compiled` as a task whose rows are the indices of the grid's first axis. Returns nothing if
/// the launch needs the scheduler, or may access memory other than `arrays`. The task refers to `compiled` and to
/// what `launch` refers to.
std::optional<runtime::RowTask> create_row_task(const CompiledKernel& compiled,
                                                std::span<const ir::ArrayArgument> arrays, const Launch& launch);

/// Whether the threads of each row of `launch` apply deferred updates only to memory that no other row updates.
bool has_disjoint_row_updates(const KernelLayout& layout, std::span<const ir::ArrayArgument> arrays,
                              const Launch& launch);

}  // namespace weft::cpu
