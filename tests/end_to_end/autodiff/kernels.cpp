// The gradients of single launches.
#include <fmt/core.h>

#include "tests/end_to_end/autodiff/gradients.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr int threads = 7, width = 5;

/// A kernel body under one signature. Thread `i` has `n[i]` values in row `i` of `x`; `to` is a permutation.
std::string with_signature(std::string_view body, std::string_view helpers = "") {
    std::string source = "f = wp.float64\n" + text(helpers) + R"(
@wp.kernel
def k(x: wp.array2d[f], w: wp.array[f], n: wp.array[int], to: wp.array[int], flat: wp.array[f], out: wp.array[f]):
    i = wp.tid()
    )";
    for (const char c : text(body)) source += c == '\n' ? "\n    " : std::string(1, c);
    return source;
}

std::vector<Arg> arguments() {
    return {in(scattered(threads * width)).shaped({threads, width}),
            in(scattered(threads, 1)),
            in({3, 0, 5, 1, 4, 2, 5}),
            in({4, 2, 6, 0, 5, 1, 3}),
            in(scattered(threads * width, 2)),
            in(scattered(threads, 3))};
}

struct Case {
    const char* name;
    const char* body;
    const char* helpers = "";
    bool has_forward_mode = true;
};

void check_cases(const std::vector<Case>& cases) {
    for (const Case& each : cases) {
        CAPTURE(each.name);
        for (const Device& device : available_devices())
            Differentiated(device, with_signature(each.body, each.helpers), threads, arguments())
                .check(each.has_forward_mode);
    }
}

/// Checks the gradient by `x` of the sum of `out`.
void expect_gradient(std::string_view source, const Shape& grid, const std::vector<Arg>& args, const Numbers& expected,
                     double tolerance = 1e-6) {
    for (const Device& device : available_devices()) {
        const Differentiated run(device, source, grid, args);
        run.backward();
        expect_array(run["x"].grad(), expected, tolerance);
    }
}

}  // namespace

TEST_CASE("the gradient of a product in a run-time loop", "[autodiff]") {
    expect_gradient(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            product = float(1.0)
            for j in range(x.shape[0]):
                product *= x[j]
            out[0] = product
    )",
                    1, {in({2, 3, 4}), in({0})}, {12, 8, 6});
}

TEST_CASE("loops agree with finite differences", "[autodiff]") {
    check_cases({
        {"a sum that is then squared", R"(
            total = f(0.0)
            for j in range(n[i]):
                total += w[i] * x[i, j]
            out[i] = total * total
        )"},
        {"a sum that is read as it grows", R"(
            total = f(0.0)
            squares = f(0.0)
            for j in range(n[i]):
                total += x[i, j]
                squares += total * total
            out[i] = squares
        )"},
        {"a sum that doubles, and one that changes sign", R"(
            a = w[i]
            b = w[i]
            for j in range(n[i]):
                a = a + a + x[i, j]
                b = x[i, j] - b
            out[i] = a + b
        )"},
        {"sums that swap", R"(
            a = w[i]
            b = f(0.0)
            for j in range(n[i]):
                a, b = b + x[i, j], a
            out[i] = a + f(3.0) * b
        )"},
        {"a sum steered by random numbers", R"(
            state = wp.rand_init(7, i)
            total = f(0.0)
            while wp.randf(state) < 0.8:
                total += wp.sin(x[i, wp.randi(state, 0, 5)] * f(wp.randf(state)))
            out[i] = total
        )"},
        {"two recurrences in a row, and one in each arm of a branch", R"(
            h = w[i]
            for j in range(n[i]):
                h = wp.sin(h * x[i, j])
            for j in range(5 - n[i]):
                h = wp.cos(h + x[i, j])
            if i % 2 == 0:
                for j in range(n[i]):
                    h = h * h + x[i, j]
                    if h > f(3.0):
                        break
            else:
                for j in reversed(range(n[i])):
                    h = wp.tanh(h * x[i, j])
            out[i] = h
        )"},
        {"three nested recurrences with exits", R"(
            h = w[i]
            for a in range(n[i]):
                for b in range(a):
                    if x[i, b] < f(0.0):
                        continue
                    c = int(0)
                    while c <= b:
                        h = wp.sin(h + x[i, c] * x[i, a])
                        c += 1
                        if h < f(-0.95):
                            out[i] = h * w[i]
                            return
                for b in range(n[i] - a):
                    h = h * wp.cos(x[i, b] * h)
            out[i] = h
        )"},
        {"a recurrence inside a sum", R"(
            total = f(0.0)
            for a in range(n[i]):
                h = x[i, a]
                for b in range(a):
                    h = wp.sin(h) * w[i]
                total += h
            out[i] = total
        )"},
        {"a search for the largest", R"(
            best = w[i]
            for j in range(n[i]):
                if x[i, j] > best:
                    best = x[i, j]
            out[i] = best * best
        )"},
        {"arrays that trade places", R"(
            a = x[i]
            b = flat[5 * i : 5 * i + 5]
            for step in range(n[i]):
                for j in range(5):
                    b[j] = wp.sin(a[j]) * a[j - 1]
                a, b = b, a
            out[i] = a[0] * b[1]
        )"},
    });
}

