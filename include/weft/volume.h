#pragma once

#include "weft/device.h"

// Sparse volumes in NanoVDB's layout. Kernels accept a volume's `id()` as a uint64.
namespace weft {

namespace runtime {
struct VolumeState;
}

/// The affine map from index space to world space.
struct VolumeTransform {
    std::array<double, 9> matrix{1, 0, 0, 0, 1, 0, 0, 0, 1};  ///< Row-major.
    std::array<double, 3> translation{};
};

/// The number of voxels of a volume, and of nodes at each level of its tree. A leaf is a tile of 8 x 8 x 8 voxels.
struct VolumeCounts {
    int64_t voxels = 0;
    int64_t leaves = 0;
    int64_t lower_nodes = 0;
    int64_t upper_nodes = 0;

    bool operator==(const VolumeCounts&) const = default;
};

/// The bits of a build's status, which are set for each capacity that the points exceed. The volume is then empty.
enum class VolumeOverflow : uint8_t { Leaves = 1, LowerNodes = 2, UpperNodes = 4, Voxels = 8 };

/// The points that a volume's topology is built from.
struct VolumePoints {
    /// Of vec3i in index space, or of vec3f in world space; or an (N, 3) array of their scalars.
    Array positions;
    /// An int32 for each point. Points whose entry is zero are ignored.
    std::optional<Array> mask;
    /// Its first element, a uint32, receives the `VolumeOverflow` bits.
    std::optional<Array> status;
};

struct VolumeOptions {
    VolumeTransform transform;
    /// Reserves storage for `rebuild`, and lets a graph capture the build. A zero means the most that the points and
    /// the other capacities can need, within the size limit of a volume.
    std::optional<VolumeCounts> capacity;
};

/// An array that is stored with a grid: NanoVDB's blind data.
struct VolumeFeature {
    std::string name;
    std::string type_name;
    std::optional<Type> value_type;
    int value_size;
    Array bytes;
};

struct VolumeInfo {
    std::string name;
    /// NanoVDB's name for the type of the values, such as `float`, `Vec3f` or `OnIndex`.
    std::string type_name;
    /// None for an index grid, and for types that kernels do not have.
    std::optional<Type> value_type;
    VolumeTransform transform;
    std::array<double, 3> voxel_size;
    int64_t byte_count;
    /// The position of this grid among those in its buffer.
    int grid_index;
    int grid_count;
    std::vector<VolumeFeature> features;
    /// What is allocated, which for a rebuildable volume may exceed `Volume::read_active_counts`.
    VolumeCounts capacity;
    bool is_rebuildable = false;
};

class WEFT_API Volume : public Handle<const runtime::VolumeState> {
public:
    using Handle::Handle;
    /// Validates and shares `bytes`, a contiguous array that begins with a NanoVDB grid. Its values may change
    /// later, but not its topology.
    explicit Volume(const Array& bytes);

    /// Allocates the tile around each point, filled with `background`. Without one, the result is an index grid.
    static Volume from_tiles(const VolumePoints& points, const std::optional<Value>& background,
                             const VolumeOptions& options = {});
    /// Creates an index grid that numbers the voxel of each point.
    static Volume from_voxels(const VolumePoints& points, const VolumeOptions& options = {});
    /// Allocates the tiles that cover the voxels from `min` to `max`, inclusive.
    static Volume from_box(const Device& device, std::array<int, 3> min, std::array<int, 3> max,
                           const std::optional<Value>& background, const VolumeTransform& transform = {});
    /// Copies `values[i, j, k]` to the voxel (i, j, k).
    static Volume from_dense(const Array& values, const Argument& background, const VolumeTransform& transform = {});

    /// Valid for as long as a copy of this handle exists.
    uint64_t id() const;
    Device device() const;
    const VolumeInfo& info() const;
    /// The buffer as uint8, from this grid to the end of the last.
    Array bytes() const;
    /// Returns the next grid in the buffer, if there is one.
    std::optional<Volume> get_next_grid() const;

    /// These wait for the device. The bounds are the lowest and the highest coordinates of the active voxels.
    VolumeCounts read_active_counts() const;
    std::array<std::array<int, 3>, 2> read_bounds() const;

    /// Writes the origin of each tile, or the coordinates of each voxel in the order of `wp.volume_lookup_index`, to
    /// an array of vec3i or an (N, 3) array of int32 that is at least as long as the capacity.
    void write_tiles(const Array& output) const;
    void write_voxels(const Array& output) const;
    /// Returns the values of a box of voxels that begins at `origin`.
    Array to_dense(std::array<int, 3> origin, const Shape& shape) const;

    /// Replaces the topology of a volume that was given a capacity, and resets its values to the background.
    void rebuild(const VolumePoints& points) const;
};

enum class VolumeCodec : uint8_t { None, Zip, Blosc };

/// Decodes the contents of a .nvdb file. The result is its first grid.
WEFT_API Volume from_nvdb(const Device& device, std::string_view contents);
/// Encodes `volume` and the grids that follow it.
WEFT_API std::string to_nvdb(const Volume& volume, VolumeCodec codec = {});
WEFT_API Volume load_nvdb(const Device& device, const std::string& path);
WEFT_API void save_nvdb(const Volume& volume, const std::string& path, VolumeCodec codec = {});

}  // namespace weft
