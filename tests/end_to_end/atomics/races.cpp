// Updates that several threads make to one element without calling an atomic builtin.

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

TEST_CASE("no update of a component is lost", "[atomics]") {
    const int width = GENERATE(0, 1);
    constexpr int count = 3000;
    expect(R"(
        @wp.kernel
        def k(vectors: wp.array[wp.vec3], matrices: wp.array[wp.mat22]):
            t = wp.tid()
            vectors[0].x += 1.0
            vectors[1][t % 3] -= 2.0
            matrices[0][t % 2, 1] += 1.0
            matrices[1][1] += wp.vec2(1.0, 3.0)
    )",
           count, {out({3000, 0, 0, -2000, -2000, -2000}), out({0, 1500, 0, 1500, 0, 0, 3000, 9000})},
           {.threads = 4, .width = width});
}

TEST_CASE("no update of a field is lost, and the other fields are unchanged", "[atomics]") {
    for (const Device& device : available_devices()) {
        const Module module = module_of(device, R"(
            @wp.struct
            class Cell:
                count: int
                total: float
                bits: wp.uint32
                tag: wp.uint8
            @wp.kernel
            def update(cells: wp.array[Cell], sums: wp.array[Cell]):
                t = wp.tid()
                cells[t % 2].count += 1
                cells[0].total -= 0.5
                cells[1].bits |= wp.uint32(1 << t % 5)
                cells[1].tag += wp.uint8(1)
                sums[t % 2].total += 1.0
            @wp.kernel
            def set_bits(sums: wp.array[Cell]):
                sums[wp.tid()].bits = wp.uint32(0x7F800001)
            @wp.kernel
            def flatten(cells: wp.array[Cell], fields: wp.array[wp.vec4d]):
                c = cells[wp.tid()]
                fields[wp.tid()] = wp.vec4d(wp.float64(c.count), wp.float64(c.total), wp.float64(c.bits), wp.float64(c.tag))
        )");
        const Type cell = module["update"].parameters()[0].type->element();
        const Array cells = device.zeros(cell, 2), sums = device.zeros(cell, 2);
        const Array fields = device.zeros(Type::vector(Scalar::Float64, 4), 2);
        // As a float these bits are a signaling NaN, which adding zero would change.
        module["set_bits"].launch(2, sums);
        module["update"].with({.threads = 4}).launch(3000, cells, sums);
        module["flatten"].launch(2, cells, fields);
        expect_array(fields, {1500, -1500, 0, 0, 1500, 0, 31, 3000 % 256}, 0);
        module["flatten"].launch(2, sums, fields);
        expect_array(fields, {0, 1500, 0x7F800001, 0, 0, 1500, 0x7F800001, 0}, 0);
    }
}

TEST_CASE("no update of an 8- or 16-bit element is lost, and its neighbors are unchanged", "[atomics]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array[wp.uint8], b: wp.array[wp.int8], c: wp.array[wp.uint16], d: wp.array[wp.int16],
              masks: wp.array[wp.uint8], flags: wp.array[bool]):
            t = wp.tid()
            a[1 + t % 3] += wp.uint8(1)
            b[3] -= wp.int8(1)
            c[t % 2] += wp.uint16(3)
            d[1] -= wp.int16(2)
            masks[0] |= wp.uint8(1 << t % 7)
            masks[1] &= wp.uint8(255 - (1 << t % 3))
            masks[2] ^= wp.uint8(t == 1234)
            flags[0] |= t == 1234
            flags[1] &= t != 1234
    )",
           3000,
           {inout({7, 0, 0, 0, 7}, {7, 232, 232, 232, 7}), inout({7, 7, 7, 0, 7}, {7, 7, 7, 72, 7}),
            inout({0, 0, 7}, {4500, 4500, 7}), inout({7, 0, 7}, {7, -6000, 7}), inout({0, 255, 0}, {127, 248, 1}),
            inout({0, 1, 1}, {1, 0, 1})},
           {.threads = 4});
}

TEST_CASE("a thread updates its own field while others update or read another", "[atomics]") {
    constexpr int count = 1003;
    std::vector<int> before, after;
    for (int n = 0; n < count; ++n) {
        before.insert(before.end(), {1, n, 0});
        after.insert(after.end(), {1 + (n + 500) % count, n, n == 0 ? count : 0});
    }
    expect(R"(
        @wp.kernel
        def k(p: wp.array[wp.vec3i]):
            i = wp.tid()
            p[i].x += p[(i + 500) % p.shape[0]].y
            p[0].z += 1
    )",
           count, {inout(before, after)}, {.threads = 4});
}

