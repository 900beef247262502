"""Answers what the compiler asks while it compiles one kernel. The questions are `weft::LiveHost`'s."""

from __future__ import annotations

import collections.abc
import enum
import functools
import inspect
import itertools
import operator
import sys
import typing
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from weft import _core
from weft._arrays.array import ArrayBase, ArrayKind, ArrayType, get_array_type
from weft._kernels.function import Function, GradWrapper
from weft._kernels.modules import Module
from weft._kernels.source import Source
from weft._kernels.struct import Struct
from weft._values import registry
from weft._values.builtin import Builtin, added_overloads
from weft._values.types import PYTHON_TYPES, Float, Int, Kind, Pattern, Scalar, Typed, as_dtype, box, get_python_class

# How python/bindings/live.cpp tags what is not a plain value.
ITEMS, KNOWN, FUNCTION, OBJECT = range(4)

_KNOWN = {
    id(Any): "typing.Any",
    id(Scalar): "warp.Scalar",
    id(Int): "warp.Int",
    id(Float): "warp.Float",
    id(Function): "warp.Function",
    id(collections.abc.Callable): "warp.Function",
    id(typing.Callable): "warp.Function",
    id(tuple): "builtins.tuple",
}
_WEFT = sys.modules["weft"]


class Definition(NamedTuple):
    file: str
    line: int
    text: str
    annotations: dict[str, Any]
    defaults: dict[str, Any]
    options: dict[str, Any]
    snippet: str | None = None
    adjoint_snippet: str | None = None
    earlier_overload: int | None = None
    gradient: int | None = None
    replay: int | None = None


class _Observation(NamedTuple):
    """A value that the compiler has read from the program."""

    read: Callable[[], Any]
    value: Any
    snapshot: Any
    answer: Any


def _description(value: Any) -> str:
    if isinstance(value, (ArrayBase, np.ndarray)):
        return "an array, which a kernel can have only as an argument"
    if inspect.isfunction(value):
        return f"the Python function '{value.__name__}', which is not decorated with @wp.func"
    if inspect.isclass(value):
        return f"the class '{value.__name__}', which is not decorated with @wp.struct"
    return f"the module '{value.__name__}'" if inspect.ismodule(value) else f"a Python {type(value).__name__}"


def _has_own_attributes(cls: type) -> bool:
    """Returns whether a program's class statement gave the kernel type `cls` functions or constants."""
    bases = itertools.takewhile(lambda base: not base.__module__.startswith("weft."), cls.__mro__)
    definitions = cls.cls.__mro__ if issubclass(cls, Struct) else bases
    return any(not name.startswith("__") for definition in definitions for name in vars(definition))


def _is_host_attribute(name: str) -> bool:
    """Returns whether `wp.name` is a submodule or a `@wp.func`. The compiler defines the other names itself."""
    return name != "types" and isinstance(vars(_WEFT).get(name), (ModuleType, Function))


def _companions(function: Function) -> tuple[Function | None, ...]:
    return function._earlier, function.custom_grad_func, function.custom_replay_func


def _take_snapshot(value: Any) -> Any:
    """Returns an immutable summary of `value`. Two summaries are equal only if the compiler would see the same."""
    if isinstance(value, (int, float, str, np.generic)):
        return type(value), repr(value)
    if isinstance(value, Typed):
        return value._type, value._handle.to_bytes()
    if type(value) in (tuple, list):
        return tuple(map(_take_snapshot, value))
    # The resolver keeps the objects that it has passed on, so their ids are not reused.
    return value if isinstance(value, (Pattern, type, MethodType)) else id(value)


