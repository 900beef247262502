"""Warp's optimisers, which update arrays in place from their gradients."""

import importlib
from collections.abc import Sequence
from typing import Any

from weft._arrays.array import array
from weft._arrays.factories import zeros
from weft._errors import ArgumentError
from weft._kernels.kernel import kernel
from weft._kernels.launch import launch
from weft._values import registry
from weft._values.composites import matrix, vector
from weft._values.types import FloatBase, float32, float64, type_repr

__all__ = ["SGD", "Adam"]


@kernel(enable_backward=False)
def _adam(x: array[Any], g: array[Any], m: array[Any], v: array[Any], settings: Any) -> None:
    rate, beta1, beta2, bias1, bias2, eps = settings[0], settings[1], settings[2], settings[3], settings[4], settings[5]
    i = registry.tid()
    gradient = m.dtype(g[i])
    mean = beta1 * m[i] + (1.0 - beta1) * gradient
    square = beta2 * v[i] + (1.0 - beta2) * gradient * gradient
    m[i] = mean
    v[i] = square
    x[i] = x.dtype(m.dtype(x[i]) - rate * (mean / bias1) / (registry.sqrt(square / bias2) + eps))


@kernel(enable_backward=False)
def _sgd(x: array[Any], g: array[Any], b: array[Any], settings: Any, nesterov: bool, is_first: bool) -> None:
    rate, momentum, dampening, decay = settings[0], settings[1], settings[2], settings[3]
    i = registry.tid()
    step = b.dtype(g[i]) + decay * b.dtype(x[i])
    if momentum != 0.0:
        velocity = step if is_first else momentum * b[i] + (1.0 - dampening) * step
        b[i] = velocity
        step = step + momentum * velocity if nesterov else velocity
    x[i] = x.dtype(b.dtype(x[i]) - rate * step)


def _scalars(values: array[Any]) -> array[Any]:
    flat = values if values.ndim == 1 else values.flatten()
    return flat.view(flat.dtype._scalar_type).flatten() if flat.dtype._value_shape else flat


def _state_for(param: array[Any]) -> array[Any]:
    """Returns zeros of the shape of `param`, in at least single precision."""
    scalar, shape = getattr(param.dtype, "_scalar_type", None), getattr(param.dtype, "_value_shape", ())
    if not (scalar and issubclass(scalar, FloatBase)):
        raise ArgumentError(f"an optimizer needs floating-point parameters, not {type_repr(param.dtype)}")
    dtype = param.dtype
    if scalar not in (float32, float64):
        dtype = matrix(shape, float32) if len(shape) == 2 else vector(shape[0], float32) if shape else float32
    return zeros(param.shape, dtype, param.device)


def _reuse_states(states: Sequence[array[Any]], params: Sequence[array[Any]] | None) -> list[array[Any]]:
    """As in Warp, the state at each index is kept if it still has the size, type and device for that parameter."""
    fresh = [_state_for(each) for each in params or ()]
    for index, (old, new) in enumerate(zip(states, fresh, strict=False)):
        if (old.shape, old.dtype, old.device) == (new.shape, new.dtype, new.device):
            fresh[index] = old
    return fresh


def _get_layout(values: array[Any] | None) -> object:
    return None if values is None else (values.shape, getattr(values.dtype, "_length_", None))


def _pairs(params: Sequence[array[Any]] | None, grads: Sequence[array[Any]]) -> list[tuple[array[Any], array[Any]]]:
    if params is None or [*map(_get_layout, params)] != [*map(_get_layout, grads)]:
        raise ArgumentError("an optimiser needs one gradient for each of its parameters, of the same shape")
    return list(zip(params, grads, strict=True))


class Adam:
    """Kingma and Ba's Adam."""

    def __init__(
        self,
        params: Sequence[array[Any]] | None = None,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-08,
    ) -> None:
        self.lr, (self.beta1, self.beta2), self.eps, self.t = lr, betas, eps, 0
        self.m: list[array[Any]] = []
        self.v: list[array[Any]] = []
        self.set_params(params)

    def set_params(self, params: Sequence[array[Any]] | None) -> None:
        self.params = params
        self.m, self.v = _reuse_states(self.m, params), _reuse_states(self.v, params)

    def reset_internal_state(self) -> None:
        for state in (*self.m, *self.v):
            state.zero_()
        self.t = 0

    def step(self, grad: Sequence[array[Any]]) -> None:
        for (x, g), m, v in zip(_pairs(self.params, grad), self.m, self.v, strict=True):
            self.step_detail(g, m, v, self.lr, self.beta1, self.beta2, self.t, self.eps, x)
        self.t += 1

    @staticmethod
    def step_detail(
        g: array[Any],
        m: array[Any],
        v: array[Any],
        lr: float,
        beta1: float,
        beta2: float,
        t: int,
        eps: float,
        params: array[Any],
    ) -> None:
        """Updates `params` and the moments `m` and `v` from the gradient `g`. `t` counts the earlier steps."""
        x, g, m, v = map(_scalars, (params, g, m, v))
        settings = vector(6, m.dtype)(lr, beta1, beta2, 1 - beta1 ** (t + 1), 1 - beta2 ** (t + 1), eps)
        launch(_adam, len(x), [x, g, m, v, settings], device=x.device, record_tape=False)


class SGD:
    """Stochastic gradient descent, with momentum and weight decay as PyTorch has them."""

    def __init__(
        self,
        params: Sequence[array[Any]] | None = None,
        lr: float = 0.001,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        self.lr, self.momentum, self.dampening = lr, momentum, dampening
        self.weight_decay, self.nesterov, self.t = weight_decay, nesterov, 0
        self.b: list[array[Any]] = []
        self.set_params(params)

    def set_params(self, params: Sequence[array[Any]] | None) -> None:
        self.params = params
        self.b = _reuse_states(self.b, params)

    def reset_internal_state(self) -> None:
        for state in self.b:
            state.zero_()
        self.t = 0

    def step(self, grad: Sequence[array[Any]]) -> None:
        for (x, g), b in zip(_pairs(self.params, grad), self.b, strict=True):
            self.step_detail(g, b, self.lr, self.momentum, self.dampening, self.weight_decay, self.nesterov, self.t, x)
        self.t += 1

    @staticmethod
    def step_detail(
        g: array[Any],
        b: array[Any],
        lr: float,
        momentum: float,
        dampening: float,
        weight_decay: float,
        nesterov: bool,
        t: int,
        params: array[Any],
    ) -> None:
        """Updates `params` and the momentum buffer `b` from the gradient `g`. `t` counts the earlier steps."""
        x, g, b = map(_scalars, (params, g, b))
        settings = vector(4, b.dtype)(lr, momentum, dampening, weight_decay)
        launch(_sgd, len(x), [x, g, b, settings, bool(nesterov), t == 0], device=x.device, record_tape=False)


def __getattr__(name: str) -> Any:
    if name != "linear":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return importlib.import_module(f"{__name__}.linear")
