#include "tests/support/kernels.h"

namespace weft::test {
namespace {

TEST_CASE("assigning a local array copies it, and a view or an argument shares it", "[local arrays]") {
    expect(R"(
        @wp.func
        def fill(a: wp.array[float], value: float):
            alias = a
            alias[0] = value
        @wp.kernel
        def k(n: int, y: wp.array[float]):
            a = b = wp.zeros(2, dtype=float)
            c = a
            view = a[:]
            fill(a, 1.0)
            view[1] = 2.0
            d = a if n > 0 else c
            d[0] += 4.0
            y[0] = a[0] + a[1]
            y[1] = b[0] + c[0]
            y[2] = d[0]
            a = wp.empty((2, 3), dtype=int)
            a[1, 2] = 7
            y[3] = view[0] + float(a[1, 2])
    )",
           1, {1, out({3, 0, 5, 8})});
}

TEST_CASE("a local array keeps its value across iterations", "[local arrays]") {
    expect(R"(
        @wp.kernel
        def k(n: int, y: wp.array[int]):
            best = wp.zeros(2, dtype=int)
            a = wp.zeros(2, dtype=int)
            b = wp.zeros(2, dtype=int)
            b[0] = 1
            for step in range(n):
                candidate = wp.zeros(2, dtype=int)
                candidate[0] += step + 10
                best = candidate if step == wp.tid() else best
                a, b = b, a
                b[0] += a[0]
            y[wp.tid()] = best[0] * 100 + a[0]
    )",
           3, {6, out({1008, 1108, 1208})});
}

TEST_CASE("a function returns a local array by value, however large it is", "[local arrays]") {
    const std::string padding = GENERATE("0", "400");
    expect("PADDING = " + padding + "\n" + text(R"(
        @wp.func
        def advance(state: wp.array[int]):
            result = wp.zeros(2, dtype=int)
            for j in range(PADDING):
                result[1] = result[1] * wp.static(j) + state[1]
            result[0] = state[0] + 1
            return result, 5
        @wp.kernel
        def k(n: int, y: wp.array[int]):
            state = wp.zeros(2, dtype=int)
            for _ in range(n):
                state, five = advance(state)
            first, _ = advance(state)
            second, _ = advance(first)
            y[wp.tid()] = state[0] * 100 + first[0] * 10 + second[0]
    )"),
           2, {5, out({567, 567})});
}

TEST_CASE("a variable that is also assigned another array holds a reference", "[local arrays]") {
    expect(R"(
        @wp.kernel
        def k(x: wp.array[int], grid: wp.array2d[int]):
            a = wp.zeros(2, dtype=int)
            if wp.tid() == 1:
                a = x
            b = a
            b[0] = wp.tid() + 5
            view = grid[0:]
            view = grid[:, 1]
            view[wp.tid()] = a[0]
    )",
           2, {out({6}), out({0, 5, 0, 6}).shaped({2, 2})});
}

TEST_CASE("an unset local array faults, and a result cannot be both kinds of array", "[local arrays]") {
    CHECK(fault(R"(
        @wp.kernel
        def k(n: int):
            if n > 0:
                a = wp.zeros(2, dtype=int)
            b = a
    )",
                1, {0})
              .contains("the array 'a' is not set"));
    CHECK(diagnostics(R"(
        @wp.func
        def choose(x: wp.array[int]):
            if x[0] > 0:
                return x
            return wp.zeros(2, dtype=int)
        @wp.kernel
        def k(x: wp.array[int]):
            choose(x)
    )")
              .starts_with(
                  "test.py:5:12: error: 'choose' must return local arrays of one shape on all paths, or on none"));
}

TEST_CASE("an array at the address of a local array is a view of it", "[local arrays]") {
    expect(R"(
        @wp.kernel
        def k(y: wp.array[wp.vec2i]):
            i = wp.tid()
            local = wp.zeros(2, dtype=int)
            view = wp.array(ptr=local.ptr, shape=(2,), dtype=int)
            view[i % 2] = i + 1
            y[i] = wp.vec2i(local[0], local[1])
    )",
           3, {out({1, 0, 0, 2, 3, 0})});
}

}  // namespace
}  // namespace weft::test
