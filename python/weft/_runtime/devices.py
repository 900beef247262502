"""Devices and the default device."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, ClassVar, TypeAlias, cast

from weft import _core
from weft._errors import ArgumentError, DeviceError, DeviceNotFoundError
from weft._runtime.allocator import Allocator, DeviceAllocator
from weft._runtime.cuda_libraries import add_nvrtc_wheels
from weft._runtime.recording import process, thread

add_nvrtc_wheels()


class Device:
    """The CPU or a GPU. There is one object for each, which `get_device` returns."""

    # `Stream`, which is defined above this module in the import order.
    _stream_class: ClassVar[type]

    # Warp's description of a device, with the values for the CPU.
    arch = sm_count = max_shared_memory_per_block = 0
    is_primary = is_uva = is_ipc_supported = is_cubin_supported = False
    is_managed_memory_supported = is_concurrent_managed_access_supported = is_cpu_gpu_atomic_supported = False
    is_cpu_memory_access_from_gpu_supported = is_gpu_memory_access_from_cpu_supported = False
    uuid: str | None = None
    pci_bus_id: str | None = None
    context: int | None = None
    # Weft makes a device's context current for each call, so there is nothing to guard.
    context_guard = contextlib.nullcontext()
    _custom_allocator: Allocator | None = None

    def __init__(self, handle: _core.Device) -> None:
        self._handle = handle
        self.alias = self.name = handle.name
        self.is_cpu = self.alias == "cpu"
        self.is_cuda = not self.is_cpu
        self.ordinal = int(self.alias.partition(":")[2] or -1)
        self.is_mempool_supported = self.is_mempool_enabled = self.is_cuda
        if self.is_cuda:
            properties = _core.get_gpu_properties(handle)
            self.name, self.arch = properties.name, properties.architecture
            self.sm_count = properties.multiprocessor_count
            self.max_shared_memory_per_block = properties.max_shared_bytes
            self.is_primary = self.is_uva = self.is_cubin_supported = True

    @functools.cached_property
    def _default_stream(self) -> Any:
        return self._stream_class(self, cuda_stream=0)

    @property
    def stream(self) -> Any:
        """The one that this thread's work goes to."""
        return thread.streams.get(self) or self._default_stream

    @stream.setter
    def stream(self, stream: Any) -> None:
        self.set_stream(stream)

    def set_stream(self, stream: Any, sync: bool = True) -> None:
        if stream.device is not self:
            raise ArgumentError(f"a stream of {stream.device} cannot serve {self}")
        if sync and stream is not self.stream:
            stream.wait_stream(self.stream)
        thread.streams[self] = stream
        _core.use_streams([each._handle for each in thread.streams.values() if each._handle])

    @property
    def has_context(self) -> bool:
        return self.is_cuda

    has_stream = has_context

    @functools.cached_property
    def null_stream(self) -> Any:
        return self._stream_class(self, cuda_stream=0) if self.is_cuda else None

    @property
    def total_memory(self) -> int:
        if self.is_cuda:
            return _core.get_gpu_properties(self._handle).memory_bytes
        return self._query_host_memory("SC_PHYS_PAGES")

    @property
    def free_memory(self) -> int:
        return _core.get_free_memory(self._handle) if self.is_cuda else self._query_host_memory("SC_AVPHYS_PAGES")

    def _query_host_memory(self, name: str) -> int:
        return os.sysconf(name) * os.sysconf("SC_PAGE_SIZE")

    def get_allocator(self, pinned: bool = False) -> Allocator:
        return self.pinned_allocator if pinned and self.is_cpu else self._custom_allocator or self.default_allocator

    @functools.cached_property
    def default_allocator(self) -> DeviceAllocator:
        return DeviceAllocator(self._handle.zeros)

    @functools.cached_property
    def pinned_allocator(self) -> DeviceAllocator:
        return (
            DeviceAllocator(get_device("cuda")._handle.pinned_zeros) if is_cuda_available() else self.default_allocator
        )

    def can_access(self, other: DeviceLike) -> bool:
        owner = get_device(other)
        return owner is self or _core.is_peer_access_enabled(owner._handle, self._handle)

    def make_current(self) -> None:
        """Does nothing: Weft makes a device's context current for each call."""

    @property
    def is_capturing(self) -> bool:
        return thread.capture is not None or (self.is_cuda and _core.is_stream_capturing(self._handle))

    @property
    def captures(self) -> dict[Any, Any]:
        """The `Graph` that this thread is capturing on the device, under its stream."""
        graph = thread.capture
        return {graph._stream: graph} if graph and graph.device is self else {}

    def __eq__(self, other: object) -> bool:
        return other is self or other == self.alias or (other == "cuda" and self.is_cuda and get_device("cuda") is self)

    def __hash__(self) -> int:
        return hash(self.alias)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_device, (self.alias,)

    def __str__(self) -> str:
        return self.alias

    def __repr__(self) -> str:
        return repr(self.alias)


DeviceLike: TypeAlias = Device | str | None


_devices: dict[str, Device] = {}


def get_device(ident: DeviceLike = None) -> Device:
    """`cpu`, `cuda`, `cuda:N`, or the default device."""
    if ident is None:
        process.default_device = process.default_device or get_preferred_device()
        return cast(Device, process.default_device)
    if isinstance(ident, Device):
        return ident
    if not isinstance(ident, str):
        raise ArgumentError(f"expected a device or its name, got {ident!r}")
    if ident == "cuda" and process.default_device and process.default_device.is_cuda:
        return cast(Device, process.default_device)
    if ident not in _devices:
        try:
            handle = _core.Device(ident)
        except DeviceError as error:
            raise DeviceNotFoundError(*error.args) from None
        return _devices.setdefault(handle.name, Device(handle))
    return _devices[ident]


def set_device(ident: DeviceLike) -> None:
    process.default_device = get_device(ident)


def get_devices() -> list[Device]:
    return [get_device(handle.name) for handle in _core.available_devices()]


def get_used_devices() -> list[Device]:
    return list(_devices.values())


def get_cuda_devices() -> list[Device]:
    return get_devices()[1:]


def get_cuda_device(ordinal: int | None = None) -> Device:
    return get_device("cuda" if ordinal is None else f"cuda:{ordinal}")


def get_cuda_device_count() -> int:
    return len(get_cuda_devices())


def get_preferred_device() -> Device:
    return get_device("cuda:0" if is_cuda_available() else "cpu")


def is_cpu_available() -> bool:
    return True


def is_cuda_available() -> bool:
    return get_cuda_device_count() > 0


def is_device_available(device: DeviceLike) -> bool:
    return device in get_devices()


class ScopedDevice:
    """Makes a device the default for a `with` block."""

    def __init__(self, device: DeviceLike) -> None:
        self.device = get_device(device)

    def __enter__(self) -> Device:
        self._saved, process.default_device = process.default_device, self.device
        return self.device

    def __exit__(self, *_: object) -> None:
        process.default_device = self._saved
