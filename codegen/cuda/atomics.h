#pragma once

#include "codegen/cuda/plan.h"
#include "codegen/cuda/translation_unit.h"

// Device functions for atomics. Each `define_` function adds one to `unit`, unless it is there, and returns its name.
namespace weft::cuda {

/// `T (T old, T value)`, or `T (T old, T expected, T value)`: what an element becomes.
std::string define_update_function(TranslationUnit& unit, ir::AtomicOp op, ir::Scalar type);

/// `T (char* at, T value)`, or with `expected` before the value: a relaxed atomic that returns the old value. It is
/// an instruction where the architecture has one, and otherwise a compare-and-swap loop.
std::string define_atomic_function(TranslationUnit& unit, ir::AtomicOp op, ir::Scalar type);

/// `void (char* at, T (&values)[N])`, after a `ReductionTarget` if `strategy` has one: applies a deferred atomic.
std::string define_deferred_atomic(TranslationUnit& unit, const ir::Op& op, ir::Scalar type,
                                   const AtomicStrategy& strategy);

/// The statements that initialize a block's shared-memory copy of `reduction`, and that merge it into the array.
std::string emit_shared_copy_init(const ReductionArray& reduction, std::string_view name);
std::string emit_shared_copy_merge(TranslationUnit& unit, const ReductionArray& reduction, std::string_view name);

}  // namespace weft::cuda
