"""Norms, and dense factorizations of one matrix, computed in float64."""

from typing import Any

import _native
import numpy as np


class LinAlgError(ValueError): ...


def _to_float_array(a: Any) -> Any:
    array = np.asarray(a)
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = _to_float_array(x)
    is_of_vectors = isinstance(axis, int) or x.ndim == 1
    if ord is None or ord == (2 if is_of_vectors else "fro"):
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if not is_of_vectors or ord <= 0:
        _native.fail_unsupported(f"np.linalg.norm with ord={ord}")
    if ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims)
    return np.sum(np.abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def _copy_square(a: Any) -> Any:
    matrix = np.array(a, np.float64)
    if matrix.ndim > 2:
        _native.fail_unsupported("np.linalg for a stack of matrices")
    if matrix.ndim < 2 or matrix.shape[0] != matrix.shape[1]:
        raise LinAlgError(f"expected a square matrix, not an array of shape {matrix.shape}")
    return matrix


def _eliminate(rows: Any) -> Any:
    """Makes the leading square of `rows` upper triangular, with partial pivoting, and returns its determinant."""
    determinant = np.float64(1)
    for column in range(len(rows)):
        pivot = column + np.argmax(np.abs(rows[column:, column]))
        if pivot != column:
            rows[[column, pivot]] = rows[[pivot, column]]
        determinant *= rows[column, column] * (1 if pivot == column else -1)
        if rows[column, column] != 0:
            rows[column + 1 :] -= np.outer(rows[column + 1 :, column] / rows[column, column], rows[column])
    return determinant


def det(a: Any) -> Any:
    return _eliminate(_copy_square(a)).astype(_to_float_array(a).dtype)


def solve(a: Any, b: Any) -> Any:
    rows = np.column_stack([_copy_square(a), b])
    _eliminate(rows)
    solution = rows[:, len(rows) :]
    for row in reversed(range(len(rows))):
        if rows[row, row] == 0:
            raise LinAlgError("Singular matrix")
        solution[row] /= rows[row, row]
        solution[:row] -= np.outer(rows[:row, row], solution[row])
    return solution.reshape(np.shape(b)).astype(np.promote_types(_to_float_array(a).dtype, _to_float_array(b).dtype))


def inv(a: Any) -> Any:
    return solve(a, np.eye(len(a), dtype=_to_float_array(a).dtype))


def cholesky(a: Any) -> Any:
    factor = _copy_square(a)
    for column in range(len(factor)):
        factor[column:, column] -= factor[column:, :column] @ factor[column, :column]
        if not factor[column, column] > 0:
            raise LinAlgError("Matrix is not positive definite")
        factor[column:, column] /= np.sqrt(factor[column, column])
    return np.tril(factor).astype(_to_float_array(a).dtype)
