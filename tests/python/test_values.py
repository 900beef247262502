"""Types, values and builtins outside kernels."""

import copy
import math
import pickle

import numpy as np
import pytest

import weft as wp

VEC5 = wp.types.vector(5, wp.int16)


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("wp.vec3(1, 2, 3) * 2.0 - wp.vec3(1)", "vec3f([1.0, 3.0, 5.0])"),
        ("wp.vec3(wp.vec2(1, 2), 3)[1:]", "vec2f([2.0, 3.0])"),
        ("wp.vec3d(np.arange(3)).z", "float64(2.0)"),
        ("wp.vec2h(0.1)[0]", "float16(0.0999755859375)"),
        ("wp.types.vector(2, wp.bfloat16)(1.01)[1]", "bfloat16(1.0078125)"),
        ("list(VEC5(*range(5)))[-1]", "int16(4)"),
        ("wp.mat22(1, 2, 3, 4) @ wp.vec2(1, 1)", "vec2f([3.0, 7.0])"),
        ("wp.mat22([[1, 2], [3, 4]])[:, 1]", "vec2f([2.0, 4.0])"),
        ("wp.transform()", "transformf([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])"),
        ("wp.transform_point(wp.transform(p=(1, 2, 3)), wp.vec3(1))", "vec3f([2.0, 3.0, 4.0])"),
        ("wp.quat(x=1, y=2, z=3, w=4) == (1, 2, 3, 4)", "True"),
        ("wp.uint8(300) + wp.uint8(255)", "uint8(43)"),
        ("wp.uint64(2**64 - 1)", "uint64(18446744073709551615)"),
        ("wp.int32(7) / wp.int32(2)", "3"),
        ("wp.sqrt(np.float64(2))", f"float64({math.sqrt(2)})"),
        ("wp.identity(n=2, dtype=float)", "mat22f([[1.0, 0.0], [0.0, 1.0]])"),
        ("wp.clamp(5, low=0, high=3)", "3"),
        ("3.0 - wp.vec2(1, 2) + 0.5", "vec2f([2.5, 1.5])"),
        ("wp.transform_expand(range(7)).q", "quatf([3.0, 4.0, 5.0, 6.0])"),
        ("wp.types.type_size_in_bytes(wp.mat33d), wp.types.is_vector(wp.quat())", "(72, False)"),
    ],
)
def test_expressions(expression, shown):
    assert repr(eval(expression)) == shown


def test_builtins_agree_with_kernels():
    @wp.kernel
    def k(m: wp.mat33, out: wp.array[float]):
        _u, sigma, _v = wp.svd3(m)
        out[0] = sigma[0]
        out[1] = wp.noise(wp.rand_init(4), m[0])

    m, out = wp.mat33(1.5, 2.5, 0.25, 0, 1, 4, 2, 0, 1), wp.zeros(2)
    wp.launch(k, 1, [m, out])
    assert [wp.svd3(m)[1][0], wp.noise(wp.rand_init(4), m[0])] == pytest.approx(out.list(), rel=1e-5)
    sigma = wp.vec3()
    assert wp.svd3(m, wp.mat33(), sigma, wp.mat33()) is None
    assert sigma[0] == pytest.approx(out.list()[0])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("wp.vec3(1, 2)", "vec3f has 3 components, not 2"),
        ("wp.length(wp.vec3i())", "no overload of 'length'"),
        ("wp.length([1.0, 2.0])", "cannot take a list"),
        ("wp.tid()", "works only in a kernel"),
        ("wp.block_dim()", "works only in a kernel"),
        ("wp.tile_zeros(shape=(2, 2), dtype=float)", "only in a kernel"),
        ("wp.int32(1) // 0", "division by zero"),
    ],
)
def test_refusals(expression, message):
    with pytest.raises(wp.Error, match=message):
        eval(expression)


def test_values_change_in_place_and_copy():
    m, t = wp.mat22(), wp.transform()
    m[0][1], m[1, 0] = 2, 3
    t.p = (1, 2, 3)
    duplicate = copy.deepcopy(t)
    t[0] = 9
    assert np.array(m).tolist() == [0, 2, 3, 0]
    assert pickle.loads(pickle.dumps(duplicate)).p == wp.vec3(1, 2, 3)


@wp.struct
class Inner:
    half: wp.float16
    v: wp.vec3


@wp.struct
class Outer:
    inner: Inner
    values: "wp.array[float]"
    count: int

    def doubled(self):
        return 2 * self.count


def test_structs(device):
    @wp.kernel
    def k(one: Outer, many: wp.array[Outer], out: wp.array[Inner]):
        out[0] = one.inner
        out[0].v[0] = many[1].values[2] + float(one.count)

    one = Outer()
    one.inner.v[1] = 5
    one.inner.half, one.count, one.values = 0.5, 4, wp.array([1, 2, 3], float)
    many, out = wp.array([Outer(), one], Outer), wp.zeros(1, Inner)
    wp.launch(k, 1, [one, many, out])
    assert out.numpy()["v"].tolist() == [[7, 5, 0]]
    assert out.list()[0].half == 0.5
    assert wp.array(out.numpy(), Inner).list()[0].v == (7, 5, 0)
    assert many.list()[1].values.list() == [1, 2, 3]
    assert one.doubled() == 8


