"""`wp.array`, and what it shares with indexed and fabric arrays."""

from __future__ import annotations

import builtins
import ctypes
import enum
import functools
import math
import operator
import typing
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np

from weft import _core
from weft._arrays.allocation import (
    ForeignMemory,
    allocate,
    infer_shape,
    reinterpret,
    without_grad,
)
from weft._arrays.descriptor import array_t, make_descriptor
from weft._arrays.host_data import from_data
from weft._arrays.tensor import interface, numpy_view
from weft._errors import ArgumentError, ArrayIndexError, NotSupportedError
from weft._runtime.cuda_libraries import LEGACY_STREAM
from weft._runtime.devices import Device, DeviceLike, get_device
from weft._runtime.memory import MemoryKind
from weft._runtime.recording import process, run_or_capture, run_without_tape, thread
from weft._runtime.streams import ScopedStream, Stream
from weft._values.conversion import as_value
from weft._values.types import (
    Kind,
    Numeric,
    Pattern,
    Typed,
    as_dtype,
    bfloat16,
    require_concrete_dtype,
    type_repr,
    unwrap_literal,
)

ShapeLike: TypeAlias = int | Sequence[int]
Element = TypeVar("Element")


class ArrayKind(enum.IntEnum):
    """As `weft::ArrayKind`, under the names of the classes."""

    array, indexedarray, fabricarray, indexedfabricarray = range(4)


class ArrayType(Pattern):
    """The annotation `wp.array[dtype]`, or one of its relatives."""

    def __new__(cls, kind: ArrayKind, dtype: Any, ndim: Any) -> Any:
        return object.__new__(_ANNOTATION_CLASSES[kind])

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.kind, self.dtype, self.ndim

    def __init__(self, kind: ArrayKind, dtype: Any, ndim: Any) -> None:
        self.kind, self.ndim = kind, ndim
        self.dtype: Any = get_array_type(dtype) or as_dtype(dtype)
        super().__init__(kind.name, self.dtype, ndim)

    @functools.cached_property
    def _type(self) -> _core.Type:
        element = self.dtype if isinstance(self.dtype, ArrayType) else require_concrete_dtype(self.dtype)
        return _core.Type.array(element._type, self.ndim, self.kind)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return ArrayBase._classes[self.kind](*arguments, **{"dtype": self.dtype, "ndim": self.ndim} | keywords)

    @property
    def _concrete_cls(self) -> type:
        return ArrayBase._classes[self.kind]

    def __repr__(self) -> str:
        element = f"wp.{type_repr(self.dtype)}" if hasattr(self.dtype, "_scalar_type") else type_repr(self.dtype)
        return f"wp.{self.name}{f'{self.ndim}d' if self.ndim in (2, 3, 4) else ''}[{element}]"


# Libraries recognize array annotations by the names of Warp's classes.
class _ArrayAnnotation(ArrayType): ...


class _IndexedArrayAnnotation(ArrayType): ...


class _FabricArrayAnnotation(ArrayType): ...


class _IndexedFabricArrayAnnotation(ArrayType): ...


_ANNOTATION_CLASSES = (_ArrayAnnotation, _IndexedArrayAnnotation, _FabricArrayAnnotation, _IndexedFabricArrayAnnotation)


def get_array_type(annotation: Any) -> ArrayType | None:
    """Understands `wp.array[T]`, `wp.array(dtype=T)` and a bare `wp.array`."""
    if isinstance(annotation, type) and issubclass(annotation, ArrayBase):
        return annotation.__class_getitem__(Any)  # type: ignore[no-any-return]
    if isinstance(annotation, ArrayBase) and annotation._handle is None:
        return ArrayType(annotation._kind, annotation.dtype, annotation.ndim)
    return annotation if isinstance(annotation, ArrayType) else None