TEST_CASE("overwritten memory agrees with finite differences", "[autodiff]") {
    check_cases({
        {"in place through a permutation", "out[to[i]] = wp.sin(out[to[i]]) * w[i]\n"},
        {"in place in blocks", R"(
            for j in range(n[i]):
                flat[5 * i + j] = flat[5 * i + j] * flat[5 * i + 4 - j]
        )"},
        {"in place in blocks of fixed length", "for j in range(3):\n    flat[3 * i + j] *= flat[3 * i + 2 - j]\n"},
        {"even elements from odd ones", R"(
            flat[2 * i + 2] = flat[2 * i + 1] * flat[2 * i + 3] * flat[2 * i + 2]
        )"},
        {"scattered stores, some of them twice", R"(
            out[to[i]] = w[i] * w[i]
            if i % 2 == 0:
                out[to[i]] = x[i, 0]
        )"},
        {"library math in a loop of fixed length", R"(
            for j in range(4 + 1):
                flat[to[i] + 7 * j] = w[i] * wp.exp(f(j) * f(0.37)) ** f(j)
        )"},
        {"all threads store one value", "out[0] = w[0] * w[1]\n"},
        {"a shared sum beside private elements", R"(
            flat[i + 1] = flat[i + 1] * w[i]
            wp.atomic_add(flat, 0, w[i] * w[i])
        )"},
        {"a loop whose length the kernel overwrites", R"(
            h = w[i]
            while n[i] > 0:
                n[i] = n[i] - 1
                h = wp.sin(h * x[i, n[i]])
            out[i] = h
        )"},
        {"a local array, made anew in each iteration", R"(
            total = f(0.0)
            for a in range(n[i]):
                bins = wp.zeros(shape=3, dtype=f)
                for b in range(a + 1):
                    bins[b % 3] = bins[(b + 2) % 3] * w[i] + x[i, b]
                total += bins[a % 3] * bins[0]
            out[i] = total
        )"},
        {"a local array that outlives its branch", R"(
            if i >= 0:
                kept = wp.zeros(shape=5, dtype=f)
                kept[n[i] - 1] = w[i]
            out[i] = kept[n[i] - 1] * kept[-1]
        )"},
        {"a choice of arrays", R"(
            row = x[i] if i % 2 == 0 else flat
            out[i] = row[1] * row[2]
        )"},
    });
}

