#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

/// The time of one call of `work`: the median over `samples` runs of `calls` calls each.
template <class Work>
double median_milliseconds(int samples, int calls, const Work& work) {
    std::vector<double> times;
    for (int sample = 0; sample < samples; ++sample) {
        const auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; ++call) work();
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2] / calls;
}
