#include <cfloat>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/random/random.h"

// Perlin's gradient noise, as a weighted sum over the corners of a cell, for any number of dimensions.
// The constants that hash a corner and separate the fields of a curl are Warp's, so that the values are too.
namespace weft::builtins {

namespace {

using ir::Scalar;

constexpr double axis_multipliers[] = {73856093, 19349663, 53471161, 10000019};
constexpr double field_offsets[] = {10019689, 13112221};

/// One end of a cell along one axis.
struct Side {
    ScalarExpr key;     ///< Its share of a corner's hash.
    ScalarExpr offset;  ///< From it to the point.
    ScalarExpr weight;
    ScalarExpr weight_slope;
};

using Axis = std::array<Side, 2>;

std::vector<Axis> cell_of(ScalarExpr state, const Vec& point, const Vec& periods) {
    std::vector<Axis> axes;
    for (size_t n = 0; n < point.size(); ++n) {
        const auto wrap = [&](ScalarExpr index) { return periods.empty() ? index : index % periods[n]; };
        const auto key = [&](ScalarExpr index) {
            const ScalarExpr product = index.to(Scalar::U32) * axis_multipliers[n];
            return n + 1 == point.size() ? product + state : product;
        };
        const ScalarExpr low = wrap(floor(point[n]).to(Scalar::I32)), t = point[n] - floor(point[n]);
        const ScalarExpr fade = t * t * t * (t * (t * 6 - 15) + 10);
        const ScalarExpr slope = 30 * ((t * (t - 1)) * (t * (t - 1)));
        axes.push_back({Side{key(low), t, 1 - fade, -slope}, Side{key(wrap(low + 1)), t - 1, fade, slope}});
    }
    return axes;
}

/// What one corner adds to the noise, or to its gradient.
Vec corner_term(const std::vector<Side>& sides, bool computes_gradient) {
    Vec keys, offsets;
    for (const Side& side : sides) {
        keys.push_back(side.key);
        offsets.push_back(side.offset);
    }
    Random random{fold(keys, [](ScalarExpr a, ScalarExpr b) { return a ^ b; })};
    const Vec direction = random.centred(sides.size());
    const ScalarExpr scale = sides.size() == 1 ? offsets[0].like(2) : 1 / sqrt(dot(direction, direction) + FLT_MIN);
    // The product of the weights, differentiated along `axis` if there is one. Axis 0 comes last, so that the two
    // corners of an edge share the rest.
    const auto weight = [&](size_t axis) {
        ScalarExpr product = scale.like(1);
        for (size_t n = sides.size(); n-- > 0;)
            product = product * (n == axis ? sides[n].weight_slope : sides[n].weight);
        return product;
    };
    const ScalarExpr height = dot(direction, offsets);
    if (!computes_gradient) return height * weight(-1) * scale;
    Vec gradient = direction * weight(-1);
    for (size_t n = 0; n < sides.size(); ++n) gradient[n] = (gradient[n] + height * weight(n)) * scale;
    return gradient;
}

/// A loop over the edges along axis 0, which keeps the code small in any number of dimensions.
Vec evaluate(const Call& c, const std::vector<Axis>& axes, bool computes_gradient) {
    const Vec zeros(computes_gradient ? axes.size() : 1, axes[0][0].offset.like(0));
    return repeat(c.i32(1 << (axes.size() - 1)), zeros, [&](ScalarExpr edge, const Vec& total) {
        std::vector<Side> sides(axes.size());
        for (size_t n = 1; n < axes.size(); ++n) {
            const ScalarExpr is_high = unequal(edge & (1 << (n - 1)), 0);
            const auto& [low, high] = axes[n];
            sides[n] = {select(is_high, high.key, low.key), select(is_high, high.offset, low.offset),
                        select(is_high, high.weight, low.weight), select(is_high, high.weight_slope, low.weight_slope)};
        }
        Vec next = total;
        for (const Side& side : axes[0]) {
            sides[0] = side;
            next = next + corner_term(sides, computes_gradient);
        }
        return next;
    });
}

Vec noise(Call& c) {
    Vec periods;
    for (size_t n = 2; n < c.inputs.size(); ++n) {
        require(unequal(c.num(n), 0), "the period of noise is zero");
        periods.push_back(c.num(n));
    }
    return evaluate(c, cell_of(c.num(0), c[1], periods), false);
}

/// The curl of three noise fields, followed by the state of the last.
Vec curl_of_fields(const Call& c, ScalarExpr state, const Vec& point) {
    const ScalarExpr zero = point[0].like(0);
    return repeat(c.i32(3), {zero, zero, zero, state}, [&](ScalarExpr field, const Vec& carried) {
        const Vec gradient = evaluate(c, cell_of(carried[3], point, {}), true).slice(0, 3);
        const Vec unit = map({0, 1, 2}, [&](ScalarExpr axis) { return equal(field, axis).to(Scalar::F32); });
        const ScalarExpr offset = select(equal(field, 0), field.like(field_offsets[0]), field_offsets[1]);
        const ScalarExpr next = select(field < 2, Random::seeded(carried[3], offset).state, carried[3]);
        return join({carried.slice(0, 3) + cross(gradient, unit), next});
    });
}

Vec curl_noise(Call& c) {
    const Vec point = c[1];
    const size_t size = c.result_type.scalars().size();
    const Vec start = join({Vec(size, point[0].like(0)), c.num(0), Vec(2, point[0].like(1))});
    const Vec done = repeat(c.num(2).to(Scalar::I32), start, [&](ScalarExpr, const Vec& carried) {
        const ScalarExpr state = carried[size], frequency = carried[size + 1], amplitude = carried[size + 2];
        Vec octave;
        if (size == 2) {
            const Vec gradient = evaluate(c, cell_of(state, point * frequency, {}), true);
            octave = {-gradient[1], gradient[0], state};
        } else {
            octave = curl_of_fields(c, state, point * frequency);
        }
        return join({carried.slice(0, size) + octave.slice(0, size) * amplitude, octave[size], frequency * c.num(3),
                     amplitude * c.num(4)});
    });
    return done.slice(0, size);
}

constexpr Builtin noise_builtins[] = {
    {.name = "noise",
     .doc = "Perlin noise in [-1, 1], zero at whole coordinates. `state` picks the field and is not advanced.",
     .overloads = {"(state: uint32, x: float32) -> float32", "(state: uint32, xy: vec2f) -> float32",
                   "(state: uint32, xyz: vec3f) -> float32", "(state: uint32, xyzt: vec4f) -> float32"},
     .lower = noise},
    {.name = "pnoise",
     .doc = "Perlin noise with a period on each axis. As in Warp, it repeats only among coordinates of one sign.",
     .overloads = {"(state: uint32, x: float32, px: int32) -> float32",
                   "(state: uint32, xy: vec2f, px: int32, py: int32) -> float32",
                   "(state: uint32, xyz: vec3f, px: int32, py: int32, pz: int32) -> float32",
                   "(state: uint32, xyzt: vec4f, px: int32, py: int32, pz: int32, pt: int32) -> float32"},
     .lower = noise},
    {.name = "curlnoise",
     .doc = "A field without divergence. Each octave has `lacunarity` times the frequency of the last, and `gain` "
            "times its amplitude.",
     .overloads =
         {"(state: uint32, xy: vec2f, octaves: uint32 = 1, lacunarity: float32 = 2.0, gain: float32 = 0.5) -> vec2f",
          "(state: uint32, xyz: vec3f, octaves: uint32 = 1, lacunarity: float32 = 2.0, gain: float32 = 0.5) -> vec3f",
          "(state: uint32, xyzt: vec4f, octaves: uint32 = 1, lacunarity: float32 = 2.0, gain: float32 = 0.5) -> vec3f"},
     .lower = curl_noise},
};

}  // namespace

constexpr BuiltinCategory noise_category{"Noise", noise_builtins};

}  // namespace weft::builtins
