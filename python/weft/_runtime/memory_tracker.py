"""Accounting of the memory of arrays, by device, scope and call site."""

from __future__ import annotations

import builtins
import collections
import itertools
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple, Self, TextIO

from weft import config
from weft._errors import ArgumentError, Error


class _Allocation(NamedTuple):
    size: int
    device: str
    scope: str
    call_site: str


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.names: list[str] = []


_scopes = _Scopes()
_allocation_ids = itertools.count()
_live_allocations: dict[int, _Allocation] = {}
# The number of allocations and of bytes, by scope.
_total_counts: collections.Counter[str] = collections.Counter()
_total_sizes: collections.Counter[str] = collections.Counter()


def is_tracking() -> bool:
    return config.track_memory or bool(_scopes.names)


class TrackedMemory:
    """The owner of `memory`, which counts as live until this object is freed."""

    def __init__(self, memory: object, size: int, device: str) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "weft":
            frame = frame.f_back
        call_site = f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "unknown"
        scope = "/".join(_scopes.names) or "(no scope)"
        self._memory, self._id, self._registry = memory, next(_allocation_ids), _live_allocations
        _live_allocations[self._id] = _Allocation(size, device, scope, call_site)
        _total_counts[scope] += 1
        _total_sizes[scope] += size

    def __del__(self) -> None:
        self._registry.pop(self._id, None)


def _format_report(sort: str, max_items: int) -> str:
    if sort not in ("size", "chronological"):
        raise ArgumentError(f"invalid sort {sort!r}; expected 'size' or 'chronological'")
    live = list(_live_allocations.values())
    lines = [f"{scope}: {count} allocations, {_total_sizes[scope]} bytes" for scope, count in _total_counts.items()]
    lines.append(f"live: {len(live)} allocations, {sum(each.size for each in live)} bytes")
    listed = sorted(live, key=lambda each: -each.size) if sort == "size" else live
    lines += (
        f"  {each.size} bytes on {each.device} in {each.scope} at {each.call_site}" for each in listed[:max_items]
    )
    return "\n".join(lines)


def print_memory_report(file: TextIO | None = None, sort: str = "size", max_items: int = 10) -> None:
    """Prints the totals of each scope, and the first `max_items` live allocations in the order `sort`."""
    if not is_tracking():
        raise Error("memory is not being tracked; set wp.config.track_memory or use wp.ScopedMemoryTracker")
    print(_format_report(sort, max_items), file=file)


class ScopedMemoryTracker:
    """Tracks the arrays that this thread allocates in a `with` block. The outermost scope reports when it ends."""

    def __init__(
        self,
        name: str = "root",
        active: bool = True,
        print: bool = True,
        report_func: Callable[[str], Any] | None = None,
    ) -> None:
        self.name, self.active, self.print, self.report_func = name, active, print, report_func

    def __enter__(self) -> Self:
        if self.active:
            if not is_tracking():
                self.clear()
            _scopes.names.append(self.name)
        return self

    def __exit__(self, *_: object) -> None:
        if self.active:
            _scopes.names.pop()
            if self.print and not _scopes.names:
                self.report()

    def report(self, file: TextIO | None = None, sort: str = "size", max_items: int = 10) -> None:
        text = _format_report(sort, max_items)
        if self.report_func:
            self.report_func(text)
        else:
            builtins.print(text, file=file)

    def clear(self) -> None:
        for record in (_live_allocations, _total_counts, _total_sizes):
            record.clear()
