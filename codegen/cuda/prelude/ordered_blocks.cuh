// Provides: acquire_block_index add_in_thread_order
#pragma once

#include "faults.cuh"
#include "shared_memory.cuh"

// A chained scan. `block_counters` holds the number of blocks that have started, and of those that have added.
struct Requests {
    char* at[block_dim];
    u64 amount[block_dim], first[block_dim];
    u32 block;
};
// Numbers the blocks as they start, so that none waits for one that is not resident yet.
__device__ __forceinline__ u32 acquire_block_index(u32* block_counters) {
    Requests& requests = *(Requests*)hw_shared();
    requests.at[threadIdx.x] = nullptr;
    if (threadIdx.x == 0) requests.block = atomicAdd(block_counters, 1u);
    hw_barrier();
    return requests.block;
}
// An atomic addition in thread order. Every thread of the block calls this once, if only with a null address.
template <class T>
__device__ __noinline__ T add_in_thread_order(const LaunchRange& range, u32* block_counters, char* at, T amount) {
    Requests& requests = *(Requests*)hw_shared();
    requests.at[threadIdx.x] = at;
    requests.amount[threadIdx.x] = amount;
    hw_barrier();
    u32 leader = threadIdx.x;
    T before = 0, total = 0;
    for (u32 other = at ? block_dim : 0; other-- > 0;) {
        if (requests.at[other] != at) continue;
        leader = other;
        total += T(requests.amount[other]);
        if (other < threadIdx.x) before += T(requests.amount[other]);
    }
    if (threadIdx.x == 0) {
        while (hw_load_relaxed(block_counters + 1) != requests.block) exit_after_fault(range);
        hw_fence();
    }
    hw_barrier();
    if (at && leader == threadIdx.x) requests.first[leader] = atomicAdd((T*)at, total);
    hw_barrier();
    if (threadIdx.x == 0) {
        hw_fence();
        atomicExch(block_counters + 1, requests.block + 1);
    }
    return at ? T(requests.first[leader]) + before : 0;
}