class ArrayBase(Generic[Element]):
    """Elements in a device's memory. One that was made with no data is null, and serves as an annotation."""

    _classes: ClassVar[dict[int, type[ArrayBase[Any]]]] = {}
    _kind: ClassVar[ArrayKind] = ArrayKind.array
    # What `wp.array2d` and its like fix.
    _rank: ClassVar[int | None] = None

    _handle: _core.Array | None = None
    _grad: Self | None = None
    # The array that this one is a view of, or `None`.
    _root: ArrayBase[Any] | None = None
    dtype: Any
    shape: tuple[int, ...]
    device: Device
    pinned = False

    def __init_subclass__(cls) -> None:
        if cls.__name__ in ArrayKind.__members__ and cls.__module__.startswith("weft."):
            cls._kind = ArrayKind[cls.__name__]
            cls._classes[cls._kind] = cls

    def __class_getitem__(cls, subscripts: Any) -> Any:
        return _subscript_array_class(typing.cast(Any, cls), subscripts)

    def _initialize(self, handle: _core.Array, dtype: Any) -> None:
        self._handle, self.dtype, self.shape, self.device = handle, dtype, handle.shape, get_device(handle.device)

    def _initialize_null(self, dtype: Any, ndim: Any) -> None:
        self.dtype = get_array_type(dtype) or as_dtype(dtype)
        self._null_rank = ndim or self._rank or 1
        self.shape = (0,) * self._null_rank if isinstance(self._null_rank, int) else ()
        self.device = None  # type: ignore[assignment]

    @property
    def _memory(self) -> _core.Array:
        if self._handle is None:
            raise ArgumentError("the array has no data: it was made from a type alone")
        return self._handle

    @property
    def ndim(self) -> int:
        return len(self.shape) if self._handle else self._null_rank

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return self._handle is not None and self._handle.is_contiguous

    @property
    def requires_grad(self) -> bool:
        return self._handle is not None and self._handle.has_grad

    @requires_grad.setter
    def requires_grad(self, enabled: bool) -> None:
        if enabled:
            self._handle = self._memory.with_zero_grad()
        elif self.requires_grad:
            self._handle, self._grad = without_grad(self._memory), None

    @property
    def grad(self) -> Any:
        """An array of the same kind and shape, or `None`."""
        if self._grad is None and self.requires_grad:
            self._grad = wrap(self._memory.grad(), self.dtype)
        return self._grad

    @grad.setter
    def grad(self, grad: Self | None) -> None:
        if grad is None:
            self.requires_grad = False
        else:
            self._handle, self._grad = self._memory.with_grad(grad._memory), grad

    def zero_(self) -> None:
        if self.size:
            run_or_capture(self._memory.zero, self.device)

    def fill_(self, value: Any) -> None:
        if type(value) is int and value == 0:
            self.zero_()
        elif self.size:
            element = as_value(value, self.dtype)._handle
            if process.active_recorder_count:
                fill = functools.partial(self._memory.fill, element)
                self._write_constants(lambda: run_or_capture(fill, self.device))
            else:
                self._memory.fill(element)

    def assign(self, src: Any) -> None:
        """Copies from an array, or from anything that `wp.array` takes."""
        if isinstance(src, ArrayBase):
            copy(self, src)
        else:
            self._write_constants(functools.partial(copy, self, array(src, self.dtype, device="cpu")))

    def _write_constants(self, write: Callable[[], object]) -> None:
        """Calls `write`. Before a tape has used the array, that sets an input, whose gradient must not be cleared."""
        if not thread.tape or thread.tape._has_used(self):
            write()
        else:
            run_without_tape(write)

    def _make_view(self, handle: _core.Array, dtype: Any) -> array[Any]:
        view: array[Any] = object.__new__(array)
        view._handle, view.dtype, view.shape, view.device = handle, dtype, handle.shape, self.device
        view._root = self if self._root is None else self._root
        return view

    def contiguous(self) -> array[Element]:
        return self if isinstance(self, array) and self.is_contiguous else clone(self)

    def to(self, device: DeviceLike, requires_grad: bool | None = None) -> Any:
        """The array itself if it is on the device, and otherwise a copy."""
        return self if get_device(device) is self.device else clone(self, device, requires_grad)

    def numpy(self) -> np.ndarray[Any, Any]:
        """The same memory if the array is plain and on the CPU, and otherwise a copy."""
        if self._handle is None:
            return np.empty(self.shape, require_concrete_dtype(self.dtype).numpy_dtype())
        handle = self._handle
        if self.device.is_cuda:
            # The legacy stream follows every blocking stream.
            _core.wait_for_native_stream(self.device._handle, LEGACY_STREAM)
        if not (self.device.is_cpu and isinstance(self, array)):
            handle = _core.Device("cpu").zeros(self.dtype._type, self.shape)
            handle.copy_from(self._handle)
        return numpy_view(handle, self.dtype)

    def list(self) -> builtins.list[Any]:
        """The elements in row-major order."""
        if members := self._handle and self._handle.members():
            return [self.dtype._of(member) for member in members]
        data, of = self.numpy().tobytes(), self.dtype._type
        starts = range(0, len(data), of.size)
        return [self.dtype._of(_core.Value.from_bytes(of, data[start : start + of.size])) for start in starts]

    if typing.TYPE_CHECKING:
        # The element-wise operators, which `weft._kernels.map` installs.
        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = typing.cast(Any, 0)
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __neg__ = __pos__ = typing.cast(Any, 0)

    def __len__(self) -> int:
        return self.shape[0]

    def __copy__(self) -> Self:
        """Another object for the same elements."""
        alias = object.__new__(type(self))
        vars(alias).update(vars(self), _root=self if self._root is None else self._root)
        return alias

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return clone(self) if self._handle else self

    def __str__(self) -> str:
        return str(self.numpy()) if self._handle else repr(self)

    def __repr__(self) -> str:
        extent = f"shape={self.shape}" if self._handle else f"ndim={self.ndim}"
        return f"{self._kind.name}({extent}, dtype={type_repr(self.dtype)})"


