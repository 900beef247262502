"""The parts of Warp's host API that programs use for inspection and for interoperation."""

import copy
import ctypes
import gc
import warnings
from typing import Any

import numpy as np
import pytest

import weft as wp
from weft import _errors


@wp.struct
class Scale:
    factors: wp.array[float]
    offset: wp.vec2
    bias: wp.float16


@wp.kernel
def scale(x: wp.array[float], settings: Scale, y: wp.array[float]):
    i = wp.tid()
    y[i] = x[i] * settings.factors[i] + settings.offset[1] + float(settings.bias)


@wp.kernel
def double(x: wp.array[float], y: wp.array[float]):
    y[wp.tid()] = 2.0 * x[wp.tid()]


class CountingAllocator:
    def __init__(self, device):
        self.inner, self.sizes = device.default_allocator, {}

    def allocate(self, size_in_bytes):
        address = self.inner.allocate(size_in_bytes)
        wp.array(ptr=address, dtype=wp.uint8, shape=size_in_bytes).fill_(7)
        self.sizes[address] = size_in_bytes
        return address

    def deallocate(self, ptr, size_in_bytes):
        assert self.sizes.pop(ptr) == size_in_bytes
        self.inner.deallocate(ptr, size_in_bytes)


def test_custom_allocator_supplies_arrays_until_their_last_view_is_gone(device):
    allocator = CountingAllocator(device)
    with wp.ScopedAllocator(device, allocator):
        assert wp.get_device_allocator(device) is allocator
        view, empty = wp.zeros((2, 3), wp.vec2)[1], wp.zeros(0)
    outside = wp.zeros(5)
    assert [*allocator.sizes.values()] == [48]
    assert (view.numpy().tolist(), empty.size, outside.size) == ([[0, 0]] * 3, 0, 5)
    del view
    wp.synchronize()
    assert not allocator.sizes
    with pytest.raises(wp.ArgumentError, match="an allocator needs the methods allocate and deallocate"):
        wp.set_device_allocator(device, object())


def test_launch_accepts_ctypes_descriptions(device):
    x, y = wp.array([1, 2, 3, 4], float), wp.zeros(2)
    settings = Scale(wp.array([10, 100], float), (0, 0.25), 0.5).__ctype__()
    assert ctypes.sizeof(settings) == Scale.numpy_dtype().itemsize
    gc.collect()
    descriptor = x[::2].__ctype__()
    command = wp.launch(scale, 2, [descriptor, settings, y], record_cmd=True)
    command.launch()
    assert y.numpy().tolist() == [10.75, 300.75]
    descriptor.data += 4
    settings.offset[1] = 0
    command.set_params_from_ctypes([descriptor, settings])
    command.launch()
    assert y.numpy().tolist() == [20.5, 400.5]


def test_shallow_copy_of_an_array_shares_its_elements():
    original = wp.zeros(2)
    alias = copy.copy(original)
    alias.fill_(3)
    assert original.numpy().tolist() == [3, 3]
    assert wp.types.types_equal(original, wp.zeros(7))


def test_numpy_views_of_reversed_and_composite_arrays():
    expected = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    assert wp.array(expected, wp.vec3)[::-1, 3::-2].numpy().tolist() == expected[::-1, 3::-2].tolist()
    assert wp.array(expected, wp.vec3)[:, ::2].view(float).numpy().tolist() == expected[:, ::2].tolist()


def test_full_infers_numpy_types_for_sequences():
    assert [wp.full(1, value).dtype for value in (1.0, [1, 2.0], [1, 2])] == [wp.float32, wp.vec2d, wp.vec2l]


def test_unknown_device_is_a_value_error():
    with pytest.raises(ValueError, match=r"CUDA|cuda"):
        wp.get_device("cuda:99")


def test_device_lists_its_capture(device):
    with wp.ScopedCapture() as capture:
        graph = device.captures.get(device.stream)
    assert (graph, device.captures) == (capture.graph, {})


@pytest.mark.skipif(not wp.is_cuda_available(), reason="needs a GPU or the emulator")
def test_memory_pool_reports_its_usage():
    wp.reset_mempool_used_mem_high("cuda")
    before = wp.get_mempool_used_mem_current("cuda")
    elements = wp.zeros(1 << 18, device="cuda")
    assert wp.get_mempool_used_mem_high("cuda") >= wp.get_mempool_used_mem_current("cuda") >= before + elements.capacity
    wp.set_mempool_release_threshold("cuda", 0.5)
    assert wp.get_mempool_release_threshold("cuda") == wp.get_device("cuda").total_memory // 2


def test_tape_diagram_merges_repetitions_and_quotes_names(tmp_path):
    states = [wp.zeros(2, requires_grad=True) for _ in range(4)]
    with wp.Tape() as tape, wp.ScopedTimer('the "loop"', print=False):
        for step in range(3):
            wp.launch(double, 2, [states[step]], [states[step + 1]])
    source = tape.visualize(tmp_path / "tape.dot", array_labels={states[0]: "start"})
    assert source == (tmp_path / "tape.dot").read_text()
    assert [line.strip() for line in source.splitlines()] == [
        "digraph tape {",
        "rankdir=LR;",
        r'subgraph cluster1 { label="the \"loop\"";',
        r'launch0 [shape=box, label="double\ndim=2\n3 launches"];',
        "}",
        r'array0 [style=filled, label="start\narray(shape=(2,), dtype=float32)"];',
        r'array1 [style=filled, label="y\narray(shape=(2,), dtype=float32)"];',
        'array0 -> launch0 [label="x"];',
        'launch0 -> array1 [label="y"];',
        'array1 -> launch0 [label="x"];',
        "}",
    ]
    full = tape.visualize(simplify_graph=False, hide_readonly_arrays=True)
    assert (full.count("shape=box"), full.count("style=filled")) == (3, 3)


def test_only_the_users_own_files_get_kernel_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for file in ("/env/lib/site-packages/library/kernels.py", "/project/kernels.py"):
            _errors.warn("'x' may not be set here", file, 1)
    assert [each.filename for each in caught] == ["/project/kernels.py"]


def test_diagnostics_are_printed_and_returned(capsys):
    assert wp.print_diagnostics()["devices"][0]["alias"] == "cpu"
    assert f"numpy: {np.__version__}\n" in capsys.readouterr().out


def test_classes_have_the_names_that_libraries_test():
    classes = (wp.vec3, wp.spatial_vector, wp.spatial_matrixd, wp.types.vector(5, float), type(Scale))
    assert [each.__name__ for each in classes] == ["vec3f", "spatial_vectorf", "spatial_matrixd", "vec_t", "Struct"]
    assert [each.label for each in double.adj.args] == ["x", "y"]


def test_recorded_generic_launch_follows_the_types_of_new_arguments():
    @wp.kernel
    def increment(x: wp.array[Any]):
        x[wp.tid()] += x.dtype(1)

    arrays = [wp.zeros(1, dtype) for dtype in (float, float, wp.int64, wp.int64)]
    command = wp.launch(increment, 1, arrays[:1], record_cmd=True)
    for each in arrays:
        command.set_param_at_index(0, each)
        command.launch()
    assert [each.list() for each in arrays] == [[1]] * 4
