#include "builtins/math/quaternion.h"

#include <numbers>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/math/singularities.h"

namespace weft::builtins {

namespace {

using std::numbers::pi;

Vec imaginary(const Vec& q) { return q.slice(0, 3); }

Vec from_axis_angle(const Vec& axis, ScalarExpr angle) { return join({axis * sin(angle * 0.5), cos(angle * 0.5)}); }

/// Of `q` and `-q`, which are one rotation, the one that turns by at most pi.
Vec to_shortest_arc(const Vec& q) { return select(q[3] < 0, -q, q); }

Vec to_axis_angle(Call& c) {
    const Vec q = to_shortest_arc(c.get_promoted(0));
    return join({normalize(imaginary(q)), 2 * atan2(length(imaginary(q)), abs(q[3]))});
}

Vec slerp(Call& c) {
    const Vec a = c.get_promoted(0), turn = to_shortest_arc(hamilton_product(conjugate(a), c.get_promoted(1)));
    const ScalarExpr t = c.get_promoted(2)[0], sine = length(imaginary(turn));
    const ScalarExpr angle = t * atan2(sine, abs(turn[3]));
    // At no turn at all, the limit of the ratio gives the right gradient.
    const ScalarExpr is_identity = equal(sine, 0);
    const ScalarExpr ratio =
        select(is_identity, t, sin(angle)) / select(is_identity, select(turn[3] > 0, turn[3], 1), sine);
    return hamilton_product(a, join({imaginary(turn) * ratio, cos(angle)}));
}

Vec roll_pitch_yaw(Call& c) {
    const Vec halves = join({c.get_promoted(0), c.get_promoted(1), c.get_promoted(2)}) * 0.5;
    const Vec s = map(halves, [](ScalarExpr x) { return sin(x); }),
              k = map(halves, [](ScalarExpr x) { return cos(x); });
    // Pitch after roll, then yaw after that, without the terms that are zero.
    const Vec q = {k[1] * s[0], s[1] * k[0], -(s[1] * s[0]), k[1] * k[0]};
    return q * k[2] + Vec{-q[1], q[0], q[3], -q[2]} * s[2];
}

Vec to_roll_pitch_yaw(Call& c) {
    const Vec q = c.get_promoted(0);
    const ScalarExpr x = q[0], y = q[1], z = q[2], w = q[3];
    return {atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
            clamped_inverse_trig(ir::Opcode::Asin, 2 * (w * y - z * x)),
            atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))};
}

/// Parameters 1 to 3 as axes. They are nearly always constants, and the selects on them then fold away.
Vec euler_axes(const Call& c) {
    Vec axes = {c.num(1), c.num(2), c.num(3)};
    for (const ScalarExpr axis : axes) require((axis >= 0) & (axis < 3), "an axis of Euler angles must be 0, 1 or 2");
    return axes;
}

ScalarExpr component(const Vec& v, ScalarExpr axis) {
    return {axis.context(), ir::extract_dynamic(axis.builder(), v.values(), axis.value())[0]};
}

Vec from_euler(Call& c) {
    Vec q;
    for (const ScalarExpr axis : euler_axes(c)) {
        const ScalarExpr half = component(c.get_promoted(0), axis) * 0.5;
        Vec turn(4, cos(half));
        for (const int n : {0, 1, 2}) turn[n] = select(equal(axis, n), sin(half), 0);
        q = q.empty() ? turn : hamilton_product(turn, q);
    }
    return q;
}

/// Bernardes and Viollet, "Quaternion to Euler angles conversion: a direct, general and computationally efficient
/// method" (2022). A quarter turn about the middle axis makes three different axes a sequence of the form i, j, i.
Vec to_euler(Call& c) {
    const Vec q = c.get_promoted(0), axes = euler_axes(c);
    const ScalarExpr i = axes[0], j = axes[1], k = 3 - i - j, is_proper = equal(i, axes[2]);
    require(unequal(i, j) & unequal(j, axes[2]), "consecutive axes of Euler angles must differ");
    const ScalarExpr parity = select(equal((i + 1) % 3, j), q[0].like(1), -1);
    const Vec v = imaginary(q), plain = {q[3], component(v, i), component(v, j), component(v, k) * parity};
    const Vec p = select(is_proper, plain, plain + Vec{-plain[2], plain[3], plain[0], -plain[1]});

    const ScalarExpr middle = 2 * atan2(length(p.slice(2, 2)), length(p.slice(0, 2)));
    const ScalarExpr half_sum = atan2(p[1], p[0]), half_difference = atan2(p[3], p[2]);
    // In gimbal lock only the sum or the difference is defined, and the last angle takes all of it.
    const double tolerance = q[0].type() == ir::Scalar::F64 ? 1e-14 : 1e-6;
    const ScalarExpr at_zero = middle<tolerance, at_pi = middle> pi - tolerance;
    const ScalarExpr first = select(at_zero | at_pi, 0, half_sum - half_difference);
    const ScalarExpr last =
        select(at_zero, 2 * half_sum, select(at_pi, 2 * half_difference, half_sum + half_difference));

    const Vec angles = {first, select(is_proper, middle, middle - pi / 2), select(is_proper, last, last * parity)};
    Vec by_axis;
    for (const int n : {0, 1, 2})
        by_axis.push_back(select(equal(i, n), angles[0], select(equal(j, n), angles[1], angles[2])));
    return by_axis;
}

