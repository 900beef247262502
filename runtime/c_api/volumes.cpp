#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_volume : runtime::CHandle<Volume> {
    using CHandle::CHandle;
};
struct weft_texture : runtime::CHandle<Texture> {
    using CHandle::CHandle;
};

namespace {

std::optional<FilterMode> to_filter(weft_filter_mode mode) {
    if (mode == WEFT_FILTER_DEFAULT) return std::nullopt;
    return to_enumerator(mode - WEFT_FILTER_CLOSEST, FilterMode::Linear, "filter mode");
}

std::array<int, 3> to_voxel(const int* voxel) { return {require_non_null(voxel)[0], voxel[1], voxel[2]}; }

VolumePoints to_points(const weft_volume_points& points) {
    return {unwrap(points.positions), unwrap_optional(points.mask), unwrap_optional(points.status)};
}

VolumeOptions to_volume_options(const weft_volume_options* from) {
    VolumeOptions options;
    if (from && from->matrix) std::copy_n(from->matrix, 9, options.transform.matrix.begin());
    if (from && from->translation) std::copy_n(from->translation, 3, options.transform.translation.begin());
    if (from && from->capacity) options.capacity = std::bit_cast<VolumeCounts>(*from->capacity);
    return options;
}

}  // namespace

weft_status weft_volume_from_tiles(weft_volume_points points, const weft_value* background,
                                   const weft_volume_options* options, weft_volume** volume) {
    return create_object(volume, [&] {
        return Volume::from_tiles(to_points(points), unwrap_optional(background), to_volume_options(options));
    });
}

weft_status weft_volume_from_voxels(weft_volume_points points, const weft_volume_options* options,
                                    weft_volume** volume) {
    return create_object(volume, [&] { return Volume::from_voxels(to_points(points), to_volume_options(options)); });
}

weft_status weft_volume_from_dense(const weft_array* values, const weft_value* background,
                                   const weft_volume_options* options, weft_volume** volume) {
    return create_object(volume, [&] {
        return Volume::from_dense(unwrap(values), unwrap(background), to_volume_options(options).transform);
    });
}

weft_status weft_volume_from_buffer(const weft_array* bytes, weft_volume** volume) {
    return create_object(volume, [&] { return Volume(unwrap(bytes)); });
}

weft_status weft_volume_load(const char* device, const char* path, weft_volume** volume) {
    return create_object(volume, [&] { return load_nvdb(to_device(device), require_non_null(path)); });
}

weft_status weft_volume_save(const weft_volume* volume, const char* path, weft_volume_codec codec) {
    return catch_errors(
        [&] { save_nvdb(unwrap(volume), require_non_null(path), to_enumerator(codec, VolumeCodec::Blosc, "codec")); });
}

weft_status weft_volume_next_grid(const weft_volume* volume, weft_volume** next) {
    return create_optional_object(next, [&] { return unwrap(volume).get_next_grid(); });
}

uint64_t weft_volume_id(const weft_volume* volume) { return volume ? volume->object.id() : 0; }

weft_status weft_volume_get_counts(const weft_volume* volume, weft_volume_counts* capacity,
                                   weft_volume_counts* active) {
    return catch_errors([&] {
        if (active) *active = std::bit_cast<weft_volume_counts>(unwrap(volume).read_active_counts());
        if (capacity) *capacity = std::bit_cast<weft_volume_counts>(unwrap(volume).info().capacity);
    });
}

weft_status weft_volume_write_coordinates(const weft_volume* volume, const weft_array* tiles,
                                          const weft_array* voxels) {
    return catch_errors([&] {
        if (tiles) unwrap(volume).write_tiles(tiles->object);
        if (voxels) unwrap(volume).write_voxels(voxels->object);
    });
}

weft_status weft_volume_to_dense(const weft_volume* volume, const int origin[3], weft_shape shape,
                                 weft_array** values) {
    return create_object(values, [&] { return unwrap(volume).to_dense(to_voxel(origin), to_shape(shape)); });
}

weft_status weft_volume_rebuild(const weft_volume* volume, weft_volume_points points) {
    return catch_errors([&] { unwrap(volume).rebuild(to_points(points)); });
}

