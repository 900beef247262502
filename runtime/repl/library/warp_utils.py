from typing import Any

import _native
import warp as wp


def _reduce(reduce: Any, arrays: Any, dtype: Any, out: Any, count: Any, axis: Any) -> Any:
    shape = list(arrays[0].shape) if axis is not None else [1]
    shape[axis or 0] = 1
    result = wp.zeros(shape, dtype, arrays[0].device) if out is None else out
    reduce(*arrays, result, count, axis)
    return result.numpy()[0] if out is None and axis is None else result


def array_sum(values: Any, out: Any = None, value_count: Any = None, axis: Any = None) -> Any:
    return _reduce(_native.sum_array, [values], values.dtype, out, value_count, axis)


def array_inner(a: Any, b: Any, out: Any = None, count: Any = None, axis: Any = None) -> Any:
    return _reduce(_native.multiply_inner, [a, b], a.dtype._scalar_type, out, count, axis)


def array_scan(in_array: Any, out_array: Any, inclusive: bool = True) -> None:
    _native.scan_array(in_array, out_array, inclusive)


def array_cast(in_array: Any, out_array: Any) -> None:
    _native.cast_array(in_array, out_array)


def radix_sort_pairs(keys: Any, values: Any, count: int) -> None:
    _native.sort_pairs(keys, values, count)
