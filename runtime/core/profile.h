#pragma once

#include <atomic>

#include "runtime/core/backend.h"
#include "weft/profile.h"

namespace weft::runtime {

/// Times the work that is queued on a stream during its lifetime, for each running `Profile`.
class ProfileScope {
public:
    /// `name` must outlive the scope.
    ProfileScope(ProfileEvent::Kind kind, std::string_view name, Stream& stream) : kind_(kind), name_(name) {
        if (is_profiling()) begin(stream);
    }
    ~ProfileScope() {
        if (start_) end();
    }
    ProfileScope(const ProfileScope&) = delete;
    ProfileScope& operator=(const ProfileScope&) = delete;

    static bool is_profiling() { return running_count.load(std::memory_order_relaxed) > 0; }

    static inline std::atomic<int> running_count = 0;

private:
    void begin(Stream& stream);
    void end() noexcept;

    ProfileEvent::Kind kind_;
    std::string_view name_;
    Stream* stream_ = nullptr;
    std::shared_ptr<const DeviceEvent> start_;
};

/// The CPU's events are the host's clock.
inline Stream& get_host_stream() { return cpu_backend().device(0).default_stream(); }

}  // namespace weft::runtime
