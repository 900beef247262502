"""Arrays that reach their elements through indices, or that keep them in buckets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from weft import _core
from weft._arrays.array import ArrayBase, ArrayKind, ArrayType, Element, array
from weft._errors import ArgumentError
from weft._runtime.devices import Device, get_device
from weft._values.composites import matrix, quaternion, vector
from weft._values.types import dtype_from_numpy, require_concrete_dtype, type_repr


def _index(made: Any, base: ArrayBase[Any], indices: Any) -> None:
    picks = list(indices) if isinstance(indices, (list, tuple)) else [] if indices is None else [indices]
    if not all(each is None or isinstance(each, array) for each in picks):
        raise ArgumentError("indices are a wp.array of int32, or a list with such an array or None for each axis")
    made._initialize(
        _core.Array.indexed(base._memory, [None if each is None else each._memory for each in picks]), base.dtype
    )
    made.indices = picks + [None] * (base.ndim - len(picks))


class indexedarray(ArrayBase[Element]):
    """The elements of `data` that `indices` pick: an array of int32, or `None` for all, along each axis."""

    indices: list[array[Any] | None]

    def __init__(
        self, data: array[Element] | None = None, indices: Any = None, dtype: Any = None, ndim: int | None = None
    ) -> None:
        self.data = data
        if data is None:
            self._initialize_null(dtype or Any, ndim)
        elif dtype and require_concrete_dtype(dtype)._type != data.dtype._type:
            raise ArgumentError(f"the data holds {type_repr(data.dtype)}, not {type_repr(dtype)}")
        else:
            _index(self, data, indices)


def _fabric_element(description: Sequence[Any], name: str) -> Any:
    is_usable, code, count, _, role = description
    if not is_usable or role in ("text", "path"):
        raise ArgumentError(f"the attribute '{name}' does not hold numbers")
    scalar = dtype_from_numpy(np.bool_ if code == "b" else code)
    if count == 1:
        return scalar
    if role in ("matrix", "transform", "frame"):
        if math.isqrt(count) ** 2 != count:
            raise ArgumentError(f"the attribute '{name}' is a matrix of {count} components, which is not square")
        return matrix((math.isqrt(count),) * 2, scalar)
    return quaternion(scalar) if role == "quat" and count == 4 else vector(count, scalar)


def _bucket_of_arrays(device: Device, dtype: Any, table: int, lengths: int, count: int, owner: object) -> _core.Array:
    """`table` and `lengths` are the addresses of `count` pointers and of as many sizes."""
    columns: Iterable[array[Any]] = (
        array(ptr=at, dtype=dtype_from_numpy(np.uint64), shape=count, device=device) for at in (table, lengths)
    )
    rows = zip(*(column.numpy().tolist() for column in columns), strict=True)
    inner = ArrayType(ArrayKind.array, dtype, 1)._type
    arrays = [device._handle.wrap(address, dtype._type, length, (), owner) for address, length in rows]
    return device._handle.array_of(inner, [_core.Value.of_array(each) for each in arrays])


class fabricarray(ArrayBase[Element]):
    """The attribute `attrib` of an object with `__fabric_arrays_interface__`, or of that dictionary, in place."""

    def __init__(self, data: Any = None, attrib: str | None = None, dtype: Any = Any, ndim: int | None = None) -> None:
        if data is None:
            # In Warp, a second axis means that each element is an array.
            self._initialize_null(*((ArrayType(ArrayKind.array, dtype, 1), 1) if ndim == 2 else (dtype, ndim)))
            return
        about = data if isinstance(data, dict) else getattr(data, "__fabric_arrays_interface__", None)
        if not about or about.get("version") != 1:
            raise ArgumentError("a fabric array needs version 1 of __fabric_arrays_interface__")
        if attrib not in about["attribs"]:
            raise ArgumentError(f"no attribute is called {attrib!r}; there are {', '.join(about['attribs'])}")
        device, attribute = get_device(about["device"]), about["attribs"][attrib]
        element = _fabric_element(attribute["type"], str(attrib))
        if dtype is not Any:
            if require_concrete_dtype(dtype)._type.size != element._type.size:
                raise ArgumentError(f"the attribute '{attrib}' holds {type_repr(element)}, not {type_repr(dtype)}")
            element = require_concrete_dtype(dtype)
        self.access = attribute["access"]
        extents = list(zip(attribute["pointers"], attribute["counts"], strict=True)) or [(0, 0)]
        if attribute["type"][3]:
            tables = zip(extents, attribute["array_lengths"] or [0], strict=True)
            buckets = [_bucket_of_arrays(device, element, at, lengths, count, data) for (at, count), lengths in tables]
            element = ArrayType(ArrayKind.array, element, 1)
        else:
            buckets = [device._handle.wrap(at, element._type, count, (), data) for at, count in extents]
        self._initialize(_core.Array.fabric(buckets), element)

    def __getitem__(self, indices: array[Any]) -> indexedfabricarray[Element]:
        return indexedfabricarray(self, indices)


class indexedfabricarray(ArrayBase[Element]):
    """The elements of a fabric array that an array of int32 picks."""

    def __init__(
        self, fa: fabricarray[Element] | None = None, indices: Any = None, dtype: Any = None, ndim: int | None = None
    ) -> None:
        self.fa = fa
        if fa is None:
            self._initialize_null(*((ArrayType(ArrayKind.array, dtype, 1), 1) if ndim == 2 else (dtype or Any, ndim)))
        else:
            _index(self, fa, indices)


class _OfArrays:
    """`wp.fabricarrayarray` and `wp.indexedfabricarrayarray`, which are only annotations."""

    def __init__(self, kind: ArrayKind) -> None:
        self._kind = kind

    def __getitem__(self, dtype: Any) -> ArrayType:
        return ArrayType(self._kind, ArrayType(ArrayKind.array, dtype, 1), 1)

    def __call__(self, dtype: Any = Any) -> ArrayType:
        return self[dtype]


fabricarrayarray = _OfArrays(ArrayKind.fabricarray)
indexedfabricarrayarray = _OfArrays(ArrayKind.indexedfabricarray)
