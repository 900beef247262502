"""Warp's host API. `_array_numpy` is the method `numpy` of arrays."""

import builtins
import math
import time
from types import SimpleNamespace as _Namespace
from typing import Any

import _native
import numpy as np
import warp as wp

# Devices.


class Device:
    def __init__(self, name: str) -> None:
        self.alias = self.name = name
        self.is_cpu, self.is_cuda = name == "cpu", name != "cpu"

    def __str__(self) -> str:
        return self.alias

    def __repr__(self) -> str:
        return repr(self.alias)

    def __eq__(self, other: object) -> bool:
        return str(other) == self.alias or (other == "cuda" and self.alias == "cuda:0")


_devices: dict[str, Device] = {}


def get_device(ident: Any = None) -> Device:
    name = _native.get_device_name(ident)
    if name not in _devices:
        _devices[name] = Device(name)
    return _devices[name]


def get_devices() -> list[Device]:
    return [get_device(name) for name in _native.list_devices()]


def get_cuda_devices() -> list[Device]:
    return get_devices()[1:]


def get_cuda_device_count() -> int:
    return len(get_cuda_devices())


def get_preferred_device() -> Device:
    return get_devices()[:2][-1]


def is_cuda_available() -> bool:
    return get_cuda_device_count() > 0


def is_cpu_available() -> bool:
    return True


def set_device(ident: Any) -> None:
    _native.set_device(ident)


def synchronize() -> None:
    for name in {_native.get_device_name(None), *_devices}:
        _native.synchronize(name)


def synchronize_device(device: Any = None) -> None:
    _native.synchronize(device)


def init() -> None: ...


def load_module(module: Any = None, device: Any = None, recursive: bool = False) -> None:
    """Kernels are compiled when they are first launched."""


class ScopedDevice:
    def __init__(self, device: Any) -> None:
        self.device = get_device(device)

    def __enter__(self) -> Device:
        self._outer = get_device()
        set_device(self.device)
        return self.device

    def __exit__(self, *exception: Any) -> None:
        set_device(self._outer)


# Arrays.


def _normalize_type(dtype: Any) -> Any:
    """Returns the kernel type that `dtype` names, which may be `float` or a NumPy type."""
    return wp.array(dtype=dtype).dtype


def _with_gradient(array: Any, requires_grad: Any) -> Any:
    if requires_grad:
        array.requires_grad = True
    return array


def zeros(
    shape: Any = 0, dtype: Any = float, device: Any = None, requires_grad: bool = False, pinned: bool = False
) -> Any:
    return _with_gradient(_native.allocate_array(dtype, shape, device), requires_grad)


def empty(
    shape: Any = 0, dtype: Any = float, device: Any = None, requires_grad: bool = False, pinned: bool = False
) -> Any:
    return zeros(shape, dtype, device, requires_grad)


def full(
    shape: Any = 0,
    value: Any = 0,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pinned: bool = False,
) -> Any:
    if dtype is None and isinstance(value, (list, tuple)):
        dtype = wp.types.vector(len(value), _native.infer_type(value[0]))
    array = zeros(shape, dtype or _native.infer_type(value), device)
    array.fill_(value)
    return _with_gradient(array, requires_grad)


def ones(
    shape: Any = 0, dtype: Any = float, device: Any = None, requires_grad: bool = False, pinned: bool = False
) -> Any:
    return full(shape, 1, dtype, device, requires_grad)


def zeros_like(src: Any, device: Any = None, requires_grad: Any = None, pinned: Any = None) -> Any:
    return zeros(
        src.shape, src.dtype, device or src.device, src.requires_grad if requires_grad is None else requires_grad
    )


empty_like = zeros_like


def full_like(src: Any, value: Any, device: Any = None, requires_grad: Any = None, pinned: Any = None) -> Any:
    array = zeros_like(src, device, requires_grad)
    array.fill_(value)
    return array


def ones_like(src: Any, device: Any = None, requires_grad: Any = None, pinned: Any = None) -> Any:
    return full_like(src, 1, device, requires_grad)


def clone(src: Any, device: Any = None, requires_grad: Any = None, pinned: Any = None) -> Any:
    array = zeros_like(src, device, requires_grad)
    _native.copy_array(array, src)
    return array


