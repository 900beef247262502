#pragma once

#include <cstddef>

#include "ir/launch/array_bounds.h"
#include "ir/launch/kernel.h"

namespace weft::ir {

/// How blocks lie in the grid. A block is `block_dim` consecutive threads in row-major order.
enum class BlockLayout : uint8_t {
    Flat,   ///< It may cross the ends of rows.
    InRow,  ///< It stays within one row.
    Tiled,  ///< It is one row.
};

/// The properties of a launch that rarely change. A kernel is compiled once for each distinct value. The default
/// assumes nothing, and is valid for any launch of its grid rank.
struct Specialization {
    int grid_rank = 1;
    /// If set, the launch has exchanged this axis of its grid with the last, and `wp.tid()` changes them back.
    std::optional<uint8_t> interchanged_axis;
    /// Whether the grid's last axis is too short to fill a vector.
    bool short_rows = false;
    /// Whether the arrays together are too large to stay in a CPU's caches from one launch to the next.
    bool exceeds_caches = false;
    /// Whether the launch has too few threads for vectors or workers. Only the CPU asks.
    bool has_few_threads = false;
    /// Whether the word that follows each array of 3-word or longer elements is readable. Only the CPU asks.
    bool allows_overread = false;
    /// Only for a kernel that has a `block_dim`.
    BlockLayout blocks = BlockLayout::Flat;
    /// The facts about each scalar of the argument block, as the bits below. Scalars beyond its end have none.
    llvm::SmallVector<uint16_t, 48> facts;

    uint16_t fact(size_t index) const { return index < facts.size() ? facts[index] : 0; }

    /// A stride that is the element's size, at most one of an array's, or an index pointer that is null.
    static constexpr uint16_t default_layout = 1;
    /// A data pointer whose array has no element twice.
    static constexpr uint16_t distinct_elements = 2;
    /// A data pointer whose array spans less than 2 GiB, so that offsets into it fit an i32.
    static constexpr uint16_t has_32bit_offsets = 4;
    /// A data pointer whose elements are aligned for loading several scalars at once. Only CUDA asks.
    static constexpr uint16_t aligned = 8;
    /// A data pointer whose array has a short last axis, and an element for each thread in turn.
    static constexpr uint16_t follows_grid = 16;
    /// A data pointer whose rows are contiguous, and start and end at multiples of 16 bytes. Only for tiled CUDA
    /// launches.
    static constexpr uint16_t aligned_rows = 32;
    /// The bits from this one up hold the alias set of a data or index pointer, numbered from 1. Arrays in different
    /// alias sets do not overlap.
    static constexpr int alias_set_shift = 6;

    bool operator==(const Specialization&) const = default;
};

/// The facts of one launch. Bucket tables are not read, so `arguments` may point to a device's memory.
Specialization specialize_for(std::span<const ArrayArgument> arrays, const std::byte* arguments,
                              std::span<const int32_t> grid, int block_dim = 0);

/// Adds to the facts of a launch that has exchanged an axis of its grid with the last.
void record_interchanged_axis(Specialization& specialization, int axis, std::span<const ArrayArgument> arrays,
                              const std::byte* arguments);

/// The most common launch: contiguous arrays that do not overlap, on a grid of the rank that `wp.tid()` implies. With a
/// `block_dim`, it is a tiled launch.
Specialization get_default_specialization(const Function& entry, int block_dim = 0);

}  // namespace weft::ir
