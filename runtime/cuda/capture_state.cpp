#include "runtime/cuda/capture_state.h"

#include <atomic>

namespace weft::cuda {
namespace {

struct CaptureRegistry {
    std::mutex mutex;
    std::map<uint64_t, CaptureState*> states;
    std::atomic<int> own_count;
};

CaptureRegistry& get_capture_registry() {
    static CaptureRegistry& registry = *new CaptureRegistry;
    return registry;
}

}  // namespace

CaptureState& CaptureState::get(uint64_t capture_id, const std::shared_ptr<ReportChannel>& report_channel) {
    const std::scoped_lock lock(get_capture_registry().mutex);
    CaptureState*& state = get_capture_registry().states[capture_id];
    if (!state) state = new CaptureState(report_channel, true);
    return *state;
}

bool CaptureState::has_own_captures() { return get_capture_registry().own_count > 0; }

void CaptureState::register_capture(uint64_t capture_id) {
    const std::scoped_lock lock(get_capture_registry().mutex);
    get_capture_registry().states[capture_id] = this;
    if (!is_external) ++get_capture_registry().own_count;
}

void CaptureState::unregister_capture(uint64_t capture_id) const {
    if (is_external) return;
    const std::scoped_lock lock(get_capture_registry().mutex);
    get_capture_registry().own_count -= static_cast<int>(get_capture_registry().states.erase(capture_id));
}

void CaptureState::retain(std::shared_ptr<const void> resource) {
    const std::scoped_lock lock(mutex_);
    resources_.push_back(std::move(resource));
}

void CaptureState::add_child_channel(const std::shared_ptr<ReportChannel>& channel) {
    const std::scoped_lock lock(mutex_);
    if (!llvm::is_contained(child_channels_, channel)) child_channels_.push_back(channel);
}

std::vector<std::shared_ptr<ReportChannel>> CaptureState::get_child_channels() {
    const std::scoped_lock lock(mutex_);
    return child_channels_;
}

}  // namespace weft::cuda
