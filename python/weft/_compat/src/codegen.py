"""`warp._src.codegen`."""

import inspect
import re
import threading
from collections.abc import Callable
from typing import Any

from weft._compat.src import get_public_name
from weft._kernels import struct
from weft._kernels.source import read_closure

__getattr__ = get_public_name

StructInstance = struct.Struct
_codegen_lock = threading.RLock()


class _StructMeta(type):
    def __instancecheck__(cls, candidate: object) -> bool:
        return isinstance(candidate, type) and issubclass(candidate, struct.Struct)


class Struct(metaclass=_StructMeta):
    """In Warp a struct type is an instance of this class; in Weft it is a class itself."""

    def __new__(cls, /, key: str, module: object = None, **keywords: type) -> Any:
        return struct.create_struct(keywords["cls"], key)


def get_annotations(obj: Any) -> dict[str, Any]:
    return inspect.get_annotations(obj, eval_str=True)


def get_full_arg_spec(func: Callable[..., Any]) -> inspect.FullArgSpec:
    """Like `inspect.getfullargspec`, with postponed annotations evaluated."""
    annotations = inspect.get_annotations(func, eval_str=True, locals=read_closure(func))
    return inspect.getfullargspec(func)._replace(annotations=annotations)


def make_full_qualified_name(func: Any) -> str:
    name = func if isinstance(func, str) else func.__qualname__
    return re.sub(r"\W", "", name.replace(".", "__"), flags=re.ASCII)


def resolve_closure_or_global(func: Any, name: str, *, default: Any = None) -> Any:
    return (read_closure(func) if name in func.__code__.co_freevars else func.__globals__).get(name, default)
