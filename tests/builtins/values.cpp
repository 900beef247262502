#include <cmath>
#include <numbers>

#include "tests/builtins/cases.h"

using namespace weft::test;
using std::numbers::pi;

constexpr double inf = HUGE_VAL;
constexpr double not_a_number = NAN;
constexpr double half_root = std::numbers::sqrt2 / 2;

TEST_CASE("division and remainders") {
    expect_cases({
        {"wp.vec4i", "wp.vec4i($(-7) / $(2), $(-7) % $(2), $(7) / $(-2), $(7) % $(-2))", {-3, -1, -3, 1}},
        {"wp.vec4i", "wp.vec4i($(-7) // $(2), $(7) // $(-2), $(-7) // $(-2), $(-8) // $(2))", {-4, -4, 3, -4}},
        {"wp.vec2i", "wp.vec2i($(-7) // 4, $(-7) // 3)", {-2, -3}},
        {"int", "$(-2147483647 - 1) // $(-1)", {INT32_MIN}},
        {"wp.uint8", "$(wp.uint8(250)) // $(wp.uint8(7))", {35}},
        {"wp.int8", "$(wp.int8(-128)) // $(wp.int8(-128))", {1}},
        {"wp.vec3", "wp.vec3($(-7.5) // $(2.0), $(-7.5) % $(2.0), $(1.0) / $(0.0))", {-4, -1.5, inf}},
        {"wp.vec2i", "$(wp.vec2i(7, -7)) % $(wp.vec2i(4))", {3, -3}},
        {"wp.vec2", "6.0 / $(wp.vec2(2.0, 3.0))", {3, 2}},
    });
}

TEST_CASE("bit operators") {
    expect_cases({
        {"wp.vec4i", "wp.vec4i($(12) & 10, $(12) | 10, $(12) ^ 10, ~$(12))", {8, 14, 6, -13}},
        {"wp.vec4i", "wp.vec4i($(-8) >> $(1), $(1) << $(32), $(-8) >> $(40), $(1) << $(-1))", {-4, 0, -1, 0}},
        {"wp.vec2ub", "$(wp.vec2ub(200, 3)) >> wp.vec2ub(1, 1)", {100, 1}},
        {"bool", "($(1) < 2) & ($(3) < 2)", {false}},
    });
}

TEST_CASE("a literal takes the other operand's type only where Warp would refuse it") {
    expect_cases({
        {"wp.float64", "$(wp.float64(1.0)) * 0.1", {0.1}, 0},
        {"float", "$(1.5) * 2", {3}},
        {"float", "2 * 0.25", {0.5}},
        {"float", "wp.sqrt(4)", {2}},
        {"wp.int64", "$(wp.int64(1)) + 5000000000", {5000000001}},
        {"wp.uint32", "$(wp.uint32(0x80000001)) & 0xFFFFFFFE", {0x80000000}},
        {"wp.vec2d", "$(wp.vec2d(1.0, 2.0)) * 0.1", {0.1, 0.2}, 0},
        {"wp.float64", "wp.where($(False), wp.float64(1.0), 0.1)", {0.1}, 0},
        {"wp.float64", "wp.float64(0.05 * 2.0)", {0.1}, 0},
        {"bool", "$(wp.float64(0.1)) == 0.1", {false}},
    });
}

TEST_CASE("comparisons convert as C++ does") {
    expect_cases({
        {"bool", "$(1) < $(1.5)", {true}},
        {"bool", "$(wp.uint32(2)) > $(-7)", {false}},
        {"bool", "$(wp.uint8(2)) > $(wp.int8(-7))", {true}},
        {"bool", "$(wp.uint32(2)) > $(wp.int64(-7))", {true}},
        {"bool", "$(wp.int64(4000000000)) < 5000000000", {true}},
        {"bool", "$(wp.float16(0.5)) >= $(wp.bfloat16(0.5))", {true}},
        {"bool", "$(True) > $(False)", {true}},
        {"bool", "$(wp.vec2(1.0, 2.0)) == wp.vec2(1.0, 3.0)", {false}},
        {"bool", "$(wp.mat22(wp.nan)) != wp.mat22(wp.nan)", {true}},
    });
}

