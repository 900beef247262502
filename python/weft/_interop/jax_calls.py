"""Kernels and functions of arrays as JAX operations.

They run as host callbacks, on the CPU and on copies of the operands, whichever device JAX uses.
"""

from __future__ import annotations

import enum
import functools
import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from weft._arrays.allocation import infer_shape
from weft._arrays.array import ArrayType, array, get_array_type
from weft._errors import ArgumentError
from weft._kernels.kernel import Kernel
from weft._kernels.launch import launch
from weft._kernels.tape import Tape
from weft._runtime.devices import ScopedDevice


class JaxCallableGraphMode(enum.IntEnum):
    """A hint: a host callback captures no graph."""

    NONE, JAX, WARP, WARP_STAGED, WARP_STAGED_EX = range(5)


class JaxModulePreloadMode(enum.IntEnum):
    """A hint: a kernel is compiled at its first call."""

    NONE, CURRENT_DEVICE, ALL_DEVICES = range(3)


def _get_array_shape(name: str, array_type: ArrayType, dims: Any) -> tuple[int, ...]:
    """Returns the shape of an array from `dims`, which may end with the extents of an element."""
    shape, inner = infer_shape(dims, 0), array_type.dtype._value_shape
    if len(shape) < array_type.ndim or shape[array_type.ndim :] not in ((), inner):
        raise ArgumentError(f"argument '{name}' is {array_type}, which cannot have the shape {shape}")
    return shape[: array_type.ndim]


class _JaxOperation:
    """Calls `run(grid, arguments)`, which fills the last `output_count` arrays, those named in `in_out_names` first."""

    def __init__(
        self,
        run: Callable[[Any, list[Any]], object],
        annotations: Mapping[str, Any],
        output_count: int,
        in_out_names: Sequence[str] | None,
        default_dims: tuple[Any, Any],
        is_differentiable: bool,
        has_side_effect: bool,
    ) -> None:
        self._run, self._default_dims = run, default_dims
        self._is_differentiable, self._has_side_effect = is_differentiable, has_side_effect
        self._array_types = {name: found for name, each in annotations.items() if (found := get_array_type(each))}
        names, in_out_names = list(annotations), in_out_names or ()
        input_count = len(names) - output_count + len(in_out_names)
        self._input_names, self._new_names = names[:input_count], names[input_count:]
        self._output_names = [name for name in self._input_names if name in in_out_names] + self._new_names
        if not 0 < output_count == len(self._output_names) or not self._array_types.keys() >= {*self._output_names}:
            raise ArgumentError(f"expected num_outputs={output_count} output arrays among the parameters {names}")

    def __call__(self, *inputs: Any, output_dims: Any = None, launch_dims: Any = None, vmap_method: Any = None) -> Any:
        jax = importlib.import_module("jax")
        if len(inputs) != len(self._input_names):
            raise ArgumentError(f"expected {len(self._input_names)} inputs, got {len(inputs)}")
        given = dict(zip(self._input_names, inputs, strict=True))
        operands = {name: x for name, x in given.items() if name in self._array_types or isinstance(x, jax.Array)}
        constants = {name: x for name, x in given.items() if name not in operands}
        types = self._array_types
        shapes = {name: _get_array_shape(name, types[name], np.shape(x)) for name, x in given.items() if name in types}
        grid = launch_dims or self._default_dims[0] or next(iter(shapes.values()), None)
        dims = output_dims or self._default_dims[1] or grid
        for name in self._new_names:
            if (chosen := dims.get(name) if isinstance(dims, Mapping) else dims) is None:
                raise ArgumentError(f"the shape of the output '{name}' is unknown; give launch_dims or output_dims")
            shapes[name] = _get_array_shape(name, types[name], chosen)
        results = [
            jax.ShapeDtypeStruct(shapes[name] + dtype._value_shape, dtype._scalar_type.numpy_dtype())
            for name in self._output_names
            for dtype in [types[name].dtype]
        ]
        compute = functools.partial(self._compute, grid, shapes, constants)
        if self._has_side_effect:
            return importlib.import_module("jax.experimental").io_callback(compute, results, operands)
        # A kernel is written for one element of a batch, whatever `vmap_method` says.
        call_host = functools.partial(jax.pure_callback, vmap_method="sequential")
        if not self._is_differentiable:
            return call_host(compute, results, operands)

        def differentiate(saved: dict[str, Any], seeds: list[Any]) -> tuple[dict[str, Any]]:
            floats = {name: x for name, x in saved.items() if name in types and _is_float(x)}
            if any(_is_float(x) and name not in floats for name, x in saved.items()):
                raise ArgumentError("gradients flow only to array parameters; pass scalars as static arguments")
            layout = {name: jax.ShapeDtypeStruct(x.shape, x.dtype) for name, x in floats.items()}
            named = {name: seed for name, seed in zip(self._output_names, seeds, strict=True) if _is_float(seed)}
            return (dict.fromkeys(saved) | call_host(compute, layout, saved, named),)

        operation = jax.custom_vjp(functools.partial(call_host, compute, results))
        operation.defvjp(lambda saved: (operation(saved), saved), differentiate)
        return operation(operands)

    def _compute(
        self,
        grid: Any,
        shapes: dict[str, tuple[int, ...]],
        constants: dict[str, Any],
        operands: dict[str, Any],
        seeds: dict[str, Any] | None = None,
    ) -> Any:
        """Returns the outputs or, given `seeds` for their gradients, the gradients of the floating-point inputs."""
        values: dict[str, Any] = constants | {name: np.asarray(each) for name, each in operands.items()}
        for name, shape in shapes.items():
            dtype = self._array_types[name].dtype
            has_grad = seeds is not None and "float" in dtype._scalar_type.__name__
            values[name] = array(values.get(name), dtype, shape, device="cpu", requires_grad=has_grad)
        arguments = [values[name] for name in (*self._input_names, *self._new_names)]
        if seeds is None:
            self._run(grid, arguments)
            return [values[name].numpy() for name in self._output_names]
        with Tape() as tape:
            self._run(grid, arguments)
        tape.backward(grads={values[n]: array(np.asarray(x), values[n].dtype, device="cpu") for n, x in seeds.items()})
        return {name: values[name].grad.numpy() for name in operands if getattr(values[name], "requires_grad", False)}


