// What vector code could get wrong, at each width and for each instruction set.

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "ir/core/constant_fold.h"
#include "tests/codegen/support.h"

using namespace weft;
using namespace weft::test;

TEST_CASE("a dead lane touches no memory, and a negative index wraps in any lane", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const auto [type, components] = GENERATE(table<std::string, int>(
        {{"wp.uint8", 1}, {"wp.float64", 1}, {"wp.vec3", 3}, {"wp.vec2h", 2}, {"wp.spatial_vector", 6}}));
    CAPTURE(options.width, options.processor, type);
    const Module module = compile(Device(), R"(
        @wp.kernel
        def k(shift: int, x: wp.array[T], moved: wp.array[T], turned: wp.array[T]):
            t = wp.tid()
            i = t - shift
            if t % 5 != 1 and i < x.shape[0]:
                moved[i] = x[i]
                turned[i] = x[i * 7 % x.shape[0]]
    )",
                                  {.constants = {{"T", type}}});
    constexpr int count = 37;
    std::vector<int> values(count * components);
    std::iota(values.begin(), values.end(), 1);
    for (const int shift : {0, 3}) {
        const Array x = fenced(module.type("T"), count, shift == 0), moved = fenced(x.element(), count, shift == 0),
                    turned = fenced(x.element(), count, true);
        x.assign(values);
        const int threads = shift == 0 ? 100 : count;
        module["k"].with(options).launch(threads, shift, x, moved, turned);
        std::vector<double> kept(values.size()), picked(values.size());
        for (int t = 0; t < count; ++t) {
            const int i = (t - shift + count) % count;
            for (int n = 0; n < components && t % 5 != 1; ++n) {
                kept[i * components + n] = values[i * components + n];
                picked[i * components + n] = values[i * 7 % count * components + n];
            }
        }
        CHECK(moved.to_vector<double>() == kept);
        CHECK(turned.to_vector<double>() == picked);
    }
}

TEST_CASE("fields of several sizes move without disturbing their neighbours", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    std::vector<double> expected(21);
    for (int t = 0; t < 21; ++t) expected[t] = t % 2 + 2 * t + 0.5 * t + 7;
    expect(R"(
        @wp.struct
        class Mixed:
            odd: bool
            small: wp.int16
            wide: wp.float64
            pair: wp.vec2
        @wp.kernel
        def k(first: wp.array[Mixed], second: wp.array[Mixed], sums: wp.array[float]):
            t = wp.tid()
            first[t] = Mixed(t % 2 == 1, wp.int16(t), wp.float64(t) * 0.5, wp.vec2(7.0))
            first[t].small = wp.int16(2 * t)
            second[20 - t] = first[t]
            first[t].wide = wp.float64(0.0)
            m = second[-1 - t]
            sums[t] = float(m.odd) + float(m.small) + float(m.wide) + m.pair.y + float(first[t].wide)
    )",
           21, {"zeros(21)", "zeros(21)", out(expected)}, options);
}

TEST_CASE("the edges of integer arithmetic are those of constant folding", "[cpu]") {
    using ir::Constant, ir::Opcode, ir::Scalar;
    const LaunchOptions options = GENERATE(from_range(settings()));
    const Scalar type = GENERATE(Scalar::I8, Scalar::I32, Scalar::U32, Scalar::I64);
    CAPTURE(options.width, options.processor, source_name(type));
    std::vector<Constant> edges{Constant::lowest(type), Constant::highest(type)};
    for (const int number : {-7, -1, 1, 3, 8, 32, 64, 100}) edges.push_back(Constant::of_int(type, number));
    const std::array reals{NAN, -INFINITY, -3e9F, -128.5F, -0.9F, 127.9F, 2147483648.0F, 5e9F, 1e19F, INFINITY};

    std::vector<int64_t> left, right, results;
    std::vector<float> floats;
    for (const Constant a : edges) {
        for (const Constant b : edges) {
            if (b.bits == 0) continue;
            left.push_back(a.as_int());
            right.push_back(b.as_int());
            floats.push_back(reals[floats.size() % reals.size()]);
            for (const Opcode code : {Opcode::Div, Opcode::Rem, Opcode::Shl, Opcode::Shr}) {
                results.push_back(fold(code, std::array{a, b}).as_int());
            }
            results.push_back(Constant::of_float(type, floats.back()).as_int());
        }
    }
    const int count = left.size();
    expect(fmt::format(R"(
        @wp.kernel
        def k(a: wp.array[wp.{0}], b: wp.array[wp.{0}], x: wp.array[float], results: wp.array2d[wp.{0}]):
            t = wp.tid()
            results[t, 0] = a[t] / b[t]
            results[t, 1] = a[t] % b[t]
            results[t, 2] = a[t] << b[t]
            results[t, 3] = a[t] >> b[t]
            results[t, 4] = wp.{0}(x[t])
    )",
                       source_name(type)),
           count, {in(left), in(right), in(floats), out(results).shaped({count, 5}).within(0)}, options);
}

