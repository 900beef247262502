"""`@wp.func` and its relatives."""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from weft._arrays.array import get_array_type
from weft._errors import ArgumentError
from weft._kernels.modules import Module, ModuleLike, resolve_module
from weft._kernels.source import Source, defining_scope
from weft._values.builtin import Builtin
from weft._values.types import as_dtype, matches_type

T = TypeVar("T")
_function_ids = itertools.count()


class Function:
    """A function that kernels can call. Calling it from Python runs its body as Python."""

    def __init__(
        self,
        func: Callable[..., Any],
        key: str | None = None,
        namespace: str = "",
        *,
        module: ModuleLike = None,
        source: str | None = None,
        native_snippet: str | None = None,
        adj_native_snippet: str | None = None,
        replay_snippet: str | None = None,
        overloaded_annotations: Mapping[str, Any] | None = None,
        code_transformers: Sequence[ast.NodeTransformer] | None = None,
        inline_hint: bool | None = None,
        doc: str = "",
    ) -> None:
        self._source = Source(func, source, overloaded_annotations, code_transformers)
        self._callable, self.key = func, key or func.__name__
        self.module = resolve_module(module, func.__module__ or "__main__")
        self.doc = doc or func.__doc__
        # Libraries use this as a cache key, so no two functions share one.
        self.native_func = f"{self.key}_{next(_function_ids)}"
        self.native_snippet = native_snippet
        self.adj_native_snippet, self.replay_snippet = adj_native_snippet, replay_snippet
        self.custom_grad_func: Function | None = None
        self.custom_replay_func: Function | None = None
        self._earlier: Function | None = None
        functools.update_wrapper(self, func, updated=())
        self.module.functions[self.key] = self
        self.module.mark_modified()

    def is_builtin(self) -> bool:
        return False

    @property
    def func(self) -> Callable[..., Any]:
        """The Python function of the first overload."""
        return self._earlier.func if self._earlier else self._callable

    @property
    def input_types(self) -> dict[str, Any]:
        """The parameters of the first overload."""
        if self._earlier:
            return self._earlier.input_types
        return dict(zip(self._source.parameters, self._signature, strict=True))

    @property
    def defaults(self) -> dict[str, Any]:
        return self._source.defaults

    @property
    def user_overloads(self) -> dict[str, Function]:
        """This function and its earlier overloads, oldest first. Each stands alone, without the others."""
        overloads = self._earlier.user_overloads if self._earlier else {}
        single = copy.copy(self)
        single._earlier = None
        return overloads | {str(len(overloads)): single}

    def add_overload(self, f: Function) -> None:
        """Adds the overloads of `f`. One with the parameter types of an existing overload replaces it."""
        for added in f.user_overloads.values():
            # The newest overload is the first of the chain, and callers hold `self`.
            added._overload(copy.copy(self))
            vars(self).update(vars(added))
        self.module.mark_modified()

    def get_overload(self, arg_types: Sequence[Any], kwarg_types: Mapping[str, Any]) -> Function | None:
        """Returns the overload that accepts arguments of these types, preferring concrete parameter types."""
        fitting = []
        overload: Function | None = self
        while overload:
            if (generic_count := overload._count_generic_parameters(arg_types, kwarg_types)) is not None:
                fitting.append((generic_count, overload))
            overload = overload._earlier
        # As in kernels: the latest concrete overload, or else the earliest generic one.
        return next((each for count, each in fitting if count == 0), fitting[-1][1] if fitting else None)

    @property
    def _signature(self) -> list[Any]:
        written = (self._source.annotations.get(name, Any) for name in self._source.parameters)
        return [get_array_type(each) or as_dtype(each) for each in written]

    def _overload(self, earlier: object) -> None:
        """Continues what the name held before. A definition with the same parameter types replaces the old one."""
        while isinstance(earlier, Function) and earlier._signature == self._signature:
            earlier = earlier._earlier
        self._earlier = earlier if isinstance(earlier, Function) else None

    def _count_generic_parameters(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> int | None:
        """Returns `None` if this overload does not accept the argument types `arguments` and `keywords`."""
        names = self._source.parameters
        given = dict(zip(names, arguments, strict=False)) | dict(keywords)
        if len(arguments) > len(names) or given.keys() | self._source.defaults.keys() != set(names):
            return None
        expected = dict(zip(names, self._signature, strict=True))
        fits = all(matches_type(expected[name], as_dtype(found)) for name, found in given.items())
        return sum(each is Any or not isinstance(each, type) for each in expected.values()) if fits else None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.native_snippet is not None:
            raise ArgumentError(f"'{self.key}' is native code, so only a kernel can call it")
        if not self._earlier:
            return self._callable(*arguments, **keywords)
        overload = self.get_overload([*map(type, arguments)], {name: type(each) for name, each in keywords.items()})
        if not overload:
            types = ", ".join(type(each).__name__ for each in (*arguments, *keywords.values()))
            raise ArgumentError(f"no overload of '{self.key}' accepts ({types})")
        return overload._callable(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"<wp.func {self.key}>"


def _define(f: Callable[..., Any], name: str | None, module: ModuleLike, **snippets: Any) -> Function:
    made = Function(f, name, module=module, **snippets)
    made._overload(defining_scope(made._source.function).get(f.__name__))
    return made


def func(
    f: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    module: ModuleLike = None,
    inline: bool | None = None,
) -> Any:
    """Lets kernels call a function. Defining a name again with other parameter types adds an overload."""
    return _define(f, name, module) if f else lambda later: _define(later, name, module)


def func_native(
    snippet: str, adj_snippet: str | None = None, replay_snippet: str | None = None
) -> Callable[[Callable[..., Any]], Function]:
    """A function whose body is C++. The backward pass saves its results, so it never runs `replay_snippet`."""
    return lambda f: _define(
        f, None, None, native_snippet=snippet, adj_native_snippet=adj_snippet, replay_snippet=replay_snippet
    )


def create_warp_function(func: Callable[..., Any]) -> tuple[Function, Module]:
    """Returns a generic function that kernels can call for the plain function or lambda `func`, and its module."""
    module = Module(func.__module__)
    return Function(
        func, module=module, overloaded_annotations=dict.fromkeys(inspect.signature(func).parameters, Any)
    ), module


def _companion(forward: Function, role: str) -> Callable[[Callable[..., Any]], Function]:
    if not isinstance(forward, Function):
        raise ArgumentError(f"expected a function decorated with @wp.func, got {forward!r}")

    def attach(f: Callable[..., Any]) -> Function:
        made = Function(f)
        # Of several overloads, it belongs to the one whose parameters it starts with.
        target: Function | None = forward
        while target and made._signature[: len(target._signature)] != target._signature:
            target = target._earlier
        setattr(target or forward, role, made)
        forward.module.mark_modified()
        return made

    return attach


def func_grad(forward_fn: Function) -> Callable[[Callable[..., Any]], Function]:
    """Gives a function its own adjoint, which takes its parameters and then the adjoints of its results."""
    return _companion(forward_fn, "custom_grad_func")


def func_replay(forward_fn: Function) -> Callable[[Callable[..., Any]], Function]:
    """Gives a function what the backward pass is to run in its place."""
    return _companion(forward_fn, "custom_replay_func")


def constant(x: T) -> T:
    """Kernels can use any global that holds a value, so this only says that one is meant to be."""
    return x


class GradWrapper:
    """The result of `wp.grad`."""

    def __init__(self, func: Callable[..., Any]) -> None:
        self.func = func

    def __call__(self, *arguments: Any) -> Any:
        raise ArgumentError("the result of wp.grad can be called only in a kernel or a @wp.func")


def grad(func: Callable[..., Any]) -> GradWrapper:
    """Returns a function for kernels that computes the gradient of `func` with respect to each argument."""
    if not isinstance(func, (Function, Builtin)):
        raise ArgumentError(f"wp.grad takes a builtin or a function decorated with @wp.func, not {func!r}")
    return GradWrapper(func)


def static(expr: T) -> T:
    """In a kernel, evaluates `expr` as Python, when the kernel is defined if it can be."""
    return expr
