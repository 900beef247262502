#include "runtime/volumes/nanovdb.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cstring>

#include "runtime/core/errors.h"

namespace weft::runtime::nanovdb {
namespace {

constexpr int node_alignment = 32;

struct GridType {
    std::string_view name;
    /// The size of a value outside the leaves, or zero if the type is not supported.
    int value_size;
    std::optional<Scalar> scalar;
    /// Zero if a leaf is an array of such values.
    int leaf_size = 0;
    /// The size of a node's mean and standard deviation.
    int statistic_size = 4;
};

/// Indexed by NanoVDB's number for the type.
constexpr std::array grid_types = std::to_array<GridType>({
    {"?", 0},
    {"float", 4, Scalar::Float32},
    {"double", 8, Scalar::Float64, 0, 8},
    {"int16", 2, Scalar::Int16},
    {"int32", 4, Scalar::Int32},
    {"int64", 8, Scalar::Int64, 0, 8},
    {"Vec3f", 12, Scalar::Float32},
    {"Vec3d", 24, Scalar::Float64, 0, 8},
    {"Mask", 1, {}, 96},
    {"Half", 2, Scalar::Float16},
    {"uint32", 4, Scalar::UInt32},
    {"bool", 1, Scalar::Bool, 160},
    {"RGBA8", 4},
    {"Float4", 4, {}, 352},
    {"Float8", 4, {}, 608},
    {"Float16", 4, {}, 1120},
    {"FloatN", 0},
    {"Vec4f", 16, Scalar::Float32},
    {"Vec4d", 32, Scalar::Float64, 0, 8},
    {"Index", 8, {}, 96, 8},
    {"OnIndex", 8, {}, 96, 8},
    {"IndexMask", 0},
    {"OnIndexMask", 0},
    {"PointIndex", 8, {}, 1120, 8},
    {"Vec3u8", 3, Scalar::UInt8},
    {"Vec3u16", 6, Scalar::UInt16},
    {"uint8", 1, Scalar::UInt8},
});

const GridType& get_grid_type(uint32_t code) { return grid_types[code < grid_types.size() ? code : 0]; }

int align(int offset, int alignment) { return static_cast<int>(llvm::alignTo(offset, alignment)); }

template <class T>
T load(std::span<const std::byte> buffer, int64_t offset) {
    T object;
    std::memcpy(&object, buffer.data() + offset, sizeof object);
    return object;
}

class Validator {
public:
    Validator(const GridHeader& header, std::span<const std::byte> buffer)
        : header_(header), layout_(header.grid_type), grid_(buffer.first(header.grid_size)) {}

    void validate_tree() const {
        for (const int level : {Leaf, Lower, Upper}) {
            if (header_.node_counts[level] == 0) continue;
            require_nodes(header_.node_offsets[level], header_.node_counts[level], layout_.node_sizes[level],
                          level_names[level]);
        }
        require_nodes(header_.node_offsets[3], 1, layout_.root_size, "root");
        const int64_t root = header_.get_root(), tile_count = load<uint32_t>(grid_, root + 24);
        require_range(root + layout_.root_size, tile_count, layout_.root_tile_size, "the root's table");
        for (int64_t tile = 0; tile < tile_count; ++tile) {
            const auto child = load<int64_t>(grid_, root + layout_.root_size + tile * layout_.root_tile_size + 8);
            if (child != 0) require_child(root, child, Upper);
        }
        for (const int level : {Lower, Upper}) {
            for (int64_t node = 0; node < header_.node_counts[level]; ++node)
                validate_children(header_.get_first_node(level) + node * layout_.node_sizes[level], level);
        }
        const uint64_t slot_count = uint64_t{header_.node_counts[Leaf]} * table_sizes[Leaf];
        if (const uint64_t count = header_.grid_type == on_index_grid ? header_.voxel_count : slot_count;
            count > INT32_MAX)
            throw_argument_error("the NanoVDB grid has {} voxels; the limit is {}", count, INT32_MAX);
    }

    std::vector<Feature> read_features() const {
        std::vector<Feature> features;
        if (header_.feature_count > 0)
            require_range(header_.feature_table_offset, header_.feature_count, sizeof(FeatureHeader),
                          "the feature table");
        for (size_t index = 0; index < header_.feature_count; ++index) {
            const uint64_t offset = header_.feature_table_offset + index * sizeof(FeatureHeader);
            const auto feature = load<FeatureHeader>(grid_, static_cast<int64_t>(offset));
            require_range(offset + feature.data_offset, feature.value_count, feature.value_size, "a feature array");
            features.emplace_back(offset + feature.data_offset, feature);
        }
        return features;
    }

private:
    static constexpr std::array level_names{"leaf", "lower", "upper"};

