#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Function inlining: replaces calls by the bodies of their callees, at any depth, except where `is_noinline` holds for
/// the callee. Needs SSA form in all functions.
Function inline_calls(const Function& fn, llvm::function_ref<bool(const Function&)> is_noinline);

/// Inlines all but native functions and large functions with several call sites, so that code size stays proportional
/// to the source. Remaining calls hide their accesses from other passes, so a function that writes memory has a much
/// higher size threshold.
FunctionRef inline_by_cost(const FunctionRef& entry);

}  // namespace weft::ir
