#pragma once

#include "ir/core/function.h"

namespace weft::cpu {

/// Finds the test by which a kernel that is launched at capacity skips its surplus threads, as in
/// `if tid >= count[0]: return`. Returns a value such that a thread has no effect if its coordinate `axis` is at least
/// that, or no value. `is_hoisted` selects the ops that run once before the threads of a row; the value is the result
/// of one of them, or a parameter or a constant.
ir::Value find_row_limit(const ir::Function& entry, uint32_t axis, llvm::function_ref<bool(const ir::Op&)> is_hoisted);

}  // namespace weft::cpu
