#include "tools/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "tools/console.h"

namespace weft::cli {

Progress::Progress(std::string kernel, int launches) : kernel_(std::move(kernel)), launches_(launches) {
    if (isatty(STDERR_FILENO)) ticker_ = std::thread([this] { tick(); });
}

Progress::~Progress() {
    {
        const std::scoped_lock lock(mutex_);
        is_finished_ = true;
        erase();
    }
    wake_.notify_one();
    if (ticker_.joinable()) ticker_.join();
}

void Progress::print(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    erase();
    cli::print(text);
    if (!text.empty()) is_mid_line_ = !text.ends_with('\n');
}

void Progress::tick() {
    std::unique_lock lock(mutex_);
    for (int seconds = 1; !wake_.wait_for(lock, std::chrono::seconds(1), [&] { return is_finished_; }); ++seconds) {
        if (is_mid_line_) continue;
        erase();
        std::fputs(fmt::format("{}: {} of {} launches done, {} s", kernel_, done_.load(), launches_, seconds).c_str(),
                   stderr);
        is_shown_ = true;
    }
}

void Progress::erase() {
    if (is_shown_) std::fputs("\r\x1b[K", stderr);
    is_shown_ = false;
}

}  // namespace weft::cli
