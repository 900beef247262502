// Graphs, conditionals and loops on every device.

#include "tests/support/kernels.h"
#include "weft/async.h"
#include "weft/c_api.h"

using namespace weft;

namespace {

Kernel compile_add(const Device& device) {
    return test::module_of(device, R"(
        @wp.kernel
        def k(amount: int, x: wp.array[int]):
            x[wp.tid()] += amount
    )")["k"];
}

using Ints = std::vector<int>;

}  // namespace

TEST_CASE("a graph replays launches, fills, copies and allocations as they were captured", "[graph]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel add = compile_add(device);
    const Array x = device.zeros<int>(3), y = device.zeros<int>(3), z = device.zeros<int>(3);
    const Graph graph(device, [&] {
        const Launch launch = add.bind(3, 1, x);
        launch.run();
        launch.set("amount", 10);
        launch.set_grid(2);
        launch.run();

        const Array temporary = device.zeros<int>(3);
        add.launch(3, 5, temporary);
        y.copy_from(temporary.clone());
        y.slice(0, {.step = 2}).fill(-1);

        Ints values{7, 8, 9};
        z.assign(values);
        values[0] = 0;
        add.launch(1, 1, z);
    });
    CHECK(x.to_vector<int>() == Ints{0, 0, 0});
    CHECK(z.to_vector<int>() == Ints{0, 0, 0});
    graph.launch();
    graph.launch();
    CHECK(x.to_vector<int>() == Ints{22, 22, 2});
    CHECK(y.to_vector<int>() == Ints{-1, 5, -1});
    CHECK(z.to_vector<int>() == Ints{8, 8, 9});
}

TEST_CASE("host commands run in order, and a paused capture records nothing", "[graph]") {
    const Device device = GENERATE(from_range(available_devices()));
    const Kernel add = compile_add(device);
    const Array x = device.zeros<int>(1);
    Ints seen;
    const Capture capture(device);
    add.launch(1, 1, x);
    run_on_host([&] { seen.push_back(x.to_vector<int>()[0]); });
    capture.pause();
    add.launch(1, 100, x);
    capture.resume();
    add.launch(1, 10, x);
    const Graph graph = capture.end();
    graph.launch();
    graph.launch();
    CHECK(seen == Ints{101, 112});
    CHECK(x.to_vector<int>() == Ints{122});
    CHECK_THROWS_WITH(capture.end(), "the capture has ended or is paused, or another thread began it");
}

TEST_CASE("each replay tests the conditions of branches and loops", "[graph]") {
    const Device cpu;
    const Kernel add = compile_add(cpu);
    const Array remaining = cpu.zeros<int>(1), flag = cpu.zeros<int>(1), total = cpu.zeros<int>(1);
    const Graph add_one(cpu, [&] { add.launch(1, 1, total); });
    const auto work = [&] {
        run_while(remaining, [&] {
            add.launch(1, -1, remaining);
            run_if(flag, [&] { add_one.launch(); }, [&] { add.launch(1, 100, total); });
        });
    };
    const Graph graph(cpu, work);
    const bool replays = GENERATE(true, false);
    for (const auto& [count, is_set, expected] : {std::tuple{3, 1, 3}, {0, 1, 3}, {2, 0, 203}}) {
        remaining.fill(count);
        flag.fill(is_set);
        replays ? graph.launch() : work();
        CHECK(total.to_vector<int>() == Ints{expected});
    }
}

TEST_CASE("a failed capture or replay leaves the CPU usable", "[graph]") {
    const Device cpu;
    const Kernel add = compile_add(cpu);
    const Array x = cpu.zeros<int>(2);
    CHECK_THROWS_WITH(Graph(cpu, [&] { x.to_vector<int>(); }),
                      "cannot read array[int32] while a graph is being captured");
    CHECK_THROWS_WITH(Graph(cpu, [&] { Capture{cpu}; }), "this thread is already capturing a graph");
    CHECK_THROWS_WITH(
        run_if(cpu.zeros<int>(0), {}),
        "invalid condition array[int32] of shape (0,); expected an array of scalars with at least one element");
    const Graph faulting(cpu, [&] { add.launch(3, 0, x); });
    CHECK_THROWS_AS(faulting.launch(), KernelFault);
    add.launch(2, 4, x);
    CHECK(x.to_vector<int>() == Ints{4, 4});
}

TEST_CASE("a tape records the launches of a CPU graph", "[graph]") {
    const Device cpu;
    const Kernel square = test::module_of(cpu, R"(
        @wp.kernel
        def k(x: wp.array[float], y: wp.array[float]):
            y[0] = x[0] * x[0]
    )")["k"];
    const Array x = cpu.array<float>({3}).with_grad(), y = cpu.zeros<float>(1).with_grad();
    const Graph graph(cpu, [&] { square.launch(1, x, y); });
    const Tape tape;
    {
        const Recording recording(tape);
        graph.launch();
    }
    tape.backward(y);
    CHECK(x.grad().to_vector<float>() == std::vector<float>{6});
}

TEST_CASE("the C API captures a loop, and passes on a callback's failure", "[graph]") {
    struct State {
        weft_array* condition = nullptr;
        int iteration_count = 0;
    } state;
    int32_t remaining = 3;
    weft_type* type = nullptr;
    weft_module* module = nullptr;
    REQUIRE(weft_compile("cpu", "", nullptr, &module) == WEFT_OK);
    REQUIRE(weft_module_type(module, "int", &type) == WEFT_OK);
    REQUIRE(weft_array_zeros("cpu", type, {1, {1}}, &state.condition) == WEFT_OK);
    REQUIRE(weft_array_write(state.condition, &remaining, sizeof remaining) == WEFT_OK);
    static constexpr weft_work count_down = [](void* context) {
        auto& loop = *static_cast<State*>(context);
        const int32_t next = 3 - ++loop.iteration_count;
        return weft_array_write(loop.condition, &next, sizeof next);
    };
    static constexpr weft_work body = [](void* context) { return weft_run_on_host(count_down, context); };
    const weft_work loop = [](void* context) {
        return weft_run_while(static_cast<State*>(context)->condition, body, context);
    };
    weft_graph* graph = nullptr;
    REQUIRE(weft_graph_create("cpu", loop, &state, &graph) == WEFT_OK);
    CHECK(state.iteration_count == 0);
    CHECK(weft_graph_launch(graph) == WEFT_OK);
    CHECK(state.iteration_count == 3);
    CHECK(weft_graph_create("cpu", [](void*) { return WEFT_CANCELLED; }, nullptr, &graph) == WEFT_CANCELLED);
    for (void* object : std::initializer_list<void*>{graph, state.condition, type, module}) weft_release(object);
}