Vec between_vectors(Call& c) {
    const Vec a = normalize(c.get_promoted(0)), halfway = a + normalize(c.get_promoted(1));
    const ScalarExpr square = dot(halfway, halfway);
    // Opposite directions leave the axis open, so take any that is perpendicular.
    const ScalarExpr zero = square.like(0);
    const Vec across = select(abs(a[0]) > abs(a[2]), Vec{-a[1], a[0], zero, zero}, Vec{zero, -a[2], a[1], zero});
    const ScalarExpr is_opposite = square < (square.type() == ir::Scalar::F64 ? 1e-28 : 1e-12);
    return normalize(select(is_opposite, across, join({cross(a, halfway), square * 0.5})), 1);
}

/// The part of the second parameter that turns about the first, not normalised.
Vec twist(const Call& c) {
    return join({c.get_promoted(0) * dot(c.get_promoted(0), imaginary(c.get_promoted(1))), c.get_promoted(1)[3]});
}

constexpr std::initializer_list<Overload> rotating = {"(quat: quat[Float], vec: vec[3, Float]) -> vec[3, Float]"};
constexpr std::initializer_list<Overload> twist_angle = {"(axis: vec[3, Float], q: quat[Float]) -> Float"};

constexpr Builtin quaternion_builtins[] = {
    {.name = "quat_identity",
     .doc = "(0, 0, 0, 1), of float32 by default.",
     .overloads = {"(dtype: type[Float] = None) -> quat[Float]"},
     .lower = [](Call&) { return Vec{0, 0, 0, 1}; },
     .gradient = Gradient::None},
    {.name = "quat_inverse",
     .doc = "The conjugate, which inverts a unit quaternion.",
     .overloads = {"(quat: quat[Float]) -> quat[Float]"},
     .lower = [](Call& c) { return conjugate(c[0]); }},
    {"quat_rotate", "Rotates a vector by a unit quaternion.", rotating,
     [](Call& c) { return rotate(c.get_promoted(0), c.get_promoted(1)); }},
    {"quat_rotate_inv", "Rotates a vector by the inverse of a unit quaternion.", rotating,
     [](Call& c) { return rotate(conjugate(c.get_promoted(0)), c.get_promoted(1)); }},
    {.name = "quat_from_axis_angle",
     .doc = "The rotation by `angle` radians about a unit `axis`.",
     .overloads = {"(axis: vec[3, Float], angle: Float) -> quat[Float]"},
     .lower = [](Call& c) { return from_axis_angle(c.get_promoted(0), c.get_promoted(1)[0]); }},
    {.name = "quat_to_axis_angle",
     .doc = "A unit axis and an angle in [0, pi]. With no rotation, the axis is zero; a product of the "
            "two that the same kernel computes, such as `axis * angle`, still has its gradient.",
     .overloads = {"(quat: quat[Float]) -> tuple[vec[3, Float], Float]",
                   "(quat: quat[Float], out axis: vec[3, Float], out angle: Float)"},
     .lower = [](Call& c) { return lower_with_rule(c, to_axis_angle, nullptr, make_axis_angle_singularity()); }},
    {.name = "quat_from_matrix",
     .doc = "The unit quaternion of a rotation matrix, or of the top left of a 4x4 one.",
     .overloads = {"(mat: mat[3, 3, Float]) -> quat[Float]", "(mat: mat[4, 4, Float]) -> quat[Float]"},
     .lower = [](Call& c) { return quaternion_of(c.get_promoted_matrix(0)); }},
    {.name = "quat_to_matrix",
     .doc = "The rotation matrix of a unit quaternion.",
     .overloads = {"(quat: quat[Float]) -> mat[3, 3, Float]"},
     .lower = [](Call& c) -> Vec { return rotation_matrix(c.get_promoted(0)); }},
    {.name = "quat_rpy",
     .doc = "The rotation about the fixed x, y and z axes, in that order.",
     .overloads = {"(roll: Float, pitch: Float, yaw: Float) -> quat[Float]"},
     .lower = roll_pitch_yaw},
    {.name = "quat_to_rpy",
     .doc = "The inverse of `quat_rpy` for a unit quaternion. Near a pitch of pi/2, `quat_to_euler` is more accurate.",
     .overloads = {"(q: quat[Float]) -> vec[3, Float]"},
     .lower = to_roll_pitch_yaw},
    {.name = "quat_from_euler",
     .doc = "The rotation by `e[i]` about the fixed axis `i`, then likewise for `j` and `k`.",
     .overloads = {"(e: vec[3, Float], i: int32, j: int32, k: int32) -> quat[Float]"},
     .lower = from_euler},
    {.name = "quat_to_euler",
     .doc = "The inverse of `quat_from_euler`, with the first and last angles in [-2 pi, 2 pi]. If `k` is `i`, the "
            "last angle is in the slot that no axis names.",
     .overloads = {"(q: quat[Float], i: int32, j: int32, k: int32) -> vec[3, Float]"},
     .lower = to_euler},
    {.name = "quat_between_vectors",
     .doc = "The least rotation that takes the direction of `a` to that of `b`, also when they are opposite.",
     .overloads = {"(a: vec[3, Float], b: vec[3, Float]) -> quat[Float]"},
     .lower = between_vectors},
    {.name = "quat_slerp",
     .doc = "The rotation a fraction `t` of the shorter way from the unit quaternion `a` to `b`.",
     .overloads = {"(a: quat[Float], b: quat[Float], t: Float) -> quat[Float]"},
     .lower = slerp},
    {.name = "quat_twist",
     .doc = "The twist about a unit `axis` in the swing-twist decomposition of `q`.",
     .overloads = {"(axis: vec[3, Float], q: quat[Float]) -> quat[Float]"},
     .lower = [](Call& c) { return normalize(twist(c), 1); }},
    {"quat_twist_angle", "The angle of that twist, in [0, 2 pi].", twist_angle,
     [](Call& c) -> Vec { return 2 * atan2(length(imaginary(twist(c))), c.get_promoted(1)[3]); }},
    {"quat_twist_angle_signed", "The angle of that twist by the right-hand rule, in [-2 pi, 2 pi].", twist_angle,
     [](Call& c) -> Vec {
         return 2 * atan2(dot(c.get_promoted(0), imaginary(c.get_promoted(1))), c.get_promoted(1)[3]);
     }},
};

}  // namespace

