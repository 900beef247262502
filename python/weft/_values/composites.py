"""Vectors, matrices, quaternions and transforms as Python values.

Each concrete class is a `ctypes.Array` of its components, so its instances are writable buffers.
"""

from __future__ import annotations

import ctypes
import functools
import math
import typing
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from weft import _core, config
from weft._errors import ArgumentError
from weft._values.types import (
    NAMED_TYPES,
    PYTHON_TYPES,
    Kind,
    Numeric,
    Pattern,
    ScalarBase,
    Typed,
    as_dtype,
    bfloat16,
    class_factories,
    classes,
    float16,
    get_python_class,
    numeric_classes,
    unwrap_literal,
)

_ALL = slice(None)
_IDENTITY_TRANSFORM = (0, 0, 0, 0, 0, 0, 1)
_get_components: Any = ctypes.Array.__getitem__
_set_components: Any = ctypes.Array.__setitem__


def _flatten_numbers(values: Iterable[Any]) -> list[Any]:
    numbers: list[Any] = []
    for value in values:
        if isinstance(value, (int, float, ScalarBase, np.generic)):
            numbers.append(value)
        elif isinstance(value, Composite):
            numbers += value._get_numbers()
        elif isinstance(value, (list, tuple)):
            numbers += _flatten_numbers(value)
        else:
            numbers += np.asarray(value).ravel().tolist()
    return numbers


class Composite(Numeric):
    """Constructed from no argument (zeros), one number for every component, or all components in any grouping."""

    _kind: ClassVar[Kind]
    _wp_scalar_type_: ClassVar[type[ScalarBase]]
    _shape_: ClassVar[tuple[int, ...]]
    # Whether ctypes converts numbers to and from the component type. It does not for bools and 16-bit floats.
    _has_ctypes_conversion: ClassVar[bool]
    # Whether a component is read as a Python number, as `int32`, `float32` and `bool` are.
    _has_python_components: ClassVar[bool]
    from_buffer_copy: ClassVar[Any]
    # The matrix and index that a row writes through to, so that `m[i][j] = x` works.
    _row_of: tuple[Matrix, int] | None = None

    def __init__(self, *components: Any) -> None:
        if not components or _core.set_float_components(self, components):
            return None
        if len(components) == self._length_ and self._has_ctypes_conversion:
            try:
                return _set_components(self, _ALL, components)  # type: ignore[no-any-return]
            except TypeError:
                pass
        numbers = _flatten_numbers(components)
        return self._set(numbers * self._length_ if len(numbers) == 1 else numbers)

    def __class_getitem__(cls, subscripts: Any) -> Any:
        """`Vector[dtype, length]`, `Matrix[dtype, rows, columns]`, `Quaternion[dtype]` or `Transformation[dtype]`."""
        dtype, *shape = subscripts if isinstance(subscripts, tuple) else (subscripts,)
        return _get_composite_type(cls._kind, dtype, [*map(unwrap_literal, shape)])

    def _get_numbers(self) -> list[Any]:
        return _get_components(self, _ALL) if self._has_ctypes_conversion else self._handle.numbers()

    def _set(self, numbers: Sequence[Any]) -> None:
        if len(numbers) != self._length_:
            raise ArgumentError(f"{self._type.name} has {self._length_} components, not {len(numbers)}")
        try:
            if not self._has_ctypes_conversion:
                raise TypeError
            _set_components(self, _ALL, numbers)
        except TypeError:
            data = b"".join(self._scalar_type(number)._handle.to_bytes() for number in numbers)
            ctypes.memmove(ctypes.addressof(self), data, len(data))  # type: ignore[arg-type]
        if self._row_of:
            self._row_of[0][self._row_of[1]] = self

    @property
    def _handle(self) -> _core.Value:
        return _core.Value.from_bytes(self._type, self)

    @classmethod
    def _of(cls, handle: _core.Value) -> Any:
        return cls.from_buffer_copy(handle.to_bytes())

    @classmethod
    def _of_result(cls, result: Any) -> Any:
        return cls.from_buffer_copy(result)

    @classmethod
    def from_ptr(cls, ptr: Any) -> Any:
        """Returns a copy of the value at the host address `ptr`."""
        if not ptr:
            raise ArgumentError(f"cannot read a {cls._type.name} from a null pointer")
        return cls.from_buffer_copy(ctypes.string_at(ptr, cls._type.size))

    @classmethod
    @functools.cache
    def numpy_dtype(cls) -> np.dtype[Any]:
        return np.dtype((cls._scalar_type.numpy_dtype(), cls._shape_))

    def _box_component(self, number: Any) -> Any:
        return number if self._has_python_components or config.legacy_scalar_return_types else self._scalar_type(number)

    def _select_positions(self, key: Any) -> Any:
        """Returns the row-major positions of the components that `key` selects, as a NumPy array or scalar."""
        return np.arange(self._length_).reshape(self._shape_)[key]

    def _get_byte_view(self) -> Any:
        view: Any = (ctypes.c_byte * self._type.size).from_address(ctypes.addressof(self))  # type: ignore[arg-type]
        view.owner = self
        return view

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """NumPy calls this only for bfloat16, for which the buffer protocol has no format."""
        view = np.frombuffer(self._get_byte_view(), self._scalar_type.numpy_dtype())
        return view.astype(dtype or view.dtype, copy=bool(copy))

    def __bytes__(self) -> bytes:
        return b"".join([self])  # type: ignore[list-item]

    def __len__(self) -> int:
        return self._shape_[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self._has_ctypes_conversion:
            number = _get_components(self, key)
            return number if self._has_python_components else self._box_component(number)
        if type(key) is slice:
            numbers = self._get_numbers()[key]
            return vector(len(numbers), self._scalar_type)(*numbers) if numbers else ()
        return self._gather_components(key)

    def _gather_components(self, key: Any) -> Any:
        numbers, positions = self._get_numbers(), self._select_positions(key)
        if positions.ndim == 0:
            return self._box_component(numbers[positions])
        if positions.size == 0:
            return ()
        result_type = _get_composite_type(Kind(Kind.SCALAR + positions.ndim), self._scalar_type, positions.shape)
        return result_type(*(numbers[position] for position in positions.flat))

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is int and self._has_ctypes_conversion and not self._row_of:
            try:
                return _set_components(self, key, value)  # type: ignore[no-any-return]
            except TypeError:
                pass
        return self._scatter_components(key, value)

    def _scatter_components(self, key: Any, value: Any) -> None:
        numbers, given = self._get_numbers(), _flatten_numbers([value])
        positions = self._select_positions(key).ravel().tolist()
        if len(given) not in (1, len(positions)):
            raise ArgumentError(f"cannot assign {len(given)} numbers to {len(positions)} components")
        for position, number in zip(positions, given * len(positions), strict=False):
            numbers[position] = number
        self._set(numbers)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (Composite, list, tuple, np.ndarray)):
            return NotImplemented
        return self._get_numbers() == _flatten_numbers([other])

    def __copy__(self) -> Self:
        return type(self).from_buffer_copy(self)  # type: ignore[no-any-return]

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._type.kind, self._scalar_type, self._shape_, self._get_numbers())

    def __str__(self) -> str:
        return str(self._get_numbers())

    def __repr__(self) -> str:
        return f"{self._type.name}({np.array(self._get_numbers(), object).reshape(self._shape_).tolist()})"


