"""`@wp.struct`."""

from __future__ import annotations

import copy
import functools
import hashlib
import inspect
from types import SimpleNamespace
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from weft import _core
from weft._arrays.arguments import as_array
from weft._arrays.array import ArrayType, get_array_type, wrap
from weft._errors import ArgumentError, StructFieldError, WarpCodegenError
from weft._kernels.modules import Module, get_module
from weft._kernels.source import evaluate_annotation
from weft._kernels.struct_ctypes import get_structure_class, make_structure, read_structure
from weft._values.composites import Composite
from weft._values.conversion import as_number, as_value
from weft._values.types import Kind, ScalarBase, Typed, as_dtype, classes, require_concrete_dtype


class _StructureClass:
    def __get__(self, instance: object, owner: type) -> Any:
        return get_structure_class(owner)


class Struct(Typed):
    """The base of the classes that `@wp.struct` creates. Fields start as zeros, and arrays as `None`.

    Assigning a vector, matrix or struct to a field copies it.
    """

    key: ClassVar[str]
    native_name: ClassVar[str]
    cls: ClassVar[type]
    module: ClassVar[Module]
    vars: ClassVar[dict[str, SimpleNamespace]]
    _cls: ClassVar[type[Struct]]
    _fields: ClassVar[dict[str, Any]]
    # The initial values of the fields that hold numbers or arrays, and the names of the others.
    _defaults: ClassVar[dict[str, Any]]
    _mutable_fields: ClassVar[tuple[str, ...]]

    def __init__(self, *values: Any, **named: Any) -> None:
        variables = self.__dict__
        variables.update(self._defaults)
        for name in self._mutable_fields:
            variables[name] = _make_default(self._fields[name])
        if len(values) > len(self._fields):
            raise ArgumentError(f"{self._type.name} has only {len(self._fields)} fields")
        if values or named:
            for name, value in (*zip(self._fields, values, strict=False), *named.items()):
                setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        """The general case. Each class assigns values that need no conversion through its `StructLayout`."""
        field = self._fields.get(name)
        if field is None:
            if not hasattr(type(self), name) and name not in self.__dict__:
                raise StructFieldError(f"the struct {self._type.name} has no field '{name}'")
            object.__setattr__(self, name, value)
            return
        if value is None:
            value = _make_default(field)
        elif isinstance(field, ArrayType):
            value = as_array(value, field._type)
            if value._handle and value._handle.type != field._type:
                raise ArgumentError(f"field '{name}': expected {field._type.name}, got {value._handle.type.name}")
        elif issubclass(field, ScalarBase):
            number = as_number(value, field)
            value = field(number) if isinstance(value, ScalarBase) else number
        else:
            value = as_value(value, field)
            value = copy.copy(value) if isinstance(value, (Composite, Struct)) else value
        self.__dict__[name] = value

    ctype = _StructureClass()

    def __ctype__(self) -> Any:
        return make_structure(self, type(self))

    _ctype = property(__ctype__)

    @classmethod
    def _from_ctype(cls, structure: Any) -> Any:
        return read_structure(structure, cls)

    def __copy__(self) -> Self:
        result = object.__new__(type(self))
        result.__dict__.update(self.__dict__)
        Struct.assign(result, self)
        return result

    def assign(self, value: Struct) -> None:
        """Copies every field from `value`, a struct of the same type."""
        source = as_value(value, type(self))
        for name in self._fields:
            setattr(self, name, source.__dict__[name])

    @classmethod
    def _of(cls, handle: _core.Value) -> Self:
        made = cls.__new__(cls)
        for name, field in cls._fields.items():
            value = handle.field(name)
            held = value.array()
            made.__dict__[name] = (
                (held and wrap(held, field.dtype)) if isinstance(field, ArrayType) else field._of(value)
            )
        return made

    @classmethod
    def numpy_dtype(cls) -> np.dtype[Any]:
        formats = [
            f"V{of._type.size}" if isinstance(of, ArrayType) else of.numpy_dtype() for of in cls._fields.values()
        ]
        layout = {"names": [*cls._fields], "formats": formats, "offsets": cls._type.offsets, "itemsize": cls._type.size}
        return np.dtype(layout)  # type: ignore[call-overload,no-any-return]

    def numpy_value(self) -> Any:
        return np.frombuffer(self._handle.to_bytes(), self.numpy_dtype())[0]

    def to(self, device: Any) -> Self:
        """A copy whose arrays are on `device`."""
        fields = {name: self.__dict__[name] for name in self._fields}
        return type(self)(**{name: each.to(device) if hasattr(each, "to") else each for name, each in fields.items()})

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={self.__dict__[name]!r}" for name in self._fields)
        return f"{self._type.name}({fields})"


