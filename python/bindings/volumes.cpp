// Volumes and textures.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core.h"
#include "weft/texture.h"
#include "weft/volume.h"

namespace weft::python {
namespace {

using Counts = std::array<int64_t, 4>;
using Matrix = std::array<double, 9>;
using Vector = std::array<double, 3>;
using Coordinates = std::array<int, 3>;

void bind_volume_info(nb::module_& module) {
    nb::class_<VolumeTransform>(module, "VolumeTransform")
        .def(nb::init<Matrix, Vector>())
        .def_ro("matrix", &VolumeTransform::matrix)
        .def_ro("translation", &VolumeTransform::translation);
    nb::class_<VolumePoints>(module, "VolumePoints")
        .def(nb::init<const Array&, const std::optional<Array>&, const std::optional<Array>&>());
    nb::class_<VolumeFeature>(module, "VolumeFeature")
        .def_prop_ro("name", [](const VolumeFeature& feature) { return to_str(feature.name); })
        .def_ro("type_name", &VolumeFeature::type_name)
        .def_prop_ro("value_type", [](const VolumeFeature& feature) { return feature.value_type; })
        .def_ro("value_size", &VolumeFeature::value_size)
        .def_prop_ro("buffer", [](const VolumeFeature& feature) { return feature.bytes; }, nb::rv_policy::move);
    nb::class_<VolumeInfo>(module, "VolumeInfo")
        .def_prop_ro("name", [](const VolumeInfo& info) { return to_str(info.name); })
        .def_ro("type_name", &VolumeInfo::type_name)
        .def_prop_ro("value_type", [](const VolumeInfo& info) { return info.value_type; })
        .def_ro("transform", &VolumeInfo::transform)
        .def_ro("voxel_size", &VolumeInfo::voxel_size)
        .def_ro("byte_count", &VolumeInfo::byte_count)
        .def_ro("grid_index", &VolumeInfo::grid_index)
        .def_ro("grid_count", &VolumeInfo::grid_count)
        .def_ro("features", &VolumeInfo::features)
        .def_prop_ro("capacity", [](const VolumeInfo& info) { return std::bit_cast<Counts>(info.capacity); });
}

VolumeOptions to_options(const VolumeTransform& transform, const std::optional<Counts>& capacity) {
    return {transform, capacity.transform([](const Counts& counts) { return std::bit_cast<VolumeCounts>(counts); })};
}

void bind_volume(nb::module_& module) {
    nb::class_<Volume>(module, "Volume")
        .def_static(
            "from_buffer", [](const Array& bytes) { return Volume(bytes); }, WithoutGil())
        .def_static(
            "from_tiles",
            [](const VolumePoints& points, const std::optional<Value>& background, const VolumeTransform& transform,
               const std::optional<Counts>& capacity) {
                return Volume::from_tiles(points, background, to_options(transform, capacity));
            },
            WithoutGil())
        .def_static(
            "from_voxels",
            [](const VolumePoints& points, const VolumeTransform& transform, const std::optional<Counts>& capacity) {
                return Volume::from_voxels(points, to_options(transform, capacity));
            },
            WithoutGil())
        .def_static("from_box", Volume::from_box, WithoutGil())
        .def_static(
            "from_dense",
            [](const Array& values, const Value& background, const VolumeTransform& transform) {
                return Volume::from_dense(values, background, transform);
            },
            WithoutGil())
        .def_static("from_nvdb",
                    [](const Device& device, const nb::bytes& contents) {
                        const std::string_view text(contents.c_str(), contents.size());
                        const nb::gil_scoped_release release;
                        return from_nvdb(device, text);
                    })
        .def(
            "save",
            [](const Volume& self, const std::string& path, uint8_t codec) {
                save_nvdb(self, path, VolumeCodec{codec});
            },
            WithoutGil())
        .def_prop_ro("id", &Volume::id)
        .def_prop_ro("info", &Volume::info)
        .def("get_buffer", &Volume::bytes)
        .def("get_next_grid", &Volume::get_next_grid, WithoutGil())
        .def(
            "read_active_counts", [](const Volume& self) { return std::bit_cast<Counts>(self.read_active_counts()); },
            WithoutGil())
        .def("read_bounds", &Volume::read_bounds, WithoutGil())
        .def("write_tiles", &Volume::write_tiles, WithoutGil())
        .def("write_voxels", &Volume::write_voxels, WithoutGil())
        .def(
            "to_dense",
            [](const Volume& self, Coordinates origin, const std::vector<int64_t>& shape) {
                return self.to_dense(origin, shape);
            },
            WithoutGil())
        .def("rebuild", &Volume::rebuild, WithoutGil());
}

void bind_texture(nb::module_& module) {
    using Filter = std::optional<uint8_t>;
    nb::class_<Texture>(module, "Texture")
        .def_static(
            "create",
            [](const Array& texels, Filter filter, Filter mip_filter, std::array<uint8_t, 3> address_modes,
               bool has_normalized_coordinates, int mip_level_count) {
                const auto to_mode = [](uint8_t number) { return FilterMode{number}; };
                return Texture(texels, {filter.transform(to_mode), mip_filter.transform(to_mode),
                                        std::bit_cast<std::array<AddressMode, 3>>(address_modes),
                                        has_normalized_coordinates, mip_level_count});
            },
            WithoutGil())
        .def_static("get_type", Texture::get_type)
        .def_prop_ro("id", &Texture::id)
        .def_prop_ro("filter", [](const Texture& self) { return static_cast<int>(self.options().filter.value()); })
        .def_prop_ro("mip_filter",
                     [](const Texture& self) { return static_cast<int>(self.options().mip_filter.value()); })
        .def_prop_ro("mip_level_count", [](const Texture& self) { return self.options().mip_level_count; })
        .def("get_value", &Texture::value)
        .def("get_texels", &Texture::get_texels);
}

}  // namespace

void bind_volumes(nb::module_& module) {
    bind_volume_info(module);
    bind_volume(module);
    bind_texture(module);
}

}  // namespace weft::python
