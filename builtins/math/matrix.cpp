#include "builtins/core/call.h"
#include "builtins/core/categories.h"

namespace weft::builtins {

namespace {

ScalarExpr cofactor(const Mat& a, size_t row, size_t column);

/// By cofactors. The builder shares the minors that recur.
ScalarExpr determinant(const Mat& a) {
    if (a.rows == 1) return a[0];
    if (a.rows == 2) return difference_of_products(a[0], a[3], a[1], a[2]);
    return sum(Mat(1, a.columns, [&](size_t, size_t column) { return a(0, column) * cofactor(a, 0, column); }));
}

ScalarExpr cofactor(const Mat& a, size_t row, size_t column) {
    const ScalarExpr minor_determinant = determinant(
        Mat(a.rows - 1, a.columns - 1, [&](size_t r, size_t c) { return a(r + (r >= row), c + (c >= column)); }));
    return (row + column) % 2 ? -minor_determinant : minor_determinant;
}

/// Products of four entries cancel badly and soon leave float32's range, so a 4x4 matrix is worked in float64.
Mat working_matrix(const Call& c) {
    const Mat a = c.get_promoted_matrix(0);
    return a.rows == 4 ? Mat(4, 4, a.to(ir::Scalar::F64)) : a;
}

Vec inverse(Call& c) {
    const Mat a = working_matrix(c);
    const ScalarExpr divisor = determinant(a);
    const ScalarExpr scale = select(equal(divisor, 0), 0, 1 / divisor);
    return Mat(a.rows, a.columns, [&](size_t row, size_t column) { return cofactor(a, column, row) * scale; });
}

Vec inverse_adjoint(Call& c, const Vec& results, const Vec& seeds) {
    const size_t n = c.mat(0).rows;
    const Mat flipped = transpose(Mat(n, n, results));
    return -product(product(flipped, Mat(n, n, seeds)), flipped);
}

Mat stacked(const Call& c) {
    Vec items;
    for (const Call::Input& input : c.rest) llvm::append_range(items, c.parts(input.term));
    return {c.rest.size(), items.size() / c.rest.size(), items};
}

Vec skew(Call& c) {
    const Vec v = c[0];
    return {0, -v[2], v[1], v[2], 0, -v[0], -v[1], v[0], 0};
}

constexpr std::initializer_list<Overload> invertible = {
    "(a: mat[2, 2, Float]) -> mat[2, 2, Float]",
    "(a: mat[3, 3, Float]) -> mat[3, 3, Float]",
    "(a: mat[4, 4, Float]) -> mat[4, 4, Float]",
};

constexpr Builtin matrix_builtins[] = {
    {.name = "identity",
     .doc = "The identity matrix.",
     .overloads = {"(n: const[N], dtype: type[Scalar]) -> mat[N, N, Scalar]"},
     .lower = [](Call& c) -> Vec { return diagonal_matrix(Vec(c.result_type.shape()[0], c.i32(1))); },
     .gradient = Gradient::None},
    {.name = "matrix_from_rows",
     .doc = "The matrix with these rows.",
     .overloads = {"(*args: vec[N, Scalar]) -> mat[K, N, Scalar]"},
     .lower = [](Call& c) -> Vec { return stacked(c); }},
    {.name = "matrix_from_cols",
     .doc = "The matrix with these columns.",
     .overloads = {"(*args: vec[N, Scalar]) -> mat[N, K, Scalar]"},
     .lower = [](Call& c) -> Vec { return transpose(stacked(c)); }},
    {.name = "diag",
     .doc = "The diagonal matrix with these entries.",
     .overloads = {"(vec: vec[N, Scalar]) -> mat[N, N, Scalar]"},
     .lower = [](Call& c) -> Vec { return diagonal_matrix(c[0]); }},
    {.name = "get_diag",
     .doc = "The diagonal of a square matrix.",
     .overloads = {"(mat: mat[N, N, Scalar]) -> vec[N, Scalar]"},
     .lower = [](Call& c) { return diagonal(c.mat(0)); }},
    {.name = "trace",
     .doc = "The sum of the diagonal.",
     .overloads = {"(a: mat[N, N, Scalar]) -> Scalar"},
     .lower = [](Call& c) -> Vec { return sum(diagonal(c.get_promoted_matrix(0))); }},
    {.name = "transpose",
     .doc = "The transpose.",
     .overloads = {"(a: mat[R, C, Scalar]) -> mat[C, R, Scalar]"},
     .lower = [](Call& c) -> Vec { return transpose(c.mat(0)); }},
    {.name = "outer",
     .doc = "The matrix whose entry (i, j) is `a[i] * b[j]`.",
     .overloads = {"(a: vec[R, Scalar], b: vec[C, Scalar]) -> mat[R, C, Scalar]"},
     .lower = [](Call& c) -> Vec { return product(Mat(c[0].size(), 1, c[0]), Mat(1, c[1].size(), c[1])); }},
    {.name = "skew",
     .doc = "The matrix `m` for which `m * v` is `cross(vec, v)`.",
     .overloads = {"(vec: vec[3, Scalar]) -> mat[3, 3, Scalar]"},
     .lower = skew},
    {.name = "determinant",
     .doc = "The determinant.",
     .overloads = {"(a: mat[2, 2, Float]) -> Float", "(a: mat[3, 3, Float]) -> Float",
                   "(a: mat[4, 4, Float]) -> Float"},
     .lower = [](Call& c) -> Vec { return determinant(working_matrix(c)); }},
    {.name = "inverse",
     .doc = "The inverse, or zeros if the determinant is zero.",
     .overloads = invertible,
     .lower = inverse,
     .adjoint = inverse_adjoint},
    {.name = "inverse_approx",
     .doc = "The same as `inverse`: Weft does not trade accuracy for speed here.",
     .overloads = invertible,
     .lower = inverse,
     .adjoint = inverse_adjoint},
};

}  // namespace

constexpr BuiltinCategory matrix_category{"Matrices", matrix_builtins};

}  // namespace weft::builtins