def _make_component_property(name: str) -> property:
    index = "xyzw".index(name)

    def get_component(self: Composite) -> Any:
        if index >= self._length_:
            raise AttributeError(f"{self._type.name} has no component '{name}'")
        return self[index]

    def set_component(self: Composite, value: Any) -> None:
        get_component(self)
        self[index] = value

    return property(get_component, set_component)


class Vector(Composite):
    _kind = Kind.VECTOR
    x, y, z, w = map(_make_component_property, "xyzw")


class Quaternion(Composite):
    _kind = Kind.QUATERNION
    x, y, z, w = map(_make_component_property, "xyzw")

    def __init__(self, *components: Any, **named: Any) -> None:
        if named:
            components = (*components, *(named.pop(name) for name in "xyzw" if name in named))
            if named:
                raise ArgumentError(f"a quaternion has no component '{next(iter(named))}'")
        if not _core.set_float_components(self, components):
            Composite.__init__(self, *components)


class Matrix(Composite):
    _kind = Kind.MATRIX

    def _find_position(self, key: Any) -> int | None:
        """Returns the position of the component if `key` is two indices that are in range and not negative."""
        if type(key) is tuple and len(key) == 2 and type(key[0]) is type(key[1]) is int and self._has_ctypes_conversion:
            rows, columns = self._shape_
            if 0 <= key[0] < rows and 0 <= key[1] < columns:
                return key[0] * columns + key[1]
        return None

    def __getitem__(self, key: Any) -> Any:
        if (position := self._find_position(key)) is not None:
            return self._box_component(_get_components(self, position))
        if not isinstance(key, int):
            return self._gather_components(key)
        row = self.get_row(key)
        row._row_of = (self, key)
        return row

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(value) is float and self._type_ is ctypes.c_float and (index := self._find_position(key)) is not None:
            _set_components(self, index, value)
        else:
            self._scatter_components(key, value)

    def __iter__(self) -> Iterator[Any]:
        return map(self.get_row, range(len(self)))

    def get_row(self, r: int) -> Any:
        rows, columns = self._shape_
        row_type = vector(columns, self._scalar_type)
        return row_type.from_buffer_copy(self, range(rows)[r] * row_type._type.size)

    def get_col(self, c: int) -> Any:
        return self[:, c]

    def set_row(self, r: int, v: Any) -> None:
        self[r] = v

    def set_col(self, c: int, v: Any) -> None:
        self[:, c] = v

    def __str__(self) -> str:
        return "[" + ",\n ".join(map(str, self)) + "]"


