#include "tests/support/kernels.h"

namespace weft::test {
namespace {

TEST_CASE("one run reports each wrong statement, but not what follows from it", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(x: wp.array[float], n: int):
            speed = x[n][0]
            x[0] = speed + 1.0
            if absent:
                x[n, 0] = 1.0
            for j in range(4):
                x[j] = wp.vec3()
    )") == text(R"(
        test.py:3:13: error: 'x[n]' is float32, which cannot be indexed
            3 |     speed = x[n][0]
              |             ^~~~~~~
        test.py:5:8: error: unknown name 'absent'
            5 |     if absent:
              |        ^~~~~~
        test.py:6:9: error: 'x' is array[float32] and expects 1 index, not 2
            6 |         x[n, 0] = 1.0
              |         ^~~~~~~
        test.py:8:16: error: cannot store vec3f in 'x[j]', which is float32
            8 |         x[j] = wp.vec3()
              |                ^~~~~~~~~
    )"));
}

TEST_CASE("a mistyped name gets the nearest one", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.struct
        class Body:
            mass: float
        @wp.kernel
        def k(x: wp.array[float], n: int):
            velocity = Body()
            x[0] = velocty.mass
            x[1] = velocity.mas
            x[2] = wp.lenght(wp.vec2(pi))
    )") == text(R"(
        test.py:7:12: error: unknown name 'velocty'
            7 |     x[0] = velocty.mass
              |            ^~~~~~~
        help: did you mean 'velocity'?
        test.py:8:12: error: the struct Body has no field 'mas'
            8 |     x[1] = velocity.mas
              |            ^~~~~~~~~~~~
        help: did you mean 'mass'?
        test.py:9:12: error: the module 'warp' has no attribute 'lenght'
            9 |     x[2] = wp.lenght(wp.vec2(pi))
              |            ^~~~~~~~~
        help: did you mean 'length'?
    )"));
}

TEST_CASE("a failed call says why each overload does not fit", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.func
        def size(a: float, by: float = 1.0): return a * by
        @wp.func
        def size(a: int): return float(a)
        @wp.kernel
        def k(x: wp.array[float], n: int):
            x[0] = size(n, by=2.0)
    )") == text(R"(
        test.py:7:12: error: no overload of 'size' accepts (int32, by=float32)
            7 |     x[0] = size(n, by=2.0)
              |            ^~~~~~~~~~~~~~~
        note: size(a: float, by: float = 1.0) needs float32 for 'a', but 'n' is int32
        note: size(a: int) has no parameter 'by'
    )"));
}

TEST_CASE("an error in a function shows the calls and types that led to it", "[diagnostics]") {
    CHECK(diagnostics(R"(
        from typing import Any
        @wp.func
        def inner(a: Any): return a.x
        @wp.func
        def outer(a: int): return inner(a)
        @wp.kernel
        def k(x: wp.array[float], n: int):
            x[0] = outer(n)
    )") == text(R"(
        test.py:3:27: error: int32 has no attribute 'x'
            3 | def inner(a: Any): return a.x
              |                           ^~~
        test.py:5:27: note: in the call of 'inner' with (int32)
            5 | def outer(a: int): return inner(a)
              |                           ^~~~~~~~
        test.py:8:12: note: in the call of 'outer'
            8 |     x[0] = outer(n)
              |            ^~~~~~~~
    )"));
}

TEST_CASE("recursion is refused", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.func
        def ping(a: float): return pong(a)
        @wp.func
        def pong(a: float): return ping(a)
        @wp.kernel
        def k(x: wp.array[float], n: int):
            x[0] = ping(x[0])
    )") == text(R"(
        test.py:4:28: error: 'ping' calls itself, and kernels cannot recurse
            4 | def pong(a: float): return ping(a)
              |                            ^~~~~~~
        help: use a loop
        test.py:2:28: note: in the call of 'pong'
            2 | def ping(a: float): return pong(a)
              |                            ^~~~~~~
        test.py:7:12: note: in the call of 'ping'
            7 |     x[0] = ping(x[0])
              |            ^~~~~~~~~~
    )"));
}

TEST_CASE("types do not change or convert", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(x: wp.array[float], n: int):
            a = x[0]
            a = n
            x[0] = n
            x[x[0]] = 1.0 if n else wp.vec2()
            for j in range(x[0]):
                pass
    )") == text(R"(
        test.py:4:9: error: 'a' is float32, but this is int32
            4 |     a = n
              |         ^
        test.py:3:5: note: a variable keeps the type of its first value
            3 |     a = x[0]
              |     ^
        test.py:5:12: error: cannot store int32 in 'x[0]', which is float32
            5 |     x[0] = n
              |            ^
        help: convert it first: wp.float32(n)
        test.py:6:15: error: the arms of this conditional differ in type: float32 and vec2f
            6 |     x[x[0]] = 1.0 if n else wp.vec2()
              |               ^~~~~~~~~~~~~~~~~~~~~~~
        test.py:7:20: error: range expects int32, but this is float32
            7 |     for j in range(x[0]):
              |                    ^~~~
        help: convert it first: int(x[0])
    )"));
}

TEST_CASE("a function has one result type", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.func
        def f(a: int):
            if a:
                return 1.0
            return a
        @wp.kernel
        def k(x: wp.array[float], n: int):
            x[0] = f(n)
    )") == text(R"(
        test.py:5:12: error: 'f' returns float32, but this is int32
            5 |     return a
              |            ^
        test.py:4:16: note: its result has its type from here
            4 |         return 1.0
              |                ^~~
        test.py:8:12: note: in the call of 'f'
            8 |     x[0] = f(n)
              |            ^~~~
    )"));
}

