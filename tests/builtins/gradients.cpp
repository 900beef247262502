#include <fmt/core.h>

#include <cmath>
#include <random>

#include "tests/builtins/cases.h"
#include "weft/tangents.h"

using namespace weft::test;
namespace builtins = weft::builtins;
namespace ir = weft::ir;

namespace {

constexpr int points = 6;

bool holds_floats(const ir::Type& type) { return type.is_numeric() && ir::is_float(type.scalar()); }

std::string spelled(const ir::Type& type) {
    std::string name = type.name();
    return builtins::named_type(name) ? "wp." + name : "wp.types." + name.insert(name.rfind(' ') + 1, "wp.");
}

/// A kernel that applies one overload to the elements of its input arrays.
struct Probe {
    std::string source;
    size_t inputs = 0;
    size_t outputs = 0;
};

Probe probe_of(std::string_view name, const builtins::Signature& signature, const Instance& instance) {
    Probe probe;
    std::string parameters, before, arguments, after;
    std::vector<std::pair<std::string, ir::Type>> outputs;
    for (size_t n = 0; n < instance.arguments.size(); ++n) {
        const ir::Type& type = instance.arguments[n];
        const std::string variable = "v" + std::to_string(n);
        std::string value = variable + "_in[i]";
        if (holds_floats(type)) {
            parameters += variable + "_in: wp.array(dtype=" + spelled(type) + "), ";
            ++probe.inputs;
        } else {
            // Small, and different for each parameter: this suits axes, periods, octaves and random states.
            value = spelled(type) + "(" + std::to_string(type == ir::Type(ir::Scalar::I32) ? n - 1 : 2) + ")";
        }
        before += fmt::format("    {} = {}\n", variable, value);
        arguments += variable + ", ";
        if (n < signature.parameters.size() && signature.parameters[n].is_written())
            outputs.emplace_back(variable, type);
    }
    if (instance.result.is_numeric()) outputs.emplace_back("result", instance.result);
    for (const ir::Field& item : instance.result.fields()) outputs.emplace_back("result[" + item.name + "]", item.type);
    for (const auto& [value, type] : outputs) {
        if (!holds_floats(type)) continue;
        const std::string array = "out" + std::to_string(probe.outputs++);
        parameters += array + ": wp.array(dtype=" + spelled(type) + "), ";
        after += fmt::format("    {}[i] = {}\n", array, value);
    }
    probe.source = "@wp.kernel\ndef k(" + parameters + "):\n    i = wp.tid()\n" + before +
                   (instance.result.is(ir::Type::Kind::Void) ? "    wp." : "    result = wp.") + std::string(name) +
                   "(" + arguments + ")\n" + after;
    return probe;
}

/// On the CPU alone: adjoints are IR, and so the same on every device.
void check_probe(const Probe& probe, std::mt19937& random) {
    const weft::Device device;
    INFO(probe.source);
    const weft::Kernel kernel = module_of(device, probe.source)["k"];
    std::vector<weft::Array> arrays;
    for (const weft::Parameter& parameter : kernel.parameters()) {
        arrays.push_back(device.zeros(parameter.type->element(), points, weft::requires_grad));
    }
    const auto launch = [&] {
        kernel.bind_all(points, std::vector<weft::Argument>(arrays.begin(), arrays.end())).run();
    };
    const auto is_finite = [](const weft::Array& array) {
        return llvm::all_of(array.to_vector<double>(), [](double x) { return std::isfinite(x); });
    };
    // Both signs, unless that leaves the function's domain.
    for (const bool is_signed : {true, false}) {
        for (size_t n = 0; n < probe.inputs; ++n) {
            std::vector<double> numbers = arrays[n].to_vector<double>();
            for (double& x : numbers)
                x = (0.1 + 0.8 * random() / std::mt19937::max()) * (is_signed && random() % 2 ? -1 : 1);
            arrays[n].assign(numbers);
        }
        launch();
        if (llvm::all_of(arrays, is_finite)) break;
    }
    for (const weft::GradientComparison& comparison :
         weft::check_gradients(launch, arrays, {.samples = 32, .checks_forward_mode = true})) {
        INFO("kind " << static_cast<int>(comparison.kind) << ", array " << comparison.array << ", element "
                     << comparison.element << ", component " << comparison.component << ": gradient "
                     << comparison.gradient << ", difference " << comparison.difference);
        CHECK((comparison.agrees && std::isfinite(comparison.difference)));
    }
}

/// Checks the gradient of a float64 expression by the components of `x`, which is of `type`.
void expect_gradient(const std::string& type, const std::string& expression, const std::vector<double>& x,
                     const Numbers& expected) {
    const std::string source = R"(
        @wp.func
        def polar(a: wp.mat33d):
            u, sigma, v = wp.svd3(a)
            return u * wp.transpose(v)
        @wp.kernel
        def k(xs: wp.array[)" + type +
                               R"(], loss: wp.array[wp.float64]):
            x = xs[0]
            loss[0] = )" + expression;
    for (const weft::Device& device : weft::available_devices()) {
        INFO(expression << " on " << device.name());
        const weft::Module module = module_of(device, source);
        const weft::Array xs = device.array(module.type(type), 1, x, weft::requires_grad);
        const weft::Array loss = device.zeros<double>(1, weft::requires_grad);
        const weft::Tape tape;
        tape.record([&] { module["k"].launch(1, xs, loss); });
        tape.backward(loss);
        expect_array(xs.grad(), expected, 1e-12);
    }
}

}  // namespace

