// What only a GPU does with a kernel: slices, combined and ordered atomics, and faults and prints that arrive later.
#include <dlfcn.h>

#include <cmath>
#include <numeric>
#include <random>

#include "tests/cuda/gpus.h"

namespace weft::test {
namespace {

std::vector<int> random_below(int limit, size_t count) {
    std::mt19937 random(limit);
    std::vector<int> numbers(count);
    for (int& number : numbers) number = static_cast<int>(random() % limit);
    return numbers;
}

std::string last_remark(const Kernel& kernel) { return kernel.remarks().back().message; }

TEST_CASE("every thread of a grid runs once, whatever the blocks and slices") {
    std::vector<int> expected(3 * 7 * 1 * 67);
    std::iota(expected.begin(), expected.end(), 1);
    const int block_dim = GENERATE(1, 50, 1024);
    expect(R"(
        @wp.kernel
        def k(x: wp.array4d[int]):
            a, b, c, d = wp.tid()
            x[a, b, c, d] = x[a, b, c, d] + ((a * 7 + b) + c) * 67 + d + 1
    )",
           {3, 7, 1, 67}, {out(expected).shaped({3, 7, 1, 67})}, {.block_dim = block_dim});
}

TEST_CASE("a kernel that cannot observe its blocks gets their size from its occupancy and its grid") {
    const auto [threads, requested, expected] = GENERATE(std::tuple(5000, 256, 128u), std::tuple(600, 256, 64u),
                                                         std::tuple(10, 256, 32u), std::tuple(5000, 512, 512u));
    const Device gpu = gpus()[0];
    const Array x = gpu.zeros<int>(threads);
    module_of(gpu, "@wp.kernel\ndef k(x: wp.array[int]):\n    x[wp.tid()] = wp.block_dim()")["k"]
        .with({.block_dim = requested})
        .launch(threads, x);
    expect_array(x, std::vector(threads, requested));
    if (void* const get_block_dim = dlsym(RTLD_DEFAULT, "emulator_get_last_block_dim"))
        CHECK(reinterpret_cast<unsigned (*)()>(get_block_dim)() == expected);
}

TEST_CASE("a grid of more than 2^32 threads runs whole", "[.real]") {
    const Device gpu = gpus()[0];
    const Array sums = gpu.zeros<int64_t>(2);
    module_of(gpu, R"(
        @wp.kernel
        def k(sums: wp.array[wp.int64]):
            i, j = wp.tid()
            sums[0] += wp.int64(i)
            sums[1] += wp.int64(j)
    )")["k"]
        .launch({70'001, 70'003}, sums);
    expect_array(sums, {70'003LL * 70'001 * 70'000 / 2, 70'001LL * 70'003 * 70'002 / 2});
}

TEST_CASE("queued atomics agree with the CPU's in registers, shared memory and warps") {
    constexpr std::string_view source = R"(
        @wp.kernel
        def k(at: wp.array[int], counts: wp.array[int], forces: wp.array[wp.vec3], least: wp.array[wp.float64],
              bits: wp.array[wp.uint64], total: wp.array[wp.vec2i], most: wp.array[float]):
            t = wp.tid()
            i = at[t]
            counts[i] += 1
            if t % 3 != 0:
                forces[i] -= wp.vec3(1.0, float(t % 5), 0.0)
                wp.atomic_max(most, 0, float(-t))
            for n in range(t % 4):
                wp.atomic_min(least, i, wp.float64(n - t))
                total[1] += wp.vec2i(1, n)
            wp.atomic_xor(bits, i, wp.uint64(t) << wp.uint64(30))
    )";
    const int targets = GENERATE(1, 37, 20'000), block_dim = GENERATE(48, 256), threads = 5003;
    std::vector<int> at = random_below(std::min(targets, 300), threads);
    for (int& index : at) index *= std::max(targets / 300, 1);
    const auto results = [&](const Device& device) {
        // The views leave gaps, which must stay as they are.
        const Array counts = device.zeros<int>(2 * targets),
                    forces = device.zeros(Type::vector(Scalar::Float32, 3), targets);
        const Array least = device.zeros<double>(targets), bits = device.zeros<uint64_t>(targets);
        const Array total = device.zeros(Type::vector(Scalar::Int32, 2), 2), most = device.array<float>({NAN});
        module_of(device, source)["k"]
            .with({.block_dim = block_dim})
            .launch(threads, device.array(at), counts.slice(0, {.step = -2}), forces, least, bits, total, most);
        std::vector<std::vector<double>> all;
        for (const Array& array : {counts, forces, least, bits, total, most}) all.push_back(array.to_vector<double>());
        return all;
    };
    const auto expected = results(Device());
    for (const Device& gpu : gpus()) CHECK((results(gpu) == expected));
}

TEST_CASE("atomics reach a thread's own memory through a pointer that may lead anywhere") {
    expect(R"(
        @wp.kernel
        def k(shared: wp.array[int], seen: wp.array[int]):
            t = wp.tid()
            own = wp.zeros(shape=1, dtype=int)
            chosen = wp.array(ptr=wp.where(t % 2 == 0, own.ptr, shared.ptr), shape=1, dtype=int)
            wp.atomic_add(chosen, 0, 5)
            seen[t] = own[0]
    )",
           4, {out({10}), out({5, 0, 5, 0})});
}

