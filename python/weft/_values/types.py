"""Python classes for the kernel language's types: how they are found and told apart, and the scalars."""

from __future__ import annotations

import builtins
import ctypes
import enum
import importlib
import operator
import typing
import weakref
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from weft import _core, config
from weft._errors import ArgumentError

Scalar = TypeVar("Scalar")
Int = TypeVar("Int")
Float = TypeVar("Float")

FUNCTIONS, NAMED_TYPES, CONSTANTS = _core.builtin_names()
_BY_NAME = dict(NAMED_TYPES)


class Kind(enum.IntEnum):
    """As `weft::Type::Kind`."""

    VOID, SCALAR, VECTOR, MATRIX, QUATERNION, TRANSFORM, STRUCT, TUPLE, ARRAY = range(9)


class Pattern:
    """A generic type, spelled as the compiler's own name for it with subscripts: `Vector[Float, 3]`."""

    def __init__(self, name: str, *subscripts: Any) -> None:
        self.name, self.subscripts = name, subscripts

    def __eq__(self, other: object) -> builtins.bool:
        return isinstance(other, Pattern) and (self.name, self.subscripts) == (other.name, other.subscripts)

    def __hash__(self) -> int:
        return hash((self.name, self.subscripts))

    def __or__(self, other: Any) -> Any:
        return typing.Union[self, other]  # noqa: UP007

    __ror__ = __or__

    def __repr__(self) -> str:
        return f"wp.{self.name}[{', '.join(map(type_repr, self.subscripts))}]"


classes: weakref.WeakValueDictionary[_core.Type, type[Typed]] = weakref.WeakValueDictionary()
# The scalar, vector, matrix, quaternion and transform classes, by type name. They are never freed.
numeric_classes: dict[str, Any] = {}
# By `Kind`: the function that creates the class of a type.
class_factories: dict[int, Callable[[_core.Type], type[Typed]]] = {}


class Typed:
    """A value of a kernel type that is not an array."""

    _type: ClassVar[_core.Type]

    @property
    def _handle(self) -> _core.Value:
        raise NotImplementedError

    @classmethod
    def _of(cls, handle: _core.Value) -> Any:
        raise NotImplementedError

    @classmethod
    def numpy_dtype(cls) -> np.dtype[Any]:
        raise NotImplementedError


def get_python_class(value_type: _core.Type) -> type[Typed]:
    """Returns the class of `value_type`. That of a vector, matrix, quaternion or transform is created on first use."""
    return classes.get(value_type) or class_factories[value_type.kind](value_type)


def cache_builtin(name: str, fallback: Callable[..., Any], is_reflected: builtins.bool = False) -> Callable[..., Any]:
    """Returns a function that calls the builtin `name` natively where it can, and otherwise calls `fallback`."""
    return _core.CachedBuiltin(name, fallback, get_python_class, is_reflected)


def _make_unary_operator(name: str) -> Callable[[Any], Any]:
    return _core.make_method(cache_builtin(name, lambda operand: call_builtin(name, operand)))


def _operator(name: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """Returns the method that applies the builtin `name`, and its reflected form."""
    broadcasts = name in ("add", "sub", "mod")
    call = cache_builtin(name, lambda left, right: call_builtin(name, left, right))

    def apply(left: Any, right: Any) -> Any:
        if isinstance(left, np.generic) or isinstance(right, np.generic):
            left, right = (each.item() if isinstance(each, np.generic) else each for each in (left, right))
        if not (isinstance(left, _OPERANDS) and isinstance(right, _OPERANDS)):
            return NotImplemented
        if broadcasts and (is_left_composite := hasattr(left, "_shape_")) != hasattr(right, "_shape_"):
            # Outside kernels, Warp applies these operators to a scalar and each component.
            left, right = (left, type(left)(right)) if is_left_composite else (type(right)(left), right)
        return call(left, right)

    reflected = cache_builtin(name, lambda right, left: apply(left, right), is_reflected=True)
    return _core.make_method(cache_builtin(name, apply)), _core.make_method(reflected)


class Numeric(Typed):
    """A scalar, vector, matrix, quaternion or transform. Its operators are a kernel's."""

    # The type and shape of the components. Warp's names for these exist only on composites, where libraries probe them.
    _scalar_type: ClassVar[type[ScalarBase]]
    _value_shape: ClassVar[tuple[int, ...]] = ()
    _length_: ClassVar[int] = 1
    # The ctypes class that stores one component.
    _type_: ClassVar[Any]

    __add__, __radd__ = _operator("add")
    __sub__, __rsub__ = _operator("sub")
    __mul__, __rmul__ = __matmul__, __rmatmul__ = _operator("mul")
    __truediv__, __rtruediv__ = _operator("div")
    __floordiv__, __rfloordiv__ = _operator("floordiv")
    __mod__, __rmod__ = _operator("mod")
    __pow__, __rpow__ = _operator("pow")
    __and__, __rand__ = _operator("bit_and")
    __or__, __ror__ = _operator("bit_or")
    __xor__, __rxor__ = _operator("bit_xor")
    __lshift__, __rlshift__ = _operator("lshift")
    __rshift__, __rrshift__ = _operator("rshift")
    __neg__, __pos__, __invert__ = map(_make_unary_operator, ("neg", "pos", "invert"))


_OPERANDS: tuple[Any, ...] = (Numeric, int, float)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[ScalarBase, Any], Any]:
    return lambda self, other: compare(self.value, other.value if isinstance(other, ScalarBase) else other)


