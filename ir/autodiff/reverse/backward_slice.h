#pragma once

#include "ir/autodiff/analysis.h"
#include "ir/core/rewriter.h"

namespace weft::ir::autodiff {

/// Backward program slicing: the ops of a primal that must run to compute some of its values.
class BackwardSlice {
public:
    using IsGiven = llvm::function_ref<bool(const Op&)>;

    /// Slices within `scope`, which is a branch, a loop, or null for the whole function. The results of ops that
    /// satisfy `is_given` are inputs of the slice.
    BackwardSlice(const Analysis& analysis, const Op* scope, ValueList requested, IsGiven is_given);
    BackwardSlice() = default;

    bool has(Value value) const { return values_.contains(value.id); }
    bool has(const Op& op) const { return ops_.contains(&op); }

    /// The values that it uses and does not compute.
    Values outside, given;

private:
    llvm::DenseSet<uint32_t> values_;
    llvm::DenseSet<const Op*> ops_;
};

/// The values that the results of `op`, which has no regions, depend on.
ValueList get_inputs(const Op& op);

/// Copies a primal, or a slice of it, as ordinary IR.
class SliceCloner : public Rewriter {
public:
    SliceCloner(const Analysis& of, Builder& into) : Rewriter(of.fn, into), analysis(of) {}

protected:
    /// Emits an op that is in the slice, and binds those of its results that are.
    virtual void write(const Op& op);
    /// Called in the body of each loop that is written, before its ops.
    virtual void begin_iteration(const Op&, Value /*iteration*/) {}
    /// Emits the ops of a region whose parameters are bound.
    void write_ops(const Region& region);
    /// The positions of those values that are in the slice.
    llvm::SmallVector<size_t> kept(ValueList values) const;

    const Analysis& analysis;
    /// Null for everything, effects included.
    const BackwardSlice* slice = nullptr;

private:
    void write_branch(const Op& op);
    void write_loop(const Op& op);
};

/// The items at some positions.
Values select_values(ValueList values, llvm::ArrayRef<size_t> positions);

}  // namespace weft::ir::autodiff
