"""What only a running Python can tell the compiler."""

import enum
import gc
import importlib
import linecache
import math
import weakref
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
import pytest

import weft as wp
from weft import sqrt

SCALE = wp.constant(2.0)
UP = wp.vec3(0.0, 1.0, 0.0)


def run(kernel, *inputs, count=1, dtype=float):
    out = wp.zeros(count, dtype)
    wp.launch(kernel, count, inputs, [out])
    return out.numpy().tolist()


class Mode(enum.IntEnum):
    OFF = 0
    ON = 5


class Limits:
    HIGH = 7.0


def test_globals_of_every_kind():
    settings = SimpleNamespace(inner=SimpleNamespace(gain=np.float32(3)), table=(10.0, 20.0))

    @wp.kernel
    def k(mode: Mode, out: wp.array[float]):
        out[0] = SCALE * UP[1] + Limits.HIGH
        out[1] = float(Mode.ON + Mode.ON.value + mode)
        out[2] = math.cos(0.0) + np.sqrt(4.0) + sqrt(9.0) + max(math.pi, 4.0)
        out[3] = settings.inner.gain + settings.table[1]

    assert run(k, Mode.ON, count=4) == [9, 15, 10, 23]


def make_power(dtype, exponent, finish):
    vector = wp.types.vector(exponent, dtype)

    @wp.func
    def product(v: vector, start: dtype = dtype(1)) -> dtype:  # noqa: B008
        for i in range(exponent):
            start *= v[i]
        return start

    @wp.kernel
    def power(x: "dtype", out: "wp.array[dtype]"):
        out[0] = finish(product(vector(x)))

    return power


def test_factories_close_over_types_sizes_and_functions():
    @wp.func
    def plus_one(x: Any):
        return x + type(x)(1)

    cube, square = make_power(wp.float64, 3, wp.neg), make_power(int, 2, plus_one)
    assert run(cube, 0.1, dtype=wp.float64) == [-(0.1 * 0.1 * 0.1)]
    assert run(square, 7, dtype=int) == [50]


def test_static_sees_the_definition_and_plain_names_the_launch():
    kernels, state = [], {"n": 0}
    for n in range(3):
        state["n"] = 10 * n

        @wp.kernel
        def k(out: wp.array[int]):
            out[0] = n  # noqa: B023
            out[1] = wp.static(n)  # noqa: B023
            out[2] = wp.static(state["n"] + int(np.sum([1, 2])))

        kernels.append(k)
    assert [run(k, count=3, dtype=int) for k in kernels] == [[2, 0, 3], [2, 1, 13], [2, 2, 23]]


def test_static_with_loop_indices_variables_and_dead_branches():
    steps = {0: wp.sin, 1: wp.cos}
    weights = np.arange(40.0)
    names = {wp.vec3: 5.0}

    @wp.kernel
    def k(v: wp.vec3, out: wp.array[float]):
        for i in range(2):
            out[i] = wp.static(steps[i])(0.0)
        for i in range(40):
            out[2] += wp.static(sum(weights[j] for j in [i]))
        if wp.static(len(weights) == 0):
            out[3] = wp.static(1 / 0)
        out[3] = wp.static(len(v) + names[type(v)])

    assert run(k, (1, 2, 3), count=4) == [0, 1, 4 * 780, 8]


def test_overloads_in_kernels_and_in_python():
    @wp.func
    def size(x: float):
        return -1.0

    @wp.func
    def size(x: wp.vec3):  # noqa: F811
        return wp.length(x)

    @wp.func
    def size(x: float):  # noqa: F811
        return wp.abs(x)

    @wp.kernel
    def k(out: wp.array[float]):
        out[0] = size(-2.0) + size(wp.vec3(0.0, 3.0, 4.0))

    assert run(k) == [7]
    assert (size(-2.0), size(wp.vec3(0, 3, 4))) == (2, 5)
    with pytest.raises(wp.ArgumentError, match=r"no overload of 'size' accepts \(str\)"):
        size("two")


def test_generic_kernels_and_their_declared_overloads():
    @wp.kernel
    def scale(s: Any, x: wp.array(dtype=Any)):
        x[wp.tid()] *= s

    @wp.overload
    def scale(s: int, x: wp.array[int]): ...  # noqa: F811

    of_doubles = wp.overload(scale, {"s": wp.float64, "x": wp.array[wp.float64]})
    assert len(scale.overloads) == 2
    for kernel, factor, dtype in [(scale, 3, int), (scale, 3.0, wp.vec2), (of_doubles, 3, wp.float64)]:
        x = wp.ones(2, dtype)
        wp.launch(kernel, 2, [factor, x])
        assert (x.numpy() == 3).all()


