#include "tests/end_to_end/autodiff/gradients.h"

namespace weft::test {
namespace {

TEST_CASE("an adjoint snippet gives the gradients of values and arrays", "[native]") {
    const Differentiated launch(GENERATE(from_range(available_devices())), R"py(
        @wp.func_native("return a * v[0] * v[1];", "adj_a += v[0] * v[1] * adj_ret; adj_v += wp::vec2(v[1], v[0]) * a * adj_ret;")
        def product(a: float, v: wp.vec2) -> float: ...
        @wp.func_native("y[i] = x[i] * w[i];", "adj_x[i] += w[i] * adj_y[i]; adj_w[i] += 1;", replay_snippet="")
        def scale(x: wp.array[float], w: wp.array[int], y: wp.array[float], i: int): ...
        @wp.kernel
        def k(x: wp.array[float], w: wp.array[int], y: wp.array[float], out: wp.array[float]):
            i = wp.tid()
            scale(x, w, y, i)
            out[i] = product(y[i], wp.vec2(x[i], 3.0))
    )py",
                                3, {in({1, 2, 3}), in({2, 3, 4}), out({0, 0, 0}), out({0, 0, 0})});
    launch.backward();
    expect_array(launch["out"], {6, 36, 108});
    expect_array(launch["x"].grad(), {12, 36, 72});
}

}  // namespace
}  // namespace weft::test
