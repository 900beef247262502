#pragma once

#include <llvm/ADT/DenseMap.h>

#include "runtime/tape/memory_ranges.h"

namespace weft::runtime {

/// Detects the writes that the host makes through its own pointers, by comparing checksums. Arrays that the host has
/// no pointer to cost nothing. All arrays here are strided.
class HostWriteDetector {
public:
    /// Takes the checksum of `array`, unless it has one already or the host has no pointer to it.
    void watch(const Array& array);
    void unwatch(const Array& array);
    /// The watched arrays that may share an element with `array`.
    std::vector<Array> find_watched(const Array& array) const { return watched_.find_overlapping(array); }
    std::vector<Array> get_watched() const { return watched_.all(); }
    /// Whether `watched`, as this detector returned it, has changed. Stops watching it if it has, or if the host no
    /// longer has a pointer to it.
    bool has_changed(const Array& watched);

private:
    ArraySet watched_;
    llvm::DenseMap<const ArrayState*, uint64_t> checksums_;
};

}  // namespace weft::runtime
