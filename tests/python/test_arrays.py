import gc
import weakref

import numpy as np
import pytest

import weft as wp


@pytest.mark.parametrize(
    ("expression", "shape", "dtype"),
    [
        ("wp.array([1, 2])", (2,), wp.int64),
        ("wp.array(np.zeros(6), wp.vec3)", (2,), wp.vec3),
        ("wp.array(np.zeros((2, 6)), wp.vec3)", (2, 2), wp.vec3),
        ("wp.array(np.zeros((2, 4)), wp.mat22)", (2,), wp.mat22),
        ("wp.array(np.zeros(3), wp.vec3)", (1,), wp.vec3),
        ("wp.array([wp.vec3(1), (1, 2, 3)], wp.vec3)", (2,), wp.vec3),
        ("wp.array([], wp.vec3)", (0,), wp.vec3),
        ("wp.array(np.zeros(6, '>f4'), shape=(2, -1))", (2, 3), wp.float32),
        ("wp.from_numpy(np.zeros((2, 3, 3)))", (2,), wp.mat33d),
        ("wp.full((2, 3), [1.0, 2.0])", (2, 3), wp.vec2d),
        ("wp.full(2, True)", (2,), wp.bool),
        ("wp.zeros(2, wp.vec3).view(float)", (2, 3), wp.float32),
        ("wp.zeros((2, 3)).view(wp.vec3)", (2,), wp.vec3),
        ("wp.zeros((2, 3, 4)).transpose((1, 2, 0))[1:, 0]", (2, 2), wp.float32),
        ("wp.array2d[int](shape=(0, 4))", (0, 4), wp.int32),
    ],
)
def test_shapes_and_types(expression, shape, dtype):
    made = eval(expression)
    assert (made.shape, made.dtype, made.numpy().shape) == (shape, dtype, shape + getattr(dtype, "_shape_", ()))


def test_views_copies_and_fills(device):
    expected = np.arange(12, dtype=np.float32).reshape(3, 4)
    a = wp.array(expected)
    a[::-1, 1].assign([7, 8, 9])
    expected[::-1, 1] = [7, 8, 9]
    a[2].fill_(5)
    expected[2] = 5
    a[wp.array([0], int), 2:].zero_()
    expected[0, 2:] = 0
    wp.copy(a, wp.full(5, -1.0), dest_offset=4, src_offset=3)
    expected.flat[4:6] = -1
    assert a.numpy().tolist() == expected.tolist()
    assert a.transpose().contiguous().to("cpu").numpy().tolist() == expected.T.tolist()
    assert wp.array([1.01], wp.bfloat16).list() == [1.0078125]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("wp.array(3.0)", "made from a sequence"),
        ("wp.array(np.zeros(4), wp.vec3)", "does not divide into vec3f"),
        ("wp.array(['a'])", "no type for NumPy's str32"),
        ("wp.zeros(-1)", "an extent is from 0"),
        ("wp.zeros(2, np.float32)", "expected a type such as float"),
        ("wp.zeros(2)[0]", "views and not elements"),
        ("wp.zeros(2, device='tpu')", "no device is called 'tpu'"),
        ("wp.copy(wp.zeros(2), wp.zeros(3))", "the destination has 2 elements"),
        ("wp.copy(wp.zeros(2), wp.zeros(2, int))", "cannot copy int32 to float32"),
    ],
)
def test_refusals(expression, message):
    with pytest.raises(wp.ArgumentError, match=message):
        eval(expression)


def test_shared_memory_keeps_its_owner():
    numbers = np.zeros((4, 3), np.float32)
    owner, shared = weakref.ref(numbers), wp.array(numbers, wp.vec3, copy=False)
    shared[1:2].fill_(2)
    assert numbers.sum() == 6
    view = np.from_dlpack(wp.from_dlpack(shared.numpy()))
    del numbers, shared
    gc.collect()
    assert owner() is not None
    assert view.sum() == 6
    del view
    assert owner() is None