def copy(dest: Any, src: Any, dest_offset: int = 0, src_offset: int = 0, count: int = 0, stream: Any = None) -> None:
    if dest_offset or src_offset or count or dest.shape != src.shape:
        count = count or src.size
        if min(dest_offset, src_offset) < 0 or dest_offset + count > dest.size or src_offset + count > src.size:
            raise ValueError(
                f"cannot copy {count} elements from offset {src_offset} of {src.size} "
                f"to offset {dest_offset} of {dest.size}"
            )
        dest, src = dest.flatten()[dest_offset : dest_offset + count], src.flatten()[src_offset : src_offset + count]
    _native.copy_array(dest, src)


def _is_array(value: Any) -> bool:
    return isinstance(value, (wp.array, wp.indexedarray))


def _find_first_item(data: Any) -> Any:
    while isinstance(data, (list, tuple)) and data:
        data = data[0]
    return data


def _convert_numbers(data: Any, dtype: Any, shape: Any) -> Any:
    """Returns an array of the CPU, which shares the memory of `data` if it can."""
    numbers = np.asarray(data)
    if dtype is None and _is_array(data):
        dtype = data.dtype
    elif dtype is None:
        # A script's list has the type that NumPy gives it. In the REPL, it has the kernel type of its first item.
        is_typed = _native.is_interactive() and isinstance(data, (list, tuple))
        dtype = _native.infer_type(_find_first_item(data)) if is_typed else None
        # Among Python numbers, a float decides the type.
        dtype = wp.float32 if dtype in (wp.int32, wp.bool) and numbers.dtype.kind == "f" else dtype or numbers.dtype
    dtype = _normalize_type(dtype)
    components = getattr(dtype, "_shape_", ())
    numbers = np.ascontiguousarray(data if numbers.dtype.kind == "i" else numbers, getattr(dtype, "_scalar_type", None))
    if shape is not None:
        numbers = numbers.reshape(*([shape] if isinstance(shape, int) else shape), *components)
    elif components and (numbers.ndim == len(components) or numbers.shape[-len(components) :] != components):
        is_grouped = numbers.ndim > 1 and numbers.shape[-1] == math.prod(components)
        if is_grouped or (numbers.ndim <= len(components) and numbers.size % math.prod(components) == 0):
            numbers = numbers.reshape(
                *(numbers.shape[:-1] if is_grouped and numbers.shape != components else [-1]), *components
            )
    return _native.wrap_ndarray(numbers, dtype)


def _create_array(
    data: Any = None,
    dtype: Any = None,
    shape: Any = None,
    device: Any = None,
    copy: bool = True,
    requires_grad: bool = False,
    ndim: Any = None,
    pinned: bool = False,
) -> Any:
    dtype, first = None if dtype is Any else dtype, _find_first_item(data)
    if data is None:
        return zeros(shape or 0, dtype or float, device, requires_grad)
    if isinstance(data, np._StructFile):
        source = _native.load_array(data.path, dtype)
    elif _native.get_object_kind(first) == "struct" or (isinstance(data, list) and hasattr(dtype, "ndim")):
        return _with_gradient(_native.create_from_values(dtype or type(first), data, device), requires_grad)
    else:
        source = _convert_numbers(data, dtype, shape)
    if copy or not get_device(device).is_cpu:
        source = clone(source, get_device(device))
    return _with_gradient(source, requires_grad)


def _create_indexed_array(data: Any, indices: Any, dtype: Any = None, ndim: Any = None) -> Any:
    return _native.create_indexed(data, *(indices if isinstance(indices, (list, tuple)) else [indices]))


def from_numpy(arr: Any, dtype: Any = None, shape: Any = None, device: Any = None, requires_grad: bool = False) -> Any:
    if dtype is None and arr.ndim in (2, 3):
        dtype = wp.types.vector(arr.shape[1], arr.dtype) if arr.ndim == 2 else wp.types.matrix(arr.shape[1:], arr.dtype)
    return _create_array(arr, dtype, shape, device, True, requires_grad)


_array_numpy = _native.view_as_ndarray
_array_zero_ = _native.zero_array


def _array_fill_(self: Any, value: Any) -> None:
    _native.fill_array(self, value)


def _array_assign(self: Any, src: Any) -> None:
    copy(self, src if _is_array(src) and src.dtype == self.dtype else _create_array(src, self.dtype, device="cpu"))


