#pragma once

#include <cstdint>

namespace weft::ir {

constexpr int max_rank = 4;

/// An array as a kernel finds it in its arguments or in a struct. The layout is Warp's.
/// Wherever a pointer to elements lies in memory, the pointer to their gradients follows it, with the same strides.
struct ArrayDescriptor {
    void* data;  ///< For a fabric array, its table of `Bucket`s.
    void* grad;
    int32_t shape[max_rank];
    int32_t strides[max_rank];  ///< In bytes. For a fabric array, within each bucket.
    uint16_t rank;
    uint16_t flags;
    int32_t bucket_count;  ///< Fabric arrays only.
};
static_assert(sizeof(ArrayDescriptor) == 56);

/// An `indexedarray` or `indexedfabricarray`.
struct IndexedDescriptor {
    ArrayDescriptor array;
    const int32_t* indices[max_rank];  ///< Contiguous. Null leaves the axis as it is.
    int32_t shape[max_rank];           ///< The number of indices, or the array's own extent.
};

/// One run of a fabric array's first axis. Buckets are in order, leave no gaps and may be empty.
struct Bucket {
    void* data;
    void* grad;
    int32_t begin;
    int32_t end;
};

}  // namespace weft::ir
