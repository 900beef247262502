"""One level of a tree reduction. Each thread adds up to `step_count` terms of a row, `lane_count` columns apart."""

from typing import Any


@wp.kernel
def add_terms(
    terms: wp.array2d[Any], zero: Any, column_count: int, lane_count: int, step_count: int, sums: wp.array2d[Any]
):
    """The type of `zero` is that of the accumulator."""
    row, chunk, lane = wp.tid()
    first = chunk * step_count * lane_count
    total = zero
    for offset in range(0, wp.min(step_count * lane_count, column_count - first), lane_count):
        if lane < column_count - first - offset:
            total += type(zero)(terms[row, first + offset + lane])
    sums[row, chunk * lane_count + lane] = sums.dtype(total)


@wp.kernel
def add_products(
    left: wp.array2d[Any],
    right: wp.array2d[Any],
    zero: Any,
    column_count: int,
    lane_count: int,
    step_count: int,
    sums: wp.array2d[Any],
):
    row, chunk, lane = wp.tid()
    first = chunk * step_count * lane_count
    total = zero
    for offset in range(0, wp.min(step_count * lane_count, column_count - first), lane_count):
        if lane < column_count - first - offset:
            column = first + offset + lane
            total += type(zero)(left[row, column]) * type(zero)(right[row, column])
    sums[row, chunk * lane_count + lane] = sums.dtype(total)
