"""Warp's queries and settings for allocators, for memory pools and for access between devices.

A GPU always allocates from its pool, so access to the pool and peer access are one setting.
"""

import contextlib
import enum
from collections.abc import Iterator
from typing import Any

from weft import _core
from weft._errors import ArgumentError, DeviceError, NotSupportedError
from weft._runtime.allocator import Allocator
from weft._runtime.devices import Device, DeviceLike, get_cuda_devices, get_device


class MemoryKind(enum.IntEnum):
    UNKNOWN, HOST, PINNED, CUDA_DEVICE, CUDA_MEMPOOL, CUDA_MANAGED = range(6)


def get_device_allocator(device: DeviceLike) -> Allocator:
    return get_device(device).get_allocator()


def set_device_allocator(device: DeviceLike, allocator: Allocator | None) -> None:
    """Makes `allocator` supply the elements of new arrays on `device`. `None` restores Weft's own."""
    if not (allocator is None or isinstance(allocator, Allocator)):
        raise ArgumentError(f"an allocator needs the methods allocate and deallocate, but {allocator!r} lacks them")
    get_device(device)._custom_allocator = allocator


def set_cuda_allocator(allocator: Allocator | None) -> None:
    """Calls `set_device_allocator` for every GPU."""
    if not (gpus := get_cuda_devices()):
        raise DeviceError("set_cuda_allocator needs a GPU, and none is available")
    for gpu in gpus:
        set_device_allocator(gpu, allocator)


@contextlib.contextmanager
def ScopedAllocator(device: DeviceLike, allocator: Allocator | None) -> Iterator[None]:
    device = get_device(device)
    saved = device._custom_allocator
    set_device_allocator(device, allocator)
    try:
        yield
    finally:
        device._custom_allocator = saved


def can_access(device: DeviceLike, resource: Any) -> bool:
    """Returns whether kernels on `device` can use `resource`, which is an array or a device."""
    return get_device(device).can_access(resource if isinstance(resource, (Device, str)) else resource.device)


def is_mempool_supported(device: DeviceLike) -> bool:
    return get_device(device).is_mempool_supported


def is_mempool_enabled(device: DeviceLike) -> bool:
    return get_device(device).is_mempool_enabled


def set_mempool_enabled(device: DeviceLike, enable: bool) -> None:
    if enable and not is_mempool_supported(device):
        raise NotSupportedError(f"{get_device(device)} has no memory pool to enable")


def get_mempool_used_mem_current(device: DeviceLike = None) -> int:
    return _core.get_pool_usage(get_device(device)._handle).used_bytes


def get_mempool_used_mem_high(device: DeviceLike = None) -> int:
    return _core.get_pool_usage(get_device(device)._handle).peak_bytes


def reset_mempool_used_mem_high(device: DeviceLike = None) -> None:
    _core.reset_pool_peak(get_device(device)._handle)


def get_mempool_release_threshold(device: DeviceLike = None) -> int:
    return _core.get_pool_usage(get_device(device)._handle).release_threshold


def set_mempool_release_threshold(device: DeviceLike, threshold: float) -> None:
    """Sets how many unused bytes the pool may keep. A `threshold` up to 1 is a fraction of the device's memory."""
    device = get_device(device)
    size = max(threshold, 0) * (device.total_memory if threshold <= 1 else 1)
    _core.set_pool_release_threshold(device._handle, int(min(size, 2**64 - 1)))


def is_peer_access_supported(target_device: DeviceLike, peer_device: DeviceLike) -> bool:
    return _core.is_peer_access_supported(get_device(target_device)._handle, get_device(peer_device)._handle)


def is_peer_access_enabled(target_device: DeviceLike, peer_device: DeviceLike) -> bool:
    return _core.is_peer_access_enabled(get_device(target_device)._handle, get_device(peer_device)._handle)


def set_peer_access_enabled(target_device: DeviceLike, peer_device: DeviceLike, enable: bool) -> None:
    """Allows or forbids kernels on `peer_device` to use the arrays of `target_device`."""
    if enable and not is_peer_access_supported(target_device, peer_device):
        raise NotSupportedError(f"{get_device(peer_device)} cannot access the memory of {get_device(target_device)}")
    _core.set_peer_access_enabled(get_device(target_device)._handle, get_device(peer_device)._handle, bool(enable))


is_mempool_access_supported = is_peer_access_supported
is_mempool_access_enabled = is_peer_access_enabled
set_mempool_access_enabled = set_peer_access_enabled


@contextlib.contextmanager
def ScopedMempool(device: DeviceLike, enable: bool) -> Iterator[None]:
    set_mempool_enabled(device, enable)
    yield


@contextlib.contextmanager
def ScopedPeerAccess(target_device: DeviceLike, peer_device: DeviceLike, enable: bool) -> Iterator[None]:
    was_enabled = is_peer_access_enabled(target_device, peer_device)
    set_peer_access_enabled(target_device, peer_device, enable)
    try:
        yield
    finally:
        set_peer_access_enabled(target_device, peer_device, was_enabled)


ScopedMempoolAccess = ScopedPeerAccess
