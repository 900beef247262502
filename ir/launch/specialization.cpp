#include "ir/launch/specialization.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/core/tile_ops.h"
#include "ir/launch/array_bounds.h"

namespace weft::ir {
namespace {

/// Rows shorter than this waste most of a vector's lanes.
constexpr int32_t min_full_row_length = 8;
/// From this length, the last vector of a row is a small scalar of it.
constexpr int32_t min_long_row_length = 48;
constexpr size_t max_cache_bytes = 28 << 20;

size_t get_scalar_count(std::span<const ArrayArgument> arrays) {
    return arrays.empty() ? 0 : arrays.back().first_scalar + arrays.back().type.scalars().size();
}

size_t get_innermost_stride_index(const ArrayArgument& array) { return array.first_scalar + 2 * array.type.rank(); }

BlockLayout get_block_layout(std::span<const int32_t> grid, int block_dim) {
    if (grid.size() > 1 && grid.back() == block_dim) return BlockLayout::Tiled;
    return grid.size() == 1 || grid.back() % block_dim == 0 ? BlockLayout::InRow : BlockLayout::Flat;
}

bool follows_short_rows(const ArrayDescriptor& array, int rank, int element_size, std::span<const int32_t> grid) {
    if (rank < 2 || rank != std::ssize(grid) || grid.back() >= min_long_row_length) return false;
    int64_t stride = element_size;
    for (int axis = rank - 1; axis > 0; stride *= grid[axis--]) {
        if (array.strides[axis] != stride || array.shape[axis] != grid[axis]) return false;
    }
    return array.strides[0] == stride;
}

/// Whether a loop over a tile uses what is computed from a coordinate, which then cannot be the lane.
bool is_used_by_tile_loop(const Function& entry, uint32_t axis) {
    std::vector<bool> follows(entry.value_count());
    const auto is_marked = [&](Value value) { return follows[value.id]; };
    bool is_used = false;
    walk(entry.body, [&](const Op& op) {
        if (is_expression(op.code))
            follows[op.result().id] =
                op.code == Opcode::Tid ? op.immediate == axis : llvm::any_of(op.operands, is_marked);
        is_used |= op.code == Opcode::ForAll && llvm::any_of(tiles::get_captured_values(entry, op), is_marked);
    });
    return is_used;
}

uint16_t make_alias_set_fact(size_t alias_set) {
    constexpr size_t max_alias_set = UINT16_MAX >> Specialization::alias_set_shift;
    return std::min(alias_set + 1, max_alias_set) << Specialization::alias_set_shift;
}

}  // namespace

Specialization specialize_for(std::span<const ArrayArgument> arrays, const std::byte* arguments,
                              std::span<const int32_t> grid, int block_dim) {
    Specialization specialization{.grid_rank = static_cast<int>(grid.size()),
                                  .short_rows = grid.size() > 1 && grid.back() < min_full_row_length};
    if (block_dim > 0)
        specialization = {.grid_rank = specialization.grid_rank, .blocks = get_block_layout(grid, block_dim)};
    specialization.facts.resize(get_scalar_count(arrays));

    struct Span {
        ByteRange bytes;
        uint32_t scalar;
        uint32_t run = 0;
    };
    llvm::SmallVector<Span, 16> spans;
    for (const ArrayArgument& argument : arrays) {
        const int rank = argument.type.rank(), element_size = argument.type.element().size();
        const ArrayKind kind = argument.type.array_kind();
        IndexedDescriptor descriptor{};
        std::memcpy(&descriptor, arguments + argument.offset, argument.type.size());
        const ArrayDescriptor& array = descriptor.array;

        // With fewer than two elements along the axis, any stride returns the same addresses.
        if (array.strides[rank - 1] == element_size || array.shape[rank - 1] <= 1) {
            specialization.facts[get_innermost_stride_index(argument)] = Specialization::default_layout;
        }
        for (int axis = 0; is_indexed(kind) && axis < rank; ++axis) {
            const size_t scalar = argument.first_scalar + argument.type.scalars().size() - 2 * rank + axis;
            if (!descriptor.indices[axis]) {
                specialization.facts[scalar] = Specialization::default_layout;
                continue;
            }
            const auto indices = reinterpret_cast<uintptr_t>(descriptor.indices[axis]);
            spans.push_back(
                {{indices, indices + sizeof(int32_t) * descriptor.shape[axis]}, static_cast<uint32_t>(scalar)});
        }
        const auto table = reinterpret_cast<uintptr_t>(array.data);
        if (is_fabric(kind)) {
            spans.push_back({{table, table + sizeof(Bucket) * array.bucket_count}, argument.first_scalar});
            continue;
        }
        if (has_distinct_elements(array, argument.type)) {
            specialization.facts[argument.first_scalar] = Specialization::distinct_elements;
        }
        if (kind == ArrayKind::Plain && follows_short_rows(array, rank, element_size, grid))
            specialization.facts[argument.first_scalar] |= Specialization::follows_grid;
        const ByteRange bytes = get_byte_range(array, argument.type);
        if (bytes.end - bytes.begin <= INT32_MAX)
            specialization.facts[argument.first_scalar] |= Specialization::has_32bit_offsets;
        spans.push_back({bytes, argument.first_scalar});
    }

    // Overlapping spans form runs. Each run takes the number of its first argument, whatever the addresses are.
    llvm::SmallVector<uint32_t, 16> by_address(spans.size());
    std::iota(by_address.begin(), by_address.end(), 0);
    std::ranges::sort(by_address, {}, [&](uint32_t n) { return spans[n].bytes.begin; });
    llvm::SmallVector<uint32_t, 16> first_of_run;
    uintptr_t extent_end = 0;
    size_t open_run = 0;
    for (const uint32_t n : by_address) {
        Span& span = spans[n];
        const bool is_empty = span.bytes.begin == span.bytes.end;
        if (is_empty || span.bytes.begin >= extent_end) {
            span.run = first_of_run.size();
            first_of_run.push_back(n);
            if (is_empty) continue;
            open_run = span.run;
        }
        span.run = open_run;
        first_of_run[open_run] = std::min(first_of_run[open_run], n);
        extent_end = std::max(extent_end, span.bytes.end);
    }
    size_t bytes = 0;
    for (const Span& span : spans) {
        specialization.facts[span.scalar] |= make_alias_set_fact(first_of_run[span.run]);
        bytes += span.bytes.end - span.bytes.begin;
    }
    specialization.exceeds_caches = bytes > max_cache_bytes;
    return specialization;
}

void record_interchanged_axis(Specialization& specialization, int axis, std::span<const ArrayArgument> arrays,
                              const std::byte* arguments) {
    specialization.interchanged_axis = axis;
    for (const ArrayArgument& argument : arrays) {
        if (specialization.facts[get_innermost_stride_index(argument)] & Specialization::default_layout) continue;
        ArrayDescriptor array{};
        std::memcpy(&array, arguments + argument.offset, sizeof array);
        const int rank = argument.type.rank();
        const int contiguous =
            std::find(array.strides, array.strides + rank, argument.type.element().size()) - array.strides;
        if (contiguous < rank)
            specialization.facts[argument.first_scalar + 1 + rank + contiguous] = Specialization::default_layout;
    }
}

Specialization get_default_specialization(const Function& entry, int block_dim) {
    Specialization specialization;
    if (block_dim > 0) specialization = {.grid_rank = 2, .blocks = BlockLayout::Tiled};
    walk(entry.body, [&](const Op& op) {
        if (op.code == Opcode::Tid)
            specialization.grid_rank = std::max<int>(specialization.grid_rank, op.immediate + 1);
    });
    if (block_dim > 0 && specialization.grid_rank < max_rank &&
        is_used_by_tile_loop(entry, specialization.grid_rank - 1))
        ++specialization.grid_rank;
    const std::vector<ArrayArgument> arrays = get_array_arguments(entry);
    specialization.facts.resize(get_scalar_count(arrays));
    for (size_t n = 0; n < arrays.size(); ++n) {
        const bool is_plain = !is_fabric(arrays[n].type.array_kind());
        specialization.facts[arrays[n].first_scalar] = make_alias_set_fact(n);
        if (is_plain)
            specialization.facts[arrays[n].first_scalar] |=
                Specialization::distinct_elements | Specialization::has_32bit_offsets;
        specialization.facts[get_innermost_stride_index(arrays[n])] = Specialization::default_layout;
    }
    return specialization;
}

}  // namespace weft::ir
