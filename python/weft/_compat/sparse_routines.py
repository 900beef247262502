"""The routines of Warp's native library that build the topology of block-sparse (BSR) matrices for `warp.sparse`.

Each has the parameters of Warp's C function, so arrays arrive as ctypes pointers. Assembly and transposition sort
on the device; NumPy compresses on the host. A matrix is compact if `row_counts` is null, and otherwise row `i` has
`row_counts[i]` active blocks from `offsets[i]` on.
"""

import ctypes
import functools
from typing import Any, TypeAlias

import numpy as np

from weft._arrays.array import array
from weft._arrays.factories import empty, full
from weft._arrays.primitives import array_scan, radix_sort_pairs
from weft._compat import sparse_kernels
from weft._kernels.launch import launch
from weft._runtime.devices import Device
from weft._values.types import dtype_from_numpy, int32, int64

_Vector: TypeAlias = np.ndarray[Any, Any]


def _get_address(pointer: Any) -> int:
    return (ctypes.cast(pointer, ctypes.c_void_p).value or 0) if pointer else 0


def _wrap(device: Device, pointer: Any, shape: Any, dtype: Any = np.int32, start: int = 0) -> array[Any]:
    address = _get_address(pointer) + start * np.dtype(dtype).itemsize
    return array(ptr=address, dtype=dtype_from_numpy(dtype), shape=shape, device=device)


def _wrap_optional(device: Device, pointer: Any, count: int) -> array[Any] | None:
    return _wrap(device, pointer, count) if pointer else None


def _read_item(device: Device, pointer: Any, index: int = 0) -> int:
    return int(_wrap(device, pointer, 1, start=index).numpy()[0])


def _read(device: Device, pointer: Any, count: int, dtype: Any = np.int32) -> _Vector:
    return _wrap(device, pointer, int(count), dtype).numpy()


def _write(device: Device, pointer: Any, values: _Vector, dtype: Any = np.int32) -> None:
    if values.size:
        _wrap(device, pointer, values.size, dtype).assign(values.ravel())


def _sum_to_offsets(counts: _Vector) -> _Vector:
    return np.concatenate([[0], np.cumsum(counts)])


def _expand_rows(starts: _Vector, counts: _Vector) -> tuple[_Vector, _Vector]:
    """Returns the row and the storage index of each block, where row `i` has `counts[i]` blocks from `starts[i]` on."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) + (starts - _sum_to_offsets(counts)[:-1])[rows]


def _find_active_blocks(device: Device, offsets: _Vector, row_counts: Any) -> tuple[_Vector, _Vector]:
    counts = np.diff(offsets)
    if row_counts:
        counts = np.minimum(counts, _read(device, row_counts, len(counts)))
    return _expand_rows(offsets[:-1], counts)


def _find_nonzero_blocks(device: Device, values: Any, shape: tuple[int, int], scalar_size: int, mask: int) -> Any:
    bits = _read(device, values, shape[0] * shape[1], f"u{scalar_size}").reshape(shape)
    return (bits & np.uint64(mask).astype(bits.dtype)).any(axis=1)


def _sort_unique(keys: _Vector) -> tuple[_Vector, _Vector, _Vector]:
    """Returns the stable order of `keys`, the distinct keys, and the index in that order at which each starts."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return order, ordered[starts], starts


def bsr_matrix_from_triplets(
    device: Device,
    block_size: int,
    scalar_size: int,
    row_count: int,
    column_count: int,
    triplet_count: int,
    triplet_count_pointer: Any,
    triplet_rows: Any,
    triplet_columns: Any,
    triplet_values: Any,
    zero_mask: int,
    is_masked: bool,
    summed_offsets: Any,
    summed_indices: Any,
    offsets: Any,
    row_counts: Any,
    columns: Any,
) -> None:
    """Writes the compact topology of the valid, non-zero triplets. If `is_masked`, they must be in the present one.

    `summed_indices` receives the triplets in block order, and `summed_offsets` the end of each block's run in it.
    """
    if triplet_count_pointer:
        triplet_count = min(triplet_count, _read_item(device, triplet_count_pointer))
    row_offsets = _wrap(device, offsets, row_count + 1)
    if triplet_count <= 0:
        row_offsets.zero_()
        return
    run, column_bits = functools.partial(launch, device=device), column_count.bit_length()
    dropped_key, keys = row_count << column_bits, empty(triplet_count, int64, device)
    indices = _wrap(device, summed_indices, triplet_count) if summed_indices else empty(triplet_count, int32, device)
    triplets = _wrap(device, triplet_rows, triplet_count), _wrap(device, triplet_columns, triplet_count)
    run(
        sparse_kernels.compute_triplet_keys,
        triplet_count,
        [*triplets, row_count, column_count, column_bits, keys, indices],
    )
    if is_masked:
        old_columns = _wrap(device, columns, _read_item(device, offsets, row_count))
        topology = row_offsets, _wrap_optional(device, row_counts, row_count), old_columns
        run(sparse_kernels.drop_absent_blocks, triplet_count, [*topology, column_bits, dropped_key, keys])
    if triplet_values and zero_mask:
        bits = _wrap(device, triplet_values, (triplet_count, block_size), f"u{scalar_size}")
        run(sparse_kernels.drop_zero_blocks, triplet_count, [bits, zero_mask, dropped_key, keys])
    radix_sort_pairs(keys, indices, triplet_count)
    blocks = empty(triplet_count + 1, int32, device)
    run(sparse_kernels.mark_run_ends, triplet_count + 1, [keys, dropped_key, blocks])
    array_scan(blocks, blocks, inclusive=False)
    run(sparse_kernels.find_row_offsets, row_count + 1, [keys, blocks, column_bits, row_offsets])
    new_columns = _wrap(device, columns, _read_item(device, offsets, row_count))
    run_ends = _wrap_optional(device, summed_offsets, triplet_count)
    run(sparse_kernels.write_merged_blocks, triplet_count, [keys, blocks, column_bits, new_columns, run_ends])


