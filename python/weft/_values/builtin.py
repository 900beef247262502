"""A builtin function as a Python object."""

import ast
import copy
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from weft._values.types import Pattern, cache_builtin, call_builtin, unwrap_literal

# By the name of a builtin, the `Function` that holds the overloads that libraries have added to it.
added_overloads: dict[str, Any] = {}


class Builtin:
    """One of the kernel language's functions. Those that need no thread or array work in Python too."""

    # Python finds a slot where it looks for the method, so a call reaches native code without a Python frame.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Any]

    def __init__(self, name: str, doc: str, signatures: list[str]) -> None:
        self.key = self.__name__ = name
        self.__doc__ = "".join(f"{name}{signature}\n" for signature in signatures) + doc
        self._signatures = signatures
        self.__call__ = cache_builtin(name, self._call)

    def __reduce__(self) -> tuple[Any, ...]:
        return Builtin, (self.key, "", self._signatures)

    def _call(self, *arguments: Any, **keywords: Any) -> Any:
        if self.key == "tile" and not arguments:
            shape = keywords.get("shape", Any)
            return self[keywords.get("dtype", Any), *(shape if isinstance(shape, (tuple, list)) else [shape])]
        if self.key == "tile_stack":
            named = dict(zip(("capacity", "dtype"), arguments, strict=False)) | keywords
            return self[named.get("dtype", Any), named.get("capacity", Any)]
        return call_builtin(self.key, *arguments, **keywords)

    def __getitem__(self, subscripts: Any) -> Pattern:
        """For annotations such as `wp.tile[float, 4, 4]` and `wp.tile[float, Literal[4]]`."""
        items = subscripts if isinstance(subscripts, tuple) else [subscripts]
        return Pattern(self.key, *map(unwrap_literal, items))

    def is_builtin(self) -> bool:
        return True

    @property
    def overloads(self) -> list[Any]:
        """One object for each overload, whose `input_types` has the names of its parameters as keys."""
        headers = (re.sub(r"(?<=[( ])(in)?out (?=[A-Za-z])", "", each) for each in self._signatures)
        nodes: list[Any] = [ast.parse(f"def f{header}: ...").body[0] for header in headers]
        return [SimpleNamespace(input_types={each.arg: Any for each in node.args.args}) for node in nodes]

    def add_overload(self, f: Any) -> None:
        """Makes kernels call the `@wp.func` `f` when its arguments match and one of them is a struct."""
        combined = copy.copy(added_overloads.get(self.key, f))
        combined.add_overload(f)
        added_overloads[self.key] = combined

    def __repr__(self) -> str:
        return f"<builtin wp.{self.key}>"
