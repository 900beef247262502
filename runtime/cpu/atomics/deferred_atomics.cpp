#include "runtime/cpu/atomics/deferred_atomics.h"

#include <immintrin.h>

#include <bit>
#include <cstring>
#include <thread>

namespace weft::cpu {
namespace {

/// A copy should stay in a core's own cache.
constexpr size_t max_copy_bytes = 512 << 10;
/// Many partitions make contention rare. Ordered workers lock them in sequence anyway.
constexpr size_t max_partitions = 64, max_ordered_partitions = 16;
/// An ordered worker can apply nothing before earlier chunks end, so it has capacity for a whole chunk's updates.
constexpr size_t bucket_limit = 1024, ordered_bucket_limit = 32768;

}  // namespace

ReductionTarget::ReductionTarget(const UpdatedArray& array, const ReductionOptions& options)
    : options_(options), array_(array) {
    // Copies change how sums round, so an ordered launch decides on them without regard to the workers.
    const bool is_merge_cheap =
        std::cmp_less_equal(array.bytes / array.row_bytes(), std::max<int64_t>(options.threads_per_merge / 2, 1024));
    if (array.can_be_copied && array.bytes <= max_copy_bytes && is_merge_cheap &&
        (options.is_ordered || options.has_several_workers)) {
        method_ = Method::Copies;
    } else if (options.has_several_workers) {
        method_ = Method::Partitions;
        partition_shift_ = std::max<int>(
            std::bit_width(array.bytes / (options.is_ordered ? max_ordered_partitions : max_partitions)), 12);
    }
    if (method_ != Method::Direct) locks_ = std::vector<PartitionLock>((array.bytes >> partition_shift_) + 1);
}

bool ReductionTarget::lock_partition(size_t partition, int64_t chunk, const WorkerFrame& frame) {
    std::atomic<int64_t>& state = locks_[partition].state;
    for (unsigned tries = 0;; ++tries) {
        const int64_t seen = state.load(std::memory_order_acquire);
        if (options_.is_ordered ? seen == chunk : seen == 0 && state.exchange(1, std::memory_order_acquire) == 0)
            return true;
        if (*frame.faulted || *frame.cancelled) return false;
        tries < 256 ? _mm_pause() : std::this_thread::yield();
    }
}

void ReductionTarget::unlock_partition(size_t partition, int64_t chunk, bool is_chunk_done) {
    locks_[partition].state.store(options_.is_ordered ? chunk + is_chunk_done : 0, std::memory_order_release);
}

ReductionBuffer::ReductionBuffer(ReductionTarget& target, const WorkerFrame& frame) : target_(target), frame_(frame) {
    if (target.method_ == ReductionTarget::Method::Copies)
        memory_ = std::make_unique_for_overwrite<std::byte[]>(target.array_.bytes);
    if (target.method_ != ReductionTarget::Method::Partitions) return;
    bucket_limit_ = target.options_.is_ordered ? ordered_bucket_limit : bucket_limit;
    // The odd size keeps the ends of the buckets in different sets of the cache.
    const size_t capacity = bucket_limit_ + std::extent_v<decltype(UpdateBatch::offsets)> + 16;
    const size_t bucket_bytes = capacity * (sizeof(int32_t) + target.array_.row_bytes());
    memory_ = std::make_unique_for_overwrite<std::byte[]>(bucket_bytes * target.locks_.size());
    for (size_t partition = 0; partition < target.locks_.size(); ++partition) {
        std::byte* start = memory_.get() + partition * bucket_bytes;
        buckets_.push_back({reinterpret_cast<int32_t*>(start), start + capacity * sizeof(int32_t)});
    }
}

void ReductionBuffer::append(UpdateBatch& batch, int64_t chunk) {
    ReductionTarget& target = target_;
    UpdateList updates{batch.offsets, batch.values, static_cast<size_t>(std::exchange(batch.count, 0))};
    updates.count = target.array_.routines.coalesce(updates, target.array_.row);
    const size_t count = updates.count, row_bytes = target.array_.row_bytes();
    const auto apply_to = [&](std::byte* data) { target.array_.routines.apply(data, updates, target.array_.row); };
    if (count == 0) return;
    if (target.method_ == ReductionTarget::Method::Direct) {
        apply_to(target.array_.data);
    } else if (target.method_ == ReductionTarget::Method::Copies) {
        if (!std::exchange(is_copy_in_use_, true))
            target.array_.routines.clear(memory_.get(), target.array_.bytes, target.array_.identity);
        apply_to(memory_.get() - target.array_.lowest);
    } else {
        // Neighbouring threads mostly update neighbouring elements, and then there is nothing to sort.
        const int32_t lowest = target.array_.lowest, first = batch.offsets[0] - lowest;
        int32_t differing = 0;
#pragma omp simd reduction(| : differing)
        for (size_t n = 0; n < count; ++n) differing |= (batch.offsets[n] - lowest) ^ first;
        const size_t partition = first >> target.partition_shift_;
        UpdateList& bucket = buckets_[partition];
        if (differing >> target.partition_shift_ != 0) {
            target.array_.routines.sort(updates, row_bytes, lowest, target.partition_shift_, buckets_.data());
        } else if (!target.options_.is_ordered &&
                   target.locks_[partition].state.exchange(1, std::memory_order_acquire) == 0) {
            apply_to(target.array_.data);
            target.unlock_partition(partition, chunk, false);
        } else {
            std::memcpy(bucket.offsets + bucket.count, batch.offsets, count * sizeof(int32_t));
            std::memcpy(bucket.values + bucket.count * row_bytes, batch.values, count * row_bytes);
            bucket.count += count;
        }
        for (size_t n = 0; n < buckets_.size(); ++n) {
            if (buckets_[n].count >= bucket_limit_) drain(n, chunk, false);
        }
    }
}

void ReductionBuffer::drain(size_t partition, int64_t chunk, bool is_chunk_done) {
    const UpdateList held = buckets_[partition];
    buckets_[partition].count = 0;
    if ((held.count == 0 && !target_.options_.is_ordered) || !target_.lock_partition(partition, chunk, frame_)) return;
    target_.array_.routines.apply(target_.array_.data, held, target_.array_.row);
    target_.unlock_partition(partition, chunk, is_chunk_done);
}

void ReductionBuffer::flush(int64_t chunk) {
    for (size_t partition = 0; partition < buckets_.size(); ++partition) drain(partition, chunk, true);
    if (target_.method_ != ReductionTarget::Method::Copies || !target_.lock_partition(0, chunk, frame_)) return;
    if (std::exchange(is_copy_in_use_, false)) {
        target_.array_.merge(memory_.get(), 0, target_.array_.bytes);
    }
    target_.unlock_partition(0, chunk, true);
}

}  // namespace weft::cpu
