#pragma once

#include "ir/autodiff/reverse/checkpoint_plan.h"

namespace weft::ir::autodiff {

/// Reverse-mode adjoint generation for one kernel and the functions that it calls.
class AdjointGenerator {
public:
    AdjointGenerator(const Request& request, bool fuses) : request_(request), fuses_(fuses) {}

    /// Applies the rules once to find the primal values that they use, and decides whether each is recomputed or saved.
    CheckpointPlan plan(const Analysis& analysis);
    /// The backward kernel's entry, which has the primal's parameters.
    Function write_entry(const Analysis& analysis, const CheckpointPlan& plan);
    /// The function's own gradient or a derived one, as `FunctionInfo::adjoint` describes it.
    FunctionRef get_gradient_function(const Function& callee);

private:
    class Writer;

    const Request& request_;
    bool fuses_;
    llvm::DenseMap<const Function*, FunctionRef> derived_;
};

}  // namespace weft::ir::autodiff