TEST_CASE("atomics agree with finite differences", "[autodiff]") {
    check_cases({
        {"add and sub", "wp.atomic_add(out, n[i], w[i] * w[i])\nwp.atomic_sub(out, i // 2, x[i, 0] * w[i])\n"},
        {"min", "wp.atomic_min(out, n[i], w[i])\nwp.atomic_min(out, 0, x[i, 1])\n"},
        {"max behind a test", "if w[i] > out[n[i]]:\n    wp.atomic_max(out, n[i], w[i])\n"},
        {"min and max of one's own element", R"(
            for j in range(n[i]):
                wp.atomic_max(out, i, x[i, j])
                wp.atomic_min(out, i, w[i] + f(j))
        )"},
        {"exch", "wp.atomic_exch(out, to[i], w[i] * w[i])\n"},
        {"an old value that steers a branch", R"(
            if wp.atomic_add(flat, i, w[i]) > f(0.0):
                out[i] = w[i] * x[i, 0]
        )"},
        {"old values as indices, in a loop", R"(
            for j in range(4 + 1):
                if x[i, j] > f(0.0):
                    slot = wp.atomic_add(n, i, 1) % 5
                    out[i] += x[i, slot] * x[i, j]
        )"},
    });
}

TEST_CASE("functions agree with finite differences", "[autodiff]") {
    check_cases({
        {"structs, early returns and arrays", "out[i] = energy(Body(w[i], wp.vec2d(x[i, 0], x[i, 1])), flat, n[i])\n",
         R"(
            @wp.struct
            class Body:
                mass: f
                velocity: wp.vec2d
            @wp.func
            def energy(body: Body, drag: wp.array[f], count: int):
                for j in range(count):
                    body.velocity[j % 2] *= drag[j]
                    if body.velocity[0] > f(1.5):
                        return body.mass
                return body.mass * wp.length_sq(body.velocity)
        )"},
        {"a custom gradient with arrays", "out[i] = w[i] * scaled(flat, to[i], w[i])\n", R"(
            @wp.func
            def scaled(values: wp.array[f], j: int, by: f):
                return values[j] * by
            @wp.func_grad(scaled)
            def scaled_grad(values: wp.array[f], j: int, by: f, seed: f):
                wp.adjoint[values][j] += seed * by
                wp.adjoint[by] += seed * values[j]
        )",
         false},
        {"a builtin with a rule, in a recurrence", R"(
            m = wp.mat22d(x[i, 0] + f(4.0), x[i, 1], x[i, 2], x[i, 3] + f(5.0))
            for j in range(n[i]):
                m = wp.inverse(m) + wp.diag(wp.vec2d(w[i] + f(3.0)))
            out[i] = m[0, 1]
        )"},
    });
}

TEST_CASE("functions that call each other twice over take no longer to differentiate than to compile", "[autodiff]") {
    std::string helpers = "@wp.func\ndef g0(a: f, b: f):\n    return wp.sin(a) * b if a > b else a - f(0.1) * b\n";
    for (int level = 1; level <= 40; ++level) {
        helpers += fmt::format(R"(
@wp.func
def g{0}(a: f, b: f):
    if a > f({1}):
        return g{2}(a * f(0.9), b) * f(0.99)
    return g{2}(b, a + f(0.1))
)",
                               level, level % 3, level - 1);
    }
    Differentiated(Device(), with_signature("out[i] = g40(w[i], x[i, 0])\n", helpers), threads, arguments())
        .check(false);
}

TEST_CASE("every kind of array has gradients", "[autodiff]") {
    const auto check_kind = [](const std::string& type, const char* x, const char* out) {
        CAPTURE(type);
        const std::string source = "@wp.kernel\ndef k(x: " + type + ", out: " + type + R"():
    i = wp.tid()
    out[i] = out[i] * wp.sin(x[i]) + x[i - 1]
)";
        for (const Device& device : available_devices()) Differentiated(device, source, 3, {x, out}).check();
    };
    check_kind("wp.indexedarray(dtype=wp.float64)", "indexed([1, 2, 3, 4], [3, 3, 0])",
               "indexed([5, 6, 7, 8], [2, 0, 1])");
    check_kind("wp.fabricarray(dtype=wp.float64)", "fabric([1], [], [2, 3])", "fabric([4, 5], [6])");
    check_kind("wp.indexedfabricarray(dtype=wp.float64)", "indexed(fabric([1], [2, 3]), [2, 2, 0])",
               "indexed(fabric([4, 5], [6, 7]), [3, 0, 1])");
}

