#include "runtime/tape/checkpoints.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <ranges>

#include "runtime/core/errors.h"

namespace weft::runtime {
namespace {

/// Beside the checkpoints, the backward pass keeps the arrays' final contents, and a segment's first and last contents.
constexpr size_t extra_checkpoint_count = 3;

}  // namespace

WriteTracker& Checkpoints::begin_step(const Step& step, size_t index) {
    // Running a segment again would not repeat a write that is not on the tape.
    const bool has_off_tape_write =
        std::exchange(off_tape_write_count_, outer_.count_off_tape_writes()) != off_tape_write_count_;
    const bool is_mergeable = inner_ && can_repeat_last_step_ && !has_off_tape_write;
    if (!inner_) inner_ = WriteTracker::make(&outer_);
    if (!is_mergeable || is_full(segments_.back())) {
        while (outer_.get_saved_bytes() / 2 > segment_limit_) {
            segment_limit_ *= 2;
            merge_segments();
        }
        segments_.push_back({index, 0, is_mergeable});
        used_ = {};
        outer_.end_step({}, {});
    }
    std::vector<Array> first_used;
    llvm::copy_if(step.used, std::back_inserter(first_used), [&](const Array& array) { return used_.add(array); });
    outer_.require_unchanged(first_used);
    return *inner_;
}

void Checkpoints::end_step(const Step& step, size_t saved_bytes) {
    segments_.back().bytes += saved_bytes + inner_->discard_snapshots();
    can_repeat_last_step_ = step.can_run_again();
}

void Checkpoints::merge_segments() {
    std::vector<Segment> merged;
    std::vector<size_t> new_indices;
    for (const Segment& segment : segments_) {
        if (segment.is_mergeable && !is_full(merged.back())) {
            merged.back().bytes += segment.bytes;
        } else {
            merged.push_back(segment);
        }
        new_indices.push_back(merged.size() - 1);
    }
    outer_.merge_steps(new_indices);
    segments_ = std::move(merged);
}

size_t Checkpoints::get_peak_bytes() const {
    if (segments_.empty()) return 0;
    return outer_.get_saved_bytes() + extra_checkpoint_count * outer_.get_max_step_bytes() +
           std::ranges::max(segments_, {}, &Segment::bytes).bytes;
}

void Checkpoints::require_within_budget() const {
    const size_t peak_bytes = get_peak_bytes();
    if (peak_bytes <= budget_) return;
    const size_t unlimited_bytes =
        std::ranges::fold_left(segments_ | std::views::transform(&Segment::bytes), size_t{0}, std::plus());
    throw_argument_error(
        "the tape cannot meet its memory budget of {} bytes; this recording needs at least {}{}", budget_, peak_bytes,
        unlimited_bytes < peak_bytes ? fmt::format(", but saves only {} without a budget", unlimited_bytes) : "");
}

void Checkpoints::run_backward(std::span<const std::unique_ptr<Step>> steps) {
    inner_ = nullptr;
    outer_.rewind([&](size_t segment) {
        const size_t end = segment + 1 < segments_.size() ? segments_[segment + 1].first_step : steps.size();
        reverse_segment(steps.first(end).subspan(segments_[segment].first_step));
    });
}

void Checkpoints::reverse_segment(std::span<const std::unique_ptr<Step>> steps) {
    ArraySet written;
    for (const std::unique_ptr<Step>& step : steps) {
        for (const Array& array : step->written) written.add(array);
    }
    // Earlier segments may rely on the contents that this one starts from.
    run_and_restore(take_snapshots(written.all()), [&] {
        const std::shared_ptr<WriteTracker> tracker = WriteTracker::make(&outer_);
        std::vector<std::unique_ptr<Step>> repeated;
        for (const std::unique_ptr<Step>& step : steps) {
            Step& copy = *repeated.emplace_back(step->rebind(std::identity()));
            WriteTracker::before_write(copy.written, tracker.get());
            copy.run_again();
            tracker->trim();
            tracker->end_step(copy.used, copy.read_by_adjoint);
        }
        tracker->rewind([&](size_t index) { repeated[index]->run_backward(); });
    });
}

}  // namespace weft::runtime
