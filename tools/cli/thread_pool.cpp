#include "tools/cli/thread_pool.h"

namespace weft::cli {

ThreadPool::ThreadPool() {
    for (unsigned index = 0; index < std::max(std::thread::hardware_concurrency(), 1U); ++index)
        threads_.emplace_back([this](const std::stop_token& stop) { run_tasks(stop); });
}

ThreadPool::~ThreadPool() {
    for (std::jthread& thread : threads_) thread.request_stop();
}

void ThreadPool::enqueue(Priority priority, std::move_only_function<void()> task) {
    const std::scoped_lock lock(mutex_);
    (priority == Priority::High ? high_ : low_).push_back(std::move(task));
    has_tasks_.notify_one();
}

void ThreadPool::run_tasks(const std::stop_token& stop) {
    while (true) {
        std::unique_lock lock(mutex_);
        has_tasks_.wait(lock, stop, [&] { return !high_.empty() || !low_.empty(); });
        if (stop.stop_requested()) return;
        auto& queue = high_.empty() ? low_ : high_;
        std::move_only_function<void()> task = std::move(queue.front());
        queue.pop_front();
        lock.unlock();
        task();
    }
}

}  // namespace weft::cli
