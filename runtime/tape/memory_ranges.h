#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <map>

#include "runtime/array/array.h"

// Interval sets over the memory of strided arrays.
namespace weft::runtime {

/// A range of the bytes of a strided array, which keeps them alive.
struct MemoryRange {
    explicit MemoryRange(const Array& whole);

    std::byte* begin;
    std::byte* end;
    Array array;

    size_t size() const { return end - begin; }
    Stream& stream() const { return array.state().device->stream(); }
};

/// A set of bytes.
class MemoryRangeSet {
public:
    void add(const MemoryRange& range);
    /// Removes the bytes of `range` from the set, and returns those that were in it.
    std::vector<MemoryRange> remove(const MemoryRange& range);
    bool overlaps(const MemoryRange& range) const;
    /// Disjoint ranges in ascending order.
    std::vector<MemoryRange> all() const;

private:
    std::map<std::byte*, MemoryRange> by_end_;
};

/// A set of strided arrays, in which those with the same elements count as one.
class ArraySet {
public:
    using Predicate = llvm::function_ref<bool(const Array&)>;

    /// Returns whether `array` was new.
    bool add(const Array& array);
    void remove(const Array& array);
    bool empty() const { return size_classes_.empty(); }
    /// Whether a member that satisfies `predicate` may share an element with `array`.
    bool overlaps_any(const Array& array, Predicate predicate = nullptr) const;
    /// The members that may share an element with `array`.
    std::vector<Array> find_overlapping(const Array& array) const;
    std::vector<Array> all() const;

private:
    /// Members whose sizes are within a constant factor, so that a search visits few that do not overlap its range.
    struct SizeClass {
        std::multimap<std::byte*, MemoryRange> by_begin;
        size_t max_size = 0;
    };

    std::map<int, SizeClass> size_classes_;
};

/// For arrays whose ranges overlap. False if they interleave, as two columns of a matrix or two fields of structs do.
bool may_share_elements(const Array& a, const Array& b);
bool has_same_elements(const Array& a, const Array& b);

}  // namespace weft::runtime
