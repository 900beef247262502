#include "runtime/volumes/tree_builder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/kernel/library.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"
#include "weft/primitives.h"

namespace weft::runtime {
namespace {

using namespace nanovdb;

constexpr std::string_view builder_library = "volume_builder";
constexpr uint32_t has_bounds_flag = 2, is_breadth_first_flag = 32;
constexpr uint32_t index_grid_class = 8;
/// The bits of the keys that `compute_keys` writes.
constexpr int path_bits = 36, root_key_bits = 61;
constexpr int lanes_per_node = 128;

uint32_t select_grid_type(TreeBuilder::Unit unit, const std::optional<Value>& background) {
    if (!background) return unit == TreeBuilder::Unit::Tile ? index_grid : on_index_grid;
    for (const uint32_t code : {1, 2, 4, 5, 6, 7, 10, 17, 18}) {
        if (get_value_type(code) == background->type()) return code;
    }
    throw_argument_error(
        "invalid volume type {}; expected int32, uint32, int64, or a scalar, vec3 or vec4 of float32 or float64",
        background->type().name());
}

Map<double> create_map(const VolumeTransform& transform) {
    const auto get_entry = [&](int row, int column) { return transform.matrix[row % 3 * 3 + column % 3]; };
    const auto get_cofactor = [&](int row, int column) {
        return get_entry(row + 1, column + 1) * get_entry(row + 2, column + 2) -
               get_entry(row + 1, column + 2) * get_entry(row + 2, column + 1);
    };
    double determinant = 0;
    for (int column = 0; column < 3; ++column) determinant += get_entry(0, column) * get_cofactor(0, column);
    Map<double> map{.matrix = transform.matrix, .translation = transform.translation};
    for (int index = 0; index < 9; ++index) map.inverse[index] = get_cofactor(index % 3, index / 3) / determinant;
    const auto is_finite = [](const auto& numbers) {
        return std::ranges::all_of(numbers, [](double number) { return std::isfinite(static_cast<float>(number)); });
    };
    if (!is_finite(map.matrix) || !is_finite(map.inverse) || !is_finite(map.translation))
        throw_argument_error("invalid volume transform; expected finite numbers and an invertible matrix");
    return map;
}

GridHeader create_header(uint32_t grid_type, const VolumeTransform& transform) {
    const Map<double> map = create_map(transform);
    GridHeader header{.magic = grid_magic,
                      .checksum = no_checksum,
                      .version = written_version,
                      .flags = has_bounds_flag | is_breadth_first_flag,
                      .grid_count = 1,
                      .double_map = map,
                      .grid_class = get_value_type(grid_type) ? 0 : index_grid_class,
                      .grid_type = grid_type};
    const auto narrow = [](double number) { return static_cast<float>(number); };
    std::ranges::transform(map.matrix, header.float_map.matrix.begin(), narrow);
    std::ranges::transform(map.inverse, header.float_map.inverse.begin(), narrow);
    std::ranges::transform(map.translation, header.float_map.translation.begin(), narrow);
    for (int index = 0; index < 9; ++index) header.voxel_size[index / 3] += map.matrix[index];
    return header;
}

std::vector<int32_t> create_empty_node(const Layout& layout, int level, std::span<const std::byte> background,
                                       bool is_leaf_active) {
    std::vector<int32_t> words(layout.node_sizes[level] / 4);
    if (level != Leaf)
        std::ranges::copy(std::array{INT32_MAX, INT32_MAX, INT32_MAX, INT32_MIN, INT32_MIN, INT32_MIN}, words.begin());
    if (level == Leaf && is_leaf_active) std::fill_n(&words.at(4), table_sizes[Leaf] / 32, -1);
    const size_t stride = level == Leaf ? background.size() : layout.table_stride;
    for (int index = 0; !background.empty() && index < table_sizes[level]; ++index)
        std::memcpy(&words[(layout.tables[level] + index * stride) / 4], background.data(), background.size());
    return words;
}

}  // namespace

Array view_as_points(const Array& points, std::string_view name) {
    const Type element = points.element();
    const Shape shape = points.shape();
    const bool has_rows = element.kind() == Type::Kind::Scalar && shape.rank() == 2 && shape[1] == 3;
    const bool has_vectors = element.kind() == Type::Kind::Vector && shape.rank() == 1 && element.shape()[0] == 3;
    if (!(has_rows || has_vectors) || (element.scalar() != Scalar::Int32 && element.scalar() != Scalar::Float32)) {
        throw_argument_error("'{}' is {} of shape {}; expected vec3i or vec3f, or their scalars in shape (N, 3)", name,
                             points.type().name(), to_string(shape));
    }
    return reinterpret(make_contiguous(points), Type::vector(element.scalar(), 3), shape[0]);
}

TreeBuilder::TreeBuilder(const VolumePoints& points, Unit unit, const std::optional<Value>& background,
                         const VolumeOptions& options)
    : device_(points.positions.device()),
      unit_(unit),
      header_(create_header(select_grid_type(unit, background), options.transform)),
      layout_(header_.grid_type) {
    const SortedPoints sorted = sort_points(points);
    if (options.capacity) {
        choose_capacity(*options.capacity, sorted.numbers.size());
    } else {
        const std::vector<int64_t> counts = sorted.numbers.slice(0, {-1}).to_vector<int64_t>();
        capacity_ = {counts[3] * get_voxels_per_point(), counts[Leaf], counts[Lower], counts[Upper]};
    }
    allocate(background);
    write_tree(sorted, points.status);
}

TreeBuilder::SortedPoints TreeBuilder::sort_points(const VolumePoints& points) const {
    const PauseRecordingScope pause;
    const auto move_to_device = [&](const Array& array) {
        return array.device() == device_ ? array : array.to(device_);
    };
    const Array positions = move_to_device(view_as_points(points.positions, "positions"));
    const Array mask = points.mask ? move_to_device(*points.mask) : device_.zeros<int>(0);
    require_element_type(mask, Scalar::Int32, "mask");
    if (points.mask && (mask.shape().rank() != 1 || mask.size() < positions.size()))
        throw_argument_error("invalid shape {} of 'mask'; expected ({},)", to_string(mask.shape()), positions.size());
    if (points.status) {
        require_same_device(positions, *points.status, "status");
        require_element_type(*points.status, Scalar::UInt32, "status");
        if (points.status->size() == 0) throw_argument_error("'status' is empty; expected one element");
    }

    // One ignored point is added to an empty input, so that the last number is always the total.
    const int64_t count = std::max<int64_t>(positions.size(), 1);
    SortedPoints sorted{device_.zeros<uint64_t>(count), device_.zeros<uint64_t>(count),
                        device_.zeros<std::array<int, 4>>(count)};
    get_library_kernel(device_, builder_library, "compute_keys")
        .launch(count, positions, mask, header_.float_map.inverse, header_.float_map.translation, unit_ == Unit::Tile,
                sorted.root_keys, sorted.paths);
    sort_pairs(sorted.paths, sorted.root_keys, count, {.end = path_bits});
    sort_pairs(sorted.root_keys, sorted.paths, count, {.end = root_key_bits});
    get_library_kernel(device_, builder_library, "mark_nodes")
        .launch(count, sorted.root_keys, sorted.paths, sorted.numbers);
    scan(sorted.numbers, sorted.numbers);
    return sorted;
}

void TreeBuilder::choose_capacity(VolumeCounts requested, int64_t point_count) {
    for (const int64_t count : {requested.voxels, requested.leaves, requested.lower_nodes, requested.upper_nodes}) {
        if (count < 0 || count > INT32_MAX)
            throw_argument_error("invalid volume capacity {}; expected 0 to {}", count, INT32_MAX);
    }
    const auto choose = [&](int64_t count, int64_t child_count, int level) {
        return count > 0 ? count
                         : std::min(child_count, max_buffer_size / (level == Leaf ? 2 : 5) / layout_.node_sizes[level]);
    };
    capacity_.voxels = unit_ == Unit::Voxel && requested.voxels > 0 ? requested.voxels : point_count;
    capacity_.leaves = choose(requested.leaves, capacity_.voxels, Leaf);
    capacity_.lower_nodes = choose(requested.lower_nodes, capacity_.leaves, Lower);
    capacity_.upper_nodes = choose(requested.upper_nodes, capacity_.lower_nodes, Upper);
    if (unit_ == Unit::Tile) capacity_.voxels = capacity_.leaves * get_voxels_per_point();
}

void TreeBuilder::allocate(const std::optional<Value>& background) {
    const std::array counts{capacity_.leaves, capacity_.lower_nodes, capacity_.upper_nodes};
    const int64_t root = sizeof(GridHeader), root_tiles = root + layout_.root_size;
    int64_t size = root_tiles + counts[Upper] * layout_.root_tile_size;
    header_.node_offsets[3] = root - GridHeader::tree_offset;
    std::array<int64_t, 3> first_nodes{}, node_sizes{}, tables{};
    for (const int level : {Upper, Lower, Leaf}) {
        header_.node_offsets[level] = size - GridHeader::tree_offset;
        first_nodes[level] = size / 4;
        node_sizes[level] = layout_.node_sizes[level] / 4;
        tables[level] = layout_.tables[level] / 4;
        size += counts[level] * layout_.node_sizes[level];
    }
    if (size > max_buffer_size || capacity_.voxels > INT32_MAX) {
        throw_argument_error(
            "a volume of {} leaves, {} lower nodes and {} upper nodes exceeds the limit of 2 GiB or 2^31 voxels",
            counts[Leaf], counts[Lower], counts[Upper]);
    }
    header_.grid_size = header_.feature_table_offset = size;

    const PauseRecordingScope pause;
    const std::span<const std::byte> fill = background ? background->bytes() : std::span<const std::byte>();
    std::vector<uint8_t> prefix(root_tiles);
    std::memcpy(prefix.data(), &header_, sizeof header_);
    std::ranges::transform(fill, prefix.begin() + root + layout_.background, std::to_integer<uint8_t>);
    bytes_ = device_.zeros<uint8_t>(size);
    get_prefix(*bytes_, root_tiles).assign(prefix);
    for (const int level : {Leaf, Lower, Upper})
        empty_nodes_.push_back(device_.array(create_empty_node(layout_, level, fill, unit_ == Unit::Tile)));

    const int64_t max_points = unit_ == Unit::Voxel ? capacity_.voxels : INT32_MAX;
    tree_ = Value(get_library_module(device_, builder_library).type("Tree"))
                .with("words", reinterpret(*bytes_, Scalar::Int32, size / 4))
                .with("root", root / 4)
                .with("root_tiles", root_tiles / 4)
                .with("root_tile_size", layout_.root_tile_size / 4)
                .with("first_nodes", first_nodes)
                .with("node_sizes", node_sizes)
                .with("tables", tables)
                .with("table_stride", layout_.table_stride / 4)
                .with("capacities", std::array{counts[Leaf], counts[Lower], counts[Upper], max_points})
                .with("voxels_per_point", get_voxels_per_point())
                .with("is_index", !background);
}

void TreeBuilder::write_tree(const SortedPoints& points, const std::optional<Array>& status) const {
    const PauseRecordingScope pause;
    const auto launch = [&](std::string_view name, const Shape& grid, const auto&... arguments) {
        get_library_kernel(device_, builder_library, name).launch(grid, *tree_, arguments...);
    };
    const int64_t count = points.numbers.size();
    const std::array node_counts{capacity_.leaves, capacity_.lower_nodes, capacity_.upper_nodes};
    launch("begin_tree", 1, points.numbers, status ? *status : device_.zeros<uint32_t>(0));
    for (const int level : {Leaf, Lower, Upper})
        launch("clear_nodes", {std::min(node_counts[level], count), lanes_per_node}, level, empty_nodes_[level],
               lanes_per_node);
    launch("link_nodes", count, points.root_keys, points.paths, points.numbers);
    launch("finish_leaves", count, points.numbers);
    launch("write_world_bounds", 3, header_.double_map.matrix, header_.double_map.translation);
}

}  // namespace weft::runtime
