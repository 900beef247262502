"""Kernels see the right values of the Python objects that they were compiled from or are given."""

import itertools

import numpy as np
import pytest

import weft as wp


def run_kernel(kernel, *arguments, size=1):
    output = wp.zeros(size)
    wp.launch(kernel, 1, [*arguments, output])
    return output.list()


def test_map_reads_present_values(device):
    scale, offset, table = 2.0, wp.vec2(1, 0), {"key": 0.0}

    def transform(x):
        return x * scale + offset[0] + table["key"]

    def read_static(x):
        return x * wp.static(scale)

    def apply_both():
        return [wp.map(each, wp.ones(1)).list()[0] for each in (transform, read_static)]

    assert apply_both() == [3, 2]
    scale = 3.0
    assert apply_both() == [4, 3]
    offset[0] = 10
    assert apply_both() == [13, 3]
    table["key"] = 100.0
    assert apply_both() == [113, 3]


def test_mutated_vector_is_noticed_after_a_definition():
    gravity = wp.vec3(0, 0, -1)

    @wp.kernel
    def read_gravity(output: wp.array[float]):
        output[0] = gravity[2]
        output[1] = wp.static(gravity)[2]

    gravity[2] = -2
    assert run_kernel(read_gravity, size=2) == [-2, -1]
    gravity[2] = -3
    read_gravity.module.mark_modified()
    assert run_kernel(read_gravity, size=2) == [-3, -1]


def test_each_static_expression_has_its_own_value():
    counter = itertools.count(1.0)

    @wp.kernel
    def store_counts(output: wp.array[float]):
        output[0], output[1] = wp.static(next(counter)), wp.static(next(counter))
        output[2] = wp.static(
            next(
                counter,
            )
        )

    assert run_kernel(store_counts, size=3) == [1, 2, 3]


def test_failed_compilation_is_not_cached():
    @wp.kernel(module="unique")
    def store_value(output: wp.array[float]):
        output[0] = get_value()

    with pytest.raises(KeyError, match="get_value"):
        run_kernel(store_value)

    @wp.func(module="unique")
    def get_value():
        return 5.0

    assert run_kernel(store_value) == [5]


def test_function_attribute_is_callable():
    @wp.func
    def double(x: float):
        return 2.0 * x

    @wp.func
    def negate(x: float):
        return -x

    double.alternative = negate

    @wp.kernel
    def apply_both(output: wp.array[float]):
        output[0] = double(double.alternative(3.0))

    assert run_kernel(apply_both) == [-6]


def test_recorded_launch_reads_present_arguments(device):
    @wp.struct
    class Settings:
        step: float
        position: wp.vec2

    @wp.kernel
    def add_all(settings: Settings, offset: wp.vec2, output: wp.array[float]):
        output[0] = settings.step + settings.position[1] + offset[0]

    settings, offset, output = Settings(), wp.vec2(), wp.zeros(1)
    command = wp.launch(add_all, 1, [settings, offset, output], record_cmd=True)
    results = []
    for target, key, value in ((settings, "step", 1), (settings.position, "y", 10), (offset, "x", 100)):
        setattr(target, key, value)
        command.launch()
        results += output.list()
    assert results == [1, 11, 111]


@pytest.mark.parametrize("view", [slice(0, 1), slice(None, None, -1), slice(None)])
def test_in_place_operator_reads_before_it_writes(device, view):
    expected = np.arange(2, 42, dtype=np.float32)
    values = wp.array(expected)
    expected -= expected[view]
    values -= values[view]
    assert values.list() == expected.tolist()


def test_optimizer_keeps_the_state_of_unchanged_parameters():
    parameters = wp.ones(2)
    optimizer = wp.optim.Adam([parameters], betas=(0.5, 0.5))
    optimizer.step([wp.ones(2)])
    optimizer.set_params([parameters, wp.ones(1)])
    assert [each.list() for each in optimizer.m] == [[0.5, 0.5], [0]]


def test_verify_fp_reports_the_write(device, monkeypatch):
    @wp.kernel
    def store_inverse(x: float, output: wp.array[float]):
        smallest = float(wp.inf)
        for i in range(output.shape[0]):
            if i > 0:
                break
            smallest = wp.min(smallest, 1.0 / x)
        output[0] = smallest

    assert run_kernel(store_inverse, 0.0) == [np.inf]
    monkeypatch.setattr(wp.config, "verify_fp", True)
    assert run_kernel(store_inverse, 2.0) == [0.5]
    with pytest.raises(wp.KernelFault, match="verify_fp: an infinity or a NaN is written to an array"):
        run_kernel(store_inverse, 0.0)


def test_optimizer_rejects_what_it_cannot_update():
    with pytest.raises(wp.ArgumentError, match="needs floating-point parameters, not int32"):
        wp.optim.SGD([wp.ones(2, int)])
    with pytest.raises(wp.ArgumentError, match="one gradient for each of its parameters"):
        wp.optim.Adam([wp.ones(2)]).step([wp.ones(2, wp.vec3)])
