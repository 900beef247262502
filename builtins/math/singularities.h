#pragma once

#include "builtins/core/rule.h"

// The singular points of the factorizations, as ir/autodiff/singularity.h defines them.
namespace weft::builtins {

/// Whether two singular values or eigenvalues of `values` that differ by twice `half_gap` are too close for the
/// derivative of their vectors to be computed by dividing by that difference.
ScalarExpr is_gap_narrow(ScalarExpr half_gap, const Vec& values);

/// For the factors (U, sigma, V) of a matrix with `size` rows, or the factors (Q, d) if `is_symmetric`.
std::shared_ptr<const ir::autodiff::Singularity> make_spectral_singularity(size_t size, bool is_symmetric);

/// For the factors (axis, angle) of a quaternion.
std::shared_ptr<const ir::autodiff::Singularity> make_axis_angle_singularity();

}  // namespace weft::builtins
