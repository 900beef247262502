#pragma once

#include "ir/autodiff/reverse/checkpoint_plan.h"
#include "ir/autodiff/workspace.h"

namespace weft::ir::autodiff {

/// The stack of saved loop states: reads and writes frames for a derived kernel. A frame is identified by an i32
/// handle, which is its first row or its first unit of the pool.
class LoopStack {
public:
    LoopStack(Builder& into, const Analysis& analysis, const CheckpointPlan& plan, const Request& request);

    /// Makes `handle` the current frame of `loop`.
    void enter(const Op& loop, Value handle) { handles_[&loop] = handle; }
    /// The handle of a loop's first frame, if it has no anchor.
    Value first_after_parent(const Op& loop) const;
    const Op* parent(const Op& loop) const { return analysis_.loop_at(analysis_.owner(loop)); }

    /// Accesses `offset` in the current frame of `loop`, or in the thread's frame if `loop` is null.
    Value read(const Op* loop, uint32_t offset, Scalar type) const;
    void write(const Op* loop, uint32_t offset, Value value) const;
    /// Those of `values` that are saved, in runs whose slots are consecutive.
    llvm::SmallVector<Values, 1> find_saved_runs(ValueList values) const;
    /// Accesses the slots of one such run.
    Values read(ValueList run) const;
    void write(ValueList run, ValueList values) const;

    const WorkspaceTerms workspace;

private:
    Value address(const Op* loop, Value offset, Scalar type) const;
    /// Emits a loop that copies between the slots of `run` and `buffer`, which holds its values in order.
    void copy_run(ValueList run, Value buffer, bool is_write) const;

    Builder& b;
    const Analysis& analysis_;
    const CheckpointPlan& plan_;
    const Request& request_;
    llvm::DenseMap<const Op*, Value> handles_;
};

}  // namespace weft::ir::autodiff
