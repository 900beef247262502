#include "builtins/math/singularities.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "ir/autodiff/singularity.h"

namespace weft::builtins {
namespace {

using ir::Builder;
using ir::Value;
using ir::ValueList;
using ir::Values;

double get_epsilon(ScalarExpr x) { return x.type() == ir::Scalar::F64 ? DBL_EPSILON : FLT_EPSILON; }

ScalarExpr get_max_magnitude(const Vec& values) {
    return fold(map(values, [](ScalarExpr x) { return abs(x); }), [](ScalarExpr x, ScalarExpr y) { return max(x, y); });
}

/// The unit vector along the axis with the i32 index `axis`, of the type of `model`.
Vec make_unit_vector(size_t size, ScalarExpr axis, ScalarExpr model) {
    Vec unit;
    for (size_t n = 0; n < size; ++n) unit.push_back(select(equal(axis, n), model.like(1), 0));
    return unit;
}

Mat outer(const Vec& a, const Vec& b) { return product(Mat(a.size(), 1, a), Mat(1, b.size(), b)); }

/// Where two values i and j are equal, U and V can rotate together in the plane (i, j); where they are opposite, U and
/// V can rotate against each other. Each such plane and sign is one direction. In a basis that is rotated by 45 degrees
/// the direction only separates the two values, so the derivative along it needs no derivative of the vectors.
class SpectralSingularity final : public ir::autodiff::Singularity {
public:
    SpectralSingularity(size_t size, bool is_symmetric)
        : size_(size), pair_count_(size * (size - 1) / 2), is_symmetric_(is_symmetric) {
        const auto add_columns = [&] {
            for (size_t n = 0; n < size * size; ++n) factor_masks.push_back(1 << n % size);
        };
        add_columns();
        factor_masks.resize(size * size + size, 1 << size);
        if (!is_symmetric) add_columns();
        basis_mask = complete_mask = (1 << size) - 1;
        direction_count = static_cast<int>(is_symmetric ? pair_count_ : 2 * pair_count_);
        sample_count = SampleCount;
        fault_message = is_symmetric ? "eigenvectors have no derivative at equal eigenvalues"
                                     : "singular vectors have no derivative at singular values of equal magnitude";
        fault_message += "; multiply the factors together before storing them or passing them to a branch or loop";
    }

    Value is_omitted(Builder& b, ValueList, ValueList factors, Value direction) const override {
        const Context context{b};
        const Plane plane = get_plane(context, factors, direction);
        return is_gap_narrow(plane.half_gap, plane.values).value();
    }

    Value is_degenerate(Builder& b, ValueList, ValueList factors, Value direction) const override {
        const Context context{b};
        return get_plane(context, factors, direction).is_degenerate().value();
    }

    Values get_coordinate_gradient(Builder& b, ValueList, ValueList factors, Value direction) const override {
        const Context context{b};
        const Plane plane = get_plane(context, factors, direction);
        return (outer(product(plane.u, plane.j), product(plane.v, plane.i) * 0.5) +
                outer(product(plane.u, plane.i), product(plane.v, plane.j) * (plane.sign * 0.5)))
            .values();
    }

    Values get_sample(Builder& b, ValueList factors, Value direction, Value sample) const override {
        const Context context{b};
        const Plane plane = get_plane(context, factors, direction);
        const ScalarExpr index(context, sample), zero = plane.sign.like(0), is_rotated = index < Rotation;
        const ScalarExpr cosine = select(is_rotated, std::numbers::sqrt2 / 2, zero.like(1));
        const ScalarExpr sine = select(is_rotated, select(equal(index, Forward45), cosine, -cosine), 0);
        const Vec separation = plane.i - plane.j * plane.sign;

        Vec point, tangents;
        int perturbation_count = 0;
        const auto perturb = [&](ScalarExpr scale) {
            const double phase = ++perturbation_count;
            return select(equal(index, Perturbation), std::sin(phase * phase), zero.like(std::cos(phase * phase))) *
                   scale;
        };
        const auto add_vectors = [&](const Mat& vectors, ScalarExpr sign) {
            const Vec i = product(vectors, plane.i), j = product(vectors, plane.j);
            const Vec generator = (outer(j, plane.i) - outer(i, plane.j)) * sign;
            point = join({point, vectors + (outer(i, plane.i) + outer(j, plane.j)) * (cosine - 1) + generator * sine});
            for (const ScalarExpr entry : generator)
                tangents.push_back(select(equal(index, Rotation), entry, perturb(select(is_rotated, zero, 1))));
        };
        add_vectors(plane.u, zero.like(1));
        point = join({point, select(is_rotated, plane.values - separation * plane.half_gap, plane.values)});
        for (const auto [value, step] : llvm::zip(plane.values, separation))
            tangents.push_back(select(is_rotated, step, perturb(select(equal(index, Rotation), 0, value))));
        if (!is_symmetric_) add_vectors(plane.v, plane.sign);
        return join({point, tangents}).values();
    }

