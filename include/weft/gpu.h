#pragma once

#include "weft/device.h"

// What only a GPU has: its properties, its order with the host's own CUDA streams, and access to other GPUs.
// Unless noted, these throw `ArgumentError` for the CPU.
namespace weft {

struct GpuProperties {
    std::string name;
    int architecture;  ///< The number in `sm_90`.
    int multiprocessor_count;
    int max_shared_bytes;  ///< Of one block.
    size_t memory_bytes;
};

/// Creates no CUDA context.
WEFT_API GpuProperties get_gpu_properties(const Device& gpu);
WEFT_API size_t get_free_memory(const Device& gpu);

/// The state of the pool from which a GPU's arrays are allocated.
struct PoolUsage {
    uint64_t used_bytes, peak_bytes;
    /// The pool returns unused memory beyond this many bytes to the driver.
    uint64_t release_threshold;
};

WEFT_API PoolUsage get_pool_usage(const Device& gpu);
WEFT_API void reset_pool_peak(const Device& gpu);
WEFT_API void set_pool_release_threshold(const Device& gpu, uint64_t bytes);

/// The CUDA version that the driver supports, as 13000 for 13.0. Throws `DeviceError` if there is no driver.
WEFT_API int get_cuda_driver_version();
/// The version of the NVRTC in use, in the same form. Throws `DeviceError` if there is none.
WEFT_API int get_nvrtc_version();
/// Adds a directory to search for NVRTC, after the library path. Has no effect once NVRTC is open.
WEFT_API void add_nvrtc_directory(std::string directory);

/// Waits for all work on `device`, including that of other libraries, and throws the `KernelFault` of any stream.
/// Does nothing for the CPU.
WEFT_API void synchronize_device(const Device& device);

/// Whether the current stream of `gpu` is being captured, by Weft or by the host.
WEFT_API bool is_stream_capturing(const Device& gpu);

/// Makes later work on the current stream wait for the work now queued on the `CUstream` `producer`, which may be
/// `CU_STREAM_LEGACY` or `CU_STREAM_PER_THREAD`. A capture cannot depend on work outside it, nor the reverse, so this
/// does nothing if only one of the two streams is being captured.
WEFT_API void wait_for_native_stream(const Device& gpu, void* producer);
/// The reverse of `wait_for_native_stream`: makes later work on `consumer` wait for the current stream.
WEFT_API void make_native_stream_wait(const Device& gpu, void* consumer);

/// Whether kernels on `peer` can be allowed to use the arrays of `owner`. False if either is the CPU.
WEFT_API bool is_peer_access_supported(const Device& owner, const Device& peer);
WEFT_API bool is_peer_access_enabled(const Device& owner, const Device& peer);
/// Allows or forbids that access, which also lets copies bypass the host. Copies between GPUs work without it.
WEFT_API void set_peer_access_enabled(const Device& owner, const Device& peer, bool is_enabled);

}  // namespace weft