def test_struct_fields_are_checked():
    with pytest.raises(AttributeError, match="no field 'cuont'"):
        Outer().cuont = 1
    with pytest.raises(wp.ArgumentError, match=r"expected array\[float32\], got array\[int32\]"):
        Outer().values = wp.zeros(1, int)
    with pytest.raises(wp.ArgumentError, match="expected int32, got a Python float"):
        Outer().count = 1.5


def test_unsupported_names_are_reported():
    assert not hasattr(wp, "from_paddle")
    with pytest.raises(NotImplementedError, match=r"Weft does not have Warp's wp\.capture_save"):
        wp.capture_save  # noqa: B018
    with pytest.raises(ImportError, match=r"Weft does not have Warp's wp\.from_paddle"):
        from weft import from_paddle  # noqa: F401
    with pytest.raises(AttributeError, match="has no attribute 'lanuch'"):
        wp.lanuch  # noqa: B018


def test_composites_are_writable_buffers():
    pose, memory = wp.transform(), np.arange(6, dtype=np.float32)
    np.asarray(pose)[:3] += (1, 2, 3)
    assert pose.p == (1, 2, 3)
    wp.vec3.from_buffer(memory, 12).y = -1
    assert memory.tolist() == [0, 1, 2, 3, -1, 5]
    assert b"".join([wp.vec2i(1, 2), wp.vec2i(3, 4)]) == np.arange(1, 5, dtype=np.int32).tobytes()
    assert (wp.vec3 * 2).from_buffer_copy(memory)[1] == (3, -1, 5)
    assert wp.mat22.from_ptr(memory.ctypes.data)[1] == (2, 3)


@pytest.mark.parametrize("scalar", [wp.bool, *wp.types.scalar_types], ids=lambda each: each.__name__)
def test_every_component_type_is_read_as_numbers(scalar):
    numbers = [1, 0, 1] if scalar is wp.bool else [1, 0, 3]
    value = wp.types.vector(3, scalar)(*numbers)
    assert np.asarray(value).dtype == np.dtype(scalar) == wp.zeros(1, scalar).numpy().dtype
    assert np.asarray(value).tolist() == [float(each) for each in value] == numbers
    for data in ([value, value], [numbers, numbers], np.array([numbers, numbers], np.float32)):
        array = wp.array(data, type(value))
        assert array.numpy().tolist() == np.asarray(array).tolist() == [numbers, numbers]
        assert array.list() == [value, value]
    np.asarray(value)[1] = 1
    assert wp.full(1, value).numpy().tolist() == [[1, 1, numbers[2]]]


def test_missing_components_are_attribute_errors():
    assert not hasattr(wp.vec2(), "z")
    with pytest.raises(AttributeError, match="vec2f has no component 'z'"):
        wp.vec2().z = 1


def test_struct_assignment_copies_values():
    position, inner, outer = wp.vec3(1), Inner(), Outer()
    inner.v = position
    outer.inner = inner
    position[0], inner.v[1] = 7, 8
    duplicate = copy.copy(outer)
    duplicate.inner.v[2] = 9
    assert (inner.v, outer.inner.v, duplicate.inner.v) == ((1, 8, 1), (1, 1, 1), (1, 1, 9))


def test_struct_inherits_methods():
    class Base:
        def get_doubled(self):
            return 2 * self.count

    @wp.struct
    class Derived(Base):
        count: int

    assert isinstance(Derived(), Base)
    assert Derived(count=4).get_doubled() == 8


def test_structured_data_is_matched_by_field_name():
    records = np.zeros(1, [("v", "f8", 3), ("half", "f4")])
    records["v"], records["half"] = (1, 2, 3), 0.5
    (element,) = wp.array(records, Inner).list()
    assert (element.half, element.v) == (0.5, (1, 2, 3))
    with pytest.raises(wp.ArgumentError, match="but the data has"):
        wp.array(np.zeros(1, [("a", "f2"), ("b", "f4", 3)]), Inner)


def test_integers_out_of_range_are_rejected():
    assert wp.full(1, -1, wp.uint8).numpy().tolist() == [255]
    with pytest.raises(wp.ArgumentError, match="300 is out of range for uint8"):
        wp.full(1, 300, wp.uint8)
    with pytest.raises(wp.ArgumentError, match="1099511627776 is out of range for int32"):
        Outer().count = np.int64(2**40)


def test_quaternion_products_round_like_sums_from_left_to_right():
    for a, b in np.random.default_rng(0).normal(size=(20, 2, 4)).astype(np.float32):
        x = a[3] * b[0] + b[3] * a[0] + a[1] * b[2] - b[1] * a[2]
        w = a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]
        product = wp.quat(*a) * wp.quat(*b)
        assert (product[0], product[3]) == (x, w)