TEST_CASE("the CPU runs threads in order if they all read and write one element", "[atomics]") {
    const auto [statements, expected] = GENERATE(table<std::string, int>({
        {"a[0] = a[0] + t", 1 + 4999 * 5000 / 2},
        {"a[0] *= 1 + int(t % 1000 == 7)", 32},
        {"a[0] = wp.max(a[0], t * 7 % 5000)", 4999},
        {"if t * 7 % 5000 > a[0]: a[0] = t * 7 % 5000", 4999},
        {"if t % 2 == 0: a[-1] = a[-1] + 1", 2501},
        {"if a[0] == 1: a[0] = 2 + t", 2},
        {"increment(a)", 5001},
        {"while a[0] < 2 * t: a[0] = a[0] + 3", 10000},
        {"for n in range(a.shape[0]): a[n] = a[n] + 2", 10001},
    }));
    CAPTURE(statements);
    const Device cpu;
    const Array a = cpu.array<int>({1});
    const Module module = module_of(cpu, R"(
        @wp.func
        def increment(a: wp.array[int]):
            a[0] = a[0] + 1
        @wp.kernel
        def k(a: wp.array[int]):
            t = wp.tid()
            )" + statements);
    module["k"].with({.threads = 4, .width = 8}).launch(5000, a);
    CHECK(a.to_vector<int>() == std::vector{expected});
}

TEST_CASE("the CPU runs threads in order if those of a row read and write one element", "[atomics]") {
    const Device cpu;
    const Array digits = cpu.zeros<int>(3);
    module_of(cpu, R"(
        @wp.kernel
        def k(digits: wp.array[int]):
            i, j = wp.tid()
            digits[i] = 10 * digits[i] + i + j
    )")["k"]
        .launch({3, 8}, digits);
    CHECK(digits.to_vector<int>() == std::vector{1234567, 12345678, 23456789});
}

TEST_CASE("the CPU runs threads in order if they all read and write one element of an indexed array", "[atomics]") {
    const Device cpu;
    const Module module = module_of(cpu, R"(
        @wp.kernel
        def k(a: wp.indexedarray[int]):
            a[1] = a[1] + wp.tid()
    )");
    const Array data = cpu.zeros<int>(3);
    module["k"].with({.threads = 4, .width = 8}).launch(1000, Array::indexed(data, {cpu.array<int>({0, 2})}));
    CHECK(data.to_vector<int>() == std::vector{0, 0, 999 * 500});
}

TEST_CASE("a racing update draws a warning, unless one thread or a lock guards it", "[atomics]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(x: wp.array[float], total: wp.array[float]):
            total[0] = total[0] + x[wp.tid()]
        @wp.kernel
        def guarded(x: wp.array[float], total: wp.array[float], lock: wp.array[int]):
            i = wp.tid()
            if i == 0:
                total[0] = total[0] + 1.0
            if x[i] > 0.0 and i == x.shape[0] - 1:
                total[1] = total[1] + 1.0
            if i < 1:
                total[2] = total[2] + 1.0
            if wp.atomic_add(lock, 1, 1) == x.shape[0] - 1:
                total[3] = total[3] + 1.0
            while wp.atomic_cas(lock, 0, 0, 1) != 0:
                pass
            total[4] = total[4] + x[i]
            wp.atomic_exch(lock, 0, 0)
        @wp.kernel
        def takes_turns(turn: wp.array[int], total: wp.array[int]):
            while turn[0] != wp.tid():
                pass
            total[0] = total[0] + 1
            turn[0] = wp.tid() + 1
        @wp.kernel
        def returns_early(total: wp.array[float]):
            i, j = wp.tid()
            if j > 0 or total[i] < 0.0:
                return
            total[i] = total[i] + 1.0
    )") == text(R"(
        test.py:3:5: warning: several threads read and write this element, which is a data race on a GPU
            3 |     total[0] = total[0] + x[wp.tid()]
              |     ^~~~~~~~
        note: the CPU runs the kernel's threads one after another
        help: use an atomic update, such as += or wp.atomic_max
    )"));
}
