#pragma once

#include "runtime/tape/write_tracker.h"

namespace weft::runtime {

/// Checkpointing for a tape with a memory budget. The steps form segments, and the tape keeps only a checkpoint of
/// each: the contents of its arrays before it. The backward pass restores the checkpoints from the last, records each
/// segment again, and runs its adjoints.
///
/// That takes the same time for segments of any length, so they are chosen for the least memory: whenever the
/// checkpoints take twice as much as a segment saves, neighboring segments merge. The budget does not affect this, so
/// the peak is exactly the least budget that the recording can meet.
///
/// To the tape's own tracker, each segment is one step that reads its arrays when it begins.
class Checkpoints {
public:
    Checkpoints(WriteTracker& tape_tracker, size_t budget) : outer_(tape_tracker), budget_(budget) {}

    /// Precedes the step with the index `index`, and returns the tracker that is to record it.
    WriteTracker& begin_step(const Step& step, size_t index);
    /// Follows that step, which has saved `saved_bytes` by itself.
    void end_step(const Step& step, size_t saved_bytes);

    /// Throws `ArgumentError` if the backward pass would exceed the budget.
    void require_within_budget() const;
    void run_backward(std::span<const std::unique_ptr<Step>> steps);
    /// The most memory that the backward pass will hold at a time.
    size_t get_peak_bytes() const;
    size_t get_budget() const { return budget_; }

private:
    struct Segment {
        size_t first_step = 0;
        /// What its steps save for their adjoints.
        size_t bytes = 0;
        /// False if running the previous segment again would not produce the contents that this one starts from.
        bool is_mergeable = false;
    };

    bool is_full(const Segment& segment) const { return segment.bytes >= segment_limit_; }
    void merge_segments();
    void reverse_segment(std::span<const std::unique_ptr<Step>> steps);

    WriteTracker& outer_;
    size_t budget_;
    std::vector<Segment> segments_;
    size_t segment_limit_ = 1;

    /// Measures what each step would save on a tape without a budget, and keeps none of it.
    std::shared_ptr<WriteTracker> inner_;
    /// The arrays that the last segment has used.
    ArraySet used_;
    size_t off_tape_write_count_ = 0;
    bool can_repeat_last_step_ = false;
};

}  // namespace weft::runtime
