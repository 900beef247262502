// Memory, streams, events and graphs, beside a host that uses the driver itself.
#include <numeric>
#include <thread>

#include "tests/cuda/host_driver.h"

namespace weft::test {
namespace {

constexpr std::string_view source = R"(
    @wp.kernel
    def add(x: wp.array[float], y: wp.array[float]):
        y[wp.tid()] += x[wp.tid()]

    @wp.kernel
    def total(x: wp.array[float], sums: wp.array[float]):
        sums[wp.tid() % 2] += x[wp.tid()]
        if wp.tid() == 0:
            print("summing")
)";

TEST_CASE("a GPU that is not there, or is full, is an error that says so") {
    const Device gpu = gpus()[0];
    CHECK_THROWS_AS(Device("cuda:99"), DeviceError);
    CHECK_THROWS_WITH(gpu.zeros<double>({1 << 20, 1 << 20}),
                      "cuda:0 is out of memory: 8796093022208 bytes were requested");
    expect_array(gpu.zeros<int>(3), {0, 0, 0});
    CHECK_THROWS_AS(module_of(gpu, source)["add"].with({.processor = "sm_990"}).prepare(), ArgumentError);
}

TEST_CASE("Weft leaves no context current, and works from any thread") {
    const Device gpu = gpus()[0];
    const Kernel add = module_of(gpu, source)["add"];
    std::vector<std::vector<float>> results(4);
    std::vector<std::thread> threads;
    threads.reserve(results.size());
    for (std::vector<float>& result : results) {
        threads.emplace_back([&] {
            const StreamScope scope{Stream(gpu)};
            const Array y = gpu.zeros<float>(2);
            for (int n = 0; n < 20; ++n) add.launch(2, gpu.array<float>({1, 2}), y);
            result = y.to_vector<float>();
        });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(results == std::vector(4, std::vector<float>{20, 40}));
    add.prepare();
    CUcontext current = nullptr;
    require_success(cuCtxGetCurrent(&current));
    CHECK(current == nullptr);
}

TEST_CASE("code for an older architecture runs through its PTX") {
    const Device gpu = gpus()[0];
    const Array y = gpu.array<float>({1});
    module_of(gpu, source)["add"].with({.processor = "sm_75"}).launch(1, gpu.array<float>({2}), y);
    expect_array(y, {3});
}

TEST_CASE("fills and strided copies work within and between devices") {
    std::vector<int> numbers(24);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const Device& gpu : gpus()) {
        const Array x = gpu.array(numbers);
        for (const int step : {3, 4}) {
            for (const Device& other : available_devices()) {
                CHECK(x.slice(0, {.start = 12, .step = step}).clone().to(other).to_vector<int>().at(2) ==
                      12 + 2 * step);
                const Array spaced = other.zeros<int>(24 * step);
                spaced.slice(0, {.step = step}).copy_from(x);
                CHECK(spaced.to_vector<int>().at(23 * step) == 23);
            }
        }
        const Array points = gpu.zeros(Type::vector(Scalar::Float32, 3), 3);
        points.fill(std::array<float, 3>{1, 2, 3});
        expect_array(points, {1, 2, 3, 1, 2, 3, 1, 2, 3});
        points.fill(std::array<float, 3>{7, 7, 7});
        expect_array(points, std::vector<int>(9, 7));
    }
}

TEST_CASE("streams wait for each other and for events, and dropping things disturbs no queued work") {
    const Device gpu = gpus()[0];
    const Array y = gpu.zeros<float>(2), z = gpu.zeros<float>(2);
    const Stream first(gpu), second(gpu);
    const Event start(gpu);
    std::optional<Event> filled;
    {
        const Array x = gpu.array<float>({1, 2});
        const StreamScope scope(first);
        module_of(gpu, source)["add"].launch(2, x, y);
        filled.emplace(gpu);
    }
    const StreamScope scope(second);
    GENERATE(true, false) ? second.wait(first) : filled->hold_back(gpu);
    z.copy_from(y);
    expect_array(z, {1, 2});
    CHECK(filled->is_done());
    CHECK(Event(gpu).milliseconds_since(start) >= 0);
    CHECK_THROWS_WITH(Event(Device()).milliseconds_since(start), "events of cuda:0 and cpu share no clock");
    first.synchronize();
}

TEST_CASE("a fault goes to its own stream, or to the default one if that is gone") {
    const Device gpu = gpus()[0];
    const Kernel add = module_of(gpu, source)["add"];
    const Array x = gpu.zeros<float>(2), y = gpu.zeros<float>(3);
    const std::string expected = "index 2 is out of range for 'x', which has 2 elements, in thread 2";
    {
        const Stream stream(gpu), other(gpu);
        const StreamScope scope(stream);
        add.launch(3, x, y);
        CHECK(fault_on(other).empty());
        CHECK(fault_on(stream) == expected);
        add.launch(3, x, y);
    }
    CHECK(fault_on(gpu) == expected);
}

TEST_CASE("pinned arrays are copied without waiting") {
    const Device gpu = gpus()[0];
    const Array x = gpu.zeros<float>(3), back = pinned_zeros(gpu, Scalar::Float32, 3);
    {
        const Array staged = pinned_zeros(gpu, Scalar::Float32, 3);
        staged.assign<float>({1, 2, 3});
        copy_async(x, staged);
    }
    copy_async(back, x);
    Event(gpu).synchronize();
    expect_array(back, {1, 2, 3});
    CHECK_THROWS_WITH(copy_async(x, Device().zeros<float>(3)),
                      "copy_async needs memory that is pinned for cuda:0; pinned_zeros makes it");
    CHECK_THROWS_WITH(copy_async(x, x), "copy_async copies between a GPU and pinned memory");
    CHECK_THROWS_WITH(pinned_zeros(Device(), Scalar::Float32, 3), "pinned memory needs a CUDA device, not cpu");
}

TEST_CASE("a graph replays its work, and keeps all that the work needs") {
    const Device gpu = gpus()[0];
    const Array sums = gpu.zeros<float>(2), back = pinned_zeros(gpu, Scalar::Float32, 2);
    std::string output;
    std::optional<Array> x = gpu.array<float>({1, 2, 3, 4});
    const Graph graph(gpu, [&] {
        const Module module = module_of(gpu, source);
        const Array y = gpu.array<float>({10, 20, 30, 40});
        module["add"].launch(4, *x, y);
        module["total"]
            .with({.deterministic = true, .output = [&](std::string_view piece) { output += piece; }})
            .launch(4, y, sums);
        copy_async(back, sums);
    });
    x.reset();
    expect_array(sums, {0, 0});
    graph.launch();
    {
        const StreamScope scope{Stream(gpu)};
        graph.launch();
        gpu.synchronize();
    }
    expect_array(back, {88, 132});
    gpu.synchronize();
    CHECK(output == "summing\nsumming\n");
}

TEST_CASE("a graph may fork onto other streams, and reports its faults at each launch") {
    const Device gpu = gpus()[0];
    const Kernel add = module_of(gpu, source)["add"];
    const Array x = gpu.array<float>({1, 2}), y = gpu.zeros<float>(2), z = gpu.zeros<float>(3);
    const Stream side(gpu);
    const Graph graph(gpu, [&] {
        const Event fork(gpu);
        std::optional<Event> done;
        {
            const StreamScope scope(side);
            fork.hold_back(gpu);
            add.launch(3, x.clone(), z);
            done.emplace(gpu);
        }
        add.launch(2, x, y);
        done->hold_back(gpu);
    });
    for (int n = 0; n < 2; ++n) {
        graph.launch();
        CHECK(fault_on(gpu) == "index 2 is out of range for 'x', which has 2 elements, in thread 2");
    }
    expect_array(y, {2, 4});
}

TEST_CASE("what cannot be recorded is rejected, and nothing is left half captured") {
    const Device gpu = gpus()[0];
    const Array x = gpu.array<float>({1});
    const Graph empty(gpu, [] {});
    CHECK_THROWS_WITH(
        Graph(gpu, [&] { x.to_vector<float>(); }),
        "an array cannot be read while a graph is being captured; copy_async can copy it to pinned memory");
    CHECK_THROWS_WITH(Graph(gpu, [&] { gpu.synchronize(); }),
                      "a stream cannot be waited for while it is being captured in a graph");
    CHECK_THROWS_WITH(Graph(gpu, [&] { Event(gpu).synchronize(); }),
                      "an event inside a graph can only hold back other streams of its capture");
    empty.launch();
    expect_array(x, {1});
}

TEST_CASE("a tape survives a graph that overwrites what it read, and cannot record one") {
    const Device gpu = gpus()[0];
    const Array x = gpu.array<float>({3}, requires_grad), y = gpu.zeros<float>(1, requires_grad);
    const Kernel square =
        module_of(gpu, "@wp.kernel\ndef k(x: wp.array[float], y: wp.array[float]):\n    y[0] = x[0] * x[0]")["k"];
    const Graph overwrite(gpu, [&] { x.fill(100); });
    const Tape tape;
    {
        const Recording recording(tape);
        square.launch(1, x, y);
        CHECK_THROWS_WITH(overwrite.launch(), "a graph cannot be launched while a tape is recording");
        CHECK_THROWS_WITH(Graph(gpu, [] {}), "a graph cannot be captured while a tape is recording");
    }
    overwrite.launch();
    tape.backward(y);
    expect_array(x.grad(), {6});
}

TEST_CASE("the host's own memory, stream and capture are used as they are") {
    const Device gpu = gpus()[0];
    const HostContext context;
    CUdeviceptr memory = 0;
    CUstream native = nullptr;
    require_success(cuMemAlloc(&memory, 2 * sizeof(float)));
    require_success(cuStreamCreate(&native, GENERATE(CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING)));
    const Array sums = gpu.wrap(reinterpret_cast<float*>(memory), 2);  // NOLINT(performance-no-int-to-ptr)
    const Array x = gpu.array<float>({1, 2, 3});
    sums.zero();
    std::optional<Array> dropped = gpu.zeros<float>(1);
    gpu.synchronize();

    std::string output;
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    require_success(cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    {
        const StreamScope scope{Stream(gpu, native)};
        module_of(gpu, source)["total"]
            .with({.deterministic = true, .output = [&](std::string_view piece) { output += piece; }})
            .launch(3, x, sums);
    }
    dropped.reset();
    require_success(cuStreamEndCapture(native, &graph));
    require_success(cuGraphInstantiate(&executable, graph, 0));
    for (int n = 0; n < 2; ++n) require_success(cuGraphLaunch(executable, native));
    Stream(gpu, native).synchronize();
    expect_array(sums, {8, 4});
    CHECK(output == "summing\nsumming\n");

    require_success(cuGraphExecDestroy(executable));
    require_success(cuGraphDestroy(graph));
    require_success(cuStreamDestroy(native));
    require_success(cuMemFree(memory));
}

TEST_CASE("memory and streams that a GPU cannot use are rejected") {
    const std::vector<Device> all = gpus();
    float on_stack = 0;
    CHECK_THROWS_WITH(all[0].wrap(&on_stack, 1),
                      "the address is in the host's ordinary memory, which cuda:0 cannot reach");
    CHECK_THROWS_AS(Stream(all[0], CU_STREAM_PER_THREAD), ArgumentError);
    CHECK(Stream(all[0], CU_STREAM_LEGACY).native() == nullptr);
    if (all.size() < 2) return;
    const Array far = all[1].zeros<float>(1);
    CHECK_THROWS_WITH(all[0].wrap(static_cast<float*>(far.data()), 1),
                      "the address is in the memory of cuda:1, not of cuda:0");
    CHECK_THROWS_WITH(Stream(all[0], Stream(all[1]).native()), "the stream is not of the primary context of cuda:0");
}

}  // namespace
}  // namespace weft::test
