"""`wp.ScopedTimer`, and Warp's interface for timing GPU activity."""

from __future__ import annotations

import builtins
import dataclasses
import importlib
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from weft._errors import Error
from weft._runtime import streams
from weft._runtime.devices import Device, get_device
from weft._runtime.profile import Profile
from weft._runtime.recording import thread

TIMING_KERNEL, TIMING_KERNEL_BUILTIN, TIMING_MEMCPY, TIMING_MEMSET, TIMING_GRAPH = 1, 2, 4, 8, 16
TIMING_ALL = 0xFFFFFFFF


@dataclasses.dataclass
class TimingResult:
    device: Device
    name: str
    filter: int
    elapsed: float


_FILTERS = {"launch": TIMING_KERNEL, "copy": TIMING_MEMCPY, "fill": TIMING_MEMSET, "graph": TIMING_GRAPH}
_timing_stack: list[tuple[Profile, int]] = []


def timing_begin(cuda_filter: int = TIMING_ALL, synchronize: bool = True) -> None:
    """Starts recording GPU activity. As in Warp, work on the CPU is not recorded."""
    if synchronize:
        streams.synchronize()
    _timing_stack.append((Profile(), cuda_filter))


def timing_end(synchronize: bool = True) -> list[TimingResult]:
    if not _timing_stack:
        raise Error("timing_end was called without timing_begin")
    profile, cuda_filter = _timing_stack.pop()
    profile.stop()
    if synchronize:
        streams.synchronize()
    return [
        TimingResult(get_device(event.device), event.name, _FILTERS[event.kind], event.duration_ms)
        for event in profile.events()
        if event.device != "cpu" and _FILTERS[event.kind] & cuda_filter
    ]


def timing_print(results: Sequence[TimingResult], indent: str = "") -> None:
    for result in results:
        print(f"{indent}{result.elapsed:12.6f} ms | {result.device} | {result.name}")


class _Nesting(threading.local):
    depth = 0


class ScopedTimer:
    """Times a `with` block in milliseconds, as `elapsed`. With `detailed`, it also prints a Python profile."""

    enabled: ClassVar[bool] = True
    _nesting = _Nesting()

    def __init__(
        self,
        name: str,
        active: bool = True,
        print: bool = True,
        detailed: bool = False,
        dict: dict[str, list[float]] | None = None,
        use_nvtx: bool = False,
        color: Any = None,
        synchronize: bool = False,
        cuda_filter: int = 0,
        report_func: Callable[..., object] | None = None,
        skip_tape: bool = False,
    ) -> None:
        self.name, self.print, self.dict, self.synchronize = name, print, dict, synchronize
        self.detailed, self.cuda_filter = detailed, cuda_filter
        self.use_nvtx, self.color, self.report_func, self.skip_tape = use_nvtx, color, report_func, skip_tape
        self.active = active and self.enabled
        self.elapsed = 0.0
        self.extra_msg = ""
        self.timing_results: list[TimingResult] = []
        if dict is not None:
            dict.setdefault(name, [])

    def _read_clock(self) -> float:
        if self.synchronize:
            streams.synchronize()
        return time.perf_counter() * 1000

    def __enter__(self) -> Self:
        self._tape = None if self.skip_tape else thread.tape
        if self._tape:
            self._tape.record_scope_begin(self.name)
        if self.active:
            if self.cuda_filter:
                timing_begin(self.cuda_filter, self.synchronize)
            self._nesting.depth += bool(self.print)
            if self.detailed:
                self._profile = importlib.import_module("cProfile").Profile()
                self._profile.enable()
            self.start = self._read_clock()
        return self

    def __exit__(self, *_: object) -> None:
        if self._tape and self._tape._open_scope_count:
            self._tape.record_scope_end()
        if not self.active:
            return
        self._nesting.depth -= bool(self.print)
        self.elapsed = self._read_clock() - self.start
        if self.cuda_filter:
            self.timing_results = timing_end(self.synchronize)
        if self.detailed:
            self._profile.print_stats(sort="tottime")
        if self.dict is not None:
            self.dict[self.name].append(self.elapsed)
        if self.print:
            margin = "    " * self._nesting.depth
            builtins.print(f"{margin}{self.name} took {self.elapsed:.2f} ms {self.extra_msg}".rstrip())
