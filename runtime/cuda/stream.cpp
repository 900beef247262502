#include "runtime/cuda/stream.h"

#include <cstring>

#include "runtime/core/errors.h"
#include "runtime/cuda/gpu.h"

namespace weft::cuda {
namespace {

using runtime::throw_argument_error;
using runtime::Transfer;

CopySide side_of(const std::byte* address, const PointerAttributes& memory, size_t pitch) {
    if (memory.type == MemoryType::Device) return {.type = MemoryType::Device, .device = address, .pitch = pitch};
    return {.type = MemoryType::Host, .host = address, .pitch = pitch};
}

}  // namespace

Stream::Stream(runtime::Device& device, Context& context, std::shared_ptr<OpaqueStream> handle,
               std::shared_ptr<ReportChannel> report_channel)
    : runtime::Stream(device),
      context(context),
      handle_(std::move(handle)),
      report_channel_(std::move(report_channel)) {
    if (handle_) context.track_stream(handle_.get());
}

Stream::~Stream() {
    try {
        const Context::Guard guard(context);
        if (handle_) context.untrack_stream(handle());
        // What nobody has waited for is reported by the default stream, unless the host can still ask this one.
        const auto wait = [handle = handle_] { driver().synchronize(handle.get()); };
        if (report_channel_.use_count() == 1 && report_channel_->has_pending_launches())
            pending_graphs_.push_back({report_channel_, wait});
        auto& default_stream = static_cast<Stream&>(device.default_stream());
        for (PendingGraphLaunch& pending : pending_graphs_) default_stream.add_pending_graph(std::move(pending));
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
        // The driver has shut down, or the context is lost, which the host's next call will report.
    }
}

std::shared_ptr<Stream> Stream::create(runtime::Device& device, Context& context, StreamKind kind) {
    const Context::Guard guard(context);
    StreamHandle created = nullptr;
    driver().create_stream(&created, kind);
    const std::shared_ptr<OpaqueStream> handle(created,
                                               [](StreamHandle dropped) { driver().destroy_stream.attempt(dropped); });
    return std::make_shared<Stream>(device, context, handle, ReportChannel::create(context));
}

Stream& Stream::current(runtime::Device& device, std::string_view purpose) {
    return static_cast<Stream&>(Gpu::from(device, purpose).stream());
}

CaptureState* Stream::get_capture_state() {
    join_thread_capture();
    const std::optional<uint64_t> capture_id = context.get_capture_id(handle());
    return capture_id ? &CaptureState::get(*capture_id, report_channel_) : nullptr;
}

void Stream::retain(const Array& array) {
    if (!CaptureState::has_own_captures()) return;
    const Context::Guard guard(context);
    if (CaptureState* state = get_capture_state(); state && !state->is_external)
        state->retain(std::make_shared<Array>(array));
}

bool Stream::copy_elements(const Array& to, const Array& from) {
    return static_cast<Gpu&>(device).element_copier.copy(*this, to, from);
}

std::shared_ptr<std::byte> Stream::allocate(size_t bytes) {
    const Context::Guard guard(context);
    // A graph that allocated for itself could not be launched twice, so it only zeroes what is allocated here.
    CaptureState* const recorded = get_capture_state();
    std::shared_ptr<std::byte> memory = recorded ? context.allocate_now(bytes) : context.allocate(bytes, handle());
    if (recorded) recorded->retain(memory);
    if (bytes > 0) driver().set_bytes(memory.get(), 0, bytes, handle());
    return memory;
}

void Stream::copy(const Transfer& transfer) {
    if (transfer.width == 0 || transfer.rows == 0) return;
    const Context::Guard guard(context);
    const PointerAttributes to(transfer.to), from(transfer.from);
    CaptureState* const recorded = get_capture_state();
    if (recorded && to.type == MemoryType::Pageable) {
        throw_argument_error(
            "an array cannot be read while a graph is being captured; copy_async can copy it to pinned memory");
    }
    if (!recorded || from.type != MemoryType::Pageable) return copy_rows(transfer, to, from);

    // The graph will read long after the caller's memory is gone.
    const std::shared_ptr<std::byte> held = context.allocate_pinned(transfer.width * transfer.rows);
    for (size_t row = 0; row < transfer.rows; ++row) {
        std::memcpy(held.get() + row * transfer.width, transfer.from + row * transfer.from_pitch, transfer.width);
    }
    recorded->retain(held);
    copy({transfer.to, held.get(), transfer.width, transfer.rows, transfer.to_pitch, transfer.width});
}

void Stream::copy_rows(const Transfer& transfer, const PointerAttributes& to, const PointerAttributes& from) {
    const bool is_on_gpus = to.type == MemoryType::Device && from.type == MemoryType::Device;
    const bool crosses = is_on_gpus && to.ordinal != from.ordinal && !to.is_managed && !from.is_managed;
    if (transfer.rows > 1 && !crosses) {
        const Copy2D rows{side_of(transfer.from, from, transfer.from_pitch),
                          side_of(transfer.to, to, transfer.to_pitch), transfer.width, transfer.rows};
        const Result result = driver().copy_2d.attempt(&rows, handle());
        // Within a GPU, the driver may reject a pitch that it did not choose.
        if (result != Result::InvalidValue || !is_on_gpus) return check(result, "cuMemcpy2DAsync_v2");
    }
    for (size_t row = 0; row < transfer.rows; ++row) {
        std::byte* const target = transfer.to + row * transfer.to_pitch;
        const std::byte* const source = transfer.from + row * transfer.from_pitch;
        if (crosses) {
            driver().copy_peer(target, get_context(to.ordinal).handle(), source, get_context(from.ordinal).handle(),
                               transfer.width, handle());
        } else {
            driver().copy(target, source, transfer.width, handle());
        }
    }
}

void Stream::fill(std::byte* to, std::span<const std::byte> pattern, size_t count) {
    const size_t total = pattern.size() * count;
    if (total == 0) return;
    const Context::Guard guard(context);
    join_thread_capture();
    const auto repeats = [&](size_t period) {
        return pattern.size() % period == 0 && reinterpret_cast<uintptr_t>(to) % period == 0 &&
               std::equal(pattern.begin() + period, pattern.end(), pattern.begin());
    };
    if (repeats(1)) return driver().set_bytes(to, static_cast<uint8_t>(pattern[0]), total, handle());
    if (uint32_t word = 0; repeats(sizeof word)) {
        std::memcpy(&word, pattern.data(), sizeof word);
        return driver().set_words(to, word, total / sizeof word, handle());
    }
    copy({to, pattern.data(), pattern.size()});
    for (size_t done = pattern.size(); done < total; done *= 2)
        driver().copy(to + done, to, std::min(done, total - done), handle());
}

void Stream::add_pending_graph(PendingGraphLaunch pending) {
    const std::scoped_lock lock(mutex_);
    if (llvm::none_of(pending_graphs_,
                      [&](const PendingGraphLaunch& other) { return other.report_channel == pending.report_channel; }))
        pending_graphs_.push_back(std::move(pending));
}

void Stream::synchronize() {
    KernelReports reports;
    {
        const Context::Guard guard(context);
        if (context.get_capture_id(handle()))
            throw_argument_error("a stream cannot be waited for while it is being captured in a graph");
        std::unique_lock lock(mutex_);
        const std::vector<PendingGraphLaunch> pending_graphs = std::exchange(pending_graphs_, {});
        lock.unlock();
        const uint64_t launch_count = report_channel_->get_launch_count();
        const auto wait = [&] { driver().synchronize(handle()); };
        wait();
        report_channel_->collect(launch_count, wait, reports);
        for (const PendingGraphLaunch& pending : pending_graphs) {
            pending.wait();
            pending.report_channel->collect(0, pending.wait, reports);
        }
    }
    finish_synchronization(reports);
}

void Stream::finish_synchronization(const KernelReports& reports) {
    static_cast<Gpu&>(device).get_owner_queue().release_finished();
    context.reclaim();
    for (const auto& [output, text] : reports.printed) output(text);
    if (reports.fault) runtime::throw_fault(*reports.fault);
}

}  // namespace weft::cuda
