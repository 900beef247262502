#include "runtime/tape/captured_recording.h"

#include "runtime/core/recorder.h"

namespace weft::runtime {
namespace {

/// A recording gives up trimming to become repeatable, if that takes at most this much more memory.
constexpr size_t max_untrimmed_bytes = 64 << 20;

}  // namespace

void CapturedRecording::begin_section(CaptureTarget& capture, const Tape& tape, bool replays_append) {
    capture.begin_deferring("recording on a tape");
    std::shared_ptr<CapturedRecording>& recording = capture.recordings[&tape.state()];
    if (!recording) {
        recording = std::make_shared<CapturedRecording>(tape, replays_append, capture.dynamic_command_count);
        capture.failure_handlers.emplace_back([recording] { recording->abort_replay(); });
    }
    capture.add_host_command([recording, section = recording->section_count_] { recording->enter_section(section); });
}

void CapturedRecording::end_section(CaptureTarget& capture, const Tape& tape) noexcept {
    const std::shared_ptr<CapturedRecording> recording = capture.recordings.lookup(&tape.state());
    if (!recording) return;
    recording->is_static_ = capture.dynamic_command_count == recording->first_dynamic_command_count_;
    capture.add_host_command([recording, section = recording->section_count_++] { recording->leave_section(section); });
    capture.end_deferring();
}

CapturedRecording::CapturedRecording(Tape tape, bool replays_append, size_t dynamic_command_count)
    : tape_(std::move(tape)), replays_append_(replays_append), first_dynamic_command_count_(dynamic_command_count) {}

void CapturedRecording::retain_recording() {
    TapeState& tape = tape_.state();
    retained_.emplace(std::exchange(tape.steps, {}), tape.tracker->exchange_contents({}));
}

void CapturedRecording::enter_section(int section) {
    tape_.state().require_recordable();
    if (section == 0 && !replays_append_) start_replay();
    is_replaying_ = true;
    tape_.state().start_recording();
}

void CapturedRecording::leave_section(int section) {
    tape_.state().stop_recording();
    if (section + 1 < section_count_) return;
    is_replaying_ = false;
    if (!replays_append_) finish_replay();
}

void CapturedRecording::start_replay() {
    TapeState& tape = tape_.state();
    tape_.clear();
    std::optional<RetainedRecording> retained = std::exchange(retained_, std::nullopt);
    if (!retained || tape.checkpoints || active_tangents) return tape.tracker->set_trimming(trims_snapshots_);
    tape.steps = std::move(retained->steps);
    tape.tracker->exchange_contents(std::move(retained->contents));
    tape.tracker->begin_repetition();
    tape.repeated_step_count = 0;
}

void CapturedRecording::finish_replay() {
    TapeState& tape = tape_.state();
    if (std::exchange(tape.repeated_step_count, std::nullopt)) {
        tape.tracker->end_repetition();
    } else if (!is_static_ || tape.checkpoints || active_tangents) {
        return;
    } else if (const size_t trimmed_bytes = tape.tracker->get_trimmed_bytes(); trimmed_bytes > 0) {
        trims_snapshots_ = trimmed_bytes > max_untrimmed_bytes;
        return;
    }
    tape.tracker->mark_repeatable();
    tape.repeatable_by = weak_from_this();
}

void CapturedRecording::abort_replay() {
    if (!std::exchange(is_replaying_, false)) return;
    TapeState& tape = tape_.state();
    if (recording_tape == &tape) tape.stop_recording();
    if (!std::exchange(tape.repeated_step_count, std::nullopt)) return;
    tape.tracker->end_repetition();
    tape_.clear();
}

}  // namespace weft::runtime
