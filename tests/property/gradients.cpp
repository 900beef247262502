// The gradients of random kernels, against finite differences of an evaluation that shares no code with the compiler.
// For a longer search, set WEFT_TEST_KERNELS to the number of kernels and pass --rng-seed for other ones.
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <sstream>

#include "tests/property/random_kernel.h"
#include "tests/support/catch.h"

using namespace weft;
using namespace weft::test;

namespace {

using Numbers = std::vector<double>;

bool has_floats(const Buffer& buffer) { return buffer.element.has_floats(); }

/// The weighted sum of what the kernel leaves, when one buffer is moved some way along a direction.
long double loss(const RandomKernel& kernel, const std::vector<Numbers>& weights, size_t moved,
                 const Numbers& direction, double distance) {
    std::vector<Buffer> buffers = kernel.buffers;
    for (size_t n = 0; n < direction.size(); ++n) {
        buffers[moved].numbers[n] = static_cast<double>(buffers[moved].numbers[n] + distance * direction[n]);
    }
    kernel.evaluate(buffers);
    long double sum = 0;
    for (size_t at = 0; at < buffers.size(); ++at) {
        for (size_t n = 0; n < weights[at].size(); ++n) sum += weights[at][n] * buffers[at].numbers[n];
    }
    return sum;
}

/// Zeroes the elements of `array` through a pointer.
void overwrite_on_host(const Array& array, bool is_announced) {
    if (is_announced) announce_write(array);
    std::memset(array.data(), 0, array.size() * array.element().size());
}

double dot(const Numbers& a, const Numbers& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// Checks the dot-product identity between forward mode and the gradients that `arrays` hold for `weights`, and a
/// Hessian-vector product against finite differences. Describes the first failure, or returns an empty string.
std::string find_wrong_tangent(const RandomKernel& kernel, const Launch& launch, const std::vector<Array>& arrays,
                               const std::vector<Numbers>& weights, std::mt19937& random) {
    const Tangents tangents;
    double reverse = 0, forward = 0, scale = 1;
    for (size_t at = 0; at < arrays.size(); ++at) {
        arrays[at].copy_from(to_array(kernel.buffers[at], arrays[at].device()));
        if (!arrays[at].has_grad()) continue;
        Numbers direction = weights[at];
        std::ranges::shuffle(direction, random);
        tangents.get(arrays[at]).assign(direction);
        const double term = dot(direction, arrays[at].grad().to_vector<double>());
        reverse += term;
        scale += std::abs(term);
    }
    std::ostringstream text;
    if (arrays[0].device().is_cpu()) {
        for (const GradientComparison& result :
             check_gradients([&] { launch.run(); }, arrays, {.samples = 1, .checks_forward_mode = true})) {
            if (!result.agrees && result.kind == GradientComparison::Kind::HessianVectorProduct)
                text << "a second derivative is " << result.gradient << ", not " << result.difference << "; ";
        }
    }
    Tape().record([&] { tangents.propagate([&] { launch.run(); }); });
    for (size_t at = 0; at < arrays.size(); ++at) {
        if (arrays[at].has_grad()) forward += dot(weights[at], tangents.get(arrays[at]).to_vector<double>());
    }
    if (std::abs(forward - reverse) > 1e-9 * scale)
        text << "forward mode gives " << forward << ", reverse mode " << reverse;
    return text.str();
}

/// Describes the first gradient that is wrong, or returns an empty string. Counts those that were compared.
std::string find_wrong_gradient(const RandomKernel& kernel, const Device& device, unsigned seed, int& compared_count) {
    std::mt19937 random(seed);
    const auto draw = [&](const Buffer& buffer) {
        Numbers numbers(has_floats(buffer) ? buffer.numbers.size() : 0);
        for (double& number : numbers) number = random() / double{1U << 31} - 1;
        return numbers;
    };
    std::vector<Array> arrays;
    std::vector<Numbers> weights;
    for (const Buffer& buffer : kernel.buffers) {
        // Each set of inputs with gradients is another backward kernel.
        const bool requires_grad = has_floats(buffer) && (random() % 4 != 0 || buffer.is_output);
        arrays.push_back(requires_grad ? to_array(buffer, device).with_grad() : to_array(buffer, device));
        weights.push_back(requires_grad ? draw(buffer) : Numbers());
        if (requires_grad) arrays.back().grad().assign(weights.back());
    }
    std::vector<Argument> arguments{kernel.n};
    arguments.insert(arguments.end(), arrays.begin(), arrays.end());
    const Launch launch = compile(device, kernel.source)["k"].bind_all(kernel.grid, arguments);
    const Tape tape;
    tape.record([&] { launch.run(); });
    try {
        if (device.is_cpu()) overwrite_on_host(arrays[random() % arrays.size()], random() % 2 == 0);
        tape.backward();
    } catch (const ArgumentError& error) {
        // The host's write is then reported, and the tape has not changed the gradients.
        if (!std::string_view(error.what()).contains("the host has since overwritten")) throw;
        for (size_t at = 0; at < arrays.size(); ++at) arrays[at].copy_from(to_array(kernel.buffers[at], device));
        tape.clear();
        tape.record([&] { launch.run(); });
        tape.backward();
    }
    if (seed % 3 == 0) {
        if (std::string failure = find_wrong_tangent(kernel, launch, arrays, weights, random); !failure.empty())
            return failure;
    }

    for (size_t at = 0; at < arrays.size(); ++at) {
        if (!arrays[at].has_grad()) continue;
        const Numbers direction = draw(kernel.buffers[at]), gradient = arrays[at].grad().to_vector<double>();
        const auto difference = [&](double step) {
            return (loss(kernel, weights, at, direction, step) - loss(kernel, weights, at, direction, -step)) /
                   (2 * step);
        };
        const long double coarse = difference(1e-5), fine = difference(1e-6);
        const long double allowed = 1e-5 * (1 + std::abs(fine));
        if (!(std::abs(coarse - fine) < allowed)) continue;  // A branch changed sides within the step.
        ++compared_count;
        const double derivative = std::inner_product(direction.begin(), direction.end(), gradient.begin(), 0.0);
        if (std::abs(derivative - fine) < allowed) continue;
        std::ostringstream text;
        text << "the derivative along " << kernel.buffers[at].name << " is " << derivative << ", not " << fine;
        return text.str();
    }
    return "";
}

}  // namespace

TEST_CASE("gradients of random kernels agree with finite differences", "[property][autodiff]") {
    // Fills new heap memory with nonzero bytes, so that an uninitialized gradient gives a wrong result.
    mallopt(M_PERTURB, 191);
    const char* requested = std::getenv("WEFT_TEST_KERNELS");
    const unsigned count = requested ? std::stoi(requested) : 30;
    int compared_count = 0;
    for (unsigned seed = Catch::rngSeed(); seed < Catch::rngSeed() + count; ++seed) {
        for (const Device& device : available_devices()) {
            if (!device.is_cpu() && seed % 6 != 0) continue;  // An emulated GPU compiles slowly.
            const auto failure = [&](const RandomKernel& kernel) -> std::string {
                try {
                    return find_wrong_gradient(kernel, device, seed, compared_count);
                } catch (const std::exception& error) {
                    return error.what();
                }
            };
            if (failure(random_kernel(seed, Flavor::Smooth)).empty()) continue;
            const RandomKernel small =
                shrink_kernel(seed, Flavor::Smooth, [&](const RandomKernel& k) { return !failure(k).empty(); });
            FAIL_CHECK("seed " << seed << " on " << device.name() << ", grid " << to_string(small.grid)
                               << ", n = " << small.n << ": " << failure(small) << "\n"
                               << small.source);
        }
    }
    CHECK(compared_count > 4 * static_cast<int>(count));
}
