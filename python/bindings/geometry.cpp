// BVHs, meshes and hash grids.
#include "weft/geometry.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "core.h"

namespace weft::python {

void bind_geometry(nb::module_& module) {
    using namespace nb::literals;
    using OptionalArray = std::optional<Array>;
    nb::class_<Bvh>(module, "Bvh")
        .def(nb::init<const Array&, const Array&, const OptionalArray&>(), "lowers"_a, "uppers"_a, "groups"_a.none(),
             WithoutGil())
        .def_prop_ro("id", &Bvh::id)
        .def("refit", &Bvh::refit, WithoutGil())
        .def("rebuild", &Bvh::rebuild, WithoutGil());
    nb::class_<Mesh>(module, "Mesh")
        .def(
            "__init__",
            [](Mesh* mesh, const Array& points, const Array& indices, const OptionalArray& velocities,
               const OptionalArray& groups, bool support_winding_number) {
                new (mesh) Mesh(points, indices, {velocities, groups, support_winding_number});
            },
            "points"_a, "indices"_a, "velocities"_a.none(), "groups"_a.none(), "support_winding_number"_a, WithoutGil())
        .def_prop_ro("id", &Mesh::id)
        .def("set_points", &Mesh::set_points, WithoutGil())
        .def("set_velocities", &Mesh::set_velocities, WithoutGil())
        .def("refit", &Mesh::refit, WithoutGil())
        .def("rebuild", &Mesh::rebuild, WithoutGil());
    nb::class_<HashGrid>(module, "HashGrid")
        .def("__init__", [](HashGrid* grid, const Device& device, nb::handle dims,
                            const Type& precision) { new (grid) HashGrid(device, to_shape(dims), precision.scalar()); })
        .def_prop_ro("id", &HashGrid::id)
        .def("build", &HashGrid::build, "points"_a, "cell_width"_a, "groups"_a.none(), WithoutGil())
        .def("reserve", &HashGrid::reserve, WithoutGil());
}

}  // namespace weft::python
