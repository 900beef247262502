// Builtins that read or write memory, or print.

#include "tests/support/kernels.h"

using namespace weft::test;

TEST_CASE("lower_bound stays inside its range") {
    expect(R"(
        @wp.kernel
        def k(sorted: wp.array[int], keys: wp.array[int], found: wp.array[wp.vec3i]):
            key = keys[wp.tid()]
            found[wp.tid()] = wp.vec3i(wp.lower_bound(sorted, key), wp.lower_bound(sorted, 1, 3, key),
                                       wp.lower_bound(sorted[:0], key))
    )",
           4, {in({1, 3, 3, 7, 9}), in({0, 3, 4, 99}), out({0, 1, 0, 1, 1, 0, 3, 2, 0, 4, 2, 0})});
}

TEST_CASE("local arrays and arrays at an address") {
    expect(R"(
        @wp.kernel
        def k(flat: wp.array[int], sums: wp.array[int]):
            i = wp.tid()
            grid = wp.array(ptr=flat.ptr, shape=(2, flat.shape[0] // 2), dtype=int)
            mine = wp.zeros(shape=(2, 3), dtype=wp.vec2i)
            mine[i, grid[i, 0] % 3] += wp.vec2i(grid[i, -1])
            sums[i] = mine[i, 1].x + 10 * mine[i, 2].y + 100 * mine[1 - i, 1].x
    )",
           2, {in({1, 2, 3, 5, 6, 7}), out({3, 70})});
}

TEST_CASE("each atomic updates every component and gives the old value") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[wp.vec2i], old: wp.array[wp.vec2i]):
            v = wp.vec2i(5, 20)
            old[0] = wp.atomic_add(a, 0, 0, v) + wp.atomic_sub(a, wp.uint8(0), wp.int64(1), v)
            old[1] = wp.atomic_min(a, 0, -1, v) + wp.atomic_max(value=v, j=0, i=1, arr=a)
            old[2] = wp.atomic_and(a[1], 1, v) + wp.atomic_or(a[:, 2], 1, v) + wp.atomic_xor(a, 2, 0, v)
            old[3] = wp.atomic_exch(a, 2, 1, v) + wp.atomic_cas(a, 2, 2, wp.vec2i(12, 0), v)
    )",
           1,
           {inout(std::vector<int>(18, 12), {17, 32, 7, -8, 5, 12, 12, 20, 4, 4, 13, 28, 9, 24, 5, 20, 5, 12})
                .shaped({3, 3}),
            out({24, 24, 24, 24, 36, 36, 24, 24})});
}

TEST_CASE("atomics reach through every kind of array") {
    expect(R"(
        @wp.kernel
        def k(a: wp.indexedarray[float], b: wp.fabricarray(dtype=float), c: wp.indexedfabricarray(dtype=float)):
            i = wp.tid() % 2
            wp.atomic_sub(a, i, 1)
            wp.atomic_add(b, i + 1, 0.5)
            wp.atomic_max(c, i, float(wp.tid()))
    )",
           100,
           {Arg("indexed([0, 0, 0], [2, 0])").becomes({-50, 0, -50}), Arg("fabric([1, 2], [3])").becomes({1, 27, 28}),
            Arg("indexed(fabric([1], [2, 3]), [2, 0])").becomes({99, 2, 98})});
}

TEST_CASE("print") {
    CHECK(printed(R"(
        @wp.struct
        class Pair:
            count: wp.uint8
            at: wp.vec2
        @wp.kernel
        def k(n: int, a: wp.array2d[float]):
            print("100%d")
            print(n > 0)
            print(wp.int8(-n))
            print(wp.uint64(-n))
            print(1e-7 * float(n))
            print(wp.float16(0.5))
            print(wp.vec2i(n, 123456789))
            print(wp.mat22(1.0, 2.0, 3.0, 1234567.0))
            print(wp.quat_identity())
            print(wp.transform_identity())
            print(Pair(200, wp.vec2(0.5)))
            print(a)
    )",
                  1, {3, "zeros(1, 1)"}) ==
          "100%d\nTrue\n-3\n18446744073709551613\n3e-07\n0.5\n3 123456789 \n1 2 \n3 1.23457e+06 \n0 0 0 1\n"
          "(0 0 0) (0 0 0 1)\nPair(count=200, at=0.5 0.5 )\n<array2d[float32]>\n");
}

TEST_CASE("printf") {
    CHECK(printed(R"(
        @wp.kernel
        def k(n: int, x: float):
            wp.printf("%d|%5d|%-5d|%+03d|%#x|%c|%hhu|%%\n", n, n, n, 7, 255, 65, n)
            wp.printf("%d|%ld|%lld|%u|%d\n", wp.int64(n) << 40, n, 5000000000, n, n < 0)
            wp.printf("%f|%.1e|%*.*f|%g|%.1f\n", x, wp.float64(x), 6, 2, x, wp.float16(x), 2)
            wp.printf("%s|%4s|%-4s|%.2s|\n", "%d%n", "a", "b", "cde")
    )",
                  1, {-2, 0.25}) == text(R"(
        -2|   -2|-2   |+07|0xff|A|254|%
        -2199023255552|-2|5000000000|4294967294|1
        0.250000|2.5e-01|  0.25|0.25|2.0
        %d%n|   a|b   |cd|
    )"));
}

TEST_CASE("expectations print only when they fail") {
    CHECK(printed(R"(
        @wp.kernel
        def k(x: float):
            wp.expect_eq(wp.vec2(x), wp.vec2(1.0))
            wp.expect_neq(x, 2.0)
            wp.expect_near(x, 1.05, 0.1)
            wp.expect_eq(int(x), 2)
            wp.expect_neq(x, x)
            wp.expect_near(wp.vec2(x), wp.vec2(x, wp.nan))
    )",
                  1, {1.0}) ==
          "Error, expect_eq() failed:\n\t Expected: 2\n\t Actual: 1\n"
          "Error, expect_neq() failed:\n\t Expected: 1\n\t Actual: 1\n"
          "Error, expect_near() failed with tolerance 1e-06:\n\t Expected: 1 nan \n\t Actual: 1 1 \n");
}
