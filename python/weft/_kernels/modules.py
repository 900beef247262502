"""Warp's modules. In Weft each kernel is compiled alone, so a module is only where its options are kept."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any, Protocol

from weft import config
from weft._runtime.devices import Device, DeviceLike, get_device


class ModuleKernel(Protocol):
    """The part of `Kernel` that a module uses."""

    def _load(self, device: Device, block_dim: int | None) -> None: ...
    def _invalidate(self) -> None: ...


_CONFIG_OPTIONS = (
    "compile_time_trace",
    "cpu_compiler_flags",
    "default_grid_stride",
    "deterministic",
    "deterministic_max_records",
    "enable_backward",
    "lineinfo",
    "max_unroll",
    "unchecked",
)
_DEFAULT_OPTIONS: dict[str, Any] = {"fuse_fp": True, "fast_math": False, "block_dim": 256} | dict.fromkeys(
    ("mode", "optimization_level", "cuda_output", "enable_mathdx_gemm", "enable_mathdx_solver", "enable_mathdx_fft")
)


class Module:
    # Counts the changes to all modules, so that a launch can tell at a glance that there have been none.
    all_revisions = 0

    def __init__(self, name: str, loader: object = None) -> None:
        self.name = name
        self.revision = 0
        self.kernels: weakref.WeakValueDictionary[str, ModuleKernel] = weakref.WeakValueDictionary()
        self.functions: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self.options: dict[str, Any] = _DEFAULT_OPTIONS | {name: getattr(config, name) for name in _CONFIG_OPTIONS}

    def mark_modified(self) -> None:
        """Makes kernels look at their globals again, and recompile if any has changed. Each definition does this."""
        self.revision += 1
        Module.all_revisions += 1

    def load(self, device: DeviceLike = None, block_dim: int | None = None) -> None:
        """Compiles the kernels now, and not at their first launches."""
        self._compile(get_device(device), block_dim)

    def _compile(self, device: Device, block_dim: int | None) -> None:
        """Libraries wrap the method of this name to report progress."""
        for kernel in list(self.kernels.values()):
            kernel._load(device, block_dim)

    def unload(self) -> None:
        for kernel in list(self.kernels.values()):
            kernel._invalidate()


ModuleLike = Module | ModuleType | str | None
modules_by_name: dict[str, Module] = {}


def get_module(name: str) -> Module:
    return modules_by_name.get(name) or modules_by_name.setdefault(name, Module(name))


def resolve_module(given: ModuleLike, default: str) -> Module:
    if isinstance(given, Module):
        return given
    if given == "unique":
        return Module(default)
    return get_module(given.__name__ if isinstance(given, ModuleType) else given or default)


def _given_or_callers(given: ModuleLike) -> Module:
    return resolve_module(given, sys._getframe(2).f_globals.get("__name__", "__main__"))


def set_module_options(options: Mapping[str, Any], module: ModuleLike = None) -> None:
    """For the kernels of `module`, or of the caller's. Options that mean nothing to Weft are kept and ignored."""
    target = _given_or_callers(module)
    target.options.update(options)
    target.mark_modified()


def get_module_options(module: ModuleLike = None) -> dict[str, Any]:
    return _given_or_callers(module).options


def force_load(
    device: DeviceLike = None,
    modules: Iterable[Module] | None = None,
    block_dim: int | None = None,
    max_workers: int | None = None,
) -> None:
    for module in list(modules_by_name.values() if modules is None else modules):
        module.load(device, block_dim)


def load_module(
    module: ModuleLike = None,
    device: DeviceLike = None,
    recursive: bool = False,
    block_dim: int | None = None,
    max_workers: int | None = None,
) -> None:
    target = _given_or_callers(module)
    inner = [each for name, each in modules_by_name.items() if recursive and name.startswith(f"{target.name}.")]
    force_load(device, [target, *inner], block_dim)


def clear_lto_cache() -> None:
    """Does nothing: Weft links no device libraries."""


def clear_kernel_cache() -> None:
    """Does nothing: an entry of Weft's cache is found by its code, so none is ever stale."""
