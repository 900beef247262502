"""Allocation of array memory and gradients, and views over existing memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from weft import _core
from weft._arrays.tensor import get_tensor
from weft._errors import ArgumentError, DeviceError
from weft._runtime.allocator import Allocator
from weft._runtime.devices import Device, get_device, is_cuda_available
from weft._runtime.memory_tracker import TrackedMemory, is_tracking
from weft._runtime.recording import run_without_tape
from weft._values.types import (
    Numeric,
    ScalarBase,
    type_repr,
)


def infer_shape(shape: Any, size: int) -> tuple[int, ...]:
    """A shape as a tuple, with its -1 replaced by what gives `size` elements."""
    extents = tuple(map(operator.index, shape if hasattr(shape, "__len__") else [shape]))
    if extents.count(-1) != 1:
        return extents
    return tuple(size // (-math.prod(extents) or 1) if extent == -1 else extent for extent in extents)


def _allocate_with(allocator: Allocator, dtype: Any, shape: Any, device: Device) -> _core.Array:
    extents = infer_shape(shape, 0)
    if min(extents, default=0) <= 0:
        return device._handle.zeros(dtype._type, shape)
    size = math.prod(extents) * dtype._type.size
    if not (address := allocator.allocate(size)):
        raise DeviceError(f"the custom allocator of {device} returned a null address for {size} bytes")
    handle = device._handle.wrap(address, dtype._type, extents, (), ForeignMemory(address, size, allocator.deallocate))
    run_without_tape(handle.zero)
    return handle


def allocate_zeros(dtype: Any, shape: Any, device: Device, pinned: bool) -> _core.Array:
    if device._custom_allocator and not pinned:
        handle = _allocate_with(device._custom_allocator, dtype, shape, device)
    elif pinned and device.is_cpu and is_cuda_available():
        handle = get_device("cuda")._handle.pinned_zeros(dtype._type, shape)
    else:
        handle = device._handle.zeros(dtype._type, shape)
    if not is_tracking() or 0 in handle.shape:
        return handle
    owner = TrackedMemory(handle, math.prod(handle.shape) * dtype._type.size, device.alias)
    return device._handle.wrap(handle.address, dtype._type, handle.shape, (), owner)


def allocate(dtype: Any, shape: Any, device: Device, pinned: bool, strides: Sequence[int] | None) -> _core.Array:
    if strides is None:
        handle = allocate_zeros(dtype, shape, device, pinned)
    else:
        steps = zip(infer_shape(shape, 0), strides, strict=True)
        reaches = [(extent - 1) * stride for extent, stride in steps if extent]
        memory = allocate_zeros(dtype, sum(map(abs, reaches)) // dtype._type.size + 2, device, pinned)
        first = memory.address - sum(reach for reach in reaches if reach < 0)
        handle = device._handle.wrap(first, dtype._type, shape, strides, memory)
    return handle


def without_grad(handle: _core.Array, element: _core.Type | None = None) -> _core.Array:
    device = _core.Device(handle.device)
    return device.wrap(handle.address, element or handle.type.element, handle.shape, handle.strides, handle)


class ForeignMemory:
    """The owner of memory that was given by address. It calls `deleter` when the last view of the memory is gone."""

    def __init__(self, address: int, capacity: int, deleter: Callable[[int, int], object] | None) -> None:
        self.address, self.capacity, self.deleter = address, capacity, deleter

    def __del__(self) -> None:
        if self.deleter:
            self.deleter(self.address, self.capacity)


def reinterpret(handle: _core.Array, dtype: Any, to: Any) -> _core.Array:
    if to._type.size == dtype._type.size:
        view = without_grad(handle, to._type)
    elif issubclass(dtype, Numeric) and to is dtype._scalar_type:
        tensor = get_tensor(handle, dtype)
        view = tensor.device._handle.wrap(tensor.address, to._type, tensor.shape, tensor.strides or (), handle)
    elif issubclass(dtype, Numeric) and (issubclass(dtype, ScalarBase) or issubclass(to, ScalarBase)):
        tensor = get_tensor(handle, dtype)
        has_same_size = issubclass(to, Numeric) and to._scalar_type._type.size == tensor.scalar._type.size
        view = (tensor._replace(scalar=to._scalar_type) if has_same_size else tensor).of(to)
    else:
        raise ArgumentError(f"{type_repr(dtype)} cannot be viewed as {type_repr(to)}, which has another size")
    return view.with_grad(reinterpret(handle.grad(), dtype, to)) if handle.has_grad else view