constexpr BuiltinCategory quaternion_category{"Quaternions", quaternion_builtins};

// This and `rotate` add their terms in Warp's order, so that calls from Python give the same bits.
Vec hamilton_product(const Vec& p, const Vec& q) {
    const auto get_part = [&](size_t i, size_t j, size_t k) {
        return q[i] * p[3] + p[i] * q[3] + p[j] * q[k] - p[k] * q[j];
    };
    return {get_part(0, 1, 2), get_part(1, 2, 0), get_part(2, 0, 1),
            p[3] * q[3] - p[0] * q[0] - p[1] * q[1] - p[2] * q[2]};
}

Vec conjugate(const Vec& q) { return join({-imaginary(q), q[3]}); }

// Formulas for a rotation differ off the unit sphere. These two agree with each other, and with Warp, there too.
Vec rotate(const Vec& q, const Vec& v) {
    const Vec u = imaginary(q);
    const ScalarExpr twice = q[3] + q[3];
    return v * (twice * q[3] - 1) + u * (2 * dot(u, v)) + cross(u, v) * twice;
}

Mat rotation_matrix(const Vec& q) {
    const Vec twice = q + q;
    return {3, 3, [&](size_t r, size_t c) {
                if (r == c) return twice[r] * q[r] + (twice[3] * q[3] - 1);
                const ScalarExpr symmetric = twice[std::min(r, c)] * q[std::max(r, c)],
                                 project_antisymmetric = twice[3] * q[3 - r - c];
                return c == (r + 1) % 3 ? symmetric - project_antisymmetric : symmetric + project_antisymmetric;
            }};
}

Vec quaternion_of(const Mat& m) {
    // Each row of 4 q q^T is a multiple of q. Take one whose multiple is large.
    const ScalarExpr trace = m(0, 0) + m(1, 1) + m(2, 2);
    const Vec by_w = {m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1), 1 + trace};
    const auto row = [&](size_t r) {
        Vec items(4, by_w[r]);
        for (const size_t c : {0, 1, 2}) items[c] = c == r ? 2 * m(r, r) + (1 - trace) : m(r, c) + m(c, r);
        return items;
    };
    const Vec by_axis = select(m(2, 2) > max(m(0, 0), m(1, 1)), row(2), select(m(1, 1) > m(0, 0), row(1), row(0)));
    return normalize(select(trace >= 0, by_w, by_axis), 1);
}

}  // namespace weft::builtins
