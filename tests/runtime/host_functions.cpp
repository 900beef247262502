#include <atomic>

#include "tests/support/kernels.h"
#include "weft/c_api.h"

using namespace weft;
using namespace weft::test;

namespace {

constexpr const char* host_function_source = R"(
    @wp.struct
    class Hit:
        found: bool
        depth: wp.float64
    @wp.func_native("")
    def probe(at: wp.vec2, is_enabled: bool) -> Hit: ...
    @wp.func_native("")
    def count(): ...
    @wp.func_native("")
    def first(values: wp.array[float]) -> float: ...
    @wp.kernel
    def k(out: wp.array[wp.float64]):
        i = wp.tid()
        if i % 3 != 0:
            count()
            hit = probe(wp.vec2(float(i), 2.0), i % 2 == 0)
            out[i] = hit.depth if hit.found else wp.float64(-1.0)
    @wp.kernel
    def with_array(out: wp.array[float]):
        out[0] = first(out)
)";

struct Hit {
    bool found;
    double depth;
};

Hit probe(const std::array<float, 2>& at, bool is_enabled) { return {is_enabled, at[0] * at[1]}; }

Module with_probe(HostFunction function) {
    return compile(Device(), host_function_source,
                   {.host_functions = {{"probe", std::move(function)}, {"count", [] {}}}});
}

}  // namespace

TEST_CASE("each thread that calls a host function calls it once", "[host]") {
    const LaunchOptions options =
        GENERATE(LaunchOptions{}, LaunchOptions{.width = 1}, LaunchOptions{.processor = "x86-64-v2"});
    std::atomic<int> calls = 0;
    const Module module =
        compile(Device(), host_function_source, {.host_functions = {{"probe", probe}, {"count", [&] { ++calls; }}}});
    const Array out = Device().zeros<double>(3000);
    module["k"].with(options).launch(3000, out);
    std::vector<double> expected(3000);
    for (int i = 0; i < 3000; ++i) expected[i] = i % 3 == 0 ? 0 : i % 2 == 0 ? 2 * i : -1;
    CHECK(out.to_vector<double>() == expected);
    CHECK(calls == 2000);
}

TEST_CASE("a host function's exception comes out of the launch", "[host]") {
    const Module module = with_probe([](std::array<float, 2> at, bool is_enabled) {
        return at[0] < 100 ? probe(at, is_enabled) : throw std::out_of_range("off the map");
    });
    const Array out = Device().zeros<double>(3000);
    CHECK_THROWS_AS(module["k"].launch(3000, out), std::out_of_range);
    CHECK_NOTHROW(module["k"].launch(100, out));
}

TEST_CASE("a host function must have the declared types", "[host]") {
    CHECK_THROWS_WITH(with_probe([](std::array<float, 2>) { return Hit{}; })["k"].prepare(),
                      "host function 'probe': its number of parameters is 1, but the source declares 2");
    CHECK_THROWS_WITH(with_probe([](std::array<double, 2>, bool) { return Hit{}; })["k"].prepare(),
                      "host function 'probe': parameter 'at': expected vec2f, got float64");
    CHECK_THROWS_WITH(with_probe([](std::array<float, 2>, bool) {})["k"].prepare(),
                      "host function 'probe': it returns nothing, but the source declares Hit");
    CHECK_THROWS_AS(with_probe([](std::array<float, 2>, bool) { return 1.0; })["k"].prepare(), ArgumentError);
    CHECK_THROWS_WITH(compile(Device(), host_function_source,
                              {.host_functions = {{"first", [](void*) { return 1.0F; }}}})["with_array"]
                          .prepare(),
                      "host function 'first': it cannot take or return arrays");
    CHECK_THROWS_AS(compile(Device(), host_function_source)["k"].prepare(), CompileError);
    CHECK_THROWS_AS(with_probe(probe)["k"].listing(Listing::Cuda), CompileError);
}

TEST_CASE("the C interface takes host functions", "[host][c]") {
    int total = 0;
    const auto add = [](void* sum, const void* const* arguments, void*) {
        *static_cast<int*>(sum) += *static_cast<const int*>(arguments[0]);
    };
    const weft_host_function functions[] = {{"tally", add, &total}, {}};
    const weft_module_options options{.host_functions = functions};
    const weft_launch_options one_worker{.threads = 1};
    weft_module* module = nullptr;
    weft_kernel* kernel = nullptr;
    REQUIRE(weft_compile("cpu",
                         "@wp.func_native('')\ndef tally(n: int): ...\n@wp.kernel\ndef k():\n    tally(wp.tid())",
                         &options, &module) == WEFT_OK);
    REQUIRE(weft_module_kernel(module, "k", &one_worker, &kernel) == WEFT_OK);
    CHECK(weft_kernel_launch(kernel, {1, {5}}, nullptr, 0) == WEFT_OK);
    CHECK(total == 10);
    weft_release(kernel);
    weft_release(module);
}
