// Every strategy that the autotuner could choose for a kernel, forced in turn, against the same expected values.

#include <fmt/core.h>

#include <numeric>
#include <ranges>

#include "runtime/cpu/compiled_kernel.h"
#include "runtime/kernel/launch.h"
#include "tests/ir/support.h"
#include "weft/weft.h"

using namespace weft;

namespace {

/// Runs `launch` with the default strategy and with each candidate that can be reached from it, and calls
/// `check(run_count)` after each run. Returns the strategies.
std::vector<cpu::Strategy> run_every_strategy(const Launch& launch, const std::function<void(int)>& check) {
    const ir::Kernel& kernel = launch.state().variant.kernel;
    const runtime::Dispatch dispatch = launch.state().dispatch();
    const std::vector<ir::ArrayArgument> arrays = ir::get_array_arguments(*kernel.entry);
    const ir::Specialization specialization = ir::specialize_for(arrays, dispatch.arguments.data(), dispatch.grid);
    const auto is_satisfied = [&](ir::SizeGuard guard) {
        return guard.is_satisfied(dispatch.arguments.data(), dispatch.grid);
    };
    std::vector<cpu::Strategy> strategies(1);
    for (size_t index = 0; index < strategies.size(); ++index) {
        cpu::CompiledKernel compiled(cpu::compile(kernel, specialization, is_satisfied, cpu::find_cpu_target(""),
                                                  strategies[index], cpu::Output::Object),
                                     Debugging::None);
        const cpu::Strategy strategy = compiled.layout.strategy;
        if (index == 0) strategies[0] = strategy;
        for (const cpu::Strategy& candidate : compiled.layout.candidates) {
            if (!std::ranges::contains(strategies, candidate)) strategies.push_back(candidate);
        }
        CAPTURE(strategy.width, strategy.privatizes_atomics, strategy.serializes_atomics,
                strategy.uses_nontemporal_stores);
        compiled.nanoseconds_per_thread = INFINITY;
        REQUIRE_FALSE(run_compiled_kernel(compiled, arrays, {dispatch.arguments.data(), dispatch.grid, 3}));
        check(index + 1);
    }
    return strategies;
}

}  // namespace

TEST_CASE("every strategy applies every atomic update", "[cpu]") {
    const std::string statement = GENERATE("pass", "wp.atomic_add(slots, wp.atomic_add(tickets, 0, 1) % 2, 1)");
    const Device cpu;
    const Kernel kernel = compile(cpu, fmt::format(R"(
        @wp.kernel
        def k(x: wp.array2d[int], near: wp.array2d[int], far: wp.array[wp.vec2], total: wp.array[int], empty: wp.array[int],
              tickets: wp.array[int], slots: wp.array[int]):
            i, j = wp.tid()
            near[i, j] += x[i, j]
            near[i, j - 1] += 2 * x[(i * 7) % x.shape[0], j]
            far[x[i, j] * 5 + i % 5] -= wp.vec2(1.0, 2.0)
            total[0] += 1
            if i < 0:
                empty[0] += 1
            {}
    )",
                                                   statement))["k"];
    constexpr int rows = 9000, columns = 13, threads = rows * columns;
    const Array x = cpu.zeros<int>({rows, columns}), near = cpu.zeros<int>({rows, columns}), total = cpu.zeros<int>(1);
    const Array far = cpu.zeros(kernel.parameters()[2].type->element(), 20), slots = cpu.zeros<int>(2);
    x.fill(1);
    const Launch launch = kernel.bind({rows, columns}, x, near, far.slice(0, {.step = -2}), total, cpu.zeros<int>(0),
                                      cpu.zeros<int>(1), slots);
    const std::vector<cpu::Strategy> strategies = run_every_strategy(launch, [&](int run_count) {
        std::vector<float> expected(40);
        for (int n = 0; n < 5; ++n) {
            expected[2 + 4 * n] = -run_count * threads / 5.0;
            expected[3 + 4 * n] = 2 * expected[2 + 4 * n];
        }
        CHECK((near.to_vector<int>() == std::vector<int>(threads, 3 * run_count)));
        CHECK(far.to_vector<float>() == expected);
        CHECK(total.to_vector<int>()[0] == run_count * threads);
        CHECK(slots.to_vector<int>() == std::vector<int>(2, statement == "pass" ? 0 : run_count * threads / 2));
    });
    CHECK(std::ranges::contains(strategies, true, &cpu::Strategy::privatizes_atomics));
    CHECK(std::ranges::contains(strategies, false, &cpu::Strategy::privatizes_atomics));
}