def _array_list(self: Any) -> Any:
    return list(self.contiguous().flatten())


def _array_contiguous(self: Any) -> Any:
    return self if self.is_contiguous else _native.clone_array(self)


def _array_to(self: Any, device: Any, requires_grad: Any = None) -> Any:
    return self if self.device == get_device(device) else clone(self, get_device(device), requires_grad)


def _array_flatten(self: Any) -> Any:
    return self if self.ndim == 1 else _native.reshape_array(self, self.size)


def _array_reshape(self: Any, *shape: Any) -> Any:
    return _native.reshape_array(self, np._resolve_shape(self.size, shape))


def _array_transpose(self: Any, axes: Any = None) -> Any:
    order = list(range(self.ndim))
    for position, axis in enumerate(order[::-1] if axes is None else axes):
        other = order.index(axis)
        self = _native.swap_axes(self, position, other)
        order[position], order[other] = order[other], order[position]
    return self


def _array_view(self: Any, dtype: Any) -> Any:
    dtype = _normalize_type(dtype)
    if wp.types.type_size_in_bytes(dtype) == wp.types.type_size_in_bytes(self.dtype):
        return _native.reinterpret_array(self, dtype, self.shape)
    shape = self.shape + self.dtype._shape_
    return _native.reinterpret_array(self, dtype, shape[: len(shape) - len(dtype._shape_)])


def _array_sum(self: Any, axis: Any = None) -> Any:
    return self.numpy().sum(axis)


def _array_mean(self: Any, axis: Any = None) -> Any:
    return self.numpy().mean(axis)


def _array_min(self: Any, axis: Any = None) -> Any:
    return self.numpy().min(axis)


def _array_max(self: Any, axis: Any = None) -> Any:
    return self.numpy().max(axis)


def map(func: Any, *inputs: Any, out: Any = None) -> Any:
    return _native.map_elements(func, inputs, out)


def _apply_operator(function: Any, operands: Any, out: Any) -> Any:
    """A number takes the scalar type of the array, unless that would truncate it."""
    scalar = (operands[0] if _is_array(operands[0]) else operands[1]).dtype._scalar_type
    is_float = np.dtype(scalar).kind == "f"
    inputs = [scalar(each) if isinstance(each, (int, float) if is_float else int) else each for each in operands]
    return _native.map_elements(function, inputs, out)


# Launches and graphs.


@_native.implement_launch
def launch(
    kernel: Any,
    dim: Any,
    inputs: Any = (),
    outputs: Any = (),
    device: Any = None,
    adjoint: bool = False,
    record_tape: bool = True,
    max_blocks: int = 0,
    block_dim: Any = None,
) -> None: ...


@_native.implement_launch
def launch_tiled(
    kernel: Any,
    dim: Any,
    inputs: Any = (),
    outputs: Any = (),
    device: Any = None,
    adjoint: bool = False,
    record_tape: bool = True,
    max_blocks: int = 0,
    block_dim: Any = None,
) -> None: ...


class Graph:
    def __init__(self, handle: Any) -> None:
        self._handle = handle


_captures: list[Any] = []


def capture_begin(device: Any = None, force_module_load: Any = None) -> None:
    _captures.append(_native.begin_capture(device))


def capture_end(device: Any = None) -> Graph:
    if not _captures:
        raise RuntimeError("wp.capture_end was called without wp.capture_begin")
    return Graph(_native.end_capture(_captures.pop(), True))


def capture_launch(graph: Graph) -> None:
    _native.launch_graph(graph._handle)


def _get_branch(branch: Any, keywords: Any) -> Any:
    return branch and (lambda: capture_launch(branch) if isinstance(branch, Graph) else branch(**keywords))


def capture_if(condition: Any, on_true: Any = None, on_false: Any = None, **kwargs: Any) -> None:
    _native.run_if(condition, _get_branch(on_true, kwargs), _get_branch(on_false, kwargs))


def capture_while(condition: Any, while_body: Any, **kwargs: Any) -> None:
    _native.run_while(condition, _get_branch(while_body, kwargs))


class ScopedCapture:
    def __init__(self, device: Any = None, force_module_load: Any = None) -> None:
        self.device = device
        self.graph: Any = None

    def __enter__(self) -> Any:
        capture_begin(self.device)
        return self

    def __exit__(self, exception_type: Any, *exception: Any) -> None:
        if exception_type is None:
            self.graph = capture_end()
        else:
            _native.end_capture(_captures.pop(), False)


