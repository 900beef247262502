#pragma once

#include <chrono>
#include <string_view>

#include "weft/weft.h"

// The CLI's exit statuses, console output and error reporting.
namespace weft::cli {

enum Status : int {
    Success = 0,
    CompileFailure = 1,
    InvalidArgument = 2,
    KernelFailure = 3,
    DeviceFailure = 4,
    GradientMismatch = 5,
    GradientCheckInconclusive = 6,
    InternalFailure = 70,
    Interrupted = 130,
};

/// Whether `descriptor` is a terminal, and `NO_COLOR` is not set.
bool supports_color(int descriptor);
/// Writes `text` to standard output.
void print(std::string_view text);
/// Writes `diagnostics` to standard error, in color on a terminal unless `NO_COLOR` is set.
void report(const std::vector<Diagnostic>& diagnostics);
/// Reports the exception that is being handled, and returns its exit status.
Status report_failure();

/// Throws an `ArgumentError` whose message is that of `error`, prefixed with `what`.
[[noreturn]] void rethrow_with_context(std::string_view what, const Error& error);

/// Splits `NAME=VALUE`.
std::pair<std::string, std::string> split_assignment(const std::string& word);

/// Accumulates the duration of the calls made through `time`.
class Stopwatch {
public:
    template <class Work>
    decltype(auto) time(const Work& work) {
        const Lap lap{*this};
        return work();
    }
    double milliseconds() const { return std::chrono::duration<double, std::milli>(total_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    struct Lap {
        Stopwatch& watch;
        Clock::time_point start = Clock::now();
        ~Lap() { watch.total_ += Clock::now() - start; }
    };

    Clock::duration total_{};
};

}  // namespace weft::cli
