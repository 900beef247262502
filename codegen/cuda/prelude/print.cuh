// Provides: begin_print
#pragma once

#include "abi.cuh"

// Returns the address for the values, or null once the report buffer is full.
__device__ __noinline__ u64* begin_print(const LaunchRange& range, u32 thread, u32 site, u32 values) {
    ReportBuffer& buffer = *range.reports;
    const u64 first = atomicAdd(&buffer.print_words, u64(2 + values));
    if (first == 0) *buffer.has_reports = 1;
    if (first < print_capacity) buffer.prints[first] = 0;
    if (first + 2 + values > print_capacity) return nullptr;
    buffer.prints[first] = u64(range.launch_id) << 32 | thread;
    buffer.prints[first + 1] = site;
    return buffer.prints + first + 2;
}
