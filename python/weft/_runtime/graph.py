"""Capturing work once to launch it many times."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from typing import Any, Self, cast

from weft import _core
from weft._errors import Error
from weft._runtime.devices import Device, DeviceLike, get_device
from weft._runtime.recording import process, thread
from weft._runtime.streams import ScopedStream, Stream


class CaptureMode(enum.IntEnum):
    """Which calls of other threads CUDA rejects during a capture. It is a hint: Weft never rejects any."""

    GLOBAL = 0
    THREAD_LOCAL = 1
    RELAXED = 2


class Graph:
    """Launches, fills, copies and tape passes with their arguments as they were captured."""

    def __init__(self, device: Device, is_external: bool = False) -> None:
        self.device = device
        self._capture: _core.Capture | None = _core.Capture(device._handle, is_external)
        self._handle: _core.Graph | None = None
        # The stream that is captured, and the one that was current before.
        self._stream: Stream | None = None
        self._saved_stream: Stream | None = None
        # The Python objects that the commands borrow.
        self._retained: list[object] = []

    def _add(self, work: Callable[[], object], queued_on: Device | None) -> None:
        self._retained.append(work)
        if queued_on is self.device:
            work()
        else:
            _core.run_on_host(work)

    def _launch(self) -> None:
        if not self._handle:
            raise Error("the graph cannot be launched: its capture has not ended")
        if thread.capture:
            thread.capture._retained.append(self)
        self._handle.launch()


def capture_begin(
    device: DeviceLike = None,
    stream: Stream | None = None,
    force_module_load: bool | None = None,
    external: bool = False,
    apic: bool = False,
    capture_mode: CaptureMode = CaptureMode.THREAD_LOCAL,
) -> None:
    """From now on, this thread's work is recorded in a graph and not run."""
    if thread.capture:
        raise Error("a capture has begun already")
    captured: Stream = stream or get_device(device).stream
    if captured.device.is_cuda and not captured._handle and not external:
        # CUDA cannot capture the legacy stream. It rejects other libraries' work there while a blocking stream is
        # being captured, so that such work cannot be silently absent from the graph.
        captured = Stream(captured.device)
    saved = captured.device.stream
    captured.device.set_stream(captured, sync=False)
    try:
        thread.capture = Graph(captured.device, external)
    except BaseException:
        saved.device.set_stream(saved, sync=False)
        raise
    thread.capture._stream, thread.capture._saved_stream = captured, saved
    process.active_recorder_count += 1


def _detach_capture() -> tuple[Graph, _core.Capture]:
    graph, thread.capture = thread.capture, None
    if not graph:
        raise Error("no capture has begun")
    process.active_recorder_count -= 1
    if graph.device.stream is graph._stream:
        graph.device.set_stream(graph._saved_stream, sync=False)
    capture, graph._capture = graph._capture, None
    return cast(Graph, graph), capture


def capture_end(device: DeviceLike = None, stream: Stream | None = None) -> Graph:
    graph, capture = _detach_capture()
    try:
        graph._handle = capture.end()
    finally:
        # A traceback must not keep a failed capture open.
        del capture
    return graph


def capture_launch(graph: Graph, stream: Stream | None = None) -> None:
    if stream is None:
        graph._launch()
        return
    with ScopedStream(stream, sync_enter=False):
        graph._launch()


class ScopedCapture:
    """Captures the work of a `with` block as `graph`."""

    def __init__(
        self,
        device: DeviceLike = None,
        stream: Stream | None = None,
        force_module_load: bool | None = None,
        external: bool = False,
        apic: bool = False,
        capture_mode: CaptureMode = CaptureMode.THREAD_LOCAL,
    ) -> None:
        self._arguments = device, stream, force_module_load, external, apic, capture_mode
        self.graph: Any = None

    def __enter__(self) -> Self:
        capture_begin(*self._arguments)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            _detach_capture()
        else:
            self.graph = capture_end()


def _bind_body(body: Callable[..., object] | Graph, keywords: dict[str, Any]) -> Callable[[], object]:
    return body._launch if isinstance(body, Graph) else functools.partial(body, **keywords)


def is_conditional_graph_supported() -> bool:
    return True


def capture_if(
    condition: Any,
    on_true: Callable[..., object] | Graph | None = None,
    on_false: Callable[..., object] | Graph | None = None,
    stream: Stream | None = None,
    **keywords: Any,
) -> None:
    """Runs `on_true` if the first element of the array `condition` is not zero, and otherwise `on_false`."""
    bodies = [None if body is None else _bind_body(body, keywords) for body in (on_true, on_false)]
    with ScopedStream(stream, sync_enter=False):
        _core.run_if(condition._memory, bodies[0], bodies[1])


def capture_while(
    condition: Any, while_body: Callable[..., object] | Graph, stream: Stream | None = None, **keywords: Any
) -> None:
    """Repeats `while_body` while the first element of the array `condition` is not zero."""
    with ScopedStream(stream, sync_enter=False):
        _core.run_while(condition._memory, _bind_body(while_body, keywords))
