#pragma once

#include <llvm/ADT/MapVector.h>

#include "ir/autodiff/reverse/backward_slice.h"

namespace weft::ir::autodiff {

/// What one iteration of a loop saves, or what a thread saves outside loops. Offsets are in bytes.
struct Frame {
    Values saved;
    uint32_t bytes = 0;
    /// Frames follow one another at equal steps, unless each holds the handle of the one before it, here.
    std::optional<uint32_t> link;
    /// Where the frame around the loop holds the handle of its last frame if they are linked, and otherwise of its
    /// first. None if the first directly follows that frame.
    std::optional<uint32_t> anchor;
};

/// Checkpointing (the recompute-or-store decision): for each primal value that the adjoints use, whether the backward
/// kernel recomputes it or loads it. Every value that can be recomputed is, except the state of a loop that must be
/// reversed in order.
class CheckpointPlan {
public:
    /// `used` says, by value id, which values the adjoints use. Throws `CompileError` for one that can be neither
    /// recomputed nor saved.
    CheckpointPlan(const Analysis& analysis, std::vector<bool> used, LoopStackLayout layout);

    /// Whether the backward kernel has the value at hand throughout the adjoint of its region.
    bool is_needed(Value value) const { return needed_[value.id]; }
    /// Whether what is needed of an op's results is saved.
    bool is_saved(const Op& op) const {
        return analysis_.alias_classes.must_be_saved(op) || saved_loops_.contains(&op);
    }
    /// What computes the needed results of a branch or loop.
    const BackwardSlice& recomputation(const Op& op) const { return recomputations_.find(&op)->second; }
    /// If the adjoint of a loop runs in the loop's own order, what takes its state from one iteration to the next.
    const BackwardSlice* advance(const Op& loop) const;

    /// The frame of a loop, or the thread's for null, unless it needs none.
    const Frame* frame(const Op* loop) const;
    /// Where a value is in the frame of the innermost loop around it, if it is saved.
    std::optional<uint32_t> offset(Value value) const;
    /// All that is saved.
    Values saved() const;
    uint32_t get_max_loop_frame_bytes() const;
    /// Each frame is a whole number of words of this size, and no value lies across two.
    uint32_t word() const { return alignment_; }

    /// The alias classes that the backward kernel reads to recompute values.
    const llvm::DenseSet<const AliasClass*>& read_by_adjoint() const { return read_by_adjoint_; }

private:
    void plan(const Region& region);
    void plan_iterations(const Op& loop);
    void plan_results(const Op& op, ValueList requested);
    void need(ValueList values);
    void adopt(const BackwardSlice& slice, const Op& scope);
    void note_reads(const Op& op);
    void save(Value value, Location at);
    void lay_out(const Op* loop, const Region& body, LoopStackLayout layout);

    const Analysis& analysis_;
    std::vector<bool> needed_;
    std::vector<uint32_t> uses_;
    llvm::DenseSet<const Op*> saved_loops_;
    llvm::DenseMap<const Op*, BackwardSlice> recomputations_, advances_;
    llvm::MapVector<const Op*, Frame> frames_;
    llvm::DenseMap<uint32_t, uint32_t> offsets_;
    uint32_t alignment_ = 4;
    llvm::DenseSet<const AliasClass*> read_by_adjoint_;
};

}  // namespace weft::ir::autodiff
