// Partitions the first axis of an ISPC reference kernel over oneTBB's threads.
#include <oneapi/tbb/parallel_for.h>

using ReferenceKernel = void(const void* arguments, int begin, int end);

/// Work is dealt out in whole multiples of `grain`, so that only the last gang is partly empty.
extern "C" void launch(ReferenceKernel* kernel, const void* arguments, int count, int grain) {
    tbb::parallel_for(tbb::blocked_range<int>(0, (count + grain - 1) / grain), [&](const auto& range) {
        kernel(arguments, range.begin() * grain, std::min(range.end() * grain, count));
    });
}
