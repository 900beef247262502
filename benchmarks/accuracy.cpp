// Prints the tables of docs/accuracy.md: the worst error of each math builtin against the C library's long double.
// Usage: accuracy [SAMPLES [DEVICE]]

#include <weft/weft.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numbers>
#include <random>

namespace {

using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits > std::numeric_limits<double>::digits);

constexpr Exact pi = std::numbers::pi_v<Exact>;

/// Where arguments are drawn from. An infinite end stands for the type's largest value.
struct Range {
    double low = -HUGE_VAL;
    double high = HUGE_VAL;
};

struct Function {
    const char* expression;
    Exact (*reference)(Exact x, Exact y);
    Range x, y;
};

/// The root in [-30, 30] of a rising function, by Newton's method kept inside a shrinking bracket.
Exact solve(Exact (*rising)(Exact), Exact target, Exact guess) {
    Exact low = -30, high = 30, y = guess;
    for (int step = 0; step < 200; ++step) {
        const Exact excess = rising(y) - target;
        (excess < 0 ? low : high) = y;
        const Exact next = y - excess / (2 / std::sqrt(pi) * std::exp(-y * y));
        if (std::abs(next - y) <= std::abs(y) * 1e-18L) return next;
        y = next > low && next < high ? next : (low + high) / 2;
    }
    return y;
}

Exact erfcinv(Exact x, Exact = 0) {
    if (x > 1.5L) return -erfcinv(2 - x);
    if (x > 0.5L) return solve([](Exact y) { return std::erf(y); }, 1 - x, 0);
    return solve([](Exact y) { return -std::erfc(y); }, -x, std::sqrt(-std::log(x)) * 0.99L);
}

Exact erfinv(Exact x, Exact) {
    if (std::abs(x) > 0.5L) return std::copysign(erfcinv(1 - std::abs(x)), x);
    return solve([](Exact y) { return std::erf(y); }, x, 0);
}

const Function functions[] = {
    {"x / y", [](Exact x, Exact y) { return x / y; }},
    {"x % y", [](Exact x, Exact y) { return std::fmod(x, y); }},
    {"wp.sqrt(x)", [](Exact x, Exact) { return std::sqrt(x); }, {0}},
    {"wp.cbrt(x)", [](Exact x, Exact) { return std::cbrt(x); }},
    {"wp.pow(x, y)", [](Exact x, Exact y) { return std::pow(x, y); }, {0}, {-100, 100}},
    {"x ** 3.0", [](Exact x, Exact) { return x * x * x; }},
    {"x ** 4.0", [](Exact x, Exact) { return x * x * x * x; }},
    {"wp.exp(x)", [](Exact x, Exact) { return std::exp(x); }, {-750, 750}},
    {"wp.log(x)", [](Exact x, Exact) { return std::log(x); }, {0}},
    {"wp.log2(x)", [](Exact x, Exact) { return std::log2(x); }, {0}},
    {"wp.log10(x)", [](Exact x, Exact) { return std::log10(x); }, {0}},
    {"wp.sin(x)", [](Exact x, Exact) { return std::sin(x); }},
    {"wp.cos(x)", [](Exact x, Exact) { return std::cos(x); }},
    {"wp.tan(x)", [](Exact x, Exact) { return std::tan(x); }},
    {"wp.asin(x)", [](Exact x, Exact) { return std::asin(x); }, {-1, 1}},
    {"wp.acos(x)", [](Exact x, Exact) { return std::acos(x); }, {-1, 1}},
    {"wp.atan(x)", [](Exact x, Exact) { return std::atan(x); }},
    {"wp.atan2(y, x)", [](Exact x, Exact y) { return std::atan2(y, x); }},
    {"wp.sinh(x)", [](Exact x, Exact) { return std::sinh(x); }, {-750, 750}},
    {"wp.cosh(x)", [](Exact x, Exact) { return std::cosh(x); }, {-750, 750}},
    {"wp.tanh(x)", [](Exact x, Exact) { return std::tanh(x); }},
    {"wp.erf(x)", [](Exact x, Exact) { return std::erf(x); }},
    {"wp.erfc(x)", [](Exact x, Exact) { return std::erfc(x); }, {-30, 30}},
    {"wp.erfinv(x)", erfinv, {-1, 1}},
    {"wp.erfcinv(x)", erfcinv, {0, 2}},
    {"wp.degrees(x)", [](Exact x, Exact) { return x * (180 / pi); }},
    {"wp.radians(x)", [](Exact x, Exact) { return x * (pi / 180); }},
};

/// A quarter each: over every exponent, of everyday sizes, evenly over the range, and crowded at its ends.
template <class Real>
std::vector<Real> sample(Range range, size_t count, std::mt19937_64& random) {
    using Limits = std::numeric_limits<Real>;
    const Exact low = std::max<Exact>(range.low, Limits::lowest()), high = std::min<Exact>(range.high, Limits::max());
    const auto between = [&](Exact a, Exact b) { return std::uniform_real_distribution<Exact>(a, b)(random); };
    std::vector<Real> values;
    while (values.size() < count) {
        const Exact sign = random() % 2 ? 1 : -1;
        const Exact candidates[] = {
            sign * std::exp2(between(Limits::min_exponent - Limits::digits, Limits::max_exponent)),
            sign * std::exp2(between(-4, 8)),
            between(low, high),
            (sign > 0 ? low : high) + sign * (high - low) * std::exp2(between(-Limits::digits, 0)),
        };
        const auto value = static_cast<Real>(candidates[random() % 4]);
        if (value > low && value < high && value != 0) values.push_back(value);
    }
    return values;
}

