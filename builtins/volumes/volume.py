"""Queries of a NanoVDB grid: a root table, upper nodes of 32^3 entries, lower nodes of 16^3 and leaves of 8^3 voxels.

Offsets count 32-bit words from the start of the grid. A *block* is what the tree holds for a leaf's region: the offset
of the leaf, or the negated offset of one value that fills the region.
"""

from typing import Any

ANY_GRID = 0
INDEX_GRID = 19
ON_INDEX_GRID = 20

FLOAT_MAP = 74
DOUBLE_MAP = 96
TREE_LEAF_COUNT = 176
TREE_VOXEL_COUNT = 182
ROOT_TILE_COUNT = 6
UPPER_CHILD_MASK = 1032
LOWER_CHILD_MASK = 136
LEAF_VALUE_MASK = 4
LEAF_FIRST_INDEX = 20
LEAF_PREFIX_SUMS = 22

Blocks = wp.types.vector(8, int)
MatrixWords = wp.types.vector(9, int)
RowWords = wp.types.vector(6, int)


@wp.struct
class VolumeData:
    words: wp.array[int]
    grid_type: int
    root: int
    background: int
    root_tiles: int
    root_tile_size: int
    root_tile_value: int
    upper_table: int
    lower_table: int
    table_stride: int
    first_leaf: int
    leaf_size: int
    leaf_values: int
    # A dense cache of the blocks in a box, in units of leaves. It is empty if the volume is too sparse or rebuildable.
    block_cache: wp.array[int]
    cache_origin: wp.vec3i
    cache_size: wp.vec3i


@wp.func
def get_volume(id: wp.uint64, grid_type: int):
    volume = lookup_object(id, "Volume", VolumeData)
    require(grid_type == ANY_GRID or volume.grid_type == grid_type, "the volume stores values of another type")
    return volume


@wp.func
def get_word(volume: VolumeData, offset: int):
    # The view has a constant stride.
    return reinterpret_array(volume.words, int)[wp.uint32(offset)]


@wp.func
def load_words(volume: VolumeData, offset: int, words: Any, zero: Any):
    """`words` is a vector of int32 with the size of `zero`, which has the type of the result."""
    for index in range(len(words)):
        words[index] = get_word(volume, offset + index)
    return wp.cast(words, type(zero))


@wp.func
def get_table_index(voxel: wp.vec3i, shift: int, bits: int):
    mask = (1 << bits) - 1
    return ((voxel.x >> shift) & mask) << (2 * bits) | ((voxel.y >> shift) & mask) << bits | ((voxel.z >> shift) & mask)


@wp.func
def find_child(volume: VolumeData, node: int, child_mask: int, table: int, index: int):
    entry = node + table + index * volume.table_stride
    is_child = (get_word(volume, node + child_mask + (index >> 5)) >> (index & 31)) & 1
    return wp.where(is_child != 0, node + (get_word(volume, entry) >> 2), -entry)


@wp.func
def search_tree(volume: VolumeData, voxel: wp.vec3i):
    y = (voxel.y >> 12) & 0xFFFFF
    key_low = y << 21 | ((voxel.z >> 12) & 0xFFFFF)
    key_high = ((voxel.x >> 12) & 0xFFFFF) << 10 | y >> 11
    block = -volume.background
    for index in range(get_word(volume, volume.root + ROOT_TILE_COUNT)):
        tile = volume.root_tiles + index * volume.root_tile_size
        child = get_word(volume, tile + 2)
        contents = wp.where(child != 0, volume.root + (child >> 2), -tile - volume.root_tile_value)
        difference = (get_word(volume, tile) ^ key_low) | (get_word(volume, tile + 1) ^ key_high)
        block = wp.where(difference == 0, contents, block)
    if block > 0:
        block = find_child(volume, block, UPPER_CHILD_MASK, volume.upper_table, get_table_index(voxel, 7, 5))
    if block > 0:
        block = find_child(volume, block, LOWER_CHILD_MASK, volume.lower_table, get_table_index(voxel, 3, 4))
    return block


@wp.kernel
def fill_block_cache(volume: VolumeData):
    x, y, z = wp.tid()
    block = search_tree(volume, (volume.cache_origin + wp.vec3i(x, y, z)) * 8)
    volume.block_cache[(x * volume.cache_size.y + y) * volume.cache_size.z + z] = block


