#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/math/quaternion.h"

namespace weft::builtins {

namespace {

/// The position of a transform, or the angular part of a spatial vector.
Vec top(const Vec& a) { return a.slice(0, 3); }
Vec bottom(const Vec& spatial) { return spatial.slice(3, 3); }
Vec rotation(const Vec& transform) { return transform.slice(3, 4); }

Vec transform_point(const Vec& transform, const Vec& point) {
    return top(transform) + rotate(rotation(transform), point);
}

Vec invert_transform(Call& c) {
    const Vec back = conjugate(rotation(c.get_promoted(0)));
    return join({-rotate(back, top(c.get_promoted(0))), back});
}

Vec homogeneous(const Mat& linear, const Vec& position) {
    return join({linear.row(0), position[0], linear.row(1), position[1], linear.row(2), position[2], {0, 0, 0, 1}});
}

Vec compose(Call& c) {
    const Mat turn = rotation_matrix(c.get_promoted(1));
    const Vec scale = c.get_promoted(2);
    return homogeneous({3, 3, [&](size_t row, size_t column) { return turn(row, column) * scale[column]; }},
                       c.get_promoted(0));
}

Vec decompose(Call& c) {
    const Mat m = c.get_promoted_matrix(0), linear = m.corner(3);
    const Vec scale = {length(linear.column(0)), length(linear.column(1)), length(linear.column(2))};
    const Mat turn(3, 3, [&](size_t row, size_t column) {
        return linear(row, column) / select(equal(scale[column], 0), 1, scale[column]);
    });
    return join({top(m.column(3)), quaternion_of(turn), scale});
}

/// Carries a pair of a direction and its moment into another frame.
std::pair<Vec, Vec> transform_screw(const Vec& transform, const Vec& direction, const Vec& moment) {
    const Vec rotated = rotate(rotation(transform), direction);
    return {rotated, rotate(rotation(transform), moment) + cross(top(transform), rotated)};
}

Vec transform_twist(Call& c) {
    const auto [angular, linear] =
        transform_screw(c.get_promoted(0), top(c.get_promoted(1)), bottom(c.get_promoted(1)));
    return join({angular, linear});
}

Vec transform_wrench(Call& c) {
    const auto [force, torque] = transform_screw(c.get_promoted(0), bottom(c.get_promoted(1)), top(c.get_promoted(1)));
    return join({torque, force});
}

Vec motion_cross(Call& c) {
    const Vec a = c.get_promoted(0), b = c.get_promoted(1);
    return join({cross(top(a), top(b)), cross(bottom(a), top(b)) + cross(top(a), bottom(b))});
}

Vec force_cross(Call& c) {
    const Vec a = c.get_promoted(0), b = c.get_promoted(1);
    return join({cross(top(a), top(b)) + cross(bottom(a), bottom(b)), cross(top(a), bottom(b))});
}

Vec adjoint_matrix(Call& c) {
    const Mat r = c.mat(0), s = c.mat(1);
    return Mat(6, 6, [&](size_t row, size_t column) {
        return row / 3 == column / 3 ? r(row % 3, column % 3) : row > column ? s(row % 3, column) : ScalarExpr(0);
    });
}

using Overloads = std::initializer_list<Overload>;

constexpr Overloads spatial_half = {"(svec: vec[6, Float]) -> vec[3, Float]"};
constexpr Overloads spatial_pair = {"(a: vec[6, Float], b: vec[6, Float]) -> vec[6, Float]"};
constexpr Overloads spatial_moved = {"(t: transform[Float], x: vec[6, Float]) -> vec[6, Float]"};

constexpr Builtin transform_builtins[] = {
    {.name = "transform_identity",
     .doc = "No translation and no rotation, of float32 by default.",
     .overloads = {"(dtype: type[Float] = None) -> transform[Float]"},
     .lower = [](Call&) { return Vec{0, 0, 0, 0, 0, 0, 1}; },
     .gradient = Gradient::None},
    {.name = "transform_get_translation",
     .doc = "`xform.p`.",
     .overloads = {"(xform: transform[Float]) -> vec[3, Float]"},
     .lower = [](Call& c) { return top(c[0]); }},
    {.name = "transform_get_rotation",
     .doc = "`xform.q`.",
     .overloads = {"(xform: transform[Float]) -> quat[Float]"},
     .lower = [](Call& c) { return rotation(c[0]); }},
    {.name = "transform_set_translation",
     .doc = "`xform.p = p`.",
     .overloads = {"(inout xform: transform[Float], p: vec[3, Float])"},
     .lower = [](Call& c) { return join({c[1], rotation(c[0])}); }},
    {.name = "transform_set_rotation",
     .doc = "`xform.q = q`.",
     .overloads = {"(inout xform: transform[Float], q: quat[Float])"},
     .lower = [](Call& c) { return join({top(c[0]), c[1]}); }},
    {.name = "transform_multiply",
     .doc = "`a * b`: the transform that applies `b` and then `a`.",
     .overloads = {"(a: transform[Float], b: transform[Float]) -> transform[Float]"},
     .lower = [](Call& c) { return compose_transforms(c.get_promoted(0), c.get_promoted(1)); }},
    {"transform_inverse",
     "The inverse of a rigid transform.",
     {"(xform: transform[Float]) -> transform[Float]"},
     invert_transform},
    {.name = "transform_point",
     .doc = "Rotates and translates a point. The last row of a matrix is ignored.",
     .overloads = {{"(xform: transform[Float], point: vec[3, Float]) -> vec[3, Float]",
                    [](Call& c) { return transform_point(c.get_promoted(0), c.get_promoted(1)); }},
                   {"(mat: mat[4, 4, Float], point: vec[3, Float]) -> vec[3, Float]",
                    [](Call& c) {
                        return product(c.get_promoted_matrix(0).corner(3), c.get_promoted(1)) +
                               top(c.get_promoted_matrix(0).column(3));
                    }}}},
    {.name = "transform_vector",
     .doc = "Rotates a direction, without translating it.",
     .overloads = {{"(xform: transform[Float], vec: vec[3, Float]) -> vec[3, Float]",
                    [](Call& c) { return rotate(rotation(c.get_promoted(0)), c.get_promoted(1)); }},
                   {"(mat: mat[4, 4, Float], vec: vec[3, Float]) -> vec[3, Float]",
                    [](Call& c) { return product(c.get_promoted_matrix(0).corner(3), c.get_promoted(1)); }}}},
    {.name = "transform_to_matrix",
     .doc = "The homogeneous matrix of a transform.",
     .overloads = {"(xform: transform[Float]) -> mat[4, 4, Float]"},
     .lower =
         [](Call& c) { return homogeneous(rotation_matrix(rotation(c.get_promoted(0))), top(c.get_promoted(0))); }},
    {.name = "transform_from_matrix",
     .doc = "The transform of a homogeneous matrix that does not scale.",
     .overloads = {"(mat: mat[4, 4, Float]) -> transform[Float]"},
     .lower =
         [](Call& c) {
             return join({top(c.get_promoted_matrix(0).column(3)), quaternion_of(c.get_promoted_matrix(0))});
         }},
    {.name = "transform_compose",
     .doc = "The homogeneous matrix that scales, then rotates, then translates.",
     .overloads = {"(position: vec[3, Float], rotation: quat[Float], scale: vec[3, Float]) -> mat[4, 4, Float]"},
     .lower = compose},
    {.name = "transform_decompose",
     .doc = "The position, rotation and scale that `transform_compose` takes, for a matrix that does not reflect.",
     .overloads = {"(m: mat[4, 4, Float]) -> tuple[vec[3, Float], quat[Float], vec[3, Float]]"},
     .lower = decompose},
    {"transform_twist", "An (angular, linear) velocity in the frame that `t` leads to.", spatial_moved,
     transform_twist},
    {"transform_wrench", "A (torque, force) pair in the frame that `t` leads to.", spatial_moved, transform_wrench},
    {.name = "velocity_at_point",
     .doc = "The linear velocity at offset `r` on a body whose (angular, linear) velocity is `qd`.",
     .overloads = {"(qd: vec[6, Float], r: vec[3, Float]) -> vec[3, Float]"},
     .lower = [](Call& c) { return bottom(c.get_promoted(0)) + cross(top(c.get_promoted(0)), c.get_promoted(1)); }},
    {"spatial_top", "The first three components.", spatial_half, [](Call& c) { return top(c[0]); }},
    {"spatial_bottom", "The last three components.", spatial_half, [](Call& c) { return bottom(c[0]); }},
    {.name = "spatial_dot",
     .doc = "The dot product.",
     .overloads = {"(a: vec[6, Float], b: vec[6, Float]) -> Float"},
     .lower = [](Call& c) -> Vec { return dot(c.get_promoted(0), c.get_promoted(1)); }},
    {"spatial_cross", "The cross product of two motions.", spatial_pair, motion_cross},
    {"spatial_cross_dual", "The cross product of a motion `a` and a force `b`.", spatial_pair, force_cross},
    {.name = "spatial_adjoint",
     .doc = "The block matrix [[r, 0], [s, r]].",
     .overloads = {"(r: mat[3, 3, Float], s: mat[3, 3, Float]) -> mat[6, 6, Float]"},
     .lower = adjoint_matrix},
};

}  // namespace

constexpr BuiltinCategory transform_category{"Transforms and spatial algebra", transform_builtins};

Vec compose_transforms(const Vec& a, const Vec& b) {
    return join({transform_point(a, top(b)), hamilton_product(rotation(a), rotation(b))});
}

}  // namespace weft::builtins
