"""`warp._src.types`."""

import ctypes
import typing
from typing import Any, TypeVar

from weft._arrays.array import ArrayBase, ArrayType, get_array_type
from weft._arrays.descriptor import array_t
from weft._compat.src import get_public_name
from weft._values import registry
from weft._values.composites import Matrix, Quaternion, Transformation, Vector
from weft._values.types import (
    FloatBase,
    IntBase,
    Pattern,
    ScalarBase,
    as_dtype,
    matches_type,
    type_repr,
)
from weft.types import types_equal

__all__ = ["Matrix", "Quaternion", "Transformation", "Vector", "array_t"]
__getattr__ = get_public_name

Length, Rows, Cols, DType, NDim = (TypeVar(name) for name in ("Length", "Rows", "Cols", "DType", "NDim"))
Array = ArrayBase
scalar_base, float_base, int_base = ScalarBase, FloatBase, IntBase
type_to_warp = as_dtype
vector_types = tuple(
    dict.fromkeys(each for each in vars(registry).values() if isinstance(each, type) and issubclass(each, ctypes.Array))
)


def type_length(obj: Any) -> int:
    """Returns the extent of the first axis of a type, or 1 for a scalar."""
    dtype = as_dtype(obj)
    if hasattr(dtype, "_length_"):
        return getattr(dtype, "_shape_", (1,))[0]
    return len(typing.get_args(obj) if typing.get_origin(obj) is tuple else obj)


def concrete_array_type(t: Any) -> type:
    return (
        ArrayBase._classes[t.kind if isinstance(t, ArrayType) else t._kind]
        if isinstance(t, (ArrayBase, ArrayType))
        else type(t)
    )


def matches_array_class(t: Any, cls: type) -> bool:
    return concrete_array_type(t) is cls


def type_is_generic(t: Any) -> bool:
    if array_type := get_array_type(t):
        return type_is_generic(array_type.dtype)
    return t is Any or isinstance(t, (Pattern, TypeVar))


def types_equal_generic(a: Any, b: Any, match_generic: bool = True) -> bool:
    """Like `types_equal`, but a generic type equals each of its instances, and arrays may differ in rank."""
    if all(isinstance(each, (ArrayBase, ArrayType)) for each in (a, b)):
        return concrete_array_type(a) is concrete_array_type(b) and types_equal_generic(a.dtype, b.dtype, match_generic)
    a, b = as_dtype(a), as_dtype(b)
    pattern, found = (a, b) if type_is_generic(a) else (b, a)
    return types_equal(a, b) or (match_generic and type_is_generic(pattern) and matches_type(pattern, found))


def get_type_code(arg_type: Any) -> str:
    """Returns a string that differs for different types."""
    if array_type := get_array_type(arg_type):
        return f"{array_type.name}{array_type.ndim}_{get_type_code(array_type.dtype)}"
    if items := typing.get_args(arg_type):
        return f"tuple{len(items)}_{'_'.join(map(get_type_code, items))}"
    return getattr(arg_type, "native_name", None) or type_repr(arg_type)
