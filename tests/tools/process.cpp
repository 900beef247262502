#include "tests/tools/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <regex>
#include <utility>

namespace weft::test {
namespace {

constexpr int timeout_ms = 60'000;

/// Everything that the child needs, made before the fork: afterwards it may not allocate.
class Command {
public:
    Command(const TemporaryDirectory& directory, std::vector<std::string> words, const char* program)
        : directory_(directory.path()),
          words_(std::move(words)),
          settings_{"WEFT_CACHE_DIR=" + directory.path("cache"), "HOME=" + directory.path(), "TERM=xterm",
                    "LANG=C.UTF-8", std::string("LSAN_OPTIONS=suppressions=") + KNOWN_LEAKS} {
        words_.insert(words_.begin(), program);
        for (std::string& word : words_) arguments_.push_back(word.data());
        for (std::string& setting : settings_) environment_.push_back(setting.data());
        arguments_.push_back(nullptr);
        environment_.push_back(nullptr);
    }

    [[noreturn]] void exec() const {
        if (chdir(directory_.c_str()) == 0) execve(arguments_[0], arguments_.data(), environment_.data());
        _exit(127);
    }

private:
    std::string directory_;
    std::vector<std::string> words_, settings_;
    std::vector<char*> arguments_, environment_;
};

int exit_status(pid_t process) {
    int status = 0;
    waitpid(process, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace

ProcessResult run_weft(const TemporaryDirectory& directory, const std::vector<std::string>& words,
                       std::string_view input) {
    return run_program(directory, WEFT_COMMAND, words, input);
}

ProcessResult run_program(const TemporaryDirectory& directory, const char* program,
                          const std::vector<std::string>& words, std::string_view input) {
    const TemporaryDirectory streams;
    const std::array paths{streams.write("in", input), streams.write("out", ""), streams.write("err", "")};
    const Command command(directory, words, program);
    const pid_t process = fork();
    if (process == 0) {
        for (int stream = 0; stream < 3; ++stream) dup2(open(paths[stream].c_str(), O_RDWR), stream);
        command.exec();
    }
    const int status = exit_status(process);
    // AddressSanitizer warns when a program switches stacks.
    static const std::regex warning("==[0-9]+==WARNING: ASan doesn't fully support makecontext.*\n");
    return {status, streams.read("out"), std::regex_replace(streams.read("err"), warning, "")};
}

Terminal::Terminal(const TemporaryDirectory& directory, const std::vector<std::string>& words, const char* program) {
    const Command command(directory, words, program);
    const winsize size{.ws_row = 40, .ws_col = 200};
    process_ = forkpty(&descriptor_, nullptr, nullptr, &size);
    if (process_ == 0) command.exec();
    REQUIRE(process_ > 0);
}

Terminal::~Terminal() {
    if (process_ > 0) {
        kill(process_, SIGKILL);
        exit_status(process_);
    }
    close(descriptor_);
}

void Terminal::type(std::string_view keys) const {
    REQUIRE(write(descriptor_, keys.data(), keys.size()) == std::ssize(keys));
}

std::string Terminal::wait_for_text(std::string_view text) {
    while (unread_.find(text) == std::string::npos) {
        pollfd waiting{descriptor_, POLLIN};
        std::array<char, 4096> bytes;
        const ssize_t count = poll(&waiting, 1, timeout_ms) > 0 ? read(descriptor_, bytes.data(), bytes.size()) : 0;
        if (count <= 0) FAIL("'" << text << "' never came; the terminal shows:\n" << unread_);
        unread_.append(bytes.data(), count);
    }
    const size_t end = unread_.find(text) + text.size();
    return std::exchange(unread_, unread_.substr(end)).substr(0, end);
}

int Terminal::wait_for_exit() { return exit_status(std::exchange(process_, -1)); }

}  // namespace weft::test