TEST_CASE("a float remainder is exact for any quotient", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const std::vector<float> x{7.5, -7.5, 0.3F, 1e30F, 5, 16777215, 1, 3e-44F},
        y{2, 2, 0.1F, 7, INFINITY, 0.7F, 1e-40F, 1e-44F};
    std::vector<float> expected(x.size());
    for (size_t n = 0; n < x.size(); ++n) expected[n] = std::fmod(x[n], y[n]);
    expect(R"(
        @wp.kernel
        def k(x: wp.array[float], y: wp.array[float], rest: wp.array[float]):
            rest[wp.tid()] = x[wp.tid()] % y[wp.tid()]
    )",
           x.size(), {in(x), in(y), out(expected).within(0)}, options);
}

TEST_CASE("each thread of a grid runs once, however short its rows", "[cpu]") {
    const Shape grid = GENERATE(Shape{1, 1, 1, 1}, Shape{5, 1, 300, 1}, Shape{7, 3, 11, 3}, Shape{2, 3, 5, 37});
    std::vector<int> expected(grid.size());
    std::iota(expected.begin(), expected.end(), 1);
    expect(R"(
        @wp.kernel
        def k(a: wp.array4d[int]):
            i, j, m, n = wp.tid()
            a[i, j, m, n] += ((i * a.shape[1] + j) * a.shape[2] + m) * a.shape[3] + n + 1
    )",
           grid, {out(expected).shaped(grid)}, {.threads = 3, .width = 16});
}

TEST_CASE("calls that would double the code at each level stay calls, and can fault", "[cpu]") {
    std::string source = "@wp.func\ndef f0(x: wp.array[int], i: int):\n    return x[i]\n";
    for (int level = 1; level <= 40; ++level) {
        source += fmt::format(
            "@wp.func\ndef f{0}(x: wp.array[int], i: int):\n    if i % 3 == {2}:\n        return f{1}(x, i) + 1\n    "
            "return f{1}(x, i) + 2\n",
            level, level - 1, level % 2);
    }
    source += "@wp.kernel\ndef k(x: wp.array[int], y: wp.array[int]):\n    y[wp.tid()] = f40(x, wp.tid())\n";
    expect(source, 3, {in({100, 200, 300}), out({160, 260, 380})});
    CHECK(fault(source, 4, {in({100, 200, 300}), "zeros(4)"}) == text(R"(
        test.py:3:12: error: index 3 is out of range for 'x', which has 3 elements
            3 |     return x[i]
              |            ^~~~
        note: in thread 3
    )"));
}

TEST_CASE("hundreds of early returns keep their order and their variables", "[cpu]") {
    std::string source = "@wp.kernel\ndef k(y: wp.array[int]):\n    t = wp.tid()\n    s = t\n";
    for (int n = 0; n < 200; ++n)
        source += fmt::format("    s += 2\n    if t * 37 == {}:\n        y[t] = s\n        return\n", n);
    expect(source + "    y[t] = -s\n", 7, {out({2, 77, 152, 227, 302, 377, -406})});
}

TEST_CASE("threads print in order", "[cpu]") {
    std::string got, expected;
    const Kernel kernel = compile(Device(), R"(
        @wp.kernel
        def k():
            for n in range(wp.tid() % 3):
                wp.printf("%d.%d ", wp.tid(), n)
    )")["k"];
    kernel.with({.threads = 4, .output = [&](std::string_view text) { got += text; }}).launch(500);
    for (int t = 0; t < 500; ++t) {
        for (int n = 0; n < t % 3; ++n) expected += fmt::format("{}.{} ", t, n);
    }
    CHECK(got == expected);
}

TEST_CASE("a kernel of thousands of operations with no branch is right", "[cpu]") {
    uint32_t state = 5;
    for (uint32_t n = 0; n < 1500; ++n) state = (state ^ (state >> 7)) * 31 + n;
    expect(R"(
        @wp.kernel
        def k(x: wp.array[wp.uint32]):
            state = x[wp.tid()]
            for n in range(1500):
                state = (state ^ (state >> wp.uint32(7))) * wp.uint32(31) + wp.uint32(wp.static(n))
            x[wp.tid()] = state
    )",
           2, {inout({5, 5}, {state, state})});
}
