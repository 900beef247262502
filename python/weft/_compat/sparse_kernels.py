"""The kernels of `sparse_routines`.

A block's key is `row << column_bits | column`, so sorting by key orders blocks as a matrix stores them. A block that is
dropped has `dropped_key`, the first key of the row after the last. `row_counts` is `None` for a compact matrix.
"""

from typing import Any

from weft._arrays.array import array
from weft._kernels.function import func
from weft._kernels.kernel import kernel
from weft._values import registry
from weft._values.types import int64, uint64

ROW_CAPACITY_EXCEEDED = 1


@func
def _get_row_end(offsets: array[Any], row_counts: array[Any], row: int) -> Any:
    if row_counts:
        return min(offsets[row] + row_counts[row], offsets[row + 1])
    return offsets[row + 1]


@func
def _make_key(row: int, column: int, column_bits: int) -> Any:
    return int64(row) << int64(column_bits) | int64(column)


@func
def _get_column(key: Any, column_bits: int) -> Any:
    return int(key & ((int64(1) << int64(column_bits)) - int64(1)))


@kernel(enable_backward=False)
def compute_triplet_keys(
    rows: array[int],
    columns: array[int],
    row_count: int,
    column_count: int,
    column_bits: int,
    keys: array[int64],
    indices: array[int],
) -> None:
    i = registry.tid()
    is_valid = 0 <= rows[i] < row_count and 0 <= columns[i] < column_count
    keys[i] = _make_key(rows[i], columns[i], column_bits) if is_valid else _make_key(row_count, 0, column_bits)
    indices[i] = i


@kernel(enable_backward=False)
def drop_zero_blocks(bits: Any, mask: uint64, dropped_key: int64, keys: array[int64]) -> None:
    i = registry.tid()
    union = uint64(0)
    for index in range(bits.shape[1]):
        union |= uint64(bits[i, index])
    if union & mask == uint64(0):
        keys[i] = dropped_key


@kernel(enable_backward=False)
def drop_absent_blocks(
    offsets: array[int],
    row_counts: array[int],
    columns: array[int],
    column_bits: int,
    dropped_key: int64,
    keys: array[int64],
) -> None:
    i = registry.tid()
    if keys[i] == dropped_key:
        return
    row, column = int(keys[i] >> int64(column_bits)), _get_column(keys[i], column_bits)
    begin, end = offsets[row], _get_row_end(offsets, row_counts, row)
    if begin == end or columns[registry.lower_bound(columns, begin, end, column)] != column:
        keys[i] = dropped_key


@kernel(enable_backward=False)
def mark_run_ends(keys: array[int64], dropped_key: int64, is_end: array[int]) -> None:
    """Has a thread for each sorted key, and one more. The exclusive scan of `is_end` is the block of each key."""
    i = registry.tid()
    is_end[i] = int(i < len(keys) and keys[i] != dropped_key and (i + 1 == len(keys) or keys[i + 1] != keys[i]))


@kernel(enable_backward=False)
def write_merged_blocks(
    keys: array[int64], blocks: array[int], column_bits: int, columns: array[int], run_ends: array[int]
) -> None:
    i = registry.tid()
    if blocks[i + 1] != blocks[i]:
        columns[blocks[i]] = _get_column(keys[i], column_bits)
        if run_ends:
            run_ends[blocks[i]] = i + 1


@kernel(enable_backward=False)
def find_row_offsets(keys: array[int64], blocks: array[int], column_bits: int, offsets: array[int]) -> None:
    """`blocks` is `None` if no sorted keys are equal."""
    row = registry.tid()
    first_key = _make_key(row, 0, column_bits)
    # `lower_bound` returns the last index if every key is smaller.
    index = registry.lower_bound(keys, first_key)
    if index < len(keys) and keys[index] < first_key:
        index += 1
    offsets[row] = blocks[index] if blocks else index


@kernel(enable_backward=False)
def compute_transposed_keys(
    offsets: array[int],
    row_counts: array[int],
    columns: array[int],
    column_bits: int,
    keys: array[int64],
    indices: array[int],
) -> None:
    row = registry.tid()
    for block in range(offsets[row], min(_get_row_end(offsets, row_counts, row), len(keys))):
        if columns[block] >= 0:
            keys[block] = _make_key(columns[block], row, column_bits)
            indices[block] = block


@kernel(enable_backward=False)
def write_compact_columns(keys: array[int64], column_bits: int, dropped_key: int64, columns: array[int]) -> None:
    i = registry.tid()
    columns[i] = -1 if keys[i] == dropped_key else _get_column(keys[i], column_bits)


@kernel(enable_backward=False)
def write_padded_rows(
    keys: array[int64],
    indices: array[int],
    key_offsets: array[int],
    column_bits: int,
    offsets: array[int],
    row_counts: array[int],
    columns: array[int],
    source_blocks: array[int],
    status: array[int],
) -> None:
    row = registry.tid()
    first, count = key_offsets[row], key_offsets[row + 1] - key_offsets[row]
    if count > offsets[row + 1] - offsets[row]:
        count = 0
        if status:
            registry.atomic_max(status, 0, ROW_CAPACITY_EXCEEDED)
    row_counts[row] = count
    for index in range(count):
        columns[offsets[row] + index] = _get_column(keys[first + index], column_bits)
        source_blocks[offsets[row] + index] = indices[first + index]
