#pragma once

#include "ir/core/builder.h"

namespace weft::ir::autodiff {

/// The type in which the adjoints and tangents of a float of `type` are computed.
constexpr Scalar get_derivative_type(Scalar type) { return is_half(type) ? Scalar::F32 : type; }

/// Receives the partial derivatives of an arithmetic op's result with respect to its operands. Reverse mode multiplies
/// them by the result's adjoint, and forward mode by the operands' tangents.
class PartialVisitor {
public:
    using Partial = llvm::function_ref<Value()>;

    virtual ~PartialVisitor() = default;

    /// The value of the op's operand or result `primal` where the partial derivatives are emitted. It is requested
    /// only if a partial derivative uses it, since reverse mode may have to save it.
    virtual Value get_primal(Value primal) = 0;
    /// The partial derivative with respect to `operand` is 1, or -1 if `is_negated`.
    virtual void add_unit(Value operand, bool is_negated) = 0;
    /// The result is `if_true` where `condition` holds, and `if_false` elsewhere.
    virtual void add_choice(Value condition, Value if_true, Value if_false) = 0;
    /// `partial` emits the partial derivative. If `is_unbounded`, it can be infinite where the operands are finite.
    virtual void add_scaled(Value operand, Partial partial, bool is_unbounded) = 0;
};

/// The differentiation rules of the arithmetic ops, for both modes. The result of `op`, an op of `fn`, is a float.
void visit_partials(Builder& b, const Function& fn, const Op& op, PartialVisitor& visitor);

}  // namespace weft::ir::autodiff
