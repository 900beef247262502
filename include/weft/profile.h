#pragma once

#include <string>
#include <vector>

#include "weft/handle.h"

namespace weft {

namespace runtime {
class ProfileState;
}  // namespace runtime

struct ProfileEvent {
    enum class Kind { Launch, Compile, Copy, Fill, Graph };

    Kind kind;
    /// Such as "step (model.py:12)", "step.backward (model.py:12)" or "(copy)".
    std::string name;
    std::string device;
    /// The operating system's id of the host thread that made the call.
    int host_thread;
    /// From the start of the profile.
    double start_ms;
    double duration_ms;
};

/// Such as "launch".
WEFT_API std::string to_string(ProfileEvent::Kind kind);

/// Times the launches, compilations, copies and fills of every thread, from its construction until `stop`. A GPU's work
/// is timed on the GPU, and its graphs as a whole. Setting WEFT_PROFILE to a path profiles a whole process.
class WEFT_API Profile : public Handle<runtime::ProfileState> {
public:
    using Handle::Handle;
    Profile();

    void stop() const;

    /// These wait for the work that has been timed so far.
    std::vector<ProfileEvent> events() const;
    /// One row for each name and device, the most expensive first.
    std::string table() const;
    /// JSON for Perfetto and chrome://tracing.
    std::string chrome_trace() const;
};

}  // namespace weft
