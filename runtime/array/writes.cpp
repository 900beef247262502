#include "runtime/array/writes.h"

#include "runtime/array/array.h"
#include "runtime/core/recorder.h"

namespace weft::runtime {

void before_overwrite(const Array& array, const Array* source, const Value* fill) {
    Device& device = *array.state().device;
    if (CaptureTarget* capture = find_capture(device); capture && !capture->is_deferring())
        return capture->add_write(array);
    if (Recorder* recorder = get_active_recorder()) recorder->before_overwrite(array, source, fill);
}

OverwriteScope::~OverwriteScope() {
    if (Recorder* recorder = get_active_recorder()) recorder->after_overwrite();
}

void add_host_pointer(const Array& array) {
    const ArrayState& state = require_strided_array(array, "take the address of");
    if (state.host_pointer_count) ++*state.host_pointer_count;
    Recorder* const recorder = active_capture || array.size() == 0 ? nullptr : get_active_recorder();
    if (recorder) recorder->before_host_access(array);
}

std::shared_ptr<void> share_data(const Array& array) {
    add_host_pointer(array);
    return {array.state().data(), [array](void*) {
                if (array.state().host_pointer_count) --*array.state().host_pointer_count;
            }};
}

bool copy_needs_gradients(const Array& source) {
    Recorder* const recorder = get_active_recorder();
    return recorder && recorder->copy_needs_gradients(source);
}

CaptureTarget* find_deferring_capture(const Array& array) {
    CaptureTarget* const capture = find_capture(*array.state().device);
    return capture && capture->is_deferring() ? capture : nullptr;
}

}  // namespace weft::runtime
