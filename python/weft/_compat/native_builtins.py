"""The entry points `wp_builtin_NAME_TYPE...` of Warp's native library, through which libraries call builtins."""

import ctypes
from collections.abc import Callable
from typing import Any

from weft._errors import ArgumentError
from weft._values import registry
from weft._values.builtin import Builtin
from weft._values.types import Numeric, ScalarBase


def find_native_builtin(symbol: str) -> Callable[..., Any] | None:
    """Returns the function for `symbol`, which is a builtin's name followed by the types of its parameters.

    It accepts the arguments, then a `ctypes.byref` to the result.
    """
    names = vars(registry)
    name = symbol
    parameter_types: list[Any] = []
    while not isinstance(names.get(name), Builtin):
        name, _, type_name = name.rpartition("_")
        # A type's name may have an underscore too, as `spatial_vectorf` does.
        if name.endswith("_spatial"):
            name, type_name = name.removesuffix("_spatial"), f"spatial_{type_name}"
        if not (isinstance(names.get(type_name), type) and issubclass(names[type_name], Numeric)):
            return None
        parameter_types.insert(0, names[type_name])
    builtin = names[name]

    def call(*arguments: Any) -> None:
        *inputs, reference = arguments
        output = getattr(reference, "_obj", reference)
        values = [
            each if type(each) is expected else expected(getattr(each, "value", each))
            for expected, each in zip(parameter_types, inputs, strict=True)
        ]
        result = builtin(*values)
        if isinstance(result, (int, float, ScalarBase)):
            output.value = getattr(result, "value", result)
        elif ctypes.sizeof(output) == ctypes.sizeof(result):
            ctypes.memmove(output, result, ctypes.sizeof(result))
        else:
            raise ArgumentError(f"wp_builtin_{symbol} returns {type(result).__name__}, not {type(output).__name__}")

    return call
