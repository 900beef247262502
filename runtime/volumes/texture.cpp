#include "weft/texture.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <ranges>

#include "builtins/core/registry.h"
#include "runtime/array/object_table.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/core/types.h"
#include "runtime/kernel/library.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"

namespace weft {

using runtime::get_component_count;
using runtime::get_library_kernel;
using runtime::get_library_module;
using runtime::Object;
using runtime::PauseRecordingScope;
using runtime::reinterpret;
using runtime::TextureState;
using runtime::throw_argument_error;
using runtime::to_public;

struct runtime::TextureState {
    TextureOptions options;
    std::vector<Array> levels;
    std::shared_ptr<Object> object;
};

namespace {

/// float32 coordinates cannot address more texels along an axis.
constexpr int max_extent = 1 << 24;

/// As in builtins/volumes/texture.py.
enum class Encoding : uint8_t { Float32, Float16, Signed, Unsigned };

Encoding get_encoding(const Type& element) {
    const bool has_channels =
        element.kind() == Type::Kind::Vector && (element.shape()[0] == 2 || element.shape()[0] == 4);
    if (has_channels || element.kind() == Type::Kind::Scalar) {
        switch (element.scalar()) {
            case Scalar::Float32: return Encoding::Float32;
            case Scalar::Float16: return Encoding::Float16;
            case Scalar::Int8:
            case Scalar::Int16:
            case Scalar::Int32: return Encoding::Signed;
            case Scalar::UInt8:
            case Scalar::UInt16:
            case Scalar::UInt32: return Encoding::Unsigned;
            default: break;
        }
    }
    throw_argument_error(
        "invalid texel type {}; expected 1, 2 or 4 channels of float32, float16 or integers of up to 32 bits",
        element.name());
}

TextureOptions resolve_options(const Array& texels, TextureOptions options) {
    const Shape shape = texels.shape();
    if (shape.rank() > 3 || shape.size() == 0 || std::ranges::max(shape) > max_extent)
        throw_argument_error("invalid texture shape {}; expected one to three extents from 1 to {}", to_string(shape),
                             max_extent);
    const int max_level_count = std::bit_width<unsigned>(std::ranges::max(shape));
    if (options.mip_level_count < 0 || options.mip_level_count > max_level_count)
        throw_argument_error("invalid mipmap level count {}; expected 0 to {}", options.mip_level_count,
                             max_level_count);
    if (options.mip_level_count == 0) options.mip_level_count = max_level_count;

    const Scalar scalar = texels.element().scalar();
    const bool is_filterable = scalar != Scalar::Int32 && scalar != Scalar::UInt32;
    const FilterMode default_filter = is_filterable ? FilterMode::Linear : FilterMode::Closest;
    options.filter = options.filter.value_or(default_filter);
    options.mip_filter = options.mip_filter.value_or(default_filter);
    const bool blends_levels = options.mip_level_count > 1 && options.mip_filter == FilterMode::Linear;
    if (!is_filterable && (options.filter == FilterMode::Linear || blends_levels))
        throw_argument_error("a texture of {} requires the closest filter mode", Type(scalar).name());
    return options;
}

/// Returns the width, height and depth of `shape`, which has them in reverse order.
std::array<int, 3> get_size(const Shape& shape) {
    std::array size{1, 1, 1};
    std::ranges::reverse_copy(shape, size.begin());
    return size;
}

Shape get_level_shape(const Shape& shape, int level) {
    return shape | std::views::transform([&](int extent) { return std::max<int64_t>(extent >> level, 1); }) |
           std::ranges::to<std::vector>();
}

void downsample(const Array& source, const Array& target) {
    const Scalar scalar = source.element().scalar();
    const auto view_scalars = [&](const Array& level) {
        const auto [width, height, depth] = get_size(level.shape());
        return reinterpret(level, scalar, {depth, height, width, get_component_count(level)});
    };
    const Array results = view_scalars(target);
    get_library_kernel(source.device(), "texture", "downsample")
        .launch(results.shape(), view_scalars(source), !is_float(scalar), results);
}

std::shared_ptr<const TextureState> create_texture(const Array& texels, const TextureOptions& requested) {
    const PauseRecordingScope pause;
    const weft::Device device = texels.device();
    const Type element = texels.element();
    const Encoding encoding = get_encoding(element);
    TextureState state{resolve_options(texels, requested)};
    const TextureOptions& options = state.options;
    const int scalar_size = Type(element.scalar()).size();

    std::vector<int64_t> level_offsets;
    int64_t size = 0;
    for (int level = 0; level < options.mip_level_count; ++level) {
        level_offsets.push_back(size / scalar_size);
        size += static_cast<int64_t>(llvm::alignTo(get_level_shape(texels.shape(), level).size() * element.size(), 16));
    }
    if (size > INT32_MAX) throw_argument_error("a texture of {} bytes exceeds the limit of 2 GiB", size);
    const Array words = device.zeros<uint32_t>(size / 4);
    for (const auto [level, offset] : std::views::enumerate(level_offsets)) {
        const Shape shape = get_level_shape(texels.shape(), static_cast<int>(level));
        state.levels.push_back(reinterpret(words.slice(0, {offset * scalar_size / 4}), element, shape));
        level == 0 ? state.levels[0].copy_from(texels) : downsample(state.levels[level - 1], state.levels[level]);
    }

    // Integers of 8 and 16 bits are normalized.
    const bool is_normalized = scalar_size < 4 && !is_float(element.scalar());
    const int max_value = is_normalized ? (1 << (8 * scalar_size - (encoding == Encoding::Signed))) - 1 : 1;
    const Value descriptor =
        Value(get_library_module(device, "texture").type("TextureData"))
            .with("words", words)
            .with("level_offsets", device.array(Scalar::Int32, level_offsets.size(), level_offsets))
            .with("size", get_size(texels.shape()))
            .with("address_modes", std::bit_cast<std::array<uint8_t, 3>>(options.address_modes))
            .with("channel_count", get_component_count(texels))
            .with("encoding", std::to_underlying(encoding))
            .with("packing_shift", std::countr_zero(4U / scalar_size))
            .with("minimum", is_normalized ? -max_value : INT32_MIN)
            .with("divisor", max_value)
            .with("is_linear", options.filter == FilterMode::Linear)
            .with("is_mip_linear", options.mip_filter == FilterMode::Linear)
            .with("is_normalized", options.has_normalized_coordinates);
    state.object = std::make_shared<Object>(device, ir::ObjectKind::Texture, descriptor);
    return std::make_shared<const TextureState>(std::move(state));
}

}  // namespace

Texture::Texture(const Array& texels, const TextureOptions& options) : Handle(create_texture(texels, options)) {}

Type Texture::get_type(int rank) {
    const std::optional<ir::Type> type = builtins::named_type(fmt::format("Texture{}D", rank));
    if (!type) throw_argument_error("invalid texture rank {}; expected 1 to 3", rank);
    return to_public(*type);
}

Value Texture::value() const {
    const Shape shape = state().levels[0].shape();
    Value value = Value(get_type(shape.rank())).with("id", id());
    constexpr std::array extent_names{"width", "height", "depth"};
    for (int axis = 0; axis < shape.rank(); ++axis) value = value.with(extent_names[axis], get_size(shape)[axis]);
    return value;
}

uint64_t Texture::id() const { return state().object->id(); }
const TextureOptions& Texture::options() const { return state().options; }

Array Texture::get_texels(int level) const {
    if (level < 0 || level >= options().mip_level_count)
        throw_argument_error("invalid mipmap level {}; expected 0 to {}", level, options().mip_level_count - 1);
    return state().levels[level];
}

}  // namespace weft