TEST_CASE("constructors and casts") {
    expect_cases({
        {"wp.quat", "wp.quat()", {0, 0, 0, 0}},
        {"wp.mat22", "wp.mat22($(3.0))", {3, 3, 3, 3}},
        {"wp.vec3", "wp.vec3(1, $(2.0), True)", {1, 2, 1}},
        {"wp.vec2", "wp.vec2(1.0, 2.0, dtype=float)", {1, 2}},
        {"wp.vec2d", "wp.vec2d(0.1, -wp.pi)", {0.1, -pi}, 0},
        {"wp.vec2i", "wp.vec2i($(wp.vec2(1.9, -1.9)))", {1, -1}},
        {"wp.quat", "wp.quat(real=$(4.0), ijk=wp.vec3(1.0, 2.0, 3.0))", {1, 2, 3, 4}},
        {"wp.quat", "wp.quat(1.0, 2.0, w=4.0, z=3.0)", {1, 2, 3, 4}},
        {"wp.transform", "wp.transform($(wp.vec3(2.0)))", {2, 2, 2, 0, 0, 0, 1}},
        {"wp.transformd", "wp.transformation(q=wp.quatd(1, 2, 3, 4), p=wp.vec3d())", {0, 0, 0, 1, 2, 3, 4}},
        {"wp.spatial_vectord", "wp.spatial_vector($(wp.vec3d(1.0)), wp.vec3d(2.0))", {1, 1, 1, 2, 2, 2}},
        {"wp.vec3d", "wp.vector(0.1, length=3, dtype=wp.float64)", {0.1, 0.1, 0.1}, 0},
        {"wp.vec2", "wp.vector(1, 2.5)", {1, 2.5}},
        {"wp.mat22h", "wp.matrix($(wp.float16(1.0)), 2, 3, 4, shape=(2, 2))", {1, 2, 3, 4}},
        {"wp.quatd", "wp.quaternion($(wp.quat(1.0, 2.0, 3.0, 4.0)), dtype=wp.float64)", {1, 2, 3, 4}},
        {"wp.vec4i",
         "wp.vec4i(int($(-1.9)), int($(1e20)), int($(wp.nan)), int(wp.int8($(200))))",
         {-1, INT32_MAX, 0, -56}},
        {"wp.uint64", "wp.uint64(0xFFFFFFFFFFFFFFFF)", {UINT64_MAX}},
        {"wp.uint32", "wp.cast($(1.0), wp.uint32)", {0x3F800000}},
        {"wp.vec4ub", "wp.cast($(0x01020304), wp.vec4ub)", {4, 3, 2, 1}},
        {"wp.uint64", "wp.cast($(wp.vec2i(-1, 2)), wp.uint64)", {0x2FFFFFFFF}},
    });
}

TEST_CASE("scalar functions") {
    expect_cases({
        {"wp.vec4",
         "wp.vec4(wp.round($(2.5)), wp.round($(-0.5)), wp.round($(0.49999997)), wp.rint($(2.5)))",
         {3, -1, 0, 2}},
        {"wp.float64", "wp.round($(wp.float64(0.49999999999999994)))", {0}},
        {"wp.vec4",
         "wp.vec4(wp.floor($(-1.5)), wp.ceil($(-1.5)), wp.trunc($(-1.5)), wp.frac($(-7.5)))",
         {-2, -1, -1, -0.5}},
        {"wp.vec4", "wp.vec4(wp.sign($(0.0)), wp.sign($(-2.0)), wp.step($(-1.0)), wp.nonzero($(-2.0)))", {1, -1, 1, 1}},
        {"wp.vec2ub", "wp.sign($(wp.vec2ub(0, 200)))", {1, 1}},
        {"wp.vec3", "wp.vec3(wp.min($(wp.nan), 1.0), wp.max(2.0, $(wp.nan)), wp.clamp($(5.0), -1.0, 3.0))", {1, 2, 3}},
        {"wp.vec2i", "wp.vec2i(wp.min($(wp.vec3i(4, -2, 7))), wp.max($(wp.vec3i(4, -2, 7))))", {-2, 7}},
        {"wp.vec3", "wp.vec3(wp.acos($(1.5)), wp.acos($(-1.5)), wp.asin($(2.0)))", {0, pi, pi / 2}},
        {"wp.vec4",
         "wp.vec4($(-2.0) ** 3.0, $(-2.0) ** 4.0, $(-2.0) ** -1.0, $(2.0) ** 2.5)",
         {-8, 16, -0.5, 5.656854}},
        {"wp.vec3", "wp.vec3($(9.0) ** 0.5, $(-wp.inf) ** 0.5, 1.0 / $(-0.0) ** 0.5)", {3, inf, inf}},
        {"wp.vec2", "wp.vec2(wp.degrees($(wp.pi)), wp.radians($(90.0)))", {180, pi / 2}},
        {"wp.vec3",
         "wp.vec3(wp.smoothstep(1.0, 3.0, $(1.5)), wp.smoothstep(1.0, 3.0, $(4.0)), wp.lerp(2.0, 4.0, $(0.25)))",
         {0.15625, 1, 2.5}},
        {"wp.vec4",
         "wp.vec4(wp.erfinv($(0.5)), wp.erfinv($(-0.999)), wp.erfinv($(-1.0)), wp.erfinv($(1.5)))",
         {0.4769363, -2.3267561, -inf, not_a_number}},
        {"wp.vec4",
         "wp.vec4(wp.erfcinv($(1e-30)), wp.erfcinv($(1.0)), wp.erfcinv($(1.5)), wp.erfcinv($(0.0)))",
         {8.1486162, 0, -0.4769363, inf}},
        {"float", "wp.erfcinv($(1.401298e-45))", {10.0198343}},
        {"wp.vec2", "wp.vec2(wp.sinh($(-89.25)), wp.cosh($(89.25)))", {-2.8823885e+38, 2.8823885e+38}},
        {"wp.float64", "wp.erfc(wp.erfcinv($(wp.float64(1e-300)))) * wp.float64(1e300)", {1}, 1e-12},
        {"bool",
         "wp.isfinite($(wp.vec2(1.0, wp.nan))) or wp.isinf($(wp.mat22(wp.nan))) or wp.isnan($(wp.inf))",
         {false}},
        {"bool", "wp.isinf($(wp.vec2h(1.0, -wp.inf))) and wp.isnan($(wp.quat(0.0, 0.0, wp.nan, 1.0)))", {true}},
    });
}

