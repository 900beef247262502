// Locks, waiting and deterministic mode.

#include <random>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

TEST_CASE("a lock guards plain loads and stores", "[atomics]") {
    const int workers = GENERATE(1, 8);
    expect(R"(
        @wp.kernel
        def k(locks: wp.array[int], totals: wp.array[int]):
            i = wp.tid() % 2
            before = totals[i]
            while wp.atomic_cas(locks, i, 0, 1) != 0:
                pass
            totals[i] = totals[i] + 1 + wp.min(before, 0)
            wp.atomic_exch(locks, i, 0)
    )",
           2001, {inout({0, 0}, {0, 0}), out({1001, 1000})}, {.threads = workers, .width = 16});
}

TEST_CASE("a thread can wait for one before or after it", "[atomics]") {
    const int workers = GENERATE(1, 3);
    const Device cpu;
    const Module module = compile(cpu, R"(
        @wp.kernel
        def relay(step: int, turn: wp.array[int], order: wp.array[int]):
            t = wp.tid()
            while turn[0] != t:
                pass
            order[t] = wp.atomic_add(turn, 1, 1)
            wp.atomic_exch(turn, 0, t + step)
        @wp.kernel
        def barrier(arrived: wp.array[int], passed: wp.array[int]):
            i, j = wp.tid()
            wp.atomic_add(arrived, 0, 1)
            while wp.atomic_add(arrived, 0, 0) < 40:
                pass
            passed[0] += 1
    )");
    const Array order = cpu.zeros<int>(5), passed = cpu.zeros<int>(1);
    module["relay"].with({.threads = workers}).launch(5, 1, cpu.array<int>({0, 0}), order);
    CHECK(order.to_vector<int>() == std::vector{0, 1, 2, 3, 4});
    module["relay"].with({.threads = workers}).launch(5, -1, cpu.array<int>({4, 0}), order);
    CHECK(order.to_vector<int>() == std::vector{4, 3, 2, 1, 0});
    module["barrier"].with({.threads = workers}).launch({4, 10}, cpu.zeros<int>(1), passed);
    CHECK(passed.to_vector<int>() == std::vector{40});
}

TEST_CASE("a fault under a lock ends the threads that wait for it", "[atomics]") {
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(lock: wp.array[int]):
            while wp.atomic_cas(lock, 0, 0, 1) != 0:
                pass
            assert wp.tid() != 77
            wp.atomic_exch(lock, 0, 0)
    )")["k"];
    CHECK_THROWS_AS(kernel.with({.threads = 4}).launch(1000, cpu.zeros<int>(1)), KernelFault);
}

TEST_CASE("deterministic sums have the same bits at any number of workers", "[deterministic]") {
    const int targets = GENERATE(3, 200'000);
    constexpr int count = 120'007;
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(x: wp.array[float], sums: wp.array[float], total: wp.array[wp.vec2]):
            t = wp.tid()
            for n in range(t % 5):
                sums[(t * 7919 + n) % 1000 * 199 % sums.shape[0]] += x[t]
            total[0] -= wp.vec2(x[t], 1.0 / x[t])
    )")["k"];
    std::mt19937 random(1);
    std::vector<float> x(count);
    for (float& value : x) value = std::exp(std::uniform_real_distribution<float>(-9, 9)(random));
    const auto run = [&](int workers) {
        const Array sums = cpu.zeros<float>(targets), total = cpu.zeros(kernel.parameters()[2].type->element(), 1);
        kernel.with({.threads = workers, .deterministic = true}).launch(count, cpu.array(x), sums, total);
        return std::pair(sums.to_vector<float>(), total.to_vector<float>());
    };
    const auto first = run(2);
    for (const int workers : {1, 2, 3, 8}) CHECK((run(workers) == first));
}

TEST_CASE("deterministic slots follow thread order, then program order", "[deterministic]") {
    std::vector<int> slots;
    for (int n = 0; n < 37 * 19; ++n) slots.insert(slots.end(), {3 * n, 3 * n + 1});
    expect(R"(
        @wp.kernel
        def k(next: wp.array[int], slots: wp.array3d[int]):
            i, j = wp.tid()
            slots[i, j, 0] = wp.atomic_add(next, 0, 1)
            slots[i, j, 1] = wp.atomic_add(next, 0, 2)
    )",
           {37, 19}, {out({3 * 37 * 19}), out(slots).shaped({37, 19, 2})}, {.threads = 4, .deterministic = true});
}

TEST_CASE("deterministic sums of a row do not depend on the other rows", "[deterministic]") {
    const int column_count = GENERATE(3, 13, 128, 1000);
    constexpr int row_count = 37, sum_count = 4;
    const Device cpu;
    const Kernel kernel = module_of(cpu, R"(
        @wp.kernel
        def k(first_row: int, sums: wp.array2d[float]):
            row, column = wp.tid()
            state = wp.rand_init(first_row + row, column)
            for n in range(column % 3 + 1):
                sums[row, wp.randi(state, 0, 4)] += wp.randn(state)
            sums[row, 0] += wp.randn(state)
    )")["k"]
                              .with({.threads = 3, .deterministic = true});
    const Array batch = cpu.zeros<float>({row_count, sum_count});
    kernel.launch({row_count, column_count}, 0, batch);
    std::vector<float> separate_sums;
    for (int row = 0; row < row_count; ++row) {
        const Array single = cpu.zeros<float>({1, sum_count});
        kernel.launch({1, column_count}, row, single);
        separate_sums.append_range(single.to_vector<float>());
    }
    CHECK(batch.to_vector<float>() == separate_sums);
}

TEST_CASE("a product is rounded before an atomic adds it, however the atomic is implemented", "[atomics]") {
    // With the product contracted, the first element would be 2^-24.
    const bool is_shared = GENERATE(false, true);
    expect(std::string(R"(
        @wp.kernel
        def k(x: wp.array[float], sums: wp.array[float]):
            i = wp.tid()
            sums[)") +
               (is_shared ? "i % 2" : "i") + "] += x[i] * x[i]",
           2, {in({1 + 0x1p-12F, 2.0F}), inout({-1 - 0x1p-11F, 0.0F}, {0.0F, 4.0F}).within(0)});
}

TEST_CASE("deterministic mode rejects the value of a subtraction", "[deterministic]") {
    constexpr const char* source = R"(
        @wp.func
        def take(stock: wp.array[int]):
            return wp.atomic_sub(stock, 0, 1)
        @wp.kernel
        def k(stock: wp.array[int], left: wp.array[int]):
            left[wp.tid()] = take(stock)
        @wp.kernel
        def ignores(stock: wp.array[int]):
            take(stock)
    )";
    CHECK(diagnostics(source, {.deterministic = true}) == text(R"(
        test.py:3:12: error: deterministic mode cannot give the value that atomic_sub returns
            3 |     return wp.atomic_sub(stock, 0, 1)
              |            ^~~~~~~~~~~~~~~~~~~~~~~~~~
        help: ignore the returned value, or hand out slots with an integer atomic_add
    )"));
    CHECK_THROWS_AS(module_of(Device(), source)["k"].with({.deterministic = true}).prepare(), DeterminismError);
}
