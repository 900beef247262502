"""Conversion of Python objects to values of a given kernel type."""

from __future__ import annotations

import enum
import numbers
import operator
from typing import Any

import numpy as np

from weft import _core
from weft._errors import ArgumentError
from weft._values.composites import Composite
from weft._values.types import IntBase, ScalarBase, Typed, type_repr


def _is_array(value: Any) -> bool:
    return hasattr(type(value), "_memory")


def describe_value(value: Any) -> str:
    if _is_array(value):
        return value._handle.type.name if isinstance(value._handle, _core.Array) else repr(value)
    return type_repr(type(value)) if isinstance(value, Typed) else f"a Python {type(value).__name__}"


def as_number(value: Any, dtype: Any) -> Any:
    """Returns `value` as a Python number that the scalar type `dtype` can hold.

    An integer may have the bit pattern of either signedness, so that -1 is accepted for `uint32`.
    """
    number = value
    if type(number) not in (int, float, bool):
        number = number.value if isinstance(number, (ScalarBase, enum.Enum)) else number
        if isinstance(number, (np.generic, np.ndarray)):
            number = number.item() if number.size == 1 else None
        elif hasattr(number, "__index__") and not isinstance(number, numbers.Real):
            number = operator.index(number)
        if not isinstance(number, numbers.Real):
            raise ArgumentError(f"expected {type_repr(dtype)}, got {describe_value(value)}")
    if not issubclass(dtype, IntBase):
        return number
    if not isinstance(number, int) and not float(number).is_integer():
        raise ArgumentError(f"expected {type_repr(dtype)}, got {describe_value(value)}")
    if not -(limit := 1 << 8 * dtype._type.size) // 2 <= number < limit:
        raise ArgumentError(f"{number} is out of range for {type_repr(dtype)}")
    return number


def as_value(value: Any, dtype: Any) -> Any:
    """Returns `value` as an instance of `dtype`. A number or a sequence is converted, unless that loses digits."""
    if isinstance(value, Typed) and value._type == dtype._type:
        return value
    if issubclass(dtype, ScalarBase):
        return dtype(as_number(value, dtype))
    if issubclass(dtype, Composite) and not (value is None or isinstance(value, str) or _is_array(value)):
        return dtype(value)
    raise ArgumentError(f"expected {type_repr(dtype)}, got {describe_value(value)}")
