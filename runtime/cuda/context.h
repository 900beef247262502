#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/cuda/driver.h"

namespace weft::cuda {

/// The stream that other libraries use by default too. Blocking streams are ordered with it.
constexpr std::nullptr_t legacy_stream = nullptr;
/// The values of `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
constexpr uintptr_t named_legacy_stream = 1, per_thread_stream = 2;

/// What the driver says of a GPU without creating a context.
struct GpuAttributes {
    /// Throws `DeviceError` for a GPU that Weft cannot use.
    explicit GpuAttributes(int ordinal);

    const int ordinal;
    const int device;  ///< The driver's handle.
    const int architecture;
    const int multiprocessors;
    const int max_blocks;
    const int max_shared_bytes;
};

/// A GPU's primary context, which the host's other libraries share, and what Weft allocates in it.
/// It lives as long as the process. Any thread may use it.
class Context : public GpuAttributes {
public:
    explicit Context(int ordinal);

    /// While it lives, the context is current on this thread, and a capture that the host has under way does not
    /// forbid Weft's work on other streams. Afterwards the thread is as it was.
    class Guard {
    public:
        explicit Guard(const Context& context);
        ~Guard();
        Guard(const Guard&) = delete;
        Guard& operator=(const Guard&) = delete;

    private:
        CaptureMode mode_ = CaptureMode::Relaxed;
    };

    /// The deleter of the memory that `allocate` returns. It frees in order with the tracked streams.
    struct PoolDeleter {
        void operator()(std::byte* memory) const;

        Context* context;
    };

    ContextHandle handle() const { return handle_; }
    PoolHandle get_pool() const { return pool_; }
    /// For Weft's own small transfers. It never waits for the host's work and is never captured.
    StreamHandle service_stream() const { return service_; }

    /// Allows or forbids kernels of `peer` to use this context's memory.
    void set_peer_access(Context& peer, bool is_enabled);
    bool has_peer(int peer_ordinal);

    /// Calls `destroy` after waiting for the work that is now queued on the legacy and tracked streams. While one of
    /// those is being captured, that is left to a later `reclaim`.
    void defer_destruction(std::function<void()> destroy) noexcept;
    /// Frees what had to wait for a capture, unless one is still under way.
    void reclaim() noexcept;

    // The remaining members need a `Guard`. Dropping the memory that they return does not.

    /// Uninitialized memory, for work that is queued on `stream` from now on.
    std::shared_ptr<std::byte> allocate(size_t bytes, StreamHandle stream);
    /// Uninitialized memory for any stream, at the price of a short wait.
    std::shared_ptr<std::byte> allocate_now(size_t bytes);
    /// Zeroed host memory that the GPU can reach, at the same address.
    std::shared_ptr<std::byte> allocate_pinned(size_t bytes);

    /// The id of the capture that `stream` is part of, if any.
    std::optional<uint64_t> get_capture_id(StreamHandle stream) const;
    /// Whether a blocking stream is being captured, even one unknown to Weft, which forbids using the legacy stream.
    bool is_legacy_stream_blocked() const;
    /// Whether that holds, or a tracked stream is being captured. Waiting for all work would invalidate the capture.
    bool has_capture();

    /// Work on a tracked stream, or on the legacy one, ends before anything that it may use is freed.
    void track_stream(StreamHandle stream);
    void untrack_stream(StreamHandle stream);
    /// Returns a stream that waits for the work now queued on all those streams. Requires that `has_capture` is false.
    StreamHandle join_streams();
    /// Whether all those streams are known to have finished their work. Has the same requirement.
    bool is_idle();

private:
    void join(const Context& owner, StreamHandle stream) const;

    ContextHandle handle_ = nullptr;
    PoolHandle pool_ = nullptr;
    StreamHandle service_ = nullptr;
    /// Waits for every stream and then frees, so that streams do not wait for each other.
    StreamHandle reclaimer_ = nullptr;

    std::mutex mutex_;
    std::vector<StreamHandle> tracked_streams_;
    bool has_had_streams_ = false;
    std::vector<Context*> peers_;
    std::vector<void*> dropped_memory_;
    std::vector<std::function<void()>> destructors_;
};

/// An event of the driver. Needs no `Guard`.
class DriverEvent {
public:
    DriverEvent(const Context& context, EventKind kind);
    ~DriverEvent();
    DriverEvent(const DriverEvent&) = delete;
    DriverEvent& operator=(const DriverEvent&) = delete;

    const Context& context;
    EventHandle handle() const { return handle_; }

    /// Marks the end of the work that is now queued on `stream`, which is of `context`.
    void record(StreamHandle stream) const;
    /// Makes `stream`, which is of the context `owner`, wait for that work.
    void hold_back(const Context& owner, StreamHandle stream) const;
    bool is_done() const;
    void synchronize() const;

private:
    EventHandle handle_ = nullptr;
};

/// The context of a GPU, which the first call creates.
Context& get_context(int ordinal);

/// The kind of memory that an address points to. Needs a `Guard`.
struct PointerAttributes {
    explicit PointerAttributes(const void* address);

    MemoryType type = MemoryType::Pageable;
    unsigned is_managed = 0;
    int ordinal = 0;
};

}  // namespace weft::cuda
