#include <cfloat>
#include <cmath>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/math/singularities.h"

// All of these work by plane rotations, with no branches and a fixed number of steps, so that lanes stay together.
namespace weft::builtins {

namespace {

bool is_double(ScalarExpr x) { return x.type() == ir::Scalar::F64; }
double epsilon(ScalarExpr x) { return is_double(x) ? DBL_EPSILON : FLT_EPSILON; }
/// So small that adding it changes nothing that matters, yet not subnormal.
double tiny(ScalarExpr x) { return is_double(x) ? DBL_MIN : FLT_MIN; }

ScalarExpr largest_magnitude(const Vec& a) {
    return fold(map(a, [](ScalarExpr x) { return abs(x); }), [](ScalarExpr x, ScalarExpr y) { return max(x, y); });
}

/// What to divide a matrix by so that its squares neither overflow nor vanish.
ScalarExpr get_scale(const Vec& a) { return max(largest_magnitude(a), tiny(a[0])); }

struct Rotation {
    ScalarExpr cosine, sine;

    /// Turns a pair of rows or columns.
    void apply(Vec& p, Vec& q) const {
        const Vec rotated = p * cosine + q * sine;
        q = q * cosine - p * sine;
        p = rotated;
    }
};

/// The tangent of the smaller turn that makes the symmetric matrix [[a, b], [b, d]] diagonal. Entries are at most
/// of order 1. A `b` far below rounding is dropped, before it can decay into slow subnormal numbers.
ScalarExpr jacobi_tangent(ScalarExpr a, ScalarExpr b, ScalarExpr d) {
    const ScalarExpr half_gap = (a - d) * 0.5;
    const ScalarExpr tangent = b / (half_gap + copysign(sqrt(half_gap * half_gap + b * b + tiny(b)), half_gap));
    return select(abs(tangent) < epsilon(b) * 1e-3, 0, tangent);
}

Rotation rotation_by(ScalarExpr tangent) {
    const ScalarExpr cosine = 1 / sqrt(1 + tangent * tangent);
    return {cosine, tangent * cosine};
}

/// The turn that takes (a, b) to (length, 0).
Rotation givens(ScalarExpr a, ScalarExpr b) {
    const ScalarExpr size = max(abs(a), abs(b));
    const ScalarExpr is_null = equal(size, 0);
    const Vec unit = normalize(Vec{select(is_null, 1, a), b} / select(is_null, 1, size));
    return {unit[0], unit[1]};
}

using Rows = std::vector<Vec>;

Rows rows_of(const Mat& a) {
    Rows rows;
    for (size_t n = 0; n < a.rows; ++n) rows.push_back(a.row(n));
    return rows;
}

Mat matrix_of(const Rows& rows) {
    return {rows.size(), rows[0].size(), [&](size_t r, size_t c) { return rows[r][c]; }};
}

/// [a | I], so that the turns applied to the rows of `a` are recorded beside them.
Mat augment_with_identity(const Mat& a) {
    return {a.rows, 2 * a.rows,
            [&](size_t r, size_t c) { return c < a.rows ? a(r, c) : a[0].like(c - a.rows == r ? 1 : 0); }};
}

/// The left (0) or right (1) square half.
Mat half(const Mat& a, size_t which) {
    return {a.rows, a.rows, [&](size_t r, size_t c) { return a(r, which * a.rows + c); }};
}

struct Qr {
    Mat q, r;
};

Qr factor_qr(const Mat& a) {
    Rows rows = rows_of(augment_with_identity(a));
    for (size_t column = 0; column < a.rows; ++column) {
        for (size_t row = column + 1; row < a.rows; ++row) {
            const ScalarExpr pivot = rows[column][column], entry = rows[row][column];
            givens(pivot, entry).apply(rows[column], rows[row]);
            // If both are zero, no rotation carries the derivative of the entry, so R keeps it for the product Q R.
            rows[row][column] =
                entry.context().backward ? select(equal(pivot, 0) & equal(entry, 0), entry + 0, 0) : entry.like(0);
        }
    }
    const Mat rotated = matrix_of(rows);
    return {transpose(half(rotated, 1)), half(rotated, 0)};
}

/// Three rotations make a sweep. Convergence is quadratic, so float64 needs only one more.
ScalarExpr jacobi_steps(const Call& c, const Mat& a) { return c.i32(a.rows == 2 ? 2 : is_double(a[0]) ? 15 : 12); }

/// One-sided Jacobi: turns the columns of A until they are orthogonal, which gives V, sorts them, and takes U and
/// the singular values from their QR factors. It never forms the ill-conditioned product of A with its transpose.
Vec svd(Call& c) {
    const Mat given = c.get_promoted_matrix(0);
    const size_t n = given.rows;
    const ScalarExpr scale = get_scale(given);
    // Row i holds column i of A V, then column i of V.
    const Mat start = augment_with_identity(transpose(Mat(n, n, given * (1 / scale))));
    const Vec rotated = repeat(jacobi_steps(c, given), start, [&](ScalarExpr, const Vec& state) -> Vec {
        Rows rows = rows_of(Mat(n, 2 * n, state));
        const Vec p = rows[0].slice(0, n), q = rows[1].slice(0, n);
        rotation_by(jacobi_tangent(dot(p, p), dot(p, q), dot(q, q))).apply(rows[0], rows[1]);
        // The next pair moves to the front, so that the loop needs only one rotation.
        if (n == 3) std::rotate(rows.begin(), rows.begin() + 1, rows.end());
        return matrix_of(rows);
    });

    Rows rows = rows_of(Mat(n, 2 * n, rotated));
    const auto size = [&](size_t row) { return dot(rows[row].slice(0, n), rows[row].slice(0, n)); };
    for (size_t i = 0; i < n; ++i) {
        for (size_t j = i + 1; j < n; ++j) {
            // Negating one of the pair keeps V a rotation.
            const ScalarExpr swaps = size(i) < size(j);
            const Vec larger = select(swaps, rows[j], rows[i]);
            rows[j] = select(swaps, -rows[i], rows[j]);
            rows[i] = larger;
        }
    }
    const Mat sorted = matrix_of(rows);
    auto [u, r] = factor_qr(transpose(half(sorted, 0)));
    Vec sigma = diagonal(r) * scale;
    // Rounding may have put equal values out of order.
    for (size_t i = 1; i < n; ++i) {
        sigma[i] = select(abs(sigma[i]) > sigma[i - 1], copysign(sigma[i - 1], sigma[i]), sigma[i]);
    }
    if (n == 2) {
        for (const size_t index : {1, 3}) u[index] = select(sigma[1] < 0, -u[index], u[index]);
        sigma[1] = abs(sigma[1]);
    }
    return join({u, sigma, transpose(half(sorted, 1))});
}

/// Cyclic Jacobi on the symmetric part of A.
Vec eig3(Call& c) {
    const Mat given = c.get_promoted_matrix(0);
    const ScalarExpr scale = get_scale(given);
    const Mat a(3, 3, given * (1 / scale));
    // The diagonal; the entry opposite each of those; the eigenvectors as rows.
    const Vec start = join({diagonal(a), Vec{a(1, 2) + a(2, 1), a(2, 0) + a(0, 2), a(0, 1) + a(1, 0)} * 0.5,
                            diagonal_matrix(Vec(3, scale.like(1)))});
    const Vec done = repeat(jacobi_steps(c, a), start, [&](ScalarExpr, const Vec& state) {
        const ScalarExpr tangent = jacobi_tangent(state[0], state[5], state[1]);
        const ScalarExpr shift = tangent * state[5];
        // Each eigenvector goes with its entry in the third column.
        Vec p = join({state[4], state.slice(6, 3)}), q = join({state[3], state.slice(9, 3)});
        rotation_by(tangent).apply(p, q);
        return join({Vec{state[1] - shift, state[2], state[0] + shift, p[0], scale.like(0), q[0]}, q.slice(1, 3),
                     state.slice(12, 3), p.slice(1, 3)});
    });
    return join({transpose(Mat(3, 3, done.slice(6, 9))), done.slice(0, 3) * scale});
}

/// Half the antisymmetric part of the adjoint of an orthogonal matrix, in the basis of its columns. Halving first keeps
/// the sums of these, and those of singular values, from overflowing.
Mat project_antisymmetric(size_t n, const Vec& orthogonal, const Vec& seeds) {
    const Mat projected = product(transpose(Mat(n, n, orthogonal)), Mat(n, n, seeds * 0.25));
    return {n, n, projected - transpose(projected)};
}

/// Omits the term where the gap is narrow. The factorization's `Singularity` then supplies it.
ScalarExpr divide_by_gap(ScalarExpr numerator, ScalarExpr half_gap, const Vec& values) {
    return numerator / select(is_gap_narrow(half_gap, values), HUGE_VAL, half_gap);
}

Vec svd_adjoint(Call& c, const Vec& results, const Vec& seeds) {
    const size_t n = c.mat(0).rows, area = n * n;
    const Vec u = results.slice(0, area), sigma = results.slice(area, n), v = results.slice(area + n, area);
    const Vec halves = sigma * 0.5;
    const Mat left = project_antisymmetric(n, u, seeds.slice(0, area)),
              right = project_antisymmetric(n, v, seeds.slice(area + n, area));
    const Mat inner(n, n, [&](size_t row, size_t column) {
        if (row == column) return seeds[area + row];
        const auto [i, j] = std::minmax(row, column);
        const ScalarExpr symmetric = divide_by_gap(left(j, i) + right(j, i), halves[i] - halves[j], sigma);
        const ScalarExpr antisymmetric = divide_by_gap(left(j, i) - right(j, i), halves[i] + halves[j], sigma);
        return row > column ? symmetric + antisymmetric : symmetric - antisymmetric;
    });
    return product(product(Mat(n, n, u), inner), transpose(Mat(n, n, v)));
}

Vec eig3_adjoint(Call&, const Vec& results, const Vec& seeds) {
    const Mat q(3, 3, results.slice(0, 9)), rotations = project_antisymmetric(3, q, seeds.slice(0, 9));
    const Vec d = results.slice(9, 3), halves = d * 0.5;
    const Mat inner(3, 3, [&](size_t row, size_t column) {
        const auto [i, j] = std::minmax(row, column);
        return i == j ? seeds[9 + i] : divide_by_gap(rotations(j, i), halves[i] - halves[j], d);
    });
    return product(product(q, inner), transpose(q));
}

Vec lower_svd(Call& c) { return lower_with_rule(c, svd, svd_adjoint, make_spectral_singularity(c.mat(0).rows, false)); }
Vec lower_eig3(Call& c) { return lower_with_rule(c, eig3, eig3_adjoint, make_spectral_singularity(3, true)); }

constexpr Builtin decomposition_builtins[] = {
    {.name = "svd2",
     .doc = "Orthogonal `U` and `V`, and `sigma`, with `A = U * diag(sigma) * transpose(V)`. The singular values are "
            "not negative, and decrease. Where two are equal, their vectors have no derivative. A product of the "
            "factors, such as `U * diag(f(sigma)) * transpose(V)`, then still has its gradient if the same kernel "
            "computes it; a gradient through the vectors themselves faults.",
     .overloads = {"(A: mat[2, 2, Float]) -> tuple[mat[2, 2, Float], vec[2, Float], mat[2, 2, Float]]",
                   "(A: mat[2, 2, Float], out U: mat[2, 2, Float], out sigma: vec[2, Float], out V: mat[2, 2, Float])"},
     .lower = lower_svd},
    {.name = "svd3",
     .doc = "Rotations `U` and `V`, and `sigma`, with `A = U * diag(sigma) * transpose(V)`. The singular values "
            "decrease in magnitude, and the last has the sign of the determinant. The gradient is as for `svd2`.",
     .overloads = {"(A: mat[3, 3, Float]) -> tuple[mat[3, 3, Float], vec[3, Float], mat[3, 3, Float]]",
                   "(A: mat[3, 3, Float], out U: mat[3, 3, Float], out sigma: vec[3, Float], out V: mat[3, 3, Float])"},
     .lower = lower_svd},
    {.name = "eig3",
     .doc = "A rotation `Q` and eigenvalues `d`, in no set order, with `A = Q * diag(d) * transpose(Q)` for a "
            "symmetric `A`. Of any other `A` it takes the symmetric part. The gradient is as for `svd2`.",
     .overloads = {"(A: mat[3, 3, Float]) -> tuple[mat[3, 3, Float], vec[3, Float]]",
                   "(A: mat[3, 3, Float], out Q: mat[3, 3, Float], out d: vec[3, Float])"},
     .lower = lower_eig3},
    {.name = "qr3",
     .doc =
         "A rotation `Q` and an upper triangular `R` with `A = Q * R`. Only `R[2, 2]` can be negative on the diagonal.",
     .overloads = {"(A: mat[3, 3, Float]) -> tuple[mat[3, 3, Float], mat[3, 3, Float]]",
                   "(A: mat[3, 3, Float], out Q: mat[3, 3, Float], out R: mat[3, 3, Float])"},
     .lower =
         [](Call& c) {
             const Qr factors = factor_qr(c.get_promoted_matrix(0));
             return join({factors.q, factors.r});
         }},
};

}  // namespace

constexpr BuiltinCategory decomposition_category{"Matrix decompositions", decomposition_builtins};

}  // namespace weft::builtins
