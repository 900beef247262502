"""Kernels in PyTorch's autograd.

Each derivative is an autograd function of its own, so that PyTorch can differentiate and batch it. With J the Jacobian
of the kernel at x, they compute J^T s from seeds s, J v from directions v, and the gradient of s . J v by x.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any

from weft._errors import NotSupportedError
from weft._interop.torch_launch import Dim, OutputShapes, Tensors, TorchKernel, TorchLaunch
from weft._kernels.kernel import Kernel


def torch_function(kernel: Kernel, num_outputs: int = 1, dim: Dim = None, output_shapes: OutputShapes = None) -> Any:
    """A kernel as a `torch.autograd.Function`, with first and second derivatives. Warp has no such function.

    Its `apply` takes all but the last `num_outputs` parameters, and returns those, which start as zeros. The grid is
    the shape of the first array, and the outputs have the grid's shape, unless `dim` and `output_shapes` say
    otherwise. Either may be a function of the inputs.
    """
    return _Functions(TorchKernel(kernel, num_outputs, dim, output_shapes)).primal


class _Request:
    """The indices of the inputs whose gradients are needed, and possibly a launch that was recorded for them."""

    def __init__(self, targets: Collection[int], recorded: TorchLaunch | None = None) -> None:
        self.targets, self.recorded = targets, recorded


def _find_true(flags: Iterable[object]) -> list[int]:
    return [n for n, flag in enumerate(flags) if flag]


def _is_zero(derivatives: Tensors) -> bool:
    return all(each is None for each in derivatives)


def _get_arguments(context: Any) -> Tensors:
    saved = iter(context.saved_tensors)
    return tuple(next(saved) if is_tensor else constant for is_tensor, constant in context.arguments)


def _save_arguments(context: Any, arguments: Tensors, results: Tensors = ()) -> None:
    """Saving `results` too makes PyTorch notice if one is changed before the backward pass."""
    is_tensor = importlib.import_module("torch").is_tensor
    context.arguments = [(True, None) if is_tensor(each) else (False, each) for each in arguments]
    context.save_for_backward(*filter(is_tensor, arguments), *results)
    context.save_for_forward(*filter(is_tensor, arguments))
    context.set_materialize_grads(False)


def _define_function(name: str, **methods: Callable[..., Any]) -> Any:
    torch = importlib.import_module("torch")

    def vmap(info: Any, axes: Tensors, *arguments: Any) -> tuple[Any, Any]:
        """Applies the function once for each item of the batch."""
        pairs = list(zip(arguments, axes, strict=True))
        items = [
            defined.apply(*(each.select(axis, n) if isinstance(axis, int) else each for each, axis in pairs))
            for n in range(info.batch_size)
        ]
        if torch.is_tensor(items[0]):
            return torch.stack(items), 0
        results = tuple(None if each[0] is None else torch.stack(each) for each in zip(*items, strict=True))
        return results, tuple(None if each is None else 0 for each in results)

    def set_up(context: Any, arguments: Tensors, _: Any) -> None:
        _save_arguments(context, arguments)

    def reject_derivative(*_: Any) -> Any:
        raise NotSupportedError(f"'{name}' has no third derivatives, and no forward mode over forward mode")

    defaults: dict[str, Callable[..., Any]] = {
        "setup_context": set_up,
        "backward": reject_derivative,
        "jvp": reject_derivative,
        "vmap": vmap,
    }
    members = {key: staticmethod(method) for key, method in (defaults | methods).items()}
    defined: Any = type(name, (torch.autograd.Function,), members)
    return defined


class _Functions:
    def __init__(self, kernel: TorchKernel) -> None:
        name = kernel.kernel.func.__name__
        self._kernel, self._count = kernel, len(kernel.input_types)
        # Passes the recorded launch from `forward` to `setup_context`.
        self._latest = threading.local()
        self.primal = _define_function(
            name, forward=self._run, setup_context=self._set_up, backward=self._run_backward, jvp=self._run_forward_mode
        )
        self._vjp = _define_function(name, forward=self._run_vjp, backward=self._reverse_vjp, jvp=self._propagate_vjp)
        self._jvp = _define_function(name, forward=self._run_jvp, backward=self._reverse_jvp)
        self._hvp = _define_function(name, forward=self._run_hvp)

    def _split(self, items: Tensors) -> tuple[Tensors, Tensors]:
        return items[: self._count], items[self._count :]

    def _apply_vjp(self, request: _Request, inputs: Tensors, seeds: Tensors) -> Tensors:
        if not request.targets or _is_zero(seeds):
            return (None,) * self._count
        return tuple(self._vjp.apply(request, *inputs, *seeds))

    def _apply_hvp(self, targets: Collection[int], inputs: Tensors, directions: Tensors, seeds: Tensors) -> Tensors:
        if not targets or _is_zero(directions) or _is_zero(seeds):
            return (None,) * self._count
        return tuple(self._hvp.apply(_Request(targets), *inputs, *directions, *seeds))

    # The kernel: (inputs) -> outputs.

    def _run(self, *inputs: Any) -> Any:
        targets = _find_true(getattr(each, "requires_grad", False) for each in inputs)
        launch = TorchLaunch(self._kernel, inputs, set(targets).intersection(self._kernel.array_indices))
        self._latest.launch, results = launch, launch.get_results()
        return results[0] if len(results) == 1 else results

    def _set_up(self, context: Any, inputs: Tensors, results: Any) -> None:
        context.recorded = vars(self._latest).pop("launch", None)
        self._kernel.require_arrays(_find_true(context.needs_input_grad))
        _save_arguments(context, inputs, results if isinstance(results, tuple) else (results,))

    def _run_backward(self, context: Any, *seeds: Any) -> Tensors:
        request = _Request(_find_true(context.needs_input_grad), context.recorded)
        return self._apply_vjp(request, _get_arguments(context), seeds)

    def _run_forward_mode(self, context: Any, *directions: Any) -> Any:
        tangents = self._jvp.apply(*_get_arguments(context), *directions)
        return tangents[0] if len(tangents) == 1 else tangents

    # Reverse mode: (request, inputs, seeds) -> gradients.

    def _run_vjp(self, request: _Request, *arguments: Any) -> Tensors:
        (inputs, seeds), launch = self._split(arguments), request.recorded
        if not (launch and launch.targets.issuperset(request.targets)):
            launch = TorchLaunch(self._kernel, inputs, request.targets)
        return launch.compute_gradients(seeds, request.targets)

    def _reverse_vjp(self, context: Any, *directions: Any) -> Tensors:
        inputs, seeds = self._split(_get_arguments(context)[1:])
        needs_inputs, needs_seeds = self._split(context.needs_input_grad[1:])
        is_tangent_needed = any(needs_seeds) and not _is_zero(directions)
        tangents = self._jvp.apply(*inputs, *directions) if is_tangent_needed else (None,) * len(seeds)
        by_seeds = (tangent if is_needed else None for tangent, is_needed in zip(tangents, needs_seeds, strict=True))
        return None, *self._apply_hvp(_find_true(needs_inputs), inputs, directions, seeds), *by_seeds

    def _propagate_vjp(self, context: Any, _: None, *tangents: Any) -> Tensors:
        request, *arguments = _get_arguments(context)
        (inputs, seeds), (directions, seed_tangents) = self._split(tuple(arguments)), self._split(tangents)
        terms = zip(
            self._apply_hvp(request.targets, inputs, directions, seeds),
            self._apply_vjp(request, inputs, seed_tangents),
            strict=True,
        )
        return tuple(
            second if first is None else first if second is None else first + second for first, second in terms
        )

    # Forward mode: (inputs, directions) -> tangents.

    def _run_jvp(self, *arguments: Any) -> Tensors:
        inputs, directions = self._split(arguments)
        return TorchLaunch(self._kernel, inputs, (), directions).get_output_tangents()

    def _reverse_jvp(self, context: Any, *seeds: Any) -> Tensors:
        inputs, directions = self._split(_get_arguments(context))
        needs_inputs, needs_directions = self._split(context.needs_input_grad)
        by_inputs = self._apply_hvp(_find_true(needs_inputs), inputs, directions, seeds)
        return *by_inputs, *self._apply_vjp(_Request(_find_true(needs_directions)), inputs, seeds)

    # Second derivatives: (request, inputs, directions, seeds) -> Hessian-vector products.

    def _run_hvp(self, request: _Request, *arguments: Any) -> Tensors:
        inputs, rest = self._split(arguments)
        directions, seeds = self._split(rest)
        return TorchLaunch(self._kernel, inputs, request.targets, directions).compute_gradients(seeds, request.targets)
