#include <thread>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

using Floats = std::vector<float>;

constexpr const char* axpy = R"(
    @wp.kernel
    def k(a: float, x: wp.array[float], y: wp.array[float]):
        i = wp.tid()
        y[i] = a * x[i] + y[i]
)";

constexpr const char* bodies = R"(
    SCALE = 4.0
    @wp.struct
    class Body:
        tag: wp.uint8
        at: wp.vec2d
    @wp.struct
    class Model:
        gain: float
        weights: wp.array[float]
    @wp.kernel
    def by_body(body: Body, turn: wp.mat22d, result: wp.array[wp.vec2d]):
        result[int(body.tag)] = turn * body.at
    @wp.kernel
    def by_model(models: wp.array[Model], extra: Model, result: wp.array[float]):
        i = wp.tid()
        model = models[i]
        result[i] = model.gain * model.weights[-1] + extra.weights[i]
)";

}  // namespace

TEST_CASE("a launch takes numbers and arrays of any stride", "[launch]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel kernel = compile(device, axpy)["k"];
    const Array x = device.array<float>({1, 2, 3, 4}), y = device.zeros<float>(4);
    kernel.launch(4, 2, x, y);
    kernel.launch(2, 0.5, x.slice(0, {.step = -2}), y.slice(0, {.step = 2}));
    kernel.launch(0, 9.0F, x, y);
    CHECK(y.to_vector<float>() == Floats{4, 4, 7, 8});
    kernel.launch(4, 1, y, y);
    CHECK(y.to_vector<float>() == Floats{8, 8, 14, 16});
}

TEST_CASE("a wrong argument is named", "[launch]") {
    const Device cpu;
    const Module module = compile(cpu, axpy);
    const Kernel kernel = module["k"];
    const Array x = cpu.zeros<float>(4);
    CHECK_THROWS_WITH(module["axpy"], "no kernel is called 'axpy'; the source has 'k'");
    CHECK_THROWS_WITH(kernel.launch(4, x), "kernel 'k' takes 'a', 'x' and 'y', but was given 1 argument");
    CHECK_THROWS_WITH(kernel.launch(4, x, x, x), "argument 'a': expected float32, got array[float32]");
    CHECK_THROWS_WITH(kernel.launch(4, 1, 2.0, x), "argument 'x': expected array[float32], got float64");
    CHECK_THROWS_WITH(kernel.launch(4, 1e99, x, x), "argument 'a': float32 cannot hold 1e+99");
    CHECK_THROWS_WITH(kernel.launch(4, 1, x, x.reshaped({2, 2})),
                      "argument 'y': expected array[float32], got array2d[float32]");
    CHECK_THROWS_WITH(kernel.launch(4, 1, x, Array::fabric({x})),
                      "argument 'y': expected array[float32], got fabricarray[float32]");
    CHECK_THROWS_WITH(kernel.with({.block_dim = 2000}), "block_dim is from 1 to 1024, not 2000");
    CHECK_THROWS_WITH(kernel.with({.width = 3}), "the vector width is a power of two up to 64, not 3");
    CHECK_THROWS_WITH(kernel.with({.tiled = true}).launch({1, 1, 1, 1}, 1, x, x),
                      "a tiled launch has at most 3 extents, as its lanes add one");
    CHECK_THROWS_AS(kernel.with({.processor = "abacus"}).launch(4, 1, x, x), ArgumentError);
}

TEST_CASE("a bound launch outlives its module and arrays, and can be changed", "[launch]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array y = device.zeros<float>(3);
    const Launch launch = compile(device, axpy)["k"].bind(3, 1, device.array<float>({1, 2, 3}), y);
    launch.run();
    launch.set("a", 10);
    CHECK_THROWS_WITH(launch.set("a", y), "argument 'a': expected float32, got array[float32]");
    CHECK_THROWS_WITH(launch.set("b", 1), "kernel 'k' has no parameter 'b'; it has 'a', 'x' and 'y'");
    launch.set_grid(2);
    launch.run();
    CHECK(y.to_vector<float>() == Floats{11, 22, 3});
}

