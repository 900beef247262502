#include "runtime/core/threads.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <pthread.h>
#include <sched.h>

#include <climits>
#include <csignal>
#include <fstream>
#include <memory>

namespace weft::runtime {
namespace {

/// Version 2 of cgroups has the quota and its period in one file, and version 1 in two. No limit is "max" or -1.
int read_directory_quota(const std::filesystem::path& directory) {
    int64_t quota = 0, period = 0;
    if (!(std::ifstream(directory / "cpu.max") >> quota >> period)) {
        std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
        std::ifstream(directory / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? std::min<int64_t>(llvm::divideCeil(quota, period), INT_MAX) : INT_MAX;
}

}  // namespace

int read_cgroup_quota(std::istream& membership, const std::filesystem::path& cgroup_root) {
    int quota = INT_MAX;
    for (std::string line; std::getline(membership, line);) {
        const auto [controllers, path] = llvm::StringRef(line).split(':').second.split(':');
        if (!controllers.empty() && !llvm::is_contained(llvm::split(controllers, ','), "cpu")) continue;
        std::filesystem::path directory = cgroup_root / controllers.str();
        quota = std::min(quota, read_directory_quota(directory));
        for (const std::filesystem::path& component : std::filesystem::path(path.str()).relative_path())
            quota = std::min(quota, read_directory_quota(directory /= component));
    }
    return quota;
}

int get_core_count() {
    std::array<cpu_set_t, 8> affinity{};
    sched_getaffinity(0, sizeof affinity, affinity.data());
    std::ifstream membership("/proc/self/cgroup");
    return std::clamp(CPU_COUNT_S(sizeof affinity, affinity.data()), 1,
                      read_cgroup_quota(membership, "/sys/fs/cgroup"));
}

bool start_thread(const char* name, std::function<void()> body) {
    using Body = std::function<void()>;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, thread_stack_bytes);
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int synchronous : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF}) sigdelset(&blocked, synchronous);
    pthread_attr_setsigmask_np(&attributes, &blocked);

    const auto enter = [](void* argument) -> void* {
        (*std::unique_ptr<Body>(static_cast<Body*>(argument)))();
        return nullptr;
    };
    auto argument = std::make_unique<Body>(std::move(body));
    pthread_t thread;
    const bool has_started = pthread_create(&thread, &attributes, enter, argument.get()) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_started) return false;
    std::ignore = argument.release();
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}

}  // namespace weft::runtime
