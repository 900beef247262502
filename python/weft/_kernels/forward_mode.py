"""Jacobian-vector and Hessian-vector products. Warp has no such functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from weft import _core
from weft._arrays.array import ArrayBase, wrap
from weft._errors import ArgumentError
from weft._kernels.tape import get_differentiable_handle


def _get_handle(given: object, role: str) -> _core.Array:
    if not isinstance(given, ArrayBase):
        raise ArgumentError(f"{role} must be an array, not {type(given).__name__}")
    return given._memory


class Tangents:
    """The result of `wp.jvp`. `tangents[y]` is the tangent of the array `y`, or a list of one for each direction."""

    def __init__(self, direction_count: int | None) -> None:
        self._direction_count = direction_count
        self._handle = _core.Tangents(1 if direction_count is None else direction_count)

    def __getitem__(self, array: ArrayBase[Any]) -> Any:
        handle = _get_handle(array, "an index of Tangents")
        views = [wrap(self._handle.get(handle, index), array.dtype) for index in range(self._direction_count or 1)]
        return views[0] if self._direction_count is None else views


def jvp(
    function: Callable[[], object], tangents: Mapping[ArrayBase[Any], ArrayBase[Any] | Sequence[ArrayBase[Any]]]
) -> Tangents:
    """Calls `function` once, and returns the derivatives of what its launches and copies write, along `tangents`.

    `tangents` maps each input array to its tangent, or to a list with a tangent for each of several directions.
    """
    counts = {len(each) if isinstance(each, Sequence) else None for each in tangents.values()}
    if len(counts) != 1:
        raise ArgumentError("wp.jvp needs at least one input, and the same number of tangents for each")
    result = Tangents(counts.pop())
    for array, given in tangents.items():
        for index, tangent in enumerate(given if isinstance(given, Sequence) else [given]):
            result._handle.set(_get_handle(array, "a key of tangents"), _get_handle(tangent, "a tangent"), index)
    result._handle.propagate(function)
    return result


def hvp(
    function: Callable[[], object], loss: ArrayBase[Any], directions: Mapping[ArrayBase[Any], ArrayBase[Any]]
) -> dict[ArrayBase[Any], Any]:
    """Calls `function` once, and returns the Hessian of `loss` times `directions`, with an array for each input.

    `loss` is an array of one float that `function` writes. It and the inputs need `requires_grad=True`.
    """
    pairs = [
        (get_differentiable_handle(array, "a key of directions"), _get_handle(tangent, "a direction"))
        for array, tangent in directions.items()
    ]
    products = _core.compute_hessian_vector_product(function, get_differentiable_handle(loss, "the loss"), pairs)
    return {array: wrap(product, array.dtype) for array, product in zip(directions, products, strict=True)}