    Values combine_samples(Builder& b, ValueList factors, Value direction, llvm::ArrayRef<Values> samples,
                           llvm::ArrayRef<bool> is_ambiguous) const override {
        const Context context{b};
        const Plane plane = get_plane(context, factors, direction);
        const auto get = [&](int sample) { return Vec(context, samples[sample]); };
        const double epsilon = get_epsilon(plane.half_gap);
        const ScalarExpr gap = plane.half_gap * 2;
        const ScalarExpr sensitivity = get_max_magnitude(join({get(Perturbation), get(Perturbation + 1)}));
        const ScalarExpr is_degenerate = plane.is_degenerate();
        const ScalarExpr tolerance = sensitivity * select(is_degenerate, gap.like(1e-2), 32 * epsilon);
        Vec derivatives;
        for (const auto [limit, rotation, has_no_limit] :
             llvm::zip((get(Forward45) - get(Backward45)) * 0.5, get(Rotation), is_ambiguous)) {
            // The quotient is exact but for rounding, so the limit replaces it only within that error.
            const ScalarExpr quotient = select(is_degenerate, NAN, rotation / gap);
            derivatives.push_back(has_no_limit ? quotient
                                               : select(abs(rotation - limit * gap) <= tolerance, limit, quotient));
        }
        return derivatives.values();
    }

private:
    /// The samples: separating the values in the two rotated bases, rotating the basis, and two arbitrary relative
    /// perturbations of all factors, which estimate the effect of rounding.
    enum Sample : uint8_t { Forward45, Backward45, Rotation, Perturbation, SampleCount = Perturbation + 2 };

    struct Plane {
        Mat u, v;
        Vec values;
        /// Unit vectors that select the two columns.
        Vec i, j;
        ScalarExpr sign, half_gap;

        ScalarExpr is_degenerate() const {
            return abs(half_gap) <= get_max_magnitude(values) * (64 * get_epsilon(half_gap));
        }
    };

    Plane get_plane(const Context& context, ValueList factors, Value direction) const {
        const size_t area = size_ * size_;
        const Vec all(context, factors), values = all.slice(area, size_);
        const ScalarExpr index(context, direction), pair = index % pair_count_;
        const ScalarExpr i = pair / 2, j = min(pair + 1, 2), sign = select(index < pair_count_, all[0].like(1), -1);
        const auto get_half = [&](ScalarExpr position) {
            return ScalarExpr(context, ir::extract_dynamic(context.b, values.values(), position.value())[0]) * 0.5;
        };
        return {.u = {size_, size_, all.slice(0, area)},
                .v = {size_, size_, all.slice(is_symmetric_ ? 0 : area + size_, area)},
                .values = values,
                .i = make_unit_vector(size_, i, sign),
                .j = make_unit_vector(size_, j, sign),
                .sign = sign,
                .half_gap = get_half(i) - sign * get_half(j)};
    }

    size_t size_, pair_count_;
    bool is_symmetric_;
};

/// At the identity the axis is arbitrary. The derivative along a coordinate axis is that with respect to the angle,
/// with the axis of rotation along it. The part that does not change sign with the axis is a kink, and is left out.
class AxisAngleSingularity final : public ir::autodiff::Singularity {
public:
    AxisAngleSingularity() {
        factor_masks = {1, 1, 1, 2};
        basis_mask = 1;
        complete_mask = 3;
        direction_count = 3;
        sample_count = 2;
    }

    Value is_omitted(Builder& b, ValueList arguments, ValueList factors, Value) const override {
        const Context context{b};
        const Vec axis(context, factors.drop_back());
        return (equal(dot(axis, axis), 0) & unequal({context, arguments[3]}, 0)).value();
    }

    Value is_degenerate(Builder& b, ValueList arguments, ValueList factors, Value direction) const override {
        return is_omitted(b, arguments, factors, direction);
    }

    Values get_coordinate_gradient(Builder& b, ValueList arguments, ValueList, Value direction) const override {
        const Context context{b};
        const ScalarExpr real(context, arguments[3]);
        return (make_unit_vector(4, {context, direction}, real) * (2 / real)).values();
    }

    Values get_sample(Builder& b, ValueList factors, Value direction, Value sample) const override {
        const Context context{b};
        const ScalarExpr zero(context, b.zero(b.type(factors[0])));
        const Vec axis = make_unit_vector(4, {context, direction}, zero);
        return join({select(equal({context, sample}, 0), axis, -axis), Vec(3, zero), zero.like(1)}).values();
    }

    Values combine_samples(Builder& b, ValueList, Value, llvm::ArrayRef<Values> samples,
                           llvm::ArrayRef<bool>) const override {
        const Context context{b};
        return ((Vec(context, samples[0]) - Vec(context, samples[1])) * 0.5).values();
    }
};

}  // namespace

ScalarExpr is_gap_narrow(ScalarExpr half_gap, const Vec& values) {
    return abs(half_gap) <= get_max_magnitude(values) * (1.5 * std::sqrt(get_epsilon(half_gap)));
}

std::shared_ptr<const ir::autodiff::Singularity> make_spectral_singularity(size_t size, bool is_symmetric) {
    return std::make_shared<SpectralSingularity>(size, is_symmetric);
}

std::shared_ptr<const ir::autodiff::Singularity> make_axis_angle_singularity() {
    return std::make_shared<AxisAngleSingularity>();
}

}  // namespace weft::builtins
