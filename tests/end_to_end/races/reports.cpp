#include "tests/support/kernels.h"

using namespace weft;
using namespace weft::test;

namespace {

std::string get_fault(const std::function<void()>& work) {
    try {
        work();
    } catch (const KernelFault& fault) {
        return fault.what();
    }
    return "";
}

/// Returns the text of the races in `k`, whose arguments are the expressions `args`. By default one worker runs the
/// threads in order, which makes that text repeatable.
std::string find_races(std::string_view source, const Shape& grid, const std::vector<Arg>& args,
                       LaunchOptions options = {.threads = 1, .width = 1}) {
    options.check_races = true;
    const Module module = module_of(Device(), source);
    const Kernel kernel = module["k"].with(options);
    const std::vector<Value> values = make_arguments(module, kernel, args);
    return get_fault([&] { kernel.bind_all(grid, std::vector<Argument>(values.begin(), values.end())).run(); });
}

/// The first line of `find_races`.
std::string find_first_race(std::string_view source, const Shape& grid, const std::vector<Arg>& args,
                            const LaunchOptions& options = {.threads = 1, .width = 1}) {
    const std::string races = find_races(source, grid, args, options);
    return races.substr(0, races.find('\n'));
}

constexpr const char* shift = R"(
    @wp.kernel
    def k(x: wp.array[float], y: wp.array[float]):
        i = wp.tid()
        v = x[i + 1]
        y[i] = v
)";

}  // namespace

TEST_CASE("a race between aliased arguments names both", "[races]") {
    const Device cpu;
    const Kernel kernel = module_of(cpu, shift)["k"].with({.threads = 1, .width = 1, .check_races = true});
    const Array x = cpu.array<float>({1, 2, 3, 4}), y = cpu.zeros<float>(3);
    kernel.launch(3, x, y);
    CHECK(y.to_vector<float>() == std::vector<float>{2, 3, 4});
    CHECK_THROWS_WITH(kernel.launch(3, x, x), text(R"(
        test.py:5:5: error: data race: thread 1 writes 'y[1]'
            5 |     y[i] = v
              |     ^~~~
        test.py:4:9: note: thread 0 reads it here, as 'x[1]'
            4 |     v = x[i + 1]
              |         ^~~~~~~~
        note: in kernel 'k'
    )"));
    CHECK(x.to_vector<float>() == std::vector<float>{2, 3, 4, 4});
    CHECK(get_fault([&] { kernel.launch(3, x, x.slice(0, {.step = -1})); }).contains("here, as 'y[0]'"));
}

TEST_CASE("on_race receives each race once, and the launch succeeds", "[races]") {
    const Device cpu;
    std::vector<int> lines;
    const auto on_race = [&](const Diagnostic& race) { lines.push_back(race.line + race.notes[0].line); };
    const Kernel kernel = module_of(cpu, shift)["k"].with({.check_races = true, .on_race = on_race});
    const Array x = cpu.zeros<float>(1000);
    const Graph graph(cpu, [&] { kernel.launch(999, x, x); });
    graph.launch();
    graph.launch();
    CHECK(lines == std::vector{4 + 5});
}

TEST_CASE("races are checked only on the CPU", "[races]") {
    for (const Device& device : available_devices()) {
        if (device.is_cpu()) continue;
        CHECK_THROWS_WITH(module_of(device, shift)["k"].with({.check_races = true}),
                          "races can be checked only on the CPU, but the device is " + device.name());
    }
}

TEST_CASE("fields, components and bytes are separate locations", "[races]") {
    constexpr const char* source = R"(
        @wp.struct
        class Body:
            is_active: bool
            is_asleep: bool
            inertia: wp.mat22
        @wp.struct
        class Model:
            bodies: wp.array2d[Body]
        @wp.kernel
        def k(model: Model, column: int):
            i, j = wp.tid()
            if j == 0:
                model.bodies[i, 1].is_active = True
                model.bodies[i, 1].inertia[1, 0] = 1.0
            else:
                model.bodies[i, 1].is_asleep = False
                model.bodies[i, 1].inertia[1, column] = 2.0
    )";
    CHECK(find_races(source, {2, 2}, {"Model(zeros(2, 2))", 1}).empty());
    CHECK(find_first_race(source, {2, 2}, {"Model(zeros(2, 2))", 0}) ==
          "test.py:17:9: error: data race: thread (0, 1) writes 'model.bodies[0, 1].inertia[1, 0]'");
}

