// `Tape::relinearize`, on which implicit differentiation relies.
#include <llvm/ADT/STLExtras.h>

#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/tape_state.h"
#include "weft/tape.h"

namespace weft {

void Tape::relinearize(const std::vector<Array>& arrays) const {
    if (runtime::active_capture)
        return runtime::active_capture->add_dynamic_command([=, *this] { relinearize(arrays); });
    runtime::TapeState& tape = state();
    tape.require_idle("record on a tape");
    tape.repeatable_by.reset();
    const runtime::PauseRecordingScope paused;
    for (const Array& array : arrays) {
        for (const Array& part : runtime::get_strided_arrays(array)) {
            if (!tape.tracker->is_changed_off_tape(part)) continue;
            runtime::ArraySet changed;
            changed.add(part);
            const auto is_changed = [&](const Array& other) { return changed.overlaps_any(other); };
            size_t first_step = tape.steps.size();
            for (; first_step > 0; --first_step) {
                runtime::Step& step = *tape.steps[first_step - 1];
                if (llvm::none_of(step.used, is_changed)) continue;
                if (llvm::any_of(step.written, is_changed) || dynamic_cast<runtime::CallbackStep*>(&step)) break;
                if (tape.checkpoints) {
                    runtime::throw_argument_error(
                        "{} read {} before it was changed off the tape, which a tape with a memory budget cannot "
                        "follow",
                        step.describe(), runtime::describe_array(part));
                }
                if (auto* launch = dynamic_cast<runtime::TapedLaunch*>(&step)) launch->mark_inputs_changed();
            }
            if (!tape.checkpoints) tape.tracker->backdate_writes(part, first_step);
        }
    }
}

}  // namespace weft
