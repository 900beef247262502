// The worker pool, background tasks, CPU quotas and small stacks.

#include "runtime/core/threads.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <fstream>
#include <latch>
#include <sstream>
#include <thread>

#include "runtime/core/background_task.h"
#include "runtime/core/workers.h"
#include "tests/support/catch.h"
#include "weft/weft.h"

using namespace weft;

namespace {

/// Returns the wait status of a child process that exits with the result of `body`, or is killed if it hangs.
int run_in_child(const std::function<int()>& body) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(body());
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

Kernel compile_increment() {
    return compile(Device(), R"(
        @wp.kernel
        def k(counts: wp.array[int], total: wp.array[int]):
            wp.atomic_add(counts, wp.tid(), 1)
            total[0] += 1
    )")["k"];
}

}  // namespace

TEST_CASE("run_workers makes every call, from several threads and nested", "[cpu]") {
    std::atomic<int> call_count = 0;
    const auto run_nested = [&] {
        for (int round = 0; round < 200; ++round)
            runtime::run_workers(5, [&] { runtime::run_workers(3, [&] { ++call_count; }); });
    };
    {
        const std::jthread first(run_nested), second(run_nested);
    }
    CHECK(call_count == 2 * 200 * 5 * 3);
}

TEST_CASE("a background task runs once and reports its exception", "[cpu]") {
    std::atomic<int> call_count = 0;
    const runtime::BackgroundTask task([&] {
        ++call_count;
        throw std::runtime_error("failed");
    });
    task.try_run();
    CHECK_THROWS_WITH(task.finish(), "failed");
    CHECK(task.is_done());
    CHECK(call_count == 1);
}

TEST_CASE("the CPU quota is the smallest of the cgroup and its ancestors", "[cpu]") {
    const std::filesystem::path root =
        std::filesystem::temp_directory_path() / ("weft-cgroup-" + std::to_string(getpid()));
    const auto write = [&](const std::filesystem::path& name, const char* text) {
        create_directories((root / name).parent_path());
        std::ofstream(root / name) << text;
    };
    const auto read_quota = [&](const char* membership) {
        std::istringstream lines(membership);
        return runtime::read_cgroup_quota(lines, root);
    };
    write("cpu.max", "max 100000\n");
    write("pod/cpu.max", "250000 100000\n");
    write("pod/job/cpu.max", "800000 100000\n");
    write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write("cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
    write("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    CHECK(read_quota("0::/\n") == INT_MAX);
    CHECK(read_quota("0::/pod/job\n") == 3);
    CHECK(read_quota("5:memory:/pod\n4:cpu,cpuacct:/job\n") == 1);
    CHECK(read_quota("4:cpu,cpuacct:/absent\n") == INT_MAX);
    remove_all(root);
}

TEST_CASE("launches from several host threads lose no atomic update", "[cpu]") {
    constexpr int size = 4096, launch_count = 3000;
    const Array counts = Device().zeros<int>(size), total = Device().zeros<int>(1);
    const Kernel kernel = compile_increment();
    const auto launch_repeatedly = [&](const Array& target) {
        for (int n = 0; n < launch_count; ++n) kernel.launch(target.shape(), target, total);
    };
    {
        const std::jthread whole(launch_repeatedly, counts), reversed(launch_repeatedly, counts.slice(0, {.step = -1}));
    }
    CHECK((counts.to_vector<int>() == std::vector<int>(size, 2 * launch_count)));
    CHECK(total.to_vector<int>()[0] == 2 * size * launch_count);
}

TEST_CASE("a child of fork launches while its parent was launching and compiling", "[cpu]") {
    constexpr int size = 50'000;
    const Kernel kernel = compile_increment().with({.threads = 2});
    const Array counts = Device().zeros<int>(size), total = Device().zeros<int>(1);
    const std::jthread launcher([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) kernel.launch(size, counts, total);
    });
    for (int round = 0; round < 20; ++round) {
        CHECK(run_in_child([&] {
                  total.zero();
                  kernel.launch(size, counts, total);
                  return total.to_vector<int>()[0] == size ? 0 : 1;
              }) == 0);
    }
}

TEST_CASE("a child of fork has workers of its own", "[cpu]") {
    runtime::run_workers(2, [] {});
    CHECK(run_in_child([] {
              std::latch both_running(2);
              runtime::run_workers(2, [&] { both_running.arrive_and_wait(); });
              return 0;
          }) == 0);
}

TEST_CASE("a thread with a small stack compiles a deeply nested expression", "[cpu]") {
    static float result = 0;
    const auto compile_and_launch = [](void*) -> void* {
        const Array y = Device().array<float>({3});
        const std::string source =
            "import warp as wp\n@wp.kernel\ndef k(y: wp.array[float]):\n    y[0] = " + std::string(401, '-') + "y[0]\n";
        compile(Device(), source)["k"].launch(1, y);
        result = y.to_vector<float>()[0];
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 192 << 10);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, compile_and_launch, nullptr) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    CHECK(result == -3);
}
