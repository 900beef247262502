#!/usr/bin/env python3
"""Checks that each directory of C++ includes only from itself and from the layers below it."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

# From the bottom up. Directories on one line may not include each other.
LAYERS = [
    ["ir/diagnostics"],
    ["ir/core"],
    ["ir/launch"],
    ["ir/text", "ir/analysis"],
    ["ir/passes", "ir/tiles"],
    ["ir/autodiff", "ir/races"],
    ["builtins", "codegen/native", "codegen/routines"],
    ["frontend", "codegen/cpu", "codegen/cuda"],
    ["runtime/core"],
    ["runtime/array"],
    ["runtime/io", "runtime/cpu", "runtime/cuda"],
    ["runtime/kernel"],
    ["runtime/tape", "runtime/graph", "runtime/host"],
    ["runtime/primitives"],
    ["runtime/volumes"],
    ["runtime/geometry"],
    ["runtime/repl"],
    ["runtime/c_api"],
]
# The back ends know ops and never builtins, and the front end knows no back end.
FORBIDDEN = {("codegen", "builtins"), ("frontend", "codegen")}
# Includes that go up or sideways on purpose.
ALLOWED = {("ir/passes/pipeline.cpp", "ir/tiles"), ("ir/tiles", "ir/passes")}
# These use only the public API and their own headers.
CLIENTS = ("tools", "python", "examples", "benchmarks")

LEVELS = {directory: level for level, directories in enumerate(LAYERS) for directory in directories}


def find_layer(path: str) -> str | None:
    return next((directory for directory in LEVELS if path.startswith(directory + "/")), None)


def find_violation(path: str, header: str) -> str | None:
    """Returns the reason why the file `path` may not include `header`, or `None`."""
    source_root, target_root = path.split("/")[0], header.split("/")[0]
    source, target = find_layer(path), find_layer(header)
    if source_root == "tests":
        return None
    if source_root in (*CLIENTS, "include"):
        return "only the public API is available here" if target else None
    if source is None:
        return "its directory is not in LAYERS"
    if target_root == "weft":
        return None if source_root == "runtime" else "only the runtime implements the public API"
    if target is None or source == target or ALLOWED & {(path, target), (source, target)}:
        return None
    if LEVELS[target] >= LEVELS[source] or (source_root, target_root) in FORBIDDEN:
        return f"{source} may not depend on {target}"
    return None


def main() -> int:
    paths = subprocess.check_output(["git", "ls-files", "*.h", "*.cpp"], text=True).splitlines()
    errors = [
        f"{path}: includes {header}, but {reason}"
        for path in paths
        for header in re.findall(r'^#include "(.+)"', Path(path).read_text(), re.MULTILINE)
        if (reason := find_violation(path, header))
    ]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
