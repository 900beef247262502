"""Texture sampling in software. The format and the modes are run-time data, and usually the same in all lanes."""

from typing import Any

WRAP, CLAMP, MIRROR, BORDER = range(4)
FLOAT32, FLOAT16, SIGNED, UNSIGNED = range(4)


@wp.struct
class TextureData:
    words: wp.array[wp.uint32]
    # The index of the first scalar of each mipmap level.
    level_offsets: wp.array[int]
    size: wp.vec3i
    address_modes: wp.vec3i
    channel_count: int
    encoding: int
    # A word holds 2^packing_shift scalars.
    packing_shift: int
    # A scalar is raised to at least `minimum`, and then divided by `divisor`.
    minimum: int
    divisor: float
    is_linear: bool
    is_mip_linear: bool
    is_normalized: bool


@wp.func
def load_scalar(texture: TextureData, index: int):
    word = reinterpret_array(texture.words, wp.uint32)[wp.uint32(index >> texture.packing_shift)]
    if texture.encoding == FLOAT32:
        return wp.cast(word, float)
    bit_count = 32 >> texture.packing_shift
    padding = wp.uint32(32 - bit_count)
    top_aligned = word << (padding - wp.uint32((index * bit_count) & 31))
    if texture.encoding == FLOAT16:
        return float(wp.cast(wp.uint16(top_aligned >> 16), wp.float16))
    if texture.encoding == SIGNED:
        return float(wp.max(int(top_aligned) >> int(padding), texture.minimum))
    return float(top_aligned >> padding)


@wp.func
def resolve_index(index: int, size: int, mode: int):
    """Returns an index within `size`, or -1 for the border. A periodic `index` is within two periods of the texture."""
    if mode == BORDER:
        return wp.where(wp.uint32(index) < wp.uint32(size), index, -1)
    if mode != CLAMP:
        period = wp.where(mode == MIRROR, 2 * size, size)
        index += wp.where(
            index < -period, 2 * period, wp.where(index < 0, period, wp.where(index < period, 0, -period))
        )
        index = wp.where(index < size, index, period - 1 - index)
    return wp.clamp(index, 0, size - 1)


@wp.func
def find_texels(texture: TextureData, coordinate: float, axis: int, size: int):
    """Returns the indices of two neighbors along `axis`, which has `size` texels, and the weight of the second."""
    mode = texture.address_modes[axis]
    extent = wp.where(texture.is_normalized, 1.0, float(texture.size[axis]))
    if mode != CLAMP and mode != BORDER:
        period = wp.where(mode == MIRROR, 2.0 * extent, extent)
        coordinate -= wp.trunc(coordinate / period) * period
    limit = float(2 * size + 2)
    index = int(0)
    weight = float(0.0)
    if texture.is_linear:
        position = wp.clamp(coordinate * (float(size) / extent) - 0.5, -limit, limit)
        index = int(wp.floor(position))
        weight = position - wp.floor(position)
    else:
        # In float32, the product could round up into the next texel.
        index = int(wp.floor(wp.float64(coordinate) * wp.float64(size) / wp.float64(extent)))
    return resolve_index(index, size, mode), resolve_index(index + 1, size, mode), weight


@wp.func
def sample_level(texture: TextureData, coordinates: Any, zero: Any, level: int, first_scalar: int):
    """`coordinates` is a vector with a component for each axis, and `zero` one with a component for each channel."""
    low_offsets = wp.vec3i()
    high_offsets = wp.vec3i()
    weights = wp.vec3()
    stride = texture.channel_count
    for axis in range(len(coordinates)):
        size = wp.max(texture.size[axis] >> level, 1)
        low, high, weight = find_texels(texture, coordinates[axis], axis, size)
        low_offsets[axis] = low * stride
        high_offsets[axis] = high * stride
        weights[axis] = weight
        stride *= size

    total = zero
    for corner in range(wp.where(texture.is_linear, 1 << len(coordinates), 1)):
        index = first_scalar
        signs = int(0)
        corner_weight = float(1.0)
        for axis in range(len(coordinates)):
            is_high = (corner >> axis) & 1 != 0
            offset = wp.where(is_high, high_offsets[axis], low_offsets[axis])
            index += offset
            signs |= offset
            corner_weight *= wp.where(is_high, weights[axis], 1.0 - weights[axis])
        for channel in range(len(zero)):
            if signs >= 0 and channel < texture.channel_count:
                total[channel] += corner_weight * load_scalar(texture, index + channel)
    return total / texture.divisor


@wp.func
def sample_base_level(id: wp.uint64, coordinates: Any, zero: Any):
    return sample_level(lookup_object(id, "Texture", TextureData), coordinates, zero, 0, 0)


@wp.func
def sample_mipmap(id: wp.uint64, coordinates: Any, zero: Any, lod: float):
    texture = lookup_object(id, "Texture", TextureData)
    last_level = len(texture.level_offsets) - 1
    lod = wp.where(lod >= float(last_level), float(last_level), wp.where(lod >= 0.0, lod, 0.0))
    level = int(wp.where(texture.is_mip_linear, lod, lod + 0.5))
    weight = wp.where(texture.is_mip_linear, lod - float(level), 0.0)
    total = zero
    for step in range(wp.where(texture.is_mip_linear and level < last_level, 2, 1)):
        sample = sample_level(texture, coordinates, zero, level + step, texture.level_offsets[level + step])
        total += sample * wp.where(step == 0, 1.0 - weight, weight)
    return total


@wp.kernel
def downsample(source: wp.array4d[Any], is_integer: bool, target: wp.array4d[Any]):
    """A box filter over arrays of shape (depth, height, width, channel count)."""
    z, y, x, channel = wp.tid()
    total = wp.float64(0.0)
    for corner in range(8):
        k = wp.min(2 * z + (corner >> 2), source.shape[0] - 1)
        j = wp.min(2 * y + ((corner >> 1) & 1), source.shape[1] - 1)
        i = wp.min(2 * x + (corner & 1), source.shape[2] - 1)
        total += wp.float64(source[k, j, i, channel])
    target[z, y, x, channel] = target.dtype(wp.where(is_integer, wp.rint(total / 8.0), total / 8.0))
