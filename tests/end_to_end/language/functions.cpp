#include "tests/support/kernels.h"

namespace weft::test {
namespace {

TEST_CASE("a call takes the overload that fits best", "[functions]") {
    expect(R"(
        from typing import Any
        @wp.func
        def which(a: float): return 0
        @wp.func
        def which(a: wp.float64): return 2
        @wp.func
        def which(a: float): return 1
        @wp.func
        def which(a: wp.types.vector(Any, wp.Float)): return 30 + len(a)
        @wp.func
        def which(a: wp.vec2): return 4
        @wp.func
        def which(a: wp.uint8, b: int = 5, c: wp.int64 = 6): return b * 10 + int(c)
        @wp.kernel
        def k(y: wp.array[int]):
            y[0] = which(1.0)
            y[1] = which(wp.float64(1.0))
            y[2] = which(wp.vec3d())
            y[3] = which(wp.vec2())
            y[4] = which(c=7, a=3)
    )",
           1, {out({1, 2, 33, 4, 57})});
}

TEST_CASE("functions return from anywhere, also several values", "[functions]") {
    expect(R"(
        @wp.func
        def find(x: wp.array[int], key: int) -> tuple[bool, wp.int64]:
            for j in range(len(x)):
                if x[j] == key:
                    return True, wp.int64(j)
            return False, -1
        @wp.func
        def positive(a: int):
            if a > 0:
                return a
        @wp.kernel
        def k(x: wp.array[int], y: wp.array[wp.vec3i]):
            i = wp.tid()
            both = find(x, i)
            found, at = both
            y[i] = wp.vec3i(int(found), int(at + both[1]), positive(i - 1))
    )",
           3, {in({2, 0}), out({1, 2, 0, 0, -2, 0, 1, 0, 1})});
}

TEST_CASE("generic code gets at its types", "[functions]") {
    expect(R"(
        from typing import Any, Callable
        @wp.func
        def halved(a: Any):
            T = type(a)
            if wp.static(T == wp.vec2):
                return a * a.dtype(0.5)
            return a / T(2)
        @wp.func
        def apply(f: Callable, x: wp.array[Any]):
            x[0] = f(x[0])
        @wp.kernel
        def k(n: wp.array[int], v: wp.array[wp.vec2], x: wp.array[float]):
            apply(halved, n)
            apply(halved, v)
            apply(wp.sqrt, x)
            x[1] = wp.types.vector(3, x.dtype)(x[0])[2]
    )",
           1, {inout({7}, {3}), inout({1, 3}, {0.5, 1.5}), inout({9, 0}, {3, 3})});
}

TEST_CASE("a function named after an operator overloads it", "[functions]") {
    expect(R"(
        @wp.struct
        class Pair:
            a: float
            b: float
        @wp.func
        def add(p: Pair, q: Pair): return Pair(p.a + q.a, p.b + q.b)
        @wp.func
        def mul(p: Pair, by: float): return Pair(p.a * by, p.b * by)
        @wp.func
        def neg(p: Pair): return p * -1
        @wp.kernel
        def k(y: wp.array[float]):
            p = Pair(1.0, 2.0)
            p += -p * 3.0
            y[0] = p.a + p.b * 10.0
    )",
           1, {out({-42})});
}

TEST_CASE("a call falls back to the builtin of its name", "[functions]") {
    expect(R"(
        import math
        import numpy as np
        @wp.func
        def abs(a: bool): return 7.0
        @wp.kernel
        def k(a: float, y: wp.array[float]):
            length = wp.length(wp.vec2(3.0, a))
            y[0] = length + length(wp.vec2(0.0, a))
            y[1] = math.sqrt(a) + sqrt(a) + np.sign(a) + min(a, 1.0)
            y[2] = abs(True) + abs(-a)
    )",
           1, {4, out({9, 6, 11})});
}

TEST_CASE("builtins write to variables, fields and elements", "[functions]") {
    expect(R"(
        @wp.struct
        class Source:
            state: wp.uint32
        @wp.kernel
        def k(n: int, states: wp.array[wp.uint32], same: wp.array[bool]):
            state = wp.rand_init(1)
            source = Source(state)
            states[0] = state
            last = float(0.0)
            for j in range(n):
                drawn = wp.randf(state)
                same[j] = drawn == wp.randf(source.state) and drawn == wp.randf(states[0]) and drawn != last
                last = drawn
            states[0] -= state
    )",
           1, {2, out({0}), out({1, 1})});
}

TEST_CASE("a wp.ref parameter is the caller's own storage", "[functions]") {
    expect(R"(
        @wp.func
        def add_to(a: wp.ref[float], b: wp.ref[float]):
            a += 1.0
            b *= 2.0
        @wp.func
        def twice(v: wp.ref[wp.vec2], n: int):
            add_to(v.x, v[n])
        @wp.kernel
        def k(x: wp.array[wp.vec2], y: wp.array[float]):
            i = wp.tid()
            a = 1.0
            for _ in range(i + 1):
                add_to(a, a)
            y[i] = a
            twice(x[i], i)
    )",
           2, {inout({1, 2, 3, 4}, {4, 2, 4, 8}), out({4, 10})});
}

TEST_CASE("factories close over their arguments", "[functions]") {
    expect(R"(
        def make_power(exponent, dtype=float):
            class vec(wp.types.vector(exponent, dtype)):
                @wp.func
                def product(v: wp.types.vector(exponent, dtype)):
                    result = dtype(1)
                    for j in range(exponent):
                        result *= v[j]
                    return result
            @wp.func
            def power(a: dtype):
                return vec.product(vec(a))
            return power
        def make_kernel(functions):
            @wp.kernel(module="unique")
            def all_of_them(y: wp.array[float]):
                for j in range(wp.static(len(functions))):
                    y[j] = wp.static(functions[j])(2.0)
            return all_of_them
        k = make_kernel([make_power(n) for n in (1, 3, 20)])
    )",
           1, {out({2, 8, 1048576})});
}

TEST_CASE("a plain global is read last, and wp.static reads it at the definition", "[functions]") {
    expect(R"(
        N = 1
        @wp.kernel
        def k(y: wp.array[int]):
            y[0] = N * 10 + wp.static(N)
        N = 2
    )",
           1, {out({21})});
}

}  // namespace
}  // namespace weft::test
