#include "tests/support/kernels.h"

using namespace weft::test;

/// A kernel of these lines, from its line 3 on.
static std::string kernel_of(std::string_view lines) {
    std::string source = "@wp.kernel\ndef k(x: float, n: int, v: wp.vec3, a: wp.array[float]):\n    ";
    for (const char character : text(lines)) source += character == '\n' ? "\n    " : std::string(1, character);
    return source;
}

TEST_CASE("a failed call says why each overload failed") {
    CHECK(diagnostics(kernel_of("cell = wp.vec3i(n)\na[0] = wp.length(cell)")) == text(R"(
        test.py:4:12: error: no overload of 'length' accepts (vec3i)
            4 |     a[0] = wp.length(cell)
              |            ^~~~~~~~~~~~~~~
        note: length(a: vec[N, Float]) needs a floating-point number, but 'cell' holds int32
        note: length(a: quat[Float]) needs a quaternion, but 'cell' is vec3i
        help: convert it first: wp.vec3f(cell)
    )"));
    CHECK(diagnostics(kernel_of("a[0] = wp.dot(v, wp.vec2(x))")) == text(R"(
        test.py:3:12: error: no overload of 'dot' accepts (vec3f, vec2f)
            3 |     a[0] = wp.dot(v, wp.vec2(x))
              |            ^~~~~~~~~~~~~~~~~~~~~
        note: dot(a: vec[N, Scalar], b: vec[N, Scalar]) needs an extent of 3, but 'wp.vec2(x)' is vec2f
        note: dot(a: quat[Float], b: quat[Float]) needs a quaternion, but 'v' is vec3f
    )"));
    CHECK(diagnostics(kernel_of("a[0] = x // n")) == text(R"(
        test.py:3:12: error: no overload of '//' accepts (float32, int32)
            3 |     a[0] = x // n
              |            ^~~~~~
        note: floordiv(a: Scalar, b: Scalar) needs float32, but 'n' is int32
        help: convert it first: wp.float32(n)
    )"));
    CHECK(diagnostics(kernel_of(R"(
        a[0] = wp.clamp(x, 0.0)
        a[1] = wp.sin(x, x)
        a[2] = wp.sin(y=x)
        a[3] = wp.pow(x, x=x)
    )")) == text(R"(
        test.py:3:12: error: no overload of 'clamp' accepts (float32, float32)
            3 |     a[0] = wp.clamp(x, 0.0)
              |            ^~~~~~~~~~~~~~~~
        note: clamp(x: Scalar, low: Scalar, high: Scalar) needs an argument for 'high'
        test.py:4:12: error: no overload of 'sin' accepts (float32, float32)
            4 |     a[1] = wp.sin(x, x)
              |            ^~~~~~~~~~~~
        note: sin(x: Float) is given too many arguments
        test.py:5:12: error: no overload of 'sin' accepts (y=float32)
            5 |     a[2] = wp.sin(y=x)
              |            ^~~~~~~~~~~
        note: sin(x: Float) has no parameter 'y'
        test.py:6:12: error: no overload of 'pow' accepts (float32, x=float32)
            6 |     a[3] = wp.pow(x, x=x)
              |            ^~~~~~~~~~~~~~
        note: pow(x: Float, y: Float) is given 'x' twice
    )"));
}

TEST_CASE("a near miss is shown alone, with the conversion that loses less") {
    CHECK(diagnostics(kernel_of("b = n * v\nc = n * 0.5\nd = wp.mat22() * v")) == text(R"(
        test.py:3:9: error: no overload of '*' accepts (int32, vec3f)
            3 |     b = n * v
              |         ^~~~~
        note: mul(a: Scalar, b: vec[N, Scalar]) needs int32, but 'v' holds float32
        note: the other 13 overloads accept other kinds of arguments
        help: convert it first: wp.float32(n)
        test.py:4:9: error: no overload of '*' accepts (int32, float32)
            4 |     c = n * 0.5
              |         ^~~~~~~
        note: mul(a: Scalar, b: Scalar) needs int32, but '0.5' is float32
        note: the other 13 overloads accept other kinds of arguments
        help: convert it first: wp.float32(n)
        test.py:5:9: error: no overload of '*' accepts (mat22f, vec3f)
            5 |     d = wp.mat22() * v
              |         ^~~~~~~~~~~~~~
        note: mul(a: mat[R, C, Scalar], b: vec[C, Scalar]) needs an extent of 2, but 'v' is vec3f
        note: the other 13 overloads accept other kinds of arguments
    )"));
}

TEST_CASE("a builtin that Weft lacks is not an unknown name") {
    CHECK(diagnostics(kernel_of("a[0] = wp.select(x > 0.0, x, x)")) == text(R"(
        test.py:3:12: error: 'wp.select' was removed from Warp: use wp.where(condition, if_true, if_false)
            3 |     a[0] = wp.select(x > 0.0, x, x)
              |            ^~~~~~~~~~~~~~~~~~~~~~~~
    )"));
}

TEST_CASE("constructors say what they take") {
    CHECK(diagnostics(kernel_of(R"(
        b = wp.vec3(x, n, x)
        c = wp.vec3(x, x)
        d = wp.mat33(v, v, v)
        e = float(v)
        f = wp.transform(q=wp.quat())
    )")) == text(R"(
        test.py:3:20: error: vec3f needs float32 here, but 'n' is int32
            3 |     b = wp.vec3(x, n, x)
              |                    ^
        help: convert it first: wp.float32(n)
        test.py:4:9: error: vec3f cannot be made from (float32, float32)
            4 |     c = wp.vec3(x, x)
              |         ^~~~~~~~~~~~~
        note: it takes nothing, one number for every component, 3 numbers, or a value of its shape
        test.py:5:9: error: mat33f cannot be made from (vec3f, vec3f, vec3f)
            5 |     d = wp.mat33(v, v, v)
              |         ^~~~~~~~~~~~~~~~~
        note: it takes nothing, one number for every component, 9 numbers, or a value of its shape
        help: build a matrix from vectors with wp.matrix_from_rows or wp.matrix_from_cols
        test.py:6:9: error: float32 cannot be made from (vec3f)
            6 |     e = float(v)
              |         ^~~~~~~~
        note: it takes one number or bool
        test.py:7:9: error: transformf needs an argument for 'p'
            7 |     f = wp.transform(q=wp.quat())
              |         ^~~~~~~~~~~~~~~~~~~~~~~~~
    )"));
}

TEST_CASE("sizes are limited") {
    CHECK(diagnostics(kernel_of(R"(
        b = wp.identity(100000, float)
        c = wp.identity(n, float)
        d = wp.zeros((1000, 1000), float)
        e = wp.zeros(n, float)
    )")) == text(R"(
        test.py:3:9: error: a vector or matrix can have at most 16384 components
            3 |     b = wp.identity(100000, float)
              |         ^~~~~~~~~~~~~~~~~~~~~~~~~~
        test.py:4:9: error: no overload of 'identity' accepts (int32, type[float32])
            4 |     c = wp.identity(n, float)
              |         ^~~~~~~~~~~~~~~~~~~~~
        note: identity(n: const[N], dtype: type[Scalar]) needs a positive constant, but 'n' is int32
        test.py:5:9: error: a local array can have at most 65536 bytes, but this one has 4000000
            5 |     d = wp.zeros((1000, 1000), float)
              |         ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        test.py:6:18: error: the shape of a local array must be made of positive constants
            6 |     e = wp.zeros(n, float)
              |                  ^
    )"));
}

TEST_CASE("atomics say what they accept") {
    CHECK(diagnostics(kernel_of(R"(
        wp.atomic_or(a, 0, x)
        wp.atomic_add(a, 0, 0, x)
        wp.atomic_add(a, 0, n)
        wp.atomic_min(wp.zeros(1, wp.int16), 0, 1)
    )")) == text(R"(
        test.py:3:18: error: atomic_or cannot update elements of type float32
            3 |     wp.atomic_or(a, 0, x)
              |                  ^
        note: it accepts int32, uint32, int64 and uint64, and vectors and matrices of those
        test.py:4:5: error: atomic_add is given 2 indices, but 'a' is array[float32] and needs 1
            4 |     wp.atomic_add(a, 0, 0, x)
              |     ^~~~~~~~~~~~~~~~~~~~~~~~~
        test.py:5:5: error: no overload of 'atomic_add' accepts (array[float32], int32, int32)
            5 |     wp.atomic_add(a, 0, n)
              |     ^~~~~~~~~~~~~~~~~~~~~~
        note: atomic_add(arr: array[Any], i: Index, value: Any) needs float32, but 'n' is int32
        note: atomic_add(arr: array[Any], i: Index, j: Index, value: Any) needs an argument for 'value'
        note: atomic_add(arr: array[Any], i: Index, j: Index, k: Index, value: Any) needs an argument for 'k'
        note: atomic_add(arr: array[Any], i: Index, j: Index, k: Index, l: Index, value: Any) needs an argument for 'k'
        help: convert it first: wp.float32(n)
        test.py:6:19: error: atomic_min cannot update elements of type int16
            6 |     wp.atomic_min(wp.zeros(1, wp.int16), 0, 1)
              |                   ^~~~~~~~~~~~~~~~~~~~~
        note: it accepts int32, uint32, int64, uint64, float16, bfloat16, float32 and float64, and vectors, matrices, quaternions and transforms of those
    )"));
}

TEST_CASE("printf checks its format") {
    CHECK(diagnostics(kernel_of(R"(
        wp.printf('%d', x)
        wp.printf('%5.2f', v)
        wp.printf('%s', n)
        wp.printf('%d %d', n)
        wp.printf('%d', n, n)
        wp.printf('%n', n)
        wp.printf('50%')
        wp.printf('%*d', n, n)
        wp.printf('%99999999999999999999d', n)
    )")) == text(R"(
        test.py:3:21: error: '%d' in the format needs an integer or a bool, but 'x' is float32
            3 |     wp.printf('%d', x)
              |                     ^
        test.py:4:24: error: '%5.2f' in the format needs a floating-point number, but 'v' is vec3f
            4 |     wp.printf('%5.2f', v)
              |                        ^
        test.py:5:21: error: '%s' in the format needs a string, but 'n' is int32
            5 |     wp.printf('%s', n)
              |                     ^
        test.py:6:15: error: no argument is left for '%d' in the format
            6 |     wp.printf('%d %d', n)
              |               ^~~~~~~
        test.py:7:24: error: the format has no conversion for this argument
            7 |     wp.printf('%d', n, n)
              |                        ^
        test.py:8:15: error: '%n' is not a conversion that printf knows
            8 |     wp.printf('%n', n)
              |               ^~~~
        test.py:9:15: error: '%' is not a conversion that printf knows
            9 |     wp.printf('50%')
              |               ^~~~~
        test.py:10:22: error: '*' in the format needs a constant integer, but 'n' is int32
           10 |     wp.printf('%*d', n, n)
              |                      ^
        test.py:11:15: error: a width or precision can be at most 4096
           11 |     wp.printf('%99999999999999999999d', n)
              |               ^~~~~~~~~~~~~~~~~~~~~~~~
    )"));
}

TEST_CASE("builtins fault on arguments that have no result") {
    const auto first_line = [](std::string_view lines) {
        const std::string all = fault(kernel_of(lines), 1, {1.0, 0, "wp.vec3(1.0)", inout({0}, {0})});
        return all.substr(0, all.find('\n'));
    };
    CHECK(first_line("a[0] = float(7 / n)") == "test.py:3:18: error: integer division by zero");
    CHECK(first_line("a[0] = float(7 // n)") == "test.py:3:18: error: integer division by zero");
    CHECK(first_line("a[0] = float(7 % n)") == "test.py:3:18: error: integer division by zero");
    CHECK(first_line("a[0] = float(wp.cw_div(wp.vec2i(1), wp.vec2i(1, n)).x)") ==
          "test.py:3:18: error: integer division by zero");
    CHECK(first_line("s = wp.rand_init(1)\na[0] = float(wp.randi(s, n, 0))") ==
          "test.py:4:18: error: the range of a random integer is empty");
    CHECK(first_line("a[0] = wp.pnoise(wp.uint32(1), x, n)") == "test.py:3:12: error: the period of noise is zero");
    CHECK(first_line("a[0] = wp.quat_from_euler(v, n + 3, 1, 2).w") ==
          "test.py:3:12: error: an axis of Euler angles must be 0, 1 or 2");
    CHECK(first_line("a[0] = wp.quat_to_euler(wp.quat(v, x), n, 0, 2).x") ==
          "test.py:3:12: error: consecutive axes of Euler angles must differ");
    CHECK(first_line("wp.breakpoint()") == "test.py:3:5: error: reached a breakpoint");
}
