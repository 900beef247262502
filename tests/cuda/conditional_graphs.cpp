// Stream capture: conditional and child nodes, the host's own work in a capture, and captures that fail.
#include <weft/gpu.h>

#include <numeric>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "tests/cuda/host_driver.h"

namespace weft::test {
namespace {

constexpr std::string_view conditional_source = R"(
    @wp.kernel
    def add(x: wp.array[int], amount: int):
        x[wp.tid()] += amount

    @wp.kernel
    def get_parity(x: wp.array[int], parity: wp.array[int]):
        parity[0] = x[0] % 2

    @wp.kernel
    def decrement_at(x: wp.array[int], index: int):
        x[index] -= 1
)";

/// The number of nodes that the calls in `work` add to a capture of the host's.
size_t count_captured_nodes(const Device& gpu, const std::function<void()>& work) {
    const HostStream side;
    const StreamScope scope{Stream(gpu, side.handle)};
    require_success(cuStreamBeginCapture(side.handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
    work();
    CUgraph graph = nullptr;
    require_success(cuStreamEndCapture(side.handle, &graph));
    size_t count = 0;
    require_success(cuGraphGetNodes(graph, nullptr, &count));
    require_success(cuGraphDestroy(graph));
    return count;
}

TEST_CASE("nested conditionals run on the GPU, in one graph") {
    const Device gpu = gpus()[0];
    const Module module = module_of(gpu, conditional_source);
    const Array remaining = gpu.zeros<int>(1), total = gpu.zeros<int>(1);
    const auto work = [&] {
        run_while(remaining, [&] {
            const Array is_odd = gpu.zeros<int>(1);
            module["get_parity"].launch(1, remaining, is_odd);
            run_if(is_odd, [&] { module["add"].launch(1, total, 100); }, [&] { module["add"].launch(1, total, 10); });
            run_if(is_odd, {}, [] {});
            module["add"].launch(1, remaining, -1);
        });
        module["add"].launch(1, total, 1);
    };
    const Graph graph(gpu, work);
    for (const auto& [count, expected] : {std::pair(5, 321), std::pair(0, 1), std::pair(2, 111)}) {
        remaining.fill(count);
        total.zero();
        graph.launch();
        expect_array(total, {expected});
    }
    // The kernel that tests the condition, the loop and the last launch.
    CHECK(count_captured_nodes(gpu, [&] {
              const Capture capture(gpu, true);
              work();
              CHECK_THROWS_WITH(capture.end().launch(),
                                "the graph of an external capture can be launched only by "
                                "the library that began the capture");
          }) == 3);
    CHECK_THROWS_WITH(Graph(gpu, [&] { graph.launch(); }),
                      "CUDA cannot nest a graph that has conditionals in another graph");
}

TEST_CASE("a fault ends a loop whose condition it leaves set") {
    const Device gpu = gpus()[0];
    const Kernel decrement_at = module_of(gpu, conditional_source)["decrement_at"];
    const Array remaining = gpu.array<int>({3});
    std::function<void()> body = [&] { decrement_at.launch(1, remaining, 1); };
    if (GENERATE(false, true)) body = [child = Graph(gpu, body)] { child.launch(); };
    Graph(gpu, [&] { run_while(remaining, body); }).launch();
    CHECK(fault_on(gpu) == "index 1 is out of range for 'x', which has 1 element, in thread 0");
    expect_array(remaining, {3});
}

TEST_CASE("a graph keeps its child graphs alive") {
    const Device gpu = gpus()[0];
    const Array total = gpu.zeros<int>(1);
    const Graph parent(gpu,
                       [&, child = Graph(gpu, [&] { module_of(gpu, conditional_source)["add"].launch(1, total, 2); })] {
                           child.launch();
                           child.launch();
                       });
    parent.launch();
    expect_array(total, {4});
}

TEST_CASE("the host's work on a captured stream is part of the graph, also in a conditional") {
    const Device gpu = gpus()[0];
    const Array condition = gpu.zeros<int>(1), always = gpu.zeros<int>(1), sometimes = gpu.zeros<int>(1);
    gpu.synchronize();
    const HostStream side;
    const StreamScope scope{Stream(gpu, side.handle)};
    const Graph graph(gpu, [&] {
        CHECK(is_stream_capturing(gpu));
        wait_for_native_stream(gpu, CU_STREAM_LEGACY);
        side.fill(always, 5);
        run_if(condition, [&] { side.fill(sometimes, 6); });
    });
    CHECK_FALSE(is_stream_capturing(gpu));
    expect_array(always, {0});
    for (const int value : {0, 1}) {
        condition.fill(value);
        graph.launch();
        expect_array(always, {5});
        expect_array(sometimes, {6 * value});
    }
}

TEST_CASE("work on another stream during a capture becomes a branch of the graph") {
    const Device gpu = gpus()[0];
    const Kernel add = module_of(gpu, conditional_source)["add"];
    const Array condition = gpu.array<int>({1}), x = gpu.zeros<int>(1);
    const Stream side(gpu);
    const Event before_capture(gpu);
    const Graph graph(gpu, [&] {
        x.fill(3);
        const StreamScope scope(side);
        before_capture.hold_back(gpu);
        add.launch(1, x, 10);
        run_if(condition, [&] { add.launch(1, x, 100); });
        add.launch(1, x, 1000);
    });
    expect_array(x, {0});
    graph.launch();
    expect_array(x, {1113});
}

TEST_CASE("a capture that fails says why, and leaves the stream usable") {
#ifdef __SANITIZE_ADDRESS__
    // A failure in the body of a conditional leaks the enclosing graph, whose owner the driver does not specify.
    const __lsan::ScopedDisabler allows_leaks;
#endif
    const Device gpu = gpus()[0];
    const Kernel add = module_of(gpu, conditional_source)["add"];
    const Array x = gpu.array<int>({1});
    gpu.synchronize();
    const HostStream side;
    const StreamScope scope{Stream(gpu, side.handle)};
    const auto invalidate = [&] { CHECK(cuStreamSynchronize(side.handle) != CUDA_SUCCESS); };
    const auto names_cause = Catch::Contains("an earlier call invalidated the capture");
    CHECK_THROWS_WITH(Graph(gpu, invalidate), names_cause);
    CHECK_THROWS_WITH(Graph(gpu, [&] { run_if(x, invalidate); }), names_cause);
    CHECK_THROWS_WITH(Graph(gpu, [&] { run_while(x, [] { throw std::runtime_error("from the body"); }); }),
                      "from the body");
    CHECK_THROWS_WITH(Graph(gpu, [&] { synchronize_device(gpu); }),
                      "cuda:0 cannot be synchronized while a graph is being captured on it");
    CHECK_THROWS_WITH(Capture(gpu, true), "an external capture needs a stream that is being captured");
    add.launch(1, x, 1);
    expect_array(x, {2});
}

// CTest also runs this on an emulated CUDA 12 driver.
TEST_CASE("a graph's leading fill runs after the work that precedes its launch", "[old_driver]") {
    const Device gpu = gpus()[0];
    const Array x = gpu.zeros<int>(1);
    const Graph clear(gpu, [&] { x.zero(); });
    module_of(gpu, conditional_source)["add"].launch(1, x, 5);
    clear.launch();
    expect_array(x, {0});
}

TEST_CASE("a reversed, transposed or indexed copy is one kernel") {
    const Device gpu = gpus()[0];
    std::vector<int> numbers(12);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Array grid = gpu.array<int>(Scalar::Int32, {3, 4}, numbers);
    const auto check_copy = [&](const Array& view, const std::vector<int>& expected) {
        const Array packed = gpu.zeros<int>(view.shape());
        CHECK(count_captured_nodes(gpu, [&] { packed.copy_from(view); }) == 1);
        CHECK(count_captured_nodes(gpu, [&] { view.copy_from(packed); }) == 1);
        packed.copy_from(view);
        CHECK(packed.to_vector<int>() == expected);
        CHECK(view.to_vector<int>() == expected);
    };
    check_copy(grid.slice(1, {.step = -2}), {3, 1, 7, 5, 11, 9});
    check_copy(grid.transposed(0, 1), {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11});
    check_copy(Array::indexed(grid, {std::nullopt, gpu.array<int>({-1, 0})}), {3, 0, 7, 4, 11, 8});
    CHECK_THROWS_WITH(Array::indexed(grid, {gpu.array<int>({3})}).to_vector<int>(),
                      Catch::Contains("index 3 is out of range for axis 0 of 'source', which has 3 elements"));
}

}  // namespace
}  // namespace weft::test
