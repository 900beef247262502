// Every operator, type and kind of array, under contention.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

using Doubles = std::vector<double>;

double apply(std::string_view op, double old, double value) {
    const auto a = static_cast<int64_t>(old), b = static_cast<int64_t>(value);
    if (op == "add") return old + value;
    if (op == "sub") return old - value;
    if (op == "min") return std::min(old, value);
    if (op == "max") return std::max(old, value);
    return static_cast<double>(op == "and" ? a & b : op == "or" ? a | b : a ^ b);
}

/// Small enough for every type to hold each partial result exactly.
constexpr int threads = 601, cells = 7, start = 120;
int cell_of(int thread) { return thread * thread % cells; }
int value_of(std::string_view op, int thread) {
    return op == "add" || op == "sub" ? thread % 3 == 0 : thread * 37 % 250 | 8;
}

}  // namespace

TEST_CASE("each operator updates each type, whether or not the old value is used", "[atomics]") {
    const std::string type =
        GENERATE("int32", "uint32", "int64", "uint64", "float16", "bfloat16", "float32", "float64");
    std::vector<std::string> ops{"add", "sub", "min", "max"};
    if (type.find("int") != std::string::npos) ops.insert(ops.end(), {"and", "or", "xor"});
    CAPTURE(type);

    std::string parameters, body;
    std::vector<Arg> args;
    for (const std::string& op : ops) {
        std::vector<int> values(threads);
        Doubles spread(cells, start), single(1, start);
        for (int thread = 0; thread < threads; ++thread) {
            values[thread] = value_of(op, thread);
            spread[cell_of(thread)] = apply(op, spread[cell_of(thread)], values[thread]);
            if (thread < 300) single[0] = apply(op, single[0], values[thread]);
        }
        parameters += fmt::format("{0}_in: A, {0}_deferred: A, {0}_used: A, {0}_one: A, {0}_one_used: A, ", op);
        body += fmt::format(R"(
    wp.atomic_{0}({0}_deferred, i, {0}_in[t])
    assert wp.atomic_{0}({0}_used, i, {0}_in[t]) <= T(255)
    if t < 300:
        wp.atomic_{0}({0}_one, 0, {0}_in[t])
        assert wp.atomic_{0}({0}_one_used, 0, {0}_in[t]) <= T(255))",
                            op);
        const Doubles before(cells, start);
        args.insert(args.end(), {in(values), inout(before, spread), inout(before, spread), inout({start}, single),
                                 inout({start}, single)});
    }
    expect(fmt::format("T = wp.{}\nA = wp.array[T]\n@wp.kernel\ndef k({}):\n    t = wp.tid()\n    i = t * t % {}{}\n",
                       type, parameters, cells, body),
           threads, args, {.threads = 4});
}

TEST_CASE("old values form one history", "[atomics]") {
    const Device device = GENERATE(from_range(available_devices()));
    constexpr int count = 5003;
    const Module module = compile(device, R"(
        @wp.kernel
        def k(one: wp.array[int], some: wp.array[float], last: wp.array[wp.int64], claimed: wp.array[int], old: wp.array2d[int]):
            t = wp.tid()
            old[0, t] = count - wp.atomic_sub(one, 0, 1)
            old[1, t] = int(wp.atomic_add(some, t % 3, 3.0))
            old[2, t] = int(wp.atomic_exch(last, 0, wp.int64(t + 1)))
            old[3, t] = int(wp.atomic_cas(claimed, t // 5, 0, 1) == 0)
    )",
                                  {.constants = {{"count", std::to_string(count)}}});
    const Array last = device.zeros<int64_t>(1), old = device.zeros<int>({4, count});
    module["k"]
        .with({.threads = 4})
        .launch(count, device.array<int>({count}), device.array<float>({0, 1, 2}), last, device.zeros<int>(count), old);

    std::vector<int> each(count);
    std::iota(each.begin(), each.end(), 0);
    for (const int row : {0, 1, 2}) {
        std::vector<int> seen = old.at(0, row).to_vector<int>();
        if (row == 2) seen.push_back(last.to_vector<int>()[0]);
        std::ranges::sort(seen);
        seen.resize(count);
        CHECK(seen == each);
    }
    CHECK(std::ranges::count(old.at(0, 3).to_vector<int>(), 1) == count / 5 + 1);
}

TEST_CASE("every kind of array takes atomics, on each component", "[atomics]") {
    expect(R"(
        @wp.kernel
        def k(plain: wp.array2d[wp.vec2], picked: wp.indexedarray[wp.vec2], buckets: wp.fabricarray[wp.vec2],
              both: wp.indexedfabricarray[wp.vec2]):
            t = wp.tid()
            v = wp.vec2(1.0, float(t))
            wp.atomic_max(plain, wp.uint8(t % 2), wp.int64(-1), v)
            picked[t % 3] += v
            wp.atomic_sub(buckets, t % 2, v)
            wp.atomic_add(both, 0, v)
    )",
           6,
           {Arg("zeros(2, 1)").becomes({1, 4, 1, 5}), Arg("indexed(zeros(2), [1, 0, 1])").becomes({2, 5, 4, 10}),
            Arg("fabric(zeros(0), zeros(1), zeros(0), zeros(1))").becomes({-3, -6, -3, -9}),
            Arg("indexed(fabric(zeros(1), zeros(1)), [1])").becomes({0, 0, 6, 15})});
}

