// Code that assumes something about a launch, and the launches for which that does not hold.

#include <fmt/format.h>

#include <numeric>

#include "tests/codegen/support.h"

using namespace weft;
using namespace weft::test;

TEST_CASE("extents that were equal or 1 may differ in a later launch", "[cpu]") {
    const Device cpu;
    const Kernel kernel = module_of(cpu, R"(
        @wp.kernel
        def k(indices: wp.array[int], a: wp.array[int], b: wp.array[int], factors: wp.array[int], out: wp.array[int]):
            i = wp.tid()
            out[i] = (a[indices[i]] + b[indices[i]]) * factors[i % factors.shape[0]]
    )")["k"];
    const Array indices = cpu.array<int>({0, 1, -1, 0, 1}), a = cpu.array<int>({1, 2}), out = cpu.zeros<int>(5);
    kernel.launch(5, indices, a, cpu.array<int>({10, 20}), cpu.array<int>({2}), out);
    CHECK(out.to_vector<int>() == std::vector{22, 44, 44, 22, 44});
    kernel.launch(5, indices, a, cpu.array<int>({10, 20, 30}), cpu.array<int>({2}), out);
    CHECK(out.to_vector<int>() == std::vector{22, 44, 64, 22, 44});
    kernel.launch(5, indices, a, cpu.array<int>({10, 20}), cpu.array<int>({1, 3}), out);
    CHECK(out.to_vector<int>() == std::vector{11, 66, 22, 33, 22});
    CHECK_THROWS_WITH(kernel.launch(5, indices, a, cpu.array<int>({10}), cpu.array<int>({2}), out), text(R"(
        test.py:4:31: error: index 1 is out of range for 'b', which has 1 element
            4 |     out[i] = (a[indices[i]] + b[indices[i]]) * factors[i % factors.shape[0]]
              |                               ^~~~~~~~~~~~~
        note: in thread 1
    )"));
}

TEST_CASE("threads past a limit are skipped only if they have no effect", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const auto [body, outside] = GENERATE(table<std::string, int>({
        {"if j >= counts[i]: return", 0},
        {"if not is_inside(j, counts[i]): return", 0},
        {"if j >= counts[i] and i < 0: return", 2},
        {"if j >= counts[i]: out[i, j] = 7; return", 7},
        {"out[i, j] = 5\n            if j >= counts[i]: return", 5},
    }));
    CAPTURE(options.width, body);
    const Device cpu;
    const Module module = module_of(cpu, fmt::format(R"(
        @wp.func
        def is_inside(index: int, count: int):
            if index >= count:
                return False
            return index != 1000
        @wp.kernel
        def k(counts: wp.array[int], out: wp.array2d[int]):
            i, j = wp.tid()
            {}
            out[i, j] = 2
    )",
                                                     body));
    const std::vector counts{0, -3, 1, 17, 70, INT32_MAX, INT32_MIN};
    constexpr int row_length = 70;
    const Array out = cpu.zeros<int>({counts.size(), row_length});
    module["k"].with(options).launch(out.shape(), cpu.array(counts), out);
    std::vector<int> expected;
    for (const int count : counts) {
        for (int j = 0; j < row_length; ++j) expected.push_back(j < count ? 2 : outside);
    }
    CHECK(out.to_vector<int>() == expected);
}

TEST_CASE("a thread past a limit still faults before the test", "[cpu]") {
    CHECK(fault(R"(
        @wp.kernel
        def k(count: int, x: wp.array[int]):
            i = wp.tid()
            value = x[2 * i]
            if i < count:
                x[2 * i] = value + 1
    )",
                6, {2, "zeros(9)"})
              .contains("index 10 is out of range for 'x'"));
}

TEST_CASE("composites of any length move by rows, up to the end of a page", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const int length = GENERATE(2, 3, 4, 6, 7, 9);
    CAPTURE(options.width, options.processor, length);
    const Device cpu;
    const Module module = compile(cpu, R"(
        @wp.kernel
        def k(x: wp.array[T], copied: wp.array[T], permuted: wp.array[T], sums: wp.array[T]):
            i = wp.tid()
            copied[i] = x[i]
            if i != 9:
                permuted[i * 5 % 24] = x[i * 7 % 24]
                sums[i % 3] += x[i]
    )",
                                  {.constants = {{"T", fmt::format("wp.types.vector({}, float)", length)}}});
    constexpr int count = 24;
    std::vector<float> values(count * length), expected_permuted(values.size()), expected_sums(3 * length);
    std::ranges::iota(values, 1);
    for (int n = 0; n < count * length; ++n) {
        const int i = n / length, component = n % length;
        if (i == 9) continue;
        expected_permuted[i * 5 % count * length + component] = values[i * 7 % count * length + component];
        expected_sums[i % 3 * length + component] += values[n];
    }
    for (const bool ends_with_page : {false, true}) {
        const auto allocate = [&](int size) { return fenced(module.type("T"), size, ends_with_page); };
        const Array x = allocate(count), copied = allocate(count), permuted = allocate(count), sums = allocate(3);
        x.assign(values);
        module["k"].with(options).launch(count, x, copied, permuted, sums);
        CHECK(copied.to_vector<float>() == values);
        CHECK(permuted.to_vector<float>() == expected_permuted);
        CHECK(sums.to_vector<float>() == expected_sums);
    }
}

TEST_CASE("updates of neighboring elements all arrive, under any mask", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const std::string type = GENERATE("float", "wp.int64");
    CAPTURE(options.width, options.processor, type);
    const Module module = compile(Device(), R"(
        @wp.kernel
        def k(period: int, sums: wp.array2d[T]):
            i, j = wp.tid()
            if j > 0 and (i + j) % period != 0:
                sums[i, j + 2] += T(100)
                sums[i, j - 1] += T(j)
                sums[i, j] -= T(7)
                sums[i, j + 2] += T(i)
    )",
                                  {.constants = {{"T", type}}});
    constexpr int rows = 9;
    for (const auto& [length, period] : {std::pair(37, 1000), {32, 1000}, {40, 2}, {41, 9}}) {
        const Array sums = fenced(module.type("T"), rows * (length + 2), true).reshaped({rows, length + 2});
        module["k"].with(options).launch({rows, length}, period, sums);
        std::vector<double> expected(sums.size());
        for (int i = 0; i < rows; ++i) {
            for (int j = 1; j < length; ++j) {
                if ((i + j) % period == 0) continue;
                double* center = &expected[i * (length + 2) + j];
                center[2] += 100 + i, center[-1] += j, center[0] -= 7;
            }
        }
        CHECK(sums.to_vector<double>() == expected);
    }
}
