"""Writes the typed stubs of the builtins from the compiler's registry: write_stubs.py CORE_MODULE OUTPUT."""

import ast
import importlib.util
import re
import sys
from pathlib import Path
from typing import Any

HEADER = """\
# Written from the registry of builtins.
import builtins
from collections.abc import Callable
from typing import Any, overload

from weft._arrays.array import ArrayBase
from weft._values.composites import Matrix, Quaternion, Transformation, Vector
from weft._values.types import FloatBase, IntBase, ScalarBase

_Int = builtins.int | IntBase
_Float = builtins.float | FloatBase
_Number = builtins.float | ScalarBase
"""

# The registry's patterns, by their first word. A result is as precise only where that does not depend on the arguments.
COMPOSITES = {"vec": "Vector", "mat": "Matrix", "quat": "Quaternion", "transform": "Transformation"}
PARAMETERS = COMPOSITES | {
    "Int": "_Int",
    "Index": "_Int",
    "const": "builtins.int",
    "Float": "_Float",
    "Scalar": "_Number",
    "Number": "_Number",
    "array": "ArrayBase[Any]",
    "tuple": "tuple[Any, ...]",
    "str": "str",
    "function": "Callable[..., Any]",
}
PYTHONS = {"bool": "builtins.bool", "int32": "builtins.int", "float32": "builtins.float"}
BASES = {2: "Vector", 3: "Matrix", 4: "Quaternion", 5: "Transformation"}
# The package has other things by these names.
HOST_NAMES = {"array", "static", "zeros"}


def annotation(node: ast.expr | None, types: dict[str, Any], is_result: bool) -> str:
    if node is None:
        return "None"
    name = ast.unparse(node).partition("[")[0]
    if name in PYTHONS:
        return PYTHONS[name] if is_result else f"{PYTHONS[name]} | {name}"
    if name in types:
        return name
    return (COMPOSITES if is_result else PARAMETERS).get(name, "Any")


def head(signature: str, types: dict[str, Any]) -> str:
    """The registry's notation is Python's, but for `out` and `inout`."""
    node = ast.parse(f"def f{re.sub(r'(?<=[( ])(in)?out (?=[A-Za-z])', '', signature)}: ...").body[0]
    assert isinstance(node, ast.FunctionDef)
    for parameter in (*node.args.args, *node.args.kwonlyargs, *filter(None, [node.args.vararg])):
        parameter.annotation = ast.Name(annotation(parameter.annotation, types, False))
    node.args.defaults = [ast.Constant(...)] * len(node.args.defaults)
    node.args.kw_defaults = [each and ast.Constant(...) for each in node.args.kw_defaults]
    return f"({ast.unparse(node.args)}) -> {annotation(node.returns, types, True)}"


def stubs(core: Any) -> str:
    functions, named_types, constants = core.builtin_names()
    types = dict(named_types)
    lines = ['# mypy: disable-error-code="overload-overlap,overload-cannot-match"', HEADER]
    for name, named in types.items():
        if name != named.name:
            lines.append(f"{name} = {named.name if named.name in types else BASES[named.kind]}")
        elif named.kind in BASES:
            lines.append(f"class {name}({BASES[named.kind]}): ...")
        else:
            lines.append(f"from weft._values.types import {name} as {name}")
    lines += [f"{name}: builtins.float" for name, _ in constants]
    for name, doc, signatures in functions:
        heads = [] if name in HOST_NAMES else list(dict.fromkeys(head(each, types) for each in signatures))
        for each in heads:
            lines.append(f"{'@overload' if len(heads) > 1 else ''}\ndef {name}{each}:\n    {doc!r}")
    return "\n".join(lines) + "\n"


def main(module: str, output: str) -> None:
    # Loaded alone, since the package needs NumPy, which a build need not have.
    spec = importlib.util.spec_from_file_location("_core", module)
    assert spec and spec.loader
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    Path(output).write_text(stubs(core), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
