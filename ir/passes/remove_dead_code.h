#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Mark-and-sweep dead code elimination. Removes ops that have no effect and whose results are unused, and the unused
/// results of branches, loops and loads. Keeps ops that can fault, and loops that may be spin loops. A tile that is
/// never read is removed with its writes. If `keeps_checks` is false, checks whose results are unused are removed too.
/// Needs SSA form.
void remove_dead_code(Function& fn, bool keeps_checks = true);

}  // namespace weft::ir
