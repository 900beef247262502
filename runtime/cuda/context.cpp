#include "runtime/cuda/context.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

#include <cstring>
#include <map>

#include "runtime/cuda/nvrtc.h"
#include "weft/error.h"

namespace weft::cuda {
namespace {

/// Freed memory beyond this goes back to the driver at a synchronisation, for the host's other libraries.
constexpr uint64_t pool_reserve = uint64_t{1} << 30;

int get_device_handle(int ordinal) {
    int device = 0;
    driver().device(&device, ordinal);
    return device;
}

int get_attribute(int device, Attribute attribute) {
    int value = 0;
    driver().attribute(&value, attribute, device);
    return value;
}

}  // namespace

GpuAttributes::GpuAttributes(int ordinal)
    : ordinal(ordinal),
      device(get_device_handle(ordinal)),
      architecture(10 * get_attribute(device, Attribute::Major) + get_attribute(device, Attribute::Minor)),
      multiprocessors(get_attribute(device, Attribute::Multiprocessors)),
      max_blocks(get_attribute(device, Attribute::MaxGridX)),
      max_shared_bytes(get_attribute(device, Attribute::MaxSharedBytes)) {
    if (architecture < min_architecture) {
        throw DeviceError(
            fmt::format("cuda:{} is sm_{}, and Weft needs sm_{} or later", ordinal, architecture, min_architecture));
    }
    if (!get_attribute(device, Attribute::HasMemoryPools)) {
        throw DeviceError(fmt::format("cuda:{} has no stream-ordered memory pools, which Weft needs", ordinal));
    }
}

Context::Context(int ordinal) : GpuAttributes(ordinal) {
    driver().retain_primary_context(&handle_, device);
    const Guard guard(*this);
    const PoolProperties properties{.device = ordinal};
    driver().create_pool(&pool_, &properties);
    uint64_t reserve = pool_reserve;
    driver().set_pool_attribute(pool_, PoolAttribute::ReleaseThreshold, &reserve);
    driver().create_stream(&service_, StreamKind::NonBlocking);
    driver().create_stream(&reclaimer_, StreamKind::NonBlocking);
}

Context::Guard::Guard(const Context& context) {
    driver().push_context(context.handle());
    const Result result = driver().exchange_capture_mode.attempt(&mode_);
    if (ContextHandle popped = nullptr; result != Result::Success) driver().pop_context.attempt(&popped);
    check(result, "cuThreadExchangeStreamCaptureMode");
}

Context::Guard::~Guard() {
    ContextHandle popped = nullptr;
    driver().exchange_capture_mode.attempt(&mode_);
    driver().pop_context.attempt(&popped);
}

std::shared_ptr<std::byte> Context::allocate(size_t bytes, StreamHandle stream) {
    void* memory = nullptr;
    const auto attempt = [&] {
        if (bytes > PTRDIFF_MAX) return Result::OutOfMemory;
        return driver().allocate.attempt(&memory, std::max<size_t>(bytes, 1), pool_, stream);
    };
    Result result = attempt();
    if (result == Result::OutOfMemory) {
        // Frees that are still queued may provide the memory.
        defer_destruction([] {});
        result = attempt();
    }
    if (result == Result::OutOfMemory) {
        // The pool may have grown before it failed, and other libraries need that memory.
        driver().trim_pool(pool_, 0);
        throw DeviceError(fmt::format("cuda:{} is out of memory: {} bytes were requested", ordinal, bytes));
    }
    check(result, "cuMemAllocFromPoolAsync");
    return {static_cast<std::byte*>(memory), PoolDeleter{this}};
}

void Context::PoolDeleter::operator()(std::byte* memory) const {
    {
        const std::scoped_lock lock(context->mutex_);
        context->dropped_memory_.push_back(memory);
    }
    context->reclaim();
}

std::shared_ptr<std::byte> Context::allocate_now(size_t bytes) {
    std::shared_ptr<std::byte> memory = allocate(bytes, service_);
    driver().synchronize(service_);
    return memory;
}

std::shared_ptr<std::byte> Context::allocate_pinned(size_t bytes) {
    void* memory = nullptr;
    const Result result =
        driver().allocate_host.attempt(&memory, std::max<size_t>(bytes, 1), HostMemoryKind::PortableAndMapped);
    if (result == Result::OutOfMemory) {
        throw DeviceError(fmt::format("the host is out of memory that can be pinned: {} bytes were requested", bytes));
    }
    check(result, "cuMemHostAlloc");
    std::memset(memory, 0, bytes);
    return {static_cast<std::byte*>(memory),
            [this](std::byte* dropped) { defer_destruction([=] { driver().free_host(dropped); }); }};
}

std::optional<uint64_t> Context::get_capture_id(StreamHandle stream) const {
    if (stream == legacy_stream) return std::nullopt;
    CaptureStatus status{};
    uint64_t number = 0;
    driver().capture_info(stream, &status, &number, nullptr, nullptr, nullptr);
    return status == CaptureStatus::None ? std::nullopt : std::optional(number);
}

bool Context::is_legacy_stream_blocked() const {
    CaptureStatus status{};
    const Result result = driver().capture_info.attempt(legacy_stream, &status, nullptr, nullptr, nullptr, nullptr);
    if (result != Result::CaptureImplicit) check(result, "cuStreamGetCaptureInfo_v2");
    return result == Result::CaptureImplicit;
}

bool Context::has_capture() {
    const std::scoped_lock lock(mutex_);
    return is_legacy_stream_blocked() ||
           llvm::any_of(tracked_streams_, [&](StreamHandle stream) { return get_capture_id(stream).has_value(); });
}

/// Makes the reclaimer wait for `stream`, which is of the context `owner`.
void Context::join(const Context& owner, StreamHandle stream) const {
    const DriverEvent event(owner, EventKind::Untimed);
    event.record(stream);
    event.hold_back(*this, reclaimer_);
}

void Context::track_stream(StreamHandle stream) {
    const std::scoped_lock lock(mutex_);
    tracked_streams_.push_back(stream);
    has_had_streams_ = true;
}

void Context::untrack_stream(StreamHandle stream) {
    const std::scoped_lock lock(mutex_);
    tracked_streams_.erase(llvm::find(tracked_streams_, stream));
    if (!get_capture_id(stream)) join(*this, stream);
}

StreamHandle Context::join_streams() {
    const std::scoped_lock lock(mutex_);
    // With one stream, its next allocation can reuse freed memory at once.
    if (!has_had_streams_) return legacy_stream;
    join(*this, legacy_stream);
    for (const StreamHandle stream : tracked_streams_) join(*this, stream);
    return reclaimer_;
}

bool Context::is_idle() {
    const auto is_done = [](StreamHandle stream) { return driver().query_stream.attempt(stream) == Result::Success; };
    const std::scoped_lock lock(mutex_);
    return is_done(legacy_stream) && is_done(reclaimer_) && llvm::all_of(tracked_streams_, is_done);
}

void Context::set_peer_access(Context& peer, bool is_enabled) {
    const Guard guard(peer);
    if (is_enabled) {
        // This covers memory that the host allocated. It is never disabled, since other libraries may rely on it.
        const Result result = driver().enable_peer_access.attempt(handle_, 0);
        if (result != Result::PeerAccessAlreadyEnabled) check(result, "cuCtxEnablePeerAccess");
    } else {
        driver().synchronize_context();
    }
    const PoolAccess access{.device = peer.ordinal, .flags = is_enabled ? 3 : 0};
    driver().set_pool_access(pool_, &access, 1);
    const std::scoped_lock lock(mutex_);
    std::erase(peers_, &peer);
    if (is_enabled) peers_.push_back(&peer);
    has_had_streams_ = true;
}

bool Context::has_peer(int peer_ordinal) {
    const std::scoped_lock lock(mutex_);
    return llvm::any_of(peers_, [&](const Context* peer) { return peer->ordinal == peer_ordinal; });
}

void Context::defer_destruction(std::function<void()> destroy) noexcept {
    {
        const std::scoped_lock lock(mutex_);
        destructors_.push_back(std::move(destroy));
    }
    reclaim();
}

void Context::reclaim() noexcept {
    try {
        std::unique_lock lock(mutex_);
        if (dropped_memory_.empty() && destructors_.empty()) return;
        const std::vector<Context*> peers = peers_;
        lock.unlock();
        const Guard guard(*this);
        const auto is_capturing = [](Context* peer) {
            const Guard peer_guard(*peer);
            return peer->has_capture();
        };
        if (has_capture() || llvm::any_of(peers, is_capturing)) return;

        lock.lock();
        const std::vector<void*> memory = std::exchange(dropped_memory_, {});
        const std::vector<std::function<void()>> destructors = std::exchange(destructors_, {});
        lock.unlock();
        for (Context* peer : peers) join(*peer, peer->join_streams());
        const StreamHandle stream = join_streams();
        for (void* address : memory) driver().free(address, stream);
        if (!destructors.empty()) driver().synchronize(stream);
        for (const std::function<void()>& destroy : destructors) destroy();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
        // The driver has shut down, or the context is lost, which the host's next call will report.
    }
}

DriverEvent::DriverEvent(const Context& context, EventKind kind) : context(context) {
    const Context::Guard guard(context);
    driver().create_event(&handle_, kind);
}

DriverEvent::~DriverEvent() { driver().destroy_event.attempt(handle_); }

void DriverEvent::record(StreamHandle stream) const {
    const Context::Guard guard(context);
    driver().record_event(handle_, stream);
}

void DriverEvent::hold_back(const Context& owner, StreamHandle stream) const {
    const Context::Guard guard(owner);
    driver().wait_for_event(stream, handle_, 0);
}

bool DriverEvent::is_done() const {
    const Context::Guard guard(context);
    const Result result = driver().query_event.attempt(handle_);
    if (result != Result::NotReady) check(result, "cuEventQuery");
    return result == Result::Success;
}

void DriverEvent::synchronize() const {
    const Context::Guard guard(context);
    driver().synchronize_event(handle_);
}

Context& get_context(int ordinal) {
    static std::mutex mutex;
    static auto& contexts = *new std::map<int, Context>;
    const std::scoped_lock lock(mutex);
    return contexts.try_emplace(ordinal, ordinal).first->second;
}

PointerAttributes::PointerAttributes(const void* address) {
    constexpr PointerAttribute asked[] = {PointerAttribute::MemoryType, PointerAttribute::IsManaged,
                                          PointerAttribute::Ordinal};
    void* answers[] = {&type, &is_managed, &ordinal};
    driver().pointer_attributes(std::size(asked), asked, answers, address);
}

}  // namespace weft::cuda