@wp.func
def find_block(volume: VolumeData, voxel: wp.vec3i):
    size = wp.vec3ui(volume.cache_size)
    leaf = wp.vec3ui(wp.vec3i(voxel.x >> 3, voxel.y >> 3, voxel.z >> 3) - volume.cache_origin)
    if leaf.x < size.x and leaf.y < size.y and leaf.z < size.z:
        return reinterpret_array(volume.block_cache, int)[(leaf.x * size.y + leaf.y) * size.z + leaf.z]
    return search_tree(volume, voxel)


@wp.func
def get_corner(voxel: wp.vec3i, corner: int):
    return voxel + wp.vec3i(corner >> 2, (corner >> 1) & 1, corner & 1)


@wp.func
def find_corner_blocks(volume: VolumeData, voxel: wp.vec3i):
    """Looks up each distinct block among the corners of a cell once. Most cells have only one."""
    x = ((voxel.x & 7) + 1) >> 3
    y = ((voxel.y & 7) + 1) >> 3
    z = ((voxel.z & 7) + 1) >> 3
    crossed_axes = x << 2 | y << 1 | z
    blocks = Blocks()
    subset = int(0)
    for _ in range(1 << (x + y + z)):
        block = find_block(volume, get_corner(voxel, subset))
        for corner in range(8):
            blocks[corner] = wp.where((corner & crossed_axes) == subset, block, blocks[corner])
        subset = (subset - crossed_axes) & crossed_axes
    return blocks


@wp.func
def get_voxel_index(volume: VolumeData, block: int, voxel: wp.vec3i):
    if block < 0:
        return -1
    offset = get_table_index(voxel, 0, 3)
    if volume.grid_type == INDEX_GRID:
        return get_word(volume, block + LEAF_FIRST_INDEX) - 1 + offset
    if volume.grid_type != ON_INDEX_GRID:
        return (block - volume.first_leaf) // volume.leaf_size * 512 + offset
    # The leaf has the number of active voxels before each 64-bit word of its mask but the first, in 9 bits each.
    group = offset >> 6
    mask = load_words(volume, block + LEAF_VALUE_MASK + 2 * group, wp.vec2i(), wp.uint64(0))
    bit = wp.uint64(1) << wp.uint64(offset & 63)
    sums = load_words(volume, block + LEAF_PREFIX_SUMS, wp.vec2i(), wp.uint64(0))
    preceding = wp.where(group > 0, int((sums >> wp.uint64(9 * group - 9)) & 511), 0)
    preceding += wp.bit_count(mask & (bit - 1))
    return wp.where((mask & bit) != 0, get_word(volume, block + LEAF_FIRST_INDEX) - 1 + preceding, -1)


@wp.func
def read_voxel(volume: VolumeData, block: int, voxel: wp.vec3i, storage: wp.types.vector(Any, int), zero: Any):
    """Reads a value of the grid itself. `storage` is as `words` of `load_words`."""
    offset = wp.where(block > 0, block + volume.leaf_values + get_table_index(voxel, 0, 3) * len(storage), -block)
    return load_words(volume, offset, storage, zero)


@wp.func
def read_voxel(volume: VolumeData, block: int, voxel: wp.vec3i, voxel_data: wp.array[Any], background: Any):
    index = get_voxel_index(volume, block, voxel)
    return voxel_data[index] if index >= 0 else background


@wp.func
def lookup(id: wp.uint64, voxel: wp.vec3i, grid_type: int, storage: Any, default: Any):
    volume = get_volume(id, grid_type)
    return read_voxel(volume, find_block(volume, voxel), voxel, storage, default)


@wp.func
def sample_closest(id: wp.uint64, uvw: wp.vec3, grid_type: int, storage: Any, default: Any):
    voxel = wp.vec3i(int(wp.round(uvw.x)), int(wp.round(uvw.y)), int(wp.round(uvw.z)))
    return lookup(id, voxel, grid_type, storage, default)


@wp.func
def mix(low: Any, high: Any, weight: Any):
    return low * (type(weight)(1.0) - weight) + high * weight


