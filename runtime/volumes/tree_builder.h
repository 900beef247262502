#pragma once

#include "runtime/volumes/nanovdb.h"
#include "weft/volume.h"

namespace weft::runtime {

/// Returns `points`, an array of 3-vectors or an (N, 3) array of scalars, as a contiguous array of vectors.
Array view_as_points(const Array& points, std::string_view name);

/// Allocates a NanoVDB grid, and builds its tree from points with the kernels of builtins/volumes/volume_builder.py.
class TreeBuilder {
public:
    enum class Unit : bool { Tile, Voxel };

    /// Builds the first tree. Without a capacity in `options`, this waits for the device to count the nodes.
    TreeBuilder(const VolumePoints& points, Unit unit, const std::optional<Value>& background,
                const VolumeOptions& options);

    void rebuild(const VolumePoints& points) const { write_tree(sort_points(points), points.status); }

    const Array& bytes() const { return *bytes_; }
    /// The header of an empty tree.
    const nanovdb::GridHeader& header() const { return header_; }
    const VolumeCounts& capacity() const { return capacity_; }

private:
    struct SortedPoints {
        Array root_keys;
        Array paths;
        /// For each point, the number of its leaf, lower node, upper node and voxel, from 1.
        Array numbers;
    };

    SortedPoints sort_points(const VolumePoints& points) const;
    void choose_capacity(VolumeCounts requested, int64_t point_count);
    void allocate(const std::optional<Value>& background);
    void write_tree(const SortedPoints& points, const std::optional<Array>& status) const;
    int get_voxels_per_point() const { return unit_ == Unit::Tile ? nanovdb::table_sizes[nanovdb::Leaf] : 1; }

    weft::Device device_;
    Unit unit_;
    nanovdb::GridHeader header_;
    nanovdb::Layout layout_;
    VolumeCounts capacity_;
    std::optional<Array> bytes_;
    /// The `Tree` argument of the kernels.
    std::optional<Value> tree_;
    /// For each level, a node that holds only the background.
    std::vector<Array> empty_nodes_;
};

}  // namespace weft::runtime
