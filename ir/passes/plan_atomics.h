#pragma once

#include "ir/diagnostics/diagnostic.h"
#include "ir/launch/specialization.h"

namespace weft::ir {

/// Atomic elision and privatization. Assigns each atomic of a kernel's entry the cheapest `AtomicMode` that is valid
/// for the launch: `ThreadPrivate` if no two threads access one element of the array; `Deferred` if the array is
/// updated with one operator, its old values are unused and nothing else accesses it through any alias; otherwise
/// `Hardware`. Deferred subtraction becomes addition. Returns a remark for each atomic, with the reason for each
/// hardware atomic. Needs a specialized function without dead code.
std::vector<Diagnostic> plan_atomics(Function& entry, const Specialization& specialization);

/// Throws a `CompileError` about determinism if a function in SSA form, or one that it calls, uses the old value
/// of an atomic subtraction, minimum or maximum.
void check_deterministic(const Function& entry);

}  // namespace weft::ir
