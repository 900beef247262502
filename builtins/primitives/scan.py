"""A reduce-then-scan prefix sum along the second axis."""

from typing import Any

LANE_COUNT = 256
# An odd count avoids bank conflicts when each lane reads consecutive elements of shared memory.
ITEMS_PER_LANE = 7
BLOCK_SIZE = LANE_COUNT * ITEMS_PER_LANE


@wp.kernel
def sum_blocks(values: wp.array2d[Any], sums: wp.array2d[Any]):
    row, block = wp.tid()
    items = wp.tile_load(values[row], shape=BLOCK_SIZE, offset=block * BLOCK_SIZE)
    wp.tile_store(sums[row], wp.tile_sum(items), offset=block)


@wp.kernel
def scan_blocks(values: wp.array2d[Any], block_offsets: wp.array2d[Any], is_inclusive: bool, results: wp.array2d[Any]):
    """`block_offsets` has the sum of the blocks before each, and is not read for the first."""
    row, block, lane = wp.tid()
    items = wp.tile_load(values[row], shape=BLOCK_SIZE, offset=block * BLOCK_SIZE)
    total = values.dtype(0)
    for item in range(ITEMS_PER_LANE):
        total += items[lane * ITEMS_PER_LANE + item]
    prefix = wp.untile(wp.tile_scan_exclusive(wp.tile(total)))
    if block > 0:
        prefix += block_offsets[row, block]
    sums = wp.tile_zeros(shape=BLOCK_SIZE, dtype=values.dtype)
    for item in range(ITEMS_PER_LANE):
        next_prefix = prefix + items[lane * ITEMS_PER_LANE + item]
        sums[lane * ITEMS_PER_LANE + item] = wp.where(is_inclusive, next_prefix, prefix)
        prefix = next_prefix
    wp.tile_store(results[row], sums, offset=block * BLOCK_SIZE)
