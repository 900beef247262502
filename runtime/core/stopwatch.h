#pragma once

#include <chrono>

namespace weft::runtime {

class Stopwatch {
public:
    /// The time since construction.
    double get_nanoseconds() const {
        return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace weft::runtime