def test_generic_annotations_tuples_and_references():
    @wp.func
    def ends(v: wp.types.vector(Any, wp.Float)) -> tuple[float, float]:
        return v[0], v[-1]

    @wp.func
    def bump(x: wp.ref[float]):
        x += 1.0

    @wp.kernel
    def k(out: wp.array[float]):
        first, last = ends(wp.vec4(1.0, 2.0, 3.0, 4.0))
        bump(last)
        out[0] = first + last

    assert run(k) == [6]


def run_cell(scope, text):
    """As IPython does."""
    name = f"<cell {len(linecache.cache)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec"), scope)


def test_a_notebook_may_redefine_what_a_kernel_uses():
    scope = {"wp": wp, "__name__": "notebook", "N": 1.0}
    run_cell(scope, "@wp.func\ndef f():\n    return 1.0")
    run_cell(scope, "@wp.kernel\ndef k(out: wp.array[float]):\n    out[0] = f() + N\n")
    assert run(scope["k"]) == [2]
    scope["N"] = 10.0
    assert run(scope["k"]) == [2]
    run_cell(scope, "@wp.func\ndef f():\n    return 5.0")
    assert run(scope["k"]) == [15]


def test_kernels_defined_by_exec():
    kernels = []
    for n in range(3):
        scope = {"wp": wp}
        exec(f"def make():\n  @wp.kernel\n  def k(out: wp.array[int]):\n    out[0] = {n}\n  return k", scope)
        kernels.append(scope["make"])
    assert [run(make(), dtype=int) for make in kernels] == [[0], [1], [2]]


def test_a_file_edited_after_its_import(tmp_path, monkeypatch):
    text = "import weft as wp\ndef make():\n  @wp.kernel\n  def k(out: wp.array[int]):\n    out[0] = {}\n  return k\n"
    path = tmp_path / "edited.py"
    path.write_text(text.format(1) + "first = make()\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited")
    path.write_text(text.format(222))
    assert [run(k, dtype=int) for k in (module.first, module.make(), module.make())] == [[1]] * 3
    assert run(importlib.reload(module).make(), dtype=int) == [222]


def test_the_extent_of_a_definition():
    # fmt: off
    @wp.kernel(
        enable_backward=False,
    )
    def k(
        out: wp.array[float],
    ):
        """Text that
stands further left."""
    # So does this.
        out[0] = (1.0 +
2.0)
        if False:
            out[0] = 0.0
    # fmt: on
    assert run(k) == [3]


def test_errors_point_into_the_file():
    @wp.kernel
    def k(out: wp.array[float]):
        out[0] = SCALF  # noqa: F821

    with pytest.raises(wp.WarpCodegenError) as caught:
        run(k)
    line = k.func.__code__.co_firstlineno + 2
    assert (caught.value.filename, caught.value.lineno, caught.value.offset) == (__file__, line, 18)
    assert str(caught.value).startswith(f"{__file__}:{line}:18: error: unknown name 'SCALF'")
    assert "did you mean 'SCALE'?" in str(caught.value)


def test_errors_about_python_objects():
    table = wp.zeros(3)

    def helper():
        return 1.0

    @wp.kernel
    def uses_array(out: wp.array[float]):
        out[0] = table[wp.tid()]

    @wp.kernel
    def uses_function(out: wp.array[float]):
        out[0] = helper()

    @wp.kernel
    def raises(out: wp.array[float]):
        out[0] = wp.static({}["key"])

    for kernel, message in [
        (uses_array, "found an array, which a kernel can have only as an argument"),
        (uses_function, "'helper', which is not decorated with @wp.func"),
        (raises, "error: KeyError: 'key'"),
    ]:
        with pytest.raises(wp.WarpCodegenError, match=message):
            run(kernel)


def test_warnings_faults_and_prints(device, capsys):
    @wp.kernel
    def k(n: int, out: wp.array[float]):
        if n > 0:
            x = 1.5
        wp.printf("x is %g\n", x)
        out[n] = x

    with pytest.warns(wp.KernelWarning, match="'x' may not be set here"), pytest.raises(wp.KernelFault) as caught:
        run(k, 3)
    assert caught.value.lineno == k.func.__code__.co_firstlineno + 5
    capsys.readouterr()
    assert run(k, 0) == [0]
    assert capsys.readouterr().out == "x is 0\n"


