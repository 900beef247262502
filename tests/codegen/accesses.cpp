// Accesses that are compiled in a special way because of how the grid meets the arrays.

#include <numeric>

#include "tests/codegen/support.h"

using namespace weft;
using namespace weft::test;

namespace {

/// 1, 2, 3 and so on, going round before a byte would overflow.
std::vector<int> counting(size_t count) {
    std::vector<int> numbers(count);
    for (size_t n = 0; n < count; ++n) numbers[n] = 1 + n % 251;
    return numbers;
}

std::string fault_of(const std::function<void()>& launch) {
    try {
        launch();
    } catch (const KernelFault& fault) {
        return fault.what();
    }
    return "";
}

}  // namespace

TEST_CASE("an index is checked again when a later launch outgrows its array", "[cpu]") {
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(a: wp.array[int], b: wp.array[int], c: wp.array[int], d: wp.array[int]):
            i = wp.tid()
            if i != a.shape[0] - 1:
                d[i] = a[i + 1] + b[i - 1] + c[i]
    )")["k"];
    for (const int short_one : {-1, 0, 1, 2, 3, -1, 2}) {
        CAPTURE(short_one);
        const auto array = [&](int n) {
            return fenced(kernel.parameters()[0].type->element(), n == short_one ? 30 : 40, true);
        };
        const std::string fault = fault_of([&] { kernel.launch(40, array(0), array(1), array(2), array(3)); });
        CHECK((short_one < 0 ? fault.empty()
                             : fault.find(std::string("'") + "abcd"[short_one] + "'") != std::string::npos));
    }
}

TEST_CASE("lanes may run along any axis of the grid", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const Device cpu;
    const Kernel kernel = module_of(cpu, R"(
        @wp.kernel
        def k(field: wp.array3d[int], sums: wp.array[int]):
            x, y, z = wp.tid()
            field[z, y, x] += 10000 * x + 100 * y + z
            sums[z] += 1
    )")["k"]
                              .with(options);
    const Array field = cpu.zeros<int>({5, 3, 37}), sums = cpu.zeros<int>(5);
    kernel.launch({37, 3, 5}, field, sums);
    std::vector<int> expected(5 * 3 * 37);
    for (int n = 0; n < std::ssize(expected); ++n) expected[n] = 10000 * (n % 37) + 100 * (n / 37 % 3) + n / 111;
    CHECK(field.to_vector<int>() == expected);
    CHECK(sums.to_vector<int>() == std::vector<int>(5, 111));
    CHECK(fault_of([&] { kernel.launch({38, 3, 5}, field, sums); }) == text(R"(
        test.py:4:5: error: index 37 is out of range for axis 2 of 'field', which has 37 elements
            4 |     field[z, y, x] += 10000 * x + 100 * y + z
              |     ^~~~~~~~~~~~~~
        note: in thread (37, 0, 0)
    )"));
}

TEST_CASE("transposed arrays give the same results", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(a: wp.array2d[float], out: wp.array2d[float]):
            i, j = wp.tid()
            out[i, j] += a[i, j]
            out[i - 1, j] -= 2.0 * a[i, j]
    )")["k"]
                              .with(options);
    constexpr int rows = 19, columns = 6;
    const Array a = cpu.zeros<float>({columns, rows}), out = cpu.zeros<float>({columns, rows});
    const std::vector<int> values = counting(rows * columns);
    a.assign(values);
    kernel.launch({rows, columns}, a.transposed(), out.transposed());
    std::vector<double> expected(values.begin(), values.end());
    for (int n = 0; n < rows * columns; ++n) expected[n] -= 2 * values[n / rows * rows + (n + 1) % rows];
    CHECK(out.to_vector<double>() == expected);
}

TEST_CASE("a short table is looked up without touching the next page", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const auto [type, components] = GENERATE(table<std::string, int>({{"float", 1}, {"wp.int64", 1}, {"wp.vec3", 3}}));
    CAPTURE(options.width, options.processor, type);
    const Module module = compile(Device(), R"(
        @wp.kernel
        def k(step: int, table: wp.array[T], out: wp.array2d[T]):
            i, j = wp.tid()
            if i != 2:
                out[i, j] = table[(i + j * step) % table.shape[0]]
    )",
                                  {.constants = {{"T", type}}});
    constexpr int rows = 29, columns = 3;
    for (const int length : {1, 5, 16, 33, 200}) {
        for (const int step : {1, 7}) {
            const Array table = fenced(module.type("T"), length, step == 1),
                        out = Device().zeros(table.element(), {rows, columns});
            const std::vector<int> values = counting(length * components);
            table.assign(values);
            module["k"].with(options).launch({rows, columns}, step, table, out);
            std::vector<double> expected(rows * columns * components);
            for (int n = 0; n < std::ssize(expected); ++n) {
                const int i = n / components / columns, j = n / components % columns;
                if (i != 2) expected[n] = values[(i + j * step) % length * components + n % components];
            }
            CHECK(out.to_vector<double>() == expected);
        }
    }
}

