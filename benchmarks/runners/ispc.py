"""Builds the ISPC reference implementations, and runs one."""

import ctypes
import math
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.runners import Runner, milliseconds
from benchmarks.runners.reference import flatten_arguments
from benchmarks.workload import Arrays, Workload

REFERENCES = Path(__file__).parents[1] / "reference"
GRAIN_THREADS = 256


class ArrayArgument(ctypes.Structure):
    _fields_ = (("at", ctypes.c_void_p), ("shape", ctypes.c_int * 4))


def build_references(directory: Path) -> str | None:
    """Returns the library's path, or None if there is no `ispc` on the PATH."""
    if not shutil.which("ispc"):
        return None
    target = "avx512skx-i32x16" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "avx2-i32x8"
    kernels, library = directory / "kernels.o", directory / "reference.so"
    subprocess.run(
        ["ispc", "-O2", "--pic", "--wno-perf", f"--target={target}", REFERENCES / "kernels.ispc", "-o", kernels],
        check=True,
    )
    subprocess.run(
        ["c++", "-O2", "-shared", "-fPIC", REFERENCES / "launch.cpp", kernels, "-ltbb", "-o", library], check=True
    )
    return str(library)


def field(value: object) -> Any:
    if isinstance(value, np.ndarray):
        return ArrayArgument(value.ctypes.data, value.shape)
    return ctypes.c_int(value) if isinstance(value, int) else ctypes.c_float(np.asarray(value).item())


class Ispc(Runner):
    def __init__(self, workload: Workload, library: ctypes.CDLL, name: str) -> None:
        self.library, self.arguments = library, flatten_arguments(workload)
        fields = {name: field(value) for name, value in self.arguments.items()}
        layout = {"_fields_": [(name, type(value)) for name, value in fields.items()]}
        packed = type("Arguments", (ctypes.Structure,), layout)(**fields)
        grain = math.ceil(GRAIN_THREADS / math.prod(workload.grid[1:]))
        self.call = (library[name], ctypes.byref(packed), workload.grid[0], grain)

    def launch_ms(self) -> float:
        return milliseconds(lambda: self.library.launch(*self.call))

    def results(self) -> Arrays:
        self.launch_ms()
        return {name: value for name, value in self.arguments.items() if isinstance(value, np.ndarray)}