weft_status weft_volume_from_box(const char* device, const int min[3], const int max[3], const weft_value* background,
                                 const weft_volume_options* options, weft_volume** volume) {
    return create_object(volume, [&] {
        return Volume::from_box(to_device(device), to_voxel(min), to_voxel(max), unwrap_optional(background),
                                to_volume_options(options).transform);
    });
}

weft_status weft_volume_from_nvdb(const char* device, const void* bytes, size_t size, weft_volume** volume) {
    return create_object(volume, [&] { return from_nvdb(to_device(device), to_bytes(bytes, size)); });
}

weft_status weft_volume_to_nvdb(const weft_volume* volume, weft_volume_codec codec, weft_text** bytes) {
    return create_object(bytes,
                         [&] { return to_nvdb(unwrap(volume), to_enumerator(codec, VolumeCodec::Blosc, "codec")); });
}

weft_status weft_volume_get_buffer(const weft_volume* volume, weft_array** bytes) {
    return create_object(bytes, [&] { return unwrap(volume).bytes(); });
}

weft_status weft_volume_read_bounds(const weft_volume* volume, int min[3], int max[3]) {
    return catch_errors([&] {
        const auto [lowest, highest] = unwrap(volume).read_bounds();
        std::ranges::copy(lowest, require_non_null(min));
        std::ranges::copy(highest, require_non_null(max));
    });
}

weft_status weft_volume_describe(const weft_volume* volume, weft_volume_info* info) {
    return store_result(info, [&] {
        const VolumeInfo& from = unwrap(volume).info();
        weft_volume_info converted{.name = from.name.c_str(),
                                   .type_name = from.type_name.c_str(),
                                   .byte_count = from.byte_count,
                                   .grid_index = from.grid_index,
                                   .grid_count = from.grid_count,
                                   .feature_count = from.features.size(),
                                   .is_rebuildable = from.is_rebuildable};
        std::ranges::copy(from.transform.matrix, converted.matrix);
        std::ranges::copy(from.transform.translation, converted.translation);
        std::ranges::copy(from.voxel_size, converted.voxel_size);
        return converted;
    });
}

weft_status weft_volume_get_value_type(const weft_volume* volume, weft_type** type) {
    return create_optional_object(type, [&] { return unwrap(volume).info().value_type; });
}

weft_status weft_volume_get_feature(const weft_volume* volume, size_t index, weft_volume_feature* feature,
                                    weft_array** bytes) {
    return create_object(bytes, [&] {
        const VolumeFeature& found = get_item(unwrap(volume).info().features, index);
        *require_non_null(feature) = {found.name.c_str(), found.type_name.c_str(), found.value_size};
        return found.bytes;
    });
}

weft_status weft_texture_create(const weft_array* texels, const weft_texture_options* options, weft_texture** texture) {
    return create_object(texture, [&] {
        const weft_texture_options from = options ? *options : weft_texture_options{};
        TextureOptions converted{.filter = to_filter(from.filter),
                                 .mip_filter = to_filter(from.mip_filter),
                                 .has_normalized_coordinates = !from.has_texel_coordinates,
                                 .mip_level_count = from.max_mip_level + 1};
        constexpr std::array modes{AddressMode::Clamp, AddressMode::Wrap, AddressMode::Mirror, AddressMode::Border};
        for (int axis = 0; axis < 3; ++axis) converted.address_modes[axis] = get_item(modes, from.address_modes[axis]);
        return Texture(unwrap(texels), converted);
    });
}

weft_status weft_texture_value(const weft_texture* texture, weft_value** value) {
    return create_object(value, [&] { return unwrap(texture).value(); });
}

weft_status weft_texture_texels(const weft_texture* texture, int level, weft_array** texels) {
    return create_object(texels, [&] { return unwrap(texture).get_texels(level); });
}

uint64_t weft_texture_id(const weft_texture* texture) { return texture ? texture->object.id() : 0; }

weft_status weft_type_create_texture(int rank, weft_type** type) {
    return create_object(type, [&] { return Texture::get_type(rank); });
}
