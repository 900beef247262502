#include "tests/end_to_end/autodiff/gradients.h"

#include <algorithm>
#include <cmath>

namespace weft::test {
namespace {

std::vector<Value> with_gradients(std::vector<Value> values) {
    for (Value& value : values) {
        const std::optional<Array> array = value.array();
        if (array && array->element().has_floats()) value = Value(value.type(), array->with_grad());
    }
    return values;
}

}  // namespace

Differentiated::Differentiated(const Device& device, std::string_view source, const Shape& grid,
                               const std::vector<Arg>& args, const LaunchOptions& options)
    : module(module_of(device, source)),
      kernel(module["k"].with(options)),
      values(with_gradients(make_arguments(module, kernel, args))),
      launch(kernel.bind_all(grid, std::vector<Argument>(values.begin(), values.end()))) {}

Array Differentiated::operator[](std::string_view parameter) const {
    const auto found = std::ranges::find(kernel.parameters(), parameter, &Parameter::name);
    return values.at(found - kernel.parameters().begin()).array().value().base();
}

void Differentiated::backward() const {
    tape.record([&] { launch.run(); });
    (*this)["out"].grad().fill(1);
    tape.backward();
    kernel.device().synchronize();
}

void Differentiated::check(bool checks_forward_mode) const {
    std::vector<Array> arrays;
    for (const Value& value : values) {
        if (value.array()) arrays.push_back(*value.array());
    }
    // Not in the range's initializer, where GCC 16.2 destroys a conditional temporary that it has not constructed.
    const GradientCheckOptions options{.samples = 24,
                                       .checks_forward_mode = checks_forward_mode && kernel.device().is_cpu()};
    for (const GradientComparison& result : check_gradients([&] { launch.run(); }, arrays, options)) {
        CAPTURE(kernel.device().name(), std::to_underlying(result.kind), result.array, result.element, result.component,
                result.gradient, result.difference);
        CHECK(result.agrees);
    }
}

Numbers scattered(int count, unsigned seed) {
    Numbers numbers;
    for (int n = 1; n <= count; ++n) {
        const double turn = std::fmod(n * 0.6180339887 + seed * 0.2718281828, 1.0);
        numbers.emplace_back((0.2 + 1.8 * turn) * ((n + seed) % 3 == 0 ? -1 : 1));
    }
    return numbers;
}

std::string get_argument_error(const std::function<void()>& work) {
    try {
        work();
    } catch (const ArgumentError& error) {
        return error.diagnostics()[0].message;
    }
    return "";
}

std::string get_gradient_error(std::string_view source, const Shape& grid, const std::vector<Arg>& args) {
    std::optional<std::string> agreed;
    for (const Device& device : available_devices()) {
        std::string said;
        try {
            Differentiated(device, source, grid, args).backward();
        } catch (const Error& error) {
            said = error.what();
        }
        CHECK(said == agreed.value_or(said));
        agreed = said;
    }
    return *agreed;
}

}  // namespace weft::test