TEST_CASE("what may be unset is a warning", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.func
        def f(a: int):
            if a:
                return 1.0
        @wp.kernel
        def k(x: wp.array[float], n: int):
            if n > 0:
                speed = 1.0
            x[0] = speed + speed + f(n)
    )") == text(R"(
        test.py:9:12: warning: 'speed' may not be set here
            9 |     x[0] = speed + speed + f(n)
              |            ^~~~~
        note: it is zero until it is set
        test.py:2:5: warning: 'f' may end without returning a value
            2 | def f(a: int):
              |     ^
        note: it then returns zero
    )"));
}

TEST_CASE("what is unset on every path is an error", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(x: wp.array[float], n: int):
            x[0] = early
            early = 1.0
            if n:
                other = 1.0
            else:
                x[0] = other
    )") == text(R"(
        test.py:3:12: error: 'early' is used before it is set
            3 |     x[0] = early
              |            ^~~~~
        test.py:8:16: error: 'other' is not set on any path to here
            8 |         x[0] = other
              |                ^~~~~
        test.py:6:9: note: it is set here, on another path
            6 |         other = 1.0
              |         ^~~~~
    )"));
}

TEST_CASE("a name that was reused for an index has no single type afterwards", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(x: wp.array[float], n: int):
            j = 0.5
            if n:
                for j in range(n):
                    pass
            x[0] = j
    )") == text(R"(
        test.py:7:12: error: the type of 'j' depends on the path taken to here
            7 |     x[0] = j
              |            ^
        test.py:5:13: note: the name is used for another type here
            5 |         for j in range(n):
              |             ^
    )"));
}

TEST_CASE("Python that a kernel cannot run is named", "[diagnostics]") {
    CHECK(diagnostics(R"(
        def helper(): return 1.0
        @wp.kernel
        def k(x: wp.array[float], n: int):
            a = [1.0, 2.0]
            with x:
                pass
            x[0] = helper()
            x[1] = wp.static(n + 1)
            return 1
    )") == text(R"(
        test.py:4:9: error: a list cannot be used in a kernel
            4 |     a = [1.0, 2.0]
              |         ^~~~~~~~~~
        help: use a vector, or a local array from wp.zeros(shape=N, dtype=T)
        test.py:5:5: error: 'with' cannot be used in a kernel
            5 |     with x:
              |     ^~~~
        test.py:7:12: error: 'helper' is a Python function, which a kernel cannot call
            7 |     x[0] = helper()
              |            ^~~~~~~~
        test.py:1:5: note: defined here
            1 | def helper(): return 1.0
              |     ^~~~~~
        help: decorate it with @wp.func, or call it at compile time inside wp.static(...)
        test.py:8:22: error: 'n' has no value until the kernel runs
            8 |     x[1] = wp.static(n + 1)
              |                      ^~~~~
        test.py:9:12: error: a kernel cannot return a value
            9 |     return 1
              |            ^
        help: write results to an array
    )"));
}

TEST_CASE("constants and views cannot be assigned to", "[diagnostics]") {
    CHECK(diagnostics(R"(
        UP = wp.vec3(0.0, 1.0, 0.0)
        @wp.kernel
        def k(x: wp.array[float], n: int):
            UP[0] = 1.0
            x[1:] = 0.0
            a, b = wp.vec3()
    )") == text(R"(
        test.py:4:5: error: cannot assign to 'UP[0]'
            4 |     UP[0] = 1.0
              |     ^~~~~
        note: only variables, array elements and their fields and components can be assigned
        test.py:5:5: error: cannot assign to 'x[1:]'
            5 |     x[1:] = 0.0
              |     ^~~~~
        note: it is a view of type array[float32], not one element
        test.py:6:5: error: cannot unpack 3 values into 2 names
            6 |     a, b = wp.vec3()
              |     ^~~~
    )"));
}

TEST_CASE("a constant from a package that cannot be read says how to give it", "[diagnostics]") {
    CHECK(diagnostics(R"(
        import engine
        TINY = engine.MINVAL * 2.0
        @wp.kernel
        def k(x: wp.array[float], n: int):
            x[0] = TINY
    )") == text(R"(
        test.py:2:8: error: this needs 'engine.MINVAL', but Weft cannot find the source of 'engine'
            2 | TINY = engine.MINVAL * 2.0
              |        ^~~~~~~~~~~~~~~~~~~
        help: give the value with -D engine.MINVAL=VALUE, or add a directory with -I DIR
        test.py:5:12: note: 'TINY' is needed here
            5 |     x[0] = TINY
              |            ^~~~
    )"));
}

TEST_CASE("a signature needs kernel types", "[diagnostics]") {
    CHECK(diagnostics(R"(
        class Body:
            mass: float
        @wp.kernel
        def k(body: Body): pass
        @wp.kernel
        def untyped(x): pass
    )") == text(R"(
        test.py:4:13: error: the class 'Body' is not a kernel type
            4 | def k(body: Body): pass
              |             ^~~~
        help: decorate it with @wp.struct
        test.py:6:13: error: the kernel's parameter 'x' has no type
            6 | def untyped(x): pass
              |             ^
        help: annotate it, as in 'x: wp.array[float]'
    )"));
}

TEST_CASE("a variable that every path sets draws no warning", "[diagnostics]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(x: wp.array[float], n: int):
            if n > 1:
                a = 1.0
            elif n:
                return
            else:
                a = 2.0
            while True:
                if x[0] > 0.0:
                    b = 1.0
                    break
            for j in range(100):
                c = x[j]
                if c > 0.0:
                    break
            x[j] = a + b + c
    )")
              .empty());
}

}  // namespace
}  // namespace weft::test
