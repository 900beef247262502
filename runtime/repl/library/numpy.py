"""The common part of NumPy, over the arrays of runtime/repl/numpy. `_ndarray_fill` is the method `fill`."""

import builtins
import math
from typing import Any

import _native
import warp as wp

# Types.

bool_ = _native.make_data_type(wp.bool, True)
int8, uint8 = _native.make_data_type(wp.int8, True), _native.make_data_type(wp.uint8, True)
int16, uint16 = _native.make_data_type(wp.int16, True), _native.make_data_type(wp.uint16, True)
int32, uint32 = _native.make_data_type(wp.int32, True), _native.make_data_type(wp.uint32, True)
int64, uint64 = _native.make_data_type(wp.int64, True), _native.make_data_type(wp.uint64, True)
float16, float32 = _native.make_data_type(wp.float16, True), _native.make_data_type(wp.float32, True)
float64 = double = _native.make_data_type(wp.float64, True)
intp = int64
newaxis = None


class _TypeCheck:
    """A class for `isinstance`."""

    def __init__(self, name: str, check: Any) -> None:
        self.__name__, self.__instancecheck__ = name, check

    def __repr__(self) -> str:
        return f"<class 'numpy.{self.__name__}'>"


def _is_scalar_of_type(scalar_type: Any, value: Any) -> Any:
    return _native.get_ndarray_kind(value) == "scalar" and value.dtype == scalar_type


def _make_scalar_class(name: str, kinds: str) -> Any:
    return _TypeCheck(name, lambda value: _native.get_ndarray_kind(value) == "scalar" and value.dtype.kind in kinds)


ndarray: Any = _TypeCheck("ndarray", lambda value: _native.get_ndarray_kind(value) == "array")
floating, integer = _make_scalar_class("floating", "f"), _make_scalar_class("integer", "iu")


def dtype(name: Any) -> Any:
    if isinstance(name, str):
        prefix = {"f": "float", "i": "int", "u": "uint"}.get(name.lstrip("<")[:1]) if name[-1:].isdigit() else None
        name = f"{prefix}{8 * int(name[-1])}" if prefix and len(name.lstrip("<")) == 2 else name
        name = {"float": float, "int": int}.get(name) or getattr(wp, name)
    return _native.make_data_type(float64 if name is float or name is None else int64 if name is int else name, False)


_to_dtype = dtype

# Creation.


def zeros(shape: Any, dtype: Any = None) -> Any:
    return _native.allocate_ndarray(shape, _to_dtype(dtype))


def empty(shape: Any, dtype: Any = None) -> Any:
    return zeros(shape, dtype)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = zeros(shape, dtype or asarray(fill_value).dtype)
    result[...] = fill_value
    return result


def ones(shape: Any, dtype: Any = None) -> Any:
    return full(shape, 1.0, dtype)


def asarray(a: Any, dtype: Any = None) -> Any:
    result = _native.convert_to_ndarray(a)
    if dtype is None or _to_dtype(dtype) == result.dtype:
        return result
    converted = full(result.shape, result, dtype)
    is_narrowed = isinstance(a, (int, list, tuple)) and result.dtype.kind == "i" and converted.dtype.kind in "iu"
    if is_narrowed and not array_equal(converted, result):
        raise OverflowError(f"Python integer {result[converted != result][0]} out of bounds for {converted.dtype}")
    return converted


def array(object: Any, dtype: Any = None, copy: Any = True) -> Any:
    source = asarray(object, dtype)
    return full(source.shape, source) if copy else source


def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    result = atleast_1d(asarray(a, dtype))
    return result if _native.is_contiguous(result) else array(result)


def copy(a: Any) -> Any:
    return array(a)


def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    return full(shape(a), fill_value, dtype or asarray(a).dtype)


def zeros_like(a: Any, dtype: Any = None) -> Any:
    return zeros(shape(a), dtype or asarray(a).dtype)


def ones_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 1, dtype)


