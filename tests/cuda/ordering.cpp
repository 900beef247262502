// Order and lifetime beside the host's own streams and memory, and between GPUs.
#include <weft/gpu.h>

#include "tests/cuda/host_driver.h"

namespace weft::test {
namespace {

// The loop keeps a real GPU busy for some milliseconds. The emulator runs nothing until it is waited for.
constexpr std::string_view ordering_source = R"(
    @wp.kernel
    def copy_late(x: wp.array[int], y: wp.array[int]):
        delay = float(wp.tid())
        for _ in range(100000):
            delay = wp.sin(delay)
        y[wp.tid()] = wp.where(delay > 2.0, -1, x[wp.tid()])
)";

Kernel load_copy_kernel(const Device& gpu) {
    const Kernel kernel = module_of(gpu, ordering_source)["copy_late"];
    kernel.prepare();
    return kernel;
}

TEST_CASE("synchronize_device waits for a host stream whose wrapper is gone, and reports its fault") {
    const Device gpu = gpus()[0];
    const Kernel copy_late = load_copy_kernel(gpu);
    const Array x = gpu.array<int>({7}), y = gpu.zeros<int>(2), filled = gpu.zeros<int>(1);
    gpu.synchronize();
    const HostStream side;
    {
        const StreamScope scope{Stream(gpu, side.handle)};
        copy_late.launch(2, x, y);
    }
    side.fill(filled, 9);
    CHECK_THROWS_AS(synchronize_device(gpu), KernelFault);
    expect_array(y, {7, 0});
    expect_array(filled, {9});
    synchronize_device(gpu);
    synchronize_device(Device());
}

TEST_CASE("the current stream and a native stream can wait for each other") {
    const Device gpu = gpus()[0];
    const Kernel copy_late = load_copy_kernel(gpu);
    const Array x = gpu.array<int>({7}), y = gpu.zeros<int>(1);
    const HostStream side;
    copy_late.launch(1, x, y);
    make_native_stream_wait(gpu, side.handle);
    side.fill(x, 8);
    wait_for_native_stream(gpu, side.handle);
    expect_array(x, {8});
    expect_array(y, {7});
}

TEST_CASE("a wait for the legacy stream is a wait for every blocking stream") {
    const Device gpu = gpus()[0];
    const Kernel copy_late = load_copy_kernel(gpu);
    const Array x = gpu.array<int>({7}), y = gpu.zeros<int>(1);
    const Stream first(gpu), second(gpu);
    {
        const StreamScope scope(first);
        copy_late.launch(1, x, y);
    }
    const StreamScope scope(second);
    wait_for_native_stream(gpu, CU_STREAM_LEGACY);
    expect_array(y, {7});
    first.synchronize();
}

TEST_CASE("the owner of wrapped memory lives until queued work ends") {
    const Device gpu = gpus()[0];
    const Kernel copy_late = load_copy_kernel(gpu);
    const Array storage = gpu.array<int>({7}), y = gpu.zeros<int>(1);
    const HostStream side;
    bool is_released = false;
    // Like another library's allocator, the owner reuses the memory at once on a stream of its own.
    const auto wrap_storage = [&] {
        const auto release = [&](void*) {
            is_released = true;
            side.fill(storage, 0);
            require_success(cuStreamSynchronize(side.handle));
        };
        return gpu.wrap({storage.data(), Scalar::Int32, 1, {}, std::shared_ptr<void>(storage.data(), release)});
    };
    copy_late.launch(1, wrap_storage(), y);
    expect_array(y, {7});
    synchronize_device(gpu);
    CHECK(is_released);

    is_released = false;
    wrap_storage();
    CHECK(is_released);
}

TEST_CASE("kernels use another GPU's arrays only with peer access") {
    const std::vector<Device> all = gpus();
    CHECK_FALSE(is_peer_access_supported(all[0], Device()));
    CHECK_THROWS_WITH(set_peer_access_enabled(Device(), all[0], true), "cuda:0 cannot access the memory of cpu");
    if (all.size() < 2 || !is_peer_access_supported(all[1], all[0])) return;

    const Kernel copy_late = load_copy_kernel(all[0]);
    const Array y = all[0].zeros<int>(1);
    const auto launch_with_peer_array = [&] {
        const Array x = all[1].array<int>({7});
        all[1].synchronize();
        copy_late.launch(1, x, y);
    };
    const std::string rejection = "argument 'x': the array is on cuda:1, but the kernel runs on cuda:0";
    CHECK_THROWS_WITH(launch_with_peer_array(), rejection);
    set_peer_access_enabled(all[1], all[0], true);
    CHECK(is_peer_access_enabled(all[1], all[0]));
    CHECK_FALSE(is_peer_access_enabled(all[0], all[1]));
    launch_with_peer_array();
    expect_array(y, {7});
    set_peer_access_enabled(all[1], all[0], false);
    CHECK_THROWS_WITH(launch_with_peer_array(), rejection);
}

// CTest runs this in a process of its own.
TEST_CASE("listing GPUs and reading their properties creates no context", "[.fresh_process]") {
    const Device gpu = gpus()[0];
    const GpuProperties properties = get_gpu_properties(gpu);
    CHECK(properties.architecture >= 75);
    CHECK(properties.multiprocessor_count >= 1);
    synchronize_device(gpu);
    const auto has_context = [] {
        unsigned flags = 0;
        int is_active = 0;
        require_success(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
        return is_active != 0;
    };
    CHECK_FALSE(has_context());
    CHECK(get_free_memory(gpu) <= properties.memory_bytes);
    CHECK(has_context());
}

}  // namespace
}  // namespace weft::test
