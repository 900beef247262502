"""Warp's `wp.types`: making types, and asking about them and about values."""

from collections.abc import Callable
from typing import Any

from weft._arrays.array import ArrayBase, ArrayType, array, get_array_type, get_ctype
from weft._kernels.struct import Struct
from weft._values import composites as _composites, types as _types
from weft._values.composites import matrix, quaternion, transformation, vector
from weft._values.types import as_dtype, require_concrete_dtype, type_repr

__all__ = ["array", "matrix", "quaternion", "transformation", "type_repr", "vector"]

scalar_types = tuple(each for each in _types.SCALARS.values() if each is not _types.bool)
float_types = tuple(each for each in scalar_types if issubclass(each, _types.FloatBase))
int_types = tuple(each for each in scalar_types if issubclass(each, _types.IntBase))


def _tests(*bases: type) -> tuple[Callable[[Any], bool], Callable[[Any], bool]]:
    """Whether a type derives from one of the bases, and whether a value's does."""

    def of_type(t: Any) -> bool:
        return isinstance(t, type) and issubclass(as_dtype(t), bases)

    return of_type, lambda x: of_type(type(x))


type_is_int, is_int = _tests(_types.IntBase)
type_is_float, is_float = _tests(_types.FloatBase)
type_is_scalar, is_scalar = _tests(_types.IntBase, _types.FloatBase)
type_is_vector, is_vector = _tests(_composites.Vector)
type_is_matrix, is_matrix = _tests(_composites.Matrix)
type_is_quaternion, is_quaternion = _tests(_composites.Quaternion)
type_is_transformation, is_transformation = _tests(_composites.Transformation)
type_is_composite, is_composite = _tests(_composites.Composite)
type_is_value, is_value = _tests(_types.Numeric)
type_is_struct, is_struct = _tests(Struct)


type_ctype = get_ctype


def type_is_tile(t: Any) -> bool:
    return isinstance(t, _types.Pattern) and t.name == "tile"


is_tile = type_is_tile


def type_is_array(t: Any) -> bool:
    return get_array_type(t) is not None


def is_array(x: Any) -> bool:
    return isinstance(x, (ArrayBase, ArrayType))


def type_size(dtype: Any) -> int:
    """The number of components."""
    return getattr(require_concrete_dtype(dtype), "_length_", 1)


def type_size_in_bytes(dtype: Any) -> int:
    return require_concrete_dtype(dtype)._type.size


def type_scalar_type(dtype: Any) -> Any:
    return getattr(dtype, "_scalar_type", None) or getattr(as_dtype(dtype), "_scalar_type", dtype)


def types_equal(a: Any, b: Any) -> bool:
    if a is b:
        return True
    a, b = (
        ArrayType(each._kind, each.dtype, each.ndim)
        if isinstance(each, ArrayBase)
        else get_array_type(each) or as_dtype(each)
        for each in (a, b)
    )
    return bool(
        a._type == b._type
        if isinstance(a, type) and hasattr(a, "_type") and isinstance(b, type) and hasattr(b, "_type")
        else a == b
    )


def __getattr__(name: str) -> Any:
    if name in _types.SCALARS or name in ("Scalar", "Int", "Float"):
        return getattr(_types, name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
