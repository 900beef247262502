#include <numbers>
#include "tests/support/kernels.h"

namespace weft::test {
namespace {

TEST_CASE("arithmetic on literals in a kernel has the kernel's meaning", "[values]") {
    expect_value("wp.vec3i", "wp.vec3i(-7 / 2, -7 // 2, -7 % 2)", {-3, -4, -1});
    expect_value("wp.vec2", "wp.vec2(wp.static(-7 / 2), wp.static(-7 % 2))", {-3.5, 1});
    expect_value("wp.vec2d", "wp.vec2d(wp.float64(-0.1), wp.float64(0.05 * 2.0))", {-0.1, 0.1}, 0);
    expect_value("wp.uint64", "wp.uint64(0xFFFFFFFFFFFFFFFF)", {UINT64_MAX}, 0);
}

TEST_CASE("rows, columns and slices of a matrix can be read and written", "[values]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array[wp.mat33], y: wp.array[wp.vec3]):
            m = a[0]
            y[0] = m[:, 1]
            y[1] = m[-1][::-1]
            y[2] = wp.vec3(*m[1:, :2][1], m[0][2])
            m[0, 1:] = wp.vec2(-1.0, -2.0)
            m[1:, 0] = 0.0
            m[2] += wp.vec3(10.0)
            a[0] = m
            a[1][:, 2] = y[0]
    )",
           1,
           {inout({1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                  {1, -1, -2, 0, 5, 6, 10, 18, 19, 0, 0, 2, 0, 0, 5, 0, 0, 8}),
            out({2, 5, 8, 9, 8, 7, 7, 8, 3})});
}

TEST_CASE("run-time indices reach into variables, memory and temporaries alike", "[values]") {
    expect(R"(
        mat23 = wp.types.matrix((2, 3), int)
        @wp.struct
        class Box:
            tag: wp.int8
            m: mat23
        @wp.kernel
        def k(at: wp.array[wp.vec2i], a: wp.array[mat23], b: wp.array[mat23], y: wp.array[wp.vec3i]):
            i = wp.tid()
            r, c = at[i]
            box = Box()
            box.m = a[i]
            box.m[r, c] += 100
            box.m[:, c][1 - (r + 2) % 2] = -1
            b[i] = box.m
            y[i] = wp.vec3i(a[i][r, c], (a[i] * 2)[r][c], a[i][r, 1:][0])
            a[i][r][c] = 0
    )",
           2,
           {in({0, 2, -1, -3}), inout({1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6}, {1, 2, 0, 4, 5, 6, 1, 2, 3, 0, 5, 6}),
            out({1, 2, 103, 4, 5, -1, -1, 2, 3, 104, 5, 6}), out({3, 6, 2, 4, 8, 5})});
}

TEST_CASE("a large matrix with run-time indices is still a value", "[values]") {
    expect(R"(
        @wp.func
        def bumped(m: wp.spatial_matrix, n: int):
            for j in range(n):
                m[j, 5 - j] += 1.0
            return m
        @wp.kernel
        def k(y: wp.array[wp.vec3]):
            i = wp.tid()
            if i > 0:
                m = wp.spatial_matrix(10.0)
            copy = m
            for _ in range(i):
                m = bumped(m, i + 1)
            m[i][0] = -1.0
            y[i] = wp.vec3(m[i, 5 - i], copy[i, 0], m[:, 0][i])
    )",
           3, {out({0, 0, -1, 11, 10, -1, 12, 10, -1})});
}

TEST_CASE("a range is a value, and a constant slice of an array unpacks", "[values]") {
    expect(R"(
        COUNT = wp.uint8(2)
        @wp.kernel
        def k(x: wp.array[int], y: wp.array[wp.vec3i]):
            r = range(x[0], COUNT)
            for j in reversed(r):
                y[j] = wp.vec3i(*x[1:6:2]) * (j + 1)
    )",
           1, {in({0, 1, 2, 3, 4, 5}), out({1, 3, 5, 2, 6, 10})});
}

TEST_CASE("values are copied, and their named parts can be set", "[values]") {
    expect(R"(
        START = wp.transform(wp.vec3(1.0, 2.0, 3.0), wp.quat_identity())
        @wp.func
        def spoil(t: wp.transform):
            t.p = wp.vec3()
        @wp.kernel
        def k(y: wp.array[wp.transform]):
            t = START
            u = t
            spoil(t)
            u.p.y = 9.0
            u.q[0] = START.p.z
            y[0] = t
            y[1] = u
            y[1].q.w *= 4.0
    )",
           1, {out({1, 2, 3, 0, 0, 0, 1, 1, 9, 3, 3, 0, 0, 4})});
}

