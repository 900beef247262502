#pragma once

#include "ir/autodiff/reverse/checkpoint_plan.h"

namespace weft::ir::autodiff {

/// Emits the primal as an ordinary function, with its race checks.
Function write_forward(const Analysis& analysis, const Request& request);

/// Emits the primal with its race checks, saving the values that `plan` lists. If `slice` is not null, only that slice
/// runs.
Function write_recording(const Analysis& analysis, const Request& request, const CheckpointPlan& plan,
                         const BackwardSlice* slice);

}  // namespace weft::ir::autodiff
