"""Streams, events and synchronization."""

from __future__ import annotations

from weft import _core
from weft._errors import Error
from weft._runtime.devices import Device, DeviceLike, get_device, get_used_devices
from weft._runtime.recording import process, run_or_capture, thread


class Stream:
    """A queue of work on one device. The CPU's does everything at once."""

    def __init__(self, device: DeviceLike = None, priority: int = 0, cuda_stream: int | None = None) -> None:
        self.device = get_device(device)
        self.priority = priority
        # None for the device's default stream.
        self._handle: _core.Stream | None = None
        if cuda_stream is None:
            self._handle = _core.Stream(self.device._handle)
        elif cuda_stream:
            self._handle = _core.Stream.of_native(self.device._handle, cuda_stream)

    @property
    def cuda_stream(self) -> int:
        return self._handle.native if self._handle else 0

    @property
    def is_capturing(self) -> bool:
        with ScopedStream(self, sync_enter=False):
            return self.device.is_capturing

    @property
    def is_complete(self) -> bool:
        return self.record_event().is_complete

    def record_event(self, event: Event | None = None, external: bool = False) -> Event:
        recorded = event or Event(self.device)

        def record() -> None:
            recorded._handle = _core.Event(self.device._handle)

        with ScopedStream(self, sync_enter=False):
            if recorded.enable_timing:
                run_or_capture(record)
            else:
                record()
        return recorded

    def wait_event(self, event: Event, external: bool = False) -> None:
        if event._handle and (self.device.is_cuda or not thread.capture):
            with ScopedStream(self, sync_enter=False):
                event._handle.hold_back(self.device._handle)

    def wait_stream(self, other_stream: Stream, event: Event | None = None, external: bool = False) -> None:
        self.wait_event(other_stream.record_event(event))


Device._stream_class = Stream


class Event:
    """A point in a stream's work, once it has been recorded."""

    def __init__(self, device: DeviceLike = None, enable_timing: bool = False) -> None:
        self.device = get_device(device)
        self.enable_timing = enable_timing
        self._handle: _core.Event | None = None

    @property
    def is_complete(self) -> bool:
        return not self._handle or self._handle.is_done()


class ScopedStream:
    """Makes a stream current, and its device the default, for a `with` block. `None` changes nothing."""

    def __init__(self, stream: Stream | None, sync_enter: bool = True, sync_exit: bool = False) -> None:
        self.stream, self.sync_enter, self.sync_exit = stream, sync_enter, sync_exit

    def __enter__(self) -> Stream | None:
        if self.stream:
            device = self.stream.device
            self._saved = device.stream, process.default_device
            device.set_stream(self.stream, self.sync_enter)
            process.default_device = device
        return self.stream

    def __exit__(self, *_: object) -> None:
        if self.stream:
            stream, process.default_device = self._saved
            stream.device.set_stream(stream, self.sync_exit)


def get_stream(device: DeviceLike = None) -> Stream:
    stream: Stream = get_device(device).stream
    return stream


def set_stream(stream: Stream, device: DeviceLike = None, sync: bool = False) -> None:
    get_device(device).set_stream(stream, sync)


def record_event(event: Event | None = None, external: bool = False) -> Event:
    return get_stream().record_event(event)


def wait_event(event: Event, external: bool = False) -> None:
    get_stream().wait_event(event)


def wait_stream(other_stream: Stream, event: Event | None = None, external: bool = False) -> None:
    get_stream().wait_stream(other_stream, event)


def get_event_elapsed_time(start_event: Event, end_event: Event, synchronize: bool = True) -> float:
    """In milliseconds."""
    if not (start_event._handle and end_event._handle):
        raise Error("both events must have been recorded")
    return end_event._handle.milliseconds_since(start_event._handle)


def synchronize_event(event: Event) -> None:
    if event._handle:
        event._handle.synchronize()


def synchronize_stream(stream_or_device: Stream | DeviceLike = None) -> None:
    stream = stream_or_device if isinstance(stream_or_device, Stream) else get_stream(stream_or_device)
    with ScopedStream(stream, sync_enter=False):
        stream.device._handle.synchronize()


def synchronize_device(device: DeviceLike = None) -> None:
    """Waits for all work on a device, including that of other libraries, and raises `KernelFault` if any faulted."""
    device = get_device(device)
    if device.is_cuda and not (thread.capture and thread.capture.device is device):
        _core.synchronize_device(device._handle)


def synchronize() -> None:
    for device in get_used_devices():
        synchronize_device(device)
