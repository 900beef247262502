#include "runtime/core/background_task.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <semaphore>

#include "runtime/core/fork.h"
#include "runtime/core/threads.h"
#include "runtime/core/workers.h"

namespace weft::runtime {
namespace {

enum class Status { Pending, Running, Done };

std::atomic<int> running_count = 0;

}  // namespace

struct BackgroundTask::State {
    bool try_start() {
        Status expected = Status::Pending;
        return status.compare_exchange_strong(expected, Status::Running);
    }

    /// The loop reads `status` again, since ThreadSanitizer does not see the load by which `wait` returns.
    void wait_while_running() const {
        while (status == Status::Running) status.wait(Status::Running);
    }

    void try_run() {
        const ForkGuard guard;
        if (!try_start()) return;
        ++running_count;
        try {
            work();
        } catch (...) {
            error = std::current_exception();
        }
        --running_count;
        status = Status::Done;
        status.notify_all();
        completion.release();
    }

    std::function<void()> work;
    std::exception_ptr error;
    std::atomic<Status> status = Status::Pending;
    /// For timed waits, which an atomic lacks.
    std::binary_semaphore completion{0};
};

namespace {

/// Its threads end when it is empty.
class TaskQueue {
public:
    void push(std::weak_ptr<BackgroundTask::State> task) {
        const std::scoped_lock lock(mutex_);
        if (is_closed_) return;
        tasks_.push_back(std::move(task));
        const int max_threads = std::max(get_available_worker_count(0) - 1, 1);
        if (thread_count_ < max_threads && start_thread("weft-compile", [this] { serve(); })) ++thread_count_;
    }

    void close() {
        std::unique_lock lock(mutex_);
        is_closed_ = true;
        lock.unlock();
        for (int count; (count = thread_count_) > 0;) thread_count_.wait(count);
    }

    void forget_threads() { thread_count_ = 0; }

private:
    void serve() {
        // Launches have priority. On Linux this changes only the calling thread.
        std::ignore = nice(10);
        std::unique_lock lock(mutex_);
        while (!tasks_.empty() && !is_closed_) {
            const std::shared_ptr<BackgroundTask::State> task = tasks_.front().lock();
            tasks_.pop_front();
            lock.unlock();
            if (task) task->try_run();
            lock.lock();
        }
        --thread_count_;
        thread_count_.notify_all();
    }

    Mutex mutex_;
    std::deque<std::weak_ptr<BackgroundTask::State>> tasks_;
    std::atomic<int> thread_count_ = 0;
    bool is_closed_ = false;
};

TaskQueue& queue = *new TaskQueue;

[[gnu::constructor]] void reset_queue_on_fork() {
    pthread_atfork(nullptr, nullptr, [] { queue.forget_threads(); });
}

}  // namespace

BackgroundTask::BackgroundTask(std::function<void()> work) : state_(std::make_shared<State>(std::move(work))) {
    // Exit handlers run in reverse order, so the latest runs before the compiler's lazily built statics are destroyed.
    std::atexit([] { queue.close(); });
    queue.push(state_);
}

BackgroundTask::~BackgroundTask() {
    if (!state_->try_start()) state_->wait_while_running();
    state_->work = nullptr;
}

bool BackgroundTask::is_done() const { return state_->status == Status::Done; }

void BackgroundTask::wait_for(std::chrono::nanoseconds timeout) const {
    if (state_->completion.try_acquire_for(timeout)) state_->completion.release();
}

void BackgroundTask::try_run() const { state_->try_run(); }

void BackgroundTask::finish() const {
    try_run();
    state_->wait_while_running();
    if (state_->error) std::rethrow_exception(state_->error);
}

bool BackgroundTask::is_any_running() { return running_count.load(std::memory_order_relaxed) > 0; }

}  // namespace weft::runtime
