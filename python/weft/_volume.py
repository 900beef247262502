"""`wp.Volume`."""

from __future__ import annotations

import builtins
import operator
import os
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from weft import _core
from weft._arrays.array import ArrayBase, array, wrap
from weft._errors import ArgumentError
from weft._runtime.devices import Device, DeviceLike, get_device
from weft._runtime.recording import run_or_capture
from weft._values.composites import matrix, vector
from weft._values.types import Typed, dtype_from_numpy, float32, get_python_class, int32, require_concrete_dtype, uint8

# In the class, `array` is a method.
_Array: TypeAlias = array[Any]
_VoxelSize: TypeAlias = float | Sequence[float]
_CODECS = ("none", "zip", "blosc")


def _create_transform(voxel_size: _VoxelSize | None, translation: Any, transform: Any = None) -> _core.VolumeTransform:
    if (voxel_size is None) == (transform is None):
        raise ArgumentError("expected exactly one of voxel_size and transform")
    if transform is None:
        sizes = np.asarray(voxel_size, np.float32)
        if sizes.shape not in ((), (3,)) or not (np.isfinite(sizes) & (sizes > 0)).all():
            raise ArgumentError(f"invalid voxel_size {voxel_size}; expected one or three positive, finite numbers")
        transform = np.eye(3) * sizes
    linear, offset = (np.asarray(numbers, np.float32).ravel().tolist() for numbers in (transform, translation))
    if (len(linear), len(offset)) != (9, 3):
        raise ArgumentError("expected a transform of 3 x 3 numbers and a translation of 3")
    return _core.VolumeTransform(linear, offset)


def _to_typed(background: Any) -> Typed:
    if isinstance(background, Typed):
        return background
    if hasattr(background, "__len__"):
        return vector(len(background), float32)(*background)  # type: ignore[no-any-return]
    dtype: Any = (
        dtype_from_numpy(type(background))
        if isinstance(background, np.generic)
        else require_concrete_dtype(type(background))
    )
    return dtype(background)  # type: ignore[no-any-return]


def _to_points(points: _Array, mask: _Array | None, status: _Array | None, device: Device) -> _core.VolumePoints:
    if not isinstance(points, ArrayBase):
        raise ArgumentError(f"invalid volume points: expected a wp.array, got {type(points).__name__}")
    mask_handle, status_handle = (None if each is None else each._memory for each in (mask, status))
    return _core.VolumePoints(points.to(device)._memory, mask_handle, status_handle)


def _to_capacity(rebuildable: bool, *counts: int | None) -> list[int] | None:
    """`counts` are those of voxels, leaves, lower nodes and upper nodes."""
    if any(count is not None and not 0 < count < 2**31 for count in counts):
        raise ArgumentError(f"invalid volume capacities {counts}; expected None or 1 to 2**31 - 1 for each")
    return [operator.index(count or 0) for count in counts] if rebuildable or any(counts) else None