def test_pointers_and_deleters():
    numbers, freed = np.arange(4, dtype=np.int32), []
    a = wp.array(ptr=numbers.ctypes.data, dtype=int, shape=2, strides=(8,), deleter=lambda *given: freed.append(given))
    assert a.list() == [0, 2]
    del a
    assert freed == [(numbers.ctypes.data, 12)]


def test_indexed_and_fabric_arrays(device):
    @wp.kernel
    def k(a: wp.indexedarray[float], b: wp.fabricarray[wp.vec2], c: wp.fabricarrayarray[float]):
        i = wp.tid()
        b[i] = wp.vec2(a[i], c[i][0])

    buckets = [wp.zeros(count, wp.vec2) for count in (1, 2)]
    rows = [wp.full(n + 1, float(n)) for n in range(3)]
    table, lengths = (wp.array(each, wp.uint64) for each in ([row.ptr for row in rows], [1, 2, 3]))
    flat = {"type": (True, "f4", 2, 0, ""), "pointers": [each.ptr for each in buckets], "counts": [1, 2]}
    nested = {"type": (True, "f4", 1, 1, ""), "pointers": [table.ptr], "counts": [3], "array_lengths": [lengths.ptr]}
    about = {"version": 1, "device": device.alias, "attribs": {"b": flat | {"access": 2}, "c": nested | {"access": 1}}}
    a = wp.indexedarray(wp.array([5, 6, 7], float), wp.array([2, 1, 0], int))
    b = wp.fabricarray(about, "b")
    wp.launch(k, 3, [a, b, wp.fabricarray(about, "c")])
    assert buckets[1].numpy().tolist() == [[6, 1], [5, 2]]
    assert b[wp.array([0], int)].numpy().tolist() == [[7, 0]]


def test_map_and_operators():
    column, row = wp.array([[1], [2]], wp.float64), wp.array([10, 20], wp.float64)
    assert (2 * column + row).numpy().tolist() == [[12, 22], [14, 24]]
    low, high = wp.map(lambda v, n: (wp.min(v), int(wp.max(v)) + n), wp.array([[1, 2, 3]], wp.vec3), 4)
    assert (low.list(), high.list()) == ([1], [7])
    row -= 1
    assert (-row).list() == [-9, -19]


def test_a_numpy_array_with_no_axes_has_one_element():
    assert wp.array(np.array(2.0), dtype=float).list() == [2.0]
    with pytest.raises(wp.ArgumentError, match=r"not from 2\.0"):
        wp.array(2.0, dtype=float)


def test_memory_tracker_counts_an_allocation_until_its_last_view_is_freed():
    reports = []
    with wp.ScopedMemoryTracker("outer", report_func=reports.append) as tracker:
        view = wp.zeros(10, wp.vec2)[5:]
        with wp.ScopedMemoryTracker("inner"):
            wp.ones(3)
        tracker.report(max_items=0)
        del view
    totals = "outer: 1 allocations, 80 bytes\nouter/inner: 1 allocations, 12 bytes\n"
    assert reports == [totals + "live: 1 allocations, 80 bytes", totals + "live: 0 allocations, 0 bytes"]


def test_copy_between_types_keeps_values(device):
    @wp.struct
    class Whole:
        value: int

    @wp.struct
    class Real:
        value: float

    unsigned = wp.zeros(2, wp.uint32)
    wp.copy(unsigned, wp.array([1, 2], int))
    assert unsigned.numpy().tolist() == [1, 2]
    for destination, source in ((Whole, Real), (int, float), (wp.vec2h, float)):
        with pytest.raises(wp.ArgumentError, match="cannot copy"):
            wp.copy(wp.zeros(1, destination), wp.zeros(1, source))


@pytest.mark.parametrize("step", [1, 2])
def test_copy_between_overlapping_views(device, step):
    expected = np.arange(100_000, dtype=np.int32)
    values = wp.array(expected)
    expected[step::step] = expected[:-step:step]
    wp.copy(values[step::step], values[:-step:step])
    assert np.array_equal(values.numpy(), expected)


def test_view_of_components_as_another_scalar_type():
    assert wp.ones(1, wp.vec2).view(wp.uint32).numpy().tolist() == [[0x3F800000] * 2]