    void require_range(uint64_t offset, uint64_t count, uint64_t size, std::string_view what) const {
        if (offset < sizeof(GridHeader) || llvm::SaturatingMultiplyAdd(count, size, offset) > grid_.size())
            throw_argument_error("invalid NanoVDB grid: {} is outside its {} bytes", what, grid_.size());
    }

    void require_nodes(uint64_t tree_offset, uint64_t count, uint64_t size, std::string_view level) const {
        require_range(GridHeader::tree_offset + tree_offset, count, size, fmt::format("the {} level", level));
        if (tree_offset % node_alignment != 0)
            throw_argument_error("invalid NanoVDB grid: the {} level is not aligned to {} bytes", level,
                                 node_alignment);
    }

    void require_child(uint64_t parent, uint64_t child_offset, int level) const {
        const uint64_t offset = parent + child_offset - GridHeader::tree_offset - header_.node_offsets[level];
        if (offset % layout_.node_sizes[level] != 0 ||
            offset / layout_.node_sizes[level] >= header_.node_counts[level]) {
            throw_argument_error("invalid NanoVDB grid: the node at byte {} has a child that is not in the {} level",
                                 parent, level_names[level]);
        }
    }

    void validate_children(int64_t node, int level) const {
        const int64_t child_mask = node + 32 + table_sizes[level] / 8;
        for (int64_t first = 0; first < table_sizes[level]; first += 64) {
            for (auto bits = load<uint64_t>(grid_, child_mask + first / 8); bits != 0; bits &= bits - 1) {
                const int64_t entry =
                    node + layout_.tables[level] + (first + std::countr_zero(bits)) * layout_.table_stride;
                require_child(node, load<int64_t>(grid_, entry), level - 1);
            }
        }
    }

    const GridHeader& header_;
    Layout layout_;
    std::span<const std::byte> grid_;
};

}  // namespace

Layout::Layout(uint32_t grid_type) {
    const GridType& type = get_grid_type(grid_type);
    if (type.value_size == 0) throw_argument_error("unsupported NanoVDB grid type {} ({})", grid_type, type.name);
    // A node's header ends with its minimum, maximum, mean and standard deviation.
    const auto skip_statistics = [&](int offset) {
        return align(align(offset + 2 * type.value_size, type.statistic_size) + 2 * type.statistic_size,
                     node_alignment);
    };
    background = align(28, type.statistic_size);
    root_size = skip_statistics(background + type.value_size);
    root_tile_value = align(20, type.statistic_size);
    root_tile_size = align(root_tile_value + type.value_size, node_alignment);
    table_stride = align(type.value_size, 8);
    tables[Leaf] = skip_statistics(80);
    node_sizes[Leaf] = type.leaf_size ? type.leaf_size : tables[Leaf] + table_sizes[Leaf] * type.value_size;
    for (const int level : {Lower, Upper}) {
        tables[level] = skip_statistics(32 + 2 * table_sizes[level] / 8);
        node_sizes[level] = tables[level] + table_sizes[level] * table_stride;
    }
}

std::string_view get_type_name(uint32_t grid_type) { return get_grid_type(grid_type).name; }

std::optional<Type> get_value_type(uint32_t grid_type) {
    const GridType& type = get_grid_type(grid_type);
    return type.scalar.transform([&](Scalar scalar) {
        const int length = type.value_size / Type(scalar).size();
        return length == 1 ? Type(scalar) : Type::vector(scalar, length);
    });
}

std::string read_name(const std::array<char, 256>& name) { return {name.begin(), std::ranges::find(name, '\0')}; }

void validate_version(uint32_t version) {
    if (version >> 21 != written_version >> 21)
        throw_argument_error("unsupported NanoVDB version {}; expected {}", version >> 21, written_version >> 21);
}

GridHeader read_header(std::span<const std::byte> buffer) {
    if (buffer.size() < sizeof(GridHeader))
        throw_argument_error("truncated NanoVDB grid: expected at least {} bytes, found {}", sizeof(GridHeader),
                             buffer.size());
    const auto header = load<GridHeader>(buffer, 0);
    if (header.magic != grid_magic && header.magic != legacy_magic)
        throw_argument_error("invalid NanoVDB grid: it does not begin with the signature 'NanoVDB'");
    validate_version(header.version);
    if (header.grid_size < sizeof(GridHeader) || header.grid_size % node_alignment != 0)
        throw_argument_error("invalid NanoVDB grid: its size is {} bytes", header.grid_size);
    if (header.grid_size > buffer.size())
        throw_argument_error("truncated NanoVDB grid: expected {} bytes, found {}", header.grid_size, buffer.size());
    return header;
}

std::vector<Feature> validate_grid(const GridHeader& header, std::span<const std::byte> buffer) {
    const Validator validator(header, buffer);
    validator.validate_tree();
    return validator.read_features();
}

}  // namespace weft::runtime::nanovdb