// This includes the overloads that declare no gradient, whose differences must then be zero.
TEST_CASE("every overload from floats to floats has the gradient that finite differences give") {
    std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
    int checked = 0;
    for (const builtins::BuiltinCategory& family : builtins::get_categories()) {
        for (const builtins::Builtin& builtin : family.builtins) {
            for (const builtins::Signature& signature : builtins::signatures(builtin)) {
                const std::optional<Instance> instance = instance_of(signature, ir::Scalar::F64);
                // Queries need an object; their gradients are tested with their objects.
                const auto is_object = [](const builtins::Parameter& parameter) {
                    return parameter.name == "id" || parameter.pattern.type.is(ir::Type::Kind::Struct);
                };
                if (!instance || instance->result.is(ir::Type::Kind::Struct) ||
                    llvm::any_of(signature.parameters, is_object))
                    continue;
                const Probe probe = probe_of(builtin.name, signature, *instance);
                if (probe.inputs == 0 || probe.outputs == 0) continue;
                check_probe(probe, random);
                ++checked;
            }
        }
    }
    CHECK(checked > 190);
}

TEST_CASE("gradients pass through constructors, casts and choices") {
    expect_gradient("wp.vec2d", "wp.vector(x.y, 2.0 * x.x)[1] + wp.matrix(x.y, shape=(2, 2))[1, 0]", {1, 2}, {2, 1});
    expect_gradient("wp.vec3d", "wp.transformation(x, wp.quaternion(x, x.x))[6] + wp.spatial_vector(x, -x)[4]",
                    {1, 2, 3}, {1, -1, 0});
    expect_gradient("wp.vec2d", "wp.float64(wp.vec2h(x).x + wp.float16(float(x.y)) * 3.0)", {1, 2}, {1, 3});
    expect_gradient("wp.vec2d", "wp.where(x.x > 0.0, wp.log(x.x), x.y)", {0, 2}, {0, 1});
    expect_gradient("wp.vec4d", "wp.cast(x, wp.mat22d)[1, 0]", {1, 2, 3, 4}, {0, 0, 1, 0});
}

TEST_CASE("gradients are finite at singular points") {
    expect_gradient("wp.vec2d", "wp.length(x) + wp.normalize(x).x + wp.norm_huber(x)", {0, 0}, {0, 0});
    expect_gradient("wp.quatd", "wp.normalize(x).w", {0, 0, 0, 0}, {0, 0, 0, 0});
    expect_gradient("wp.vec4d", "wp.acos(x.x) + wp.asin(x.y) + wp.acos(x.z) + wp.asin(x.w)", {1, -1, -3, 3},
                    {0, 0, 0, 0});
    expect_gradient("wp.vec3d", "wp.smoothstep(x.x, x.y, x.z) + wp.smoothstep(x.x, x.y, x.x)", {1, 1, 2}, {0, 0, 0});
    expect_gradient("wp.vec3d", "wp.clamp(x.x, x.y, x.z) + wp.min(x)", {1, 1, 1}, {2, 0, 0});
    expect_gradient("wp.vec2d", "x.x ** 3.0 + x.y ** 2.0 + wp.sinh(x.x) + wp.atan2(x.y, x.x)", {0, 0}, {1, 0});
    expect_gradient("wp.mat22d", "wp.trace(wp.inverse(x)) + wp.determinant(x)", {1, 2, 2, 4}, {4, -2, -2, 1});
    expect_gradient("wp.mat33d", "wp.trace(wp.qr3(x)[0])", std::vector<double>(9), std::vector<double>(9));
}

TEST_CASE("gradients are right at the identity, where simulations start") {
    const std::vector<double> identity = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    expect_gradient("wp.quatd", "wp.quat_slerp(wp.quat_identity(wp.float64), x, 0.25).y", {0, 0, 0, 1},
                    {0, 0.25, 0, 0});
    expect_gradient("wp.quatd", "wp.quat_to_euler(x, 0, 1, 2).z + wp.quat_to_rpy(x).x", {0, 0, 0, 1}, {2, 0, 2, 0});
    expect_gradient("wp.vec3d", "wp.quat_between_vectors(wp.vec3d(1, 0, 0), x).z", {1, 0, 0}, {0, 0.5, 0});
    expect_gradient("wp.mat33d", "wp.quat_from_matrix(x).z", identity, {0, -0.25, 0, 0.25, 0, 0, 0, 0, 0});
    expect_gradient("wp.mat33d", "polar(x)[0, 1]", identity, {0, 0.5, 0, -0.5, 0, 0, 0, 0, 0});
    expect_gradient("wp.mat33d", "wp.length_sq(wp.svd3(x)[1]) - wp.norm_l1(wp.eig3(x)[1])", identity, identity);
    expect_gradient("wp.mat33d", "wp.qr3(x)[1][0, 1]", identity, {0, 1, 0, 1, 0, 0, 0, 0, 0});
}