TEST_CASE("a thread can wait for a later block by plain loads") {
    for (const Device& gpu : gpus()) {
        const Array flag = gpu.zeros<int>(1), seen = gpu.zeros<int>(1);
        module_of(gpu, R"(
            @wp.kernel
            def k(flag: wp.array[int], seen: wp.array[int]):
                if wp.tid() == 159:
                    wp.atomic_exch(flag, 0, 7)
                if wp.tid() == 0:
                    while flag[0] == 0:
                        pass
                    seen[0] = flag[0]
        )")["k"]
            .with({.block_dim = 32})
            .launch(160, flag, seen);
        expect_array(seen, {7});
    }
}

TEMPLATE_TEST_CASE("deterministic sums have the same bits every time, and lose almost nothing", "", float, double) {
    const int targets = GENERATE(3, 3000), threads = 9000;
    std::mt19937 random(targets);
    std::vector<TestType> terms(threads);
    for (TestType& term : terms)
        term = std::ldexp(std::normal_distribution<TestType>()(random), static_cast<int>(random() % 200) - 140);
    terms[1] = std::numeric_limits<TestType>::denorm_min();
    const std::vector<int> at = random_below(targets, threads);
    std::vector<long double> exact(targets, 0), largest(targets, 0);
    for (int t = 0; t < threads; ++t) {
        exact[at[t]] += terms[t];
        largest[at[t]] = std::max<long double>(largest[at[t]], std::abs(terms[t]));
    }
    for (const Device& gpu : gpus()) {
        const Kernel kernel = module_of(gpu, R"(
            from typing import Any
            @wp.kernel
            def k(at: wp.array[int], terms: wp.array[Any], sums: wp.array[Any], total: wp.array[Any]):
                t = wp.tid()
                sums[at[t]] += terms[t]
                total[0] -= terms[t]
        )")["k"]
                                  .with({.deterministic = true});
        const auto run = [&] {
            const Array sums = gpu.zeros<TestType>(targets), total = gpu.zeros<TestType>(1);
            kernel.launch(threads, gpu.array(at), gpu.array(terms), sums, total);
            return std::pair(sums.to_vector<TestType>(), total.to_vector<TestType>());
        };
        const auto first = run();
        for (int again = 0; again < 3; ++again) CHECK((run() == first));
        long double worst = 0;
        for (int n = 0; n < targets; ++n) {
            const long double scale = std::max(largest[n], std::abs(exact[n]));
            if (scale > 0) worst = std::max(worst, std::abs(first.first[n] - exact[n]) / scale);
        }
        CHECK(worst < 4 * std::numeric_limits<TestType>::epsilon());
        CHECK(-first.second[0] ==
              Approx(static_cast<double>(std::accumulate(exact.begin(), exact.end(), 0.0L))).epsilon(1e-4));
    }
}

TEST_CASE("deterministic sums keep infinities and NaN") {
    expect(R"(
        @wp.kernel
        def k(terms: wp.array[float], sums: wp.array[float]):
            sums[wp.tid() // 2] += terms[wp.tid()]
    )",
           8, {in({INFINITY, 1, INFINITY, -INFINITY, NAN, 2, -0.0, 0}), inout({0, 0, 0, 5}, {INFINITY, NAN, NAN, 5})},
           {.deterministic = true});
}

TEST_CASE("deterministic slots follow the threads, with blocks in turn or threads in turn") {
    const auto [second, remark] =
        GENERATE(std::pair("pass", "blocks update the counter in order, by a chained scan"),
                 std::pair("wp.atomic_add(counters, which[t], 0)",
                           "the threads run one after another, since the order of their atomics matters"));
    const std::string source = std::string(R"(
        @wp.kernel
        def k(which: wp.array[int], counters: wp.array[int], slots: wp.array[int], total: wp.array[float]):
            t = wp.tid()
            total[0] += 1.0
            if which[t] == 0:
                slots[t] = wp.atomic_add(counters, 0, 1)
            elif which[t] < 4:
                slots[t] = wp.atomic_add(counters, which[t], t)
            )") + second;
    const std::vector<int> which = random_below(5, 3001);
    std::vector<int> counters(5), slots(which.size());
    for (int t = 0; t < std::ssize(which); ++t) {
        if (which[t] < 4) slots[t] = std::exchange(counters[which[t]], counters[which[t]] + (which[t] == 0 ? 1 : t));
    }
    expect(source, which.size(), {in(which), out(counters), out(slots), out({3001})},
           {.deterministic = true, .block_dim = 100});
    CHECK(last_remark(module_of(gpus()[0], source)["k"].with({.deterministic = true})) == remark);
}

