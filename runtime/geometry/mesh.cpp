#include <llvm/ADT/STLFunctionalExtras.h>

#include "runtime/array/array.h"
#include "runtime/core/recorder.h"
#include "runtime/geometry/arguments.h"
#include "runtime/geometry/tree.h"
#include "runtime/kernel/library.h"
#include "weft/geometry.h"

namespace weft {

struct runtime::MeshState {
    Array points, indices;
    /// `indices` as `vec3i`.
    Array faces;
    Tree tree;
    std::shared_ptr<Object> object;
};

namespace {

using runtime::MeshState;

void require_vertex_data(std::string_view name, const Array& array, const Array& points) {
    runtime::require_array(name, array, {Type::vector(Scalar::Float32, 3), points.device(), points.size()});
}

std::shared_ptr<MeshState> make_mesh_state(const Array& points, const Array& indices, const MeshOptions& options) {
    const Device device = points.device();
    require_vertex_data("points", points, points);
    if (options.velocities) require_vertex_data("velocities", *options.velocities, points);
    runtime::require_array("indices", indices, {Scalar::Int32, device});
    if (indices.size() % 3 != 0) {
        runtime::throw_argument_error("'indices' has {} elements; expected three for each triangle", indices.size());
    }
    const Array faces = device.wrap(
        {indices.state().data(), Type::vector(Scalar::Int32, 3), indices.size() / 3, {}, indices.state().memory});
    using enum runtime::Tree::Leaves;
    runtime::Tree tree(device, faces.size(), options.support_winding_number ? TrianglesWithDipoles : Triangles,
                       options.groups);
    Value descriptor = Value(runtime::get_library_module(device, "mesh").type("MeshData"))
                           .with("points", points)
                           .with("indices", indices)
                           .with("bvh", tree.object()->id())
                           .with("tree", tree.get_address())
                           .with("supports_winding_number", options.support_winding_number);
    if (options.velocities) descriptor = descriptor.with("velocities", *options.velocities);
    const runtime::PauseRecordingScope pause;
    auto object = std::make_shared<runtime::Object>(device, ir::ObjectKind::Mesh, descriptor, tree.object());
    return std::make_shared<MeshState>(points, indices, faces, std::move(tree), std::move(object));
}

/// Calls `work`, turning a fault about a vertex index into an `ArgumentError` that names it.
void report_invalid_indices(const MeshState& mesh, llvm::function_ref<void()> work) {
    try {
        work();
    } catch (const KernelFault&) {
        for (const auto [position, index] : llvm::enumerate(mesh.indices.to_vector<int>())) {
            if (index >= 0 && index < mesh.points.size()) continue;
            runtime::throw_argument_error("triangle {} has the vertex index {}, but the mesh has {} points",
                                          position / 3, index, mesh.points.size());
        }
        throw;
    }
}

void set_descriptor_field(const MeshState& mesh, std::string_view name, const Array& array) {
    require_vertex_data(name, array, mesh.points);
    const runtime::PauseRecordingScope pause;
    mesh.object->set_descriptor(mesh.object->descriptor().with(name, array));
}

}  // namespace

Mesh::Mesh(const Array& points, const Array& indices, const MeshOptions& options)
    : Handle(make_mesh_state(points, indices, options)) {
    report_invalid_indices(state(), [&] {
        rebuild();
        points.device().synchronize();
    });
}

uint64_t Mesh::id() const { return state().object->id(); }
Array Mesh::points() const { return state().points; }
Array Mesh::indices() const { return state().indices; }

void Mesh::set_points(const Array& points) const {
    set_descriptor_field(state(), "points", points);
    state().points = points;
    refit();
}

void Mesh::set_velocities(const Array& velocities) const { set_descriptor_field(state(), "velocities", velocities); }

void Mesh::refit() const {
    const MeshState& mesh = state();
    report_invalid_indices(mesh, [&] { mesh.tree.refit("refit_triangle_leaves", mesh.points, mesh.faces); });
}

void Mesh::rebuild() const {
    const MeshState& mesh = state();
    report_invalid_indices(mesh,
                           [&] { mesh.tree.order_primitives("compute_triangle_centers", mesh.points, mesh.faces); });
    refit();
}

}  // namespace weft
