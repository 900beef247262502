"""Allocation of raw device memory, for libraries that manage their own pools."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from weft import _core
from weft._values.types import uint64


@runtime_checkable
class Allocator(Protocol):
    def allocate(self, size_in_bytes: int) -> int: ...
    def deallocate(self, ptr: int, size_in_bytes: int) -> None: ...


class DeviceAllocator:
    """Returns addresses of zeroed memory, which stays allocated until `deallocate`."""

    def __init__(self, allocate_zeros: Callable[[_core.Type, int], _core.Array]) -> None:
        self._allocate_zeros = allocate_zeros
        self._allocations: dict[int, _core.Array] = {}

    def allocate(self, size_in_bytes: int) -> int:
        memory = self._allocate_zeros(uint64._type, size_in_bytes // 8 + 1)
        self._allocations[memory.address] = memory
        return memory.address

    def deallocate(self, ptr: int, size_in_bytes: int) -> None:
        del self._allocations[ptr]