# Derivatives.


class Tape:
    def __init__(self, memory_budget: Any = None) -> None:
        self._handle = _native.create_tape(memory_budget)

    def __enter__(self) -> Any:
        self._recording = _native.begin_recording(self._handle)
        return self

    def __exit__(self, *exception: Any) -> None:
        _native.end_recording(self._recording)

    def backward(self, loss: Any = None, grads: Any = None) -> None:
        seeds = grads or {}
        if loss is not None and seeds:
            loss, seeds = None, seeds | {loss: ones_like(loss, requires_grad=False)}
        _native.run_backward(self._handle, loss, seeds)

    def record_func(self, backward: Any, arrays: Any) -> None:
        _native.record_adjoint(self._handle, backward, *arrays)

    def zero(self) -> None:
        _native.zero_tape(self._handle)

    def reset(self) -> None:
        _native.reset_tape(self._handle)

    @property
    def gradients(self) -> Any:
        return _Gradients()


class _Gradients:
    def __getitem__(self, array: Any) -> Any:
        return array.grad


class Tangents:
    def __init__(self, direction_count: Any) -> None:
        self._direction_count = direction_count
        self._handle = _native.create_tangents(1 if direction_count is None else direction_count)

    def __getitem__(self, array: Any) -> Any:
        views = [_native.get_tangent(self._handle, array, index) for index in range(self._direction_count or 1)]
        return views[0] if self._direction_count is None else views


def jvp(function: Any, tangents: Any) -> Tangents:
    counts = [*{None if _is_array(each) else len(each) for each in tangents.values()}]
    if len(counts) != 1:
        raise ValueError("wp.jvp needs at least one input, and the same number of tangents for each")
    result = Tangents(counts[0])
    for array, given in tangents.items():
        for index, tangent in enumerate([given] if _is_array(given) else given):
            _native.set_tangent(result._handle, array, tangent, index)
    _native.propagate_tangents(result._handle, function)
    return result


def hvp(function: Any, loss: Any, directions: Any) -> Any:
    return dict(zip(directions, _native.multiply_hessian(function, loss, directions)))


# Geometry.


class Mesh:
    """`points` may also be the path of an OBJ, PLY or STL file."""

    def __init__(
        self,
        points: Any,
        indices: Any = None,
        velocities: Any = None,
        support_winding_number: bool = False,
        bvh_constructor: Any = None,
        bvh_leaf_size: Any = None,
        groups: Any = None,
    ) -> None:
        if isinstance(points, str):
            points, indices = _native.read_mesh(points, None)
        self._handle, self.id = _native.create_mesh(points, indices, velocities, groups, support_winding_number)
        self._points, self.indices, self._velocities, self.device = points, indices, velocities, points.device

    @property
    def points(self) -> Any:
        return self._points

    @points.setter
    def points(self, points: Any) -> None:
        _native.set_mesh_points(self._handle, points)
        self._points = points

    @property
    def velocities(self) -> Any:
        return self._velocities

    @velocities.setter
    def velocities(self, velocities: Any) -> None:
        _native.set_mesh_velocities(self._handle, velocities)
        self._velocities = velocities

    def refit(self) -> None:
        _native.update_mesh(self._handle, False)

    def rebuild(self) -> None:
        _native.update_mesh(self._handle, True)


class Bvh:
    def __init__(
        self, lowers: Any, uppers: Any, constructor: Any = None, groups: Any = None, leaf_size: Any = None
    ) -> None:
        self._handle, self.id = _native.create_bvh(lowers, uppers, groups)
        self.lowers, self.uppers, self.device = lowers, uppers, lowers.device

    def refit(self) -> None:
        _native.update_bvh(self._handle, False)

    def rebuild(self) -> None:
        _native.update_bvh(self._handle, True)


class HashGrid:
    def __init__(self, dim_x: int, dim_y: int, dim_z: int, device: Any = None) -> None:
        self._handle, self.id = _native.create_hash_grid((dim_x, dim_y, dim_z), device)
        self.device = get_device(device)

    def build(self, points: Any, radius: float, groups: Any = None) -> None:
        _native.build_hash_grid(self._handle, points, radius, groups)

    def reserve(self, num_points: int) -> None:
        _native.reserve_hash_grid(self._handle, num_points)


