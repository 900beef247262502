// Derivatives where a builtin has none but the function that uses it does.
#include <fmt/core.h>

#include <cmath>

#include <ranges>

#include "tests/end_to_end/autodiff/gradients.h"

using namespace weft;
using namespace weft::test;

namespace {

using Entries = std::vector<double>;

/// The kernel `k` stores a function of each matrix, which `body` computes as `result`.
std::string make_source(std::string_view scalar, std::string_view body) {
    return fmt::format(R"(
        f = wp.{}
        vec = wp.types.vector(3, f)
        mat = wp.types.matrix((3, 3), f)
        @wp.kernel
        def k(matrices: wp.array[mat], out: wp.array[mat]):
            a = matrices[wp.tid()]
            {}
            out[wp.tid()] = result
    )",
                       scalar, body);
}

Entries repeat(const Entries& entries, size_t count) {
    Entries repeated;
    while (count-- > 0) repeated.append_range(entries);
    return repeated;
}

Entries symmetrize(const Entries& a) {
    Entries result(9);
    for (size_t n = 0; n < 9; ++n) result[n] = (a[n] + a[n % 3 * 3 + n / 3]) / 2;
    return result;
}

/// Checks that both modes map `weights` to `expected` at each of `matrices`. The Jacobians here are symmetric.
void expect_derivative(const Device& device, const std::string& source, const Entries& matrices, const Entries& weights,
                       const Entries& expected, double tolerance) {
    const Module module = module_of(device, source);
    const int64_t count = std::ssize(matrices) / 9;
    const auto make_array = [&](const Entries& entries) {
        return device.array(module.type("mat"), count, entries, requires_grad);
    };
    const Array input = make_array(matrices), out = make_array(matrices), seeds = make_array(repeat(weights, count));
    const auto launch = [&] { module["k"].launch(count, input, out); };
    const Tape tape;
    tape.record(launch);
    tape.backward({{out, seeds}});
    expect_array(input.grad(), repeat(expected, count), tolerance);
    if (!device.is_cpu()) return;
    const Tangents tangents;
    tangents.set(input, seeds);
    tangents.propagate(launch);
    expect_array(tangents.get(out), repeat(expected, count), tolerance);
}

/// The identity, and symmetric matrices within `distance` of it with one, two or three distinct eigenvalues.
Entries get_rest_states(double distance) {
    Entries matrices;
    for (const double scale : {0.0, 1e-4 * distance, 1e-3 * distance, 1e-2 * distance, 0.1 * distance, distance}) {
        for (const Entries& strain :
             {Entries{1, 0, 0, 0, 0, 0, 0, 0, 0}, symmetrize({0.3, -1, 0.7, 0.2, -0.6, 1, 0, 0.4, 0})}) {
            for (size_t n = 0; n < 9; ++n) matrices.push_back((n % 4 == 0) + scale * strain[n]);
        }
    }
    return matrices;
}

const Entries weights{0, 1, -2, 0.5, 0, 0.25, 1, -1, 0};

}  // namespace

TEST_CASE("a product of singular vectors and values has its derivative at equal values", "[singular]") {
    const std::string reconstruct = "u, s, v = wp.svd3(a); result = u * wp.diag(s) * wp.transpose(v)";
    Entries matrices = get_rest_states(0.05);
    // A rotation, a reflection, two rank-deficient matrices and zero.
    matrices.append_range(Entries{0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, -1});
    matrices.append_range(Entries{1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2, 3, 2, 4, 6, 3, 6, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0});
    for (const Device& device : available_devices())
        expect_derivative(device, make_source("float32", reconstruct), matrices, weights, weights, 2e-3);

    expect_derivative(Device(), make_source("float32", "q, r = wp.qr3(a); result = q * r"),
                      {0, 1, 2, 0, 3, 4, 0, 5, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0}, weights, weights, 1e-5);

    const std::string logarithm = "wp.diag(wp.vector(wp.log(s[0]), wp.log(s[1]), wp.log(s[2])))";
    for (const char* factorization : {"u, s, v = wp.svd3(a)", "u, s = wp.eig3(a)"}) {
        CAPTURE(factorization);
        const std::string hencky = fmt::format("{}; result = u * {} * wp.transpose(u)", factorization, logarithm);
        expect_derivative(Device(), make_source("float32", hencky), get_rest_states(1e-3), weights, symmetrize(weights),
                          5e-3);
    }
}