class Volume:
    """A sparse grid in NanoVDB's layout. Kernels take its `id`."""

    CLOSEST = 0
    LINEAR = 1

    REBUILD_SUCCESS = 0
    REBUILD_LEAF_CAPACITY_EXCEEDED = 1
    REBUILD_LOWER_CAPACITY_EXCEEDED = 2
    REBUILD_UPPER_CAPACITY_EXCEEDED = 4
    REBUILD_VOXEL_CAPACITY_EXCEEDED = 8
    REBUILD_INVALID_INPUT = 16

    class RebuildInfo(NamedTuple):
        kind: str | None
        max_voxel_count: int
        max_leaf_node_count: int
        max_lower_node_count: int
        max_upper_node_count: int

    class ActiveStats(NamedTuple):
        voxel_count: int
        leaf_node_count: int
        lower_node_count: int
        upper_node_count: int

    class GridInfo(NamedTuple):
        name: str
        size_in_bytes: int
        grid_index: int
        grid_count: int
        type_str: str
        translation: Any
        transform_matrix: Any

    class FeatureArrayInfo(NamedTuple):
        name: str
        ptr: int
        value_size: int
        value_count: int
        type_str: str

    def __init__(self, data: _Array, copy: bool = True) -> None:
        """`data` holds the bytes of one or more grids, without a file's header."""
        self._initialize(_core.Volume.from_buffer(data._memory.clone() if copy else data._memory))

    def _initialize(self, handle: _core.Volume, rebuild_kind: str | None = None) -> None:
        self._volume, self._info, self._rebuild_kind = handle, handle.info, rebuild_kind
        self.id, self.device = handle.id, get_device(handle.get_buffer().device)
        self.dtype: Any = self._info.value_type and get_python_class(self._info.value_type)
        self.is_index = self._info.type_name in ("Index", "OnIndex")
        self.is_rebuildable = rebuild_kind is not None

    @classmethod
    def _wrap(cls, handle: _core.Volume, rebuild_kind: str | None = None) -> Self:
        volume = cls.__new__(cls)
        volume._initialize(handle, rebuild_kind)
        return volume

    @classmethod
    def allocate_by_tiles(
        cls,
        tile_points: _Array,
        voxel_size: _VoxelSize | None = None,
        bg_value: Any = 0.0,
        translation: Any = (0.0, 0.0, 0.0),
        device: DeviceLike = None,
        transform: Any = None,
        rebuildable: bool = False,
        max_tiles: int | None = None,
        max_lower_nodes: int | None = None,
        max_upper_nodes: int | None = None,
        status: _Array | None = None,
        point_mask: _Array | None = None,
    ) -> Self:
        """Allocates the 8 x 8 x 8 tile around each point. A `bg_value` of `None` creates an index grid."""
        capacity = _to_capacity(rebuildable, None, max_tiles, max_lower_nodes, max_upper_nodes)
        points = _to_points(tile_points, point_mask, status, get_device(device))
        background = None if bg_value is None else _to_typed(bg_value)._handle
        handle = _core.Volume.from_tiles(
            points, background, _create_transform(voxel_size, translation, transform), capacity
        )
        return cls._wrap(handle, "tiles" if capacity else None)

    @classmethod
    def allocate_by_voxels(
        cls,
        voxel_points: _Array,
        voxel_size: _VoxelSize | None = None,
        translation: Any = (0.0, 0.0, 0.0),
        device: DeviceLike = None,
        transform: Any = None,
        rebuildable: bool = False,
        max_active_voxels: int | None = None,
        max_leaf_nodes: int | None = None,
        max_lower_nodes: int | None = None,
        max_upper_nodes: int | None = None,
        status: _Array | None = None,
        point_mask: _Array | None = None,
    ) -> Self:
        """Creates an index grid that numbers the voxel of each point."""
        capacity = _to_capacity(rebuildable, max_active_voxels, max_leaf_nodes, max_lower_nodes, max_upper_nodes)
        points = _to_points(voxel_points, point_mask, status, get_device(device))
        handle = _core.Volume.from_voxels(points, _create_transform(voxel_size, translation, transform), capacity)
        return cls._wrap(handle, "voxels" if capacity else None)

    @classmethod
    def allocate(
        cls,
        min: Any,
        max: Any,
        voxel_size: _VoxelSize,
        bg_value: Any = 0.0,
        translation: Any = (0.0, 0.0, 0.0),
        points_in_world_space: bool = False,
        device: DeviceLike = None,
    ) -> Self:
        """Allocates the tiles that cover the box from `min` to `max`, inclusive."""
        transform, bounds = _create_transform(voxel_size, translation), np.array([[*min], [*max]], np.float64)
        if points_in_world_space:
            bounds = np.rint((bounds - transform.translation) / transform.matrix[::4])
        if bounds.shape != (2, 3) or not ((bounds >= -(2**31)) & (bounds < 2**31)).all():
            raise ArgumentError(f"invalid volume bounds {min} and {max}; expected 3 coordinates each that fit int32")
        low, high = bounds.astype(np.int32).tolist()
        background = None if bg_value is None else _to_typed(bg_value)._handle
        return cls._wrap(_core.Volume.from_box(get_device(device)._handle, low, high, background, transform))

    @classmethod
    def load_from_numpy(
        cls,
        ndarray: np.ndarray[Any, Any],
        min_world: Any = (0.0, 0.0, 0.0),
        voxel_size: _VoxelSize = 1.0,
        bg_value: Any = 0.0,
        device: DeviceLike = None,
    ) -> Self:
        """Copies `ndarray[i, j, k]` to the voxel (i, j, k). The type of `bg_value` is that of the volume."""
        data = np.asarray(ndarray)
        if data.ndim == 4 and np.isscalar(bg_value):
            bg_value = [bg_value] * data.shape[3]
        background = _to_typed(float(bg_value) if isinstance(bg_value, np.generic) else bg_value)
        dtype: Any = type(background)
        if data.shape[3:] != dtype._value_shape or data.ndim < 3:
            raise ArgumentError(f"invalid shape {data.shape} for a volume of {dtype._type.name}")
        values: _Array = array(data.astype(dtype._scalar_type.numpy_dtype(), copy=False), dtype, device=device)
        return cls._wrap(
            _core.Volume.from_dense(values._memory, background._handle, _create_transform(voxel_size, min_world))
        )

    def to_numpy(self, min: Any = None, max: Any = None) -> np.ndarray[Any, Any]:
        """Returns the values from the voxel `min` to `max`, inclusive. They default to the active voxels' bounds."""
        low, high = (
            bound if given is None else [*given]
            for given, bound in zip((min, max), self._volume.read_bounds(), strict=True)
        )
        shape = [builtins.max(last - first + 1, 0) for first, last in zip(low, high, strict=True)]
        return wrap(self._volume.to_dense(low, shape), self.dtype).numpy()  # type: ignore[no-any-return]

    @classmethod
    def load_from_nvdb(cls, file_or_buffer: Any, device: DeviceLike = None) -> Self:
        """Decodes a .nvdb file, given as a binary file object or as its contents."""
        contents = file_or_buffer.read() if hasattr(file_or_buffer, "read") else file_or_buffer
        if isinstance(contents, (str, os.PathLike)):
            raise ArgumentError("expected a file that is open in binary mode, or its bytes")
        return cls._wrap(_core.Volume.from_nvdb(get_device(device)._handle, bytes(memoryview(contents))))

    def save_to_nvdb(self, path: Any, codec: str = "none") -> Any:
        if codec not in _CODECS:
            raise ArgumentError(f"invalid codec '{codec}'; expected none, zip or blosc")
        self._volume.save(os.fsdecode(path), _CODECS.index(codec))
        return path

    @classmethod
    def load_from_address(cls, grid_ptr: int, buffer_size: int = 0, device: DeviceLike = None) -> Self:
        """Shares the grids at `grid_ptr`. Without `buffer_size`, the buffer is the first grid."""
        if not grid_ptr:
            raise ArgumentError("the grid's address is null")
        if not buffer_size:
            header: _Array = array(ptr=grid_ptr, dtype=uint8, shape=40, device=device)
            (buffer_size,) = struct.unpack_from("<Q", header.numpy().tobytes(), 32)
        return cls(array(ptr=grid_ptr, dtype=uint8, shape=buffer_size, device=device), copy=False)

    def load_next_grid(self) -> Self | None:
        handle = self._volume.get_next_grid()
        return self._wrap(handle) if handle else None

    def rebuild(self, points: _Array, status: _Array | None = None, point_mask: _Array | None = None) -> _Array | None:
        """Replaces the topology within the reserved capacity, and resets the values. Returns `status`."""
        source = _to_points(points, point_mask, status, self.device)
        run_or_capture(lambda: self._volume.rebuild(source), self.device)
        return status

    def get_rebuild_info(self) -> RebuildInfo:
        return self.RebuildInfo(self._rebuild_kind, *(self._info.capacity if self.is_rebuildable else (0, 0, 0, 0)))

    def get_active_stats(self) -> ActiveStats:
        return self.ActiveStats(*self._volume.read_active_counts())

    def get_voxel_count(self) -> int:
        """Returns the number of voxels, or their capacity if the volume is rebuildable."""
        return self._info.capacity[0]

    def get_tile_count(self) -> int:
        """Returns the number of tiles, or their capacity if the volume is rebuildable."""
        return self._info.capacity[1]

    def get_tiles(self, out: _Array | None = None) -> _Array:
        """Returns the coordinates of each tile's first voxel."""
        tiles = array(dtype=int32, shape=(self.get_tile_count(), 3), device=self.device) if out is None else out
        run_or_capture(lambda: self._volume.write_tiles(tiles._memory), self.device)
        return tiles

    def get_voxels(self, out: _Array | None = None) -> _Array:
        """Returns the coordinates of each voxel, in the order of `wp.volume_lookup_index`."""
        voxels = array(dtype=int32, shape=(self.get_voxel_count(), 3), device=self.device) if out is None else out
        run_or_capture(lambda: self._volume.write_voxels(voxels._memory), self.device)
        return voxels

    def get_voxel_size(self) -> tuple[float, ...]:
        return tuple(self._info.voxel_size)

    def get_grid_info(self) -> GridInfo:
        info = self._info
        translation = vector(3, float32)(*info.transform.translation)
        linear = matrix((3, 3), float32)(*info.transform.matrix)
        return self.GridInfo(
            info.name, info.byte_count, info.grid_index, info.grid_count, info.type_name, translation, linear
        )

    def get_feature_array_count(self) -> int:
        return len(self._info.features)

    def _get_feature(self, index: int) -> _core.VolumeFeature:
        if not 0 <= index < self.get_feature_array_count():
            raise ArgumentError(
                f"invalid feature index {index}; the volume has {self.get_feature_array_count()} features"
            )
        return self._info.features[index]

    def get_feature_array_info(self, feature_index: int) -> FeatureArrayInfo:
        feature = self._get_feature(feature_index)
        data = wrap(feature.buffer, uint8)
        count = data.size // (feature.value_size or 1)
        return self.FeatureArrayInfo(feature.name, data.ptr, feature.value_size, count, feature.type_name)

    def feature_array(self, feature_index: int, dtype: Any = None) -> _Array:
        """Returns a view of an array that is stored with the grid."""
        feature = self._get_feature(feature_index)
        element = require_concrete_dtype(
            dtype or (get_python_class(feature.value_type) if feature.value_type else uint8)
        )
        data, size = wrap(feature.buffer, uint8), element._type.size
        if data.size % size or (size != feature.value_size and 1 not in (size, feature.value_size)):
            raise ArgumentError(f"cannot view values of {feature.value_size} bytes as {element._type.name}")
        # The deleter keeps the buffer alive.
        return array(ptr=data.ptr, dtype=element, shape=data.size // size, device=self.device, deleter=lambda *_: data)

    def array(self) -> _Array:
        """Returns the bytes of this grid and of those that follow it."""
        return wrap(self._volume.get_buffer(), uint8)  # type: ignore[no-any-return]