class ScalarBase(Numeric):
    """A number with a kernel type. Making one is a cast, as in a kernel."""

    __numpy_dtype__: ClassVar[np.dtype[Any]]
    value: Any

    def __init_subclass__(cls, storage: Any = None) -> None:
        if storage:
            cls._type, cls._type_, cls._scalar_type = _BY_NAME[cls.__name__], storage, cls
            classes[cls._type] = numeric_classes[cls.__name__] = cls
            if "__numpy_dtype__" not in vars(cls):
                cls.__numpy_dtype__ = np.dtype(cls.__name__)

    def __init__(self, x: Any = 0) -> None:
        if type(x) is int:
            self.value = self._type_(x).value
            return
        x = x.value if isinstance(x, ScalarBase) else x
        if hasattr(x, "__index__") and not isinstance(x, np.ndarray):
            self.value = self._type_(operator.index(x)).value
        else:
            self.value = _core.construct(self._type, [float(x)]).numbers()[0]

    @property
    def _handle(self) -> _core.Value:
        if isinstance(self, (float16, bfloat16)):
            return _core.construct(self._type, [self.value])
        return _core.Value.from_bytes(self._type, self._type_(self.value))

    @classmethod
    def _of(cls, handle: _core.Value) -> Any:
        return cls._of_result(handle.numbers()[0])

    @classmethod
    def _of_result(cls, number: Any) -> Any:
        """As in Warp, an `int32`, `float32` or `bool` is returned as a Python number."""
        return number if cls in _PYTHON_SCALARS or config.legacy_scalar_return_types else cls(number)

    @classmethod
    def numpy_dtype(cls) -> np.dtype[Any]:
        return cls.__numpy_dtype__

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> builtins.bool:
        return builtins.bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __abs__(self) -> Any:
        return call_builtin("abs", self)

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value})"


class IntBase(ScalarBase):
    def __index__(self) -> int:
        return int(self.value)


class FloatBase(ScalarBase):
    def __init__(self, x: Any = 0) -> None:
        self.value = float(x)

    def __round__(self, ndigits: int | None = None) -> Any:
        return type(self)(round(self.value, ndigits))


class _LazyBFloat16:
    """NumPy's bfloat16 type, from `ml_dtypes`, which is imported on first use."""

    def __get__(self, instance: object, owner: type) -> np.dtype[Any]:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]


class bool(ScalarBase, storage=ctypes.c_bool): ...


class int8(IntBase, storage=ctypes.c_int8): ...


class uint8(IntBase, storage=ctypes.c_uint8): ...


class int16(IntBase, storage=ctypes.c_int16): ...


class uint16(IntBase, storage=ctypes.c_uint16): ...


class int32(IntBase, storage=ctypes.c_int32): ...


class uint32(IntBase, storage=ctypes.c_uint32): ...


class int64(IntBase, storage=ctypes.c_int64): ...


class uint64(IntBase, storage=ctypes.c_uint64): ...


class float16(FloatBase, storage=ctypes.c_uint16): ...


class bfloat16(FloatBase, storage=ctypes.c_uint16):
    __numpy_dtype__ = _LazyBFloat16()


class float32(FloatBase, storage=ctypes.c_float): ...


class float64(FloatBase, storage=ctypes.c_double): ...


