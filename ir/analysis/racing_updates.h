#pragma once

#include "ir/analysis/alias.h"

namespace weft::ir {

/// Static race detection for read-modify-write sequences such as `a[0] = a[0] + x[i]`. Returns the stores of a kernel's
/// entry whose address is also loaded, and is provably the same along an axis of the grid. A store is exempt if a
/// condition such as `i == 0` selects one thread along that axis, or if the thread may have acquired a lock, by an
/// atomic exchange or in a spin loop. If `has_blocks`, the last axis is ignored, since the lanes of a block run uniform
/// code once. Needs SSA form, before `lower_blocks`.
std::vector<const Op*> find_racing_updates(const Function& entry, const AliasAnalysis& aliases, bool has_blocks);

}  // namespace weft::ir
