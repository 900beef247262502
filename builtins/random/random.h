#pragma once

#include "builtins/core/expr.h"

namespace weft::builtins {

/// A stream of random numbers whose state is one uint32. It gives the same values as Warp's.
struct Random {
    ScalarExpr state;

    static Random seeded(ScalarExpr seed);
    static Random seeded(ScalarExpr seed, ScalarExpr offset);

    ScalarExpr bits();
    /// A float32 in [0, 1).
    ScalarExpr uniform();
    /// A point of the unit cube around the origin.
    Vec centred(size_t dimensions);
};

}  // namespace weft::builtins
