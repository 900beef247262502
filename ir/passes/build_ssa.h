#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// SSA construction for structured control flow. Variables become values that branches and loops yield, and `break`,
/// `continue` and `return` become conditions, so that every region has a single exit. That keeps masking, autodiff and
/// CUDA emission simple. Does not convert the callees of `fn`.
Function build_ssa(const Function& fn);

}  // namespace weft::ir