TEST_CASE("indexed and fabric arrays, and functions, are checked", "[races]") {
    constexpr const char* source = R"(
        @wp.func
        def put(values: wp.fabricarray[int], index: int, value: int):
            values[index] = value
        @wp.kernel
        def k(picked: wp.indexedarray[int], buckets: wp.fabricarray[int], limit: int):
            i = wp.tid()
            picked[i] = i
            put(buckets, wp.min(i, limit), i)
    )";
    constexpr const char* buckets = "fabric([0], [0, 0])";
    CHECK(find_races(source, 3, {"indexed(zeros(9), [7, 2, 5])", buckets, 2}).empty());
    CHECK(find_first_race(source, 3, {"indexed(zeros(9), [7, 2, 7])", buckets, 2}) ==
          "test.py:7:5: error: data race: thread 2 writes 'picked.data[7]'");
    CHECK(find_first_race(source, 3, {"indexed(zeros(9), [7, 2, 5])", buckets, 1}) ==
          "test.py:3:5: error: data race: thread 2 writes 'buckets[1]'");
}

TEST_CASE("an array behind a pointer is named as in the source, and local memory is private", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(x: wp.array[int], divisor: int):
            i = wp.tid()
            local = wp.zeros(shape=2, dtype=int)
            own = wp.array(ptr=local.ptr + wp.uint64(4 * (i % 2)), shape=(1,), dtype=int)
            own[0] = i
            shared = wp.array(ptr=x.ptr + wp.uint64(4 * divisor), shape=(2, 4), dtype=int)
            shared[1, i // divisor] = local[i % 2]
    )";
    CHECK(find_races(source, 4, {"zeros(10)", 1}).empty());
    CHECK(find_first_race(source, 4, {"zeros(10)", 2}) ==
          "test.py:8:5: error: data race: thread 1 writes 'shared[..., 0]'");
}

TEST_CASE("equal stores and atomics do not race, but a read beside an atomic does", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(flag: wp.array[int], total: wp.array[int], out: wp.array[int], read_index: int):
            i = wp.tid()
            flag[0] = 1
            total[0] += i
            out[i] = total[read_index]
    )";
    CHECK(find_races(source, 500, {"zeros(1)", "zeros(2)", "zeros(500)", 1}, {}).empty());
    CHECK(find_first_race(source, 500, {"zeros(1)", "zeros(2)", "zeros(500)", 0}) ==
          "test.py:5:5: error: data race: thread 1 atomically updates 'total[0]'");
}

TEST_CASE("threads that store one value may read it back", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(depths: wp.array[int], parents: wp.array[int], skipping_thread: int):
            i = wp.tid()
            if i != skipping_thread:
                depths[0] = 7
            depths[1 + i] = depths[parents[i]] + 1
    )";
    CHECK(find_races(source, 100, {"zeros(101)", "zeros(100)", -1}, {}).empty());
    CHECK(find_first_race(source, 100, {"zeros(101)", "zeros(100)", 2}) ==
          "test.py:6:21: error: data race: thread 2 reads 'depths[0]'");
}

TEST_CASE("a lock orders the threads that take the same lock", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(locks: wp.array[int], total: wp.array[int], lock_count: int):
            i = wp.tid()
            while wp.atomic_cas(locks, i % lock_count, 0, 1) != 0:
                pass
            total[0] = total[0] * 3 + i
            wp.atomic_exch(locks, i % lock_count, 0)
    )";
    CHECK(find_races(source, 20000, {"zeros(2)", "zeros(1)", 1}, {}).empty());
    CHECK(find_first_race(source, 4, {"zeros(2)", "zeros(1)", 2}) ==
          "test.py:6:16: error: data race: thread 1 reads 'total[0]'");
}