@functools.lru_cache(maxsize=512)
def _subscript_array_class(cls: Any, subscripts: Any) -> Any:
    dtype, ndim = subscripts if isinstance(subscripts, tuple) else (subscripts, cls._rank or 1)
    return cls if dtype is Element else ArrayType(cls._kind, dtype, unwrap_literal(ndim))


def wrap(handle: _core.Array, dtype: Any) -> Any:
    made = object.__new__(ArrayBase._classes[handle.kind])
    made._initialize(handle, dtype)
    return made


class array(ArrayBase[Element]):
    """A strided array of one to four axes.

    It is made from `data`, which is copied unless `copy` is false; over the memory at `ptr`; or as zeros of a `shape`.
    """

    _foreign_memory: ForeignMemory | None = None

    def __init__(
        self,
        data: Any = None,
        dtype: Any = Any,
        shape: ShapeLike | None = None,
        strides: Sequence[int] | None = None,
        ptr: int | None = None,
        capacity: int | None = None,
        device: DeviceLike = None,
        pinned: bool = False,
        copy: bool = True,
        deleter: Callable[[int, int], object] | None = None,
        ndim: int | None = None,
        grad: array[Element] | None = None,
        requires_grad: bool = False,
        retain_grad: bool = False,
    ) -> None:
        if retain_grad:
            self.retain_grad = True
        if data is None and shape is None:
            if ptr is not None:
                raise ArgumentError("an array over a pointer needs a shape")
            self._initialize_null(dtype, ndim)
            return
        if data is not None and ptr is not None:
            raise ArgumentError("an array takes data or ptr, not both")
        if data is not None:
            handle, dtype = from_data(data, dtype, shape, device, copy, pinned)
            device = get_device(handle.device)
        elif ptr is not None and shape is not None:
            dtype = require_concrete_dtype(dtype)
            self._foreign_memory = owner = ForeignMemory(ptr, capacity or 0, None)
            handle = (device := get_device(device))._handle.wrap(ptr, dtype._type, shape, strides or (), owner)
        else:
            dtype = require_concrete_dtype(dtype)
            handle = allocate(dtype, shape, device := get_device(device), pinned, strides)
        self._handle, self.dtype, self.shape, self.device, self.pinned = handle, dtype, handle.shape, device, pinned
        if deleter and ptr is not None:
            self.deleter = deleter
        if grad is not None:
            self.grad = grad
        elif requires_grad:
            self._handle = handle.with_zero_grad()

    @property
    def ptr(self) -> int | None:
        return (self._handle.address or None) if self._handle else None

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._handle.strides if self._handle else self.shape

    @property
    def capacity(self) -> int:
        """The size in bytes of the memory that the elements span."""
        if self._foreign_memory and self._foreign_memory.capacity:
            return self._foreign_memory.capacity
        return -operator.sub(*self._handle.byte_span) if self._handle else 0

    @property
    def deleter(self) -> Callable[[int, int], object] | None:
        """The function that frees the memory of an array that was constructed from `ptr`."""
        return self._foreign_memory.deleter if self._foreign_memory else None

    @deleter.setter
    def deleter(self, deleter: Callable[[int, int], object] | None) -> None:
        if self._foreign_memory:
            self._foreign_memory.capacity, self._foreign_memory.deleter = self.capacity, deleter
        elif deleter:
            raise ArgumentError("only an array that was constructed from ptr can have a deleter")

    @property
    def _ref(self) -> object:
        """Programs written for Warp assign the owner of the memory at `ptr` here. Views then keep it alive too."""
        return vars(self._foreign_memory or self).get("_owner")

    @_ref.setter
    def _ref(self, owner: object) -> None:
        vars(self._foreign_memory or self)["_owner"] = owner

    @property
    def is_transposed(self) -> bool:
        strides = [abs(stride) for stride, extent in zip(self.strides, self.shape, strict=True) if extent > 1]
        return strides != sorted(strides, reverse=True)

    @property
    def memory_kind(self) -> MemoryKind:
        if self._handle is None:
            return MemoryKind.UNKNOWN
        return MemoryKind.CUDA_DEVICE if self.device.is_cuda else MemoryKind.PINNED if self.pinned else MemoryKind.HOST

    def cptr(self) -> Any:
        """Returns a ctypes pointer to the first element."""
        if not (self.is_contiguous and self.device.is_cpu):
            raise ArgumentError("cptr() needs a contiguous array on the CPU")
        return ctypes.cast(self.ptr or 0, ctypes.POINTER(get_ctype(self.dtype)))

    def __ctype__(self) -> array_t:
        return make_descriptor(self._handle)

    @property
    def retain_grad(self) -> bool:
        return False

    @retain_grad.setter
    def retain_grad(self, enabled: bool) -> None:
        if enabled:
            raise NotSupportedError("Weft does not have retain_grad: a backward pass uses up the gradients of outputs")

    def ipc_handle(self) -> bytes:
        raise NotSupportedError("Weft does not have Warp's array.ipc_handle")

    def __getitem__(self, key: Any) -> Any:
        """A view by integers and slices, or an `indexedarray` if any index is an array of int32."""
        handle, axis, is_indexed = self._memory, 0, False
        picks: list[ArrayBase[Any] | None] = []
        keys = key if isinstance(key, tuple) else (key,)
        shape = handle.shape
        if len(keys) > len(shape):
            raise ArrayIndexError(f"{len(keys)} indices for an array with {len(shape)} axes")
        for position, each in enumerate(keys):
            if type(each) is slice:
                start, stop, step = each.start, each.stop, each.step
                handle = handle.slice(
                    axis,
                    None if start is None else operator.index(start),
                    None if stop is None else operator.index(stop),
                    1 if step is None else operator.index(step),
                )
                picks.append(None)
            elif isinstance(each, ArrayBase):
                picks.append(each)
                is_indexed = True
            else:
                if axis == 0 and position == len(shape) - 1:
                    raise ArgumentError(
                        "outside a kernel, an array gives views and not elements: use numpy() or list()"
                    )
                if not -shape[position] <= (index := operator.index(each)) < shape[position]:
                    raise ArrayIndexError(f"index {each} is out of range for an extent of {shape[position]}")
                handle = handle.at(axis, index)
                continue
            axis += 1
        view = self._make_view(handle, self.dtype)
        return self._classes[ArrayKind.indexedarray](view, picks) if is_indexed else view  # type: ignore[call-arg]

    def __setitem__(self, key: Any, value: Any) -> None:
        raise ArgumentError("only a kernel can set an array's element: use assign() or fill_() on a view")

    def reshape(self, shape: ShapeLike) -> array[Element]:
        """A view of a contiguous array. One extent may be -1."""
        return self._make_view(self._memory.reshaped(infer_shape(shape, self.size)), self.dtype)

    def flatten(self) -> array[Element]:
        return self.reshape(-1)

    def transpose(self, axes: Sequence[int] | None = None) -> array[Element]:
        """A view with its axes in this order, or reversed."""
        order = [*range(self.ndim)]
        requested = order[::-1] if axes is None else [axis + self.ndim if axis < 0 else axis for axis in axes]
        if sorted(requested) != order:
            raise ArgumentError(f"{axes} is not an order of {self.ndim} axes")
        handle = self._memory
        for index, axis in enumerate(requested):
            found = order.index(axis)
            handle = handle.transposed(index, found)
            order[index], order[found] = axis, order[index]
        return self._make_view(handle, self.dtype)

    def view(self, dtype: Any) -> array[Any]:
        """The same memory as elements of the same size, or with components turned into trailing axes, or back."""
        to: type[Typed] = require_concrete_dtype(dtype)
        return self._make_view(reinterpret(self._memory, self.dtype, to), to)

    def mark_read(self) -> None:
        """Does nothing: a tape knows what each launch reads and writes."""

    mark_write = mark_init = mark_read

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if not (self._handle and self.device.is_cpu) or getattr(self.dtype, "_scalar_type", None) is bfloat16:
            raise AttributeError("only a CPU array with data that is not bfloat16 has __array_interface__")
        description = interface(self._handle, self.dtype)
        if self.dtype._type.kind == Kind.STRUCT:
            description["descr"] = self.dtype.numpy_dtype().descr
        return description

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """NumPy calls this where `__array_interface__` is absent."""
        if self._handle and self.device.is_cuda:
            raise ArgumentError("NumPy cannot share a GPU's memory; copy the array with numpy()")
        view = self.numpy()
        return view.astype(dtype or view.dtype, copy=bool(copy))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not (self._handle and self.device.is_cuda):
            raise AttributeError("only an array with data on a GPU has __cuda_array_interface__")
        return interface(self._handle, self.dtype) | {"stream": self.device.stream.cuda_stream or LEGACY_STREAM}

    def __dlpack__(
        self,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"an array on {self.device} cannot be exported to the DLPack device {dl_device}")
        exported = self._memory.clone() if copy else self._memory
        # -1 says that the consumer orders its own work.
        if self.device.is_cuda and stream != -1:
            _core.make_native_stream_wait(self.device._handle, stream or LEGACY_STREAM)
        return exported.to_dlpack(bool(max_version and max_version[0] >= 1))

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0) if self.device.is_cpu else (2, self.device.ordinal)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._handle is None:
            return functools.partial(array, dtype=self.dtype, ndim=self.ndim), ()
        keywords: dict[str, Any] = {"device": self.device, "requires_grad": self.requires_grad}
        return functools.partial(array, **keywords), (self.numpy(), self.dtype, self.shape)