def _convert_grid(data: Any, rank: int, device: Any) -> Any:
    """An axis after the first `rank` holds the components of vectors. A string is the path of a file."""
    numbers = np.load(data) if isinstance(data, str) else np.asarray(data)
    scalar = np.float32 if numbers.dtype == np.float64 else np.int32 if numbers.dtype == np.int64 else numbers.dtype
    return _create_array(
        numbers, wp.types.vector(numbers.shape[-1], scalar) if numbers.ndim > rank else scalar, device=device
    )


class Volume:
    CLOSEST = 0
    LINEAR = 1

    def __init__(self, handle: Any, identifier: int) -> None:
        self._handle, self.id = handle, identifier

    @staticmethod
    def load_from_numpy(
        ndarray: Any, min_world: Any = (0.0, 0.0, 0.0), voxel_size: float = 1.0, bg_value: Any = 0, device: Any = None
    ) -> Any:
        values = _convert_grid(ndarray, 3, device)
        background = values.dtype(bg_value)
        return Volume(*_native.create_volume(values, voxel_size, min_world, background))

    @staticmethod
    def load_from_nvdb(file_or_buffer: Any, device: Any = None) -> Any:
        """`file_or_buffer` is a path."""
        return Volume(*_native.load_volume(str(file_or_buffer), device))


class _Texture:
    _rank = 0

    def __init__(
        self,
        data: Any,
        filter_mode: Any = None,
        address_mode: int = 1,
        normalized_coords: bool = True,
        num_mip_levels: int = 1,
        device: Any = None,
    ) -> None:
        texels = _convert_grid(data, self._rank, device)
        self._handle, self._kernel_value = _native.create_texture(
            texels, filter_mode, address_mode, normalized_coords, num_mip_levels
        )


class Texture1D(_Texture):
    _rank = 1


class Texture2D(_Texture):
    _rank = 2


class Texture3D(_Texture):
    _rank = 3


# Timing.


class Profile:
    def __init__(self) -> None:
        self._handle = _native.start_profile()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.stop()

    def stop(self) -> None:
        _native.stop_profile(self._handle)

    def table(self) -> Any:
        return _native.format_profile(self._handle)

    def chrome_trace(self) -> Any:
        return _native.format_trace(self._handle)


class ScopedTimer:
    enabled = True
    _depth = 0

    def __init__(
        self,
        name: str,
        active: bool = True,
        print: bool = True,
        detailed: bool = False,
        dict: Any = None,
        use_nvtx: bool = False,
        color: Any = None,
        synchronize: bool = False,
    ) -> None:
        self.name, self.print, self.dict, self.synchronize = name, print, dict, synchronize
        self.active, self.elapsed, self.extra_msg = active and self.enabled, 0.0, ""
        if dict is not None:
            dict.setdefault(name, [])

    def _read_clock(self) -> float:
        if self.synchronize:
            synchronize()
        return time.perf_counter() * 1000

    def __enter__(self) -> Any:
        if self.active:
            ScopedTimer._depth += bool(self.print)
            self.start = self._read_clock()
        return self

    def __exit__(self, *exception: Any) -> None:
        if not self.active:
            return
        ScopedTimer._depth -= bool(self.print)
        self.elapsed = self._read_clock() - self.start
        if self.dict is not None:
            self.dict[self.name].append(self.elapsed)
        if self.print:
            builtins.print(f"{'    ' * self._depth}{self.name} took {self.elapsed:.2f} ms {self.extra_msg}".rstrip())


# What the Python package's optimizers import, since `warp.optim` is that package's own file.

_arrays = _Namespace(array=_Namespace(array=wp.array), factories=_Namespace(zeros=zeros))
_errors = _Namespace(ArgumentError=ValueError)
_kernels = _Namespace(kernel=_Namespace(kernel=wp.kernel), launch=_Namespace(launch=launch))
_values = _Namespace(
    registry=wp,
    composites=wp.types,
    types=_Namespace(
        FloatBase=(wp.float16, wp.bfloat16, wp.float32, wp.float64),
        float32=wp.float32,
        float64=wp.float64,
        type_repr=str,
    ),
)
