// Routes launches and transfers to this thread's tangents and tape, and reports them to all other tapes.
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/tangent_state.h"
#include "runtime/tape/tape_state.h"

namespace weft::runtime {
namespace {

/// Looking for host writes in this many bytes takes little time beside a launch of `thread_count` threads.
size_t get_max_checked_bytes(int64_t thread_count) { return std::clamp<int64_t>(thread_count, 256, INT32_MAX) * 256; }

/// A launch that runs again from a checkpoint must repeat its results exactly.
LaunchState make_deterministic(const LaunchState& launch) {
    LaunchOptions options = launch.kernel.options();
    options.deterministic = true;
    LaunchState deterministic(launch.kernel.with(std::move(options)));
    deterministic.arguments = launch.arguments;
    deterministic.grid = launch.grid;
    return deterministic;
}

class TapeRecorder final : public Recorder {
public:
    bool is_active() override {
        return recording_tape || active_tangents || is_capturing_recording || WriteTracker::is_any_active();
    }

    bool run_launch(const LaunchState& launch) override {
        if (recording_tape && recording_tape->checkpoints && !launch.kernel.options().deterministic)
            return run_launch(make_deterministic(launch));
        if (active_tangents) {
            llvm::SaveAndRestore<TangentState*> paused(active_tangents, nullptr);
            const auto run = [&](const LaunchState& derived) {
                if (!run_launch(derived)) derived.run(*derived.variant.executable, derived.dispatch());
            };
            return run_tangent_launch(*paused.get(), launch, run) || run_launch(launch);
        }
        if (recording_tape && recording_tape->repeated_step_count) {
            TapeState& tape = *recording_tape;
            const PauseRecordingScope paused;
            return static_cast<TapedLaunch&>(tape.begin_repeated_step()).run_forward(), true;
        }
        if (recording_tape) return recording_tape->record_launch(launch), true;
        const std::vector<Array> written = get_written_arrays(launch);
        std::vector<Array> used;
        if (llvm::any_of(written, is_differentiable)) {
            for (const std::vector<Array>& buffer : get_launch_buffers(launch)) used.append_range(buffer);
        }
        WriteTracker::before_write(written, nullptr, used);
        return false;
    }

    void before_overwrite(const Array& array, const Array* source, const Value* fill) override {
        llvm::SaveAndRestore<TangentState*> paused(active_tangents, nullptr);
        if (paused.get()) transfer_tangents(*paused.get(), array, source);
        if (!recording_tape) {
            return WriteTracker::before_write(get_strided_arrays(array), nullptr,
                                              source ? get_strided_arrays(*source) : std::vector<Array>());
        }
        TapeState& tape = *recording_tape;
        const PauseRecordingScope unrecorded;
        if (tape.repeated_step_count) {
            tape.begin_repeated_step();
            return;
        }
        tape.record_step(std::make_unique<TransferStep>(array, source ? std::optional(*source) : std::nullopt,
                                                        fill ? std::optional(*fill) : std::nullopt));
    }

    void after_overwrite() noexcept override {
        if (active_tangents) active_tangents->guard.after_write();
    }

    void before_host_access(const Array& array) override {
        for (const Array& part : active_tangents ? active_tangents->find_arrays(array) : std::vector<Array>())
            active_tangents->guard.watch(part);
        const PauseRecordingScope paused;
        WriteTracker::before_host_access(array);
    }

    bool copy_needs_gradients(const Array& source) override {
        if (recording_tape || is_capturing_recording) return is_differentiable(source);
        if (!active_tangents) return false;
        // Gradients make the parallel primitives use their differentiable kernels.
        return llvm::any_of(get_strided_arrays(source),
                            [](const Array& part) { return active_tangents->has_tangent(part); });
    }
};

}  // namespace

void install_recorder() {
    // Never destroyed, so that a host's static objects may use Weft in their destructors.
    static auto& recorder = *new TapeRecorder;
    installed_recorder = &recorder;
}

TapeState::TapeState() { install_recorder(); }

void TapeState::require_idle(std::string_view action) const {
    if (is_in_backward_pass) throw_argument_error("cannot {} during its backward pass", action);
}

void TapeState::require_recordable() const {
    if (recording_tape || is_capturing_recording)
        throw_argument_error("this thread is recording already, and recordings do not nest");
    require_idle("record on a tape");
}

void TapeState::start_recording() {
    tracker->set_recording_thread(std::this_thread::get_id());
    recording_tape = this;
}

void TapeState::stop_recording() {
    tracker->set_recording_thread({});
    recording_tape = nullptr;
}

Step& TapeState::begin_repeated_step() {
    Step& step = *steps.at((*repeated_step_count)++);
    WriteTracker::before_write(step.written, tracker.get());
    return step;
}

void TapeState::record_step(std::unique_ptr<Step> step) {
    repeatable_by.reset();
    tracker->begin_step(*step, get_max_checked_bytes(step->used.empty() ? 0 : step->used.front().size()));
    WriteTracker& recorder = checkpoints ? checkpoints->begin_step(*step, steps.size()) : *tracker;
    // The writes of a callback's step have been made already.
    if (!dynamic_cast<CallbackStep*>(step.get())) WriteTracker::before_write(step->written, &recorder);
    recorder.end_step(step->used, step->read_by_adjoint);
    if (checkpoints) checkpoints->end_step(*step, 0);
    steps.push_back(std::move(step));
}

void TapeState::record_launch(const LaunchState& launch) {
    const PauseRecordingScope paused;
    repeatable_by.reset();
    auto step = std::make_unique<TapedLaunch>(launch, scratch[launch.kernel.state().device]);
    step->save_sparse_reads(
        [&](const Array& array) { return array.state().is_host_writable() || tracker->has_snapshot(array); });
    const size_t max_checked_bytes = get_max_checked_bytes(count_threads(launch));
    tracker->begin_step(*step, max_checked_bytes);
    WriteTracker& recorder = checkpoints ? checkpoints->begin_step(*step, steps.size()) : *tracker;
    WriteTracker::before_write(step->written, &recorder);
    try {
        step->run_forward();
    } catch (...) {
        tracker->invalidate(step->written);
        throw;
    }
    recorder.trim();
    // A host write to an output would interrupt its gradient. A launch without an adjoint gains one if an output is
    // later given gradients.
    std::vector<Array> watched = step->has_adjoint() ? step->written : step->used;
    std::erase_if(watched, [&](const Array& array) {
        return !is_differentiable(array) || MemoryRange(array).size() > max_checked_bytes;
    });
    recorder.end_step(step->used, step->read_by_adjoint, watched);
    if (checkpoints) {
        checkpoints->end_step(*step, step->get_saved_bytes());
        step->discard_saved_values();
    }
    steps.push_back(std::move(step));
}

}  // namespace weft::runtime
