#pragma once

#include "ir/core/builder.h"

// Sums of derivatives in which the null `Value` stands for zero. Second derivatives differentiate the emitted code, so
// it never branches on a derivative being zero where the partial derivative is finite.
namespace weft::ir::autodiff {

/// Returns `value`, or the null `Value` if it is a constant zero.
inline Value drop_zero(const Builder& b, Value value) {
    const std::optional<Constant> constant = value ? b.function().constant(value) : std::nullopt;
    return constant && constant->as_float() == 0 ? Value{} : value;
}

/// Returns `value` as `type`, with a constant zero for the null `Value`.
inline Value materialize(Builder& b, Value value, Scalar type) { return value ? b.convert(value, type) : b.zero(type); }

/// Adds `term` to `sum`.
inline void accumulate(Builder& b, Value& sum, Value term) {
    if (drop_zero(b, term)) sum = sum ? b.add(sum, term) : term;
}

/// Adds the product of `tangent` and `factor` to `sum`.
inline void accumulate_product(Builder& b, Value& sum, Value tangent, Value factor) {
    if (!sum) return accumulate(b, sum, b.mul(tangent, factor));
    sum = b.apply(Opcode::Fma, {tangent, factor, sum});
}

}  // namespace weft::ir::autodiff