TEST_CASE("a struct's layout is the host's", "[launch]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Module module = compile(device, bodies);
    CHECK(module.kernel_names() == std::vector<std::string>{"by_body", "by_model"});
    struct Body {
        uint8_t tag;
        double x, y;
    };
    const Type type = *module["by_body"].parameters()[0].type;
    CHECK(type == module.type("Body"));
    CHECK(type.size() == sizeof(Body));
    CHECK(type.fields()[1].offset == offsetof(Body, x));

    const Array result = device.zeros<std::array<double, 2>>(2);
    module["by_body"].launch(1, Body{1, 2, 3}, std::array{0, -1, 1, 0}, result);
    expect_array(result, {0, 0, -3, 2});
    CHECK(Value(type).with("tag", 7).as<Body>().tag == 7);
    CHECK_THROWS_WITH(Value(type).with("tag", 256), "field 'tag': uint8 cannot hold 256");
    CHECK_THROWS_WITH(module["by_model"].launch(0, Value(Type::array(module.type("Model"))), Body{}, result),
                      "argument 'extra': Model holds arrays, so it needs a weft::Value, not an object of 24 bytes; "
                      "create one from its type, and set its fields with Value::with");
}

TEST_CASE("structs and arrays keep the arrays inside them alive", "[launch]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Module module = compile(device, bodies);
    const auto model = [&](float gain, const Floats& weights) {
        return Value(module.type("Model")).with("gain", gain).with("weights", device.array(weights));
    };
    const Array models = device.array_of(module.type("Model"), {model(2, {1, 2}), model(3, {5})}).clone();
    const Array result = device.zeros<float>(2);
    module["by_model"].launch(2, models, model(0, {100, 200}), result);
    CHECK(result.to_vector<float>() == Floats{104, 215});
    CHECK(models.members()[1].field("weights").array()->size() == 1);
    CHECK_THROWS_WITH(models.fill(model(1, {1})),
                      "the elements of array[Model] hold arrays, so only Device::array_of can set them");
}

TEST_CASE("every kind of array reaches a kernel", "[launch]") {
    expect(R"(
        @wp.kernel
        def k(a: wp.indexedarray(dtype=int, ndim=2), b: wp.fabricarray[int], c: wp.indexedfabricarray[int],
              rows: wp.fabricarrayarray(dtype=int), absent: wp.array[int], result: wp.array[int]):
            i = wp.tid()
            a[1, i] = b[i] + c[i]
            if not absent:
                result[i] = rows[i, 0] + rows[i].shape[0]
    )",
           2,
           {Arg("indexed(zeros(2, 3), None, [2, 0])").becomes({0, 0, 0, 22, 0, 31}), "fabric([], [1], [2])",
            "indexed(fabric([10, 20], [30]), [2, 1])", "fabric([[10, 0, 0]], [[20]])", "None", out({13, 21})});
}

TEST_CASE("a generic kernel takes its types from the arguments", "[launch]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel kernel = compile(device, R"(
        from typing import Any
        @wp.kernel
        def k(x: wp.array(dtype=Any), by: Any):
            x[wp.tid()] *= by
        wp.overload(k, [wp.array(dtype=float), float])
    )")["k"];
    const Array whole = device.array<int>({2, 3}), real = device.array<double>({0.5});
    kernel.launch(2, whole, 5);
    kernel.launch(1, real, 0.1);
    expect_array(whole, {10, 15});
    expect_array(real, {0.05}, 0);
    CHECK(!kernel.parameters()[1].type);
    CHECK(kernel.instances().at(0).parameters()[1].type == Type(Scalar::Float32));
    CHECK_THROWS_WITH(kernel.prepare(), "kernel 'k' is generic, so it needs its arguments' types first");
}

