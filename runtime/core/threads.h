#pragma once

#include <filesystem>
#include <functional>

// What the runtime's thread pools need from the operating system.
namespace weft::runtime {

/// The number of cores that the process may use: its affinity mask, limited by the CPU quota of its cgroup.
int get_core_count();

/// The smallest CPU quota, in cores rounded up, of the cgroups that `membership` lists in the format of
/// /proc/self/cgroup, and of their ancestors. Returns `INT_MAX` if none has a quota.
int read_cgroup_quota(std::istream& membership, const std::filesystem::path& cgroup_root);

/// Starts a detached thread that has a stack of `thread_stack_bytes` and receives no asynchronous signals.
/// Returns false if the system has no resources for it.
bool start_thread(const char* name, std::function<void()> body);

constexpr size_t thread_stack_bytes = 16 << 20;

}  // namespace weft::runtime
