#pragma once

#include <memory>
#include <vector>

#include "runtime/cpu/atomics/reduction_routines.h"

// Applies the batches of deferred atomics with plain instructions.
namespace weft::cpu {

/// The properties of a launch that decide how its updates are applied.
struct ReductionOptions {
    bool has_several_workers;
    /// Whether updates must take effect in the order of their chunks.
    bool is_ordered;
    /// Threads that run between two merges of a worker's copy.
    int64_t threads_per_merge;
};

/// One atomically updated array during one launch.
class ReductionTarget {
public:
    ReductionTarget(const UpdatedArray& array, const ReductionOptions& options);

private:
    friend class ReductionBuffer;

    enum class Method {
        Direct,      ///< There is one worker.
        Copies,      ///< A small array: each worker updates a copy, and merges it.
        Partitions,  ///< A large one: a worker sorts its updates by partition, and locks one partition at a time.
    };
    /// A spin lock on one partition. In an ordered launch it is a ticket lock, taken in the order of the chunks.
    struct alignas(64) PartitionLock {
        std::atomic<int64_t> state = 0;
    };

    /// Returns false if the launch of `frame` is ending.
    bool lock_partition(size_t partition, int64_t chunk, const WorkerFrame& frame);
    void unlock_partition(size_t partition, int64_t chunk, bool is_chunk_done);

    ReductionOptions options_;
    const UpdatedArray& array_;
    Method method_ = Method::Direct;
    int partition_shift_ = 31;
    std::vector<PartitionLock> locks_;
};

/// One worker's pending updates of a `ReductionTarget`. Its size is bounded, whatever the array's size.
class ReductionBuffer {
public:
    ReductionBuffer(ReductionTarget& target, const WorkerFrame& frame);

    /// Accepts the updates in `batch`, which belong to `chunk`, and empties it.
    void append(UpdateBatch& batch, int64_t chunk);
    /// Applies all pending updates. If the launch is ordered, this must follow every chunk; otherwise only the last.
    void flush(int64_t chunk);

private:
    void drain(size_t partition, int64_t chunk, bool is_chunk_done);

    ReductionTarget& target_;
    const WorkerFrame& frame_;
    std::unique_ptr<std::byte[]> memory_;
    bool is_copy_in_use_ = false;
    /// The pending updates of each partition.
    std::vector<UpdateList> buckets_;
    size_t bucket_limit_ = 0;
};

}  // namespace weft::cpu
