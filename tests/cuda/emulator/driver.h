#pragma once

#include <cuda.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

// An emulator of the CUDA driver that runs kernels on the host. It is stricter than the real one where that shows
// mistakes: queued work runs only when something waits for it, the host cannot touch device memory, fresh memory is
// poisoned, and a call that breaks a rule says which on standard error.
//
// EMULATOR_GPUS lists the architectures of its GPUs, by default `90`. Those after the first launch at most five
// blocks at a time, so that small grids are split into several ranges. EMULATOR_DRIVER_VERSION and
// EMULATOR_NVRTC_VERSION set the CUDA versions that the libraries report, as 12080 for 12.8.
namespace emulator {

/// A piece of queued work.
struct Task {
    std::vector<std::shared_ptr<Task>> after;
    std::function<void()> run;
    bool is_done = false;
};
using TaskRef = std::shared_ptr<Task>;

struct Capture {
    cuuint64_t number;
    CUstream origin;
    CUstreamCaptureMode mode;
    CUgraph graph;
    /// The last node of `graph` that captured work depends on, or null. Nodes run in the order of their creation.
    CUgraphNode dependency = nullptr;
    bool is_invalid = false;
    /// Streams with work that the origin has not waited for.
    std::vector<CUstream> unjoined;
};

}  // namespace emulator

struct CUgraphNode_st {
    std::function<void()> run;
    bool is_kernel = false;
    /// Of a conditional node. `body_handle` is what the host sees of `body`.
    std::shared_ptr<CUgraph_st> body;
    CUgraph body_handle = nullptr;
};

struct CUgraph_st {
    std::vector<std::shared_ptr<CUgraphNode_st>> nodes;
    /// The values of its conditional handles. A handle is the address of its value.
    std::vector<std::shared_ptr<unsigned>> conditions;

    CUgraphNode get_last_node() const { return nodes.empty() ? nullptr : nodes.back().get(); }
    void run() const {
        for (const auto& node : nodes) node->run();
    }
};

struct CUstream_st {
    CUcontext context;
    bool is_blocking;
    emulator::TaskRef last;
    std::shared_ptr<emulator::Capture> capture;
};

struct CUctx_st {
    int ordinal;
    int architecture;
    int max_blocks;
    CUstream_st legacy{this, true};
    std::vector<CUstream> streams;
    /// The last task of each destroyed stream.
    std::vector<emulator::TaskRef> orphaned_tasks;
    bool is_active = false;
    /// A bit for each other GPU whose kernels may use this GPU's memory.
    unsigned pool_peers = 0;
    unsigned context_peers = 0;
};

namespace emulator {

/// Ends a call with that result, saying why on standard error if there is a `rule`.
struct DriverError {
    CUresult result;
    const char* rule = nullptr;
};

inline void require(bool holds, CUresult result, const char* rule) {
    if (!holds) throw DriverError{result, rule};
}

/// Runs the body of a driver call, one at a time.
CUresult call(const std::function<void()>& body);

const std::vector<CUcontext>& gpus();
inline int max_shared_bytes(const CUctx_st& gpu) { return (gpu.architecture >= 90 ? 227 : 64) << 10; }
CUcontext current_context();
int get_driver_version();
/// Refuses a call that a capture under way forbids to threads that have not relaxed their mode.
void require_safe_to_call();

/// A stream of the current context.
CUstream_st& stream_named(CUstream stream);
/// Queues work, or records it if the stream is being captured.
void queue(CUstream stream, std::function<void()> work, bool is_kernel = false);
/// Adds a task to a stream that is not being captured, after `also` too.
const TaskRef& append(CUstream_st& stream, std::function<void()> work, TaskRef also = nullptr);
bool is_blocked_by_capture(const CUstream_st& stream);
/// Invalidates `capture` and fails the call, unless it is null.
void require_not_captured(const std::shared_ptr<Capture>& capture);
/// Runs all that is queued on a stream.
void finish(CUstream stream);

/// While one lives, the memory that kernels on `gpu` may use can be read and written.
struct DeviceAccess {
    explicit DeviceAccess(const CUctx_st& gpu);
    ~DeviceAccess();
    DeviceAccess(const DeviceAccess&) = delete;
    DeviceAccess& operator=(const DeviceAccess&) = delete;
};

/// Ends the process over a mistake that no call can return.
[[noreturn]] void die(const char* why);

}  // namespace emulator
