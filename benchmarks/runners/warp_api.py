"""Runs a workload through Warp's Python API, which Weft's Python package has too."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.runners import Runner, milliseconds
from benchmarks.workload import Array, Arrays, Fabric, Indexed, View, Workload


def start_warp(cache: Path, package: str = "warp") -> ModuleType:
    """Imports Warp, or a compatible package, with an empty kernel cache."""
    warp = sys.modules["warp"] = importlib.import_module(package)
    warp.config.log_level = warp.LOG_WARNING
    warp.config.kernel_cache_dir = str(cache)
    warp.init()
    return warp


def import_file(path: Path, text: str) -> ModuleType:
    """Warp reads a kernel's source from its file, and caches by the module's name."""
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(f"{path.parent.name}_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class WarpApi(Runner):
    def __init__(self, workload: Workload, scratch: Path, warp: ModuleType, device: str) -> None:
        self.grid, self.block_dim, self.warp, self.device = workload.grid, workload.block_dim, warp, device
        self.is_backward = warp.config.enable_backward = bool(workload.adjoints)
        self.kernel = import_file(scratch / "kernel.py", workload.file_text).k
        self.storage: dict[str, list[Any]] = {}
        self.inputs = [self.argument(name, value) for name, value in workload.arguments.items()]
        self.seeds = {
            self.storage[name][0]: warp.array(seed, dtype=self.storage[name][0].dtype, device=device)
            for name, seed in workload.adjoints.items()
        }

    def array(self, name: str, data: Array) -> Any:
        dtype, requires_grad = self.kernel.func.__annotations__[name].dtype, self.is_backward and data.dtype.kind == "f"
        array = self.warp.array(data, dtype=dtype, device=self.device, requires_grad=requires_grad)
        self.storage.setdefault(name, []).append(array)
        return array

    def argument(self, name: str, value: object) -> object:
        if isinstance(value, Indexed):
            rows = self.warp.array(value.rows, dtype=int, device=self.device)
            return self.warp.indexedarray(self.array(name, value.data), [rows])
        if isinstance(value, View):
            return value.of(self.array(name, value.data))
        if isinstance(value, Fabric):
            buckets = [self.array(name, bucket) for bucket in value.buckets]
            role = "quat" if buckets[0].dtype is self.warp.quat else ""
            attribute = {"type": (True, "f4", value.data.shape[1], 0, role), "access": 2}
            attribute |= {"pointers": [bucket.ptr for bucket in buckets], "counts": [len(bucket) for bucket in buckets]}
            return self.warp.fabricarray({"version": 1, "device": self.device, "attribs": {name: attribute}}, name)
        return self.array(name, value) if isinstance(value, np.ndarray) else value

    def finished(self, work: Callable[[], object]) -> float:
        return milliseconds(lambda: (work(), self.warp.synchronize()))

    def launch_ms(self) -> float:
        launch = self.warp.launch_tiled if self.block_dim else self.warp.launch
        options = {"dim": self.grid, "inputs": self.inputs, "block_dim": self.block_dim or 256, "device": self.device}
        tape = self.warp.Tape()
        with tape if self.is_backward else contextlib.nullcontext():
            forward_ms = self.finished(lambda: launch(self.kernel, **options))
        if not self.is_backward:
            return forward_ms
        return self.finished(lambda: tape.backward(grads=self.seeds))

    def results(self) -> Arrays:
        block_dim = 1 if self.device == "cpu" else self.block_dim or 256
        self.compile_ms = milliseconds(
            lambda: self.warp.load_module(self.kernel.module, self.device, block_dim=block_dim)
        )
        self.launch_ms()
        results = {name: np.concatenate([part.numpy() for part in parts]) for name, parts in self.storage.items()}
        gradients = {name: parts[0].grad for name, parts in self.storage.items() if parts[0].grad is not None}
        return results | {f"{name}.grad": gradient.numpy().copy() for name, gradient in gradients.items()}