def _is_float(value: Any) -> bool:
    """JAX's `float0`, the type of an integer's gradient, is not a float."""
    return value.dtype.name in ("float16", "bfloat16", "float32", "float64")


def jax_kernel(
    kernel: Kernel,
    num_outputs: int = 1,
    vmap_method: str | None = "broadcast_all",
    launch_dims: Any = None,
    output_dims: Any = None,
    in_out_argnames: Sequence[str] | None = None,
    module_preload_mode: JaxModulePreloadMode = JaxModulePreloadMode.CURRENT_DEVICE,
    enable_backward: bool = False,
    has_side_effect: bool = False,
    block_dim: int | None = None,
) -> Callable[..., Any]:
    """Returns a JAX function that launches `kernel` and returns a list of its last `num_outputs` arrays.

    The grid is `launch_dims` or the shape of the first array, and the outputs have `output_dims` or the grid's shape.
    """
    if enable_backward and (in_out_argnames or has_side_effect):
        raise ArgumentError("enable_backward cannot be combined with in_out_argnames or has_side_effect")

    def run(grid: Any, arguments: list[Any]) -> None:
        launch(kernel, grid, arguments, device="cpu", block_dim=block_dim)

    dims = launch_dims, output_dims
    return _JaxOperation(run, kernel._types, num_outputs, in_out_argnames, dims, enable_backward, has_side_effect)


def jax_callable(
    func: Callable[..., object],
    num_outputs: int = 1,
    graph_mode: JaxCallableGraphMode = JaxCallableGraphMode.JAX,
    vmap_method: str | None = "broadcast_all",
    output_dims: Any = None,
    in_out_argnames: Sequence[str] | None = None,
    stage_in_argnames: Sequence[str] | None = None,
    stage_out_argnames: Sequence[str] | None = None,
    graph_cache_max: int | None = None,
    module_preload_mode: JaxModulePreloadMode = JaxModulePreloadMode.CURRENT_DEVICE,
    has_side_effect: bool = False,
) -> Callable[..., Any]:
    """Like `jax_kernel`, for a Python function whose parameters are annotated as a kernel's are."""

    def run(grid: Any, arguments: list[Any]) -> None:
        with ScopedDevice("cpu"):
            func(*arguments)

    annotations = {name: each.annotation for name, each in inspect.signature(func, eval_str=True).parameters.items()}
    return _JaxOperation(run, annotations, num_outputs, in_out_argnames, (None, output_dims), False, has_side_effect)


def clear_jax_callable_graph_cache(callable: object = None, graph_mode: object = None) -> None:
    """Does nothing: a host callback captures no graph."""
