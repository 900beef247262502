// The math functions that the CPU back end expands inline.

#include <bit>
#include <cmath>

#include "tests/codegen/support.h"

using namespace weft;
using namespace weft::test;

namespace {

/// Infinite if only one of `actual` and the rounded `exact` is finite, or they are different special values.
double get_error_in_ulps(float actual, double exact) {
    const auto rounded = static_cast<float>(exact);
    if (std::isnan(rounded)) return std::isnan(actual) ? 0 : INFINITY;
    if (std::isinf(rounded) || !std::isfinite(actual)) return actual == rounded ? 0 : INFINITY;
    return std::abs(actual - exact) / std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
}

}  // namespace

TEST_CASE("exp and log are within 1 ulp for all magnitudes, and keep the special values", "[cpu]") {
    std::vector<float> x{0.0F,      -0.0F,      1.0F,        INFINITY,        -INFINITY,
                         NAN,       0x1p-149F,  0x1p-126F,   0x1.fffffep127F, 88.72283F,
                         88.72284F, -87.33655F, -103.27893F, -103.97208F,     -103.97209F};
    for (uint64_t bits = 0; bits < uint64_t{1} << 32; bits += 40'009)
        x.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    const Device cpu;
    const Kernel kernel = module_of(cpu, R"(
        @wp.kernel
        def k(x: wp.array[float], exponentials: wp.array[float], logarithms: wp.array[float]):
            i = wp.tid()
            exponentials[i] = wp.exp(x[i])
            logarithms[i] = wp.log(x[i])
    )")["k"];
    const int count = x.size();
    for (const LaunchOptions& options : settings()) {
        const Array exponentials = cpu.zeros<float>(count), logarithms = cpu.zeros<float>(count);
        kernel.with(options).launch(count, cpu.array(x), exponentials, logarithms);
        const std::vector<float> exps = exponentials.to_vector<float>(), logs = logarithms.to_vector<float>();
        double max_exp_error = 0, max_log_error = 0;
        for (int n = 0; n < count; ++n) {
            max_exp_error = std::max(max_exp_error, get_error_in_ulps(exps[n], std::exp(double{x[n]})));
            max_log_error = std::max(max_log_error, get_error_in_ulps(logs[n], std::log(double{x[n]})));
        }
        CAPTURE(options.width, options.processor);
        CHECK(max_exp_error < 1);
        CHECK(max_log_error < 1);
        CHECK(exps[0] == 1);
        CHECK(logs[2] == 0);
    }
}