TEST_CASE("vector functions") {
    expect_cases({
        {"wp.vec3i", "wp.cross($(wp.vec3i(1, 2, 3)), $(wp.vec3i(4, 5, 6)))", {-3, 6, -3}},
        {"wp.vec2", "wp.vec2(wp.length($(wp.vec2(3.0, -4.0))), wp.norm_l1($(wp.vec2(3.0, -4.0))))", {5, 7}},
        {"wp.vec2", "wp.normalize($(wp.vec2(3.0, -4.0)))", {0.6, -0.8}},
        {"wp.vec2", "wp.normalize($(wp.vec2()))", {0, 0}},
        {"wp.quat", "wp.normalize($(wp.quat()))", {0, 0, 0, 1}},
        {"wp.vec2ui", "wp.vec2ui(wp.argmin($(wp.vec4(2, 1, 1, 2))), wp.argmax($(wp.vec4(2, 1, 1, 2))))", {1, 0}},
        {"wp.vec2",
         "wp.vec2(wp.norm_huber($(wp.vec2(3.0, 4.0))), wp.norm_huber($(wp.vec2(3.0, 4.0)), delta=6.0))",
         {4.5, 12.5}},
        {"wp.vec2", "wp.smooth_normalize($(wp.vec2(3.0, 4.0)), 12.0)", {3.0 / 13, 4.0 / 13}},
        {"wp.vec3i", "wp.vec3i(len(wp.transform()), len(wp.mat44()), len(wp.vec2i()))", {7, 4, 2}},
    });
}

TEST_CASE("matrix functions") {
    expect_cases({
        {"wp.mat22", "$(wp.mat22(1, 2, 3, 4)) * $(wp.mat22(5, 6, 7, 8))", {19, 22, 43, 50}},
        {"wp.vec2", "wp.matrix_from_rows(wp.vec3(1, 2, 3), $(wp.vec3(4, 5, 6))) * wp.vec3(1, 0, -1)", {-2, -2}},
        {"wp.vec2", "wp.vec3(1, 0, 2) * wp.matrix_from_cols(wp.vec3(1, 2, 3), $(wp.vec3(4, 5, 6)))", {7, 16}},
        {"wp.mat22", "wp.outer($(wp.vec2(1, 2)), wp.vec2(3, 4)) + wp.identity(2, float)", {4, 4, 6, 9}},
        {"wp.mat33", "wp.skew($(wp.vec3(1, 2, 3)))", {0, -3, 2, 3, 0, -1, -2, 1, 0}},
        {"wp.mat22", "wp.diag(wp.get_diag($(wp.mat22(1, 2, 3, 4)))) * wp.trace(wp.mat22(1.0))", {2, 0, 0, 8}},
        {"wp.mat22", "wp.inverse($(wp.mat22(1, 2, 3, 4)))", {-2, 1, 1.5, -0.5}},
        {"wp.mat33", "wp.inverse($(wp.mat33(1, 2, 3, 0, 1, 4, 5, 6, 0)))", {-24, 18, 5, 20, -15, -4, -5, 4, 1}},
        {"wp.mat22", "wp.inverse($(wp.mat22(1, 2, 2, 4)))", {0, 0, 0, 0}},
        {"wp.vec4",
         "wp.get_diag(wp.inverse(wp.diag($(wp.vec4(1e-15, 2e-15, 4e-15, 5e-15)))))",
         {1e15, 5e14, 2.5e14, 2e14}},
        {"float", "wp.determinant($(wp.mat44(1, 0, 2, -1, 3, 0, 0, 5, 2, 1, 4, -3, 1, 0, 5, 0)))", {30}},
    });
}

