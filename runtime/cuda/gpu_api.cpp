// The functions of weft/gpu.h.
#include <array>

#include "runtime/core/errors.h"
#include "runtime/cuda/gpu.h"
#include "weft/gpu.h"

namespace weft {

using cuda::Context;
using cuda::driver;
using cuda::Gpu;
using cuda::StreamHandle;

namespace {

StreamHandle to_stream_handle(void* native) {
    return reinterpret_cast<uintptr_t>(native) == cuda::named_legacy_stream ? nullptr
                                                                            : static_cast<StreamHandle>(native);
}

void set_pool_attribute(const Context& context, cuda::PoolAttribute attribute, uint64_t value) {
    const Context::Guard guard(context);
    driver().set_pool_attribute(context.get_pool(), attribute, &value);
}

/// Either `earlier` or `later` is the handle of `current`.
void order_streams(cuda::Stream& current, StreamHandle earlier, StreamHandle later) {
    if (earlier == later) return;
    Context& context = current.context;
    const Context::Guard guard(context);
    current.join_thread_capture();
    if (context.get_capture_id(earlier).has_value() != context.get_capture_id(later).has_value()) return;
    if ((!earlier || !later) && context.is_legacy_stream_blocked()) return;
    const cuda::DriverEvent event(context, cuda::EventKind::Untimed);
    event.record(earlier);
    event.hold_back(context, later);
}

}  // namespace

GpuProperties get_gpu_properties(const Device& gpu) {
    const cuda::GpuAttributes& attributes = Gpu::from(gpu.state(), "get_gpu_properties").attributes;
    std::array<char, 256> name{};
    driver().device_name(name.data(), name.size() - 1, attributes.device);
    size_t memory_bytes = 0;
    driver().total_memory(&memory_bytes, attributes.device);
    return {name.data(), attributes.architecture, attributes.multiprocessors, attributes.max_shared_bytes,
            memory_bytes};
}

size_t get_free_memory(const Device& gpu) {
    const Context::Guard guard(Gpu::from(gpu.state(), "get_free_memory").get_context());
    size_t free_bytes = 0, total_bytes = 0;
    driver().memory_info(&free_bytes, &total_bytes);
    return free_bytes;
}

PoolUsage get_pool_usage(const Device& gpu) {
    const Context& context = Gpu::from(gpu.state(), "get_pool_usage").get_context();
    const Context::Guard guard(context);
    PoolUsage usage{};
    driver().get_pool_attribute(context.get_pool(), cuda::PoolAttribute::UsedBytes, &usage.used_bytes);
    driver().get_pool_attribute(context.get_pool(), cuda::PoolAttribute::PeakBytes, &usage.peak_bytes);
    driver().get_pool_attribute(context.get_pool(), cuda::PoolAttribute::ReleaseThreshold, &usage.release_threshold);
    return usage;
}

void reset_pool_peak(const Device& gpu) {
    set_pool_attribute(Gpu::from(gpu.state(), "reset_pool_peak").get_context(), cuda::PoolAttribute::PeakBytes, 0);
}

void set_pool_release_threshold(const Device& gpu, uint64_t bytes) {
    set_pool_attribute(Gpu::from(gpu.state(), "set_pool_release_threshold").get_context(),
                       cuda::PoolAttribute::ReleaseThreshold, bytes);
}

int get_cuda_driver_version() { return cuda::get_driver_version(); }

void synchronize_device(const Device& device) {
    if (device.is_cpu()) return;
    Gpu& gpu = Gpu::from(device.state(), "synchronize_device");
    unsigned flags = 0;
    int has_context = 0;
    driver().primary_context_state(gpu.attributes.device, &flags, &has_context);
    if (!has_context) return;

    cuda::KernelReports reports;
    Context& context = gpu.get_context();
    {
        const Context::Guard guard(context);
        if (context.has_capture())
            runtime::throw_argument_error("{} cannot be synchronized while a graph is being captured on it", gpu.name);
        cuda::ReportChannel::collect_all(context, reports);
    }
    gpu.default_stream().finish_synchronization(reports);
}

bool is_stream_capturing(const Device& gpu) {
    const cuda::Stream& stream = cuda::Stream::current(gpu.state(), "is_stream_capturing");
    const Context::Guard guard(stream.context);
    return stream.context.get_capture_id(stream.handle()).has_value();
}

void wait_for_native_stream(const Device& gpu, void* producer) {
    cuda::Stream& stream = cuda::Stream::current(gpu.state(), "wait_for_native_stream");
    order_streams(stream, to_stream_handle(producer), stream.handle());
}

void make_native_stream_wait(const Device& gpu, void* consumer) {
    cuda::Stream& stream = cuda::Stream::current(gpu.state(), "make_native_stream_wait");
    order_streams(stream, stream.handle(), to_stream_handle(consumer));
}

bool is_peer_access_supported(const Device& owner, const Device& peer) {
    if (owner.is_cpu() || peer.is_cpu()) return false;
    if (owner == peer) return true;
    const auto get_handle = [](const Device& gpu) { return Gpu::from(gpu.state(), "peer access").attributes.device; };
    int is_supported = 0;
    driver().can_access_peer(&is_supported, get_handle(peer), get_handle(owner));
    return is_supported != 0;
}

bool is_peer_access_enabled(const Device& owner, const Device& peer) {
    return is_peer_access_supported(owner, peer) && peer.state().can_access(owner.state());
}

void set_peer_access_enabled(const Device& owner, const Device& peer, bool is_enabled) {
    if (is_enabled && !is_peer_access_supported(owner, peer))
        runtime::throw_argument_error("{} cannot access the memory of {}", peer.name(), owner.name());
    if (owner == peer || is_peer_access_enabled(owner, peer) == is_enabled) return;
    const auto get_context = [](const Device& gpu) -> Context& {
        return Gpu::from(gpu.state(), "peer access").get_context();
    };
    get_context(owner).set_peer_access(get_context(peer), is_enabled);
}

}  // namespace weft
