"""The GPU benchmark's kernels. reference.cu has each as a CUDA programmer would first write it."""

import warp as wp


@wp.kernel
def saxpy(x: wp.array[float], y: wp.array[float], out: wp.array[float]) -> None:
    i = wp.tid()
    out[i] = 2.5 * x[i] + y[i]


@wp.kernel
def stencil(u: wp.array3d[float], out: wp.array3d[float]) -> None:
    i, j, m = wp.tid()
    if i == 0 or j == 0 or m == 0 or i == u.shape[0] - 1 or j == u.shape[1] - 1 or m == u.shape[2] - 1:
        return
    around = u[i - 1, j, m] + u[i + 1, j, m] + u[i, j - 1, m] + u[i, j + 1, m] + u[i, j, m - 1] + u[i, j, m + 1]
    out[i, j, m] = 0.4 * u[i, j, m] + 0.1 * around


@wp.func
def normal_cdf(d: float) -> wp.float32:
    t = 1.0 / (1.0 + 0.2316419 * wp.abs(d))
    p = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = 0.39894228 * wp.exp(-0.5 * d * d) * p
    return 1.0 - tail if d > 0.0 else tail


@wp.kernel
def black_scholes(spot: wp.array[float], strike: wp.array[float], years: wp.array[float], out: wp.array[float]) -> None:
    i = wp.tid()
    s = 0.3 * wp.sqrt(years[i])
    d = (wp.log(spot[i] / strike[i]) + 0.065 * years[i]) / s
    out[i] = spot[i] * normal_cdf(d) - strike[i] * wp.exp(-0.02 * years[i]) * normal_cdf(d - s)


@wp.kernel
def mandelbrot(out: wp.array2d[float]) -> None:
    i, j = wp.tid()
    step = 2.5 / float(out.shape[0])
    c = wp.vec2(float(j) * step - 2.0, float(i) * step - 1.25)
    z = wp.vec2(0.0)
    count = int(0)
    while count < 256 and wp.length_sq(z) < 4.0:
        z = wp.vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c
        count += 1
    out[i, j] = float(count)


@wp.kernel
def nbody(p: wp.array[wp.vec3], out: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    pull = wp.vec3()
    for j in range(p.shape[0]):
        d = p[j] - p[i]
        r2 = wp.dot(d, d) + 0.01
        pull += d * (1.0 / (r2 * wp.sqrt(r2)))
    out[i] = pull


@wp.kernel
def rigid_step(q: wp.array[wp.quat], w: wp.array[wp.vec3], arm: wp.array[wp.vec3], out: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    turned = wp.normalize(q[i] + wp.quat(w[i], 0.0) * q[i] * 0.005)
    out[i] = wp.quat_rotate(turned, arm[i])


@wp.kernel
def springs(x: wp.array[wp.vec3], ends: wp.array[wp.vec2i], out: wp.array[wp.vec3]) -> None:
    e = ends[wp.tid()]
    d = x[e[0]] - x[e[1]]
    length = wp.length(d)
    force = d * ((length - 0.5) / length)
    wp.atomic_sub(out, e[0], force)
    wp.atomic_add(out, e[1], force)


@wp.kernel
def histogram(x: wp.array[float], out: wp.array[int]) -> None:
    wp.atomic_add(out, int(x[wp.tid()] * 256.0), 1)


@wp.kernel
def nearest(p: wp.array[wp.vec3], out: wp.array[float]) -> None:
    wp.atomic_min(out, 0, wp.length(p[wp.tid()] - wp.vec3(2.0)))


@wp.kernel
def csr_product(
    starts: wp.array[int], columns: wp.array[int], values: wp.array[float], x: wp.array[float], out: wp.array[float]
) -> None:
    i = wp.tid()
    total = float(0.0)
    for e in range(starts[i], starts[i + 1]):
        total += values[e] * x[columns[e]]
    out[i] = total
