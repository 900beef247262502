#include "runtime/cpu/atomics/private_copies.h"

#include <immintrin.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <cstring>
#include <thread>

#include "runtime/core/workers.h"

namespace weft::cpu {
namespace {

/// For all workers' copies together.
constexpr size_t max_total_bytes = 64 << 20;
/// The time to clear a copy and to merge it.
constexpr double copy_ns_per_byte = 0.1;
constexpr size_t merge_block_bytes = 1024;
/// What one worker merges at a time. An array of at most this size is small.
constexpr size_t merge_chunk_bytes = 256 << 10;

}  // namespace

PrivateCopies::PrivateCopies(std::span<const UpdatedArray> arrays, int requested_workers, double launch_ns)
    : arrays_(arrays), workers_(requested_workers) {
    for (const UpdatedArray& array : arrays) {
        // The gap keeps workers off each other's cache lines.
        starts_.push_back(starts_.back() + llvm::alignTo(array.bytes, 64) + 128);
        if (!array.can_be_copied) workers_ = 1;
    }
    // Worker N saves launch_ns / (N * (N - 1)).
    const double copy_ns = copy_ns_per_byte * starts_.back();
    while (workers_ > 1 && launch_ns < copy_ns * workers_ * (workers_ - 1)) --workers_;
    workers_ = static_cast<int>(std::min<size_t>(workers_, 1 + max_total_bytes / starts_.back()));
    if (workers_ == 1) return;
    memory_ = std::make_unique_for_overwrite<std::byte[]>((workers_ - 1) * starts_.back());
    locks_ = std::vector<Lock>(arrays.size());
}

llvm::SmallVector<ptrdiff_t, 8> PrivateCopies::start(int worker) const {
    llvm::SmallVector<ptrdiff_t, 8> displacements(arrays_.size());
    for (size_t n = 0; worker > 0 && n < arrays_.size(); ++n) {
        const UpdatedArray& array = arrays_[n];
        array.routines.clear(copy(worker, n), array.bytes, array.identity);
        displacements[n] =
            reinterpret_cast<intptr_t>(copy(worker, n)) - array.lowest - reinterpret_cast<intptr_t>(array.data);
    }
    return displacements;
}

void PrivateCopies::merge_range(int worker, size_t array, size_t first, size_t byte_count) const {
    const UpdatedArray& updated = arrays_[array];
    const std::byte* const source = copy(worker, array);
    alignas(64) std::array<std::byte, merge_block_bytes> identities;
    updated.routines.clear(identities.data(), identities.size(), updated.identity);
    for (size_t offset = first, end = first + byte_count; offset < end; offset += merge_block_bytes) {
        const size_t size = std::min(merge_block_bytes, end - offset);
        if (std::memcmp(source + offset, identities.data(), size) != 0) updated.merge(source, offset, size);
    }
}

void PrivateCopies::finish(int worker) {
    for (size_t n = 0; n < locks_.size(); ++n) {
        std::atomic<bool>& is_held = locks_[n].is_held;
        if (arrays_[n].bytes > merge_chunk_bytes) continue;
        if (worker > 0) {
            for (int tries = 0; is_held.load(std::memory_order_relaxed) || is_held.exchange(true); ++tries)
                tries < 1024 ? _mm_pause() : std::this_thread::yield();
            merge_range(worker, n, 0, arrays_[n].bytes);
        }
        is_held.store(false, std::memory_order_release);
    }
}

void PrivateCopies::merge(int started) const {
    for (size_t n = 0; started > 1 && n < arrays_.size(); ++n) {
        const size_t bytes = arrays_[n].bytes;
        if (bytes <= merge_chunk_bytes) continue;
        std::atomic<size_t> next = 0;
        runtime::run_workers(started, [&] {
            for (size_t first; (first = next.fetch_add(merge_chunk_bytes)) < bytes;) {
                for (int worker = 1; worker < started; ++worker)
                    merge_range(worker, n, first, std::min(merge_chunk_bytes, bytes - first));
            }
        });
    }
}

}  // namespace weft::cpu
