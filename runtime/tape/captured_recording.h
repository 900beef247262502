#pragma once

#include "runtime/core/capture.h"
#include "runtime/tape/tape_state.h"
#include "weft/tape.h"

namespace weft::runtime {

/// What one graph records on one tape, in one or more *sections*.
///
/// If the commands from the first section to the last are the same in each replay, so are the steps and the ranges that
/// the tape saves. Later replays then *repeat* the recording of an earlier one: they run its steps and refresh its
/// snapshots, and do not track writes again.
class CapturedRecording : public std::enable_shared_from_this<CapturedRecording> {
public:
    /// These add the commands that begin and end a section on `tape` to `capture`.
    static void begin_section(CaptureTarget& capture, const Tape& tape, bool replays_append);
    static void end_section(CaptureTarget& capture, const Tape& tape) noexcept;

    CapturedRecording(Tape tape, bool replays_append, size_t dynamic_command_count);

    /// Takes the recording from the tape, which is being cleared, to repeat it later.
    void retain_recording();

private:
    struct RetainedRecording {
        std::vector<std::unique_ptr<Step>> steps;
        WriteTracker::Contents contents;
    };

    void enter_section(int section);
    void leave_section(int section);
    void start_replay();
    void finish_replay();
    void abort_replay();

    const Tape tape_;
    const bool replays_append_;
    const size_t first_dynamic_command_count_;
    int section_count_ = 0;
    bool is_static_ = true;
    /// A trimmed snapshot depends on the data, and so cannot be repeated.
    bool trims_snapshots_ = true;
    bool is_replaying_ = false;
    std::optional<RetainedRecording> retained_;
};

}  // namespace weft::runtime
