#pragma once

#include "builtins/core/expr.h"

// Quaternions as (x, y, z, w), and transforms as a position and then a quaternion.
namespace weft::builtins {

Vec hamilton_product(const Vec& p, const Vec& q);
Vec conjugate(const Vec& q);
Vec rotate(const Vec& q, const Vec& v);
Mat rotation_matrix(const Vec& q);
/// Of the 3x3 block at the top left. The component that it is computed from is positive.
Vec quaternion_of(const Mat& m);
/// The transform that applies `b` and then `a`.
Vec compose_transforms(const Vec& a, const Vec& b);

}  // namespace weft::builtins
