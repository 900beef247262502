#pragma once

#include "tests/support/kernels.h"

namespace weft::test {

inline bool has(const std::string& text, std::string_view part) { return text.contains(part); }

struct ProcessResult {
    int status;  ///< Negative for death by a signal.
    std::string out;
    std::string err;
};

/// Runs a program, or the CLI, in a temporary directory that also holds the kernel cache.
ProcessResult run_program(const TemporaryDirectory& directory, const char* program,
                          const std::vector<std::string>& words, std::string_view input = "");
ProcessResult run_weft(const TemporaryDirectory& directory, const std::vector<std::string>& words,
                       std::string_view input = "");

/// A program, by default the CLI, on a real pseudo-terminal.
class Terminal {
public:
    Terminal(const TemporaryDirectory& directory, const std::vector<std::string>& words,
             const char* program = WEFT_COMMAND);
    ~Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    void type(std::string_view keys) const;
    /// Returns the output up to and including `text`. Fails the test if the program exits or a timeout expires first.
    std::string wait_for_text(std::string_view text);
    int wait_for_exit();

private:
    int descriptor_ = -1;
    int process_ = -1;
    std::string unread_;
};

}  // namespace weft::test
