// Gradients of kernels with tiles, against finite differences.
#include <cmath>

#include "tests/end_to_end/autodiff/gradients.h"

using namespace weft;
using namespace weft::test;

namespace {

/// A kernel of two blocks. Each has its own 4 by 4 `t` from `x`, and `v` from `y`, and must set `r` to a 4 by 4 tile.
std::string kernel_around(std::string_view body) {
    std::string source = text(R"(
        D = wp.float64
        @wp.func
        def blend(a: D, b: D):
            return a + b + a * b

        @wp.func
        def pair(a: D, b: D):
            return wp.vec2d(a, b)

        @wp.kernel
        def k(x: wp.array3d[D], y: wp.array2d[D], n: int, out: wp.array3d[D]):
            b, lane = wp.tid()
            t = wp.tile_load(x[b], shape=(4, 4))
            v = wp.tile_load(y[b], shape=4)
            r = wp.tile_zeros((4, 4), dtype=D)
    )");
    const std::string lines = text(body);
    for (size_t start = 0; start < lines.size(); start = lines.find('\n', start) + 1)
        source += "    " + lines.substr(start, lines.find('\n', start) + 1 - start);
    return source + "    wp.tile_store(out[b], r)\n";
}

Differentiated launch_of(const Device& device, std::string_view body) {
    return {device,
            kernel_around(body),
            2,
            {in(scattered(32)).shaped({2, 4, 4}), in(scattered(8, 1)).shaped({2, 4}), 3,
             in(scattered(32)).shaped({2, 4, 4})},
            {.tiled = true, .block_dim = 4}};
}

}  // namespace

TEST_CASE("gradients of tile kernels match finite differences", "[tiles][autodiff]") {
    const char* body = GENERATE(
        R"(
            r = wp.tile_map(wp.sin, t * y[b, 0]) * wp.tile_broadcast(v, (4, 4)) + wp.tile_transpose(t) * t
            r[1] = wp.tile_sum(t, axis=0) * wp.tile_sum(r)[0] + wp.tile_reduce(blend, t, axis=1)
        )",
        R"(
            e = wp.tile_map(wp.exp, t - wp.tile_max(t)[0]) * wp.tile_min(v[:3])[0]
            r = e / wp.tile_reduce(blend, v)[0] + wp.tile_dot(t, e)[0]
        )",
        R"(
            for step in range(n):
                t = wp.tile_map(wp.tanh, t @ t)
                r += t * t[step, 0]
        )",
        R"(
            while wp.tile_max(r)[0] < 2.0:
                if r[0, 0] > 0.7:
                    t = wp.tile_map(wp.cos, t)
                r += t * t + D(0.3)
        )",
        R"(
            own = v[lane] * y[b, lane]
            for step in range(n):
                own = wp.sin(own) * wp.tile_sum(wp.tile(own * own))[0] + wp.tile(own)[3 - lane]
            r[lane, 0] = own
            r[0, lane // 2 + 1] += own * t[lane, lane]
            wp.tile_scatter_add(r, 3, 3, own, lane > 0)
        )",
        R"(
            wp.tile_matmul(t, wp.tile_transpose(t), r)
            wp.tile_matmul(r, t, t, alpha=v[0], beta=v[1])
            wp.tile_matmul(t, t, t, beta=0.0)
            t[1:] = t[:-1]
            wp.tile_axpy(v[2], t * t, r)
        )",
        R"(
            L = wp.tile_cholesky(wp.tile_diag_add(t, v + D(6.0)))
            r = wp.tile_lower_solve(L, t) + L
            r[0] = wp.tile_cholesky_solve(L, v)
        )",
        R"(
            r = wp.tile_scan_inclusive(t) * wp.tile_scan_exclusive(t) + wp.tile_scan_max_inclusive(t)
            wp.tile_sort(v, t[0])
            r[3] = v * t[0] + v[wp.tile_arange(4, dtype=int) // 2]
        )",
        R"(
            for step in range(7 * n):
                t = wp.tile_map(wp.sin, t) + wp.tile_broadcast(v, (4, 4)) * t[1, 2] * D(0.1)
            wp.tile_axpy(v[0], t, wp.tile_broadcast(r[0], (4, 4)))
        )",
        R"(
            r = wp.tile_lu(t)[0] + wp.tile_ldlt(t)[0]
        )",
        R"(
            z = wp.tile_map(pair, t, t * t)
            wp.tile_fft(z)
            wp.tile_ifft(wp.tile_reshape(z, (16,)))
            r = wp.tile_map(wp.length_sq, z)
        )");
    INFO(body);
    for (const Device& device : available_devices()) launch_of(device, body).check();
}