TEST_CASE("arrays of structs and of halves have gradients", "[autodiff]") {
    for (const Device& device : available_devices()) {
        Differentiated(
            device, R"(
            @wp.struct
            class Particle:
                kind: wp.int8
                position: wp.vec2d
                mass: wp.float64
            @wp.kernel
            def k(x: wp.array[Particle], out: wp.array[Particle]):
                i = wp.tid()
                out[i] = x[i]
                out[i].position[i] *= x[1 - i].mass * wp.float64(x[i].kind)
        )",
            2, {"[Particle(kind=2, position=wp.vec2d(1.0, 2.0), mass=3.0), Particle(kind=3, mass=0.5)]", "zeros(2)"})
            .check();
    }
    expect_gradient(R"(
        @wp.kernel
        def k(x: wp.array[wp.float16], out: wp.array[wp.bfloat16]):
            h = x[0]
            for j in range(1, x.shape[0]):
                h = h * x[j]
            out[0] = wp.bfloat16(h)
    )",
                    1, {in({2, 3, 4}), in({0})}, {12, 8, 6});
}

TEST_CASE("ties give the gradient to one of those that tie", "[autodiff]") {
    for (const char* update : {"wp.atomic_min(out, 0, x[i])", "wp.atomic_max(out, 0, x[i])",
                               "wp.atomic_exch(out, 0, x[i])", "out[0] = x[i]"}) {
        for (const Device& device : available_devices()) {
            CAPTURE(update, device.name());
            const Differentiated run(
                device,
                "@wp.kernel\ndef k(x: wp.array[float], out: wp.array[float]):\n    i = wp.tid()\n    " +
                    std::string(update),
                1000, {in(std::vector(1000, 2)), in({2})});
            run.backward();
            std::vector<float> all = run["x"].grad().to_vector<float>();
            all.push_back(run["out"].grad().to_vector<float>()[0]);
            CHECK(std::ranges::count(all, 1) == 1);
            CHECK(std::ranges::count(all, 0) == 1000);
        }
    }
    expect_gradient(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            out[0] = wp.min(x[0], x[1]) + wp.max(x[2], x[2]) + wp.clamp(x[3], 1.0, 2.0) + wp.max(x[4], 0.0)
    )",
                    1, {in({1, 1, 1, 1, 0}), in({0})}, {0, 1, 1, 1, 0});
}

TEST_CASE("of threads that store to one element, the one whose value stays has the gradient", "[autodiff]") {
    for (const Device& device : available_devices()) {
        const Differentiated run(device, R"(
            @wp.kernel
            def k(x: wp.array[float], out: wp.array[float]):
                out[0] = x[wp.tid()]
        )",
                                 500, {in(scattered(500)), in({0})});
        run.backward();
        std::vector<int> expected;
        for (const float offer : run["x"].to_vector<float>())
            expected.push_back(offer == run["out"].to_vector<float>()[0]);
        expect_array(run["x"].grad(), expected);
    }
}

TEST_CASE("a value that is not used gives no NaN, however infinite it is", "[autodiff]") {
    expect_gradient(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array2d[float]):
            out[0, 0] = wp.where(x[0] > 0.0, x[0] * wp.log(x[0]), x[0])
            ratio = x[1] * (x[1] / x[1])
            if x[1] != 0.0:
                out[0, 1] = ratio
            out[0, 2] = wp.max(wp.sqrt(x[2]) * x[2], 1.0)
            out[0, 3] = x[3] * wp.sqrt(x[3] - 1.0)
            out[0, 3] = x[3] ** x[4] + wp.atan2(x[4], x[4])
    )",
                    1, {in({0, 0, 0, 0, 0}), in({0, 0, 0, 0}).shaped({1, 4})}, {1, 0, 0, 0, 0});
}

