#pragma once

#include "codegen/cpu/abi.h"
#include "ir/launch/specialization.h"

namespace weft::cpu {

/// Updates in two lists, as in `UpdateBatch`.
struct UpdateList {
    int32_t* offsets;
    std::byte* values;
    size_t count = 0;
};

/// The inner loops for one operator, type and length of row.
struct ReductionRoutines {
    void (*apply)(std::byte* data, UpdateList updates, int row);
    /// Merges runs of updates to one address, each of which would wait for the last. Returns how many are left.
    size_t (*coalesce)(UpdateList updates, int row);
    /// Appends each update to `lists[(offset - lowest) >> shift]`.
    void (*sort)(UpdateList updates, int row_bytes, int32_t lowest, int shift, UpdateList* lists);
    /// Fills a copy with the operator's identity.
    void (*clear)(std::byte* copy, size_t bytes, uint64_t identity);
    /// Applies a copy. Unless `is_dense`, skips what no update changed: the gaps of a strided array may belong to
    /// someone else.
    void (*merge)(std::byte* lowest, const std::byte* copy, size_t bytes, uint64_t identity, bool is_dense);
};

/// A `DeferredArray` with its address and extent in one launch.
struct UpdatedArray : DeferredArray {
    UpdatedArray(const DeferredArray& queued, const ir::ArrayArgument& argument, const std::byte* arguments);

    /// Applies some bytes of a copy.
    void merge(const std::byte* copy, size_t first, size_t count) const {
        routines.merge(data + lowest + first, copy + first, count, identity, is_dense);
    }

    ReductionRoutines routines;
    uint64_t identity;
    std::byte* data;
    int32_t lowest;  ///< The offset of the first byte, which is negative if a stride is.
    size_t bytes;
    /// Whether every scalar lies a whole number of scalars from the first.
    bool can_be_copied = true;
    bool is_dense;
};

}  // namespace weft::cpu
