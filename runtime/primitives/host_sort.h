#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Stable parallel radix sorts of host memory. `Key` and `Payload` are each uint32_t or uint64_t.
namespace weft::runtime {

/// Maps the bits of a key to an unsigned integer with the same order.
template <class Key>
struct KeyOrder {
    /// The bits to invert in a key whose top bit is clear, and in one whose top bit is set. Their top bits are equal.
    Key positive_flip = 0;
    Key negative_flip = 0;
    /// The consecutive bits of the mapped key that are compared.
    Key mask = ~Key{0};
};

struct Segment {
    int32_t start;
    int32_t end;
};

template <class Key, class Payload>
void sort_host_pairs(Key* keys, Payload* values, size_t count, KeyOrder<Key> order = {});

/// Sorts each of `segments`, which must be disjoint.
template <class Key, class Payload>
void sort_host_segments(Key* keys, Payload* values, std::span<const Segment> segments, KeyOrder<Key> order = {});

}  // namespace weft::runtime
