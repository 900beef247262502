"""Per-thread recording state, and the dispatch of host operations to a graph capture."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from weft import _core


class _ThreadState(threading.local):
    def __init__(self) -> None:
        # The current `Stream` of each `Device`.
        self.streams: dict[Any, Any] = {}
        # The `Graph` under capture and the recording `Tape`, or `None`.
        self.capture: Any = None
        self.tape: Any = None


class _ProcessState:
    default_device: Any = None
    is_initialized = False
    # The number of open tapes and captures in all threads. Launches use a fast path while it is 0.
    active_recorder_count = 0


thread, process = _ThreadState(), _ProcessState()


def run_or_capture(work: Callable[[], object], queued_on: object = None) -> None:
    """Calls `work` or, during a capture, adds it to the graph.

    `queued_on` is a device if `work` consists of launches, fills and copies on it, which replay without Python.
    """
    if process.active_recorder_count and thread.capture:
        thread.capture._add(work, queued_on)
    else:
        work()


@contextlib.contextmanager
def pause_capture() -> Iterator[None]:
    """Runs the work of a `with` block at once, even during a capture."""
    graph, thread.capture = thread.capture, None
    if graph:
        graph._capture.pause()
    try:
        yield
    finally:
        if graph:
            graph._capture.resume()
        thread.capture = graph


def run_without_tape(work: Callable[[], object]) -> None:
    """Does work that no tape is to record."""
    tape, thread.tape = thread.tape, None
    try:
        _core.run_unrecorded(work)
    finally:
        thread.tape = tape