TEST_CASE("fused multiplication does not hide that vectors are parallel") {
    expect(R"(
        @wp.kernel
        def k(a: wp.vec3, b: wp.vec3, c: wp.vec3, zeros: wp.array[wp.vec3]):
            zeros[0] = wp.normalize(wp.cross(a, b))
            zeros[1] = wp.cross(a, c) + wp.cross(c, b)
            zeros[2] = wp.inverse(wp.matrix_from_rows(c, a, b))[0]
            zeros[3] = wp.vec3(wp.inverse(wp.mat22(a.x, a.y, b.x, b.y))[0, 0])
    )",
           1,
           {"wp.vec3(0.1, 0.3, 0.7)", "wp.vec3(0.1, 0.3, 0.7)", "wp.vec3(1.1, -0.9, 0.2)",
            out(std::vector<int>(12)).within(0)});
}

TEST_CASE("quaternion functions") {
    expect_cases({
        {"wp.quat", "$(wp.quat(1, 2, 3, 4)) * $(wp.quat(5, 6, 7, 8))", {24, 48, 48, -6}},
        {"wp.vec3", "wp.quat_rotate($(wp.quat(0.5, 0.5, 0.5, 0.5)), wp.vec3(1, 2, 3))", {3, 1, 2}},
        {"wp.vec3", "wp.quat_rotate_inv($(wp.quat(0.5, 0.5, 0.5, 0.5)), wp.vec3(1, 2, 3))", {2, 3, 1}},
        {"wp.mat33", "wp.quat_to_matrix($(wp.quat(0.5, 0.5, 0.5, 0.5)))", {0, 0, 1, 1, 0, 0, 0, 1, 0}},
        {"wp.quat", "wp.quat_from_matrix(wp.diag($(wp.vec3(1, -1, -1))))", {1, 0, 0, 0}},
        {"wp.quat", "wp.quat_from_matrix(wp.diag($(wp.vec3(-1, 1, -1))))", {0, 1, 0, 0}},
        {"wp.quat", "wp.quat_from_matrix(wp.diag($(wp.vec4(-1, -1, 1, 1))))", {0, 0, 1, 0}},
        {"wp.quat", "wp.quat_from_axis_angle(wp.vec3(0, 0, 1), $(wp.half_pi))", {0, 0, half_root, half_root}},
        {"wp.quat", "wp.quat_slerp(wp.quat_identity(), $(wp.quat(0, -0.96, 0, -0.28)), 0.5)", {0, 0.6, 0, 0.8}},
        {"wp.vec3", "wp.quat_to_rpy(wp.quat_rpy($(0.1), $(-0.7), $(2.5)))", {0.1, -0.7, 2.5}},
        {"wp.vec3", "wp.quat_to_euler(wp.quat_rpy($(0.1), $(-0.7), $(2.5)), 0, 1, 2)", {0.1, -0.7, 2.5}},
        {"wp.vec3",
         "wp.quat_to_euler(wp.quat_from_euler($(wp.vec3(0.1, -2.7, 0.5)), $(1), $(0), $(2)), $(1), $(0), $(2))",
         {0.1, -2.7, 0.5}},
        {"wp.vec3", "wp.quat_to_euler(wp.quat_rpy($(0.3), $(wp.half_pi), $(0.5)), 0, 1, 2)", {0, pi / 2, 0.2}},
        {"wp.vec3", "wp.quat_to_euler(wp.quat_from_euler($(wp.vec3(0.4, 1.0, 0.0)), 0, 1, 0), 0, 1, 0)", {0.4, 1, 0.4}},
        {"wp.quat", "wp.quat_between_vectors($(wp.vec3(2, 0, 0)), $(wp.vec3(0, 3, 0)))", {0, 0, half_root, half_root}},
        {"wp.vec3",
         "wp.quat_rotate(wp.quat_between_vectors($(wp.vec3(1, 2, 3)), $(wp.vec3(-2, -4, -6))), wp.vec3(1, 2, 3))",
         {-1, -2, -3}},
        {"wp.quat", "wp.quat_twist(wp.vec3(0, 0, 1), $(wp.quat(0.5, 0.5, 0.5, 0.5)))", {0, 0, half_root, half_root}},
        {"float", "wp.quat_twist_angle(wp.vec3(0, 0, -1), $(wp.quat(0.5, 0.5, 0.5, 0.5)))", {pi / 2}},
        {"float", "wp.quat_twist_angle_signed(wp.vec3(0, 0, -1), $(wp.quat(0.5, 0.5, 0.5, 0.5)))", {-pi / 2}},
    });
}