TEST_CASE("a counter orders the last thread to arrive after the others", "[races]") {
    constexpr const char* tree = R"(
        @wp.kernel
        def k(sums: wp.array[int], arrivals: wp.array[int], leaf_count: int, awaited: int):
            node = leaf_count + wp.tid()
            sums[node] = node
            while node > 1:
                node = node // 2
                if wp.atomic_add(arrivals, node, 1) != awaited:
                    break
                sums[node] = sums[2 * node] + sums[2 * node + 1]
    )";
    CHECK(find_races(tree, 4096, {"zeros(8192)", "zeros(4096)", 4096, 1}, {}).empty());
    CHECK(find_first_race(tree, 4, {"zeros(8)", "zeros(4)", 4, 0}) ==
          "test.py:4:5: error: data race: thread 1 writes 'sums[5]'");
}

TEST_CASE("a polled flag orders the threads", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(flags: wp.array[int], values: wp.array[int]):
            i = wp.tid()
            if i > 0:
                while flags[i - 1] == 0:
                    pass
            values[i + 1] = values[i] + values[i // 2] + 1
            flags[i] = 1
    )";
    CHECK(find_races(source, 300, {"zeros(300)", "zeros(301)"}, {}).empty());
}

TEST_CASE("a barrier orders the lanes of one block", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(x: wp.array[int], out: wp.array[int], has_barrier: bool, distance: int):
            i = wp.tid()
            x[i] = i
            if has_barrier:
                wp.block_sync()
            out[i] = x[i ^ distance]
    )";
    const LaunchOptions options{.threads = 1, .block_dim = 32, .width = 1};
    CHECK(find_races(source, 64, {"zeros(64)", "zeros(64)", true, 31}, options).empty());
    CHECK(find_first_race(source, 64, {"zeros(64)", "zeros(64)", false, 31}, options) ==
          "test.py:7:14: error: data race: thread 0 reads 'x[31]'");
    CHECK(find_first_race(source, 64, {"zeros(64)", "zeros(64)", true, 32}, options) ==
          "test.py:4:5: error: data race: thread 32 writes 'x[32]'");
}

TEST_CASE("a tile operation races only with other blocks", "[races]") {
    constexpr const char* source = R"(
        @wp.kernel
        def k(x: wp.array[float], step: int):
            block, lane = wp.tid()
            x[block * 32 + lane] = float(lane)
            t = wp.tile_load(x, shape=32, offset=block * 32)
            wp.tile_store(x, t * 2.0, offset=block * step)
            x[block * 32 + 31 - lane] = 1.0
    )";
    const LaunchOptions options{.threads = 1, .tiled = true, .block_dim = 32};
    CHECK(find_races(source, 2, {"zeros(64)", 32}, options).empty());
    CHECK(find_first_race(source, 2, {"zeros(64)", 31}, options) ==
          "test.py:6:5: error: data race: the block of thread (1, 0) writes 'x[31]'");
}

TEST_CASE("a tape's kernels are checked, and keep their gradients", "[races]") {
    const Device cpu;
    const Kernel kernel = module_of(cpu, R"(
        @wp.kernel
        def k(x: wp.array[float], order: wp.array[int], y: wp.array[float]):
            i = wp.tid()
            v = x[i]
            for _ in range(order[i]):
                v = v * x[i]
            y[order[i]] = v
    )")["k"]
                              .with({.threads = 1, .check_races = true});
    const Array x = cpu.array<float>({2, 3, 4}, requires_grad), y = cpu.zeros<float>(3, requires_grad);
    const Tape tape;
    tape.record([&] { kernel.launch(3, x, cpu.array<int>({2, 0, 1}), y); });
    tape.backward({{y, cpu.array<float>({1, 1, 1})}});
    expect_array(x.grad(), {12, 1, 8});
    const auto race = [&] { kernel.launch(3, x, cpu.array<int>({2, 0, 2}), y); };
    CHECK(get_fault([&] { Tape().record(race); }).contains("data race: thread 2 writes 'y[2]'"));
}
