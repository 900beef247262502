"""NumPy: creation, indexing, arithmetic, reductions, random numbers and printing."""

import numpy as np

a = np.arange(24).reshape(2, 3, 4)
x = np.linspace(-1.0, 1.0, 7, dtype=np.float32)
print(a, x, np.arange(0.0, 1.0, 0.3), np.eye(2), np.zeros((0, 3)), np.ones(2, bool), np.arange(2000) * 0.5, sep="\n")
print(
    [x, a[0], np.zeros(30), x[1], a[1, 1, 1], x[0] < 0, np.float64(1e16), np.zeros(0), np.arange(2000, dtype=np.int32)]
)
print(
    x * 1e6,
    x * 1e-5,
    np.array([1e-10, 1.0]),
    np.array([np.nan, -np.inf, 0.5]),
    np.float32(1e7),
    x[1],
    f"{x[1]} {x[1]:.3f}",
)
print(
    x.dtype, (x * 2).dtype, (x + a[0, 0, 0]).dtype, (a / 2).dtype, (a.astype(np.uint8) + 1).dtype, x.shape, a.T.strides
)
print(a[1, ::-1, 1:3], a[..., 0], a[0, [2, 0]], a[:, [0, 1], [1, 2]], a[a % 7 == 0], x[None, :2], a[[0, 1], :, [1, 2]])
b = a.astype(float)
b[b > 20] = -1
b[0, :, 0] += [10, 20, 30]
b[1, [0, 1]] = b[1, [1, 0]]
b[0, 0, 1:] = b[0, 0, :-1]
print(b, a // -5, a[0] ** 2 % 7, -x, abs(x), ~(x > 0), 1 / (x + 2), 3 in a)
print(
    a.sum(),
    a.sum(axis=1),
    a.mean(axis=(0, 2)),
    x.max(),
    x.argmax(),
    b.argmin(axis=2),
    a.cumsum()[-3:],
    x.std(),
    np.median(b),
)
print(
    np.linspace(0, 1, 1001, dtype=np.float32).sum(),
    np.all(a >= 0),
    (a > 30).any(),
    np.prod([1, 2, 3]),
    a.min(1, keepdims=True).shape,
)
grid_x, grid_y = np.meshgrid(np.arange(3), np.arange(2))
print(
    np.stack([grid_x, grid_y], axis=-1).tolist(),
    np.concatenate([x[:2], [5]]),
    np.column_stack([x[:2], x[:2]]),
    np.tile([1, 2], 2),
)
print(
    np.where(x > 0, x, 0),
    np.clip(x, -0.5, 0.5),
    np.round(x, 2),
    np.roll(a[0], 1, axis=1),
    np.repeat([1, 2], 2),
    np.argwhere(a == 5),
)
print(np.sort(b[0], axis=0), np.argsort([3, 1, 2]), np.unique(a % 3), np.diff(x), np.flip(a[0]), np.bincount([1, 1, 3]))
print(
    np.sin(np.pi / 6),
    np.sqrt([4, 9]),
    np.exp(np.arange(3)),
    np.arctan2(1, [1, 2]),
    np.maximum(x, 0),
    np.isfinite([1, np.inf]),
)
m = np.array([[4.0, 1.0], [1.0, 3.0]])
print(
    m @ m,
    m @ [1, 2],
    np.dot([1, 2], [3, 4]),
    np.cross([1, 0, 0], [0, 1, 0]),
    np.outer([1, 2], [3, 4]),
    np.diag(m),
    np.trace(m),
)
print(
    np.linalg.norm(m, axis=1),
    np.linalg.solve(m, [1, 2]),
    np.linalg.inv(m),
    round(np.linalg.det(m), 9),
    np.linalg.cholesky(m),
)
print(
    np.allclose(m, m + 1e-9),
    isinstance(m, np.ndarray),
    isinstance(m[0, 0], float),
    float(x[1]),
    int(x[0]),
    m.sum().item(),
)

rng = np.random.default_rng(42)
print(
    rng.random(3), rng.uniform(-1, 1, (2, 2)), rng.integers(0, 10, 5), rng.integers(7), rng.random(3, dtype=np.float32)
)
print(
    rng.normal(size=4),
    rng.permutation(6),
    f"{rng.standard_normal(100_000).std():.9f}",
    rng.choice([5, 6, 7], 3),
    rng.random(),
)
np.random.seed(1)
print(
    np.random.rand(2),
    np.random.randn(3),
    np.random.randint(0, 100, 3),
    np.random.uniform(2, 3),
    np.random.permutation(5),
)

np.save("saved.npy", a[:, ::2])
print(np.load("saved.npy")[1])
np.set_printoptions(precision=3, suppress=True)
print(np.array([1e-9, 2 / 3, 1500.25]))
for action in (
    lambda: x + a,
    lambda: a[2],
    lambda: a.reshape(5),
    lambda: bool(x),
    lambda: np.array([[1], []]),
    lambda: a[[9]],
):
    try:
        action()
    except (ValueError, IndexError) as error:
        print("ValueError" if isinstance(error, ValueError) else "IndexError", end=" ")
print()
print(np.array([1e-100, 2.5e5, np.inf]), np.arange(3) == None, np.zeros(2) != None)  # noqa: E711