TEST_CASE("transforms and spatial algebra") {
    // `t` cycles the axes and then moves along x.
    expect(R"(
        @wp.kernel
        def k(t: wp.transform, s: wp.spatial_vector, points: wp.array[wp.vec3], poses: wp.array[wp.transform],
              screws: wp.array[wp.spatial_vector]):
            v = wp.vec3(1.0, 2.0, 3.0)
            points[0] = wp.transform_point(t, v)
            points[1] = wp.transform_vector(wp.transform_to_matrix(t), v)
            points[2] = wp.velocity_at_point(s, v)
            position, rotation, scale = wp.transform_decompose(wp.transform_compose(t.p, t.q, v))
            points[3] = scale
            poses[0] = wp.transform(position, rotation)
            poses[1] = t * wp.transform_inverse(t)
            moved = wp.transform_from_matrix(wp.transform_to_matrix(t))
            wp.transform_set_translation(moved, v)
            poses[2] = moved
            screws[0] = wp.transform_twist(t, s)
            screws[1] = wp.transform_wrench(t, s)
            screws[2] = wp.spatial_cross(s, wp.spatial_vector(v, v))
            screws[3] = wp.spatial_cross_dual(s, wp.spatial_vector(v, v))
            screws[4] = wp.spatial_adjoint(wp.diag(v), wp.mat33(1.0)) * s
    )",
           1,
           {"wp.transform(10.0, 0.0, 0.0, 0.5, 0.5, 0.5, 0.5)", "wp.spatial_vector(1.0, 0.0, 0.0, 0.0, 1.0, 0.0)",
            out({13, 1, 2, 3, 1, 2, 0, -2, 2, 1, 2, 3}),
            out({10, 0, 0, 0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3, 0.5, 0.5, 0.5, 0.5}),
            out({0, 1, 0, 0, 0, 11, 0, -9, 0, 0, 0, 1, 0, -3, 2, 3, -3, 1, 3, -3, 1, 0, -3, 2, 1, 0, 0, 1, 3, 1})});
}

