#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace weft::cli {

/// Runs tasks on one thread for each core. The destructor discards those that have not started.
class ThreadPool {
public:
    enum class Priority { Low, High };

    ThreadPool();
    ~ThreadPool();

    /// Tasks of one priority start in order. A task may submit others, but must not wait for them.
    template <class Task>
    auto submit(Priority priority, Task task) {
        std::packaged_task<decltype(task())()> packaged(std::move(task));
        auto result = packaged.get_future();
        enqueue(priority, std::move(packaged));
        return result;
    }

private:
    void enqueue(Priority priority, std::move_only_function<void()> task);
    void run_tasks(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any has_tasks_;
    std::deque<std::move_only_function<void()>> low_, high_;
    /// Last, so that the threads end before the rest is destroyed.
    std::vector<std::jthread> threads_;
};

}  // namespace weft::cli
