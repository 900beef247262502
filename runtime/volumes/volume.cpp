#include "weft/volume.h"

#include <cstring>

#include "runtime/array/array.h"
#include "runtime/array/object_table.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/kernel/library.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"
#include "runtime/volumes/tree_builder.h"

namespace weft {

using runtime::get_library_kernel;
using runtime::get_library_module;
using runtime::make_contiguous;
using runtime::Object;
using runtime::on_host;
using runtime::PauseRecordingScope;
using runtime::reinterpret;
using runtime::require_element_type;
using runtime::require_same_device;
using runtime::throw_argument_error;
using runtime::TreeBuilder;
using runtime::view_as_points;
using runtime::VolumeState;
using runtime::write_contiguous;
using namespace runtime::nanovdb;

namespace {

constexpr std::string_view library = "volume_builder";

Array get_words(const Array& bytes, const GridHeader& header) {
    return reinterpret(bytes, Scalar::Int32, header.grid_size / 4);
}

template <class T>
T read_object(const Array& bytes, int64_t offset) {
    T object;
    std::memcpy(&object, bytes.slice(0, {offset, offset + sizeof object}).to_vector<uint8_t>().data(), sizeof object);
    return object;
}

/// Adds a dense table of the tree's blocks around the active voxels to `descriptor`, unless it would be too large.
Value add_block_cache(Value descriptor, const Array& bytes, const GridHeader& header, int64_t leaf_count) {
    constexpr int max_entries_per_leaf = 64;
    const auto [low, high] = read_object<std::array<std::array<int, 3>, 2>>(bytes, header.get_root());
    std::array<int, 3> origin, size;
    double entry_count = 1;
    for (int axis = 0; axis < 3; ++axis) {
        origin[axis] = std::max((low[axis] >> 3) - 1, INT32_MIN >> 3);
        size[axis] = std::max(0, std::min((high[axis] >> 3) + 1, INT32_MAX >> 3) - origin[axis] + 1);
        entry_count *= size[axis];
    }
    if (entry_count == 0 || entry_count > static_cast<double>(max_entries_per_leaf * leaf_count)) return descriptor;

    const PauseRecordingScope pause;
    const Shape shape(size[0], size[1], size[2]);
    descriptor = descriptor.with("block_cache", bytes.device().zeros<int>(shape.size()))
                     .with("cache_origin", origin)
                     .with("cache_size", size);
    get_library_kernel(bytes.device(), "volume", "fill_block_cache").launch(shape, descriptor);
    return descriptor;
}

/// Returns the `VolumeData` of builtins/volumes/volume.py, whose offsets count 32-bit words.
Value create_descriptor(const Array& bytes, const GridHeader& header) {
    const Layout layout(header.grid_type);
    Value descriptor = Value(get_library_module(bytes.device(), "volume").type("VolumeData"))
                           .with("words", get_words(bytes, header))
                           .with("grid_type", header.grid_type);
    for (const auto& [name, offset] : std::initializer_list<std::pair<std::string_view, int64_t>>{
             {"root", header.get_root()},
             {"background", header.get_root() + layout.background},
             {"root_tiles", header.get_root() + layout.root_size},
             {"root_tile_size", layout.root_tile_size},
             {"root_tile_value", layout.root_tile_value},
             {"upper_table", layout.tables[Upper]},
             {"lower_table", layout.tables[Lower]},
             {"table_stride", layout.table_stride},
             {"first_leaf", header.get_first_node(Leaf)},
             {"leaf_size", layout.node_sizes[Leaf]},
             {"leaf_values", layout.tables[Leaf]}}) {
        descriptor = descriptor.with(name, offset / 4);
    }
    return descriptor;
}

VolumeCounts get_counts(const GridHeader& header) {
    const int64_t leaf_count = header.node_counts[Leaf];
    return {
        header.grid_type == on_index_grid ? static_cast<int64_t>(header.voxel_count) : leaf_count * table_sizes[Leaf],
        leaf_count, header.node_counts[Lower], header.node_counts[Upper]};
}

}  // namespace

struct runtime::VolumeState {
    VolumeState(const Array& bytes, const GridHeader& header, const VolumeCounts& capacity, bool is_rebuildable)
        : bytes(bytes),
          header(header),
          info{.name = read_name(header.name),
               .type_name = std::string(get_type_name(header.grid_type)),
               .value_type = get_value_type(header.grid_type),
               .transform = {header.double_map.matrix, header.double_map.translation},
               .voxel_size = header.voxel_size,
               .byte_count = static_cast<int64_t>(header.grid_size),
               .grid_index = static_cast<int>(header.grid_index),
               .grid_count = static_cast<int>(header.grid_count),
               .capacity = capacity,
               .is_rebuildable = is_rebuildable} {
        Value descriptor = create_descriptor(bytes, header);
        if (!is_rebuildable) descriptor = add_block_cache(descriptor, bytes, header, capacity.leaves);
        object = std::make_shared<Object>(bytes.device(), ir::ObjectKind::Volume, descriptor);
    }

