#pragma once

#include "runtime/tape/checkpoints.h"
#include "runtime/tape/taped_launch.h"
#include "weft/error.h"

namespace weft::runtime {

class CapturedRecording;

struct TapeState {
    TapeState();

    std::shared_ptr<WriteTracker> tracker = WriteTracker::make();
    std::vector<std::unique_ptr<Step>> steps;
    std::map<Device*, Scratch> scratch;
    /// Only if the tape has a memory budget.
    std::optional<Checkpoints> checkpoints;
    std::atomic<bool> is_in_backward_pass = false;
    /// The graph's recording that has made all of `steps`, and can repeat them.
    std::weak_ptr<CapturedRecording> repeatable_by;
    /// During a repetition, the number of `steps` that have run.
    std::optional<size_t> repeated_step_count;

    /// Throws `ArgumentError` if this thread cannot start recording on the tape.
    void require_recordable() const;
    void start_recording();
    void stop_recording();
    /// During a repetition, announces the writes of the next step, and returns that step.
    Step& begin_repeated_step();
    /// Runs `launch` and appends its step.
    void record_launch(const LaunchState& launch);
    /// Appends a step that the caller runs, if it has a forward part.
    void record_step(std::unique_ptr<Step> step);
    /// Throws `ArgumentError` during the tape's backward pass. `action` completes "cannot ...".
    void require_idle(std::string_view action) const;
};

/// Makes launches and transfers report to tapes and tangents from now on.
void install_recorder();

/// Implements `Tape::replace_gradients`.
void replace_gradients(TapeState& tape, const std::vector<std::pair<Array, Array>>& replacements);

/// Implements `Tape::get_warnings`.
std::vector<Diagnostic> find_blocked_gradients(const TapeState& tape);

}  // namespace weft::runtime
