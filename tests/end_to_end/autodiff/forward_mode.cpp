// Tangents and Hessian-vector products. The kernels of kernels.cpp and tiles.cpp are checked in forward mode too.
#include <cmath>

#include "tests/end_to_end/autodiff/gradients.h"
#include "weft/c_api.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr const char* forward_mode_source = R"(
    f = wp.float64
    @wp.kernel
    def multiply(a: wp.array[f], b: wp.array[f], out: wp.array[f]):
        i = wp.tid()
        out[i] = a[i] * b[i]
    @wp.kernel
    def add_up(x: wp.array[f], total: wp.array[f]):
        wp.atomic_add(total, 0, x[wp.tid()])
    @wp.kernel
    def find_bounds(x: wp.array[f], bounds: wp.array[f]):
        wp.atomic_min(bounds, 0, x[wp.tid()] * x[wp.tid()])
        wp.atomic_max(bounds, 1, x[wp.tid()])
    @wp.kernel
    def exponentiate(x: wp.array[f], total: wp.array[f]):
        total[0] += wp.exp(x[wp.tid()] * x[wp.tid()])
    @wp.struct
    class Rope:
        weight: f
        nodes: wp.array[f]
    @wp.kernel
    def weigh(ropes: wp.array[Rope], total: wp.array[f]):
        rope = ropes[wp.tid()]
        for j in range(rope.nodes.shape[0]):
            total[0] += rope.weight * rope.nodes[j] * rope.nodes[j]
)";

struct Fixture {
    explicit Fixture(const Device& on) : device(on), module(module_of(on, forward_mode_source)) {}

    Array make_array(const std::vector<double>& numbers) const { return device.array(numbers, requires_grad); }
    void multiply(const Array& a, const Array& b, const Array& out) const {
        module["multiply"].launch(out.size(), a, b, out);
    }

    Device device;
    Module module;
    Array x = make_array({2, 3, 4}), y = make_array({0, 0, 0}), loss = make_array({0});
};

std::string get_forward_error(std::string_view kernel_source) {
    const Differentiated run(Device(), kernel_source, 2, {in({1, 2}), in({0, 0})});
    const Tangents tangents;
    tangents.set(run["x"], run["x"]);
    try {
        tangents.propagate([&] { run.launch.run(); });
    } catch (const CompileError& error) {
        return std::to_string(error.diagnostics()[0].line) + ": " + error.diagnostics()[0].message;
    }
    return "";
}

}  // namespace

TEST_CASE("tangents in several directions follow launches, copies and fills", "[forward]") {
    const Fixture s(GENERATE(from_range(available_devices())));
    const Array x = s.device.array<double>({2, 3, 4}), y = s.device.zeros<double>(3), total = s.device.zeros<double>(1);
    const Tangents tangents(2);
    tangents.set(x, s.make_array({1, 1, 1}), 0);
    tangents.set(x.slice(0, {1, 2}), s.make_array({10}), 1);
    tangents.propagate([&] {
        s.multiply(x, x, y);
        s.multiply(y, x.clone(), x);
        y.slice(0, {2}).zero();
        s.module["add_up"].launch(3, y, total);
    });
    expect_array(x, {8, 27, 64});
    expect_array(tangents.get(x, 0), {12, 27, 48});
    expect_array(tangents.get(x, 1), {0, 270, 0});
    expect_array(tangents.get(total, 0), {10});
    expect_array(tangents.get(total, 1), {60});
}

TEST_CASE("a Hessian-vector product spans launches that work in place", "[forward]") {
    const Fixture s(GENERATE(from_range(available_devices())));
    s.x.grad().fill(7);
    const auto work = [&] {
        s.multiply(s.x.slice(0, {0, 2}), s.x.slice(0, {0, 2}), s.y.slice(0, {0, 2}));
        s.multiply(s.y, s.x, s.x);
        s.module["add_up"].launch(3, s.x, s.loss);
    };
    const std::vector<Array> products = compute_hessian_vector_product(work, s.loss, {{s.x, s.make_array({1, -1, 1})}});
    expect_array(products[0], {12, -18, 0});
    expect_array(s.loss, {35});
    expect_array(s.x.grad(), {7, 7, 7});
}

TEST_CASE("a second derivative is right where the first is zero", "[forward]") {
    const Fixture s{Device()};
    const auto work = [&] { s.module["exponentiate"].launch(3, s.y, s.loss); };
    expect_array(compute_hessian_vector_product(work, s.loss, {{s.y, s.x}})[0], {4, 6, 8});
}

TEST_CASE("the tangent of a contended minimum or maximum is that of the thread that wins", "[forward]") {
    const Fixture s(GENERATE(from_range(available_devices())));
    std::vector<double> values(2000);
    for (size_t n = 0; n < values.size(); ++n) values[n] = static_cast<double>(n * 7 % 2000 + 3);
    const Array x = s.make_array(values), bounds = s.make_array({1e9, 0});
    const Tangents tangents;
    tangents.set(x, x);
    tangents.propagate([&] { s.module["find_bounds"].launch(x.size(), x, bounds); });
    expect_array(bounds, {9, 2002});
    expect_array(tangents.get(bounds), {18, 2002});
}

TEST_CASE("arrays inside arrays have tangents", "[forward]") {
    const Fixture s(GENERATE(from_range(available_devices())));
    const Type rope = s.module.type("Rope");
    const Array ropes = s.device.array_of(rope, {Value(rope).with("weight", 2).with("nodes", s.x),
                                                 Value(rope).with("weight", 3).with("nodes", s.make_array({5, 6}))});
    const auto work = [&] { s.module["weigh"].launch(2, ropes, s.loss); };
    const Array direction = s.make_array({1, 0, -1});
    const Tangents tangents;
    tangents.set(s.x, direction);
    tangents.propagate(work);
    expect_array(tangents.get(s.loss), {-8});
    expect_array(compute_hessian_vector_product(work, s.loss, {{s.x, direction}})[0], {4, 0, -4});
}

