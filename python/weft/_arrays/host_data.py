"""Construction of arrays from lists, NumPy arrays and other host data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from weft import _core
from weft._arrays.allocation import allocate_zeros, infer_shape
from weft._arrays.tensor import import_tensor
from weft._errors import ArgumentError
from weft._runtime.devices import DeviceLike, get_device
from weft._runtime.recording import pause_capture, thread
from weft._values.types import (
    Kind,
    bfloat16,
    dtype_from_numpy,
    require_concrete_dtype,
    type_repr,
)


def _reshape_to_elements(numbers: np.ndarray[Any, Any], dtype: Any, shape: Any) -> np.ndarray[Any, Any]:
    """Reshapes `numbers` so that the last axes are an element's. The last axis may hold several elements."""
    inner, length = dtype._value_shape, dtype._length_
    if shape is not None:
        target = (*infer_shape(shape, numbers.size // length), *inner)
        if math.prod(target) != numbers.size:
            raise ArgumentError(f"data of shape {numbers.shape} does not fill {type_repr(dtype)} of shape {shape}")
        return numbers.reshape(target)
    while inner and numbers.shape[-len(inner) :] != inner:
        *outer, last = numbers.shape
        if last % length == 0:
            return numbers.reshape(*outer, *([] if last == length else [last // length]), *inner)
        if last != 1 or not outer:
            raise ArgumentError(f"data of shape {numbers.shape} does not divide into {type_repr(dtype)}")
        numbers = numbers[..., 0]
    return numbers


def _copy_fields(destination: np.ndarray[Any, Any], source: np.ndarray[Any, Any], path: str) -> None:
    """Copies structured arrays by field name; NumPy itself would match the fields by position."""
    expected, found = destination.dtype.names or (), source.dtype.names or ()
    if set(expected) != set(found) or destination.shape != source.shape:
        layouts = [f"{each.dtype} of shape {each.shape}" for each in (destination, source)]
        raise ArgumentError(f"{path} is {layouts[0]}, but the data has {layouts[1]}")
    if not expected:
        np.copyto(destination, source, casting="same_kind")
    for name in expected:
        _copy_fields(destination[name], source[name], f"{path}.{name}")


def _wrap_records(data: Any, dtype: Any) -> _core.Array:
    records = np.asarray(data) if hasattr(data, "__array_interface__") else data
    if not isinstance(records, np.ndarray) or not records.dtype.names:
        raise ArgumentError(f"an array of {type_repr(dtype)} is made from a list of them, or a structured array")
    if records.dtype != dtype.numpy_dtype():
        source, records = records, np.zeros(records.shape, dtype.numpy_dtype())
        _copy_fields(records, source, type_repr(dtype))
    records = np.require(records, None, ["C", "A", "W"])
    return get_device("cpu")._handle.wrap(records.ctypes.data, dtype._type, records.shape, (), records)


def _convert_to_numpy(data: Any, dtype: Any) -> np.ndarray[Any, Any]:
    scalar = None if dtype is Any else dtype._scalar_type
    if scalar is bfloat16 and getattr(data, "dtype", None) == np.uint16:
        # As in Warp, uint16 data holds the bit patterns.
        return np.asarray(data).view(scalar.numpy_dtype())
    if scalar and scalar is not dtype and type(data) is list and set(map(type, data)) == {dtype}:
        return np.frombuffer(bytearray().join(data), dtype.numpy_dtype())
    try:
        if scalar is bfloat16 and not isinstance(data, np.ndarray):
            data = np.asarray(data, np.float64)
        return np.asarray(data, scalar and scalar.numpy_dtype())
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"cannot convert the data to an array of {type_repr(dtype)}: {error}") from None


def _wrap_numbers(data: Any, dtype: Any, shape: Any, shares: bool) -> tuple[_core.Array, Any]:
    """Returns `data` as a CPU array, which may share its memory, and the type of its elements."""
    numbers = _convert_to_numpy(data, dtype)
    if numbers.ndim == 0:
        if not isinstance(data, np.ndarray):
            raise ArgumentError(f"an array is made from a sequence or another array, not from {data!r}")
        numbers = numbers.reshape(1)
    dtype = dtype_from_numpy(numbers.dtype) if dtype is Any else dtype
    numbers = _reshape_to_elements(numbers, dtype, shape)
    flags, rank = numbers.flags, numbers.ndim - len(dtype._value_shape)
    has_packed_elements = flags.c_contiguous or numbers.size == 0 or numbers[(0,) * rank + (...,)].flags.c_contiguous
    if not (has_packed_elements and flags.aligned and numbers.dtype.isnative and (flags.writeable or not shares)):
        numbers = numbers.astype(numbers.dtype.newbyteorder("="), order="C")
    extents, strides = numbers.shape[:rank] or 1, numbers.strides[:rank] if numbers.size else ()
    return get_device("cpu")._handle.wrap(numbers.ctypes.data, dtype._type, extents, strides, numbers), dtype


def from_data(
    data: Any, dtype: Any, shape: Any, where: DeviceLike, copy: bool, pinned: bool
) -> tuple[_core.Array, Any]:
    """The memory for `wp.array(data)`, and the type of its elements."""
    dtype = Any if dtype is Any or dtype is None else require_concrete_dtype(dtype)
    device = get_device(where)
    if dtype is not Any and dtype._type.kind == Kind.STRUCT and isinstance(data, (list, tuple)):
        items = np.array(data, object)
        if not all(getattr(item, "_type", None) == dtype._type for item in items.flat):
            raise ArgumentError(f"an array of {type_repr(dtype)} is made from a list of them, or a structured array")
        handle = device._handle.array_of(dtype._type, [item._handle for item in items.flat]).reshaped(items.shape)
    else:
        tensor = import_tensor(data) if hasattr(data, "__cuda_array_interface__") else None
        if tensor:
            dtype = tensor.scalar if dtype is Any else dtype
            handle, device = tensor.of(dtype), get_device(where or tensor.device)
        elif dtype is not Any and dtype._type.kind == Kind.STRUCT:
            handle = _wrap_records(data, dtype)
        else:
            (handle, dtype), shape = _wrap_numbers(data, dtype, shape, not copy), None
        if copy or handle.device != device.alias:
            source, handle = handle, allocate_zeros(dtype, handle.shape, device, pinned)
            if thread.capture and thread.capture.device is device and device.is_cpu:
                # Each replay starts from the data as it is now, and the host can read the array meanwhile.
                with pause_capture():
                    source = source.clone()
                    handle.copy_from(source)
            handle.copy_from(source)
    return (handle if shape is None else handle.reshaped(infer_shape(shape, math.prod(handle.shape)))), dtype
