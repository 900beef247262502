#pragma once

#include "ir/core/builder.h"

namespace weft::ir::autodiff {

/// Describes a factorization whose factors have no derivative at some arguments although products of them do, such as
/// singular vectors at equal singular values. There the factorization's own derivative omits some directions of its
/// argument. `correct_singularities` restores them, by sampling the derivative of the code that uses the factors.
///
/// `factors` are the results of the call, and `direction` is an i32 below `direction_count`.
class Singularity {
public:
    virtual ~Singularity() = default;

    /// For each factor, a bit for the part of the factorization that it belongs to, such as a column.
    std::vector<uint8_t> factor_masks;
    /// The bits of the factors that depend on an arbitrary choice of basis at a singular point.
    uint8_t basis_mask = 0;
    /// The bits of all factors that a value must depend on to be independent of that choice.
    uint8_t complete_mask = 0;
    int direction_count = 0;
    int sample_count = 0;
    /// The fault where a value has no derivative. If this is empty, the omitted derivative of such a value stays zero.
    std::string fault_message;

    /// Whether the factorization's own derivative omits `direction`.
    virtual Value is_omitted(Builder& b, ValueList arguments, ValueList factors, Value direction) const = 0;
    /// Whether the factors themselves have no derivative along `direction`, to within rounding.
    virtual Value is_degenerate(Builder& b, ValueList arguments, ValueList factors, Value direction) const = 0;
    /// The gradient, with respect to the arguments, of the coordinate along `direction`.
    virtual Values get_coordinate_gradient(Builder& b, ValueList arguments, ValueList factors,
                                           Value direction) const = 0;
    /// The factors at which to take the sample with the i32 index `sample`, followed by their tangents.
    virtual Values get_sample(Builder& b, ValueList factors, Value direction, Value sample) const = 0;
    /// Given the tangents of some values in each sample, returns each value's derivative along `direction`, or NaN if
    /// it has none. `is_ambiguous` marks the values that have none wherever the basis is arbitrary.
    virtual Values combine_samples(Builder& b, ValueList factors, Value direction, llvm::ArrayRef<Values> samples,
                                   llvm::ArrayRef<bool> is_ambiguous) const = 0;
};

/// Removes the removable singularities of the factorizations that `fn` calls, by l'Hôpital's rule. For each, it finds
/// the first values that combine all factors, and adds to them a zero whose derivative is the omitted term. The values
/// that `fn` computes do not change. Storing all factors with gradients faults at a singular point, because a later
/// kernel may combine them. `fn` is in SSA form, with other calls inlined.
Function correct_singularities(Function fn);

}  // namespace weft::ir::autodiff