def get_ctype(dtype: Any) -> Any:
    """Returns the ctypes class that has the memory layout of `dtype`."""
    dtype = require_concrete_dtype(dtype)
    if issubclass(dtype, ctypes.Array):
        return dtype
    return np.ctypeslib.as_ctypes_type(dtype.numpy_dtype()) if dtype._type.kind == Kind.STRUCT else dtype._type_


def make_ranked_class(base: type[ArrayBase[Any]], rank: int) -> Any:
    """`wp.array2d` and its like, which differ from their base only as annotations."""
    return type(f"{base.__name__}{rank}d", (base,), {"_rank": rank, "__module__": "weft"})


def clone(
    src: ArrayBase[Any],
    device: DeviceLike = None,
    requires_grad: bool | None = None,
    pinned: bool | None = None,
    retain_grad: bool = False,
) -> array[Any]:
    """A contiguous copy."""
    made: array[Any] = array(
        None,
        src.dtype,
        src.shape,
        device=device or src.device,
        pinned=src.pinned if pinned is None else pinned,
        requires_grad=src.requires_grad if requires_grad is None else requires_grad,
        retain_grad=retain_grad,
    )
    if src._memory.members() and made.device is src.device:
        made._handle = src._memory.clone()
    else:
        copy(made, src)
    return made