TEST_CASE("threads walk along their own rows in any order, and not past their ends", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const std::string type = GENERATE("wp.uint8", "wp.float16", "float");
    CAPTURE(options.width, options.processor, type);
    const Module module = compile(Device(), R"(
        @wp.kernel
        def k(step: int, a: wp.array2d[T], out: wp.array[int]):
            i = wp.tid()
            total = int(0)
            for j in range(a.shape[1]):
                total += int(a[i, j * step % a.shape[1]]) * j
                if i % 3 == j % 3:
                    total += int(a[i, -1 - j])
            out[i] = total
    )",
                                  {.constants = {{"T", type}}});
    constexpr int rows = 21;
    for (const int length : {1, 3, 4, 9, 16, 35}) {
        for (const int step : {1, 11}) {
            const Array a = fenced(module.type("T"), rows * length, step == 1).reshaped({rows, length}),
                        out = Device().zeros<int>(rows);
            const std::vector<int> values = counting(rows * length);
            a.assign(values);
            module["k"].with(options).launch(rows, step, a, out);
            std::vector<double> expected(rows);
            for (int n = 0; n < rows * length; ++n) {
                const int i = n / length, j = n % length;
                expected[i] += values[i * length + j * step % length] * j +
                               (i % 3 == j % 3 ? values[(i + 1) * length - 1 - j] : 0);
            }
            CHECK(out.to_vector<double>() == expected);
        }
    }
}

TEST_CASE("clamped and periodic indices are right at the ends and between them", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    const auto [type, components] = GENERATE(table<std::string, int>({{"wp.int16", 1}, {"wp.vec3", 3}}));
    CAPTURE(options.width, options.processor, type);
    const Module module = compile(Device(), R"(
        @wp.kernel
        def k(shift: int, x: wp.array[T], clamped: wp.array[T], turned: wp.array[T]):
            i = wp.tid()
            if i % 50 != 0:
                clamped[i] = x[wp.clamp(i + shift, 0, x.shape[0] - 1)]
                turned[(i + shift) % x.shape[0]] = x[i]
    )",
                                  {.constants = {{"T", type}}});
    constexpr int count = 201;
    const std::vector<int> values = counting(count * components);
    for (const int shift : {-500, -1, 0, 3, count, 2 * count - 70}) {
        const auto array = [&] { return fenced(module.type("T"), count, shift >= 0); };
        const Array x = array(), clamped = array(), turned = array();
        x.assign(values);
        module["k"].with(options).launch(count, shift, x, clamped, turned);
        std::vector<double> nearest(values.size()), moved(values.size());
        for (int n = 0; n < std::ssize(values); ++n) {
            const int i = n / components, part = n % components;
            if (i % 50 == 0) continue;
            nearest[n] = values[std::clamp(i + shift, 0, count - 1) * components + part];
            moved[(i + shift + 3 * count) % count * components + part] = values[n];
        }
        CHECK(clamped.to_vector<double>() == nearest);
        CHECK(turned.to_vector<double>() == moved);
    }
}

TEST_CASE("each thread has its own local arrays, however they are indexed", "[cpu]") {
    const LaunchOptions options = GENERATE(from_range(settings()));
    CAPTURE(options.width, options.processor);
    std::vector<double> expected(75);
    for (int i = 0; i < 75; ++i) {
        for (int round = 0; round < i % 4; ++round) {
            std::array<std::array<int, 3>, 6> table{};
            for (int n = round; n < 6; ++n) table[n] = {n, i, round};
            table[i % 6][1] += 100;
            for (int n = 0; n < 6; ++n) expected[i] += (n + 1) * (table[n][0] + table[n][1] + table[(i + n) % 6][2]);
            expected[i] += i % 2 + (i % 5 == round);
        }
    }
    expect(R"(
        @wp.struct
        class Mixed:
            odd: bool
            wide: wp.int64
        @wp.kernel
        def k(size: int, out: wp.array[int]):
            i = wp.tid()
            for round in range(i % 4):
                table = wp.zeros(shape=6, dtype=wp.vec3i)
                flags = wp.zeros(shape=5, dtype=wp.uint8)
                mixed = wp.zeros(shape=3, dtype=Mixed)
                for n in range(round, size):
                    table[n] = wp.vec3i(n, i, round)
                table[i % size][1] = table[i % size][1] + 100
                flags[i % 5] = wp.uint8(1)
                mixed[round] = Mixed(i % 2 == 1, wp.int64(-1))
                for n in range(size):
                    out[i] += (n + 1) * (table[n][0] + table[n][1] + table[(i + n) % size][2])
                out[i] += int(mixed[round].odd) + int(flags[round])
    )",
           75, {6, out(expected)}, options);
}
