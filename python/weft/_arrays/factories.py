"""Functions that create arrays."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from weft import _core
from weft._arrays.array import ArrayBase, ShapeLike, array
from weft._runtime.devices import DeviceLike
from weft._runtime.recording import pause_capture, thread
from weft._values.composites import matrix, vector
from weft._values.conversion import as_value
from weft._values.types import PYTHON_TYPES, Kind, Typed, dtype_from_numpy


def zeros(
    shape: ShapeLike | None = None,
    dtype: Any = float,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pinned: bool = False,
    retain_grad: bool = False,
    **keywords: Any,
) -> array[Any]:
    shape = keywords.pop("n", 0) if shape is None else shape
    return array(
        None,
        dtype,
        shape,
        device=device,
        pinned=pinned,
        requires_grad=requires_grad,
        retain_grad=retain_grad,
        **keywords,
    )


def empty(
    shape: ShapeLike | None = None,
    dtype: Any = float,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pinned: bool = False,
    retain_grad: bool = False,
    **keywords: Any,
) -> array[Any]:
    """In Weft, its elements start as zeros, but the replays of a CPU graph do not zero them again."""
    skips_zeroing = thread.capture and thread.capture.device.is_cpu and not requires_grad
    with pause_capture() if skips_zeroing else contextlib.nullcontext():
        return zeros(shape, dtype, device, requires_grad, pinned, retain_grad, **keywords)


def _with_axes_as_components(scalar: Any, shape: tuple[int, ...]) -> Any:
    return vector(shape[0], scalar) if len(shape) == 1 else matrix(shape, scalar) if len(shape) == 2 else scalar


def _dtype_of(value: Any) -> Any:
    if isinstance(value, Typed):
        return type(value)
    first = value
    while isinstance(first, (list, tuple)):
        first = first[0]
    # As in Warp, Python numbers in a sequence get NumPy's 64-bit types.
    scalar = type(first) if isinstance(first, Typed) else PYTHON_TYPES.get(type(value))
    return _with_axes_as_components(scalar or dtype_from_numpy(np.asarray(value).dtype), np.shape(value))


def _holds_arrays(value_type: _core.Type) -> bool:
    return value_type.kind == Kind.ARRAY or (
        value_type.kind == Kind.STRUCT and any(map(_holds_arrays, value_type.items))
    )


def full(
    shape: ShapeLike | None = None,
    value: Any = 0,
    dtype: Any = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pinned: bool = False,
    retain_grad: bool = False,
    **keywords: Any,
) -> array[Any]:
    """Without a `dtype`, the value decides it."""
    made = zeros(shape, dtype or _dtype_of(value), device, False, pinned, retain_grad, **keywords)
    # Before it has gradients, so that a tape does not take this for a write that ends them.
    if isinstance(value, Typed) and _holds_arrays(value._type):
        # An array keeps alive, and tells kernels about, only the arrays that it was constructed with.
        element = as_value(value, made.dtype)._handle
        made._handle = made.device._handle.array_of(element.type, [element] * made.size).reshaped(made.shape)
    else:
        made.fill_(value)
    if requires_grad:
        made._handle = made._memory.with_zero_grad()
    return made


def ones(
    shape: ShapeLike | None = None,
    dtype: Any = float,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pinned: bool = False,
    retain_grad: bool = False,
    **keywords: Any,
) -> array[Any]:
    return full(shape, 1, dtype, device, requires_grad, pinned, retain_grad, **keywords)


def _like(
    src: ArrayBase[Any], device: DeviceLike, requires_grad: bool | None, pinned: bool | None
) -> tuple[Any, Any, bool, bool]:
    """The arguments from `dtype` to `pinned` for an array like `src`."""
    return (
        src.dtype,
        device or src.device,
        src.requires_grad if requires_grad is None else requires_grad,
        src.pinned if pinned is None else pinned,
    )


def zeros_like(
    src: ArrayBase[Any],
    device: DeviceLike = None,
    requires_grad: bool | None = None,
    pinned: bool | None = None,
    retain_grad: bool = False,
) -> array[Any]:
    return zeros(src.shape, *_like(src, device, requires_grad, pinned), retain_grad)


empty_like = zeros_like


def full_like(
    src: ArrayBase[Any],
    value: Any,
    device: DeviceLike = None,
    requires_grad: bool | None = None,
    pinned: bool | None = None,
    retain_grad: bool = False,
) -> array[Any]:
    return full(src.shape, value, *_like(src, device, requires_grad, pinned), retain_grad)


def ones_like(
    src: ArrayBase[Any],
    device: DeviceLike = None,
    requires_grad: bool | None = None,
    pinned: bool | None = None,
    retain_grad: bool = False,
) -> array[Any]:
    return full_like(src, 1, device, requires_grad, pinned, retain_grad)


def from_numpy(
    arr: np.ndarray[Any, Any],
    dtype: Any = None,
    shape: ShapeLike | None = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    retain_grad: bool = False,
) -> array[Any]:
    """A copy. Without a `dtype`, two axes make an array of vectors, and three an array of matrices."""
    dtype = dtype or _with_axes_as_components(dtype_from_numpy(arr.dtype), arr.shape[1:])
    return array(arr, dtype, shape, device=device, requires_grad=requires_grad, retain_grad=retain_grad)


def from_ptr(
    ptr: int, length: int, dtype: Any = None, shape: ShapeLike | None = None, device: DeviceLike = None
) -> array[Any]:
    return array(None, dtype, shape or length, ptr=ptr, device=device)
