#pragma once

#include "ir/launch/specialization.h"

namespace weft::ir::autodiff {

/// Whether `fn` has a `@wp.func_grad`, a `@wp.func_replay` or a builtin's adjoint rule or singularity.
inline bool has_rule(const Function& fn) { return fn.info.adjoint || fn.info.replay || fn.info.singularity; }

/// Inlines and optimizes the entry of `kernel`, which is in SSA form.
/// Calls remain of functions that are native, that have a rule, or that are
/// large, often called and free of memory accesses and loops. Those functions are processed in the same way.
/// Singularities are corrected.
Function inline_for_autodiff(const Kernel& kernel, const Specialization& specialization);

}  // namespace weft::ir::autodiff
