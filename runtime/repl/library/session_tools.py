"""The parts of `Session::save`, `source`, `evaluate` and `describe_variables` that walk the program's objects."""

import math
import os
import sys
from typing import Any

import _native
import numpy as np
import warp as wp


def describe(value: Any) -> str:
    if isinstance(value, (wp.array, wp.indexedarray)):
        return f"{_native.infer_type(value)} of shape {value.shape}"
    if isinstance(value, np.ndarray):
        return f"NumPy array of {value.dtype} of shape {value.shape}"
    if _native.get_object_kind(value) in ("instance", "struct"):
        return type(value).__name__
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def to_kernel_value(value: Any) -> Any:
    return wp.array(value) if isinstance(value, (list, tuple, range, np.ndarray)) else value


def _write_type(dtype: Any) -> str:
    name = dtype.__name__
    if _native.get_object_kind(dtype) == "struct type":
        return str(name)
    if hasattr(wp, name):
        return f"wp.{name}"
    shape, scalar = dtype._shape_, _write_type(dtype._scalar_type)
    return f"wp.types.vector({shape[0]}, {scalar})" if len(shape) == 1 else f"wp.types.matrix({shape}, {scalar})"


class _Writer:
    """Writes expressions that evaluate to copies of objects. Without a `prefix` for files, it rejects arrays."""

    def __init__(self, prefix: Any) -> None:
        self.prefix = prefix
        # By id, the first expression for each array and instance, so that what was shared stays shared.
        self.targets: dict[int, str] = {}

    def write_assignment(self, target: str, value: Any) -> str:
        kind = _native.get_object_kind(value)
        if id(value) in self.targets:
            return f"{target} = {self.targets[id(value)]}\n"
        if kind == "struct":
            fields = [self.write_assignment(f"{target}.{name}", getattr(value, name)) for name in dir(value)]
            return f"{target} = {type(value).__name__}()\n" + "".join(fields)
        text = f"{target} = {self.write_expression(value, target)}\n"
        if isinstance(value, (wp.array, np.ndarray)):
            self.targets[id(value)] = target
        return text

    def write_expression(self, value: Any, name: str) -> str:
        if isinstance(value, (list, tuple, set)):
            items = "".join([self.write_expression(item, f"{name}.{index}") + ", " for index, item in enumerate(value)])
            return (
                f"[{items[:-2]}]"
                if isinstance(value, list)
                else f"({items[:-1]})"
                if isinstance(value, tuple)
                else f"set([{items}])"
            )
        if isinstance(value, dict):
            pairs = [
                [self.write_expression(each, f"{name}.{index}") for each in pair]
                for index, pair in enumerate(value.items())
            ]
            return "{" + ", ".join([f"{key}: {item}" for key, item in pairs]) + "}"
        if _native.get_ndarray_kind(value) == "scalar":
            return f"np.{value.dtype}({self.write_expression(value.item(), name)})"
        if _native.get_object_kind(value) == "numeric":
            return f"{_write_type(type(value))}({self.write_expression(np.ravel(value).tolist(), name)[1:-1]})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if _native.get_object_kind(value) != "instance" and (
            value is None or isinstance(value, (bool, int, float, str, range))
        ):
            return repr(value)
        if self.prefix is None or not isinstance(value, (wp.array, np.ndarray)):
            raise ValueError(f"{describe(value)} has no source form")
        path = f"{self.prefix}.{name}.npy"
        np.save(path, value)
        if isinstance(value, np.ndarray):
            return f"np.load({path!r})"
        gradient = ", requires_grad=True" if value.requires_grad else ""
        return f"wp.array(np.load({path!r}), dtype={_write_type(value.dtype)}{gradient})"


def write_constant(name: str, value: Any) -> str:
    """Returns an assignment, or nothing if `value` needs a file or a definition."""
    try:
        return f"{name} = {_Writer(None).write_expression(value, name)}\n"
    except ValueError:
        return ""


def save(path: str, definitions: str, variables: Any) -> list[str]:
    writer = _Writer(os.path.splitext(path)[0])
    constants, values, omissions = "", "", []
    for name, value in variables.items():
        try:
            constant = write_constant(name, value)
            constants += constant
            values += "" if constant else writer.write_assignment(name, value)
        except ValueError as failure:
            omissions.append(f"'{name}' is not saved: {failure}")
    roots = [os.path.abspath(root) for root in sys.path if root != "."]
    header = "import numpy as np\nimport warp as wp\n" + (f"import sys\nsys.path[:0] = {roots}\n" if roots else "")
    _native.write_text(path, f"{header}{constants}{definitions}\n{values}")
    return omissions