def _make_default(field: Any) -> Any:
    if isinstance(field, ArrayType):
        return None
    if issubclass(field, ScalarBase):
        return field._of_result(field().value)
    if issubclass(field, Composite):
        return field.__new__(field)
    return field() if issubclass(field, Struct) else field._of(_core.Value(field._type))


def get_mutable_state(value: Struct | Composite) -> bytes:
    """Returns the bytes that a kernel would receive, which include the addresses of arrays."""
    return bytes(value) if isinstance(value, Composite) else value._handle.to_bytes()


def _pack_field(instance: Struct, name: str) -> _core.Value:
    value, field = vars(instance)[name], instance._fields[name]
    if isinstance(field, ArrayType):
        return _core.Value(field._type)
    return (value if isinstance(value, Typed) else field(value))._handle


def _field_type(owner: type, name: str, annotation: Any) -> Any:
    try:
        field = get_array_type(annotation) or as_dtype(annotation)
        require_concrete_dtype(field.dtype if isinstance(field, ArrayType) else field)
    except ArgumentError:
        raise WarpCodegenError(
            f"the field '{name}' of {owner.__name__} needs one concrete type, not {annotation!r}"
        ) from None
    return field


@functools.cache
def _get_metaclass(base: type) -> Any:
    """Libraries recognize a struct type by the name of its class, which in Warp is `Struct`."""
    return base if base.__name__ == "Struct" else type("Struct", (base,), {})


def create_struct(c: type, key: str) -> type[Struct]:
    """Returns a subclass of `c` whose fields are the annotations of `c` itself."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != c.__module__:
        frame = frame.f_back
    annotations = inspect.get_annotations(c)
    is_postponed = any(isinstance(each, str) for each in annotations.values())
    scope = {**frame.f_globals, **frame.f_locals} if frame and is_postponed else {}
    fields = {name: _field_type(c, name, evaluate_annotation(written, scope)) for name, written in annotations.items()}
    for base in c.__mro__[1:]:
        if lost := [name for name in getattr(base, "_fields", ()) if name not in fields]:
            raise WarpCodegenError(f"the struct {c.__name__} does not inherit the field '{lost[0]}'; declare it again")
    origin = f"{c.__module__}.{c.__qualname__}"
    struct_type = _core.Type.structure(c.__name__, [(name, field._type) for name, field in fields.items()], origin)
    codes = [f"{name}:{getattr(field, 'native_name', field._type.name)}" for name, field in fields.items()]
    layout = _core.StructLayout(struct_type, Struct.__setattr__, _pack_field)
    mutable_fields = tuple(name for name, field in fields.items() if field._type.kind not in (Kind.SCALAR, Kind.ARRAY))
    members = {
        "__module__": c.__module__,
        "__qualname__": c.__qualname__,
        "__doc__": c.__doc__,
        "__annotations__": annotations,
        "__init__": Struct.__init__,
        "__setattr__": _core.make_method(layout.assign),
        "_handle": property(layout.pack),
        "_type": struct_type,
        "_fields": fields,
        "_defaults": {name: None if name in mutable_fields else _make_default(fields[name]) for name in fields},
        "_mutable_fields": mutable_fields,
        "cls": c,
        "module": get_module(c.__module__),
        "key": key,
        "native_name": f"{key}_{hashlib.sha256(repr([origin, codes]).encode()).hexdigest()[:8]}",
        "vars": {name: SimpleNamespace(label=name, type=field) for name, field in fields.items()},
    }
    created: Any = _get_metaclass(type(c))(c.__name__, (c, Struct), members)
    created._cls = created
    # A factory may define one type many times. Its first class is the one that is found, for as long as any lives.
    created._first = classes.setdefault(struct_type, created)
    return created  # type: ignore[no-any-return]


@dataclass_transform()
def struct(c: type, *, module: Any = None) -> Any:
    """Creates a kernel type from the annotated fields of `c`. Its methods stay usable in Python."""
    return create_struct(c, c.__name__)
