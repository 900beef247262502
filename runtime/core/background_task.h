#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace weft::runtime {

/// A compilation that runs on a pool of background threads, apart from the launch workers. `fork` and the exit of the
/// process wait for running tasks, so a task must not call the host.
class BackgroundTask {
public:
    explicit BackgroundTask(std::function<void()> work);
    /// Cancels the task if it has not started, and otherwise waits for it.
    ~BackgroundTask();
    BackgroundTask(const BackgroundTask&) = delete;
    BackgroundTask& operator=(const BackgroundTask&) = delete;

    bool is_done() const;
    /// Waits until the task is done, or for at most `timeout`.
    void wait_for(std::chrono::nanoseconds timeout) const;
    /// Runs the task on the calling thread, unless it has started.
    void try_run() const;
    /// Runs the task or waits for it, and throws what it threw.
    void finish() const;

    /// Whether any task is running, and so competes with launches for the cores.
    static bool is_any_running();

    struct State;

private:
    std::shared_ptr<State> state_;
};

}  // namespace weft::runtime