def test_module_options(monkeypatch):
    def make(**options):
        @wp.kernel(module="unique", module_options=options)
        def k(stock: wp.array[int], left: wp.array[int]):
            left[0] = wp.atomic_sub(stock, 0, 1)

        return k

    kernels = [make(deterministic=wp.DeterministicMode.RUN_TO_RUN)]
    assert run(make(), wp.ones(1, int), dtype=int) == [1]
    monkeypatch.setattr(wp.config, "deterministic", wp.DeterministicMode.RUN_TO_RUN)
    for kernel in (*kernels, make()):
        with pytest.raises(wp.WarpDeterminismError, match="cannot give the value that atomic_sub returns"):
            run(kernel, wp.ones(1, int), dtype=int)

    @wp.kernel(module="options")
    def k(x: wp.array[float]):
        x[0] *= x[0]

    wp.set_module_options({"enable_backward": False}, "options")
    assert wp.get_module_options("options")["enable_backward"] is False
    with wp.Tape() as tape:
        wp.launch(k, 1, [wp.ones(1, requires_grad=True)])
    with pytest.warns(RuntimeWarning, match="enable_backward"):
        tape.backward()


def test_a_kernel_that_refers_to_itself_is_freed():
    def make():
        holder = SimpleNamespace(value=1.0)

        @wp.kernel
        def k(out: wp.array[float]):
            out[0] = holder.value

        holder.kernel = k
        assert run(k) == [1]
        return weakref.ref(k)

    kernel = make()
    gc.collect()
    assert kernel() is None


def test_tiles(device):
    shape = (5,)

    @wp.func
    def after(t: wp.tile[float, Literal[5]], block: int):
        return wp.tile_extract(t, block + 1)

    @wp.kernel
    def shift(a: wp.array[float], out: wp.array[float]):
        block, lane = wp.tid()
        value = after(wp.tile_load(a, shape=shape), block)
        if lane == 0:
            out[block] = value

    out = wp.zeros(4)
    wp.launch_tiled(shift, dim=4, inputs=[wp.array(np.arange(5) * 10.0, dtype=float)], outputs=[out], block_dim=4)
    assert str(out) == "[10. 20. 30. 40.]"


def test_earliest_generic_overload_is_chosen():
    @wp.func
    def classify(x: wp.Float):
        return 1

    @wp.func
    def classify(x: wp.types.vector(Any, wp.Scalar)):  # noqa: F811
        return 2

    @wp.func
    def classify(x: Any):  # noqa: F811
        return 3

    @wp.kernel
    def classify_all(out: wp.array[wp.vec3i]):
        out[0] = wp.vec3i(classify(1.0), classify(wp.vec2()), classify(1))

    out = wp.zeros(1, wp.vec3i)
    wp.launch(classify_all, 1, [out])
    assert out.list() == [(classify(1.0), classify(wp.vec2()), classify(1))] == [(1, 2, 3)]


def test_empty_vector_faults_only_if_it_is_indexed(device):
    @wp.kernel
    def sum_indices(count: int, out: wp.array[int]):
        indices = wp.vector(length=0, dtype=int)
        for i in range(count):
            indices[i] = i
        for i in range(count):
            out[0] += indices[i]
        out[0] += len(indices) + 1

    out = wp.zeros(1, int)
    wp.launch(sum_indices, 1, [0, out])
    assert out.list() == [1]
    with pytest.raises(wp.KernelFault, match="'indices' is empty, so it cannot be indexed"):
        wp.launch(sum_indices, 1, [1, out])
        wp.synchronize()


def test_functions_and_constants_of_classes_that_are_kernel_types(device):
    class Ramp(wp.types.vector(3, float)):
        SLOPE = 2.0

        @wp.func
        def create(x: float):
            return Ramp(x, Ramp.SLOPE * x, 0.0)

    class Level(wp.types.vector(3, float)):
        @wp.func
        def create(x: float):
            return Level(x)

    @wp.struct
    class Body:
        mass: float
        DEFAULT_MASS = 5.0

        @wp.func
        def create():
            return Body(Body.DEFAULT_MASS)

    @wp.kernel
    def fill(out: wp.array[Ramp]):
        out[0] = Ramp.create(1.0)
        out[1] = Level.create(Body.create().mass)
        out[2] = Level(Ramp.dtype(7.0))

    out = wp.zeros(3, dtype=Ramp)
    wp.launch(fill, 1, [out])
    assert out.numpy().tolist() == [[1, 2, 0], [5, 5, 5], [7, 7, 7]]
