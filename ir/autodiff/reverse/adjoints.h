#pragma once

#include "ir/autodiff/analysis.h"
#include "ir/autodiff/partials.h"

namespace weft::ir::autodiff {

/// A sum of contributions to a value's gradient. Those of halves are kept in f32.
struct Adjoint {
    /// None if it is surely zero.
    Value value;
    /// Whether the adjoint may be zero because the value was not used. A zero adjoint times an infinite or NaN partial
    /// derivative must then give zero.
    bool is_masked = true;

    explicit operator bool() const { return static_cast<bool>(value); }
};

/// The adjoints of a primal's values while a backward function is built, and what the rules work with.
class Adjoints {
public:
    /// `value_of` maps a value of the primal to the corresponding value of the backward function.
    Adjoints(const Analysis& of, Builder& into, bool fuses, llvm::function_ref<Value(Value)> value_of)
        : analysis(of), b(into), primal(value_of), fuses_(fuses), sums_(of.fn.value_count()) {}

    const Analysis& analysis;
    Builder& b;
    const llvm::function_ref<Value(Value)> primal;

    Adjoint& operator[](Value of) { return sums_[of.id]; }
    bool is_active(Value value) const { return analysis.activity.is_active(value); }
    /// The adjoint as a value, even if it is zero.
    Value value(Value of);

    /// `add` and `add_product` do nothing unless `to` is active.
    void add(Value to, Adjoint amount);
    void add_product(Value to, Adjoint amount, llvm::function_ref<Value()> partial);

private:
    bool fuses_;
    std::vector<Adjoint> sums_;
};

/// The rule of an arithmetic op or a matrix product with a result that has an adjoint.
void reverse_arithmetic(Adjoints& adjoints, const Op& op);

/// The rule of a load, store or atomic that has an adjoint.
void reverse_access(Adjoints& adjoints, const Op& op);

/// Sets the gradients of a local back to zero, for the iteration before.
void reverse_local(Adjoints& adjoints, const Op& op);

/// The rule of a call, by the gradient function that `FunctionInfo::adjoint` describes.
void reverse_call(Adjoints& adjoints, const Op& op, const FunctionRef& gradient);

}  // namespace weft::ir::autodiff
