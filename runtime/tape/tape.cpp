#include "weft/tape.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>

#include "runtime/array/writes.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/captured_recording.h"
#include "runtime/tape/tape_state.h"

namespace weft {

using runtime::describe_array;
using runtime::recording_tape;
using runtime::throw_argument_error;

namespace {

/// During a graph capture, adds `work` to the graph and returns true.
bool add_to_capture(runtime::Command work) {
    if (runtime::active_capture) runtime::active_capture->add_dynamic_command(std::move(work));
    return runtime::active_capture != nullptr;
}

void require_backward_context() {
    if (runtime::active_tangents) {
        throw_argument_error(
            "a backward pass cannot propagate tangents; record the propagation on a tape for second derivatives");
    }
}

/// Zeroes a strided array whose write has been announced to the trackers.
void zero_announced(const Array& array) {
    const runtime::ArrayState& state = array.state();
    if (!state.device->is_host || !array.is_contiguous()) {
        array.zero();
    } else {
        state.device->stream().fill(state.data(), std::array{std::byte{0}}, array.size() * state.element_size());
    }
}

void apply_seeds(const runtime::WriteTracker& tracker, const std::vector<Seed>& seeds,
                 const runtime::WriteTracker::Gradients& gradients) {
    runtime::ArraySet given;
    std::vector<Array> seeded;
    for (const auto& [array, gradient] : seeds) {
        if (!runtime::is_differentiable(array))
            throw_argument_error("cannot seed {}: it has no gradients; create it with requires_grad",
                                 array.type().name());
        if (gradient.element() != array.element() || gradient.shape() != array.shape())
            throw_argument_error("{} cannot seed {}", describe_array(gradient), describe_array(array));
        const std::vector<Array> parts = runtime::get_strided_arrays(array);
        if (!parts.empty() && llvm::none_of(parts, [&](const Array& part) { return tracker.involves(part); }))
            throw_argument_error("cannot seed {}: nothing on the tape uses it", array.type().name());
        if (array.state().indices.empty()) seeded.append_range(runtime::get_strided_arrays(array.grad()));
        for (const Array& part : runtime::get_strided_arrays(gradient)) given.add(part);
    }

    const bool seeds_overlap_gradients =
        llvm::any_of(gradients.all, [&](const Array& each) { return given.overlaps_any(each); });
    std::vector<Array> values;
    values.reserve(seeds.size());
    for (const Seed& seed : seeds) values.push_back(seeds_overlap_gradients ? seed.gradient.clone() : seed.gradient);
    // What an earlier backward pass left in the gradients of outputs would count as seeds.
    for (const Array& output : gradients.outputs) {
        const auto is_output = [&](const Array& array) { return runtime::has_same_elements(array, output); };
        if (llvm::none_of(seeded, is_output)) zero_announced(output);
    }
    for (const auto [seed, value] : llvm::zip_equal(seeds, values)) seed.array.grad().copy_from(value);
}

/// Without `seeds`, the gradients' contents are the seeds.
void run_backward_pass(const Tape& handle, const std::vector<Seed>* seeds) {
    runtime::TapeState& tape = handle.state();
    const std::shared_ptr<runtime::WriteTracker>& tracker = tape.tracker;
    require_backward_context();
    tape.require_idle("run a tape backward");
    const runtime::PauseRecordingScope paused;
    tracker->verify();
    if (tape.checkpoints) tape.checkpoints->require_within_budget();
    const auto gradients = tracker->before_gradient_writes(tracker.get());
    if (seeds) apply_seeds(*tracker, *seeds, *gradients);
    tape.is_in_backward_pass = true;
    const llvm::scope_exit finish([&] { tape.is_in_backward_pass = false; });
    if (tape.checkpoints) return tape.checkpoints->run_backward(tape.steps);
    tracker->rewind([&](size_t step) { tape.steps[step]->run_backward(); });
}

}  // namespace

Recording::Recording(Tape tape, bool replays_append) : tape_(std::move(tape)) {
    tape_.state().require_recordable();
    if (!runtime::active_capture) {
        tape_.state().start_recording();
        return;
    }
    runtime::CapturedRecording::begin_section(*runtime::active_capture, tape_, replays_append);
    runtime::is_capturing_recording = true;
}

Recording::~Recording() {
    if (!std::exchange(runtime::is_capturing_recording, false)) {
        tape_.state().stop_recording();
    } else if (runtime::active_capture) {
        runtime::CapturedRecording::end_section(*runtime::active_capture, tape_);
    }
}

Tape::Tape() : Handle(std::make_shared<runtime::TapeState>()) {}

void Tape::record_adjoint(std::function<void()> adjoint, const std::vector<Array>& arrays) const {
    if (add_to_capture([=, *this] { record_adjoint(adjoint, arrays); })) return;
    state().require_idle("record on a tape");
    if (runtime::active_tangents) throw_argument_error("a custom adjoint of the host has no forward-mode derivative");
    const runtime::PauseRecordingScope paused;
    auto step = std::make_unique<runtime::CallbackStep>(std::move(adjoint), arrays);
    state().tracker->revalidate(step->used);
    state().record_step(std::move(step));
}

void Tape::append(const Tape& other) const {
    if (add_to_capture([=, *this] { append(other); })) return;
    state().require_idle("record on a tape");
    if (&other.state() == &state()) throw_argument_error("cannot append a tape to itself");
    const runtime::PauseRecordingScope paused;
    auto step = std::make_unique<runtime::CallbackStep>([other] { other.backward(); }, other.state().steps);
    state().tracker->revalidate(step->written);
    state().record_step(std::move(step));
}

bool Tape::uses(const Array& array) const {
    return llvm::any_of(runtime::get_strided_arrays(array),
                        [&](const Array& part) { return part.has_grad() && state().tracker->involves(part); });
}

void Tape::replace_gradients(const std::vector<std::pair<Array, Array>>& replacements) const {
    if (add_to_capture([=, *this] { replace_gradients(replacements); })) return;
    state().require_idle("replace the gradients of a tape");
    const runtime::PauseRecordingScope paused;
    state().repeatable_by.reset();
    runtime::replace_gradients(state(), replacements);
}

// A custom adjoint may drop the caller's handle, so these hold the tape.
void Tape::backward(const std::vector<Seed>& seeds) const {
    if (!add_to_capture([=, *this] { backward(seeds); })) run_backward_pass(Tape(*this), &seeds);
}

void Tape::backward() const {
    if (!add_to_capture([*this] { backward(); })) run_backward_pass(Tape(*this), nullptr);
}

void Tape::backward(const Array& loss) const {
    const Type element = loss.element();
    if (loss.size() != 1 || element.kind() != Type::Kind::Scalar || !is_float(element.scalar()))
        throw_argument_error("a loss is one float, not {}; give seeds for that", describe_array(loss));
    if (add_to_capture([=, *this] { backward(loss); })) return;
    require_backward_context();
    const runtime::PauseRecordingScope paused;
    const Array one = loss.device().zeros(element, loss.shape());
    one.fill(1);
    backward({{loss, one}});
}

std::vector<Diagnostic> Tape::get_warnings() const {
    const runtime::PauseRecordingScope paused;
    return runtime::find_blocked_gradients(state());
}

void Tape::zero() const {
    if (add_to_capture([*this] { zero(); })) return;
    const runtime::PauseRecordingScope paused;
    const auto gradients = state().tracker->before_gradient_writes(nullptr);
    std::ranges::for_each(gradients->all, zero_announced);
}

void Tape::reset() const {
    state().require_idle("reset a tape");
    zero();
    clear();
}

void Tape::clear() const {
    if (add_to_capture([*this] { clear(); })) return;
    state().require_idle("reset a tape");
    if (const auto recording = std::exchange(state().repeatable_by, {}).lock()) recording->retain_recording();
    state().tracker->exchange_contents({});
    state().steps.clear();
    if (state().checkpoints) set_memory_budget(state().checkpoints->get_budget());
}

void Tape::set_memory_budget(size_t bytes) const {
    if (!state().steps.empty()) throw_argument_error("cannot set the memory budget of a tape that is not empty");
    state().checkpoints.reset();
    if (bytes > 0) state().checkpoints.emplace(*state().tracker, bytes);
}

size_t Tape::saved_bytes() const {
    if (state().checkpoints) return state().checkpoints->get_peak_bytes();
    size_t bytes = state().tracker->get_saved_bytes();
    for (const std::unique_ptr<runtime::Step>& step : state().steps) bytes += step->get_saved_bytes();
    return bytes;
}

size_t Tape::scratch_bytes() const {
    size_t bytes = 0;
    for (const auto& [device, scratch] : state().scratch) bytes += scratch.size();
    return bytes;
}

void announce_write(const Array& array) {
    const runtime::PauseRecordingScope paused;
    runtime::before_overwrite(array);
}

std::shared_ptr<void> share_data(const Array& array) { return runtime::share_data(array); }

void Launch::run_adjoint() const {
    if (runtime::active_capture) {
        return runtime::active_capture->add_dynamic_command(
            [captured = Launch(std::make_shared<runtime::LaunchState>(state()))] { captured.run_adjoint(); });
    }
    require_backward_context();
    const runtime::PauseRecordingScope paused;
    runtime::LaunchState silent = state();
    LaunchOptions options = silent.kernel.options();
    options.output = [](std::string_view) {};
    silent.kernel = silent.kernel.with(options);
    runtime::Scratch scratch;
    runtime::TapedLaunch taped(std::move(silent), scratch);
    runtime::GradientArrays().add(taped);
    for (const Array& array : taped.used) {
        if (array.has_grad()) announce_write(array.grad());
    }
    taped.run_backward_alone();
}

void Launch::prepare_backward() const {
    runtime::Scratch scratch;
    runtime::translate_compile_errors([&] { runtime::TapedLaunch(state(), scratch).prepare(); });
}

}  // namespace weft