TEST_CASE("min and max take NaN as missing", "[atomics]") {
    expect(R"(
        @wp.kernel
        def k(x: wp.array[float], low: wp.array[float], high: wp.array[float]):
            t = wp.tid()
            wp.atomic_min(low, 0, x[t])
            wp.atomic_min(low, 1 + t % 2, x[t])
            if wp.atomic_max(high, t % 2, x[t]) > 9.0:
                x[t] = 0.0
    )",
           4,
           {inout({NAN, -2, NAN, 3}, {NAN, -2, NAN, 3}), inout({NAN, 5, NAN}, {-2, 5, -2}), inout({1, NAN}, {1, 3})});
}

TEST_CASE("no update is lost on its way to an array of any size or layout", "[atomics]") {
    const int targets = GENERATE(1, 300, 400'000);
    const int workers = GENERATE(1, 5);
    const bool deterministic = GENERATE(false, true);
    CAPTURE(targets, workers, deterministic);
    constexpr int count = 150'001;
    const Device cpu;
    const Kernel kernel = compile(cpu, R"(
        @wp.kernel
        def k(at: wp.array[int], sums: wp.array[wp.vec3], backwards: wp.array[int]):
            t = wp.tid()
            for again in range(t % 3):
                sums[at[t]] += wp.vec3(1.0, 2.0, -1.0)
            backwards[at[t]] -= 1
    )")["k"]
                              .with({.threads = workers, .deterministic = deterministic});

    // The first half has runs of one index, and the second is random.
    std::mt19937 random(targets);
    std::vector<int> at(count), backwards(2 * targets, 7);
    std::vector<float> sums(3 * targets);
    for (int t = 0; t < count; ++t) {
        const int cell = at[t] = (t < count / 2 ? t / 100 : random()) % targets;
        for (int axis = 0; axis < 3; ++axis) sums[3 * cell + axis] += t % 3 * std::array{1, 2, -1}[axis];
        --backwards[2 * (targets - cell) - 1];
    }
    const Array got = cpu.zeros(kernel.parameters()[1].type->element(), targets), spaced = cpu.zeros<int>(2 * targets);
    spaced.fill(7);
    kernel.launch(count, cpu.array(at), got, spaced.slice(0, {.step = -2}));
    CHECK((got.to_vector<float>() == sums));
    CHECK((spaced.to_vector<int>() == backwards));
}

TEST_CASE("an element is not taken for a thread's own when threads share it", "[atomics]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel kernel = compile(device, R"(
        @wp.kernel
        def k(a: wp.array[int], b: wp.array[int]):
            t = wp.tid()
            a[t] += 1
            b[t] += 2
    )")["k"]
                              .with({.threads = 4});
    constexpr int count = 1000;
    const Array a = device.zeros<int>(count), b = device.zeros<int>(count + 1);
    kernel.launch({count, 30}, a, a);
    CHECK(a.to_vector<int>() == std::vector<int>(count, 90));

    kernel.launch(count, b.slice(0, {.start = 1}), b);
    std::vector<int> shifted(count + 1, 3);
    shifted.front() = 2;
    shifted.back() = 1;
    CHECK(b.to_vector<int>() == shifted);

    const Array repeated = device.wrap({a.data(), type_of<int>(), count, {0}});
    kernel.launch(count, repeated, b);
    CHECK(a.to_vector<int>()[0] == 90 + count);
}

TEST_CASE("a bad index inside an index array is a fault", "[atomics]") {
    CHECK(fault(R"(
        @wp.kernel
        def k(a: wp.indexedarray[float]):
            wp.atomic_add(a, wp.tid(), 1.0)
    )",
                2, {"indexed(zeros(3), [0, 3])"}) == text(R"(
        test.py:3:5: error: index 3 is out of range for the data behind 'a', which has 3 elements
            3 |     wp.atomic_add(a, wp.tid(), 1.0)
              |     ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
        note: in thread 1
    )"));
}

TEST_CASE("a remark says how each atomic is implemented", "[atomics]") {
    std::string remarks;
    const Kernel kernel = module_of(Device(), R"(
        @wp.kernel
        def k(own: wp.array[float], total: wp.array[float], bins: wp.array[int], slots: wp.array[int], seen: wp.array[int]):
            t = wp.tid()
            own[t] += 1.0
            total[0] -= 1.0
            bins[t % 9] += 1
            wp.atomic_add(seen, wp.atomic_add(slots, 0, 1), seen[0])
    )")["k"];
    for (const Diagnostic& remark : kernel.remarks()) {
        if (remark.line > 2) remarks += fmt::format("{}: {}\n", remark.line, remark.message);
    }
    CHECK(remarks == text(R"(
        5: these updates are reduced in registers first, since all lanes share the element
        4: atomic_add is a plain update: no other thread touches the element
        5: atomic_sub is deferred: it is combined with others and applied in batches
        6: atomic_add is deferred: it is combined with others and applied in batches
        7: atomic_add is a hardware atomic: line 7 uses the old value
        7: atomic_add is a hardware atomic: line 7 also reads the array
    )"));
}