def _get_flat_range(whole: ArrayBase[Any], offset: int, count: int, role: str) -> _core.Array:
    handle, size, is_flat = whole._memory, whole.size, len(whole.shape) == 1
    if not (isinstance(whole, array) and (is_flat or handle.is_contiguous)):
        raise ArgumentError(f"the {role} is not contiguous, so it can be copied only whole, with the same shape")
    if offset < 0 or count < 0 or offset + count > size:
        raise ArgumentError(f"the {role} has {size} elements, so {count} cannot be copied at offset {offset}")
    return (handle if is_flat else handle.reshaped(size)).slice(0, offset, offset + count, 1)


def _has_same_components(first: Any, second: Any) -> bool:
    """Returns whether two numeric types differ only in their kind, such as vector or quaternion, or in signedness.

    A bool counts as a byte.
    """
    if not (issubclass(first, Numeric) and issubclass(second, Numeric)) or first._length_ != second._length_:
        return False
    names = {each._scalar_type.__name__.removeprefix("u") for each in (first, second)}
    return len(names) == 1 or names == {"bool", "int8"}


def copy(
    dest: ArrayBase[Any],
    src: ArrayBase[Any],
    dest_offset: int = 0,
    src_offset: int = 0,
    count: int = 0,
    stream: Stream | None = None,
) -> None:
    """Copies `count` elements, or all of `src`, between arrays of any kinds on any devices."""
    if not (isinstance(dest, ArrayBase) and isinstance(src, ArrayBase)):
        raise ArgumentError(f"wp.copy takes two arrays, not {type(dest).__name__} and {type(src).__name__}")
    source_size = src.size
    count = count or source_size - src_offset
    if count == 0:
        return
    if thread.tape:
        thread.tape._add_copy(dest, src)
    if dest.dtype is not src.dtype and dest.dtype._type != src.dtype._type:
        if not (isinstance(src, array) and _has_same_components(dest.dtype, src.dtype)):
            raise ArgumentError(f"cannot copy {type_repr(src.dtype)} to {type_repr(dest.dtype)}")
        src = src.view(dest.dtype)
    if dest_offset or src_offset or count != source_size or dest.shape != src.shape:
        target = _get_flat_range(dest, dest_offset, count, "destination")
        source = _get_flat_range(src, src_offset, count, "source")
    else:
        target, source = dest._memory, src._memory
    if not (stream or process.active_recorder_count):
        target.copy_from(source)
        return
    with ScopedStream(stream, sync_enter=False):
        run_or_capture(functools.partial(target.copy_from, source), dest.device if dest.device is src.device else None)
