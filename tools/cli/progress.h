#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace weft::cli {

/// A status line with the launch count and elapsed time. It appears after a second, if standard error is a terminal.
class Progress {
public:
    Progress(std::string kernel, int launches);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    void advance() { ++done_; }
    /// Erases the status line and prints `text` to standard output.
    void print(std::string_view text);

private:
    void tick();
    void erase();

    const std::string kernel_;
    const int launches_;
    std::atomic<int> done_ = 0;

    std::mutex mutex_;
    std::condition_variable wake_;
    bool is_finished_ = false;
    bool is_shown_ = false;
    bool is_mid_line_ = false;
    std::thread ticker_;
};

}  // namespace weft::cli
