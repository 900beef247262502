"""Casts and run-length encoding."""

from typing import Any


@wp.kernel
def cast(values: wp.array[Any], results: wp.array[Any]):
    index = wp.tid()
    results[index] = results.dtype(values[index])


@wp.kernel
def mark_run_starts(values: wp.array[Any], is_start: wp.array[int]):
    index = wp.tid()
    is_start[index] = int(index == 0 or values[index] != values[index - 1])


@wp.kernel
def write_runs(values: wp.array[Any], run_numbers: wp.array[int], run_values: wp.array[Any], run_starts: wp.array[int]):
    """`run_numbers` has the number of each value's run, from 1."""
    index = wp.tid()
    number = run_numbers[index]
    if index == 0 or number != run_numbers[index - 1]:
        run_values[number - 1] = values[index]
        run_starts[number - 1] = index


@wp.kernel
def measure_runs(
    run_numbers: wp.array[int], run_starts: wp.array[int], run_lengths: wp.array[int], run_count: wp.array[int]
):
    run = wp.tid()
    count = run_numbers[len(run_numbers) - 1]
    if run < count:
        end = run_starts[run + 1] if run + 1 < count else len(run_numbers)
        run_lengths[run] = end - run_starts[run]
    if run == 0:
        run_count[0] = count
