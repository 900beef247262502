#pragma once

#include "ir/core/function.h"

namespace weft::ir::tiles {

/// Loop versioning: a short `ForAll` that compares its indices with limits, as loads and stores do at the edges of an
/// array, gets a version without the comparisons for when they all hold. That version needs no masks.
Function version_interior_loops(const Function& fn);

}  // namespace weft::ir::tiles