TEST_CASE("an expression becomes a value of the type that is asked for", "[evaluate]") {
    const Module module = compile(Device(), bodies, {.constants = {{"SCALE", "8.0"}}});
    const auto [type, expression, expected] = GENERATE(table<std::string, std::string, std::string>({
        {"float", "-SCALE / 16", "-0.5"},
        {"wp.uint64", "2**64 - 1", "18446744073709551615"},
        {"wp.vec2d", "wp.vec2(1.0, 2.0)", "[1. 2.]"},
        {"Body", "Body(at=[1, 2])", "Body(tag=0, at=[1. 2.])"},
        {"wp.array[wp.vec2]", "[[1, 2], wp.vec2(3.0)]", "[[1. 2.]\n [3. 3.]]"},
        {"wp.array2d[bool]", "zeros((1, 2))", "[[False False]]"},
        {"wp.array[Body]", "[Body(tag=3)]", "[Body(tag=3, at=[0. 0.])]"},
        {"", "[1, 2.5]", "[1.  2.5]"},
        {"", "array([[1, 2]], dtype=wp.vec2i)", "[[1 2]]"},
        {"int", "2**31", "int32 cannot hold 2147483648"},
        {"int", "1.0", "expected int32, got the float 1.0"},
        {"wp.vec3", "wp.vec2()", "expected vec3f, got vec2f"},
        {"wp.array[int]", "3", "expected an array, got a number"},
        {"wp.array2d[int]", "[[1, 2], [3]]", "expected a list of 2, got a list of 1"},
        {"wp.array2d[int]", "[1, 2]", "expected lists nested 2 deep, got 1"},
        {"wp.array[int]", "zeros(2, 2)", "expected array[int32], got array2d[int32]"},
        {"wp.array[int]", "zeros(-1)", "an extent is from 0 to 2147483647, not -1"},
        {"Model", "Model(weights=[True, None])", "field 'weights': expected float32, got None"},
    }));
    std::string got;
    try {
        got = to_string(module.evaluate(expression, type.empty() ? std::nullopt : std::optional(module.type(type))));
    } catch (const ArgumentError& error) {
        got = error.what();
    }
    CHECK(got == expected);
}

TEST_CASE("errors and faults arrive as data, and outlive their module", "[errors]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Array y = device.zeros<float>(4);
    std::optional<Diagnostic> said;
    try {
        module_of(device, axpy)["k"].launch(4, 1, y.slice(0, {1}), device.zeros<float>(4));
        device.synchronize();
    } catch (const KernelFault& error) {
        said = error.diagnostics().at(0);
    }
    REQUIRE(said);
    CHECK(std::tuple(said->file, said->line, said->column) == std::tuple("test.py", 4, 16));
    CHECK(said->text.starts_with("test.py:4:16: error: " + said->message + "\n"));

    const Module module = module_of(device, R"(
        @wp.kernel
        def ticket(x: wp.array[float]):
            x[1] = wp.atomic_min(x, 0, 1.0)
        @wp.kernel
        def wrong(x: wp.array[float]):
            x[0] = absent
    )");
    CHECK_THROWS_AS(module["wrong"].launch(1, y), CompileError);
    CHECK_THROWS_AS(module["ticket"].with({.deterministic = true}).launch(1, y), DeterminismError);
    CHECK_NOTHROW(module["ticket"].launch(1, y));
    CHECK_THROWS_AS(compile(device, "def ("), CompileError);
}

TEST_CASE("an endless launch can be cancelled", "[launch][threads]") {
    const Device cpu;
    const auto cancel = std::make_shared<std::atomic<bool>>(false);
    const Array flag = cpu.zeros<int>(2);
    const Launch launch = compile(cpu, R"(
        @wp.kernel
        def k(flag: wp.array[int]):
            while wp.atomic_add(flag, 0, 0) == 0:
                wp.atomic_exch(flag, 1, 1)
    )")["k"]
                              .with({.cancel = cancel})
                              .bind(100, flag);
    launch.prepare();
    const std::jthread canceller([&] {
        while (std::atomic_ref(static_cast<int*>(flag.data())[1]) == 0) std::this_thread::yield();
        *cancel = true;
    });
    CHECK_THROWS_WITH(launch.run(), "the launch of 'k' was cancelled");
}

TEST_CASE("any thread may compile and launch", "[launch][threads]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Module shared = compile(device, axpy);
    const Array x = device.array<float>(Floats(5000, 1));
    std::vector<Floats> results(4);
    {
        std::vector<std::jthread> threads;
        threads.reserve(results.size());
        for (int n = 0; n < std::ssize(results); ++n) {
            threads.emplace_back([&, n] {
                const StreamScope scope{Stream(device)};
                const Array y = device.zeros<float>(x.shape());
                for (int round = 0; round < 10; ++round) {
                    (round % 5 == 1 ? compile(device, axpy) : shared)["k"].launch(x.shape(), n, x, y);
                }
                results[n] = y.to_vector<float>();
            });
        }
    }
    for (size_t n = 0; n < results.size(); ++n) CHECK((results[n] == Floats(5000, 10.0F * n)));
}
