#include "builtins/random/random.h"

#include <cmath>
#include <numbers>

#include "builtins/core/categories.h"
#include "builtins/core/search.h"

namespace weft::builtins {

namespace {

using ir::Scalar;
using std::numbers::pi;

/// The PCG hash of Jarzynski and Olano, "Hash Functions for GPU Rendering" (2020).
ScalarExpr pcg(ScalarExpr input) {
    const ScalarExpr state = input * 747796405 + 2891336453;
    const ScalarExpr word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737;
    return (word >> 22) ^ word;
}

/// Lowers a builtin that draws from the state in its first parameter.
template <Vec (*sample)(Random&, Call&)>
Vec drawing(Call& c) {
    Random random{c.num(0)};
    const Vec value = sample(random, c);
    return join({value, random.state});
}

Vec integer(Random& random, Call& c) {
    if (c.inputs.size() == 1) return random.bits();
    const ScalarExpr low = c.num(1).to(Scalar::U32), width = c.num(2).to(Scalar::U32) - low;
    require(unequal(width, 0), "the range of a random integer is empty");
    return random.bits() % width + low;
}

Vec real(Random& random, Call& c) {
    if (c.inputs.size() == 1) return random.uniform();
    const ScalarExpr low = c.num(1), high = c.num(2), value = unfused_product(high - low, random.uniform()) + low;
    // The sum may round up to `high`, which is excluded.
    const ScalarExpr bits(c.context, c.b.bitcast(high.value(), Scalar::I32));
    const ScalarExpr previous_bits = select(equal(high, 0), INT32_MIN + 1, select(high > 0, bits - 1, bits + 1));
    const ScalarExpr below_high(c.context, c.b.bitcast(previous_bits.value(), Scalar::F32));
    return select((low < high) & (value >= high), below_high, value);
}

Vec ring(Random& random, Call&) {
    const ScalarExpr angle = random.uniform() * (2 * pi);
    return {cos(angle), sin(angle)};
}

/// Box and Muller's transform. The offset keeps the logarithm finite.
Vec normal(Random& random, Call& c) {
    const ScalarExpr radius = sqrt(-2 * log(random.uniform() + 5.96e-8));
    return radius * ring(random, c)[0];
}

Vec disk(Random& random, Call& c) {
    const ScalarExpr radius = sqrt(random.uniform());
    return ring(random, c) * radius;
}

Vec triangle(Random& random, Call&) {
    const ScalarExpr root = sqrt(random.uniform());
    return {1 - root, random.uniform() * root};
}

/// The surface of the unit sphere down to `depth` below its top: equal slices of the height have equal areas.
template <int depth>
Vec cap(Random& random, Call& c) {
    const ScalarExpr drop = random.uniform() * depth;
    return join({ring(random, c) * sqrt(drop * (2 - drop)), 1 - drop});
}

template <int depth>
Vec solid(Random& random, Call& c) {
    const Vec direction = cap<depth>(random, c);
    return direction * apply(ir::Opcode::Cbrt, random.uniform());
}

template <size_t dimensions>
Vec box(Random& random, Call&) {
    return random.centred(dimensions);
}

Vec bin(Random& random, Call& c) { return lower_bound(c, 1, random.uniform()); }

/// The logarithm of k!, by Stirling's series. A small k is first raised to where that is accurate.
ScalarExpr log_factorial(ScalarExpr k) {
    ScalarExpr surplus = k.like(1);
    for (int factor = 2; factor <= 6; ++factor) surplus = select(k < factor, surplus * factor, surplus);
    const ScalarExpr x = max(k, 6) + 1, inverse_square = 1 / (x * x);
    const ScalarExpr series = (1.0 / 12 + inverse_square * (-1.0 / 360 + inverse_square * (1.0 / 1260))) / x;
    return series + 0.5 * std::log(2 * pi) + (x - 0.5) * log(x) - x - log(surplus);
}

/// Knuth's method: counts the uniform numbers whose product stays above exp(-rate). Returns (count, state).
Vec poisson_by_product(ScalarExpr state, ScalarExpr rate) {
    const ScalarExpr limit = exp(-rate);
    const Vec done = repeat_while({state.like(0), state, rate.like(1)}, [&](const Vec& carried) -> Vec {
        Random random{carried[1]};
        const ScalarExpr product = carried[2] * random.uniform(), goes_on = product > limit;
        return {goes_on, carried[0] + goes_on.to(Scalar::U32), random.state, product};
    });
    return {done[0], select(equal(rate, 0), state, done[1])};
}

/// Hörmann's transformed rejection with squeeze, PTRS (1993), for rates from 10. Returns (count, state).
Vec poisson_by_rejection(ScalarExpr state, ScalarExpr rate) {
    const ScalarExpr b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
    const ScalarExpr squeeze = 0.9277 - 3.6224 / (b - 2);
    const ScalarExpr log_hat = log(1.1239 + 1.1328 / (b - 3.4)), log_rate = log(rate);
    return repeat_while({state.like(0), state}, [&](const Vec& carried) -> Vec {
        Random random{carried[1]};
        const ScalarExpr u = random.uniform() - 0.5, v = random.uniform(), margin = 0.5 - abs(u);
        const ScalarExpr k = floor((2 * a / margin + b) * u + rate + 0.43);
        const ScalarExpr is_possible = (k >= 0) & ((margin >= 0.013) | (v <= margin));
        const ScalarExpr is_under =
            log(v) + log_hat - log(a / (margin * margin) + b) <= k * log_rate - rate - log_factorial(k);
        const ScalarExpr accepts = ((margin >= 0.07) & (v <= squeeze)) | (is_possible & is_under);
        return {!accepts, k.to(Scalar::U32), random.state};
    });
}

Vec poisson(Call& c) {
    const ScalarExpr state = c.num(0), rate = c.num(1);
    return branch(
        rate >= 10, [&] { return poisson_by_rejection(state, rate); }, [&] { return poisson_by_product(state, rate); });
}

constexpr std::initializer_list<Overload> planar = {"(inout state: uint32) -> vec2f"};
constexpr std::initializer_list<Overload> spatial = {"(inout state: uint32) -> vec3f"};
constexpr Gradient none = Gradient::None;

constexpr Builtin random_builtins[] = {
    {.name = "rand_init",
     .doc = "A random state. Give each thread its own `offset`. Every stream has the same values as in Warp.",
     .overloads = {{"(seed: int32) -> uint32", [](Call& c) -> Vec { return Random::seeded(c.num(0)).state; }},
                   {"(seed: int32, offset: int32) -> uint32",
                    [](Call& c) -> Vec { return Random::seeded(c.num(0), c.num(1)).state; }}},
     .gradient = none},
    {.name = "randi",
     .doc = "Any int32, or one in [`low`, `high`). Faults if `low` equals `high`.",
     .overloads = {"(inout state: uint32) -> int32", "(inout state: uint32, low: int32, high: int32) -> int32"},
     .lower = drawing<integer>,
     .gradient = none},
    {.name = "randu",
     .doc = "Any uint32, or one in [`low`, `high`). Faults if `low` equals `high`.",
     .overloads = {"(inout state: uint32) -> uint32", "(inout state: uint32, low: uint32, high: uint32) -> uint32"},
     .lower = drawing<integer>,
     .gradient = none},
    {.name = "randf",
     .doc = "A uniform number in [0, 1), or in [`low`, `high`).",
     .overloads = {"(inout state: uint32) -> float32", "(inout state: uint32, low: float32, high: float32) -> float32"},
     .lower = drawing<real>},
    {"randn", "A normal number of mean 0 and variance 1.", {"(inout state: uint32) -> float32"}, drawing<normal>, none},
    {"poisson", "A Poisson count of mean `lam`.", {"(inout state: uint32, lam: float32) -> uint32"}, poisson, none},
    {.name = "sample_cdf",
     .doc = "An index drawn from a cumulative distribution that ends in 1.",
     .overloads = {"(inout state: uint32, cdf: array[float32]) -> int32"},
     .lower = drawing<bin>,
     .gradient = none},
    {"sample_triangle", "Two barycentric coordinates of a uniform point.", planar, drawing<triangle>, none},
    {"sample_unit_ring", "A uniform point on the unit circle.", planar, drawing<ring>, none},
    {"sample_unit_disk", "A uniform point in the unit disk.", planar, drawing<disk>, none},
    {"sample_unit_square", "A uniform point with coordinates in [-0.5, 0.5).", planar, drawing<box<2>>, none},
    {"sample_unit_cube", "A uniform point with coordinates in [-0.5, 0.5).", spatial, drawing<box<3>>, none},
    {"sample_unit_sphere_surface", "A uniform point on the unit sphere.", spatial, drawing<cap<2>>, none},
    {"sample_unit_sphere", "A uniform point in the unit ball.", spatial, drawing<solid<2>>, none},
    {"sample_unit_hemisphere_surface", "A uniform point on the unit sphere with z > 0.", spatial, drawing<cap<1>>,
     none},
    {"sample_unit_hemisphere", "A uniform point in the unit ball with z >= 0.", spatial, drawing<solid<1>>, none},
};

}  // namespace

constexpr BuiltinCategory random_category{"Random numbers", random_builtins};

Random Random::seeded(ScalarExpr seed) { return {pcg(seed.to(Scalar::U32))}; }
Random Random::seeded(ScalarExpr seed, ScalarExpr offset) {
    return seeded(seed.to(Scalar::U32) + seeded(offset).state);
}

ScalarExpr Random::bits() { return state = pcg(state); }

// Through int32, which vector units convert in one instruction.
ScalarExpr Random::uniform() { return (bits() >> 8).to(Scalar::I32).to(Scalar::F32) * 0x1p-24; }

Vec Random::centred(size_t dimensions) {
    return map(Vec(dimensions), [&](ScalarExpr) { return uniform() - 0.5; });
}

}  // namespace weft::builtins
