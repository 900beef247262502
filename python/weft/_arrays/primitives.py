"""Whole-array operations, which run on the device of their arrays."""

import operator
from collections.abc import Callable
from typing import Any

from weft import _core
from weft._arrays.array import ArrayBase, array
from weft._errors import ArgumentError
from weft._runtime.devices import DeviceLike
from weft._runtime.recording import run_or_capture, thread
from weft._values.types import bfloat16, float32, int32


def _run(primitive: Callable[..., None], first: ArrayBase[Any], *others: Any) -> None:
    arguments = [each._memory if isinstance(each, ArrayBase) else each for each in (first, *others)]
    run_or_capture(lambda: primitive(*arguments), first.device)


def _to_index(number: Any) -> int | None:
    return None if number is None else operator.index(number)


def array_scan(
    in_array: array[Any], out_array: array[Any], inclusive: bool = True, temp_storage: array[Any] | None = None
) -> None:
    """Writes the prefix sums of `in_array`. Scans need no `temp_storage`, even during a capture."""
    _run(_core.scan, in_array, out_array, bool(inclusive))


def array_scan_temp_storage_size(count: int, dtype: Any, device: DeviceLike = None) -> int:
    """Returns 0, since `array_scan` does not use its `temp_storage`."""
    if operator.index(count) < 0:
        raise ArgumentError(f"invalid count {count}; expected 0 or more")
    return 0


def _reduce(
    primitive: Callable[..., None],
    inputs: list[array[Any]],
    dtype: Any,
    out: array[Any] | None,
    count: int | None,
    axis: int | None,
) -> Any:
    count, axis, result = _to_index(count), _to_index(axis), out
    if result is None:
        has_gradient = bool(thread.tape) and axis is not None and any(each.requires_grad for each in inputs)
        shape = _core.get_reduction_shape(inputs[0]._memory, axis)
        result = array(dtype=dtype, shape=shape, device=inputs[0].device, requires_grad=has_gradient)
    _run(primitive, *inputs, result, count, axis)
    if out is not None or axis is not None:
        return result
    if dtype._scalar_type is bfloat16:
        # NumPy has no bfloat16 of its own.
        widened: array[Any] = array(dtype=float32, shape=(1, *dtype._value_shape), device=result.device)
        array_cast(result, widened)
        result = widened
    return result.numpy()[0]


def array_sum(
    values: array[Any], out: array[Any] | None = None, value_count: int | None = None, axis: int | None = None
) -> Any:
    """Returns the sum as an array if `out` or `axis` is given, and otherwise as a NumPy value."""
    return _reduce(_core.sum, [values], values.dtype, out, value_count, axis)


def array_inner(
    a: array[Any], b: array[Any], out: array[Any] | None = None, count: int | None = None, axis: int | None = None
) -> Any:
    """Returns the inner product as an array if `out` or `axis` is given, and otherwise as a NumPy scalar."""
    return _reduce(_core.inner_product, [a, b], getattr(a.dtype, "_scalar_type", a.dtype), out, count, axis)


def array_cast(in_array: array[Any], out_array: array[Any], count: int | None = None) -> None:
    """Converts the first `count` elements of `in_array`, or all of them."""
    _run(_core.cast, in_array, out_array, _to_index(count))


def radix_sort_pairs(
    keys: array[Any], values: array[Any], count: int, begin_bit: int = 0, end_bit: int | None = None
) -> None:
    """Sorts the first `count` keys, stably, and the values with them."""
    if count != 0:
        _run(_core.sort_pairs, keys, values, operator.index(count), operator.index(begin_bit), _to_index(end_bit))


def segmented_sort_pairs(
    keys: array[Any],
    values: array[Any],
    count: int,
    segment_start_indices: array[Any],
    segment_end_indices: array[Any] | None = None,
) -> None:
    """Sorts each segment stably. Without `segment_end_indices`, each segment ends where the next starts."""
    if count != 0:
        _run(
            _core.segmented_sort_pairs, keys, values, operator.index(count), segment_start_indices, segment_end_indices
        )


def runlength_encode(
    values: array[Any],
    run_values: array[Any],
    run_lengths: array[Any],
    run_count: array[Any] | None = None,
    value_count: int | None = None,
) -> Any:
    """Returns `run_count` if it is given, and otherwise the number of runs."""
    counter = array(dtype=int32, shape=1, device=values.device) if run_count is None else run_count
    _run(_core.run_length_encode, values, run_values, run_lengths, counter, _to_index(value_count))
    return int(counter.numpy()[0]) if run_count is None else run_count
