#pragma once

#include <cuda.h>

#include "tests/cuda/gpus.h"

// Uses the driver directly, as another CUDA library in the process would.
namespace weft::test {

inline void require_success(CUresult result) { REQUIRE(result == CUDA_SUCCESS); }

/// Makes the first GPU's primary context current, as the CUDA runtime would.
struct HostContext {
    HostContext() {
        CUcontext context = nullptr;
        require_success(cuDevicePrimaryCtxRetain(&context, 0));
        require_success(cuCtxPushCurrent(context));
    }
    ~HostContext() {
        CUcontext popped = nullptr;
        cuCtxPopCurrent(&popped);
    }
};

/// A non-blocking stream of the host's, with its context current.
struct HostStream : HostContext {
    HostStream() { require_success(cuStreamCreate(&handle, CU_STREAM_NON_BLOCKING)); }
    ~HostStream() { cuStreamDestroy(handle); }

    /// Queues a fill of `array`, whose elements are int32, without Weft's knowledge.
    void fill(const Array& array, unsigned value) const {
        require_success(cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(array.data()), value, array.size(), handle));
    }

    CUstream handle = nullptr;
};

}  // namespace weft::test
