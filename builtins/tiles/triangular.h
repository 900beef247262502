#pragma once

#include "builtins/tiles/tile.h"

// Blocked Cholesky factorization and substitution. Each step handles a panel of several rows, which gives a lane
// independent sums and divides the number of barriers.
namespace weft::builtins::tiles {

/// Returns a view of the upper Cholesky factor of `matrix`, of which only the upper triangle is read.
Tile factor_upper_cholesky(const Tile& matrix);

/// Solves `matrix @ x = right_side`, reading only the upper triangle of `matrix` if `is_upper` and else the lower.
Tile solve_triangular(const Tile& matrix, bool is_upper, const Tile& right_side);

}  // namespace weft::builtins::tiles
