#pragma once

#include "ir/autodiff/alias_classes.h"

namespace weft::ir::autodiff {

/// Activity analysis: a float is active if it both depends on a value with a gradient and flows into one. The
/// parameters and results of a function other than a kernel's entry count as having gradients.
class Activity {
public:
    /// Throws `CompileError` where a gradient would flow through an op that has none.
    Activity(const Primal& primal, const AliasClasses& alias_classes, bool is_entry);

    bool is_active(Value value) const { return is_varied_[value.id] && is_useful_[value.id]; }
    bool any_active(ValueList values) const;
    /// Whether the op, or one in its regions, has an adjoint.
    bool has_adjoint(const Op& op) const { return with_adjoint_.contains(&op); }
    /// Whether `op` is a rule call whose custom gradient receives the gradients of arrays, which it may read and write.
    bool passes_gradients(const Op& op) const;

private:
    void connect(const Op& op);
    void connect_call(const Op& op);
    /// Connects each of `inputs` to each of `outputs`, through one new node.
    void connect_all(ValueList inputs, ValueList outputs, bool is_always_active);
    void flow(Value from, Value to);
    bool mark_adjoints(const Region& region);
    void reject_lost_gradients(const Op& op) const;

    const Primal& primal_;
    const AliasClasses& alias_classes_;
    /// Data-flow edges between value ids. Ids past the last value represent calls and matrix products.
    std::vector<std::pair<uint32_t, uint32_t>> edges_;
    std::vector<bool> is_varied_, is_useful_;
    llvm::DenseSet<const Op*> with_adjoint_;
};

}  // namespace weft::ir::autodiff
