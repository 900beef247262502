#include "runtime/cuda/gpu.h"

#include "runtime/core/errors.h"
#include "runtime/cuda/executable.h"

namespace weft::cuda {

using runtime::throw_argument_error;

Gpu::Gpu(int ordinal) : Device(fmt::format("cuda:{}", ordinal), false), attributes(ordinal) {}

Gpu& Gpu::from(runtime::Device& device, std::string_view purpose) {
    if (device.is_host) throw_argument_error("{} needs a CUDA device, not {}", purpose, device.name);
    return static_cast<Gpu&>(device);
}

Gpu::Resources::Resources(Gpu& gpu) : context(cuda::get_context(gpu.attributes.ordinal)), owner_queue(context) {
    const Context::Guard guard(context);
    default_stream = std::make_shared<Stream>(gpu, context, legacy_stream, ReportChannel::create(context));
}

Gpu::Resources& Gpu::get_resources() {
    std::call_once(resources_flag_, [&] { resources_.emplace(*this); });
    return *resources_;
}

std::shared_ptr<std::byte> Gpu::allocate(size_t bytes) {
    get_owner_queue().release_finished();
    return static_cast<Stream&>(stream()).allocate(bytes);
}

void Gpu::require_reachable(const void* address) {
    const Context::Guard guard(get_context());
    const PointerAttributes memory(address);
    if (memory.type == MemoryType::Pageable)
        throw_argument_error("the address is in the host's ordinary memory, which {} cannot reach", name);
    if (memory.type != MemoryType::Device || memory.is_managed || memory.ordinal == attributes.ordinal) return;
    throw_argument_error("the address is in the memory of cuda:{}, not of {}", memory.ordinal, name);
}

bool Gpu::can_access(const runtime::Device& other) const {
    if (&other == this) return true;
    return !other.is_host &&
           cuda::get_context(static_cast<const Gpu&>(other).attributes.ordinal).has_peer(attributes.ordinal);
}

std::shared_ptr<void> Gpu::adopt_owner(std::shared_ptr<void> owner, size_t bytes) {
    struct DeferredRelease {
        void operator()(void*) { queue->add(std::move(owner), bytes); }

        OwnerQueue* queue;
        std::shared_ptr<void> owner;
        size_t bytes;
    };
    // A view wraps the memory of another array, whose release is already ordered.
    if (!owner || std::get_deleter<Context::PoolDeleter>(owner) || std::get_deleter<DeferredRelease>(owner))
        return owner;
    void* const address = owner.get();
    return {address, DeferredRelease{&get_owner_queue(), std::move(owner), bytes}};
}

std::shared_ptr<runtime::Stream> Gpu::make_stream(std::optional<void*> native) {
    Context& context = get_context();
    // Blocking, so that arrays made on the default stream are ready for it.
    if (!native) return Stream::create(*this, context, StreamKind::Blocking);
    const auto number = reinterpret_cast<uintptr_t>(*native);
    if (number <= named_legacy_stream) return get_resources().default_stream;
    if (number == per_thread_stream)
        throw_argument_error("the per-thread default stream differs between threads; pass a stream of your own");

    const Context::Guard guard(context);
    auto* const handle = static_cast<StreamHandle>(*native);
    ContextHandle owner = nullptr;
    driver().stream_context(handle, &owner);
    if (owner != context.handle()) throw_argument_error("the stream is not of the primary context of {}", name);
    // Hosts wrap a stream anew for each call, and its faults must wait for whichever wrapper is synchronized.
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<ReportChannel>& report_channel = report_channels_[handle];
    if (!report_channel) report_channel = ReportChannel::create(context);
    return std::make_shared<Stream>(*this, context, std::shared_ptr<OpaqueStream>(handle, [](StreamHandle) {}),
                                    report_channel);
}

std::shared_ptr<runtime::Executable> Gpu::load(const ir::Kernel& kernel, const runtime::CodeOptions& options) {
    return std::make_shared<Executable>(get_context(), kernel, options);
}

}  // namespace weft::cuda
