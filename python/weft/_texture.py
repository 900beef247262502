"""`wp.Texture1D`, `wp.Texture2D` and `wp.Texture3D`."""

from __future__ import annotations

import enum
import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from weft import _core
from weft._arrays.array import ArrayBase, array, copy, wrap
from weft._errors import ArgumentError, NotSupportedError
from weft._runtime.devices import DeviceLike, get_device
from weft._values.composites import vector
from weft._values.types import ScalarBase, Typed, classes, int32, require_concrete_dtype, uint64


class TextureFilterMode(enum.IntEnum):
    CLOSEST = 0
    LINEAR = 1


class TextureAddressMode(enum.IntEnum):
    """What coordinates outside a texture read. `BORDER` reads zeros."""

    WRAP = 0
    CLAMP = 1
    MIRROR = 2
    BORDER = 3


_Data = np.ndarray[Any, Any] | array[Any]
_AddressModes = TextureAddressMode | Sequence[TextureAddressMode]
_textures_by_id: weakref.WeakValueDictionary[int, Texture] = weakref.WeakValueDictionary()


def _view_texels(data: _Data, ndim: int) -> Any:
    """Returns `data` as an array with `ndim` axes. A further axis becomes the channels of its elements."""
    if not isinstance(data, (np.ndarray, ArrayBase)):
        raise ArgumentError(f"invalid texture data: expected a NumPy array or a wp.array, got {type(data).__name__}")
    texels: Any = data if isinstance(data, ArrayBase) else array(np.ascontiguousarray(data), device="cpu", copy=False)
    if texels.ndim == ndim + 1 and issubclass(texels.dtype, ScalarBase) and texels.shape[-1] in (1, 2, 4):
        texels, channel_count = texels.contiguous(), texels.shape[-1]
        return (
            texels.reshape(texels.shape[:-1])
            if channel_count == 1
            else texels.view(vector(channel_count, texels.dtype))
        )
    if texels.ndim != ndim:
        raise ArgumentError(
            f"invalid texture data of shape {texels.shape}; expected {ndim} axes and 1, 2 or 4 channels"
        )
    return texels


def _describe_texels(texels: Any) -> dict[str, Any]:
    sizes = dict(zip(("width", "height", "depth"), (*reversed(texels.shape), 1, 1), strict=False))
    return sizes | {"num_channels": texels.dtype._length_, "dtype": texels.dtype._scalar_type}