def bsr_transpose(
    device: Device,
    row_count: int,
    column_count: int,
    max_block_count: int,
    offsets: Any,
    row_counts: Any,
    columns: Any,
    transposed_offsets: Any,
    transposed_row_counts: Any,
    transposed_columns: Any,
    source_blocks: Any,
    status: Any,
) -> None:
    """Writes the transposed topology, and into `source_blocks` the block that each of its blocks comes from, or -1.

    A padded result keeps its offsets; a row that does not fit is left empty and reported in `status`.
    """
    run, column_bits = functools.partial(launch, device=device), row_count.bit_length()
    dropped_key = column_count << column_bits
    keys = full(max_block_count, dropped_key, int64, device)
    is_padded = bool(transposed_row_counts)
    indices = empty(max_block_count, int32, device) if is_padded else _wrap(device, source_blocks, max_block_count)
    indices.fill_(-1)
    topology = (
        _wrap(device, offsets, row_count + 1),
        _wrap_optional(device, row_counts, row_count),
        _wrap(device, columns, min(max_block_count, _read_item(device, offsets, row_count))),
    )
    run(sparse_kernels.compute_transposed_keys, row_count, [*topology, column_bits, keys, indices])
    # The sort is stable, and the keys are already in the order of their low bits.
    radix_sort_pairs(keys, indices, max_block_count, begin_bit=column_bits)
    new_offsets = _wrap(device, transposed_offsets, column_count + 1)
    key_offsets = empty(column_count + 1, int32, device) if is_padded else new_offsets
    run(sparse_kernels.find_row_offsets, column_count + 1, [keys, None, column_bits, key_offsets])
    capacity = _read_item(device, transposed_offsets, column_count) if is_padded else max_block_count
    new_columns = _wrap(device, transposed_columns, capacity)
    if not is_padded:
        run(sparse_kernels.write_compact_columns, capacity, [keys, column_bits, dropped_key, new_columns])
        return
    sources = _wrap(device, source_blocks, capacity)
    sources.fill_(-1)
    outputs = (
        _wrap(device, transposed_row_counts, column_count),
        new_columns,
        sources,
        _wrap_optional(device, status, 1),
    )
    run(sparse_kernels.write_padded_rows, column_count, [keys, indices, key_offsets, column_bits, new_offsets], outputs)


def bsr_compress_inplace(
    device: Device,
    row_count: int,
    column_count: int,
    block_size: int,
    scalar_size: int,
    scalar_type_code: int,
    max_block_count: int,
    prunes_zeros: bool,
    zero_mask: int,
    makes_compact: bool,
    offsets: Any,
    row_counts: Any,
    columns: Any,
    values: Any,
    compresses_values: bool,
) -> None:
    """Sorts each row by column, merges duplicate blocks, and drops those that are invalid or, if asked, zero."""
    if row_count <= 0:
        return
    old_offsets = _read(device, offsets, row_count + 1)
    rows, blocks = _find_active_blocks(device, old_offsets, row_counts)
    all_columns = _read(device, columns, max_block_count)
    is_kept = (all_columns >= 0) & (all_columns < column_count)
    if prunes_zeros and values:
        is_kept &= _find_nonzero_blocks(device, values, (max_block_count, block_size), scalar_size, zero_mask)
    rows, blocks = rows[is_kept[blocks]], blocks[is_kept[blocks]]
    order, unique_keys, starts = _sort_unique(rows * column_count + all_columns[blocks])
    new_rows, new_columns = np.divmod(unique_keys, max(column_count, 1))
    counts = np.bincount(new_rows, minlength=row_count)
    new_offsets = _sum_to_offsets(counts) if makes_compact else old_offsets
    _, slots = _expand_rows(new_offsets[:-1], counts)
    if compresses_values and values:
        dtype = f"f{scalar_size}"
        all_values = _read(device, values, max_block_count * block_size, dtype).reshape(max_block_count, block_size)
        all_values[slots] = np.add.reduceat(all_values[blocks[order]], starts)
        if makes_compact:
            all_values[len(slots) :] = 0
        _write(device, values, all_values, dtype)
    all_columns[slots] = new_columns
    if makes_compact:
        all_columns[len(slots) :] = -1
    _write(device, columns, all_columns)
    _write(device, *((offsets, new_offsets) if makes_compact else (row_counts, counts)))