    Array bytes;
    /// Its counts and bounds are stale after a rebuild.
    GridHeader header;
    VolumeInfo info;
    std::shared_ptr<Object> object;
    /// Set if the volume is rebuildable.
    std::optional<TreeBuilder> builder;
};

namespace {

std::shared_ptr<const VolumeState> open_grid(const Array& buffer) {
    if (!buffer.is_contiguous() || !buffer.element().is_numeric() || std::bit_cast<uintptr_t>(buffer.data()) % 4 != 0)
        throw_argument_error("a NanoVDB buffer must be a contiguous array of numbers that is aligned to 4 bytes");
    const Array bytes = reinterpret(buffer, Scalar::UInt8, buffer.size() * buffer.element().size());
    const Array host_bytes = on_host(bytes);
    const std::span contents(host_bytes.state().data(), host_bytes.size());
    const GridHeader header = read_header(contents);
    const std::vector<Feature> features = validate_grid(header, contents);
    const auto state = std::make_shared<VolumeState>(bytes, header, get_counts(header), false);
    for (const auto& [offset, feature] : features) {
        state->info.features.push_back({read_name(feature.name), std::string(get_type_name(feature.value_type)),
                                        get_value_type(feature.value_type), static_cast<int>(feature.value_size),
                                        bytes.slice(0, {offset, offset + feature.value_count * feature.value_size})});
    }
    return state;
}

Volume build_volume(const VolumePoints& points, TreeBuilder::Unit unit, const std::optional<Value>& background,
                    const VolumeOptions& options) {
    TreeBuilder builder(points, unit, background, options);
    const auto state = std::make_shared<VolumeState>(builder.bytes(), builder.header(), builder.capacity(),
                                                     options.capacity.has_value());
    if (options.capacity) state->builder = std::move(builder);
    return Volume(std::shared_ptr<const VolumeState>(state));
}

/// Launches `write_tiles` or `write_voxels`.
void write_coordinates(const VolumeState& volume, std::string_view kernel, const Shape& grid, int64_t count,
                       const Array& output, const auto&... arguments) {
    const PauseRecordingScope pause;
    require_same_device(volume.bytes, output, "output");
    write_contiguous(output, {}, [&](const Array& target) {
        const Array points = view_as_points(target, "output");
        require_element_type(points, Type::vector(Scalar::Int32, 3), "output");
        if (points.size() < count)
            throw_argument_error("'output' has {} rows; expected at least {}", points.size(), count);
        if (count == 0) return;
        get_library_kernel(output.device(), library, kernel)
            .launch(grid, get_words(volume.bytes, volume.header), volume.header.get_first_node(Leaf) / 4,
                    Layout(volume.header.grid_type).node_sizes[Leaf] / 4, arguments..., points);
    });
}

}  // namespace

Volume::Volume(const Array& bytes) : Handle(open_grid(bytes)) {}

Volume Volume::from_tiles(const VolumePoints& points, const std::optional<Value>& background,
                          const VolumeOptions& options) {
    return build_volume(points, TreeBuilder::Unit::Tile, background, options);
}

Volume Volume::from_voxels(const VolumePoints& points, const VolumeOptions& options) {
    return build_volume(points, TreeBuilder::Unit::Voxel, std::nullopt, options);
}

Volume Volume::from_box(const weft::Device& device, std::array<int, 3> min, std::array<int, 3> max,
                        const std::optional<Value>& background, const VolumeTransform& transform) {
    double tile_count = 1;
    for (int axis = 0; axis < 3; ++axis) tile_count *= std::max(0, (max[axis] >> 3) - (min[axis] >> 3) + 1);
    if (tile_count * table_sizes[Leaf] > INT32_MAX)
        throw_argument_error("a volume of {:.0f} leaves exceeds the limit of 2^31 voxels", tile_count);
    std::vector<std::array<int, 3>> tiles;
    for (int x = min[0] >> 3; tile_count > 0 && x <= max[0] >> 3; ++x) {
        for (int y = min[1] >> 3; y <= max[1] >> 3; ++y) {
            for (int z = min[2] >> 3; z <= max[2] >> 3; ++z) tiles.push_back({8 * x, 8 * y, 8 * z});
        }
    }
    return from_tiles({device.array(tiles)}, background, {transform});
}

Volume Volume::from_dense(const Array& values, const Argument& background, const VolumeTransform& transform) {
    const Shape shape = values.shape();
    if (shape.rank() != 3) throw_argument_error("invalid shape {} of 'values'; expected three axes", to_string(shape));
    const PauseRecordingScope pause;
    Volume volume = from_box(values.device(), {}, {shape[0] - 1, shape[1] - 1, shape[2] - 1},
                             Value(values.element(), background), transform);
    get_library_kernel(values.device(), library, "copy_from_dense").launch(shape, volume.id(), make_contiguous(values));
    return volume;
}

uint64_t Volume::id() const { return state().object->id(); }
weft::Device Volume::device() const { return state().bytes.device(); }
const VolumeInfo& Volume::info() const { return state().info; }
Array Volume::bytes() const { return state().bytes; }

std::optional<Volume> Volume::get_next_grid() const {
    if (state().header.grid_index + uint64_t{1} >= state().header.grid_count || bytes().size() == info().byte_count)
        return std::nullopt;
    return Volume(bytes().slice(0, {info().byte_count}));
}

VolumeCounts Volume::read_active_counts() const { return get_counts(read_object<GridHeader>(bytes(), 0)); }

std::array<std::array<int, 3>, 2> Volume::read_bounds() const {
    return read_object<std::array<std::array<int, 3>, 2>>(bytes(), state().header.get_root());
}

void Volume::write_tiles(const Array& output) const {
    write_coordinates(state(), "write_tiles", info().capacity.leaves, info().capacity.leaves, output);
}

void Volume::write_voxels(const Array& output) const {
    write_coordinates(state(), "write_voxels", {info().capacity.leaves, table_sizes[Leaf]}, info().capacity.voxels,
                      output, id());
}

Array Volume::to_dense(std::array<int, 3> origin, const Shape& shape) const {
    if (shape.rank() != 3) throw_argument_error("invalid shape {}; expected three axes", to_string(shape));
    if (!info().value_type || Type(info().value_type->scalar()).size() < 4)
        throw_argument_error("cannot read the values of a volume of type {}", info().type_name);
    const PauseRecordingScope pause;
    Array values = device().zeros(*info().value_type, shape);
    get_library_kernel(device(), library, "copy_to_dense").launch(shape, id(), origin, values);
    return values;
}

void Volume::rebuild(const VolumePoints& points) const {
    if (!state().builder) throw_argument_error("the volume is not rebuildable: it was allocated without a capacity");
    state().builder->rebuild(points);
}

}  // namespace weft
