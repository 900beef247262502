"""Launches of a kernel on PyTorch's tensors, and their first and second derivatives."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Collection, Sequence
from typing import Any

from weft import _core
from weft._arrays.arguments import ReadOnly
from weft._arrays.array import ArrayType, ShapeLike
from weft._errors import ArgumentError
from weft._interop.frameworks import device_from_torch, dtype_to_torch, from_dlpack, stream_from_torch, to_torch
from weft._kernels.forward_mode import Tangents
from weft._kernels.kernel import Kernel
from weft._runtime.devices import Device, get_device
from weft._runtime.recording import thread
from weft._runtime.streams import ScopedStream

Dim = ShapeLike | Callable[..., ShapeLike] | None
OutputShapes = Sequence[ShapeLike] | Callable[..., Sequence[ShapeLike]] | None
# One item for each input or for each output: a tensor, or `None` for a derivative that is zero or is not needed.
Tensors = tuple[Any, ...]


class TorchKernel:
    """A kernel whose last `output_count` parameters are its outputs."""

    def __init__(self, kernel: Kernel, output_count: int, dim: Dim, output_shapes: OutputShapes) -> None:
        types = list(kernel._types.values())
        split = len(types) - output_count
        self.kernel, self.dim, self.output_shapes = kernel, dim, output_shapes
        self.input_types: list[Any] = types[:split]
        self.output_types: list[Any] = types[split:]
        are_arrays = all(isinstance(each, ArrayType) for each in self.output_types)
        if kernel.is_generic or not 0 <= split < len(types) or not are_arrays:
            raise ArgumentError(
                f"the last {output_count} parameters of '{kernel.key}' must be arrays, and none generic"
            )
        self.array_indices = [n for n, each in enumerate(self.input_types) if isinstance(each, ArrayType)]

    def require_arrays(self, indices: Collection[int]) -> None:
        if any(n not in self.array_indices for n in indices):
            raise ArgumentError("gradients flow only to array parameters, so pass a scalar that needs one as an array")

    def use_torch_stream(self, inputs: Tensors) -> tuple[Device, ScopedStream]:
        device = device_from_torch(inputs[self.array_indices[0]].device) if self.array_indices else get_device()
        return device, ScopedStream(stream_from_torch(device.alias) if device.is_cuda else None)


class TorchLaunch:
    """One launch, recorded for the gradients of the inputs at `targets`, with tangents along any `directions`."""

    def __init__(
        self, function: TorchKernel, inputs: Tensors, targets: Collection[int] = (), directions: Tensors = ()
    ) -> None:
        torch, kernel = importlib.import_module("torch"), function.kernel
        if len(inputs) != len(function.input_types):
            raise ArgumentError(f"'{kernel.key}' takes {len(function.input_types)} inputs, not {len(inputs)}")
        varied = {n: direction for n, direction in enumerate(directions) if direction is not None}
        function.require_arrays({*targets, *varied})
        self.targets = frozenset(targets)
        self._function, self._resolver = function, kernel._resolver
        self._inputs = tuple(each.detach() if torch.is_tensor(each) else each for each in inputs)
        device, stream = function.use_torch_stream(inputs)
        with stream:
            tensors = list(self._inputs)
            # A derivative belongs to an argument and not to its memory, which other arguments may share.
            for n in {*targets, *varied}:
                if _may_share_elements(tensors[n], [tensors[other] for other in function.array_indices if other != n]):
                    tensors[n] = tensors[n].clone()
            self._arrays = {n: from_dlpack(tensors[n], function.input_types[n].dtype) for n in function.array_indices}
            grid = self._get_grid(inputs)
            given = function.output_shapes
            shapes = given(*inputs) if callable(given) else given or [grid] * len(function.output_types)
            self._results = tuple(
                _allocate_output(each.dtype, shape, device)
                for each, shape in zip(function.output_types, shapes, strict=True)
            )
            self._outputs = [
                from_dlpack(result, each.dtype)
                for result, each in zip(self._results, function.output_types, strict=True)
            ]
            for each in (*(self._arrays[n] for n in targets), *self._outputs) if targets else ():
                each.requires_grad = True
            arguments = [
                ReadOnly(self._arrays[n]) if n in self._arrays else value.item() if torch.is_tensor(value) else value
                for n, value in enumerate(inputs)
            ]
            self._tape, self._tangents = _core.Tape(), Tangents(None) if directions else None
            for n, direction in varied.items():
                array = self._arrays[n]
                self._get_tangents()._handle.set(array._memory, _to_handle(direction, array), 0)

            def launch() -> None:
                kernel._launcher(device, None, False).launch(grid, arguments, self._outputs)

            _core.record_on(self._tape if targets else None)
            try:
                self._tangents._handle.propagate(launch) if self._tangents else launch()
            finally:
                _core.record_on(thread.tape and thread.tape._handle, replays_append=True)

    def _get_grid(self, inputs: Tensors) -> Any:
        dim, first = self._function.dim, next(iter(self._arrays.values()), None)
        if dim is None and first is None:
            raise ArgumentError(f"'{self._function.kernel.key}' takes no array, so it needs a dim")
        return dim(*inputs) if callable(dim) else dim if dim is not None or first is None else first.shape

    def _get_tangents(self) -> Tangents:
        assert self._tangents
        return self._tangents

    def get_results(self) -> Tensors:
        """Aliases of the outputs, since those that PyTorch receives come to refer to this object."""
        return tuple(result.detach() for result in self._results)

    def get_output_tangents(self) -> Tensors:
        with self._function.use_torch_stream(self._inputs)[1]:
            return tuple(
                _copy_to_torch(self._get_tangents()[output], result) if result.is_floating_point() else None
                for output, result in zip(self._outputs, self._results, strict=True)
            )

    def compute_gradients(self, seeds: Tensors, targets: Collection[int]) -> Tensors:
        """The gradients of the outputs, or of their tangents if there are any, weighted by `seeds`."""
        with self._function.use_torch_stream(self._inputs)[1]:
            pairs = []
            for output, seed in zip(self._outputs, seeds, strict=True):
                if seed is not None and seed.is_floating_point():
                    seeded = self._tangents[output] if self._tangents else output
                    pairs.append((seeded._memory, _to_handle(seed, output)))
            self._tape.zero()
            if pairs := [pair for pair in pairs if self._tape.uses(pair[0])]:
                self._tape.backward_from_seeds(pairs)
            return tuple(
                _copy_to_torch(self._arrays[n].grad, each) if n in targets else None
                for n, each in enumerate(self._inputs)
            )


def _may_share_elements(tensor: Any, others: list[Any]) -> bool:
    is_broadcast = any(stride == 0 and extent > 1 for stride, extent in zip(tensor.stride(), tensor.shape, strict=True))
    address = tensor.untyped_storage().data_ptr()
    return is_broadcast or any(other.untyped_storage().data_ptr() == address for other in others)


def _allocate_output(dtype: Any, shape: Any, device: Device) -> Any:
    """PyTorch's own memory, which it frees in the order of its streams."""
    extents = (*(shape if hasattr(shape, "__len__") else [shape]), *dtype._value_shape)
    return importlib.import_module("torch").zeros(
        extents, dtype=dtype_to_torch(dtype._scalar_type), device=device.alias
    )


def _to_handle(tensor: Any, model: Any) -> _core.Array:
    handle: _core.Array = from_dlpack(tensor.detach().contiguous(), model.dtype)._memory
    return handle


def _copy_to_torch(array: Any, model: Any) -> Any:
    return to_torch(array, requires_grad=False).reshape(model.shape).clone()
