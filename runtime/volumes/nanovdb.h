#pragma once

#include <span>
#include <string_view>

#include "weft/type.h"

// The memory layout of a NanoVDB grid of major version 32. Offsets and sizes are in bytes.
namespace weft::runtime::nanovdb {

/// "NanoVDB0" begins both files and grids up to version 32.5; later, "NanoVDB1" begins a grid and "NanoVDB2" a file.
constexpr uint64_t legacy_magic = 0x304244566f6e614e;
constexpr uint64_t grid_magic = 0x314244566f6e614e;
constexpr uint64_t file_magic = 0x324244566f6e614e;
constexpr uint32_t written_version = 32 << 21 | 11 << 10;
constexpr uint64_t no_checksum = ~uint64_t{0};
constexpr int64_t max_buffer_size = INT32_MAX;

constexpr uint32_t index_grid = 19;
constexpr uint32_t on_index_grid = 20;

/// The levels of the tree below the root.
enum Level : uint8_t { Leaf, Lower, Upper };

template <class Real>
struct Map {
    std::array<Real, 9> matrix;
    std::array<Real, 9> inverse;
    std::array<Real, 3> translation;
    Real taper = 1;
};

struct GridHeader {
    uint64_t magic;
    uint64_t checksum;
    uint32_t version;
    uint32_t flags;
    uint32_t grid_index;
    uint32_t grid_count;
    uint64_t grid_size;
    std::array<char, 256> name;
    Map<float> float_map;
    Map<double> double_map;
    std::array<double, 6> world_bounds;
    std::array<double, 3> voxel_size;
    uint32_t grid_class;
    uint32_t grid_type;
    int64_t feature_table_offset;
    uint32_t feature_count;
    std::array<uint32_t, 5> reserved;

    // The tree's header. Its offsets are relative to it, and the last is the root's.
    std::array<int64_t, 4> node_offsets;
    std::array<uint32_t, 3> node_counts;
    std::array<uint32_t, 3> tile_counts;
    uint64_t voxel_count;

    static constexpr int64_t tree_offset = 672;
    int64_t get_first_node(int level) const { return tree_offset + node_offsets[level]; }
    int64_t get_root() const { return tree_offset + node_offsets[3]; }
};
static_assert(offsetof(GridHeader, node_offsets) == GridHeader::tree_offset && sizeof(GridHeader) == 736);

struct FeatureHeader {
    int64_t data_offset;  ///< Relative to this header.
    uint64_t value_count;
    uint32_t value_size;
    uint32_t semantic;
    uint32_t data_class;
    uint32_t value_type;
    std::array<char, 256> name;
};

/// The layout of the nodes of a grid type.
struct Layout {
    /// Throws `ArgumentError` if the type is not supported.
    explicit Layout(uint32_t grid_type);

    int background;
    int root_size;
    int root_tile_value;
    int root_tile_size;
    int table_stride;
    /// For each level, the offset of a node's table of values and children, and the size of a node.
    std::array<int, 3> tables;
    std::array<int, 3> node_sizes;
};

/// For each level, the number of entries in a node's table.
constexpr std::array table_sizes{1 << 9, 1 << 12, 1 << 15};

/// Returns NanoVDB's name for a grid type, and the kernel type of its values if there is one.
std::string_view get_type_name(uint32_t grid_type);
std::optional<Type> get_value_type(uint32_t grid_type);

/// Returns the text of a name field, which need not be terminated.
std::string read_name(const std::array<char, 256>& name);
/// Throws `ArgumentError` unless `version` has the supported major version.
void validate_version(uint32_t version);
/// Returns the header of the grid at the start of `buffer`. Throws `ArgumentError` unless the buffer holds all of it.
GridHeader read_header(std::span<const std::byte> buffer);

/// The offset of a feature array's data, and its header.
using Feature = std::pair<int64_t, FeatureHeader>;
/// Checks that each node and feature array is within the grid, and that each child is a node of the next level.
std::vector<Feature> validate_grid(const GridHeader& header, std::span<const std::byte> buffer);

}  // namespace weft::runtime::nanovdb