class Resolver:
    KERNEL = 0

    def __init__(self, source: Source, module: Module, options: dict[str, Any]) -> None:
        self.options = options
        self.handle: _core.Kernel | None = None
        # The compiler knows objects by their indices in this list.
        self._objects: list[Any] = [source]
        self._object_ids: dict[int, int] = {}
        # What the compiler was told, to tell later whether it still holds.
        self._revisions = {module: module.revision}
        self._observations: dict[tuple[Any, ...], _Observation] = {}

    def is_current(self, options: dict[str, Any], always_compare: bool = False) -> bool:
        """Returns whether compiling the kernel now would give the same code.

        As in Warp, values are compared only after a definition in a module that the kernel uses, unless
        `always_compare` is set.
        """
        if options != self.options:
            return False
        if not always_compare and all(module.revision == revision for module, revision in self._revisions.items()):
            return True
        self._revisions = {module: module.revision for module in self._revisions}
        try:
            return all(_take_snapshot(each.read()) == each.snapshot for each in list(self._observations.values()))
        except LookupError:
            return False

    def _observe(self, key: tuple[Any, ...], read: Callable[[], Any]) -> Any:
        """Returns what `read` returned the first time for `key`, in the compiler's form, or `...` for no value."""
        if key not in self._observations:
            value = read()
            answer = value if value is ... else self._to_compiler(value)
            self._observations[key] = _Observation(read, value, _take_snapshot(value), answer)
        return self._observations[key].answer

    def _get_object_id(self, value: Any) -> int:
        if id(value) not in self._object_ids:
            self._object_ids[id(value)] = len(self._objects)
            self._objects.append(value)
        return self._object_ids[id(value)]

    def _source(self, function: int) -> Source:
        found = self._objects[function]
        return found if isinstance(found, Source) else found._source

    def _type(self, annotation: Any) -> Any:
        if typing.get_origin(annotation) is tuple and ... not in typing.get_args(annotation):
            return KNOWN, "builtins.tuple", [self._type(each) for each in typing.get_args(annotation)]
        if typing.get_origin(annotation) is typing.Literal:
            return self._to_compiler(typing.get_args(annotation)[0])
        if isinstance(annotation, tuple):
            return ITEMS, [self._type(each) for each in annotation]
        if isinstance(annotation, typing.TypeVar) and id(annotation) not in _KNOWN:
            return self._to_compiler(Any)
        return self._to_compiler(typing.get_origin(annotation) or get_array_type(annotation) or as_dtype(annotation))

    def _to_compiler(self, value: Any) -> Any:
        """A value in the form that the compiler takes."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, enum.Enum):
            number = value.value if isinstance(value.value, int) else None
            return OBJECT, self._get_object_id(value), f"the member {value!r}", "", number, None
        if value is None or isinstance(value, (int, float, str)):
            return value
        if isinstance(value, Typed):
            return value._handle
        if isinstance(value, Function):
            return FUNCTION, self._get_object_id(value)
        if isinstance(value, GradWrapper):
            return OBJECT, self._get_object_id(value), "the result of wp.grad", "GradWrapper", None, None
        if type(value) in (tuple, list):
            return ITEMS, [self._to_compiler(item) for item in value]
        if isinstance(value, type) and (value in PYTHON_TYPES or issubclass(value, Typed)):
            type_ = as_dtype(value)._type
            if _has_own_attributes(value):
                return OBJECT, self._get_object_id(value), f"the class '{value.__name__}'", "", None, type_
            return type_
        if id(value) in _KNOWN:
            return KNOWN, _KNOWN[id(value)], ()
        name = getattr(value, "__name__", "") if callable(value) else ""
        if isinstance(value, Builtin) or (name and vars(_WEFT).get(name) is value):
            return KNOWN, f"warp.{name}", ()
        if pattern := get_array_type(value) or (isinstance(value, Pattern) and value):
            return KNOWN, f"warp.{pattern.name}", [self._type(each) for each in pattern.subscripts]
        builtin = name if isinstance(name, str) and name in vars(registry) else ""
        # Extension modules define enums that are not `enum.Enum`s.
        number = operator.index(value) if hasattr(type(value), "__index__") and not hasattr(value, "shape") else None
        return OBJECT, self._get_object_id(value), _description(value), builtin, number, None

    def _to_python(self, value: Any) -> Any:
        """The reverse of `_to_compiler`."""
        if isinstance(value, _core.Value):
            return box(value)
        if isinstance(value, _core.Type):
            if value.kind == Kind.TUPLE:
                return tuple(map(self._to_python, value.items))
            if value.kind == Kind.ARRAY:
                return ArrayType(ArrayKind(value.array_kind), self._to_python(value.element), value.rank)
            return get_python_class(value)
        if not isinstance(value, tuple):
            return value
        tag, content = value
        if tag == ITEMS:
            return tuple(map(self._to_python, content))
        return getattr(registry, content.removeprefix("warp.")) if tag == KNOWN else self._objects[content]

    def definition(self, function: int) -> Definition:
        source, defined = self._source(function), self._objects[function]
        annotations = {name: self._type(each) for name, each in source.annotations.items()}
        defaults = {name: self._to_compiler(each) for name, each in source.defaults.items()}
        made = Definition(source.file, source.line, source.text, annotations, defaults, self.options)
        if not isinstance(defined, Function):
            return made
        self._revisions.setdefault(defined.module, defined.module.revision)
        self._observe(("companions", function), functools.partial(_companions, defined))
        self._observe(("source", function), lambda: id(defined._source))
        earlier, gradient, replay = (self._get_object_id(each) if each else None for each in _companions(defined))
        return made._replace(
            snippet=defined.native_snippet,
            adjoint_snippet=defined.adj_native_snippet,
            earlier_overload=earlier,
            gradient=gradient,
            replay=replay,
        )

    def lookup(self, function: int, name: str, at_definition: bool) -> Any:
        source = self._source(function)
        if not at_definition:
            return self._observe(("name", function, name), functools.partial(source.lookup, name))
        value = source.lookup(name, at_definition)
        return value if value is ... else self._to_compiler(value)

    def builtin_overloads(self, name: str) -> Any:
        """Returns the function whose overloads libraries have added to the builtin `name`, or `...`."""
        return self._observe(("builtin", name), lambda: added_overloads.get(name, ...))

    def names(self, function: int) -> list[str]:
        source = self._source(function)
        return [*source.function.__globals__, *source.code.co_freevars]

    def evaluate(self, function: int, expression: str, variables: list[tuple[str, Any]]) -> Any:
        given = {name: self._to_python(value) for name, value in variables}
        return self._to_compiler(self._source(function).evaluate_static(expression, given))

    def attribute(self, object_id: int, name: str) -> Any:
        owner = self._objects[object_id]
        if owner is _WEFT and not _is_host_attribute(name):
            return KNOWN, f"warp.{name}", ()
        return self._observe(("attribute", object_id, name), functools.partial(getattr, owner, name, ...))

    def subscript(self, object_id: int, index: Any) -> Any:
        owner, key = self._objects[object_id], self._to_python(index)
        return self._observe(("item", object_id, _take_snapshot(key)), lambda: owner[key])

    def call(self, object_id: int, arguments: list[tuple[str, Any]]) -> Any:
        positional = [self._to_python(value) for name, value in arguments if not name]
        keywords = {name: self._to_python(value) for name, value in arguments if name}
        return self._to_compiler(self._objects[object_id](*positional, **keywords))

    def items(self, object_id: int) -> list[Any] | None:
        value = self._objects[object_id]
        is_sized = isinstance(value, collections.abc.Sized) and not isinstance(value, ArrayBase)
        return self._observe(("items", object_id), lambda: list(value))[1] if is_sized else None
