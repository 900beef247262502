#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Stack coloring: replaces each of `allocas` by another of the same size and scalar type whose live range has ended.
/// They are at the top of `fn`, and only `ElementPtr`, `Load` and `Store` use them. A loop that contains all accesses
/// of one must write it in each iteration before it reads it.
void color_stack_slots(Function& fn, llvm::ArrayRef<Op*> allocas);

}  // namespace weft::ir
