#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/cuda/library.h"

// The part of the CUDA driver's interface that Weft uses, declared here so that building needs no toolkit.
// The tests' emulated driver is compiled against NVIDIA's own header, and so checks these.
namespace weft::cuda {

using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using PoolHandle = struct OpaquePool*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using GraphExecHandle = struct OpaqueGraphExec*;

/// The oldest CUDA version whose driver and NVRTC Weft supports, as the driver counts versions.
constexpr int min_cuda_version = 12040;

enum class Result : int {
    Success = 0,
    InvalidValue = 1,
    OutOfMemory = 2,
    NotReady = 600,
    PeerAccessAlreadyEnabled = 704,
    CaptureUnsupported = 900,
    CaptureInvalidated = 901,
    CaptureUnjoined = 904,
    CaptureIsolation = 905,
    CaptureImplicit = 906,
};
enum class Attribute : int {
    MaxGridX = 5,
    Multiprocessors = 16,
    Major = 75,
    Minor = 76,
    MaxSharedBytes = 97,  ///< For a block that opts in.
    HasMemoryPools = 115,
};
enum class FunctionAttribute : int { MaxDynamicSharedBytes = 8 };
enum class PointerAttribute : int { MemoryType = 2, IsManaged = 8, Ordinal = 9 };
enum class MemoryType : unsigned { Pageable = 0, Host = 1, Device = 2 };
enum class PoolAttribute : int { ReleaseThreshold = 4, UsedBytes = 7, PeakBytes = 8 };
enum class CaptureMode : int { Relaxed = 2 };
enum class CaptureStatus : int { None = 0, Active = 1, Invalidated = 2 };
enum class DependencyUpdate : unsigned { Replace = 1 };
enum class ConditionalKind : int { If = 0, While = 1 };
enum class StreamKind : unsigned { Blocking = 0, NonBlocking = 1 };
enum class EventKind : unsigned { Timed = 0, Untimed = 2 };
enum class HostMemoryKind : unsigned { PortableAndMapped = 3 };

struct PoolProperties {
    int allocation_type = 1;  ///< Pinned, the only type for device memory.
    int handle_types = 0;
    int location_type = 1;  ///< A device.
    int device = 0;
    uint64_t reserved[9] = {};
};

struct PoolAccess {
    int location_type = 1;  ///< A device.
    int device = 0;
    int flags = 0;  ///< Zero for none, and 3 for reading and writing.
};

/// A `CUgraphNodeParams` for a conditional node with one body.
struct ConditionalNode {
    int node_type = 13;
    int reserved[3] = {};
    uint64_t handle = 0;
    ConditionalKind kind = ConditionalKind::If;
    unsigned body_count = 1;
    GraphHandle* bodies = nullptr;  ///< Set by the driver.
    ContextHandle context = nullptr;
    uint64_t padding[26] = {};
};

struct CopySide {
    size_t x = 0, y = 0;
    MemoryType type;
    const void* host = nullptr;
    const void* device = nullptr;
    void* array = nullptr;
    size_t pitch = 0;
};

struct Copy2D {
    CopySide from, to;
    size_t width, rows;
};

/// Throws the `DeviceError` for a result of the named call, unless it is `Success`.
void check(Result result, const char* call);

/// A function of the driver.
template <class... Parameters>
class Call {
public:
    Call(const Library& library, const char* name)
        : name_(name), function_(reinterpret_cast<Result (*)(Parameters...)>(library.find(name))) {}

    void operator()(Parameters... arguments) const { check(function_(arguments...), name_); }
    /// For callers that expect a failure, or cannot throw.
    Result attempt(Parameters... arguments) const { return function_(arguments...); }

private:
    const char* name_;
    Result (*function_)(Parameters...);
};

/// Device addresses are passed as pointers, which the ABI treats as it does the driver's integers.
struct Driver {
    Library library{"the CUDA driver", "WEFT_CUDA_DRIVER", {"libcuda.so.1"}};

    Call<unsigned> init{library, "cuInit"};
    Call<int*> version{library, "cuDriverGetVersion"};
    Call<Result, const char**> error_name{library, "cuGetErrorName"};
    Call<Result, const char**> error_text{library, "cuGetErrorString"};

    Call<int*> device_count{library, "cuDeviceGetCount"};
    Call<int*, int> device{library, "cuDeviceGet"};
    Call<int*, Attribute, int> attribute{library, "cuDeviceGetAttribute"};
    Call<char*, int, int> device_name{library, "cuDeviceGetName"};
    Call<size_t*, int> total_memory{library, "cuDeviceTotalMem_v2"};
    Call<int*, int, int> can_access_peer{library, "cuDeviceCanAccessPeer"};
    Call<int, unsigned*, int*> primary_context_state{library, "cuDevicePrimaryCtxGetState"};
    Call<ContextHandle*, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
    Call<ContextHandle> push_context{library, "cuCtxPushCurrent_v2"};
    Call<ContextHandle*> pop_context{library, "cuCtxPopCurrent_v2"};
    Call<> synchronize_context{library, "cuCtxSynchronize"};
    Call<ContextHandle, unsigned> enable_peer_access{library, "cuCtxEnablePeerAccess"};

