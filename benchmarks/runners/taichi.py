"""Runs a workload's reference implementation in Taichi, forward or backward."""

import contextlib
import importlib
import inspect
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.runners import Runner, milliseconds
from benchmarks.runners.reference import flatten_arguments
from benchmarks.workload import Array, Arrays, Workload


def find_taichi_kernel(name: str) -> Any:
    """Starts Taichi, and returns the kernel for a workload, or None."""
    os.environ |= {"TI_SKIP_VERSION_CHECK": "ON", "ENABLE_TAICHI_HEADER_PRINT": "False"}
    kernels = importlib.import_module("benchmarks.reference.taichi_kernels")
    forward = name.removesuffix("_backward")
    return getattr(kernels, forward, None) if name == forward or forward in kernels.DIFFERENTIABLE else None


class Taichi(Runner):
    def __init__(self, workload: Workload, kernel: Any) -> None:
        self.kernel, self.seeds, self.taichi = kernel, workload.adjoints, importlib.import_module("taichi")
        with contextlib.redirect_stdout(None):
            self.taichi.init(arch=self.taichi.cpu, offline_cache=False, log_level=self.taichi.ERROR)
        parameters = inspect.signature(kernel).parameters.values()
        self.arguments: dict[str, Any] = {
            name: self.array(value, parameter.annotation.dtype) if isinstance(value, np.ndarray) else value
            for (name, value), parameter in zip(flatten_arguments(workload).items(), parameters, strict=True)
        }

    def array(self, data: Array, element: Any) -> Any:
        shape = data.shape[: data.ndim - getattr(element, "ndim", 0)]
        array = self.taichi.ndarray(element, shape, needs_grad=bool(self.seeds) and data.dtype.kind == "f")
        array.from_numpy(data)
        return array

    def finished(self, kernel: Callable[..., object]) -> float:
        return milliseconds(lambda: (kernel(*self.arguments.values()), self.taichi.sync()))

    def launch_ms(self) -> float:
        forward_ms = self.finished(self.kernel)
        for name, seed in self.seeds.items():
            self.arguments[name].grad.from_numpy(seed)
        self.taichi.sync()
        return self.finished(self.kernel.grad) if self.seeds else forward_ms

    def results(self) -> Arrays:
        self.compile_ms = milliseconds(self.launch_ms)
        arrays = {name: value for name, value in self.arguments.items() if isinstance(value, self.taichi.Ndarray)}
        arrays |= {f"{name}.grad": array.grad for name, array in arrays.items() if array.grad is not None}
        return {name: array.to_numpy() for name, array in arrays.items()}
