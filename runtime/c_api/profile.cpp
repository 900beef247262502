#include "weft/profile.h"

#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_profile : runtime::CHandle<Profile> {
    using CHandle::CHandle;
    std::string table, chrome_trace;
    /// Each with the name of its kind.
    std::vector<std::pair<ProfileEvent, std::string>> events;
};

weft_status weft_profile_start(weft_profile** profile) {
    return create_object(profile, [] { return Profile(); });
}

weft_status weft_profile_stop(weft_profile* profile, const char** table, const char** chrome_trace) {
    return catch_errors([&] {
        const Profile& stopped = unwrap(profile);
        stopped.stop();
        profile->events.clear();
        for (const ProfileEvent& event : stopped.events()) profile->events.emplace_back(event, to_string(event.kind));
        if (table) *table = (profile->table = stopped.table()).c_str();
        if (chrome_trace) *chrome_trace = (profile->chrome_trace = stopped.chrome_trace()).c_str();
    });
}

bool weft_profile_get_event(const weft_profile* profile, size_t index, weft_profile_event* event) {
    if (!profile || !event || index >= profile->events.size()) return false;
    const auto& [from, kind] = profile->events[index];
    *event = {kind.c_str(), from.name.c_str(), from.device.c_str(), from.host_thread, from.start_ms, from.duration_ms};
    return true;
}
