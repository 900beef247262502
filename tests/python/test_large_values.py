"""Large vectors and matrices, which are compiled to loops, against NumPy on seeded random programs."""

import os
import random
from types import SimpleNamespace

import numpy as np
import pytest

import weft as wp

THREAD_COUNT = 11
NAMES = ["a", "b", "c"]


def generate_expression(generator, depth):
    if depth == 0:
        return generator.choice(NAMES)
    left, right = (generate_expression(generator, generator.randrange(depth)) for _ in range(2))
    forms = [
        f"({left} + {right})",
        f"({left} - wp.transpose({right}))",
        f"({left} + wp.transpose({left})) * f(0.5)",
        f"({left} @ {right}) * f(0.25)",
        f"wp.cw_mul({left}, {right})",
        f"wp.outer({left} @ v, v @ {right})",
        f"({left} * v[1] + wp.diag(v))",
        f"wp.where(i % 2 == 0, {left}, {right})",
        f"blend({left}, {right})",
    ]
    return generator.choice(forms)


def generate_statements(generator, depth):
    lines = []
    for _ in range(generator.randint(1, 3)):
        name, kind = generator.choice(NAMES), generator.randrange(7 if depth else 5)
        if kind < 3:
            lines.append(f"{name} = {generate_expression(generator, 2)} * f(0.75)")
        elif kind == 3:
            lines.append(f"{name}[{generator.choice(['0', '1', 'i'])}, {generator.randrange(3)}] = a[2, 1] * v[0]")
        elif kind == 4:
            lines += ["t = a * f(1.0)", "a = wp.transpose(b) * f(1.0)", "b = t * f(1.0)"]
        else:
            lines.append("if i % 3 != 1:" if kind == 5 else f"for k{depth} in range(i % 3):")
            lines += ["    " + line for line in generate_statements(generator, depth - 1)]
    return lines


def generate_source(seed):
    generator = random.Random(seed)
    body = ["a = x[i] * f(1.0)", "b = y[i] * f(1.0)", "c = b * f(0.5)", "v = y[0][3]", "t = a * f(1.0)"]
    body += generate_statements(generator, 2) + generate_statements(generator, 2)
    body += ["out[i] = a + c", "total[0] += b"]
    return (
        "@wp.func\ndef blend(p: M, q: M):\n    return p * f(0.25) + q * f(0.75)\n"
        "@wp.func\ndef update(i: int, x: A, y: A, out: A, total: A):\n"
        + "".join(f"    {line}\n" for line in body)
        + "@wp.kernel\ndef run(x: A, y: A, out: A, total: A):\n    update(wp.tid(), x, y, out, total)\n"
    )


def evaluate_with_numpy(source, x, y):
    shim = SimpleNamespace(
        func=lambda f: f,
        kernel=lambda f: f,
        transpose=np.transpose,
        cw_mul=np.multiply,
        outer=np.outer,
        diag=np.diag,
        where=np.where,
    )
    scope = {"wp": shim, "f": float, "M": None, "A": None}
    exec(source, scope)
    out, total = np.zeros_like(x), np.zeros_like(x[:1])
    for i in range(THREAD_COUNT):
        scope["update"](i, x, y, out, total)
    return np.concatenate([out, total])


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEFT_TEST_KERNELS", "4"))))
def test_random_programs_agree_with_numpy(seed):
    size, source = [17, 20, 13][seed % 3], generate_source(seed)
    matrix = wp.types.matrix((size, size), wp.float64)
    scope = {"wp": wp, "f": wp.float64, "M": matrix, "A": wp.array[matrix], "__name__": "generated"}
    exec(source, scope)
    points, directions = np.random.default_rng(seed).uniform(-0.6, 0.6, (2, 2, THREAD_COUNT, size, size))
    x, y = (wp.array(each, dtype=matrix, requires_grad=True) for each in points)
    out, total = (wp.zeros(count, dtype=matrix, requires_grad=True) for count in (THREAD_COUNT, 1))

    def launch():
        total.zero_()
        wp.launch(scope["run"], THREAD_COUNT, [x, y, out, total])

    def join(first, second):
        return np.concatenate([first.numpy(), second.numpy()])

    # A complex step gives the derivative to full precision.
    stepped = evaluate_with_numpy(source, *(points + 1e-30j * directions))
    expected, derivative = stepped.real, stepped.imag * 1e30
    launch()
    plain = out.numpy().copy()
    np.testing.assert_allclose(join(out, total), expected, atol=1e-11 * abs(expected).max(), err_msg=source)

    tangents = wp.jvp(launch, {x: wp.array(directions[0], dtype=matrix), y: wp.array(directions[1], dtype=matrix)})
    tolerance = 1e-11 * abs(derivative).max()
    np.testing.assert_allclose(join(tangents[out], tangents[total]), derivative, atol=tolerance, err_msg=source)

    weights = np.random.default_rng(0).uniform(-1, 1, expected.shape)
    with wp.Tape() as tape:
        launch()
    np.testing.assert_allclose(out.numpy(), plain, atol=1e-13 * abs(expected).max(), err_msg=source)
    tape.backward(grads={out: wp.array(weights[:-1], dtype=matrix), total: wp.array(weights[-1:], dtype=matrix)})
    product = np.vdot(join(x.grad, y.grad), directions)
    assert product == pytest.approx(np.vdot(weights, derivative), abs=1e3 * tolerance), source