empty_like = zeros_like


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    count = builtins.max(math.ceil((stop - start) / step), 0)
    first, second = array([start, start + step], dtype or array([start, stop, step]).dtype)
    return asarray(first + asarray(cumsum(ones(count, int64)) - 1, first.dtype) * (second - first))


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None
) -> Any:
    start, stop = asarray(start, float64), asarray(stop, float64)
    step = (stop - start) / builtins.max(num - endpoint, 1)
    result = arange(num).reshape(num, *[1] * step.ndim) * step + start
    if endpoint and num > 1:
        result[-1] = stop
    result = asarray(floor(result) if _to_dtype(dtype).kind in "iu" else result, dtype)
    return (result, step) if retstep else result


def logspace(start: Any, stop: Any, num: int = 50) -> Any:
    return power(10.0, linspace(start, stop, num))


def eye(N: int, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    return asarray(arange(N)[:, None] + k == arange(N if M is None else M), _to_dtype(dtype))


def identity(n: int, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


def diag(v: Any, k: int = 0) -> Any:
    v = asarray(v)
    count = len(v) if v.ndim == 1 else builtins.min(v.shape[0] - builtins.max(-k, 0), v.shape[1] - builtins.max(k, 0))
    positions = arange(count) + builtins.max(-k, 0), arange(count) + builtins.max(k, 0)
    if v.ndim == 2:
        return v[positions]
    result = zeros((count + builtins.abs(k),) * 2, v.dtype)
    result[positions] = v
    return result


def tril(m: Any, k: int = 0) -> Any:
    return where(arange(shape(m)[-2])[:, None] + k >= arange(shape(m)[-1]), m, zeros((), asarray(m).dtype))


def triu(m: Any, k: int = 0) -> Any:
    return tril(swapaxes(m, -1, -2), -k).swapaxes(-1, -2).copy()


def meshgrid(*xi: Any, indexing: str = "xy") -> Any:
    axes = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        axes[:2] = 1, 0
    extents = [len(xi[axis]) for axis in axes]
    shapes = [[-1 if other == axis else 1 for other in range(len(xi))] for axis in axes]
    return tuple([full(extents, reshape(values, own)) for values, own in zip(xi, shapes)])


def indices(dimensions: Any, dtype: Any = int) -> Any:
    return array(meshgrid(*[arange(extent) for extent in dimensions], indexing="ij"), dtype)


# Shapes.


def shape(a: Any) -> Any:
    return asarray(a).shape


def ndim(a: Any) -> Any:
    return asarray(a).ndim


def size(a: Any) -> Any:
    return asarray(a).size


def _normalize_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for array of dimension {rank}")
    return int(axis) % rank


def _resolve_shape(count: int, given: Any) -> Any:
    """`given` holds either extents or one sequence of them. An extent of -1 is inferred from `count`."""
    extents = [int(each) for each in (given[0] if len(given) == 1 and isinstance(given[0], (list, tuple)) else given)]
    known = math.prod([extent for extent in extents if extent != -1])
    resolved = [count // known if extent == -1 and known else extent for extent in extents]
    if math.prod(resolved) != count or builtins.min([0, *resolved]) < 0:
        raise ValueError(f"cannot reshape array of size {count} into shape {tuple(extents)}")
    return resolved


def reshape(a: Any, *shape: Any) -> Any:
    a = asarray(a)
    return _native.restride(a if _native.is_contiguous(a) else array(a), _resolve_shape(a.size, shape), None)


def ravel(a: Any) -> Any:
    return reshape(a, -1)


def transpose(a: Any, *axes: Any) -> Any:
    a = asarray(a)
    given = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes
    order = [_normalize_axis(axis, a.ndim) for axis in given] if given else list(range(a.ndim))[::-1]
    if sorted(order) != list(range(a.ndim)):
        raise ValueError(f"the axes {tuple(order)} are not a permutation of {a.ndim} axes")
    return _native.restride(a, [a.shape[axis] for axis in order], [a.strides[axis] for axis in order])


def moveaxis(a: Any, source: int, destination: int) -> Any:
    order = list(range(ndim(a)))
    order.insert(_normalize_axis(destination, len(order)), order.pop(_normalize_axis(source, len(order))))
    return transpose(a, order)


def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(ndim(a)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(a, order)


def _select(a: Any, axis: int, index: Any) -> Any:
    return asarray(a)[(*[slice(None)] * _normalize_axis(axis, ndim(a)), index)]


def expand_dims(a: Any, axis: int) -> Any:
    return moveaxis(asarray(a)[None], 0, axis)


def squeeze(a: Any, axis: Any = None) -> Any:
    kept = [
        extent for index, extent in enumerate(shape(a)) if (extent != 1 if axis is None else index != axis % ndim(a))
    ]
    return reshape(a, kept)


def atleast_1d(a: Any) -> Any:
    return asarray(a) if ndim(a) else asarray(a)[None]


def atleast_2d(a: Any) -> Any:
    return asarray(a) if ndim(a) > 1 else atleast_1d(a)[None]


broadcast_to = _native.broadcast


def _broadcast_shapes(arrays: Any) -> Any:
    rank = builtins.max([each.ndim for each in arrays])
    padded = [(1,) * (rank - each.ndim) + each.shape for each in arrays]
    return tuple([0 if 0 in extents else builtins.max(extents) for extents in zip(*padded)])


def _get_result_type(values: Any) -> Any:
    total = None
    for value in values:
        sample = value if _is_python_number(value) else zeros(1, asarray(value).dtype)
        total = sample if total is None else add(total, sample)
    return asarray(total).dtype


def promote_types(type1: Any, type2: Any) -> Any:
    return _get_result_type([zeros(1, type1), zeros(1, type2)])


def _is_python_number(value: Any) -> Any:
    return isinstance(value, (int, float)) and not _native.get_ndarray_kind(value)


def concatenate(arrays: Any, axis: Any = 0, dtype: Any = None) -> Any:
    parts = [asarray(each) if axis is not None else ravel(each) for each in arrays]
    if not parts:
        raise ValueError("need at least one array to concatenate")
    axis = _normalize_axis(axis or 0, parts[0].ndim)
    before, after = parts[0].shape[:axis], parts[0].shape[axis + 1 :]
    for part in parts:
        if part.ndim != parts[0].ndim or (part.shape[:axis], part.shape[axis + 1 :]) != (before, after):
            raise ValueError(f"cannot concatenate arrays of shapes {parts[0].shape} and {part.shape} along axis {axis}")
    extent = builtins.sum([part.shape[axis] for part in parts])
    result, start = zeros((*before, extent, *after), dtype or _get_result_type(parts)), 0
    for part in parts:
        _select(result, axis, slice(start, start + part.shape[axis]))[...] = part
        start += part.shape[axis]
    return result


def stack(arrays: Any, axis: int = 0, dtype: Any = None) -> Any:
    return concatenate([expand_dims(each, axis) for each in arrays], axis, dtype)


def vstack(arrays: Any) -> Any:
    return concatenate([atleast_2d(each) for each in arrays])


def hstack(arrays: Any) -> Any:
    return concatenate([atleast_1d(each) for each in arrays], 0 if ndim(arrays[0]) < 2 else 1)


def column_stack(arrays: Any) -> Any:
    return concatenate([each if ndim(each) > 1 else reshape(each, -1, 1) for each in arrays], 1)


def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate([arr, values], axis)


def tile(a: Any, reps: Any) -> Any:
    counts = [int(count) for count in atleast_1d(reps)]
    result = reshape(a, [1] * (len(counts) - ndim(a)) + list(shape(a)))
    for axis, count in enumerate([1] * (result.ndim - len(counts)) + counts):
        result = take(result, arange(count * result.shape[axis]) % result.shape[axis], axis)
    return result


def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a, axis = (ravel(a), 0) if axis is None else (asarray(a), axis)
    if ndim(repeats) == 0:
        return take(a, arange(a.shape[axis] * repeats) // repeats, axis)
    return take(a, array([index for index, count in enumerate(repeats) for _ in range(count)], int64), axis)


def flip(m: Any, axis: Any = None) -> Any:
    return asarray(m)[(slice(None, None, -1),) * ndim(m)] if axis is None else _select(m, axis, slice(None, None, -1))


def flipud(m: Any) -> Any:
    return flip(m, 0)


def fliplr(m: Any) -> Any:
    return flip(m, 1)


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(ravel(a), shift, 0).reshape(shape(a))
    for distance, each in zip(broadcast_to(shift, size(axis)), atleast_1d(axis)):
        a = take(a, (arange(shape(a)[each]) - distance) % shape(a)[each], each)
    return a


# Indexing with arrays.


def _resolve_indices(a: Any, index: Any) -> Any:
    """Returns a view of the axes that arrays do not index, a byte offset for each point that they select, and the
    axis of the result at which the shape of those points starts."""
    items: list[Any] = []
    for item in index if isinstance(index, tuple) else [index]:
        if item is None or item is ... or isinstance(item, slice):
            items.append(item)
        else:
            items += nonzero(item) if asarray(item).dtype.kind == "b" else [asarray(item)]
    is_array = [isinstance(item, ndarray) for item in items]
    view = a[tuple([slice(None) if flag else item for item, flag in zip(items, is_array)])]
    skipped_count = a.ndim - len([item for item in items if item is not None and item is not ...])
    axis, offsets, indexed_axes = 0, zeros((), int64), []
    for item, flag in zip(items, is_array):
        if flag:
            extent = view.shape[axis]
            if item.size and item.dtype.kind not in "iu":
                raise IndexError("arrays used as indices must be of integer (or boolean) type")
            item = asarray(item, int64)
            for bound in (item.min(), item.max()) if item.size else ():
                if not -extent <= bound < extent:
                    raise IndexError(f"index {bound} is out of bounds for axis {axis} with size {extent}")
            offsets = offsets + item % extent * view.strides[axis]
            indexed_axes.append(axis)
        axis += skipped_count if item is ... else 1
    first = is_array.index(True)
    are_adjacent = builtins.all(is_array[first : first + len(indexed_axes)])
    others = [axis for axis in range(view.ndim) if axis not in indexed_axes]
    rest = _native.restride(view, [view.shape[axis] for axis in others], [view.strides[axis] for axis in others])
    return rest, asarray(offsets), indexed_axes[0] if are_adjacent else 0


def _require_mask_shape(a: Any, index: Any) -> None:
    if isinstance(index, ndarray) and index.dtype.kind == "b" and index.shape != a.shape[: index.ndim]:
        raise IndexError(f"a boolean index of shape {index.shape} does not match an array of shape {a.shape}")


def _move_leading_axes(a: Any, count: int, position: int) -> Any:
    return transpose(a, [*range(count, count + position), *range(count), *range(count + position, a.ndim)])


def _get_indexed(a: Any, index: Any) -> Any:
    _require_mask_shape(a, index)
    view, offsets, position = _resolve_indices(a, index)
    result = zeros(offsets.shape + view.shape, a.dtype)
    _native.gather(view, offsets, result)
    return array(_move_leading_axes(result, offsets.ndim, position)) if position else result


def _set_indexed(a: Any, index: Any, value: Any) -> None:
    _require_mask_shape(a, index)
    view, offsets, position = _resolve_indices(a, index)
    values = zeros(offsets.shape + view.shape, a.dtype)
    _move_leading_axes(values, offsets.ndim, position)[...] = value
    _native.scatter(view, offsets, values)


def take(a: Any, indices: Any, axis: Any = None) -> Any:
    return ravel(a)[indices] if axis is None else _select(a, axis, indices)


def flatnonzero(a: Any) -> Any:
    is_zero = ravel(a) == 0
    return argsort(is_zero)[: is_zero.size - sum(is_zero)]


def unravel_index(indices: Any, shape: Any) -> Any:
    return tuple([floor_divide(indices, math.prod(shape[axis + 1 :])) % extent for axis, extent in enumerate(shape)])


def nonzero(a: Any) -> Any:
    return unravel_index(flatnonzero(a), shape(a))


def argwhere(a: Any) -> Any:
    return column_stack(nonzero(a))


def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return nonzero(condition)
    extents = _broadcast_shapes([asarray(each) for each in (condition, *choices)])
    both = stack([full(extents, choice, _get_result_type(choices)) for choice in choices]).ravel()
    count = both.size // 2
    return both[arange(count) + count * (broadcast_to(condition, extents).ravel() == 0)].reshape(extents)


def argsort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    a, axis = (ravel(a), 0) if axis is None else (a, axis)
    return moveaxis(_native.argsort_last_axis(moveaxis(a, axis, -1)), -1, axis)


def sort(a: Any, axis: Any = -1) -> Any:
    a, axis = (ravel(a), 0) if axis is None else (a, axis)
    rows = moveaxis(a, axis, -1)
    starts = arange(0, rows.size, rows.shape[-1] or 1).reshape(*rows.shape[:-1], -1)
    return moveaxis(rows.ravel()[argsort(rows) + starts], -1, axis)


def unique(ar: Any, return_counts: bool = False) -> Any:
    ordered = sort(ar, None)
    starts = flatnonzero(concatenate([ones(builtins.min(ordered.size, 1), bool), ordered[1:] != ordered[:-1]]))
    return (ordered[starts], diff(append(starts, ordered.size))) if return_counts else ordered[starts]


def bincount(x: Any, minlength: int = 0) -> Any:
    values, counts = unique(x, True)
    result = zeros(builtins.max([minlength, *(values[-1:] + 1)]), int64)
    result[values] = counts
    return result


# Element-wise functions.

add = _native.make_ufunc("add")
subtract = _native.make_ufunc("subtract")
multiply = _native.make_ufunc("multiply")
divide = _native.make_ufunc("divide")
floor_divide = _native.make_ufunc("floor_divide")
mod = _native.make_ufunc("mod")
power = _native.make_ufunc("power")
bitwise_and = _native.make_ufunc("bitwise_and")
bitwise_or = _native.make_ufunc("bitwise_or")
bitwise_xor = _native.make_ufunc("bitwise_xor")
equal = _native.make_ufunc("equal")
not_equal = _native.make_ufunc("not_equal")
less = _native.make_ufunc("less")
greater = _native.make_ufunc("greater")
minimum = _native.make_ufunc("minimum")
maximum = _native.make_ufunc("maximum")
arctan2 = _native.make_ufunc("arctan2")
hypot = _native.make_ufunc("hypot")
negative = _native.make_ufunc("negative")
absolute = _native.make_ufunc("absolute")
sign = _native.make_ufunc("sign")
floor = _native.make_ufunc("floor")
ceil = _native.make_ufunc("ceil")
trunc = _native.make_ufunc("trunc")
rint = _native.make_ufunc("rint")
sqrt = _native.make_ufunc("sqrt")
cbrt = _native.make_ufunc("cbrt")
exp = _native.make_ufunc("exp")
expm1 = _native.make_ufunc("expm1")
log = _native.make_ufunc("log")
log2 = _native.make_ufunc("log2")
log10 = _native.make_ufunc("log10")
log1p = _native.make_ufunc("log1p")
sin = _native.make_ufunc("sin")
cos = _native.make_ufunc("cos")
tan = _native.make_ufunc("tan")
arcsin = _native.make_ufunc("arcsin")
arccos = _native.make_ufunc("arccos")
arctan = _native.make_ufunc("arctan")
sinh = _native.make_ufunc("sinh")
cosh = _native.make_ufunc("cosh")
tanh = _native.make_ufunc("tanh")
abs, remainder = absolute, mod


def square(x: Any) -> Any:
    return multiply(x, x)


def radians(x: Any) -> Any:
    return multiply(x, math.pi / 180)


def degrees(x: Any) -> Any:
    return multiply(x, 180 / math.pi)


deg2rad, rad2deg = radians, degrees


def isnan(x: Any) -> Any:
    return not_equal(x, x)


def isinf(x: Any) -> Any:
    return absolute(x) == math.inf


def isfinite(x: Any) -> Any:
    return absolute(x) < math.inf


def logical_not(x: Any) -> Any:
    return equal(x, 0)


def logical_and(x1: Any, x2: Any) -> Any:
    return not_equal(x1, 0) & not_equal(x2, 0)


def logical_or(x1: Any, x2: Any) -> Any:
    return not_equal(x1, 0) | not_equal(x2, 0)


def clip(a: Any, min: Any = None, max: Any = None) -> Any:
    a = a if min is None else maximum(asarray(a), min)
    return a if max is None else minimum(asarray(a), max)


def round(a: Any, decimals: int = 0) -> Any:
    a = asarray(a)
    if a.dtype.kind != "f" and decimals >= 0:
        return a + 0
    scale = 10.0 ** builtins.abs(decimals)
    return (rint(a * scale) / scale if decimals >= 0 else rint(a / scale) * scale).astype(a.dtype)


around = round


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    is_near = (absolute(subtract(a, b)) <= atol + rtol * absolute(b)) & isfinite(b)
    return is_near | equal(a, b) | (isnan(a) & isnan(b) & equal_nan)


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: Any, a2: Any) -> bool:
    return shape(a1) == shape(a2) and bool(all(equal(a1, a2)))


def diff(a: Any, axis: int = -1) -> Any:
    return _select(a, axis, slice(1, None)) - _select(a, axis, slice(-1))


# Reductions.


def _reduce(name: str, a: Any, axis: Any, dtype: Any, keepdims: bool, identity: Any = None) -> Any:
    a = asarray(a)
    given = range(a.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    axes = sorted([_normalize_axis(each, a.ndim) for each in given])
    others = [each for each in range(a.ndim) if each not in axes]
    outer = [a.shape[each] for each in others]
    rows = transpose(a, others + axes)
    rows = rows if len(axes) == 1 else rows.reshape(*outer, math.prod([a.shape[each] for each in axes]))
    result = zeros((*outer, 1), dtype or a.dtype)
    if rows.shape[-1] == 0 and identity is None:
        raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
    if rows.shape[-1] == 0:
        result[...] = identity
    else:
        # NumPy sums pairwise only along the axis whose stride is the smallest.
        is_innermost = builtins.all([builtins.abs(rows.strides[-1]) <= builtins.abs(stride) for stride in rows.strides])
        _native.reduce_last_axis(name, rows, result, "pairwise" if is_innermost else "sequential")
    return (
        result.reshape([1 if each in axes else extent for each, extent in enumerate(a.shape)])
        if keepdims
        else result[..., 0]
    )


def _get_sum_type(a: Any, dtype: Any) -> Any:
    own = asarray(a).dtype
    return _to_dtype(dtype) if dtype else own if own.kind == "f" else uint64 if own.kind == "u" else int64


def sum(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a, dtype)
    return _reduce("add", a, axis, _get_sum_type(a, dtype), keepdims, 0)


def prod(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a, dtype)
    return _reduce("multiply", a, axis, _get_sum_type(a, dtype), keepdims, 1)


def min(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return _reduce("minimum", a, axis, None, keepdims)


def max(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return _reduce("maximum", a, axis, None, keepdims)


amin, amax = min, max


def all(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return _reduce("minimum", not_equal(a, 0), axis, None, keepdims, True)


def any(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return _reduce("maximum", not_equal(a, 0), axis, None, keepdims, False)


def count_nonzero(a: Any, axis: Any = None) -> Any:
    return sum(not_equal(a, 0), axis)


def mean(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a)
    total = sum(a, axis, dtype or (None if a.dtype.kind == "f" else float64), keepdims)
    return (total / float64(a.size // builtins.max(total.size, 1))).astype(total.dtype)


def var(a: Any, axis: Any = None, ddof: int = 0, keepdims: bool = False) -> Any:
    a = asarray(a)
    total = sum(square(a - mean(a, axis, keepdims=True)), axis, keepdims=keepdims)
    return (total / float64(a.size // builtins.max(total.size, 1) - ddof)).astype(total.dtype)


def std(a: Any, axis: Any = None, ddof: int = 0, keepdims: bool = False) -> Any:
    return sqrt(var(a, axis, ddof, keepdims))


def ptp(a: Any, axis: Any = None) -> Any:
    return max(a, axis) - min(a, axis)


def median(a: Any, axis: Any = None) -> Any:
    ordered = moveaxis(sort(a, axis), axis or 0, 0)
    return mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1], 0) + where(isnan(ordered[-1]), ordered[-1], 0)


def _find_extreme(a: Any, axis: Any, reduce: Any) -> Any:
    rows = ravel(a) if axis is None else moveaxis(a, axis, -1)
    is_other = (rows != reduce(rows, -1, True)) & ~isnan(rows)
    return min(arange(rows.shape[-1]) + rows.shape[-1] * is_other, -1)


def argmin(a: Any, axis: Any = None) -> Any:
    return _find_extreme(a, axis, min)


def argmax(a: Any, axis: Any = None) -> Any:
    return _find_extreme(a, axis, max)


def _accumulate(name: str, a: Any, axis: Any, dtype: Any) -> Any:
    a, axis = (ravel(a), 0) if axis is None else (asarray(a), axis)
    result = zeros(a.shape, _get_sum_type(a, dtype))
    if a.size:
        _native.reduce_last_axis(name, moveaxis(asarray(a, dtype), axis, -1), moveaxis(result, axis, -1), "cumulative")
    return result


def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _accumulate("add", a, axis, dtype)


def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _accumulate("multiply", a, axis, dtype)


# Products.


def matmul(x1: Any, x2: Any) -> Any:
    x1, x2 = asarray(x1), asarray(x2)
    left, right = x1[None] if x1.ndim == 1 else x1, x2[:, None] if x2.ndim == 1 else x2
    if left.ndim < 2 or right.ndim < 2 or left.shape[-1] != right.shape[-2]:
        raise ValueError(f"cannot multiply matrices of the shapes {x1.shape} and {x2.shape}")
    dtype = _get_result_type([x1, x2])
    if dtype.kind == "f":
        batch = _broadcast_shapes([zeros(each.shape[:-2], bool) for each in (left, right)])
        factors = [
            full(batch + each.shape[-2:], each, float64).reshape(math.prod(batch), *each.shape[-2:])
            for each in (left, right)
        ]
        product = _native.multiply_matrices(*factors).reshape(*batch, left.shape[-2], right.shape[-1])
    else:
        product = sum(left[..., None] * right[..., None, :, :], -2)
    return asarray(product, dtype)[..., 0 if x1.ndim == 1 else slice(None), 0 if x2.ndim == 1 else slice(None)]


def dot(a: Any, b: Any) -> Any:
    if ndim(b) > 2:
        _native.fail_unsupported("np.dot with more than two axes in its second operand")
    return matmul(a, b) if ndim(a) and ndim(b) else multiply(a, b)


def vdot(a: Any, b: Any) -> Any:
    return matmul(ravel(a), ravel(b))


def outer(a: Any, b: Any) -> Any:
    return ravel(a)[:, None] * ravel(b)


def cross(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise ValueError(f"np.cross needs vectors of 3 components, not arrays of the shapes {a.shape} and {b.shape}")
    return stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], -1)


def trace(a: Any) -> Any:
    return sum(diag(a))


# Files and printing.


class _StructFile:
    """A file of structs, which can be read only by `wp.array` with their type as `dtype`."""

    def __init__(self, path: str) -> None:
        self.path = path


class _Archive:
    def __init__(self, path: str) -> None:
        self._path = path

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: Any) -> None: ...

    def __getitem__(self, name: str) -> Any:
        return load(f"{self._path}:{name}")


def load(file: Any) -> Any:
    if str(file).lower().endswith(".npz"):
        return _Archive(str(file))
    loaded = _native.load_array(str(file), None)
    return _StructFile(str(file)) if loaded is None else loaded


def save(file: Any, arr: Any) -> None:
    _native.save_ndarray(str(file).removesuffix(".npy") + ".npy", array(arr))


_print_options = {"precision": 8, "suppress": False, "threshold": 1000, "linewidth": 75}


def set_printoptions(precision: Any = None, threshold: Any = None, linewidth: Any = None, suppress: Any = None) -> None:
    for name, value in zip(_print_options, (precision, suppress, threshold, linewidth)):
        if value is not None:
            _print_options[name] = int(builtins.min(value, 2**62))
    _native.set_print_options(*_print_options.values())


# Methods.


def _ndarray_astype(self: Any, dtype: Any, copy: bool = True) -> Any:
    result = array(self, _to_dtype(dtype), copy)
    return result if isinstance(self, ndarray) else result[()]


def _ndarray_flatten(self: Any) -> Any:
    return array(self).ravel()


def _ndarray_fill(self: Any, value: Any) -> None:
    self[...] = value


def _ndarray_item(self: Any) -> Any:
    return self.reshape(()).tolist()


def _ndarray_sort(self: Any, axis: int = -1) -> None:
    self[...] = sort(self, axis)


_ndarray_tolist = _native.convert_to_list
_ndarray___abs__ = absolute
_METHOD_NAMES = """
    all any argmax argmin argsort clip copy cumprod cumsum dot max mean min nonzero prod ravel repeat reshape round
    squeeze std sum swapaxes take trace transpose var
"""
for _name in _METHOD_NAMES.split():
    globals()["_ndarray_" + _name] = globals()[_name]
