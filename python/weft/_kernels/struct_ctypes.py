"""A struct as a `ctypes.Structure` with the layout that a kernel receives.

The structure is a copy, so changing it does not change the struct.
"""

import ctypes
import functools
from typing import Any

from weft import _core
from weft._arrays.array import ArrayType, array
from weft._arrays.descriptor import array_t, make_descriptor
from weft._errors import ArgumentError
from weft._values.types import Kind


@functools.lru_cache(maxsize=256)
def get_structure_class(dtype: Any) -> Any:
    if isinstance(dtype, ArrayType):
        return array_t
    if dtype._type.kind != Kind.STRUCT:
        return dtype if issubclass(dtype, ctypes.Array) else getattr(dtype, "_type_", ctypes.c_uint64)
    fields = [(name, get_structure_class(field)) for name, field in dtype._fields.items()]
    return type(dtype.__name__, (ctypes.Structure,), {"_fields_": fields})


def make_structure(value: Any, dtype: Any) -> Any:
    structure_class = get_structure_class(dtype)
    if isinstance(dtype, ArrayType):
        return make_descriptor(value._handle if isinstance(value, array) else None)
    if dtype._type.kind == Kind.STRUCT:
        fields = {name: make_structure(getattr(value, name, 0), field) for name, field in dtype._fields.items()}
        structure = structure_class(**fields)
        # ctypes copies the fields, without the arrays that they keep alive.
        structure._sources = fields
        return structure
    return structure_class.from_buffer_copy(
        value._handle.to_bytes() if hasattr(value, "_handle") else dtype(value)._handle.to_bytes()
    )


def read_structure(structure: Any, dtype: Any, original: Any = None) -> Any:
    """The reverse of `make_structure`. `original` is what that returned, if `structure` is a field of another."""
    if isinstance(dtype, ArrayType):
        structure._source = getattr(original, "_source", None)
        return structure if structure.data else None
    if ctypes.sizeof(structure) != ctypes.sizeof(get_structure_class(dtype)):
        raise ArgumentError(f"the ctypes structure {type(structure).__name__} is not laid out as {dtype._type.name}")
    if dtype._type.kind != Kind.STRUCT:
        return dtype._of(_core.Value.from_bytes(dtype._type, structure))
    sources, layout = getattr(original or structure, "_sources", {}), get_structure_class(dtype)
    fields = {
        name: read_structure(
            get_structure_class(field).from_buffer(structure, getattr(layout, name).offset), field, sources.get(name)
        )
        for name, field in dtype._fields.items()
    }
    return dtype(**fields)
