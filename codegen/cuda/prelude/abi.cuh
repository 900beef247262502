// The structs that the host and generated kernels pass each other. abi.h includes this file for the host.
#pragma once

/// An axis of the grid. For any 32-bit n, n / extent is (n + (n * magic >> 32)) >> shift.
struct Axis {
    u32 start;  ///< The coordinate of the range's first thread.
    u32 extent;
    u32 magic;
    u32 shift;
};

/// What the host needs to describe a fault. The device only copies it.
struct FaultContext {
    u64 first;    ///< The row-major index in the grid of the range's first thread.
    u32 program;  ///< The number of the program whose sites the fault refers to.
    i32 rank;
    i32 grid[4];
};

/// Where kernels write faults and printed values, in device memory. All but its pointers start as zeros.
struct ReportBuffer {
    /// In pinned host memory, so that the host can tell without a copy that there is nothing to read.
    u32* has_reports;
    /// For each print: (launch_id << 32 | thread), the site, then a word for each value.
    u64* prints;
    u64 print_words;  ///< The number requested so far, which may exceed `print_capacity`.
    u32 faulted;      ///< The `launch_id` of the first range that faulted, or zero.
    /// The site, the extent and the halves of the index, each below the complement of the thread's number. An atomic
    /// maximum thus keeps those of the lowest thread, without a lock.
    u64 fault[4];
    FaultContext fault_context;
};

constexpr u64 print_capacity = 4 << 20;

/// The first parameter of every kernel: consecutive threads of the grid, in row-major order. Threads are numbered in
/// 32 bits within a range, so a larger grid is launched as several.
struct LaunchRange {
    ReportBuffer* reports;
    char* object_table;  ///< Null until the device has one.
    u32 launch_id;       ///< Distinguishes the ranges that share `reports`. Never zero.
    u32 threads;
    Axis axes[4];
    FaultContext fault_context;
};

/// An array that only deferred atomics update, as a kernel parameter.
struct ReductionTarget {
    char* lowest;  ///< The address of the array's lowest element.
    char* cells;   ///< What is updated: the array itself, or the bins of its reproducible sums.
    u64 bytes;     ///< The size of `cells`.
    u32 shared;    ///< The offset of each block's copy of `cells` in its shared memory, if it has one.
};