TEST_CASE("a custom gradient and a replay are used as they are written", "[autodiff]") {
    expect_gradient(R"(
        @wp.func
        def rounded(a: float):
            return wp.round(a)
        @wp.func_grad(rounded)
        def straight_through(a: float, seed: float):
            wp.adjoint[a] += seed
        @wp.func
        def factor(j: int):
            return float(j)
        @wp.func_replay(factor)
        def other_factor(j: int):
            return float(j + 10)
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            i = wp.tid()
            out[i] = rounded(3.0 * x[i]) * factor(i)
    )",
                    2, {in({0.4, 0.7}), in({0, 0})}, {30, 33});
}

TEST_CASE("a running sum saves nothing, and a recurrence one value for each iteration", "[autodiff]") {
    constexpr size_t steps = 1'000'000;
    const auto source = [](const std::string& step) {
        return R"(
@wp.kernel
def k(x: wp.array[wp.float64], n: wp.array[int], out: wp.array[wp.float64]):
    i = wp.tid()
    h = x[i]
    for j in range(n[i]):
        h += )" +
               step + "\n    out[i] = h * h\n";
    };
    for (const Device& device : available_devices()) {
        const Differentiated sum(device, source("x[i] * x[i]"), 1, {in({1}), in({steps}), in({0})});
        sum.backward();
        expect_array(sum["x"].grad(), {2.0 * (1 + steps) * (1 + 2 * steps)});
        CHECK(sum.tape.saved_bytes() + sum.tape.scratch_bytes() == 0);

        // h' = -h * h has the solution x / (1 + x * t).
        const std::string decay = source("-h * h * wp.float64(1e-6)");
        const Differentiated alone(device, decay, 1, {in({1}), in({steps}), in({0})});
        alone.backward();
        expect_array(alone["x"].grad(), {0.25}, 1e-5);
        CHECK(alone.tape.saved_bytes() == 0);
        CHECK(alone.tape.scratch_bytes() / steps == sizeof(double));

        std::vector<int> trips(300, 1);
        trips[77] = steps;
        const Differentiated uneven(device, decay, 300, {in(std::vector(300, 1)), in(trips), in(std::vector(300, 0))});
        uneven.backward();
        expect_array(uneven["x"].grad().slice(0, {76, 79}), {2, 0.25, 2}, 1e-5);
        CHECK(uneven.tape.scratch_bytes() < 3 * steps * sizeof(double));
    }
}

TEST_CASE("a launch that is repeated for lack of room prints and writes once", "[autodiff]") {
    for (const Device& device : available_devices()) {
        std::string output;
        const Differentiated run(device, R"(
            @wp.kernel
            def k(x: wp.array[float], n: int, out: wp.array[float]):
                print(out[0])
                for j in range(n):
                    out[0] = out[0] * x[0]
        )",
                                 1, {in({2}), 10, in({1})}, {.output = [&](std::string_view text) { output += text; }});
        run.backward();
        CHECK(output == "1\n");
        expect_array(run["out"], {1024});
        expect_array(run["x"].grad(), {5120});
    }
}