class Transformation(Composite):
    """Constructed from a position `p` and a rotation `q`, which defaults to the identity, or from seven numbers."""

    _kind = Kind.TRANSFORM

    def __init__(self, *components: Any, p: Any = None, q: Any = None) -> None:
        if p is None and q is None and _core.set_float_components(self, components or _IDENTITY_TRANSFORM):
            return
        numbers = _flatten_numbers(components if p is None else (*components, p)) or [0, 0, 0]
        if q is not None:
            numbers += _flatten_numbers([q])
        elif len(numbers) == 3:
            numbers += (0, 0, 0, 1)
        self._set(numbers * 7 if len(numbers) == 1 else numbers)

    @property
    def p(self) -> Any:
        return vector(3, self._scalar_type).from_buffer_copy(self)

    @p.setter
    def p(self, position: Any) -> None:
        self[:3] = position

    @property
    def q(self) -> Any:
        return quaternion(self._scalar_type).from_buffer_copy(self, 3 * self._scalar_type._type.size)

    @q.setter
    def q(self, rotation: Any) -> None:
        self[3:] = rotation

    def __neg__(self) -> Any:
        return type(self)(*vector(7, self._scalar_type)(self).__neg__())


_BASES = {base._kind: base for base in (Vector, Matrix, Quaternion, Transformation)}
_GENERIC_NAMES = {Kind.VECTOR: "vec_t", Kind.MATRIX: "mat_t", Kind.QUATERNION: "quat_t", Kind.TRANSFORM: "transform_t"}
_PREDEFINED_NAMES = {named: name for name, named in sorted(NAMED_TYPES, key=lambda entry: len(entry[0]))}
_BUFFER_BASES = {float16: (_core.Float16Buffer,), bfloat16: (_core.UntypedBuffer,)}
_types_by_arguments: dict[tuple[Any, ...], Any] = {}


def _get_class_name(value_type: _core.Type) -> str:
    """As in Warp, the name in `wp` that ends with the letter of the component type, or else one such as `vec_t`."""
    return _PREDEFINED_NAMES.get(value_type) or _GENERIC_NAMES[Kind(value_type.kind)]


def _create_class(value_type: _core.Type) -> type[Typed]:
    kind, shape = Kind(value_type.kind), tuple(value_type.shape)
    scalar: Any = classes[value_type.scalar]
    members = {
        "__module__": "weft",
        "_type": value_type,
        "_type_": scalar._type_,
        "_length_": math.prod(shape),
        "_scalar_type": scalar,
        "_value_shape": shape,
        "_has_ctypes_conversion": scalar not in _BUFFER_BASES and scalar._type_ is not ctypes.c_bool,
        "_has_python_components": scalar in PYTHON_TYPES.values(),
        # The names under which Warp's classes describe themselves.
        "_shape_": shape,
        "_wp_scalar_type_": scalar,
        "_wp_generic_type_str_": _GENERIC_NAMES[kind],
        "_wp_type_params_": (*shape, scalar) if kind <= Kind.MATRIX else (scalar,),
    }
    bases = (_BASES[kind], *_BUFFER_BASES.get(scalar, ()), ctypes.Array)
    metaclass: Any = type(ctypes.Array)
    created: Any = metaclass(_get_class_name(value_type), bases, members)
    classes[value_type] = created = numeric_classes.setdefault(value_type.name, created)
    return created  # type: ignore[no-any-return]


class_factories.update(dict.fromkeys(_BASES, _create_class))


def _get_composite_type(kind: Kind, dtype: Any, shape: Sequence[Any] = ()) -> Any:
    key = (kind, dtype, *shape)
    if cached := _types_by_arguments.get(key):
        return cached
    dtype = as_dtype(dtype)
    has_generic_extent = any(extent in (0, Any) or isinstance(extent, typing.TypeVar) for extent in shape)
    if has_generic_extent or not (isinstance(dtype, type) and issubclass(dtype, ScalarBase)):
        return Pattern(_BASES[kind].__name__, dtype, *shape)
    value_type = getattr(_core.Type, kind.name.lower())(dtype._type, *map(int, shape))
    return _types_by_arguments.setdefault(key, get_python_class(value_type))


def _restore(kind: int, dtype: Any, shape: tuple[int, ...], numbers: list[Any]) -> Any:
    return _get_composite_type(Kind(kind), dtype, shape if kind <= Kind.MATRIX else ())(numbers)


def vector(length: Any, dtype: Any) -> Any:
    """Returns the type of vectors with `length` components. `Any` for either argument makes it generic."""
    return _get_composite_type(Kind.VECTOR, dtype, (length,))


def matrix(shape: Sequence[Any], dtype: Any) -> Any:
    """Returns the type of matrices whose row and column counts are `shape`."""
    if len(shape) != 2:
        raise ArgumentError(f"the shape of a matrix has two extents, not {len(shape)}")
    return _get_composite_type(Kind.MATRIX, dtype, shape)


def quaternion(dtype: Any = Any) -> Any:
    return _get_composite_type(Kind.QUATERNION, dtype)


def transformation(dtype: Any = Any) -> Any:
    return _get_composite_type(Kind.TRANSFORM, dtype)


def transform_expand(t: Sequence[float]) -> Any:
    """Returns the `wp.transform` whose position and rotation are the first seven numbers of `t`."""
    return transformation(float)(*(t[index] for index in range(7)))