@wp.func
def sample_linear(id: wp.uint64, uvw: wp.vec3, grid_type: int, storage: Any, default: Any, scalar: Any):
    """Returns the interpolated value and its derivative by each coordinate. The weights have the type of `scalar`."""
    volume = get_volume(id, grid_type)
    floor = wp.vec3(wp.floor(uvw.x), wp.floor(uvw.y), wp.floor(uvw.z))
    voxel = wp.vec3i(int(floor.x), int(floor.y), int(floor.z))
    x = type(scalar)(uvw.x - floor.x)
    y = type(scalar)(uvw.y - floor.y)
    z = type(scalar)(uvw.z - floor.z)
    blocks = find_corner_blocks(volume, voxel)
    c0 = read_voxel(volume, blocks[0], get_corner(voxel, 0), storage, default)
    c1 = read_voxel(volume, blocks[1], get_corner(voxel, 1), storage, default)
    c2 = read_voxel(volume, blocks[2], get_corner(voxel, 2), storage, default)
    c3 = read_voxel(volume, blocks[3], get_corner(voxel, 3), storage, default)
    c4 = read_voxel(volume, blocks[4], get_corner(voxel, 4), storage, default)
    c5 = read_voxel(volume, blocks[5], get_corner(voxel, 5), storage, default)
    c6 = read_voxel(volume, blocks[6], get_corner(voxel, 6), storage, default)
    c7 = read_voxel(volume, blocks[7], get_corner(voxel, 7), storage, default)
    edge0 = mix(c0, c1, z)
    edge1 = mix(c2, c3, z)
    edge2 = mix(c4, c5, z)
    edge3 = mix(c6, c7, z)
    face0 = mix(edge0, edge1, y)
    face1 = mix(edge2, edge3, y)
    by_y = mix(edge1 - edge0, edge3 - edge2, x)
    by_z = mix(mix(c1 - c0, c3 - c2, y), mix(c5 - c4, c7 - c6, y), x)
    return mix(face0, face1, x), face1 - face0, by_y, by_z


@wp.func
def store(id: wp.uint64, voxel: wp.vec3i, grid_type: int, storage: Any, value: Any):
    volume = get_volume(id, grid_type)
    block = find_block(volume, voxel)
    if block > 0:
        words = wp.cast(value, type(storage))
        for index in range(len(words)):
            volume.words[block + volume.leaf_values + get_table_index(voxel, 0, 3) * len(words) + index] = words[index]


@wp.func
def volume_lookup_index(id: wp.uint64, i: int, j: int, k: int):
    volume = get_volume(id, ANY_GRID)
    voxel = wp.vec3i(i, j, k)
    return get_voxel_index(volume, find_block(volume, voxel), voxel)


@wp.func
def volume_voxel_count(id: wp.uint64):
    volume = get_volume(id, ANY_GRID)
    if volume.grid_type == ON_INDEX_GRID:
        return get_word(volume, TREE_VOXEL_COUNT)
    return get_word(volume, TREE_LEAF_COUNT) * 512


@wp.func
def load_map(id: wp.uint64, zero: float):
    """Returns the matrix from index space to world space, its inverse, and the translation."""
    volume = get_volume(id, ANY_GRID)
    words = MatrixWords()
    matrix = load_words(volume, FLOAT_MAP, words, wp.mat33())
    inverse = load_words(volume, FLOAT_MAP + 9, words, wp.mat33())
    return matrix, inverse, load_words(volume, FLOAT_MAP + 18, wp.vec3i(), wp.vec3())


@wp.func
def load_map(id: wp.uint64, zero: wp.float64):
    volume = get_volume(id, ANY_GRID)
    rows = RowWords()
    matrix = wp.mat33d()
    inverse = wp.mat33d()
    for row in range(3):
        matrix[row] = load_words(volume, DOUBLE_MAP + 6 * row, rows, wp.vec3d())
        inverse[row] = load_words(volume, DOUBLE_MAP + 18 + 6 * row, rows, wp.vec3d())
    return matrix, inverse, load_words(volume, DOUBLE_MAP + 36, rows, wp.vec3d())


@wp.func
def volume_index_to_world(id: wp.uint64, uvw: Any):
    matrix, _, translation = load_map(id, uvw.x)
    return matrix * uvw + translation


@wp.func
def volume_world_to_index(id: wp.uint64, xyz: Any):
    _, inverse, translation = load_map(id, xyz.x)
    return inverse * (xyz - translation)


@wp.func
def volume_index_to_world_dir(id: wp.uint64, uvw: Any):
    return load_map(id, uvw.x)[0] * uvw


@wp.func
def volume_world_to_index_dir(id: wp.uint64, xyz: Any):
    return load_map(id, xyz.x)[1] * xyz
