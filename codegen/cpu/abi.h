#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "ir/launch/fault.h"
#include "ir/launch/target_info.h"

// The ABI between generated x86 code and the runtime that calls it.
namespace weft::cpu {

constexpr size_t scratch_alignment = 64;
constexpr int min_page_size = 4096;
/// `ir::Specialization::allows_overread` covers the arrays whose elements have at least this size.
constexpr int min_overread_element_bytes = 12;
/// The maximum shared memory of a block.
constexpr int64_t max_tile_bytes = 64 << 20;
/// The bytes of scratch memory before and after the tiles, which cover the inactive lanes of any contiguous vector.
constexpr int tile_margin = ir::max_vector_width * 8;
/// Row N of an array has lock `N % row_lock_count`, a byte that is 1 while it is held.
constexpr int row_lock_count = 1024;

/// The `Deferred` updates of one array that a worker has yet to apply. Each is a row of scalars at a byte offset from
/// the array's data pointer.
struct UpdateBatch {
    static constexpr int max_row_bytes = 64;  ///< In bytes.
    /// Generated code flushes the batch once it holds this many updates.
    static constexpr int capacity(int row_bytes) { return std::min(512, 8192 / row_bytes); }
    /// The maximum number of updates beyond `capacity` that the batch holds when it is flushed.
    static constexpr int slack(int row_bytes) {
        return std::min(256, ir::max_vector_width * max_row_bytes / row_bytes);
    }

    int32_t count = 0;
    alignas(64) int32_t offsets[512 + 256];
    alignas(64) std::byte values[8192 + ir::max_vector_width * max_row_bytes];
};

/// An array whose atomics are all `Deferred`.
struct DeferredArray {
    uint32_t data_index;  ///< The index of its data pointer among the argument block's scalars.
    ir::AtomicOp op;
    ir::Scalar type;
    /// The scalars of one update. More than one only for sums of floats that always update whole elements.
    int row = 1;

    int row_bytes() const { return row * size_of(type); }
};

/// One worker's view of a launch. The entry point runs `count` threads in row-major order from `start`.
struct WorkerFrame {
    const std::byte* arguments = nullptr;
    int32_t grid[ir::max_rank] = {};
    int32_t start[ir::max_rank] = {};
    int32_t count = 0;

    /// Long loops exit when either flag is set.
    const std::atomic<bool>* faulted = nullptr;
    const std::atomic<bool>* cancelled = nullptr;
    /// Backs the kernel's `Tile`s, and then its `Alloca`s.
    std::byte* scratch = nullptr;
    /// One for each `DeferredArray`, unless the code privatizes its atomics.
    UpdateBatch* batches = nullptr;
    /// If it does, the distance in bytes from each `DeferredArray` to the memory that this worker updates instead.
    const ptrdiff_t* displacements = nullptr;
    /// Shared by the workers of the launch, if the kernel has `RowLocks`. Null if there is only one worker.
    uint8_t* row_locks = nullptr;

    /// Empties a batch.
    void (*flush)(WorkerFrame*, int32_t array) = nullptr;
    /// `thread` counts from `start`.
    void (*print)(WorkerFrame*, int32_t thread, const char* format, ...) = nullptr;
    void (*call_host)(WorkerFrame*, int32_t function, const void* const* arguments, void* result) = nullptr;
    /// Called periodically from a spin loop. `state` is a hash that stays constant while the loop makes no progress.
    void (*wait)(WorkerFrame*, int32_t thread, uint64_t state) = nullptr;
    /// Set by `wait` to make the entry point return once the current thread has finished.
    bool yield_requested = false;

    /// Generated code leaves only the first of `fault.thread`, and counts it from `start`.
    ir::FaultRecord fault;
};

using EntryPoint = void (*)(WorkerFrame*);
constexpr const char* entry_symbol = "weft_kernel";

}  // namespace weft::cpu
