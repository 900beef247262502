import numpy as np
import pytest

import weft as wp


def test_sorts_and_scans(device):
    keys, values, out = wp.array([3, 1, 2, 0], int), wp.array([0, 1, 2, 3], int), wp.zeros(4, int)
    storage = wp.empty(wp.utils.array_scan_temp_storage_size(4, int), wp.uint8)
    wp.utils.array_scan(keys, out, inclusive=False, temp_storage=storage)
    assert out.list() == [0, 3, 4, 6]
    wp.utils.radix_sort_pairs(keys, values, np.int64(3))
    assert (keys.list(), values.list()) == ([1, 2, 3, 0], [1, 2, 0, 3])
    wp.utils.radix_sort_pairs(keys, values, 4, end_bit=1)
    assert keys.list() == [2, 0, 1, 3]
    wp.utils.segmented_sort_pairs(keys, values, 4, wp.array([0, 3, 4], int))
    assert (keys.list(), values.list()) == ([0, 1, 2, 3], [3, 1, 2, 0])
    assert wp.utils.runlength_encode(wp.array([5, 5, 6], int), keys, values) == 2
    assert (keys.list()[:2], values.list()[:2]) == ([5, 6], [2, 1])


def test_reductions_return_numpy_values_or_arrays(device):
    data = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    vectors = wp.array(data, wp.vec2)
    assert wp.utils.array_sum(vectors, value_count=2).tolist() == [2, 4]
    assert wp.utils.array_inner(vectors, vectors) == (data * data).sum()
    assert np.array_equal(wp.utils.array_sum(vectors.transpose(), axis=-1).numpy(), data.sum(0)[:, None])
    assert wp.utils.array_sum(wp.array([1.0, 2.0, 3.0], wp.bfloat16)) == 6
    with pytest.raises(wp.ArgumentError, match="invalid count 7; expected 0 to 6"):
        wp.utils.array_sum(vectors, value_count=7)


def test_a_sum_along_an_axis_has_a_gradient(device):
    x = wp.ones((3, 2), requires_grad=True)
    with wp.Tape() as tape:
        sums = wp.utils.array_sum(x, axis=0)
    tape.backward(grads={sums: wp.array([[2.0, 3.0]], float)})
    assert x.grad.numpy().tolist() == [[2, 3]] * 3


def test_utils_are_captured(device):
    keys, values, total = wp.zeros(3, int), wp.array([1, 2, 3], int), wp.zeros(1, int)
    with wp.ScopedCapture() as capture:
        wp.utils.radix_sort_pairs(keys, values, 3)
        wp.utils.array_sum(values, total, value_count=2)
    assert total.list() == [0]
    keys.assign([9, 8, 7])
    wp.capture_launch(capture.graph)
    assert total.list() == [5]


def test_graph_coloring():
    edges, colors = wp.array([[0, 1], [1, 2], [2, 0], [2, 3]], int), wp.empty(9, int)
    assert wp.utils.graph_coloring_assign(edges, colors, wp.utils.GraphColoringAlgorithm.MCS) == 3
    assert colors.list() == [0, 1, 2, 0, 0, 0, 0, 0, 0]
    assert wp.utils.graph_coloring_balance(edges, colors, 3, 1.1) == 2
    assert [len(group) for group in wp.utils.graph_coloring_get_groups(colors, 3)] == [4, 3, 2]