def test_a_product_sums_its_terms_in_order_at_any_size():
    wide, tall, square = (wp.types.matrix(shape, float) for shape in [(5, 70), (70, 7), (5, 7)])

    @wp.kernel
    def multiply(a: wp.array[wide], b: wp.array[tall], whole: wp.array[square], by_rows: wp.array[square]):
        left, right = a[0], b[0]
        whole[0] = left * right
        for row in range(5):
            for column in range(7):
                by_rows[0][row, column] = wp.dot(left[row], right[:, column])

    generator = np.random.default_rng(0)
    a, b = (wp.array(generator.normal(size=(1, *each._shape_)), dtype=each) for each in (wide, tall))
    whole, by_rows = wp.zeros(1, dtype=square), wp.zeros(1, dtype=square)
    wp.launch(multiply, 1, [a, b, whole, by_rows])
    assert whole.numpy().tobytes() == by_rows.numpy().tobytes()


def test_an_unused_infinite_row_of_a_product_has_no_gradient(device):
    matrix = wp.types.matrix((16, 16), float)

    @wp.kernel
    def pick(a: wp.array[matrix], b: wp.array[matrix], out: wp.array[float]):
        out[0] = (a[0] * b[0])[0, 1]

    left = np.ones((1, 16, 16))
    left[0, 5] = np.inf
    a, b = (wp.array(each, dtype=matrix, requires_grad=True) for each in (left, np.ones_like(left)))
    out = wp.zeros(1, requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(pick, 1, [a, b, out])
    tape.backward(out)
    assert b.grad.numpy()[0].tolist() == [[0, 1] + [0] * 14] * 16


def test_integer_and_half_matrices_and_tile_kernels(device):
    integers, halves = wp.types.matrix((14, 14), wp.int16), wp.types.matrix((14, 14), wp.float16)

    @wp.kernel
    def update(a: wp.array[integers], b: wp.array[halves], sums: wp.array[float]):
        lane = wp.tid()
        product = b[lane] * b[lane]
        wp.tile_store(sums, wp.tile_sum(wp.tile(float(product[1, 2]))))
        b[lane] = product - wp.transpose(b[lane])
        a[lane] = wp.cw_div(a[lane] * a[lane], a[lane])

    values = np.random.default_rng(0).integers(1, 4, (4, 14, 14))
    a, b, sums = wp.array(values, dtype=integers), wp.array(values, dtype=halves), wp.zeros(1)
    wp.launch(update, 4, [a, b, sums], block_dim=4)
    assert (a.numpy() == values @ values // values).all()
    assert (b.numpy() == values @ values - values.transpose(0, 2, 1)).all()
    assert sums.numpy()[0] == (values @ values)[:, 1, 2].sum()
