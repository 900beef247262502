"""Steady heat flow in a plate, by Jacobi's method."""

import warp as wp


@wp.kernel
def relax(heat: wp.array2d[float], relaxed: wp.array2d[float], change: wp.array[float]) -> None:
    """One thread for each cell that is not on an edge."""
    row, column = wp.tid()
    i, j = row + 1, column + 1
    mean = 0.25 * (heat[i - 1, j] + heat[i + 1, j] + heat[i, j - 1] + heat[i, j + 1])
    relaxed[i, j] = mean
    wp.atomic_max(change, 0, wp.abs(mean - heat[i, j]))
