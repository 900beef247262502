#pragma once

#include "ir/launch/specialization.h"

namespace weft::ir {

/// Redundant load elimination and store-to-load forwarding. Replaces a load by the value that the thread last loaded
/// from or stored to the same address, unless a later write may have clobbered it. LLVM cannot do this for masked
/// accesses, and does not know which arguments alias. An atomic that may acquire a lock invalidates all memory that
/// other threads may write. Needs SSA form.
Function eliminate_redundant_loads(const Function& fn, const Specialization& specialization);

}  // namespace weft::ir