TEST_CASE("arrays tell their shape, and give views", "[values]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.array2d[int], axis: int, y: wp.array[int]):
            rows, columns = a.shape
            y[0] = rows * 10 + columns
            y[1] = a.shape[3] + a.shape[axis] + a.shape[-1] * 10 + a.ndim * 100
            view = a[1, ::-2]
            if axis == 2:
                view = a[:, 1]
            y[2] = view[-1] * 10 + len(view)
            y[3] = wp.array(ptr=a.ptr, shape=(3, 2), dtype=a.dtype)[2, 0]
            a[0][1:5000000000][1] += 10
    )",
           1, {inout({1, 2, 3, 4, 5, 6}, {1, 2, 13, 4, 5, 6}).shaped({2, 3}), 2, out({23, 230, 52, 5})});
}

TEST_CASE("an array of arrays takes the indices of both", "[values]") {
    CHECK(diagnostics(R"(
        @wp.kernel
        def k(a: wp.fabricarrayarray[float]):
            i = wp.tid()
            for j in range(a[i].shape[0]):
                a[i, j] += a[i][j] + a[i, 0]
    )")
              .empty());
}

TEST_CASE("constants of every kind reach a kernel", "[values]") {
    expect(R"(
        import enum, math
        class Kind(enum.IntFlag):
            A = 1
            B = 4
        @wp.struct
        class Gains:
            low: float
            high: wp.vec2
        GAINS = Gains()
        GAINS.high = wp.vec2(2.0, 3.0)
        TABLE = (0.5, 1.5, 2.5)
        HALF = 1 / 2
        @wp.kernel
        def k(kind: Kind, y: wp.array[wp.vec4]):
            i = wp.tid()
            HALF = HALF * 2.0
            y[i] = wp.vec4(TABLE[i], GAINS.high[i] + GAINS.low, float(kind & ~Kind.A), HALF * math.cos(math.pi))
    )",
           2, {5, out({0.5, 2, 4, -1, 1.5, 3, 4, -1})});
}

TEST_CASE("a literal index too large for int32 faults instead of wrapping", "[values]") {
    CHECK(fault(R"(
        @wp.kernel
        def k(x: wp.array[int]):
            x[4294967296] = 1
    )",
                1, {in({0})})
              .starts_with("test.py:3:5: error: index 4294967296 is out of range"));
}

TEST_CASE("arithmetic on literals keeps its digits only where 64 bits are requested", "[values]") {
    expect_value("wp.float64", "wp.float64(1.0 / 3.0)", {1.0 / 3.0}, 0);
    expect_value("wp.vec2d", "wp.vec2d(-(1.0 + 5e-8), 7 / 2)", {-(1.0 + 5e-8), 3}, 0);
    expect_value("wp.float64", "wp.float64(1.0) * (2.0 * wp.pi)", {2 * std::numbers::pi}, 0);
    expect_value("wp.float64", "0.1 + 0.2", {0.1 + 0.2}, 0);
    expect_value("wp.int64", "wp.int64(1 << 40)", {int64_t{1} << 40});
    expect_value("float", "float(1.0 + 5e-8 - 1.0) + (1.0 + 5e-8 - 1.0) * 2.0", {0}, 0);
}

TEST_CASE("constructors accept a repeated shape and component type", "[values]") {
    expect_value("wp.mat22", "wp.mat22(wp.mat22(3.0), shape=(2, 2), dtype=float)", {3, 3, 3, 3});
    expect_value("wp.spatial_vector", "wp.spatial_vector(wp.vec3(1.0), wp.vec3(2.0), wp.float32)", {1, 1, 1, 2, 2, 2});
    expect_value("int", "wp.vec3().length * 10 + len(wp.vec3()[3:])", {30});
}

TEST_CASE("bit_count counts in the width of its argument", "[values]") {
    expect(R"(
        @wp.kernel
        def k(n: int, y: wp.array[wp.vec4i]):
            y[0] = wp.vec4i(wp.bit_count(wp.int8(n)), wp.bit_count(n), wp.bit_count(wp.int64(n)), wp.bit_count(45))
    )",
           1, {-2, out({7, 31, 63, 4})});
}

TEST_CASE("tid_linear is the row-major index", "[values]") {
    constexpr std::string_view source = R"(
        @wp.kernel
        def k(y: wp.array[int]):
            i = wp.tid()
            y[wp.tid_linear()] = i + int(wp.value(1.0))
    )";
    expect(source, 3, {out({1, 2, 3})});
    expect(source, {2, 3, 1, 2}, {out({1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2})});
}

TEST_CASE("randf excludes its upper bound", "[values]") {
    expect(R"(
        @wp.kernel
        def k(low: float, high: float, y: wp.array[int]):
            state = wp.rand_init(3, wp.tid())
            y[0] += int(wp.randf(state, low, high) == low)
            y[1] += int(wp.randf(state, -high, -low) == -high)
    )",
           100, {1 << 23, (1 << 23) + 1, out({100, 100})});
}

}  // namespace
}  // namespace weft::test