TEST_CASE("a long loop over tiles is reversed from checkpoints, in shared or in global memory", "[tiles][autodiff]") {
    const int size = GENERATE(4, 2048);
    const std::string source = "SIZE = " + std::to_string(size) + "\n" + text(R"(
        D = wp.float64
        @wp.kernel
        def k(x: wp.array2d[D], n: int, out: wp.array2d[D]):
            b, lane = wp.tid()
            t = wp.tile_load(x[b], shape=SIZE)
            scale = D(1.0)
            for step in range(n * b):
                t = wp.tile_map(wp.sin, t) * scale
                scale = D(2.0) - scale + D(0.001)
            wp.tile_store(out[b], t)
    )");
    for (const Device& device : available_devices()) {
        const int iteration_count = device.is_cpu() ? 170 : 10;
        const Numbers inputs = scattered(3 * size);
        Numbers expected;
        for (int index = 0; index < 3 * size; ++index) {
            auto value = static_cast<double>(inputs[index].value);
            double derivative = 1, scale = 1;
            for (int step = 0; step < iteration_count * (index / size); ++step, scale = 2.001 - scale) {
                derivative *= std::cos(value) * scale;
                value = std::sin(value) * scale;
            }
            expected.emplace_back(derivative);
        }
        const Differentiated run(device, source, 3,
                                 {in(inputs).shaped({3, size}), iteration_count, in(inputs).shaped({3, size})},
                                 {.tiled = true, .block_dim = 4});
        run.backward();
        expect_array(run["x"].grad(), expected, 1e-9);
        CHECK(run.tape.scratch_bytes() == (size == 4 ? 0 : sizeof(double) * 3 * 16 * size));
    }
}

TEST_CASE("a gradient that needs what the kernel overwrites is refused at the line", "[tiles][autodiff]") {
    CHECK_THROWS_WITH(launch_of(Device("cpu"), R"(
        for step in range(lane, 4 * n, 4):
            t[lane, 0] = t[lane, 0] * t[lane, 1]
        r = t
    )")
                          .backward(),
                      text(R"(
        test.py:17:22: error: the gradient needs this value, which cannot be computed again
           17 |         t[lane, 0] = t[lane, 0] * t[lane, 1]
              |                      ^~~~~~~~~~
        note: the backward pass of a kernel with tiles runs the kernel anew, and this memory will have changed
        help: read from one array or tile, and write to another
    )"));
}

TEST_CASE("a custom gradient may use tiles", "[tiles][autodiff]") {
    for (const Device& device : available_devices()) {
        Differentiated(device, R"(
            D = wp.float64
            @wp.func
            def square(t: wp.tile[D, 4]):
                return t * t

            @wp.func_grad(square)
            def square_gradient(t: wp.tile[D, 4], seed: wp.tile[D, 4]):
                wp.adjoint[t] += (t + t) * seed

            @wp.func
            def triple(x: wp.array[D], y: wp.array[D]):
                wp.tile_store(y, wp.tile_load(x, shape=4) * D(3.0))

            @wp.func_grad(triple)
            def triple_gradient(x: wp.array[D], y: wp.array[D]):
                wp.tile_atomic_add(wp.adjoint[x], wp.tile_load(wp.adjoint[y], shape=4) * D(3.0))
                wp.tile_store(wp.adjoint[y], wp.tile_zeros(4, dtype=D))

            @wp.kernel
            def k(x: wp.array[D], y: wp.array[D], z: wp.array[D]):
                wp.tile_store(y, square(wp.tile_map(wp.sin, wp.tile_load(x, shape=4))) * D(2.0))
                triple(x, z)
        )",
                       1, {in(scattered(4)), in(scattered(4)), in(scattered(4))}, {.tiled = true, .block_dim = 4})
            .check(false);
    }
}