TEST_CASE("decompositions hold for random, singular, huge and tiny matrices") {
    const auto [type, tolerance] = GENERATE(std::pair{"float32", 4e-6}, std::pair{"float64", 1e-14});
    const std::string source = std::string("T = wp.") + type + "\n" + text(R"(
        from typing import Any
        mat3 = wp.types.matrix((3, 3), T)
        mat2 = wp.types.matrix((2, 2), T)

        @wp.func
        def size(m: Any):
            return wp.sqrt(wp.ddot(m, m))

        @wp.func
        def unlike_rotation(m: mat3):
            return size(m * wp.transpose(m) - wp.identity(3, T)) + wp.abs(wp.determinant(m) - 1.0)

        @wp.kernel
        def k(worst: wp.array[T]):
            i = wp.tid()
            state = wp.rand_init(5, i)
            a = mat3()
            for n in range(9):
                # Small whole numbers give repeated and zero singular values.
                a[n // 3, n % 3] = T(wp.randf(state, -1.0, 1.0)) if i % 2 == 0 else T(wp.randi(state, -1, 2))
            if i % 7 == 0:
                a = wp.outer(a[0], a[1])
            scale = T(1e30) if i % 3 == 0 else T(1e-30) if i % 3 == 1 else T(1.0)

            u, s, v = wp.svd3(a * scale)
            wp.atomic_max(worst, 0, size(u * wp.diag(s / scale) * wp.transpose(v) - a))
            wp.atomic_max(worst, 1, unlike_rotation(u) + unlike_rotation(v))
            assert s[0] >= s[1] and s[1] >= wp.abs(s[2])

            q, r = wp.qr3(a * scale)
            wp.atomic_max(worst, 2, size(q * (r / scale) - a) + unlike_rotation(q))
            assert r[1, 0] == 0.0 and r[2, 0] == 0.0 and r[2, 1] == 0.0 and r[0, 0] >= 0.0 and r[1, 1] >= 0.0

            symmetric = (a + wp.transpose(a)) * 0.5
            wp.eig3(symmetric * scale, q, s)
            wp.atomic_max(worst, 3, size(q * wp.diag(s / scale) * wp.transpose(q) - symmetric) + unlike_rotation(q))

            b = a[:2, :2]
            u2, s2, v2 = wp.svd2(b * scale)
            wp.atomic_max(worst, 4, size(u2 * wp.diag(s2 / scale) * wp.transpose(v2) - b))
            wp.atomic_max(worst, 5, size(u2 * wp.transpose(u2) - v2 * wp.transpose(v2)))
            assert s2[0] >= s2[1] and s2[1] >= 0.0
            assert wp.isfinite(u + v + q + r) and wp.isfinite(u2 + v2) and wp.isfinite(s)
    )");
    expect(source, 100000, {out({0, 0, 0, 0, 0, 0}).within(tolerance)});
}

TEST_CASE("random numbers and noise have Warp's values") {
    expect(R"(
        @wp.kernel
        def k(seed: int, cdf: wp.array[float], whole: wp.array[wp.int64], real: wp.array[wp.vec3]):
            s = wp.rand_init(seed, 3)
            whole[0] = wp.int64(wp.rand_init(seed))
            whole[1] = wp.int64(wp.randi(s))
            whole[2] = wp.int64(wp.randi(s, -5, 12))
            whole[3] = wp.int64(wp.randu(s, wp.uint32(10), wp.uint32(1000)))
            whole[4] = wp.int64(wp.poisson(s, 4.0))
            whole[5] = wp.int64(wp.poisson(s, 0.0))
            whole[6] = wp.int64(wp.poisson(s, 70.0))
            whole[7] = wp.int64(wp.sample_cdf(s, cdf))
            real[0] = wp.vec3(wp.randf(s), wp.randf(s, 2.0, 3.0), wp.randn(s))
            real[1] = wp.sample_unit_sphere(s)
            real[2] = wp.sample_unit_hemisphere_surface(s)
            real[3] = wp.sample_unit_cube(s)
            flat = wp.sample_unit_disk(s) + wp.sample_triangle(s)
            p = wp.vec4(0.3, -1.7, 2.2, 40.9)
            real[4] = wp.vec3(flat.x, flat.y, wp.noise(s, p.x))
            real[5] = wp.vec3(wp.noise(s, p[:2]), wp.noise(s, p[:3]), wp.noise(s, p))
            flat = wp.curlnoise(s, p[:2], wp.uint32(3))
            real[6] = wp.vec3(flat.x, flat.y, wp.pnoise(s, p, 2, 3, 2, 7))
            real[7] = wp.curlnoise(s, p[:3])
            real[8] = wp.curlnoise(s, p, wp.uint32(2), 1.5, 0.25)
    )",
           1,
           {42, in({0.1, 0.3, 0.6, 1}), out({1223963391, 442961864, 2, 12, 4, 0, 68, 3}),
            out({0.864596,  2.315950, 1.737993,  -0.266328, 0.136064,  0.236123, 0.710061, 0.521030,  0.473647,
                 -0.177867, 0.252067, 0.326911,  0.742892,  -0.064983, 0.130565, 0.270562, 0.262110,  0.376450,
                 1.379699,  0.248964, -0.008846, -0.250192, 0.398607,  0.866185, 0.205887, -0.144386, -0.512145})
                .within(1e-5)});
}

TEST_CASE("Poisson counts have the right mean and variance") {
    const double rate = GENERATE(0.5, 9.0, 10.0, 300.0);
    expect(R"(
        @wp.kernel
        def k(rate: float, moments: wp.array[wp.float64]):
            state = wp.rand_init(1, wp.tid())
            count = wp.float64(wp.poisson(state, rate))
            mean = wp.float64(rate)
            moments[0] += count / mean / 100000.0
            moments[1] += (count - mean) ** 2.0 / mean / 100000.0
    )",
           100000, {rate, out({1, 1}).within(0.02)});
}
