"""One pass of a least-significant-digit radix sort, and the steps that extend it to segments and to wide values."""

from typing import Any

# A block has a lane for each digit.
LANE_COUNT = 256
WARP_SIZE = 32
WARP_COUNT = LANE_COUNT // WARP_SIZE
ITEMS_PER_LANE = 8
BLOCK_SIZE = LANE_COUNT * ITEMS_PER_LANE
Ranks = wp.types.vector(ITEMS_PER_LANE, int)


@wp.func
def get_digit(key: Any, flips: Any, shift: int, mask: int) -> int:
    """`flips` has the bits to invert in a key whose top bit is clear, and in one whose top bit is set."""
    is_top_bit_set = key > ~key
    return int(((key ^ wp.where(is_top_bit_set, flips[1], flips[0])) >> type(key)(shift)) & type(key)(mask))


@wp.kernel
def count_digits(keys: wp.array[Any], flips: Any, shift: int, mask: int, digit_counts: wp.array2d[int]):
    block, lane = wp.tid()
    first = block * BLOCK_SIZE
    counts = wp.tile_zeros(shape=LANE_COUNT, dtype=int)
    for item in range(ITEMS_PER_LANE):
        position = item * LANE_COUNT + lane
        if position < len(keys) - first:
            counts[get_digit(keys[first + position], flips, shift, mask)] += 1
    digit_counts[lane, block] = counts[lane]


@wp.kernel
def scatter_by_digit(
    keys: wp.array[Any],
    values: wp.array[Any],
    flips: Any,
    shift: int,
    mask: int,
    digit_offsets: wp.array2d[int],
    sorted_keys: wp.array[Any],
    sorted_values: wp.array[Any],
):
    """Sorts a block in shared memory, so that the stores of each digit's pairs are coalesced."""
    block, lane = wp.tid()
    first = block * BLOCK_SIZE
    count = len(keys) - first
    warp = lane // WARP_SIZE
    warp_lane = lane % WARP_SIZE
    lane_bit = wp.uint32(1) << wp.uint32(warp_lane)
    own_first = warp * WARP_SIZE * ITEMS_PER_LANE + warp_lane

    # Rank each key among its warp's keys with the same digit. Padding has the last digit, and so sorts last.
    matching_lanes = wp.tile_zeros(shape=(WARP_COUNT, LANE_COUNT), dtype=wp.uint32)
    warp_counts = wp.tile_zeros(shape=(WARP_COUNT, LANE_COUNT), dtype=int)
    digits = Ranks(LANE_COUNT - 1)
    ranks = Ranks()
    for item in range(ITEMS_PER_LANE):
        if own_first + item * WARP_SIZE < count:
            digits[item] = get_digit(keys[first + own_first + item * WARP_SIZE], flips, shift, mask)
    for item in range(ITEMS_PER_LANE):
        digit = digits[item]
        matching_lanes[warp, digit] |= lane_bit
        peers = matching_lanes[warp, digit]
        ranks[item] = warp_counts[warp, digit] + wp.bit_count(peers & (lane_bit - 1))
        if (peers >> wp.uint32(warp_lane)) == 1:
            warp_counts[warp, digit] = ranks[item] + 1
            matching_lanes[warp, digit] = wp.uint32(0)

    # Each lane finds where the keys with its digit begin, in the block and in the output.
    counts = Ranks()
    digit_count = int(0)
    for other in range(WARP_COUNT):
        counts[other] = digit_count
        digit_count += warp_counts[other, lane]
    digit_start = wp.untile(wp.tile_scan_exclusive(wp.tile(digit_count)))
    output_shifts = wp.tile(digit_offsets[lane, block] - digit_start)
    for other in range(WARP_COUNT):
        warp_counts[other, lane] = digit_start + counts[other]

    sources = wp.tile_zeros(shape=BLOCK_SIZE, dtype=int)
    for item in range(ITEMS_PER_LANE):
        ranks[item] += warp_counts[warp, digits[item]]
    for item in range(ITEMS_PER_LANE):
        sources[ranks[item]] = own_first + item * WARP_SIZE
    for item in range(ITEMS_PER_LANE):
        position = item * LANE_COUNT + lane
        if position < count:
            source = first + sources[position]
            target = output_shifts[get_digit(keys[source], flips, shift, mask)] + position
            sorted_keys[target] = keys[source]
            sorted_values[target] = values[source]


@wp.kernel
def write_indices(indices: wp.array[int]):
    indices[wp.tid()] = wp.tid()


@wp.kernel
def gather(values: wp.array[Any], indices: wp.array[int], results: wp.array[Any]):
    results[wp.tid()] = values[indices[wp.tid()]]


@wp.kernel
def mark_segments(starts: wp.array[int], ends: wp.array[int], deltas: wp.array[int]):
    """The inclusive scan of `deltas` is 0 outside the segments, and inside each is its start plus 1."""
    start = starts[wp.tid()]
    end = ends[wp.tid()]
    assert 0 <= start <= end <= len(deltas), "a segment is not within 0 to count"
    if start < end:
        deltas[start] += start + 1
        if end < len(deltas):
            deltas[end] -= start + 1


@wp.kernel
def check_segments(starts: wp.array[int], ends: wp.array[int], labels: wp.array[int]):
    start = starts[wp.tid()]
    if 0 <= start < wp.min(ends[wp.tid()], len(labels)):
        assert labels[start] == start + 1, "two segments overlap"


@wp.kernel
def gather_segment_starts(labels: wp.array[int], indices: wp.array[int], results: wp.array[int]):
    """An element that is in no segment counts as a segment of its own."""
    index = indices[wp.tid()]
    results[wp.tid()] = wp.where(labels[index] == 0, index, labels[index] - 1)