TEST_CASE("a fault strands no barrier, lock or turn, and leaves the GPU usable") {
    const auto [statements, deterministic] = GENERATE(
        std::pair("a[t % 2] += b[t]", false), std::pair("b[t] = wp.atomic_add(a, 0, b[t])", true),
        std::pair("while wp.atomic_cas(a, 0, 0, 1) != 0: pass\n    b[t] = 1\n    wp.atomic_exch(a, 0, 0)", false));
    for (const Device& gpu : gpus()) {
        const std::string head = "@wp.kernel\ndef k(a: wp.array[int], b: wp.array[int]):\n    t = wp.tid()\n    ";
        const Kernel kernel =
            module_of(gpu, head + statements)["k"].with({.deterministic = deterministic, .block_dim = 32});
        const Array b = gpu.zeros<int>(96);
        kernel.launch(200, gpu.zeros<int>(2), b);
        CHECK(fault_on(gpu).find("is out of range for 'b'") != std::string::npos);
        kernel.launch(96, gpu.zeros<int>(2), b);
        CHECK(fault_on(gpu).empty());
    }
}

TEST_CASE("of many faults, the first launch's lowest thread is reported, even after its module is gone") {
    for (const Device& gpu : gpus()) {
        {
            const Kernel kernel = module_of(gpu, R"(
                @wp.kernel
                def k(x: wp.array[int], start: int):
                    i, j = wp.tid()
                    if i * 70 + j >= start:
                        x[wp.int64(-j) - wp.int64(5000000000)] = 1
            )")["k"];
            for (const int start : {1503, 0}) kernel.launch({40, 70}, gpu.zeros<int>(2), start);
        }
        CHECK(fault_on(gpu) == "index -5000000033 is out of range for 'x', which has 2 elements, in thread (21, 33)");
        CHECK(fault_on(gpu).empty());
    }
}

TEST_CASE("checks are left out only while the arrays cover the grid, however often that changes") {
    const Device gpu = gpus()[0];
    const Kernel kernel = module_of(gpu, R"(
        @wp.kernel
        def k(a: wp.array[int], b: wp.array[int], c: wp.array[int]):
            i = wp.tid()
            a[i] = b[i] + c[i - 1]
    )")["k"];
    for (int shorter = 0; shorter < 8; ++shorter) {
        const auto array = [&](int bit) { return gpu.zeros<int>(shorter >> bit & 1 ? 2 : 4); };
        kernel.launch(4, array(0), array(1), array(2));
        CHECK(fault_on(gpu).empty() == (shorter == 0));
    }
}

TEST_CASE("prints come in the order of launches, then of threads") {
    for (const Device& gpu : gpus()) {
        std::string said, expected;
        const Kernel kernel = module_of(gpu, R"(
            @wp.kernel
            def k(round: int):
                t = wp.tid()
                for n in range(t % 3):
                    wp.printf("%d:%03d.%lld %5.1f%% ", round, t, wp.int64(-n), 0.5)
        )")["k"]
                                  .with({.block_dim = 32, .output = [&](std::string_view piece) { said += piece; }});
        for (const int round : {1, 2}) {
            kernel.launch(300, round);
            for (int t = 0; t < 300; ++t) {
                for (int n = 0; n < t % 3; ++n) {
                    expected += std::to_string(round) + ":" + std::to_string(1000 + t).substr(1) + "." +
                                std::to_string(-n) + "   0.5% ";
                }
            }
        }
        gpu.synchronize();
        CHECK(said == expected);
    }
}

TEST_CASE("output past the limit is cut short, and says so") {
    const Device gpu = gpus()[0];
    std::string said;
    const Kernel kernel = module_of(gpu, R"(
        @wp.kernel
        def k(count: int):
            for n in range(count):
                wp.printf(".")
    )")["k"]
                              .with({.output = [&](std::string_view piece) { said += piece; }});
    kernel.launch(1, 2'100'000);
    gpu.synchronize();
    CHECK(said.substr(2 << 20) == "\n[output is cut short: the GPU holds 32 MiB of it between synchronisations]\n");
    said.clear();
    kernel.launch(1, 3);
    gpu.synchronize();
    CHECK(said == "...");
}

}  // namespace
}  // namespace weft::test