TEST_CASE("an elastic energy has its Hessian at the rest state", "[singular]") {
    const Differentiated run(Device(), R"(
        @wp.kernel
        def k(x: wp.array[wp.mat33d], out: wp.array[wp.float64]):
            u, s, v = wp.svd3(x[0])
            stretch = s - wp.vec3d(1.0)
            difference = x[0] - u * wp.transpose(v)
            out[0] = wp.dot(stretch, stretch) + wp.ddot(difference, difference)
    )",
                             1, {in({1, 0, 0, 0, 1, 0, 0, 0, 1}), in({0})});
    const Array direction = Device().array(run["x"].element(), 1, weights);
    Entries expected = symmetrize(weights);
    for (double& entry : expected) entry *= 4;
    expect_array(compute_hessian_vector_product([&] { run.launch.run(); }, run["out"], {{run["x"], direction}})[0],
                 expected, 1e-9);
}

TEST_CASE("vectors have their own derivative at nearly equal values, and fault at equal ones", "[singular]") {
    const std::string source = R"(
        @wp.kernel
        def k(x: wp.array[wp.mat22], out: wp.array[float]):
            u, s, v = wp.svd2(x[0])
            out[0] = u[1, 0] / u[0, 0]
    )";
    constexpr double gap = 0x1p-12;
    const Differentiated run(Device(), source, 1, {in({1 + gap, 0, 0, 1}), in({0})});
    run.backward();
    expect_array(run["x"].grad(), {0, 1 / (gap * (2 + gap)), (1 + gap) / (gap * (2 + gap)), 0}, 1e-3);
    CHECK_THAT(get_gradient_error(source, 1, {in({1, 0, 0, 1}), in({0})}),
               Catch::Matchers::StartsWith(
                   "test.py:3:15: error: singular vectors have no derivative at singular values of equal magnitude"));
}

TEST_CASE("factors that are stored with gradients fault at a singular point, even with seeds of zero", "[singular]") {
    const auto get_error = [](std::string_view factorization, const Numbers& x, Gradients gradients) -> std::string {
        const Module module = module_of(Device(), std::string(R"(
@wp.kernel
def k(x: wp.array[wp.vec4], factors: wp.array[wp.vec4], out: wp.array[float]):
    )") + std::string(factorization));
        const Type vector = module.type("wp.vec4");
        const std::vector<double> numbers(std::from_range, x | std::views::transform(&Number::value));
        const Array input = Device().array(vector, 1, numbers, requires_grad),
                    out = Device().zeros<float>(1, requires_grad);
        const Tape tape;
        tape.record([&] { module["k"].launch(1, input, Device().zeros(vector, 1, gradients), out); });
        try {
            tape.backward();
        } catch (const KernelFault& fault) {
            return fault.diagnostics()[0].message;
        }
        return "";
    };
    constexpr std::string_view svd = R"(u, s, v = wp.svd2(wp.matrix_from_rows(x[0][:2], x[0][2:]))
    factors[0] = wp.vec4(u[0, 0], u[0, 1], u[1, 0], u[1, 1])
    out[0] = wp.trace(u * wp.transpose(v)))";
    constexpr std::string_view rotation = R"(axis, angle = wp.quat_to_axis_angle(wp.quat(x[0][:3], x[0].w))
    factors[0] = wp.vec4(axis.x, axis.y, axis.z, angle))";
    CHECK_THAT(get_error(svd, {1, 0, 0, 1}, requires_grad),
               Catch::Matchers::StartsWith("the results of svd2 have no derivative at this argument; multiply them "
                                           "together before storing them in arrays with gradients"));
    CHECK(get_error(svd, {1, 0, 0, 1}, Gradients{false}).empty());
    CHECK(get_error(svd, {2, 0, 0, 1}, requires_grad).empty());
    CHECK_THAT(get_error(rotation, {0, 0, 0, 1}, requires_grad),
               Catch::Matchers::StartsWith("the results of quat_to_axis_angle have no derivative"));
    CHECK(get_error(rotation, {0.6, 0, 0, 0.8}, requires_grad).empty());
}

