// Errors, devices and contexts.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "driver.h"

namespace emulator {
namespace {

bool is_started = false;
thread_local CUcontext context_stack[16];
thread_local size_t context_depth = 0;

std::vector<CUcontext> make_gpus() {
    std::vector<CUcontext> made;
    const char* list = std::getenv("EMULATOR_GPUS");
    for (const char* at = list ? list : "90"; *at; at += *at == ',') {
        char* end = nullptr;
        const auto architecture = static_cast<int>(std::strtol(at, &end, 10));
        if (end == at) die("EMULATOR_GPUS is a list of numbers");
        made.push_back(new CUctx_st{static_cast<int>(made.size()), architecture, made.empty() ? INT32_MAX : 5});
        at = end;
    }
    return made;
}

CUcontext gpu(CUdevice device) {
    require(device >= 0 && device < std::ssize(gpus()), CUDA_ERROR_INVALID_DEVICE, "there is no such device");
    return gpus()[device];
}

}  // namespace

CUresult call(const std::function<void()>& body) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    try {
        require(is_started, CUDA_ERROR_NOT_INITIALIZED, "cuInit comes first");
        body();
        return CUDA_SUCCESS;
    } catch (const DriverError& get_error) {
        if (get_error.rule) std::fprintf(stderr, "CUDA emulator: %s\n", get_error.rule);
        return get_error.result;
    }
}

void die(const char* why) {
    std::fprintf(stderr, "CUDA emulator: %s\n", why);
    std::abort();
}

const std::vector<CUcontext>& gpus() {
    static const auto& all = *new std::vector(make_gpus());
    return all;
}

int get_driver_version() {
    const char* version = std::getenv("EMULATOR_DRIVER_VERSION");
    return version ? static_cast<int>(std::strtol(version, nullptr, 10)) : CUDA_VERSION;
}

CUcontext current_context() {
    require(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    return context_stack[context_depth - 1];
}

}  // namespace emulator

using namespace emulator;

CUresult cuInit(unsigned) {
    static const bool once = is_started = !gpus().empty();
    return once ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) {
    *version = get_driver_version();
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char** name) {
    *name = result == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : nullptr;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
    *text = result == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "rejected by the emulator";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    return call([&] { *count = static_cast<int>(gpus().size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    return call([&] { *device = gpu(ordinal)->ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
    return call([&] { std::snprintf(name, size, "an emulation of sm_%d, not a GPU", gpu(device)->architecture); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    return call([&] {
        switch (attribute) {
            case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = gpu(device)->architecture / 10; break;
            case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = gpu(device)->architecture % 10; break;
            case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: *value = gpu(device)->max_blocks; break;
            case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = max_shared_bytes(*gpu(device)); break;
            case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 2; break;
            case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = 1; break;
            default: throw DriverError{CUDA_ERROR_NOT_SUPPORTED, "that attribute is not emulated"};
        }
    });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    return call([&] {
        *context = gpu(device);
        (*context)->is_active = true;
    });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
    return call([&] {
        *flags = 0;
        *is_active = gpu(device)->is_active;
    });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
    return call([&] { *can_access = gpu(device) != gpu(peer); });
}

CUresult cuCtxEnablePeerAccess(CUcontext owner, unsigned) {
    return call([&] {
        require(owner != current_context(), CUDA_ERROR_INVALID_DEVICE, "a context cannot be its own peer");
        const unsigned bit = 1u << current_context()->ordinal;
        if (owner->context_peers & bit) throw DriverError{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
        owner->context_peers |= bit;
    });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
    return call([&] { *context = context_depth > 0 ? current_context() : nullptr; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
    return call([&] {
        require(context && context_depth < std::size(context_stack), CUDA_ERROR_INVALID_CONTEXT,
                "contexts are pushed and not popped");
        context_stack[context_depth++] = context;
    });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    return call([&] {
        *context = current_context();
        --context_depth;
    });
}
