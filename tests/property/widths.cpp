// A race-free kernel's results depend on nothing but its source. For a longer search, set WEFT_TEST_KERNELS to the
// number of kernels and pass --rng-seed for other ones.
#include <cstdlib>

#include "tests/property/random_kernel.h"
#include "tests/support/catch.h"

using namespace weft;
using namespace weft::test;

namespace {

struct Setting {
    Device device;
    LaunchOptions options;
};

/// Every way to run a kernel on this machine that should give the same bits.
std::vector<Setting> settings(bool fuses) {
    std::vector<Setting> all;
    for (const Device& device : available_devices()) {
        if (device.is_cpu() || !fuses) all.push_back({device, {}});
    }
    const Device cpu;
    for (const int width : {1, 4, 32}) all.push_back({cpu, {.threads = 3, .width = width}});
    all.push_back({cpu, {.deterministic = true, .unchecked = true}});
    if (fuses) return all;  // SSE4 has no fused multiply-add, and each processor has its own library math.
    all.push_back({cpu, {.processor = "x86-64-v2"}});
    if (__builtin_cpu_supports("avx2")) all.push_back({cpu, {.processor = "x86-64-v3"}});
    return all;
}

void check_random_kernels(Flavor flavor, unsigned count,
                          const std::function<std::vector<Buffer>(const RandomKernel&)>& reference) {
    if (const char* requested = std::getenv("WEFT_TEST_KERNELS")) count = std::stoi(requested);
    for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + count; ++seed) {
        const RandomKernel whole = random_kernel(seed, flavor);
        std::optional<std::vector<Buffer>> expected;
        for (const Setting& setting : settings(flavor == Flavor::Fused)) {
            const auto failure = [&](const RandomKernel& kernel) -> std::string {
                try {
                    if (!expected || &kernel != &whole) expected = reference(kernel);
                    return find_first_difference(launch(kernel, setting.device, setting.options), *expected);
                } catch (const std::exception& error) {
                    return error.what();
                }
            };
            if (failure(whole).empty()) {
                SUCCEED();
                continue;
            }
            const RandomKernel small =
                shrink_kernel(seed, flavor, [&](const RandomKernel& k) { return !failure(k).empty(); });
            FAIL_CHECK("seed " << seed << " on " << setting.device.name() << " " << setting.options.processor
                               << ", width " << setting.options.width << ", grid " << to_string(small.grid)
                               << ", n = " << small.n << ": " << failure(small) << "\n"
                               << small.source);
            break;
        }
    }
}

}  // namespace

TEST_CASE("every width, processor and device agrees with an independent evaluation", "[property]") {
    check_random_kernels(Flavor::Exact, 30, [](const RandomKernel& kernel) {
        std::vector<Buffer> buffers = kernel.buffers;
        kernel.evaluate(buffers);
        return buffers;
    });
}

TEST_CASE("fused and library math give the same bits at every width", "[property]") {
    check_random_kernels(Flavor::Fused, 10,
                         [](const RandomKernel& kernel) { return launch(kernel, Device(), {.width = 1}); });
}
