#include "builtins/core/call.h"
#include "builtins/core/categories.h"

namespace weft::builtins {

namespace {

Vec inner_product(Call& c) { return dot(c.get_promoted(0), c.get_promoted(1)); }
Vec euclidean_length(Call& c) { return length(c.get_promoted(0)); }

Vec antisymmetric_cross(Call& c) {
    const Vec a = c.get_promoted(0), b = c.get_promoted(1);
    const auto across = [&](size_t i, size_t j) { return difference_of_products(a[i], b[j], a[j], b[i]); };
    return {across(1, 2), across(2, 0), across(0, 1)};
}

/// The index of the first component that no other beats.
template <ScalarExpr (*beats)(ScalarExpr, ScalarExpr)>
Vec find_extreme_index(Call& c) {
    const Vec a = c[0];
    ScalarExpr best = a[0], position = c.i32(0).to(ir::Scalar::U32);
    for (size_t n = 1; n < a.size(); ++n) {
        const ScalarExpr better = beats(a[n], best);
        best = select(better, a[n], best);
        position = select(better, n, position);
    }
    return position;
}

Vec huber_norm(Call& c) {
    const ScalarExpr square = dot(c.get_promoted(0), c.get_promoted(0)), delta = c.get_promoted(1)[0];
    return select(square <= delta * delta, square * 0.5, delta * (safe_sqrt(square) - delta * 0.5));
}

ScalarExpr pseudo_huber_norm(Call& c) {
    const ScalarExpr delta = c.get_promoted(1)[0];
    return delta * sqrt(1 + dot(c.get_promoted(0), c.get_promoted(0)) / (delta * delta));
}

using Overloads = std::initializer_list<Overload>;

constexpr Overloads pairwise = {
    "(a: vec[N, Scalar], b: vec[N, Scalar]) -> vec[N, Scalar]",
    "(a: mat[R, C, Scalar], b: mat[R, C, Scalar]) -> mat[R, C, Scalar]",
};
constexpr Overloads position = {"(a: vec[N, Scalar]) -> uint32"};
constexpr Overloads norm = {"(v: vec[N, Float]) -> Float", "(v: quat[Float]) -> Float"};
constexpr Overloads soft_norm = {"(v: vec[N, Float], delta: Float = 1.0) -> Float"};

constexpr Builtin vector_builtins[] = {
    {.name = "dot",
     .doc = "The dot product.",
     .overloads = {"(a: vec[N, Scalar], b: vec[N, Scalar]) -> Scalar", "(a: quat[Float], b: quat[Float]) -> Float"},
     .lower = inner_product},
    {.name = "ddot",
     .doc = "The sum of the products of corresponding components.",
     .overloads = {"(a: mat[R, C, Scalar], b: mat[R, C, Scalar]) -> Scalar"},
     .lower = inner_product},
    {.name = "cross",
     .doc = "The cross product.",
     .overloads = {"(a: vec[3, Scalar], b: vec[3, Scalar]) -> vec[3, Scalar]"},
     .lower = antisymmetric_cross},
    {.name = "length",
     .doc = "The Euclidean length. Its gradient at the origin is zero.",
     .overloads = {"(a: vec[N, Float]) -> Float", "(a: quat[Float]) -> Float"},
     .lower = euclidean_length},
    {.name = "length_sq",
     .doc = "`dot(a, a)`.",
     .overloads = {"(a: vec[N, Scalar]) -> Scalar", "(a: quat[Float]) -> Float"},
     .lower = [](Call& c) -> Vec { return dot(c.get_promoted(0), c.get_promoted(0)); }},
    {.name = "normalize",
     .doc = "`a / length(a)`. A zero vector gives zero and a zero quaternion the identity, both with a zero gradient.",
     .overloads = {{"(a: vec[N, Float]) -> vec[N, Float]", [](Call& c) { return normalize(c.get_promoted(0)); }},
                   {"(a: quat[Float]) -> quat[Float]", [](Call& c) { return normalize(c.get_promoted(0), 1); }}}},
    {"cw_mul", "The product of each pair of components.", pairwise, each<ir::Opcode::Mul>},
    {"cw_div", "The quotient of each pair of components, as `/` gives it.", pairwise, each<quotient>},
    {"argmin", "The index of the first least component.", position, find_extreme_index<(operator<)>, Gradient::None},
    {"argmax", "The index of the first greatest component.", position, find_extreme_index<(operator>)>, Gradient::None},
    {"norm_l1", "The sum of the components' absolute values.", norm,
     [](Call& c) -> Vec { return sum(map(c.get_promoted(0), [](ScalarExpr x) { return abs(x); })); }},
    {"norm_l2", "The same as `length`.", norm, euclidean_length},
    {"norm_huber", "Half the squared length up to a length of `delta`, and linear in the length beyond.", soft_norm,
     huber_norm},
    {"norm_pseudo_huber", "`delta * sqrt(1 + length_sq(v) / delta**2)`.", soft_norm,
     [](Call& c) -> Vec { return pseudo_huber_norm(c); }},
    {.name = "smooth_normalize",
     .doc = "`v / norm_pseudo_huber(v, delta)`.",
     .overloads = {"(v: vec[N, Float], delta: Float = 1.0) -> vec[N, Float]"},
     .lower = [](Call& c) { return c.get_promoted(0) / pseudo_huber_norm(c); }},
};

}  // namespace

constexpr BuiltinCategory vector_category{"Vectors", vector_builtins};

}  // namespace weft::builtins