class Texture(Typed):
    """The base of the texture classes. `data` has the shape (depth, height, width, channels), less the unused axes."""

    _fields: ClassVar[dict[str, Any]]
    ndim: ClassVar[int]
    width: int
    height: int
    depth: int
    num_channels: int
    dtype: Any

    def __init_subclass__(cls) -> None:
        if "ndim" in vars(cls):
            cls._type = _core.Texture.get_type(cls.ndim)
            cls._fields = {"id": uint64} | dict.fromkeys(("width", "height", "depth")[: cls.ndim], int32)
            classes[cls._type] = cls

    def _create(
        self,
        data: _Data | None,
        sizes: dict[str, Any],
        filter_modes: tuple[TextureFilterMode | None, TextureFilterMode | None],
        address_mode: _AddressModes,
        axis_modes: Sequence[TextureAddressMode | None],
        normalized_coords: bool,
        num_mip_levels: int,
        device: DeviceLike,
        cuda_array: int,
    ) -> None:
        if cuda_array:
            raise NotSupportedError("Weft samples textures in software, so it cannot wrap a CUDA array")
        self.device = get_device(device)
        sizes["dtype"] = sizes["dtype"] and require_concrete_dtype(sizes["dtype"])
        if data is None:
            scalar, channel_count = require_concrete_dtype(sizes["dtype"]), sizes["num_channels"]
            shape = [sizes[name] for name in ("depth", "height", "width")[-self.ndim :]]
            data = array(dtype=scalar, shape=(*shape, channel_count), device=self.device)
        texels = _view_texels(data, self.ndim)
        for name, actual in _describe_texels(texels).items():
            if sizes.get(name) and sizes[name] != actual:
                raise ArgumentError(f"the texture's {name} is {sizes[name]}, but that of its data is {actual}")
            setattr(self, name, actual)

        defaults = [*address_mode] if isinstance(address_mode, Sequence) else [address_mode] * self.ndim
        defaults += [TextureAddressMode.CLAMP] * 3
        modes = [
            TextureAddressMode(default if mode is None else mode)
            for mode, default in zip((*axis_modes, None, None), defaults[:3], strict=False)
        ]
        self.address_mode_u, self.address_mode_v, self.address_mode_w = modes
        self.normalized_coords = bool(normalized_coords)
        texel_filter, mip_filter = (None if mode is None else int(TextureFilterMode(mode)) for mode in filter_modes)
        self._texture = _core.Texture.create(
            texels.to(self.device)._memory,
            texel_filter,
            mip_filter,
            [*map(int, modes)],
            self.normalized_coords,
            num_mip_levels,
        )
        self.filter_mode = TextureFilterMode(self._texture.filter)
        self.mip_filter_mode = TextureFilterMode(self._texture.mip_filter)
        self.num_mip_levels = self._texture.mip_level_count
        self.is_mipmapped = self.num_mip_levels > 1
        self.id, self._value = self._texture.id, self._texture.get_value()
        self._texels = wrap(self._texture.get_texels(0), texels.dtype)
        _textures_by_id[self.id] = self

    @property
    def _handle(self) -> _core.Value:
        return self._value

    @classmethod
    def _of(cls, handle: _core.Value) -> Any:
        """Returns the texture that `handle` refers to, or `None` if it no longer exists."""
        return _textures_by_id.get(handle.field("id").numbers()[0])

    @classmethod
    def numpy_dtype(cls) -> np.dtype[Any]:
        return np.dtype([(name, field.numpy_dtype()) for name, field in cls._fields.items()], align=True)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copies of a struct share its textures."""
        return self

    def _match_texels(self, other: _Data | Texture) -> Any:
        if self.is_mipmapped or getattr(other, "is_mipmapped", False):
            raise ArgumentError("a texture with mipmaps cannot be copied to or from")
        texels = other._texels if isinstance(other, Texture) else _view_texels(other, self.ndim)
        if texels.shape != self._texels.shape or texels.dtype._type != self._texels.dtype._type:
            raise ArgumentError(f"the texture holds {self._texels!r}, which does not match {texels!r}")
        return texels

    def copy_from(self, src: _Data | Texture) -> None:
        copy(self._texels, self._match_texels(src))

    def copy_to(self, dst: _Data | Texture) -> None:
        is_writable = (
            (dst.flags.c_contiguous and dst.flags.writeable)
            if isinstance(dst, np.ndarray)
            else getattr(dst, "is_contiguous", True)
        )
        if not is_writable:
            raise ArgumentError("the destination of a texture copy must be contiguous and writable")
        copy(self._match_texels(dst), self._texels)


class Texture1D(Texture):
    ndim = 1

    def __init__(
        self,
        data: _Data | None = None,
        width: int = 0,
        num_channels: int = 0,
        dtype: Any = None,
        filter_mode: TextureFilterMode | None = None,
        address_mode: _AddressModes = TextureAddressMode.CLAMP,
        address_mode_u: TextureAddressMode | None = None,
        normalized_coords: bool = True,
        num_mip_levels: int = 1,
        mip_filter_mode: TextureFilterMode | None = None,
        device: DeviceLike = None,
        surface_access: bool = False,
        cuda_array: int = 0,
    ) -> None:
        sizes = {"width": width, "num_channels": num_channels, "dtype": dtype}
        filters, axis_modes = (filter_mode, mip_filter_mode), [address_mode_u]
        self._create(
            data, sizes, filters, address_mode, axis_modes, normalized_coords, num_mip_levels, device, cuda_array
        )


class Texture2D(Texture):
    ndim = 2

    def __init__(
        self,
        data: _Data | None = None,
        width: int = 0,
        height: int = 0,
        num_channels: int = 0,
        dtype: Any = None,
        filter_mode: TextureFilterMode | None = None,
        address_mode: _AddressModes = TextureAddressMode.CLAMP,
        address_mode_u: TextureAddressMode | None = None,
        address_mode_v: TextureAddressMode | None = None,
        normalized_coords: bool = True,
        num_mip_levels: int = 1,
        mip_filter_mode: TextureFilterMode | None = None,
        device: DeviceLike = None,
        surface_access: bool = False,
        cuda_array: int = 0,
    ) -> None:
        sizes = {"width": width, "height": height, "num_channels": num_channels, "dtype": dtype}
        filters, axis_modes = (filter_mode, mip_filter_mode), [address_mode_u, address_mode_v]
        self._create(
            data, sizes, filters, address_mode, axis_modes, normalized_coords, num_mip_levels, device, cuda_array
        )


class Texture3D(Texture):
    ndim = 3

    def __init__(
        self,
        data: _Data | None = None,
        width: int = 0,
        height: int = 0,
        depth: int = 0,
        num_channels: int = 0,
        dtype: Any = None,
        filter_mode: TextureFilterMode | None = None,
        address_mode: _AddressModes = TextureAddressMode.CLAMP,
        address_mode_u: TextureAddressMode | None = None,
        address_mode_v: TextureAddressMode | None = None,
        address_mode_w: TextureAddressMode | None = None,
        normalized_coords: bool = True,
        num_mip_levels: int = 1,
        mip_filter_mode: TextureFilterMode | None = None,
        device: DeviceLike = None,
        surface_access: bool = False,
        cuda_array: int = 0,
    ) -> None:
        sizes = {"width": width, "height": height, "depth": depth, "num_channels": num_channels, "dtype": dtype}
        filters, axis_modes = (filter_mode, mip_filter_mode), [address_mode_u, address_mode_v, address_mode_w]
        self._create(
            data, sizes, filters, address_mode, axis_modes, normalized_coords, num_mip_levels, device, cuda_array
        )
