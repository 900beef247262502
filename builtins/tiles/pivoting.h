#pragma once

#include "builtins/tiles/tile.h"

// Factorizations with pivoting. Each returns the tuple (packed factors, pivots, info) for a square tile of floats.
namespace weft::builtins::tiles {

/// Gaussian elimination with partial pivoting.
ir::TypedValue factor_lu(const Tile& matrix);
/// Bunch and Kaufman's factorization of the symmetric matrix whose upper or lower triangle `matrix` holds.
ir::TypedValue factor_ldlt(const Tile& matrix, bool is_upper);

}  // namespace weft::builtins::tiles
