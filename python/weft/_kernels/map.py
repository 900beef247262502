"""`wp.map`: a function applied to each element of some arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from weft._arrays.array import ArrayBase, array, clone
from weft._errors import ArgumentError
from weft._kernels.function import Function
from weft._kernels.kernel import Kernel
from weft._kernels.launch import launch
from weft._kernels.modules import Module
from weft._runtime.devices import DeviceLike, get_device
from weft._values import registry
from weft._values.builtin import Builtin
from weft._values.conversion import as_value

# Apart from the program's modules, so that mapping never makes their kernels look at their globals again.
_module = Module("weft.map")


def _kernel(parameters: list[str], body: list[str], names: dict[str, Any]) -> Kernel:
    text = f"def mapped({', '.join(f'{name}: Any' for name in parameters)}):\n" + "".join(
        f"    {line}\n" for line in body
    )
    scope = {"Any": Any, "tid": registry.tid, "static": registry.static, **names}
    exec(text, scope)
    return Kernel(scope["mapped"], module=_module, source=text)


@functools.lru_cache(maxsize=256)
def _kernels(func: Any, rank: int, uses: tuple[tuple[Any, tuple[bool, ...] | None], ...]) -> tuple[Kernel, Any]:
    """The kernel that finds the result types, and a function from their number to the kernel that does the work.

    Each input has a type and, if it is an array, says of each axis whether it is broadcast.
    """
    function = func if isinstance(func, (Builtin, Function)) else Function(func, module=_module)
    indices = [f"i{axis}" for axis in range(rank)]
    inputs = [f"a{n}" for n in range(len(uses))]
    picks = [
        name
        if axes is None
        else f"{name}[{', '.join('0' if wide else i for wide, i in zip(axes, indices[-len(axes) :], strict=True))}]"
        for name, (_, axes) in zip(inputs, uses, strict=True)
    ]
    start, call = f"{', '.join(indices)} = tid()", f"function({', '.join(picks)})"
    found: list[Any] = []
    names = {"function": function, "note": found.append}
    probe = _kernel(inputs, [start, f"r = {call}", "static(note(type(r)))"], names)

    @functools.cache
    def worker() -> tuple[Kernel, tuple[Any, ...]]:
        types = found[-1] if isinstance(found[-1], tuple) else (found[-1],)
        results = [f"r{n}" for n in range(len(types))]
        stores = [f"out{n}[{', '.join(indices)}] = r{n}" for n in range(len(types))]
        outputs = [f"out{n}" for n in range(len(types))]
        return _kernel(inputs + outputs, [start, f"{', '.join(results)} = {call}", *stores], names), types

    return probe, worker


def _find_memory(elements: ArrayBase[Any]) -> tuple[int, int] | None:
    """Returns the range of addresses that `elements` can occupy, or `None` for a fabric array."""
    base = getattr(elements, "data", elements)
    return base._memory.byte_span if isinstance(base, array) else None


def _has_hazard(source: ArrayBase[Any], output: ArrayBase[Any]) -> bool:
    """Returns whether one thread may write an element of `output` that another thread reads from `source`."""
    if isinstance(source, array) and isinstance(output, array):
        layouts = [(each.ptr, each.shape, each.strides, each.dtype._type.size) for each in (source, output)]
        if layouts[0] == layouts[1]:
            return False
    first, second = _find_memory(source), _find_memory(output)
    return not (first and second) or (first[0] < second[1] and second[0] < first[1])


def map(
    func: Any,
    *inputs: Any,
    out: Any = None,
    return_kernel: bool = False,
    block_dim: int | None = None,
    device: DeviceLike = None,
) -> Any:
    """Applies a builtin, a `@wp.func` or a plain function to arrays and values, which broadcast as NumPy's do."""
    arrays = [each for each in inputs if isinstance(each, ArrayBase)]
    if not arrays:
        raise ArgumentError("wp.map needs at least one array")
    device = get_device(device or arrays[0].device)
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    scalar = getattr(arrays[0].dtype, "_scalar_type", None)
    if isinstance(func, Builtin) and scalar:
        # As a literal would, a Python number takes the type of the array's components.
        inputs = tuple(
            as_value(x, scalar) if type(x) is int or (type(x) is float and "float" in scalar.__name__) else x
            for x in inputs
        )
    uses: Any = tuple(
        (each._memory.type, tuple(extent == 1 for extent in each.shape))
        if isinstance(each, ArrayBase)
        else (type(each), None)
        for each in inputs
    )
    # The function is as it would be if it were defined now, with the present values of its globals.
    has_statics = "static" in getattr(getattr(func, "__code__", None), "co_names", ())
    probe, worker = (_kernels.__wrapped__ if has_statics else _kernels)(func, len(shape), uses)
    probe._revalidate(always_compare=True)
    if not probe._resolver:
        worker.cache_clear()
    launch(probe, shape, inputs, device=device, record_cmd=True)
    kernel, types = worker()
    if return_kernel:
        return kernel
    needs_grad = any(each.requires_grad for each in arrays)
    outputs = [out] if isinstance(out, ArrayBase) else out
    if outputs is None:
        outputs = [array(None, of, shape, device=device, requires_grad=needs_grad) for of in types]
    if [each.shape for each in outputs] != [shape] * len(types):
        raise ArgumentError(f"wp.map needs {len(types)} outputs of shape {shape}")
    if out is not None:
        # As in NumPy, every input is read before any output is written.
        inputs = tuple(
            clone(each)
            if isinstance(each, ArrayBase) and any(_has_hazard(each, output) for output in outputs)
            else each
            for each in inputs
        )
    launch(kernel, shape, inputs, outputs, device=device, block_dim=block_dim)
    return outputs[0] if len(outputs) == 1 else outputs


def _install_operator(method: str, builtin: str) -> None:
    function = getattr(registry, builtin)
    setattr(ArrayBase, f"__{method}__", lambda left, right: map(function, left, right))
    setattr(ArrayBase, f"__r{method}__", lambda right, left: map(function, left, right))
    setattr(ArrayBase, f"__i{method}__", lambda left, right: map(function, left, right, out=left))


for _method in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    _install_operator(_method, _method.removeprefix("true"))
ArrayBase.__neg__ = lambda operand: map(registry.neg, operand)
ArrayBase.__pos__ = lambda operand: map(registry.pos, operand)