/// In units of the last place of the exact result. Infinity counts as the number after the largest.
template <class Real>
Exact error_in_ulps(Real got, Exact exact) {
    using Limits = std::numeric_limits<Real>;
    if (std::isnan(got)) return HUGE_VALL;
    const Exact beyond = std::ldexp(1.0L, Limits::max_exponent);
    exact = std::clamp(exact, -beyond, beyond);
    const int exponent = std::clamp(std::ilogb(exact), Limits::min_exponent - 1, Limits::max_exponent - 1);
    return std::ldexp(std::abs(std::clamp<Exact>(got, -beyond, beyond) - exact), Limits::digits - 1 - exponent);
}

/// Runs `body` over arrays of `T`, given `xs` and `ys` and writing `out`.
template <class Real>
std::vector<Real> evaluate(const weft::Device& device, const std::string& body, size_t threads,
                           const std::vector<Real>& xs, const std::vector<Real>& ys, size_t outputs) {
    const std::string source = std::string(sizeof(Real) == 4 ? "T = wp.float32" : "T = wp.float64") +
                               "\n@wp.kernel\ndef k(xs: wp.array[T], ys: wp.array[T], out: wp.array[T]):\n"
                               "    i = wp.tid()\n" +
                               body;
    const weft::Array out = device.array(std::vector<Real>(outputs));
    weft::compile(device, source)["k"].launch(threads, device.array(xs), device.array(ys), out);
    return out.to_vector<Real>();
}

template <class Real>
double worst_error(const weft::Device& device, const Function& function, size_t count) {
    std::mt19937_64 random(count);
    const std::vector<Real> xs = sample<Real>(function.x, count, random), ys = sample<Real>(function.y, count, random);
    const std::string body = std::string("    x, y = xs[i], ys[i]\n    out[i] = ") + function.expression;
    const std::vector<Real> got = evaluate(device, body, count, xs, ys, count);
    Exact worst = 0;
    size_t at = 0;
    for (size_t n = 0; n < count; ++n) {
        const Exact error = error_in_ulps(got[n], function.reference(xs[n], ys[n]));
        if (error > worst) std::tie(worst, at) = std::pair(error, n);
    }
    if (worst > 10) std::fprintf(stderr, "%s is worst at x = %.17g, y = %.17g\n", function.expression, xs[at], ys[at]);
    return static_cast<double>(worst);
}

/// A statement that factors `a` into `left * middle * transpose(right)`.
struct Factoring {
    const char* name;
    const char* statement;
    bool is_symmetric = false;
};

const Factoring factorings[] = {
    {"svd3", "left, s, right = wp.svd3(a); middle = wp.diag(s)"},
    {"eig3", "left, d = wp.eig3(a); middle = wp.diag(d); right = left", true},
    {"qr3", "left, middle = wp.qr3(a); right = wp.identity(3, T)"},
};

/// The largest entry of the residual over the largest of the matrix.
template <class Real>
double worst_residual(const weft::Device& device, const Factoring& factoring, size_t count) {
    std::mt19937_64 random(count);
    std::vector<Real> a(9 * count);
    for (size_t n = 0; n < a.size(); ++n) {
        const size_t row = n % 9 / 3, column = n % 3;
        const bool is_mirrored = factoring.is_symmetric && row > column;
        a[n] = is_mirrored ? a[n - 2 * (row - column)] : std::normal_distribution<Real>()(random);
    }
    const std::string body = std::string(
                                 "    a = wp.matrix(shape=(3, 3), dtype=T)\n"
                                 "    for n in range(9):\n        a[n // 3, n % 3] = xs[9 * i + n]\n    ") +
                             factoring.statement +
                             "\n    for n in range(9):\n"
                             "        out[27 * i + n] = left[n // 3, n % 3]\n"
                             "        out[27 * i + 9 + n] = middle[n // 3, n % 3]\n"
                             "        out[27 * i + 18 + n] = right[n // 3, n % 3]\n";
    const std::vector<Real> factors = evaluate(device, body, count, a, {}, 27 * count);
    Exact worst = 0;
    for (size_t m = 0; m < count; ++m) {
        const Real *left = &factors[27 * m], *middle = left + 9, *right = left + 18;
        Exact size = 0, residual = 0;
        for (size_t n = 0; n < 9; ++n) {
            Exact entry = 0;
            for (size_t k = 0; k < 9; ++k)
                entry += Exact{left[n / 3 * 3 + k / 3]} * middle[k] * right[n % 3 * 3 + k % 3];
            size = std::max<Exact>(size, std::abs(a[9 * m + n]));
            residual = std::isnan(entry) ? HUGE_VALL : std::max(residual, std::abs(entry - a[9 * m + n]));
        }
        worst = std::max(worst, residual / size);
    }
    return static_cast<double>(worst);
}

}  // namespace

int main(int argc, char** argv) try {
    const size_t count = argc > 1 ? std::stoul(argv[1]) : 1'000'000;
    const weft::Device device(argc > 2 ? argv[2] : "cpu");
    std::puts("| expression | float32 | float64 |\n| --- | --- | --- |");
    for (const Function& function : functions) {
        std::printf("| `%s` | %.2f | %.2f |\n", function.expression, worst_error<float>(device, function, count),
                    worst_error<double>(device, function, count));
    }
    std::puts("\n| builtin | float32 | float64 |\n| --- | --- | --- |");
    for (const Factoring& factoring : factorings) {
        std::printf("| `%s` | %.1e | %.1e |\n", factoring.name, worst_residual<float>(device, factoring, count),
                    worst_residual<double>(device, factoring, count));
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
