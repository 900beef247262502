#pragma once

#include "runtime/tape/memory_ranges.h"

namespace weft::runtime {

/// A copy of the contents of a memory range.
class Snapshot {
public:
    explicit Snapshot(const MemoryRange& of);
    void restore() const;
    /// Replaces the copy by the range's present contents.
    void retake() const;

    const MemoryRange& range() const { return range_; }
    /// The part from the first to the last byte that has since changed, if the host can find it without waiting.
    Snapshot get_changed_part() const;

private:
    Snapshot(MemoryRange of, const std::byte* contents);

    MemoryRange range_;
    std::shared_ptr<std::byte> contents_;
};

/// Takes snapshots of strided arrays.
std::vector<Snapshot> take_snapshots(const std::vector<Array>& arrays);

/// Restores `snapshots` in order, and then whatever objects derive from that memory.
void restore_snapshots(std::span<const Snapshot> snapshots);

/// Calls `work` and then restores `snapshots`, also if it throws.
void run_and_restore(const std::vector<Snapshot>& snapshots, llvm::function_ref<void()> work);

}  // namespace weft::runtime