TEST_CASE("a factorization of a constant matrix needs no derivative", "[singular]") {
    const Differentiated run(Device(), R"(
        @wp.kernel
        def k(inertia: wp.mat33, x: wp.array[wp.vec3], out: wp.array[wp.vec3]):
            axes, moments = wp.eig3(inertia)
            out[0] = wp.transpose(axes) * (axes * x[0] * 2.0)
    )",
                             1, {"wp.mat33(1, 0, 0, 0, 1, 0, 0, 0, 1)", in({1, 2, 3}), in({0, 0, 0})});
    run.backward();
    expect_array(run["x"].grad(), {2, 2, 2});
}

TEST_CASE("gradients are right at extreme scales", "[singular]") {
    const Differentiated run(Device(), R"(
        @wp.kernel
        def k(scale: wp.array[float], x: wp.array[wp.mat22], y: wp.array[wp.vec2], out: wp.array[float]):
            i = wp.tid()
            u, s, v = wp.svd2(x[i])
            out[i] = scale[i] * ((u * wp.transpose(v))[1, 0] + wp.atan2(y[i].y, y[i].x))
    )",
                             2,
                             {in({1e38, 1e-30}), in({2.5e38, 0, 0, 1.5e38, 2.5e-30, 0, 0, 1.5e-30}),
                              in({1e38, 1e38, 1e-30, 1e-30}), in({0, 0})});
    run.backward();
    expect_array(run["x"].grad(), {0, -0.25, 0.25, 0, 0, -0.25, 0.25, 0}, 1e-5);
    expect_array(run["y"].grad(), {-0.5, 0.5, -0.5, 0.5}, 1e-5);
}

TEST_CASE("the rotation vector has its derivative at the identity, and a distance has none", "[singular]") {
    for (const Device& device : available_devices()) {
        const Differentiated run(device, R"(
            @wp.kernel
            def k(x: wp.array[wp.quat], out: wp.array[float]):
                q = x[wp.tid()]
                axis, angle = wp.quat_to_axis_angle(q)
                out[wp.tid()] = wp.dot(axis * angle, wp.vec3(1.0, 2.0, 3.0)) + angle * angle + wp.sqrt(q.y * q.y)
        )",
                                 3, {in({0, 0, 0, 1, 0, 0, 0, -1, 1e-10, 0, 0, 1}), in({0, 0, 0})});
        run.backward();
        expect_array(run["x"].grad(), {2, 4, 6, 0, -2, -4, -6, 0, 2, 4, 6, 0});
    }
}

TEST_CASE("builtins of halves do not overflow where their result is in range", "[singular]") {
    expect_value("wp.float16", "wp.length(wp.vec2h(300.0, 400.0))", {500});
    expect_value("wp.vec2h", "wp.normalize(wp.vec2h(0.00009, 0.00012))", {0.6, 0.8}, 1e-3);
    expect_value("wp.float16", "wp.dot(wp.vec3h(300.0, 300.0, 1.0), wp.vec3h(300.0, -300.0, 2.0))", {2});
    expect_value("wp.vec3h", "wp.cross(wp.vec3h(300.0, 300.0, 0.0), wp.vec3h(300.0, 301.0, 0.0))", {0, 0, 300});
    expect_value("wp.vec2h", "wp.mat22h(300.0, -300.0, 1.0, 0.0) * wp.vec2h(301.0, 300.0)", {300, 301});
    expect_value("wp.float16", "wp.smoothstep(wp.float16(-6e4), wp.float16(6e4), wp.float16(0.0))", {0.5});
}
