#include "tests/support/kernels.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iomanip>

namespace weft::test {
namespace {

/// Calls `use` with a zero of the widest C++ type of the scalar's kind.
template <class Guard>
void with_wide_type(Scalar scalar, const Guard& use) {
    if (is_float(scalar)) return use(double{});
    return scalar == Scalar::UInt64 ? use(uint64_t{}) : use(int64_t{});
}

template <class Wide>
std::vector<Wide> widened(const Numbers& numbers) {
    std::vector<Wide> items;
    for (const Number number : numbers) {
        items.push_back(static_cast<Wide>(number.value));
        if (std::is_integral_v<Wide> && items.back() != number.value) FAIL(number.value << " is not such an integer");
    }
    return items;
}

Value make_argument(const Module& module, const Parameter& parameter, const Arg& arg) {
    if (!arg.expression.empty()) return module.evaluate(arg.expression, parameter.type);
    if (!parameter.type) FAIL("give the generic parameter " << parameter.name << " as an expression");
    const Type& type = *parameter.type;
    std::optional<Value> value;
    if (type.kind() != Type::Kind::Array) {
        with_wide_type(type.scalar(), [&]<class Wide>(Wide) { value = Value(type, widened<Wide>(arg.before).at(0)); });
        return *value;
    }
    const Type element = type.element();
    const size_t components = element.size() / Type(element.scalar()).size();
    const Array array = module.device().zeros(element, arg.shape.value_or(arg.before.size() / components));
    with_wide_type(element.scalar(), [&]<class Wide>(Wide) { array.assign(widened<Wide>(arg.before)); });
    return {type, array};
}

std::vector<Value> launch(const Device& device, std::string_view source, const Shape& grid,
                          const std::vector<Arg>& args, const LaunchOptions& options) {
    const Module module = module_of(device, source);
    const Kernel kernel = module["k"].with(options);
    std::vector<Value> values = make_arguments(module, kernel, args);
    kernel.bind_all(grid, std::vector<Argument>(values.begin(), values.end())).run();
    device.synchronize();
    return values;
}

/// Returns the result of `produce` on the CPU, after checking that it is the same on the other devices.
std::string on_every_device(const std::function<std::string(const Device&)>& produce) {
    std::string on_cpu = produce(Device());
    for (const Device& device : available_devices()) {
        INFO("on " << device.name());
        if (!device.is_cpu()) CHECK(produce(device) == on_cpu);
    }
    return on_cpu;
}

bool agree(long double actual, long double expected, double tolerance) {
    if (!std::isfinite(expected)) return actual == expected || (std::isnan(actual) && std::isnan(expected));
    return std::abs(actual - expected) <= tolerance * std::max(1.0L, std::abs(expected));
}

/// Returns `numbers` rounded to the precision of `scalar`.
Numbers rounded(const Numbers& numbers, Scalar scalar) {
    if (!is_float(scalar)) return numbers;
    return Device().array(scalar, numbers.size(), widened<double>(numbers)).to_vector<double>();
}

}  // namespace

Arg Arg::shaped(Shape extents) && {
    shape = extents;
    return std::move(*this);
}

Arg Arg::within(double error) && {
    tolerance = error;
    return std::move(*this);
}

Arg Arg::becomes(Numbers numbers) && {
    after = std::move(numbers);
    return std::move(*this);
}

Arg in(const Numbers& numbers) { return {numbers, numbers}; }
Arg out(const Numbers& expected) { return {std::vector<int>(expected.size()), expected}; }
Arg inout(const Numbers& before, const Numbers& expected) { return {before, expected}; }

Module module_of(const Device& device, std::string_view source) { return compile(device, source, {.name = "test.py"}); }

std::vector<Value> make_arguments(const Module& module, const Kernel& kernel, const std::vector<Arg>& args) {
    if (args.size() != kernel.parameters().size())
        FAIL("the kernel has " << kernel.parameters().size() << " parameters");
    std::vector<Value> values;
    values.reserve(args.size());
    for (const Arg& arg : args) values.push_back(make_argument(module, kernel.parameters()[values.size()], arg));
    return values;
}

void expect_array(const Array& array, const Numbers& expected, double tolerance) {
    const Scalar scalar = array.element().scalar();
    Numbers actual;
    with_wide_type(scalar, [&]<class Wide>(Wide) { actual = array.to_vector<Wide>(); });
    REQUIRE(actual.size() == expected.size());
    const Numbers rounded_expected = rounded(expected, scalar);
    for (size_t n = 0; n < actual.size(); ++n) {
        if (agree(actual[n].value, rounded_expected[n].value, is_float(scalar) ? tolerance : 0)) continue;
        FAIL_CHECK(std::setprecision(20) << "number " << n << " is " << actual[n].value << ", not " << expected[n].value
                                         << ", in\n"
                                         << to_string(array));
        return;
    }
    SUCCEED();
}

void expect(std::string_view source, const Shape& grid, const std::vector<Arg>& args, const LaunchOptions& options) {
    for (const Device& device : available_devices()) {
        if (!device.is_cpu() && !options.processor.empty()) continue;
        INFO("on " << device.name() << ":" << source);
        std::vector<Value> values;
        CHECK_NOTHROW(values = launch(device, source, grid, args, options));
        for (size_t n = 0; n < values.size(); ++n) {
            INFO("argument " << n);
            if (args[n].after) expect_array(values[n].array().value().base(), *args[n].after, args[n].tolerance);
        }
    }
}

void expect_value(std::string_view type, std::string_view expression, const Numbers& expected, double tolerance) {
    const std::string source = "\n@wp.kernel\ndef k(result: wp.array(dtype=" + std::string(type) +
                               ")):\n    result[0] = " + std::string(expression) + "\n";
    expect(source, 1, {out(expected).within(tolerance)});
}

std::string printed(std::string_view source, const Shape& grid, const std::vector<Arg>& args) {
    return on_every_device([&](const Device& device) {
        std::string all;
        launch(device, source, grid, args, {.output = [&](std::string_view piece) { all += piece; }});
        return all;
    });
}

std::string fault(std::string_view source, const Shape& grid, const std::vector<Arg>& args,
                  const LaunchOptions& options) {
    return on_every_device([&](const Device& device) -> std::string {
        try {
            launch(device, source, grid, args, options);
        } catch (const KernelFault& error) {
            return error.what();
        }
        return "";
    });
}

std::string diagnostics(std::string_view source, const LaunchOptions& options) {
    std::string all;
    const auto attempt = [&](const std::function<void()>& work) {
        try {
            work();
        } catch (const CompileError& error) {
            all += error.what();
        }
    };
    attempt([&] {
        const Module module = module_of(Device(), source);
        for (const std::string& name : module.kernel_names()) {
            attempt([&] {
                for (const Kernel& kernel : module[name].with(options).instances()) {
                    for (const Diagnostic& warning : kernel.warnings()) all += warning.text;
                    kernel.prepare();
                }
            });
        }
    });
    return all;
}

std::string text(std::string_view indented) {
    if (indented.starts_with('\n')) indented.remove_prefix(1);
    const size_t margin = indented.find_first_not_of(' ');
    std::string result;
    for (size_t end = 0; (end = indented.find('\n')) != std::string_view::npos; indented.remove_prefix(end + 1)) {
        result += indented.substr(0, end + 1).substr(std::min(margin, indented.find_first_not_of(' ')));
    }
    return result.append(indented.substr(std::min(indented.size(), indented.find_first_not_of(' '))));
}

TemporaryDirectory::TemporaryDirectory()
    : root_((std::filesystem::temp_directory_path() / "weft-test-XXXXXX").string()) {
    if (!mkdtemp(root_.data())) FAIL("cannot make " << root_);
}

TemporaryDirectory::~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
}

std::string TemporaryDirectory::path(std::string_view name) const { return root_ + "/" + std::string(name); }

std::string TemporaryDirectory::write(std::string_view name, std::string_view contents) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    write_file(path(name), contents);
    return path(name);
}

std::string TemporaryDirectory::read(std::string_view name) const { return read_file(path(name)); }

}  // namespace weft::test
