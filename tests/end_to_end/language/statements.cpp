#include "tests/support/kernels.h"

namespace weft::test {
namespace {

TEST_CASE("assignments read everything before they write", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(x: wp.array[int], n: int, y: wp.array[int]):
            a, b = x[0], x[1]
            x[0], x[1] = x[1], x[0]
            for _ in range(n):
                a, b = b, a
            y[0] = y[1] = a
            (p, q), r = wp.vec2i(b, 7), 8
            scale: wp.int64 = 5000000000
            y[2], y[3], y[4] = p, q + r, int(scale // 1000)
    )",
           1, {inout({1, 2}, {2, 1}), 3, out({2, 2, 1, 15, 5000000})});
}

TEST_CASE("the value of a plain assignment runs before its target", "[statements]") {
    expect(R"(
        @wp.func
        def next(counter: wp.array[int]):
            counter[0] = counter[0] + 1
            return counter[0]
        @wp.kernel
        def k(counter: wp.array[int], y: wp.array[int]):
            y[next(counter)] = next(counter)
            y[next(counter)] *= next(counter)
    )",
           1, {inout({0}, {4}), inout({9, 9, 9, 9, 9}, {9, 9, 1, 36, 9})});
}

TEST_CASE("a literal stays exact until something may have changed it", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(n: int, y: wp.array[wp.float64]):
            tenth = 0.1
            y[0] = wp.float64(tenth)
            total = 0.5
            going = True
            for _ in range(n):
                if going:
                    total += 1.0
                going = False
            y[1] = wp.float64(total)
            if n > 2:
                tenth = 0.25
            y[2] = wp.float64(tenth)
            y[3] = y[0] * 3 if n else -1
    )",
           1, {3, out({0.1, 1.5, 0.25, 0.1 * 3}).within(0)});
}

TEST_CASE("ranges run as in Python, unrolled or not", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(r: wp.array[wp.vec3i], y: wp.array[wp.vec4i]):
            start, stop, step = r[wp.tid()]
            up = 0
            down = 0
            for j in range(start, stop, step):
                up = up * 10 + j
                j = 0
            for j in reversed(range(start, stop, step)):
                down = down * 10 + j
            fixed = 0
            for j in reversed(range(1, 8, 3)):
                fixed = fixed * 10 + j
            y[wp.tid()] = wp.vec4i(up, down, fixed, j)
    )",
           4,
           {in({1, 4, 1, 9, 2, -3, 5, 5, 1, 1, 9, 0}),
            out({123, 321, 741, 1, 963, 369, 741, 1, 0, 0, 741, 1, 0, 0, 741, 1})});
}

TEST_CASE("the else of a loop runs unless it broke", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(y: wp.array[int]):
            i = wp.tid()
            for outer in range(i + 1):
                for j in range(3):
                    if j + outer == 2 * i:
                        break
                else:
                    y[i] += 100
                    continue
                y[i] += 1
            n = i
            while n > 0:
                n -= 2
                if n == 0:
                    break
            else:
                y[i] += 10
    )",
           4, {out({11, 12, 201, 410})});
}

TEST_CASE("a loop that wp.static unrolls may still break and continue", "[statements]") {
    expect(R"(
        WEIGHTS = [1, 10, 100, 1000]
        @wp.kernel
        def k(y: wp.array[int]):
            i = wp.tid()
            for j in range(wp.static(len(WEIGHTS))):
                if j == 1:
                    continue
                if j > i:
                    break
                y[i] += wp.static(WEIGHTS[j] * 2)
            else:
                y[i] = -y[i]
            for weight in WEIGHTS:
                y[i] += weight
    )",
           4, {out({1113, 1113, 1313, -1091})});
}

TEST_CASE("loop indices and the underscore may reuse a name for another type", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(n: int, y: wp.array[float]):
            c = wp.vec3(1.0)
            _, y[0] = n, c.x
            _, y[1] = c, 2.0
            for c in range(n):
                y[2] += float(c)
    )",
           1, {4, out({1, 2, 6})});
}

TEST_CASE("conditions evaluate only what decides them", "[statements]") {
    expect(R"(
        MODE = "fast"
        OPTIONS = {"trace"}
        @wp.kernel
        def k(x: wp.array[int], y: wp.array[wp.vec3i]):
            i = wp.tid()
            if MODE == "slow" and never_compiled():
                return absent
            elif "trace" in OPTIONS and x is not None:
                y[i].x = x[i] if i < len(x) else -1
            y[i].y = int(i >= len(x) or x[i] > 5)
            y[i].z = int(0 < i <= 1)
    )",
           3, {in({4, 6}), out({4, 0, 0, 6, 1, 1, -1, 1, 0})});
}

TEST_CASE("a variable that may be unset starts at zero and keeps its value", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(n: int, y: wp.array[int]):
            for j in range(n):
                if j == 1:
                    kept = 7
                else:
                    y[j] = kept + 1
    )",
           1, {3, out({1, 0, 8})});
}

TEST_CASE("an assertion faults with its text", "[statements]") {
    CHECK(fault(R"(
        @wp.kernel
        def k(n: int):
            assert n > 0
            assert n > 5, "n must be large"
    )",
                1, {3})
              .starts_with("test.py:4:5: error: assertion failed: n must be large"));
}

TEST_CASE("an augmented assignment evaluates its target first", "[statements]") {
    expect(R"(
        @wp.func
        def next(counter: wp.array[int]):
            counter[0] += 1
            return counter[0] - 1
        @wp.kernel
        def k(counter: wp.array[int], y: wp.array[wp.vec2i]):
            y[next(counter)].x += 10 + next(counter)
            y[next(counter) - 1] += wp.vec2i(next(counter))
            counter[0] *= next(counter)
    )",
           1, {out({20}), out({11, 0, 3, 3})});
}

TEST_CASE("a short loop with 'continue' is unrolled if its body needs a constant index", "[statements]") {
    expect(R"(
        @wp.kernel
        def k(skipped: int, y: wp.array[int]):
            for size in range(1, 4):
                if size == skipped:
                    continue
                y[size - 1] = len(wp.vector(length=size, dtype=float))
    )",
           1, {2, out({1, 0, 3})});
}

TEST_CASE("a large nest of short loops gives the same values whether or not it is unrolled", "[statements]") {
    // The second needs `last` to be a constant after the loops.
    const std::string result = GENERATE("last", "len(wp.vector(length=last, dtype=float))");
    expect(text(R"(
        @wp.kernel
        def k(n: int, x: wp.array[int], y: wp.array[int]):
            for a in range(-2, 3):
                for b in range(-2, 3):
                    for c in range(-2, 3):
                        last = c
                        for m in range(n):
                            y[0] += x[m] * (a * a + b * b + c + 2)
    )") +
               "    y[1] = " + result + "\n",
           1, {2, in({1, 2}), out({3 * 125 * 6, 2})});
}

}  // namespace
}  // namespace weft::test
