#include "runtime/core/profile.h"

#include <fmt/core.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <ranges>

#include "runtime/core/capture.h"
#include "runtime/core/fork.h"
#include "runtime/core/stopwatch.h"
#include "weft/files.h"

namespace weft {
namespace runtime {

class ProfileState {
public:
    struct Interval {
        ProfileEvent::Kind kind;
        std::string name;
        int host_thread;
        std::shared_ptr<const DeviceEvent> start, end;
    };

    ProfileState();
    ~ProfileState() { stop(); }
    ProfileState(const ProfileState&) = delete;
    ProfileState& operator=(const ProfileState&) = delete;

    void stop();
    /// These two need the registry's mutex.
    void add(const Interval& interval);
    const std::vector<ProfileEvent>& resolve();

private:
    /// Each device has its own clock, which the first of its events relates to the host's.
    struct Origin {
        std::shared_ptr<const DeviceEvent> event;
        double host_ms;
    };

    Stopwatch stopwatch_;
    std::map<const Device*, Origin> origins_;
    std::vector<Interval> unresolved_;
    std::vector<ProfileEvent> events_;
};

namespace {

/// A GPU's events are a limited resource, so they are turned into times in batches.
constexpr size_t max_unresolved_intervals = 4096;

struct ProfileRegistry {
    Mutex mutex;
    std::vector<ProfileState*> running;
};

ProfileRegistry& get_profile_registry() {
    static ProfileRegistry& registry = *new ProfileRegistry;
    return registry;
}

/// An operation that is part of another, such as the copy within a fill, is not counted twice.
thread_local bool is_in_scope = false;

}  // namespace

ProfileState::ProfileState() {
    const std::shared_ptr<const DeviceEvent> now = get_host_stream().record_event();
    origins_[&now->device] = {now, 0};
    const std::scoped_lock lock(get_profile_registry().mutex);
    get_profile_registry().running.push_back(this);
    ++ProfileScope::running_count;
}

void ProfileState::stop() {
    const std::scoped_lock lock(get_profile_registry().mutex);
    ProfileScope::running_count -= std::erase(get_profile_registry().running, this);
}

void ProfileState::add(const Interval& interval) {
    origins_.try_emplace(&interval.start->device, interval.start, stopwatch_.get_nanoseconds() / 1e6);
    unresolved_.push_back(interval);
    if (unresolved_.size() >= max_unresolved_intervals) resolve();
}

const std::vector<ProfileEvent>& ProfileState::resolve() {
    for (Interval& interval : std::exchange(unresolved_, {})) {
        const Device& device = interval.start->device;
        const Origin& origin = origins_.at(&device);
        events_.push_back({interval.kind, std::move(interval.name), device.name, interval.host_thread,
                           origin.host_ms + interval.start->milliseconds_since(*origin.event),
                           interval.end->milliseconds_since(*interval.start)});
    }
    return events_;
}

void ProfileScope::begin(Stream& stream) {
    if (is_in_scope || (!stream.device.is_host && find_capture(stream.device))) return;
    stream_ = &stream;
    start_ = stream.record_event();
    is_in_scope = true;
}

void ProfileScope::end() noexcept try {
    is_in_scope = false;
    const ProfileState::Interval interval{kind_, std::string(name_), gettid(), start_, stream_->record_event()};
    // Selecting code that exists already is no compilation.
    constexpr double min_compile_ms = 0.2;
    if (kind_ == ProfileEvent::Kind::Compile && interval.end->milliseconds_since(*start_) < min_compile_ms) return;
    const std::scoped_lock lock(get_profile_registry().mutex);
    for (ProfileState* profile : get_profile_registry().running) profile->add(interval);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next use of the device reports its failure.
}

}  // namespace runtime

namespace {

/// Profiles the whole process if WEFT_PROFILE names a file for the trace.
[[gnu::constructor]] void start_process_profile() {
    const char* const variable = std::getenv("WEFT_PROFILE");
    if (!variable || !*variable) return;
    static const std::string& path = *new std::string(variable);
    static const Profile& profile = *new Profile;
    static const pid_t process = getpid();
    std::atexit([] {
        if (getpid() != process) return;
        try {
            profile.stop();
            std::fputs(profile.table().c_str(), stderr);
            write_file(path, profile.chrome_trace());
        } catch (const Error& error) {
            fmt::print(stderr, "error: WEFT_PROFILE: {}\n", error.what());
        }
    });
}

}  // namespace

std::string to_string(ProfileEvent::Kind kind) {
    constexpr std::array names{"launch", "compile", "copy", "fill", "graph"};
    return names[std::to_underlying(kind)];
}

Profile::Profile() : Handle(std::make_shared<runtime::ProfileState>()) {}

void Profile::stop() const { state().stop(); }

std::vector<ProfileEvent> Profile::events() const {
    const std::scoped_lock lock(runtime::get_profile_registry().mutex);
    return state().resolve();
}

std::string Profile::table() const {
    struct Row {
        std::string label;
        int64_t count = 0;
        double total_ms = 0, max_ms = 0;
    };
    std::map<std::string, Row> rows_by_label;
    double total_ms = 0;
    for (const ProfileEvent& event : events()) {
        // Compilations share one row, since each happens once.
        const std::string label =
            fmt::format("{:<7} {}", event.device, event.kind == ProfileEvent::Kind::Compile ? "(compile)" : event.name);
        Row& row = rows_by_label.try_emplace(label, label).first->second;
        ++row.count;
        row.total_ms += event.duration_ms;
        row.max_ms = std::max(row.max_ms, event.duration_ms);
        total_ms += event.duration_ms;
    }
    auto rows = rows_by_label | std::views::values | std::ranges::to<std::vector>();
    std::ranges::stable_sort(rows, std::greater(), &Row::total_ms);
    std::string text = "  total ms   share    calls    mean us     max us  device  name\n";
    for (const Row& row : rows) {
        text += fmt::format("{:10.3f} {:6.1f}% {:8} {:10.1f} {:10.1f}  {}\n", row.total_ms,
                            total_ms > 0 ? 100 * row.total_ms / total_ms : 0, row.count, 1e3 * row.total_ms / row.count,
                            1e3 * row.max_ms, row.label);
    }
    return text;
}

std::string Profile::chrome_trace() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::json::OStream json(stream);
    json.array([&] {
        for (const ProfileEvent& event : events()) {
            json.value(llvm::json::Object{{"name", llvm::json::fixUTF8(event.name)},
                                          {"cat", to_string(event.kind)},
                                          {"ph", "X"},
                                          {"pid", event.device},
                                          {"tid", event.host_thread},
                                          {"ts", 1e3 * event.start_ms},
                                          {"dur", 1e3 * event.duration_ms}});
        }
    });
    return text;
}

}  // namespace weft
