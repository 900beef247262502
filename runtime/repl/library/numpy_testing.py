from typing import Any

import numpy as np


def assert_allclose(actual: Any, desired: Any, rtol: float = 1e-7, atol: float = 0.0, err_msg: str = "") -> None:
    if np.ndim(actual) and np.ndim(desired) and np.shape(actual) != np.shape(desired):
        raise AssertionError(f"the shapes {np.shape(actual)} and {np.shape(desired)} differ {err_msg}".rstrip())
    differs = ~np.isclose(actual, desired, rtol, atol, equal_nan=True)
    if differs.any():
        raise AssertionError(
            f"{differs.sum()} of {differs.size} elements differ by more than rtol={rtol} and atol={atol}, "
            f"by up to {np.max(np.abs(np.subtract(actual, desired)))} {err_msg}".rstrip()
        )


def assert_array_equal(actual: Any, desired: Any, err_msg: str = "") -> None:
    assert_allclose(actual, desired, 0.0, 0.0, err_msg)