    Call<PoolHandle*, const PoolProperties*> create_pool{library, "cuMemPoolCreate"};
    Call<PoolHandle, PoolAttribute, void*> get_pool_attribute{library, "cuMemPoolGetAttribute"};
    Call<PoolHandle, PoolAttribute, void*> set_pool_attribute{library, "cuMemPoolSetAttribute"};
    Call<PoolHandle, const PoolAccess*, size_t> set_pool_access{library, "cuMemPoolSetAccess"};
    Call<PoolHandle, size_t> trim_pool{library, "cuMemPoolTrimTo"};
    Call<size_t*, size_t*> memory_info{library, "cuMemGetInfo_v2"};
    Call<void**, size_t, PoolHandle, StreamHandle> allocate{library, "cuMemAllocFromPoolAsync"};
    Call<void*, StreamHandle> free{library, "cuMemFreeAsync"};
    Call<void**, size_t, HostMemoryKind> allocate_host{library, "cuMemHostAlloc"};
    Call<void*> free_host{library, "cuMemFreeHost"};
    Call<unsigned, const PointerAttribute*, void**, const void*> pointer_attributes{library, "cuPointerGetAttributes"};
    Call<void*, const void*, size_t, StreamHandle> copy{library, "cuMemcpyAsync"};
    Call<const Copy2D*, StreamHandle> copy_2d{library, "cuMemcpy2DAsync_v2"};
    Call<void*, ContextHandle, const void*, ContextHandle, size_t, StreamHandle> copy_peer{library,
                                                                                           "cuMemcpyPeerAsync"};
    Call<void*, uint8_t, size_t, StreamHandle> set_bytes{library, "cuMemsetD8Async"};
    Call<void*, uint32_t, size_t, StreamHandle> set_words{library, "cuMemsetD32Async"};

    Call<StreamHandle*, StreamKind> create_stream{library, "cuStreamCreate"};
    Call<StreamHandle> destroy_stream{library, "cuStreamDestroy_v2"};
    Call<StreamHandle> synchronize{library, "cuStreamSynchronize"};
    Call<StreamHandle> query_stream{library, "cuStreamQuery"};
    Call<StreamHandle, ContextHandle*> stream_context{library, "cuStreamGetCtx"};
    Call<StreamHandle, EventHandle, unsigned> wait_for_event{library, "cuStreamWaitEvent"};

    Call<EventHandle*, EventKind> create_event{library, "cuEventCreate"};
    Call<EventHandle> destroy_event{library, "cuEventDestroy_v2"};
    Call<EventHandle, StreamHandle> record_event{library, "cuEventRecord"};
    Call<EventHandle> query_event{library, "cuEventQuery"};
    Call<EventHandle> synchronize_event{library, "cuEventSynchronize"};
    Call<float*, EventHandle, EventHandle> elapsed_time{library, "cuEventElapsedTime"};

    Call<CaptureMode*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
    Call<StreamHandle, CaptureMode> begin_capture{library, "cuStreamBeginCapture_v2"};
    Call<StreamHandle, GraphHandle*> end_capture{library, "cuStreamEndCapture"};
    Call<StreamHandle, CaptureStatus*, uint64_t*, GraphHandle*, const NodeHandle**, size_t*> capture_info{
        library, "cuStreamGetCaptureInfo_v2"};
    /// (stream, graph, dependencies, null, dependency count, mode)
    Call<StreamHandle, GraphHandle, const NodeHandle*, void*, size_t, CaptureMode> begin_capture_to_graph{
        library, "cuStreamBeginCaptureToGraph"};
    Call<StreamHandle, const NodeHandle*, void*, size_t, DependencyUpdate> update_capture_dependencies{
        library, "cuStreamUpdateCaptureDependencies_v2"};
    Call<uint64_t*, GraphHandle, ContextHandle, unsigned, unsigned> create_condition{library,
                                                                                     "cuGraphConditionalHandleCreate"};
    Call<NodeHandle*, GraphHandle, const NodeHandle*, void*, size_t, ConditionalNode*> add_node{library,
                                                                                                "cuGraphAddNode_v2"};
    Call<NodeHandle*, GraphHandle, const NodeHandle*, size_t, GraphHandle> add_child_graph{library,
                                                                                           "cuGraphAddChildGraphNode"};
    Call<GraphExecHandle*, GraphHandle, uint64_t> instantiate_graph{library, "cuGraphInstantiateWithFlags"};
    Call<GraphHandle> destroy_graph{library, "cuGraphDestroy"};
    Call<GraphExecHandle> destroy_graph_exec{library, "cuGraphExecDestroy"};
    Call<GraphExecHandle, StreamHandle> launch_graph{library, "cuGraphLaunch"};

    Call<ModuleHandle*, const void*> load_module{library, "cuModuleLoadData"};
    Call<ModuleHandle> unload_module{library, "cuModuleUnload"};
    Call<FunctionHandle*, ModuleHandle, const char*> function{library, "cuModuleGetFunction"};
    Call<FunctionHandle, FunctionAttribute, int> set_function_attribute{library, "cuFuncSetAttribute"};
    Call<int*, FunctionHandle, int, size_t> occupancy{library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
    /// (function, grid x, y, z, block x, y, z, shared bytes, stream, parameters, null)
    Call<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle,
         const void* const*, void*>
        launch{library, "cuLaunchKernel"};
};

/// Opens the driver the first time. Throws `DeviceError` if there is none.
const Driver& driver();

/// The CUDA version that the driver supports. Does not initialize the driver.
int get_driver_version();
/// `13.0` for 13000.
std::string format_version(int version);

}  // namespace weft::cuda
