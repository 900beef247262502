"""`wp.Bvh`, `wp.Mesh` and `wp.HashGrid`, and the types of their queries."""

from __future__ import annotations

import enum
from typing import Any

from weft import _core
from weft._arrays.array import array
from weft._errors import ArgumentError
from weft._runtime.devices import DeviceLike, get_device
from weft._values.types import float32, require_concrete_dtype


class BvhConstructor(enum.IntEnum):
    """Warp's choices of construction algorithm. Weft accepts them all, and chooses by device."""

    SAH = 0
    MEDIAN = 1
    LBVH = 2
    CUBQL = -1

    @classmethod
    def from_str(cls, value: str) -> BvhConstructor:
        if value.upper() not in cls.__members__:
            raise ArgumentError(f"invalid BVH constructor '{value}'; expected sah, median, lbvh or cubql")
        return cls[value.upper()]


def _check_build_options(constructor: BvhConstructor | str | None, leaf_size: int | None = None) -> None:
    if isinstance(constructor, str):
        BvhConstructor.from_str(constructor)
    if leaf_size is not None and leaf_size < 0:
        raise ArgumentError(f"invalid leaf size {leaf_size}; expected a positive number")


def _get_handle(name: str, argument: array[Any]) -> _core.Array:
    if not isinstance(argument, array):
        raise ArgumentError(f"invalid type of '{name}': expected a wp.array, got {type(argument).__name__}")
    return argument._memory


def _get_optional_handle(name: str, argument: array[Any] | None) -> _core.Array | None:
    """As in Warp, an empty array counts as none."""
    is_absent = argument is None or (isinstance(argument, array) and argument.size == 0)
    return None if argument is None or is_absent else _get_handle(name, argument)


def is_cubql_available() -> bool:
    """Returns `False`: Weft builds its own trees, whichever constructor is named."""
    return False


class Bvh:
    """A bounding volume hierarchy over the boxes from `lowers` to `uppers`. Kernels take its `id`."""

    def __init__(
        self,
        lowers: array[Any],
        uppers: array[Any],
        constructor: BvhConstructor | str | None = None,
        groups: array[Any] | None = None,
        leaf_size: int = 1,
    ) -> None:
        _check_build_options(constructor, leaf_size)
        self._handle = _core.Bvh(
            _get_handle("lowers", lowers), _get_handle("uppers", uppers), _get_optional_handle("groups", groups)
        )
        self.id, self.device = self._handle.id, lowers.device
        self.lowers, self.uppers, self.groups = lowers, uppers, groups

    def refit(self) -> None:
        """Updates the hierarchy after the boxes have moved, keeping its topology."""
        self._handle.refit()

    def rebuild(self, constructor: BvhConstructor | str | None = None) -> None:
        """Chooses a new topology for the current boxes."""
        _check_build_options(constructor)
        self._handle.rebuild()


class Mesh:
    """A triangle mesh with three `indices` into `points` for each face. Kernels take its `id`."""

    def __init__(
        self,
        points: array[Any],
        indices: array[Any],
        velocities: array[Any] | None = None,
        support_winding_number: bool = False,
        bvh_constructor: BvhConstructor | str | None = None,
        bvh_leaf_size: int | None = None,
        groups: array[Any] | None = None,
        support_sign_normal_with_topology: bool = False,
    ) -> None:
        _check_build_options(bvh_constructor, bvh_leaf_size)
        self._handle = _core.Mesh(
            _get_handle("points", points),
            _get_handle("indices", indices),
            _get_optional_handle("velocities", velocities),
            _get_optional_handle("groups", groups),
            bool(support_winding_number),
        )
        self.id, self.device, self.groups = self._handle.id, points.device, groups
        self.support_winding_number = support_winding_number
        self.support_sign_normal_with_topology = support_sign_normal_with_topology
        self._points, self._indices, self._velocities = points, indices, velocities

    @property
    def indices(self) -> array[Any]:
        return self._indices

    @property
    def points(self) -> array[Any]:
        """Assigning an array of the same length refits the mesh."""
        return self._points

    @points.setter
    def points(self, points: array[Any]) -> None:
        self._handle.set_points(_get_handle("points", points))
        self._points = points

    @property
    def velocities(self) -> array[Any] | None:
        return self._velocities

    @velocities.setter
    def velocities(self, velocities: array[Any]) -> None:
        self._handle.set_velocities(_get_handle("velocities", velocities))
        self._velocities = velocities

    def refit(self, *, rebuild_topology: bool = False) -> None:
        """Makes searches see the current points and indices."""
        self._handle.refit()

    def rebuild(self) -> None:
        """Like `refit`, but chooses a new hierarchy, which makes queries faster after a large deformation."""
        self._handle.rebuild()


class HashGrid:
    """A grid that wraps around, for finding the neighbors of points. Kernels take its `id`."""

    def __init__(self, dim_x: int, dim_y: int, dim_z: int, device: DeviceLike = None, dtype: Any = None) -> None:
        self.device, self.dtype = get_device(device), require_concrete_dtype(dtype or float32)
        self._handle = _core.HashGrid(self.device._handle, (dim_x, dim_y, dim_z), self.dtype._type)
        self.id, self.reserved = self._handle.id, False
        self.groups: array[Any] | None = None

    def build(self, points: array[Any], radius: float, groups: array[Any] | None = None) -> None:
        """Sorts `points` into cells of width `radius`."""

        def flatten(argument: Any) -> Any:
            return argument.contiguous().flatten() if getattr(argument, "ndim", 1) > 1 else argument

        self._handle.build(
            _get_handle("points", flatten(points)), float(radius), _get_optional_handle("groups", flatten(groups))
        )
        self.groups, self.reserved = groups, True

    def reserve(self, num_points: int, with_groups: bool = False) -> None:
        """Allocates memory for `num_points` points now, so that `build` need not."""
        self._handle.reserve(num_points)
        self.reserved = True


class _KernelType:
    """The compiler knows each subclass by its name. Values exist only in kernels."""

    def __class_getitem__(cls, dtype: Any) -> Any:
        return cls


class BvhQuery(_KernelType):
    """An iterator over the boxes of a `Bvh`."""


class BvhQueryTiled(_KernelType):
    """An iterator over the boxes of a `Bvh` that a block shares."""


class HashGridQuery(_KernelType):
    """An iterator over the points of a `HashGrid`."""


class MeshQuery(_KernelType):
    """An iterator over the faces of a `Mesh`."""


class MeshQueryAABB(MeshQuery):
    """Another name for `MeshQuery`."""


class MeshQueryAABBTiled(_KernelType):
    """An iterator over the faces of a `Mesh` that a block shares."""


class MeshQueryPoint(_KernelType):
    """The result of a point query, with the fields `result`, `sign`, `face`, `u` and `v`."""


class MeshQueryRay(_KernelType):
    """The result of a ray query, with the fields `result`, `sign`, `face`, `t`, `u`, `v` and `normal`."""