TEST_CASE("the adjoint of a stencil loses no update, however the grid is divided", "[autodiff]") {
    const char* source = R"(
        @wp.kernel
        def k(x: wp.array2d[wp.vec2], y: wp.array[float], out: wp.array2d[float]):
            i, j = wp.tid()
            out[i, j] = x[i - 2, j][0] + x[i, j - 1][0] + x[i, j][0] + x[i, j - 3][1] + x[i - 1, j][1] + y[j]
    )";
    for (const auto& [rows, columns] : {std::pair{2, 9}, {700, 11}, {301, 130}}) {
        for (const int workers : {1, 2, 7}) {
            const std::string grid = "zeros(" + std::to_string(rows) + ", " + std::to_string(columns) + ")";
            const Differentiated run(Device(), source, {rows, columns},
                                     {grid.c_str(), in(std::vector(columns, 0)), grid.c_str()}, {.threads = workers});
            run.backward();
            // Later launches know how long the first took, and so take more workers.
            for (int round = 0; round < 9; ++round) {
                run["out"].grad().fill(1);
                run.tape.backward();
            }
            const auto gradient = run["x"].grad().to_vector<std::array<float, 2>>();
            CHECK(std::ranges::count(gradient, std::array<float, 2>{30, 20}) == rows * columns);
            expect_array(run["y"].grad(), std::vector(columns, 10 * rows));
        }
    }
}

TEST_CASE("the adjoint of a stencil with clamped indices loses no update", "[autodiff]") {
    const char* source = R"(
        @wp.kernel
        def k(x: wp.array2d[wp.vec3], out: wp.array2d[wp.vec3]):
            i, j = wp.tid()
            left, right = wp.max(j - 1, 0), wp.min(j + 2, x.shape[1] - 1)
            out[i, j] = x[i, left] + x[i, j] * 2.0 + x[i, right] * 4.0
    )";
    // The kernel's rows are disjoint, so it is colored. Rows with 300 elements fill a run more than once.
    constexpr int row_count = 40, column_count = 300;
    std::vector<std::array<float, 3>> expected;
    for (int index = 0; index < row_count * column_count; ++index) {
        const int j = index % column_count;
        const float sum = j == 0 ? 4 : j == 1 ? 3 : j == column_count - 1 ? 14 : 7;
        expected.push_back({sum, 2 * sum, 3 * sum});
    }
    for (const int workers : {1, 3}) {
        const Differentiated run(Device(), source, {row_count, column_count}, {"zeros(40, 300)", "zeros(40, 300)"},
                                 {.threads = workers});
        run.tape.record([&] { run.launch.run(); });
        for (int round = 0; round < 4; ++round) {
            run["x"].grad().zero();
            run["out"].grad().fill(std::array<float, 3>{1, 2, 3});
            run.tape.backward();
            CHECK(run["x"].grad().to_vector<std::array<float, 3>>() == expected);
        }
    }
}

TEST_CASE("deterministic mode covers the backward pass", "[autodiff]") {
    constexpr int count = 60'000;
    for (const Device& device : available_devices()) {
        std::optional<std::vector<float>> first;
        for (const int workers : {1, 2, 5}) {
            const Differentiated run(device, R"(
                @wp.kernel
                def k(x: wp.array[float], w: wp.array[float], out: wp.array[float]):
                    i = wp.tid()
                    out[i] = wp.sin(x[i * 7 % 13] * w[i]) * x[0]
            )",
                                     count, {in(scattered(13)), in(scattered(count)), "zeros(60000)"},
                                     {.threads = workers, .deterministic = true});
            run.backward();
            const std::vector<float> gradient = run["x"].grad().to_vector<float>();
            CHECK(gradient == first.value_or(gradient));
            first = gradient;
        }
    }
}

TEST_CASE("only the gradients that are asked for are computed", "[autodiff]") {
    const Module module = module_of(Device(), R"(
        @wp.kernel
        def k(x: wp.array[float], y: wp.array[float], out: wp.array[float]):
            h = y[0]
            for j in range(1, y.shape[0]):
                h = wp.sin(h) * y[j]
            out[0] = x[0] + h
    )");
    const Device cpu;
    const Array x = cpu.array<float>({1}, requires_grad), out = cpu.array<float>({0}, requires_grad);
    const Tape tape;
    tape.record([&] { module["k"].launch(1, x, cpu.array<float>({1, 2, 3}), out); });
    tape.backward(out);
    expect_array(x.grad(), {1});
    CHECK(tape.scratch_bytes() == 0);
}