TEST_CASE("every strategy updates whole composites", "[cpu]") {
    const auto [type, components] =
        GENERATE(table<std::string, int>({{"wp.vec3", 3}, {"wp.vec2d", 2}, {"wp.mat33", 9}}));
    CAPTURE(type);
    const Device cpu;
    const Module module = compile(cpu, R"(
        @wp.kernel
        def k(x: wp.array[T], anywhere: wp.array[T], in_row: wp.array2d[T]):
            i, j = wp.tid()
            if j != 4:
                anywhere[(i + j) % 2] += x[0]
                in_row[i, j % 2] += x[0]
    )",
                                  {.constants = {{"T", type}}});
    constexpr int rows = 2000;
    const Array x = cpu.zeros(module.type("T"), 1), anywhere = cpu.zeros(x.element(), 2),
                in_row = cpu.zeros(x.element(), {rows, 2});
    std::vector<double> increment(components);
    std::ranges::iota(increment, 1);
    x.assign(increment);
    const auto repeat_scaled = [&](int count, int factor) {
        std::vector<double> all(count * components);
        for (size_t n = 0; n < all.size(); ++n) all[n] = increment[n % components] * factor;
        return all;
    };
    const auto strategies = run_every_strategy(module["k"].bind({rows, 21}, x, anywhere, in_row), [&](int run_count) {
        CHECK(anywhere.to_vector<double>() == repeat_scaled(2, run_count * rows * 10));
        CHECK((in_row.to_vector<double>() == repeat_scaled(2 * rows, run_count * 10)));
    });
    CHECK(strategies.size() > 1);
}

TEST_CASE("non-temporal stores arrive at any alignment", "[cpu]") {
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(out: wp.array[wp.vec2i]):
            i = wp.tid()
            if i % 1000 != 7:
                out[i] = wp.vec2i(i, 5)
    )")["k"];
    constexpr int count = 4'000'001;
    const int first = GENERATE(0, 3);
    const Array out = cpu.zeros(kernel.parameters()[0].type->element(), first + count).slice(0, {.start = first});
    const auto strategies = run_every_strategy(kernel.bind(count, out), [&](int) {
        const auto* numbers = static_cast<const int*>(out.data());
        int mismatch_count = 0;
        for (int i = 0; i < count; i += 1 + i % 31)
            mismatch_count += i % 1000 == 7 ? numbers[2 * i] != 0 : numbers[2 * i] != i || numbers[2 * i + 1] != 5;
        CHECK(mismatch_count == 0);
        out.zero();
    });
    CHECK(std::ranges::contains(strategies, true, &cpu::Strategy::uses_nontemporal_stores));
}

TEST_CASE("every strategy gathers, and leaves divergent loops, alike", "[cpu]") {
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(table: wp.array[int], out: wp.array2d[int]):
            i, j = wp.tid()
            total = int(0)
            for n in range((i + j) % 7):
                total += table[(i * 13 + n * j) % 101]
            out[i, j] = total
    )")["k"];
    constexpr int rows = 501;
    const int columns = GENERATE(3, 37);
    std::vector<int> table(101), expected(rows * columns);
    std::ranges::iota(table, 5);
    for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < columns; ++j) {
            for (int n = 0; n < (i + j) % 7; ++n) expected[i * columns + j] += table[(i * 13 + n * j) % 101];
        }
    }
    const Array out = cpu.zeros<int>({rows, columns});
    const auto strategies = run_every_strategy(kernel.bind({rows, columns}, cpu.array(table), out), [&](int) {
        CHECK((out.to_vector<int>() == expected));
        out.zero();
    });
    CHECK(strategies.size() > 1);
}

TEST_CASE("code assumes only the relations between extents that simplify it", "[cpu]") {
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(a: wp.array[int], b: wp.array[int], factors: wp.array[int], optional: wp.array[int], other: wp.array[int]):
            i = a[wp.tid()]
            if optional:
                optional[0] = other[0]
            b[i] = a[i] * factors[wp.tid() % factors.shape[0]]
    )")["k"];
    const Array a = cpu.zeros<int>(9), one = cpu.zeros<int>(1);
    const Launch launch = kernel.bind(9, a, a.clone(), one, Value(one.type()), one);
    const runtime::Dispatch dispatch = launch.state().dispatch();
    const auto is_satisfied = [&](ir::SizeGuard guard) {
        return guard.is_satisfied(dispatch.arguments.data(), dispatch.grid);
    };
    const ir::Kernel& source = launch.state().variant.kernel;
    const cpu::Compiled compiled = cpu::compile(source, ir::get_default_specialization(*source.entry), is_satisfied,
                                                cpu::find_cpu_target(""), {}, cpu::Output::Ir);
    using enum ir::SizeGuard::Kind;
    CHECK((compiled.layout.size_guards | std::views::transform(&ir::SizeGuard::kind) |
           std::ranges::to<std::vector>()) == std::vector{IsNull, IsOne, Equals, CoversAxis});
    CHECK(compiled.code.substr(compiled.code.find("{\n")) == dedent(R"(
        {
          %0: i32 = tid<0>
          %1: ptr = element_ptr %a, %0, 4
          %i: i32 = load<0> %1
          %2: i32 = bounds_check<wraps, "'a'"> %i, %a.shape0
          %3: ptr = element_ptr %a, %2, 4
          %4: i32 = load<0> %3
          %5: i32 = load<0> %factors
          %6: i32 = mul %4, %5
          %7: ptr = element_ptr %b, %2, 4
          store<0> %7, %6
        }
    )"));
}
