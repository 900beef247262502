#pragma once

#include "ir/autodiff/analysis.h"
#include "ir/autodiff/workspace.h"

namespace weft::ir::autodiff {

/// Dynamic race detection with shadow memory. Returns whether the forward kernel must check `op`.
bool needs_race_check(const Analysis& analysis, const Op& op);

/// The size of the smallest float that is race-checked, or zero.
uint32_t race_check_bytes(const Analysis& analysis);

/// Emits code that records that `thread` performs `access`, an op of `fn`, at `address`. The code faults if another
/// thread accesses one of the same floats, unless both only read it or both only add to it, because the backward kernel
/// would have to reproduce the order of the two accesses.
void emit_race_check(Builder& b, const WorkspaceTerms& workspace, const Function& fn, const Op& access, Value address,
                     Value thread, uint32_t bytes_per_record);

}  // namespace weft::ir::autodiff
