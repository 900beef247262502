"""What Python may pass where a kernel or a struct wants some type. The usual cases never get here from a launch."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

import numpy as np

from weft import _core
from weft._arrays.array import ArrayBase, wrap
from weft._arrays.descriptor import array_t, wrap_descriptor
from weft._arrays.tensor import import_tensor
from weft._errors import ArgumentError
from weft._values.conversion import as_value, describe_value
from weft._values.types import (
    PYTHON_TYPES,
    Kind,
    dtype_from_numpy,
    get_python_class,
)


class ReadOnly(NamedTuple):
    """An array that the kernel must not write."""

    array: ArrayBase[Any]


def _shared(value: Any, expected: _core.Type | None) -> tuple[ArrayBase[Any], bool] | None:
    """Another library's array as one of Weft's, and whether it is read-only."""
    if isinstance(value, array_t):
        handle = wrap_descriptor(value, expected)
        return wrap(handle, get_python_class(handle.type.element)), False
    tensor = import_tensor(value)
    if not tensor:
        return None
    dtype = get_python_class(expected.element) if expected else tensor.scalar
    return wrap(tensor.of(dtype), dtype), tensor.is_read_only


def as_array(value: Any, expected: _core.Type | None) -> ArrayBase[Any]:
    if isinstance(value, ArrayBase):
        return value
    shared = _shared(value, expected)
    if not shared:
        raise ArgumentError(f"expected {expected.name if expected else 'an array'}, got {describe_value(value)}")
    if shared[1]:
        raise ArgumentError("a read-only array can be passed only straight to a kernel; copy it with wp.array")
    return shared[0]


def _converted(value: Any, expected: _core.Type | None) -> tuple[_core.Array | _core.Value, bool]:
    if isinstance(value, ReadOnly):
        return value.array._memory, True
    if expected and expected.kind == Kind.STRUCT and isinstance(value, ctypes.Structure):
        struct_class: Any = get_python_class(expected)
        return struct_class._from_ctype(value)._handle, False
    if expected and expected.kind != Kind.ARRAY:
        return as_value(value, get_python_class(expected))._handle, False
    if expected and (value is None or (isinstance(value, ArrayBase) and value._handle is None)):
        return _core.Value(expected), False
    if not expected:
        if isinstance(value, np.generic):
            return dtype_from_numpy(value.dtype)(value)._handle, False
        for python, scalar in PYTHON_TYPES.items():
            if isinstance(value, python):
                return scalar(value)._handle, False
    shared = None if isinstance(value, (ArrayBase, np.generic)) else _shared(value, expected)
    if not shared:
        description = expected.name if expected else "a value that has a kernel type, since the parameter is generic"
        raise ArgumentError(f"expected {description}, got {describe_value(value)}")
    return shared[0]._memory, shared[1]


def convert(value: Any, expected: _core.Type | None, name: str) -> tuple[_core.Array | _core.Value, bool]:
    """A launch's argument, and whether it is read-only. `expected` is `None` if the parameter is generic."""
    try:
        return _converted(value, expected)
    except ArgumentError as error:
        raise ArgumentError(f"argument '{name}': {error}") from None
