"""What a workload is, and where they are found."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from benchmarks import workloads

Array = NDArray[Any]
Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Indexed:
    """An `indexedarray` that picks these rows. A reference implementation accepts the two as separate arguments."""

    data: Array
    rows: Array


@dataclass(frozen=True)
class Fabric:
    """A `fabricarray` whose buckets are `data`, cut at these rows. A reference implementation accepts `data` whole."""

    data: Array
    cuts: Array

    @property
    def buckets(self) -> list[Array]:
        return np.split(self.data, self.cuts)


@dataclass(frozen=True)
class View:
    """What the host passes of `data`: every other row, or its transpose. The command line cannot make one."""

    data: Array
    suffix: Literal["[::2]", ".T"]

    def of(self, array: Any) -> Any:
        """For NumPy's arrays and Warp's."""
        return array.transpose() if self.suffix == ".T" else array[::2]


@dataclass(frozen=True)
class Workload:
    """One launch of the kernel `k` in `source`, which needs no import."""

    source: str
    grid: tuple[int, ...]
    arguments: Mapping[str, object]
    """Numbers, arrays, `Indexed`, `Fabric` and `View`, in the kernel's order."""
    expected: Arrays | None = None
    """What some arrays, or `NAME.grad`, hold after one launch. Without it, Warp's results are the reference."""
    tolerance: float = 1e-4
    """Relative to the sum of an element's magnitude and its array's mean magnitude."""
    outliers: float = 0.0
    """The share of elements that may differ, for kernels where one rounding can flip a branch."""
    unordered: tuple[str, ...] = ()
    """Arrays whose order depends on the order of threads, and which are compared sorted."""
    deterministic: bool = False
    """For Weft. Warp's CPU launches are serial, and so always are."""
    block_dim: int | None = None
    """Makes the launch tiled."""
    adjoints: Arrays = field(default_factory=dict)
    """Seeds. With any, it is the backward pass that is timed."""
    reference: Callable[..., None] | None = None
    """The same job for Numba, taking the arguments in order."""

    @property
    def file_text(self) -> str:
        return "import warp as wp\n" + self.source

    def array(self, name: str) -> Array:
        return np.asarray(self.arguments[name])


Builder = Callable[[np.random.Generator, float], Workload]
"""Makes a workload at a scale. At 1, Warp takes tens of milliseconds."""


def backward(forward: Builder, *outputs: str, tolerance: float = 1e-3) -> Builder:
    """The backward pass of a workload, from random adjoints of `outputs`."""

    def build(rng: np.random.Generator, scale: float) -> Workload:
        workload = forward(rng, scale)
        seeds = {name: rng.random(workload.array(name).shape).astype(workload.array(name).dtype) for name in outputs}
        return replace(workload, adjoints=seeds, tolerance=tolerance, reference=None)

    return build


def find_families() -> dict[str, dict[str, Builder]]:
    names = [module.name for module in pkgutil.iter_modules(workloads.__path__)]
    return {name: importlib.import_module(f"{workloads.__name__}.{name}").WORKLOADS for name in names}
