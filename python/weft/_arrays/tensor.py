"""Strided scalar memory, as DLPack and the array interfaces describe it."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from weft import _core
from weft._errors import ArgumentError
from weft._runtime.cuda_libraries import LEGACY_STREAM
from weft._runtime.devices import Device, get_device
from weft._values.types import (
    Numeric,
    dtype_from_numpy,
    get_python_class,
    type_repr,
)


@functools.lru_cache(maxsize=256)
def get_packed_strides(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Tensor(NamedTuple):
    """Scalars in memory, with any number of axes. Strides are in bytes, and none means row-major."""

    device: Device
    address: int
    scalar: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    owner: object
    is_read_only: bool = False

    def of(self, dtype: Any) -> _core.Array:
        """An array whose elements are made of the last axes."""
        rank = len(self.shape) - len(dtype._value_shape) if issubclass(dtype, Numeric) else -1
        if rank < 0 or dtype._scalar_type is not self.scalar or self.shape[rank:] != dtype._value_shape:
            raise ArgumentError(f"{type_repr(self.scalar)} of shape {self.shape} is not an array of {type_repr(dtype)}")
        size = self.scalar._type.size
        strides = self.strides or get_packed_strides(self.shape, size)
        inner = zip(dtype._value_shape, strides[rank:], get_packed_strides(dtype._value_shape, size), strict=True)
        if math.prod(self.shape) and any(extent > 1 and stride != packed for extent, stride, packed in inner):
            raise ArgumentError(f"the components of each {type_repr(dtype)} must be next to one another")
        return self.device._handle.wrap(self.address, dtype._type, self.shape[:rank] or 1, strides[:rank], self.owner)


def get_tensor(handle: _core.Array, dtype: Any) -> Tensor:
    scalar = dtype._scalar_type
    shape, strides = (
        handle.shape + dtype._value_shape,
        handle.strides + get_packed_strides(dtype._value_shape, scalar._type.size),
    )
    return Tensor(get_device(handle.device), handle.address, scalar, shape, strides, handle)


def import_capsule(capsule: Any) -> Tensor:
    first, shape, strides, is_read_only = _core.from_dlpack(capsule)
    scalar = first.type.element
    in_bytes = tuple(stride * scalar.size for stride in strides)
    return Tensor(
        get_device(first.device), first.address, get_python_class(scalar), shape, in_bytes, first, is_read_only
    )


def _get_consumer_stream(gpu: Device, is_jax: bool) -> int | None:
    """Returns the `stream` argument for a producer's `__dlpack__`."""
    if _core.is_stream_capturing(gpu._handle):
        # A wait for work outside the capture would invalidate it. Given no stream, JAX waits on the host.
        return None if is_jax else -1
    return gpu.stream.cuda_stream or LEGACY_STREAM


def import_tensor(source: Any) -> Tensor | None:
    """The memory of another library's array, if it will share it."""
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray):
        kind, ordinal = source.__dlpack_device__()
        # PyTorch does not export a tensor that has gradients.
        source = source.detach() if getattr(source, "requires_grad", False) and hasattr(source, "detach") else source
        is_immutable = hasattr(source, "block_until_ready")
        waits = {"stream": _get_consumer_stream(get_device(f"cuda:{ordinal}"), is_immutable)} if kind == 2 else {}
        try:
            capsule = source.__dlpack__(max_version=(1, 0), **waits)
        except TypeError:
            # The protocol's way to detect a producer that is older than DLPack 1.0.
            capsule = source.__dlpack__(**waits)
        tensor = import_capsule(capsule)
        return tensor._replace(is_read_only=tensor.is_read_only or is_immutable)
    for device, name in (("cuda", "__cuda_array_interface__"), ("cpu", "__array_interface__")):
        if about := getattr(source, name, None):
            numpy = np.dtype(getattr(source, "dtype", None) if isinstance(source, np.ndarray) else about["typestr"])
            if not numpy.isnative:
                raise ArgumentError("the array has another machine's byte order")
            (address, is_read_only), shape = about["data"], tuple(about["shape"])
            scalar = dtype_from_numpy(numpy)
            if device == "cuda" and (producer := about.get("stream")):
                _core.wait_for_native_stream(get_device(device)._handle, producer)
            return Tensor(get_device(device), address, scalar, shape, about.get("strides"), source, is_read_only)
    return None


def interface(handle: _core.Array, dtype: Any) -> dict[str, Any]:
    """Returns the `__array_interface__` of the strided array `handle`."""
    shape, strides = handle.shape, handle.strides
    description: dict[str, Any] = {"version": 3, "data": (handle.address, False)}
    if issubclass(dtype, Numeric):
        scalar = dtype._scalar_type
        if inner := dtype._value_shape:
            shape, strides = shape + inner, strides + get_packed_strides(inner, scalar._type.size)
        description["typestr"] = scalar.numpy_dtype().str
    else:
        description["typestr"] = f"|V{dtype._type.size}"
    return description | {"shape": shape, "strides": strides}


def numpy_view(handle: _core.Array, dtype: Any) -> np.ndarray[Any, Any]:
    shape = handle.shape
    if 0 in shape:
        return np.empty(shape, dtype.numpy_dtype())
    data: Any = _core.SharedData(handle)
    return np.ndarray(shape, dtype.numpy_dtype(), data, data.offset, handle.strides)