PYTHON_TYPES: dict[Any, type[ScalarBase]] = {builtins.bool: bool, int: int32, float: float32}
_PYTHON_SCALARS = frozenset(PYTHON_TYPES.values())
SCALARS = {each.__name__: each for each in classes.values() if issubclass(each, ScalarBase)}
# `numpy.dtype.name` takes microseconds.
_scalars_by_numpy_dtype: dict[np.dtype[Any], type[ScalarBase]] = {}


def unwrap_literal(subscript: Any) -> Any:
    """Returns the number in a `typing.Literal`, and anything else as it is."""
    origin: Any = typing.get_origin(subscript)
    return subscript.__args__[0] if origin is typing.Literal else subscript


def as_dtype(given: Any) -> Any:
    """Weft's class for `int`, `float`, `bool` or an enum; anything else as it is."""
    if type(given) is type:
        return PYTHON_TYPES.get(given, given)
    return int32 if isinstance(given, enum.EnumType) else given


def matches_type(expected: Any, found: Any) -> builtins.bool:
    """Returns whether the class `found` is the kernel type `expected`, or an instance of it if that is generic.

    Annotations that are not types of values, such as those of arrays and functions, accept everything.
    """
    if isinstance(expected, type) and issubclass(expected, Typed):
        return builtins.bool(getattr(found, "_type", None) == expected._type)
    if isinstance(expected, TypeVar):
        bases: dict[Any, Any] = {Scalar: (IntBase, FloatBase), Int: IntBase, Float: FloatBase}
        return expected not in bases or (isinstance(found, type) and issubclass(found, bases[expected]))
    if not (isinstance(expected, Pattern) and expected.name in ("Vector", "Matrix", "Quaternion", "Transformation")):
        return True
    if not any(base.__name__ == expected.name for base in getattr(found, "__mro__", ())):
        return False
    scalar, *extents = expected.subscripts
    sizes = zip(extents, found._value_shape, strict=False)
    return matches_type(scalar, found._scalar_type) and all(
        n in (0, size) or not isinstance(n, int) for n, size in sizes
    )


def require_concrete_dtype(given: Any) -> type[Typed]:
    if isinstance(given, type) and issubclass(given, Typed):
        return given
    dtype = as_dtype(given)
    if not (isinstance(dtype, type) and issubclass(dtype, Typed)):
        raise ArgumentError(f"expected a type such as float, wp.vec3 or a struct, got {given!r}")
    return dtype


def dtype_from_numpy(numpy_dtype: Any) -> type[ScalarBase]:
    key = np.dtype(numpy_dtype)
    if key not in _scalars_by_numpy_dtype:
        if key.name not in SCALARS:
            raise ArgumentError(f"Weft has no type for NumPy's {key.name}")
        _scalars_by_numpy_dtype[key] = SCALARS[key.name]
    return _scalars_by_numpy_dtype[key]


def dtype_to_numpy(warp_dtype: Any) -> Any:
    dtype = require_concrete_dtype(warp_dtype)
    if not issubclass(dtype, ScalarBase):
        raise ArgumentError(f"expected a scalar type, got {type_repr(dtype)}")
    return dtype.numpy_dtype().type


def type_repr(t: Any) -> str:
    dtype = as_dtype(t)
    return dtype._type.name if isinstance(dtype, type) and issubclass(dtype, Typed) else repr(dtype)


def box(handle: _core.Value) -> Any:
    return get_python_class(handle.type)._of(handle)


def _convert_builtin_argument(given: Any) -> Any:
    """Converts what `_core.call_builtin` does not recognize itself: all but numbers and composites."""
    if isinstance(given, np.generic):
        return dtype_from_numpy(given.dtype)(given)._handle
    if isinstance(given, Numeric):
        return given._handle
    if isinstance(given, type):
        return require_concrete_dtype(given)._type
    if isinstance(given, tuple) and all(isinstance(extent, int) for extent in given):
        return given
    raise ArgumentError(f"outside a kernel, a builtin cannot take a {type(given).__name__}: use wp.vec3 or its like")


def call_builtin(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    given = (*arguments, *keywords.values()) if keywords else arguments
    results, writes = _core.call_builtin(name, given, tuple(keywords), _convert_builtin_argument, numeric_classes)
    for position, value in writes:
        if not isinstance(given[position], (ScalarBase, int, float, np.generic)):
            given[position]._set(value.numbers())
    if len(results) == 1:
        value_class, result = results[0]
        return value_class._of_result(result) if value_class else box(result)
    return tuple(each._of_result(result) if each else box(result) for each, result in results) or None
