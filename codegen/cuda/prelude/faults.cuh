// Provides: FAIL exit_after_fault
#pragma once

#include "abi.cuh"
#include "control.cuh"

// A function's checks all jump to one label, which keeps them cheap. A call at each would make ptxas spill.
struct Fault {
    u32 site;
    i32 extent;
    i64 index;
};
#define FAIL(site, index, extent)           \
    {                                       \
        fault = {site, extent, i64(index)}; \
        goto failed;                        \
    }
// Ends the thread, which a barrier then no longer waits for. A trap would end the whole context.
[[noreturn]] __device__ __forceinline__ void fail(const LaunchRange& range, u32 thread, Fault fault) {
    ReportBuffer& buffer = *range.reports;
    const u32 earlier = atomicCAS(&buffer.faulted, 0u, range.launch_id);
    if (earlier == 0) {
        buffer.fault_context = range.fault_context;
        *buffer.has_reports = 1;
    }
    if (earlier == 0 || earlier == range.launch_id) {
        const u64 rank = u64(~thread) << 32;
        atomicMax(buffer.fault + 0, rank | fault.site);
        atomicMax(buffer.fault + 1, rank | u32(fault.extent));
        atomicMax(buffer.fault + 2, rank | u32(fault.index));
        atomicMax(buffer.fault + 3, rank | u64(fault.index) >> 32);
    }
    hw_exit();
}

// Ends a spin loop after any fault, since the awaited thread may have exited.
__device__ __forceinline__ void exit_after_fault(const LaunchRange& range) {
    if (hw_load_relaxed(&range.reports->faulted)) hw_exit();
}
