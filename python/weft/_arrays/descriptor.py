"""Warp's `array_t`: an array as the ctypes structure that a kernel receives."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

from weft import _core
from weft._errors import ArgumentError
from weft._runtime.devices import get_device

_MAX_RANK = 4


class array_t(ctypes.Structure):
    """One that `array.__ctype__()` returns keeps its array alive. Any other is taken to be on the default device."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("grad", ctypes.c_uint64),
        ("shape", ctypes.c_int32 * _MAX_RANK),
        ("strides", ctypes.c_int32 * _MAX_RANK),
        ("ndim", ctypes.c_uint16),
        ("flags", ctypes.c_uint16),
    )
    _source: _core.Array | None = None

    def __init__(
        self,
        data: int = 0,
        grad: int = 0,
        ndim: int = 0,
        shape: Sequence[int] = (0,),
        strides: Sequence[int] = (0,),
        flags: int = 0,
    ) -> None:
        super().__init__(data or 0, grad or 0, tuple(shape[:ndim]), tuple(strides[:ndim]), ndim, flags)


def make_descriptor(handle: _core.Array | None) -> array_t:
    if handle is None:
        return array_t()
    gradient_address = handle.grad().address if handle.has_grad else 0
    descriptor = array_t(handle.address, gradient_address, len(handle.shape), handle.shape, handle.strides)
    descriptor._source = handle
    return descriptor


def wrap_descriptor(descriptor: array_t, expected: _core.Type | None) -> _core.Array:
    """Returns the array that `descriptor` now describes, for a parameter of the type `expected`."""
    source = descriptor._source
    if not (array_type := source.type if source else expected):
        raise ArgumentError("an array_t has no element type, so it cannot be passed to a generic parameter")
    device, rank = get_device(source.device if source else None)._handle, descriptor.ndim or array_type.rank
    layout: Any = array_type.element, descriptor.shape[:rank], descriptor.strides[:rank], source
    handle = device.wrap(descriptor.data, *layout)
    return handle.with_grad(device.wrap(descriptor.grad, *layout)) if descriptor.grad else handle