TEST_CASE("what has no forward-mode derivative is an error at its line", "[forward]") {
    CHECK(get_forward_error(R"(
        @wp.func
        def first(a: wp.array[float]):
            return a[0]
        @wp.func_grad(first)
        def first_grad(a: wp.array[float], seed: float):
            wp.adjoint[a][0] += seed
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            out[wp.tid()] = first(x)
    )") == "9: 'first' has no forward-mode derivative");
    CHECK(get_forward_error(R"(
        @wp.func
        def spread(a: float):
            return wp.tile_full(2, a, dtype=float)
        @wp.func_grad(spread)
        def spread_grad(a: float, seed: wp.tile[float, 2]):
            wp.adjoint[a] += seed[0] + seed[1]
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            wp.tile_store(out, spread(x[0]))
    )") == "9: 'spread' has no forward-mode derivative");
    CHECK(get_forward_error(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            wp.atomic_cas(out, 0, 0.0, x[wp.tid()])
    )") == "3: cannot differentiate through atomic_cas");
    CHECK(get_forward_error(R"(
        @wp.kernel
        def k(x: wp.array[float], out: wp.array[float]):
            wp.atomic_add(out, 0, x[wp.tid()])
            wp.atomic_min(out, 0, x[wp.tid()])
    )") == "4: this atomic_min has no forward-mode derivative");
}

TEST_CASE("the C API computes a tangent and a Hessian-vector product", "[forward]") {
    struct Work {
        weft_kernel* kernel = nullptr;
        weft_array *x = nullptr, *loss = nullptr;
    } work;
    weft_module* module = nullptr;
    weft_type* type = nullptr;
    weft_array *zeros = nullptr, *direction = nullptr, *tangent = nullptr, *product = nullptr;
    weft_tangents* tangents = nullptr;
    weft_tape* tape = nullptr;
    constexpr const char* cube = "@wp.kernel\ndef k(x: wp.array[float], y: wp.array[float]):\n    y[0] = x[0] ** 3.0";
    REQUIRE(weft_compile("cpu", cube, nullptr, &module) == WEFT_OK);
    REQUIRE(weft_module_kernel(module, "k", nullptr, &work.kernel) == WEFT_OK);
    REQUIRE(weft_module_type(module, "float", &type) == WEFT_OK);
    for (weft_array** array : {&work.x, &work.loss, &direction}) {
        REQUIRE(weft_array_zeros("cpu", type, {1, {1}}, &zeros) == WEFT_OK);
        REQUIRE(weft_array_with_grad(zeros, nullptr, array) == WEFT_OK);
        weft_release(zeros);
    }
    float value = 2;
    for (const weft_array* array : {work.x, direction})
        REQUIRE(weft_array_write(array, &value, sizeof value) == WEFT_OK);
    const weft_work launch = [](void* context) {
        const Work& given = *static_cast<Work*>(context);
        const std::array arguments{weft_array_argument(given.x), weft_array_argument(given.loss)};
        return weft_kernel_launch(given.kernel, {1, {1}}, arguments.data(), arguments.size());
    };
    REQUIRE(weft_tangents_create(1, &tangents) == WEFT_OK);
    REQUIRE(weft_tangents_set(tangents, work.x, direction, 0) == WEFT_OK);
    REQUIRE(weft_tape_create(&tape) == WEFT_OK);
    REQUIRE(weft_tape_begin(tape) == WEFT_OK);
    CHECK(weft_tangents_propagate(tangents, launch, &work) == WEFT_OK);
    weft_tape_end();
    REQUIRE(weft_tangents_get(tangents, work.loss, 0, &tangent) == WEFT_OK);
    CHECK((weft_array_read(tangent, &value, sizeof value) == WEFT_OK && value == 24));
    CHECK(weft_tape_backward(tape, tangent) == WEFT_OK);
    REQUIRE(weft_array_grad(work.x, &product) == WEFT_OK);
    CHECK((weft_array_read(product, &value, sizeof value) == WEFT_OK && value == 24));
    for (void* object : std::initializer_list<void*>{product, tangent, tape, tangents, direction, work.loss, work.x,
                                                     type, work.kernel, module})
        weft_release(object);
}

TEST_CASE("tangents reject invalid arguments", "[forward]") {
    const Fixture s{Device()};
    const Tangents tangents;
    CHECK(get_argument_error([] { Tangents(0); }) == "invalid direction count 0; expected 1 to 64");
    CHECK(get_argument_error([&] { tangents.get(s.x, 1); }) == "invalid direction 1; expected 0 to 0");
    CHECK(get_argument_error([&] { tangents.get(s.device.zeros<int>(1)); }) ==
          "array[int32] holds no floats, so it has no tangent");
    CHECK(get_argument_error([&] { tangents.set(s.x, s.loss); }) ==
          "array[float64] of shape (1,) cannot be the tangent of array[float64] of shape (3,)");
    CHECK(get_argument_error([&] { tangents.propagate([&] { tangents.propagate([] {}); }); }) ==
          "this thread is propagating tangents already, and scopes do not nest");
    CHECK(get_argument_error([&] { tangents.propagate([] { Tape().backward(); }); }) ==
          "a backward pass cannot propagate tangents; record the propagation on a tape for second derivatives");
}
