#include "tests/property/random_kernel.h"

#include <cmath>
#include <sstream>

namespace weft::test {
namespace {

template <class To, class From>
std::vector<To> converted(const std::vector<From>& numbers) {
    return {numbers.begin(), numbers.end()};
}

}  // namespace

RandomKernel shrink_kernel(unsigned seed, Flavor flavor, const std::function<bool(const RandomKernel&)>& fails) {
    RandomKernel minimal = random_kernel(seed, flavor);
    std::set<int> omitted;
    for (int statement = 0; statement < minimal.statement_count; ++statement) {
        omitted.insert(statement);
        RandomKernel smaller = random_kernel(seed, flavor, omitted);
        if (smaller.source == minimal.source || fails(smaller)) {
            minimal = std::move(smaller);
        } else {
            omitted.erase(statement);
        }
    }
    return minimal;
}

Array to_array(const Buffer& buffer, const Device& device) {
    return buffer.element.has_floats() ? device.array(buffer.element, buffer.shape, converted<double>(buffer.numbers))
                                       : device.array(buffer.element, buffer.shape, converted<int64_t>(buffer.numbers));
}

std::vector<Buffer> launch(const RandomKernel& kernel, const Device& device, const LaunchOptions& options) {
    std::vector<Array> arrays;
    arrays.reserve(kernel.buffers.size());
    for (const Buffer& buffer : kernel.buffers) arrays.push_back(to_array(buffer, device));
    std::vector<Argument> arguments{kernel.n};
    arguments.insert(arguments.end(), arrays.begin(), arrays.end());
    compile(device, kernel.source)["k"].with(options).bind_all(kernel.grid, arguments).run();

    std::vector<Buffer> results = kernel.buffers;
    for (size_t n = 0; n < results.size(); ++n) {
        results[n].numbers = results[n].element.has_floats() ? converted<long double>(arrays[n].to_vector<double>())
                                                             : converted<long double>(arrays[n].to_vector<int64_t>());
    }
    return results;
}

std::string find_first_difference(const std::vector<Buffer>& actual, const std::vector<Buffer>& expected) {
    for (size_t buffer = 0; buffer < actual.size(); ++buffer) {
        for (size_t n = 0; n < actual[buffer].numbers.size(); ++n) {
            const long double a = actual[buffer].numbers[n], b = expected[buffer].numbers[n];
            if (a == b || (std::isnan(a) && std::isnan(b))) continue;
            std::ostringstream text;
            text.precision(20);
            text << "number " << n << " of " << actual[buffer].name << " is " << a << ", not " << b;
            return text.str();
        }
    }
    return "";
}

}  // namespace weft::test
