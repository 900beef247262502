#pragma once

#include "ir/core/function.h"

namespace weft::ir::tiles {

/// Array of structures to structure of arrays: replaces a tile of vectors, matrices or structs with a tile for each
/// scalar, so that a SIMD vector accesses it without shuffles or gathers. Skips a tile whose address escapes, or that
/// is indexed by component or updated atomically.
Function split_composite_tiles(const Function& fn);

}  // namespace weft::ir::tiles
