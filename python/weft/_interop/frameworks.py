"""Arrays shared with PyTorch, JAX and whatever else speaks DLPack, with no copy."""

from __future__ import annotations

import importlib
from typing import Any

from weft._arrays.array import array, wrap
from weft._arrays.tensor import import_capsule, import_tensor
from weft._errors import ArgumentError, NotSupportedError
from weft._runtime.devices import Device, DeviceLike, get_device
from weft._runtime.streams import Stream, get_stream, synchronize_stream
from weft._values.types import SCALARS, require_concrete_dtype


def _torch() -> Any:
    return importlib.import_module("torch")


def _jax() -> Any:
    return importlib.import_module("jax")


def from_dlpack(source: Any, dtype: Any = None, hint: Any = None) -> array[Any]:
    """Takes an object with `__dlpack__`, or a capsule. With a `dtype`, the last axes become components."""
    tensor = import_tensor(source) or import_capsule(source)
    if tensor.is_read_only and not hasattr(source, "block_until_ready"):
        raise ArgumentError("a read-only array can be passed only straight to a kernel; copy it with wp.array")
    dtype = require_concrete_dtype(dtype or tensor.scalar)
    scalar = getattr(dtype, "_scalar_type", tensor.scalar)
    # Signed and unsigned integers, and bools, may stand for one another.
    if scalar._type.size == tensor.scalar._type.size and not any(
        "float" in each.__name__ for each in (scalar, tensor.scalar)
    ):
        tensor = tensor._replace(scalar=scalar)
    made: array[Any] = wrap(tensor.of(dtype), dtype)
    return made


def to_dlpack(wp_array: array[Any]) -> Any:
    return wp_array.__dlpack__()


def from_jax(jax_array: Any, dtype: Any = None) -> array[Any]:
    """JAX takes its arrays to be immutable, so kernels should only read the result."""
    return from_dlpack(jax_array, dtype)


def to_jax(warp_array: array[Any]) -> Any:
    return _jax().dlpack.from_dlpack(warp_array)


def from_torch(
    t: Any,
    dtype: Any = None,
    requires_grad: bool | None = None,
    grad: Any = None,
    return_ctype: bool = False,
    retain_grad: bool = False,
) -> array[Any]:
    """If it has gradients, they are `grad` or else the tensor's own, which a leaf is given if it has none."""
    if retain_grad:
        raise NotSupportedError("Weft does not have retain_grad")
    made = from_dlpack(t, dtype)
    if grad is None and (t.requires_grad if requires_grad is None else requires_grad):
        grad = t.grad if t.is_leaf else None
        if grad is None:
            made.requires_grad = True
            if t.is_leaf and t.requires_grad:
                t.grad = to_torch(made.grad).reshape(t.shape)
    if grad is not None:
        made.grad = grad if isinstance(grad, array) else from_dlpack(grad, made.dtype)
    return made


def to_torch(a: array[Any], requires_grad: bool | None = None) -> Any:
    """If it has gradients, they share memory too."""
    tensor = _torch().from_dlpack(a._memory.to_dlpack(False))
    if a.requires_grad if requires_grad is None else requires_grad:
        tensor.requires_grad = True
        if a.requires_grad:
            tensor.grad = to_torch(a.grad)
    return tensor


def _scalar_named(name: str) -> Any:
    if name not in SCALARS:
        raise ArgumentError(f"Weft has no type for {name}")
    return SCALARS[name]


def dtype_from_torch(torch_dtype: Any) -> Any:
    return _scalar_named(str(torch_dtype).removeprefix("torch."))


def dtype_to_torch(warp_dtype: Any) -> Any:
    return getattr(_torch(), require_concrete_dtype(warp_dtype).__name__)


def dtype_from_jax(jax_dtype: Any) -> Any:
    return _scalar_named(_jax().numpy.dtype(jax_dtype).name)


def dtype_to_jax(warp_dtype: Any) -> Any:
    return getattr(_jax().numpy, require_concrete_dtype(warp_dtype).__name__)


def device_from_torch(torch_device: Any) -> Device:
    return get_device(str(torch_device))


def device_to_torch(warp_device: DeviceLike) -> str:
    return get_device(warp_device).alias


def device_from_jax(jax_device: Any) -> Device:
    return get_device("cpu" if jax_device.platform == "cpu" else f"cuda:{jax_device.id}")


def device_to_jax(warp_device: DeviceLike) -> Any:
    device = get_device(warp_device)
    return _jax().devices("cpu")[0] if device.is_cpu else _jax().devices("cuda")[device.ordinal]


def stream_from_torch(stream_or_device: Any = None) -> Stream:
    cuda = _torch().cuda
    stream = stream_or_device if isinstance(stream_or_device, cuda.Stream) else cuda.current_stream(stream_or_device)
    return Stream(str(stream.device), cuda_stream=stream.cuda_stream)


def stream_to_torch(stream_or_device: Stream | DeviceLike = None) -> Any:
    """The result keeps the `Stream` alive."""
    stream = stream_or_device if isinstance(stream_or_device, Stream) else get_stream(stream_or_device)
    device = stream.device
    if stream is device._default_stream and not stream._handle and not device.is_capturing:
        # PyTorch cannot capture the legacy stream, so the default stream becomes a blocking stream of its own.
        synchronize_stream(stream)
        stream._handle = Stream(device)._handle
        device.set_stream(device.stream, sync=False)
    if not stream.cuda_stream:
        return _torch().cuda.default_stream(device.alias)
    torch_stream = _torch().cuda.ExternalStream(stream.cuda_stream, device=device.alias)
    torch_stream._weft_stream = stream
    return torch_stream
