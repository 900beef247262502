#pragma once

#include "weft/device.h"

// Acceleration structures for spatial queries. A kernel takes the `id()` of one as a `wp.uint64`; the id is valid while
// a handle to the object exists. Builds and refits are queued on the device's current stream. One thread at a time may
// modify an object, and not while a launch queries it.
namespace weft {

namespace runtime {
struct BvhState;
struct MeshState;
struct HashGridState;
}  // namespace runtime

/// A bounding volume hierarchy over axis-aligned boxes.
class WEFT_API Bvh : public Handle<runtime::BvhState> {
public:
    /// `lowers` and `uppers` are contiguous arrays of `vec3`, which the BVH keeps. `groups` has an int32 for each box.
    Bvh(const Array& lowers, const Array& uppers, const std::optional<Array>& groups = {});

    uint64_t id() const;

    /// Updates the hierarchy after the boxes have moved, keeping its topology.
    void refit() const;
    /// Chooses a new topology for the current boxes and groups. It invalidates the roots of groups that changed.
    void rebuild() const;
};

struct MeshOptions {
    /// A `vec3` for each point.
    std::optional<Array> velocities;
    /// An int32 for each triangle.
    std::optional<Array> groups;
    /// Whether to maintain the data that `wp.mesh_query_point_sign_winding_number` needs.
    bool support_winding_number = false;
};

/// A triangle mesh with a bounding volume hierarchy.
class WEFT_API Mesh : public Handle<runtime::MeshState> {
public:
    /// `points` is a contiguous array of `vec3`, and `indices` a contiguous array of three int32 for each triangle.
    /// The mesh keeps both. Throws `ArgumentError` if an index is out of range.
    Mesh(const Array& points, const Array& indices, const MeshOptions& options = {});

    uint64_t id() const;
    Array points() const;
    Array indices() const;

    /// Replaces the points with an array of the same length, and refits.
    void set_points(const Array& points) const;
    void set_velocities(const Array& velocities) const;

    /// Makes searches see the current points and indices, keeping the hierarchy's topology.
    void refit() const;
    /// Like `refit`, but chooses a new topology, which makes queries faster after a large deformation.
    void rebuild() const;
};

/// Reads an OBJ, PLY or STL file, by its extension. Polygons are triangulated. OBJ and PLY keep the order of their
/// vertices; the corners of an STL file are merged where they coincide. Throws `ArgumentError` for an invalid file.
WEFT_API Mesh load_mesh(const Device& device, const std::string& path, const MeshOptions& options = {});

/// A grid that wraps around, for finding the neighbors of points.
class WEFT_API HashGrid : public Handle<runtime::HashGridState> {
public:
    /// `dims` has the number of cells on each of three axes. `precision` is the scalar type of the points.
    HashGrid(const Device& device, const Shape& dims, Scalar precision = Scalar::Float32);

    uint64_t id() const;

    /// Sorts `points`, an array of rank 1, into cubic cells. `groups` has an int32 for each point.
    void build(const Array& points, double cell_width, const std::optional<Array>& groups = {}) const;
    /// Allocates memory for `point_count` points now, so that `build` need not.
    void reserve(int64_t point_count) const;
};

}  // namespace weft
