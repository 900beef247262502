#pragma once

#include "builtins/tiles/tile.h"

namespace weft::builtins::tiles {

/// Returns the discrete Fourier transform of `tile` along its last axis, which may have any length. The elements are
/// complex numbers, as vectors of two floats. `direction` is the sign of the exponent, -1 or 1.
Tile compute_fourier_transform(const Tile& tile, int direction);

}  // namespace weft::builtins::tiles
