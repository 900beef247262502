#pragma once

#include <memory>

#include "ir/diagnostics/diagnostic.h"
#include "ir/launch/kernel.h"
#include "weft/host_function.h"
#include "weft/kernel.h"

// All that differs between the CPU and CUDA. The rest of the runtime is written once, over these interfaces.
// Any thread may call them. They throw `ir::CompileError` about source and `DeviceError` about the machine.
namespace weft::runtime {

/// What decides the machine code of a kernel, besides its IR.
struct CodeOptions {
    std::string processor;  ///< A CPU or a GPU architecture; empty for the device's own.
    int width = 0;
    int block_dim = 256;
    Debugging debugging = Debugging::None;
    std::shared_ptr<const HostFunctions> host_functions;  ///< May be null.
    bool check_races = false;

    auto operator<=>(const CodeOptions&) const = default;
};

/// `rows` runs of `width` bytes, each a pitch after the last. A pitch is at least `width`.
struct Transfer {
    std::byte* to;
    const std::byte* from;
    size_t width;
    size_t rows = 1;
    size_t to_pitch = 0;
    size_t from_pitch = 0;
};

/// A point in a stream's work.
class DeviceEvent {
public:
    explicit DeviceEvent(Device& device) : device(device) {}
    virtual ~DeviceEvent() = default;

    Device& device;

    virtual bool is_done() const = 0;
    virtual void synchronize() const = 0;
    /// Makes later work on the current stream of `gpu` wait for this event.
    virtual void hold_back(Device& gpu) const = 0;
    /// Waits for both events. `earlier` belongs to the same device.
    virtual double milliseconds_since(const DeviceEvent& earlier) const = 0;
};

/// Work that a stream has captured, in the device's own representation.
class DeviceGraph {
public:
    virtual ~DeviceGraph() = default;

    /// Queues the work on `stream`, or adds it to the graph that `stream` is capturing.
    virtual void launch(Stream& stream) = 0;
};

/// A stream capture in progress. Destroying it before `end` discards the captured work.
class StreamCapture {
public:
    virtual ~StreamCapture() = default;

    /// The stream on which to queue the work that is to be captured.
    virtual std::shared_ptr<Stream> get_stream() = 0;
    /// May return null if nothing was captured.
    virtual std::shared_ptr<DeviceGraph> end() = 0;
    /// Adds a node that tests the first element of `condition`, and calls each body that is not empty to capture it.
    virtual void add_if(const Array& condition, const std::function<void()>& on_true,
                        const std::function<void()>& on_false) = 0;
    virtual void add_while(const Array& condition, const std::function<void()>& body) = 0;
};

/// A queue of work on one device.
class Stream {
public:
    explicit Stream(Device& device) : device(device) {}
    virtual ~Stream() = default;

    Device& device;

    /// Either side may be the host's memory. The two do not overlap. Pageable host memory that is read may be reused
    /// once this returns; host memory that is written is ready after `synchronize`.
    virtual void copy(const Transfer& transfer) = 0;
    /// Writes `count` copies of `pattern`, end to end.
    virtual void fill(std::byte* to, std::span<const std::byte> pattern, size_t count) = 0;
    /// Holds later work back until what is now queued on `other`, a stream of the same back end, is done.
    virtual void wait(Stream& other) = 0;
    /// Waits for everything queued, and hands the first fault since the last call to `throw_fault`.
    virtual void synchronize() = 0;
    virtual void* native() const = 0;
    /// Says that work about to be queued uses the array, which a graph that records that work must keep alive.
    virtual void retain(const Array&) {}
    /// Copies between two arrays of this device, of any kind and one shape, in one kernel. Returns false if the back
    /// end has no such kernel.
    virtual bool copy_elements(const Array& /*to*/, const Array& /*from*/) { return false; }
    /// Marks the end of the work that is now queued.
    virtual std::shared_ptr<const DeviceEvent> record_event() = 0;
    /// Starts a capture or, with `is_external`, joins the one that the host has started on this stream. Returns null
    /// if the device has no graphs of its own.
    virtual std::unique_ptr<StreamCapture> begin_capture(bool is_external) = 0;
};

/// One launch, as a back end sees it.
struct Dispatch {
    std::span<const std::byte> arguments;  ///< In the host's memory, laid out as `ir::get_argument_block_type`.
    std::span<const int32_t> grid;         ///< With the lanes of a tiled launch as its last axis. May have zeros.
    const LaunchOptions& options;          ///< Its `output` is always set.
    Stream& stream;
    /// What `Executable::select_code` returned for these arguments and this grid, or null.
    const void* selected_code = nullptr;
};

/// One kernel on one device, compiled as its launches need.
class Executable {
public:
    virtual ~Executable() = default;

    /// Compiles for the default specialization, or for one launch.
    virtual void prepare() = 0;
    virtual void prepare(const Dispatch& dispatch) = 0;
    /// Compiles for one launch, and returns what lets `run` skip the examination of its arguments.
    virtual std::shared_ptr<const void> select_code(const Dispatch& dispatch) {
        prepare(dispatch);
        return nullptr;
    }
    /// A fault goes to `throw_fault`, here or at the stream's next `synchronize`.
    virtual void run(const Dispatch& dispatch) = 0;
};

/// The CPU or one GPU. There is one object for each, which lives as long as the process.
class Device {
public:
    Device(std::string name, bool is_host) : name(std::move(name)), is_host(is_host) {}
    virtual ~Device() = default;

    const std::string name;
    /// Whether the host can read and write the device's memory directly.
    const bool is_host;
    /// The address of the table of ir/core/objects.h. It is null until it is needed, and then never changes.
    std::atomic<std::byte*> object_table = nullptr;

    /// The stream of this thread's innermost `StreamScope` on this device, or else the default one.
    Stream& stream();
    /// What the host holds.
    weft::Device handle();

    /// Zeroed, aligned to 64 bytes, never null, and ready for work on `stream()`. Dropping it must not disturb work
    /// that is already queued.
    virtual std::shared_ptr<std::byte> allocate(size_t bytes) = 0;
    /// Throws `ArgumentError` if kernels are known to be unable to use an address that the host supplies.
    virtual void require_reachable(const void*) {}
    /// Whether kernels of this device may use the arrays of `other`.
    virtual bool can_access(const Device& other) const { return &other == this; }
    /// Returns a reference to `owner` that releases it only after the work that is queued when the reference is
    /// dropped.
    virtual std::shared_ptr<void> adopt_owner(std::shared_ptr<void> owner, size_t /*bytes*/) { return owner; }
    virtual Stream& default_stream() = 0;
    /// A new stream, or the host's own if `native` has a value.
    virtual std::shared_ptr<Stream> make_stream(std::optional<void*> native) = 0;
    virtual std::shared_ptr<Executable> load(const ir::Kernel& kernel, const CodeOptions& options) = 0;
};

/// A kind of device, and the compiler for it, which works without one.
class Backend {
public:
    virtual ~Backend() = default;

    /// Zero, and no error, where the driver is missing.
    virtual int device_count() = 0;
    /// Throws `DeviceError`, saying what is missing.
    virtual Device& device(int ordinal) = 0;
    virtual std::string listing(const ir::Kernel& kernel, const CodeOptions& options, Listing kind) = 0;
    virtual std::vector<ir::Diagnostic> remarks(const ir::Kernel& kernel, const CodeOptions& options) = 0;
};

Backend& cpu_backend();
Backend& cuda_backend();

/// Throws the `KernelFault` that the host sees.
[[noreturn]] void throw_fault(const ir::Diagnostic& fault);

}  // namespace weft::runtime
