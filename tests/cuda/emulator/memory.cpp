// Allocations, copies and fills.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "driver.h"

using namespace emulator;

struct CUmemPoolHandle_st {
    int ordinal;
    uint64_t release_threshold = 0;
};

namespace {

constexpr size_t page = 4096, alignment = 256;
constexpr size_t capacity = size_t{4} << 30;
/// Addresses are never used twice, so a stale one always faults.
constexpr size_t address_space = size_t{1} << 40;

/// It ends as near a page that can never be touched as its alignment allows.
struct Allocation {
    char* pages;
    size_t page_bytes;
    size_t bytes;
    CUmemorytype type;
    int ordinal;
    bool is_pooled;
};

struct Heap {
    char* begin =
        static_cast<char*>(mmap(nullptr, address_space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    char* next = begin + page;
    size_t used = 0, peak = 0;
    std::map<char*, Allocation> allocations;
};

Heap& heap = *new Heap;

char* pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }  // NOLINT(performance-no-int-to-ptr)

void protect(const Allocation& allocation, bool is_open) {
    const bool is_reachable = is_open || allocation.type == CU_MEMORYTYPE_HOST;
    mprotect(allocation.pages, allocation.page_bytes, is_reachable ? PROT_READ | PROT_WRITE : PROT_NONE);
}

char* allocate(size_t bytes, CUmemorytype type, int ordinal, bool is_pooled = false) {
    require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "nothing is asked for");
    if (bytes > capacity - heap.used) throw DriverError{CUDA_ERROR_OUT_OF_MEMORY};
    const Allocation made{heap.next, (bytes + page - 1) / page * page, bytes, type, ordinal, is_pooled};
    char* const start = made.pages + (made.page_bytes - bytes) / alignment * alignment;
    heap.next += made.page_bytes + page;
    heap.used += bytes;
    heap.peak = std::max(heap.peak, heap.used);
    protect(made, true);
    std::memset(start, 0xcd, std::min<size_t>(bytes, 1 << 20));
    protect(made, false);
    heap.allocations[start] = made;
    return start;
}

void release(char* start, CUmemorytype type) {
    const auto found = heap.allocations.find(start);
    require(found != heap.allocations.end() && found->second.type == type, CUDA_ERROR_INVALID_VALUE,
            "no such allocation starts there");
    const Allocation& old = found->second;
    mprotect(old.pages, old.page_bytes, PROT_NONE);
    madvise(old.pages, old.page_bytes, MADV_DONTNEED);
    heap.used -= old.bytes;
    heap.allocations.erase(found);
}

/// The allocation that holds some bytes, or null if they are pageable memory.
const Allocation* holder(const char* first, size_t bytes) {
    if (first < heap.begin || first >= heap.begin + address_space) return nullptr;
    const auto after = heap.allocations.upper_bound(const_cast<char*>(first));
    const auto found = after == heap.allocations.begin() ? heap.allocations.end() : std::prev(after);
    const bool is_inside = found != heap.allocations.end() && first + bytes <= found->first + found->second.bytes;
    require(is_inside, CUDA_ERROR_INVALID_VALUE, "the bytes are outside any allocation, or have been freed");
    return &found->second;
}

bool is_device(const Allocation* allocation) { return allocation && allocation->type == CU_MEMORYTYPE_DEVICE; }

struct Rows {
    char* first;
    size_t pitch, width, count;

    const Allocation* held_in() const { return holder(first, (count - 1) * pitch + width); }
    void open(bool is_open) const {
        if (const Allocation* allocation = held_in()) protect(*allocation, is_open);
    }
};

void copy_now(const Rows& to, const Rows& from) {
    to.open(true);
    from.open(true);
    for (size_t row = 0; row < to.count; ++row)
        std::memcpy(to.first + row * to.pitch, from.first + row * from.pitch, to.width);
    to.open(false);
    from.open(false);
}

void copy(const Rows& to, const Rows& from, CUstream stream, bool may_cross = false) {
    const Allocation *target = to.held_in(), *source = from.held_in();
    require(may_cross || !is_device(target) || !is_device(source) || target->ordinal == source->ordinal,
            CUDA_ERROR_INVALID_VALUE, "pools of two GPUs need a peer copy");
    if (target && source) return queue(stream, [=] { copy_now(to, from); });
    // Pageable memory is read or written before the call returns, which a graph could not repeat.
    require(!stream_named(stream).capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "a copy with pageable memory is captured");
    if (!target) {
        finish(stream);
        return copy_now(to, from);
    }
    const auto staged = std::make_shared<std::string>(to.width * to.count, '\0');
    copy_now({staged->data(), to.width, to.width, to.count}, from);
    queue(stream, [=] { copy_now(to, {staged->data(), to.width, to.width, to.count}); });
}

template <class Word>
CUresult set(CUdeviceptr to, Word word, size_t count, CUstream stream) {
    return call([&] {
        const Rows rows{pointer(to), 0, count * sizeof word, 1};
        require(rows.held_in() && to % sizeof word == 0, CUDA_ERROR_INVALID_VALUE,
                "a fill needs aligned memory of the driver's");
        queue(stream, [=] {
            rows.open(true);
            std::fill_n(reinterpret_cast<Word*>(rows.first), count, word);
            rows.open(false);
        });
    });
}

Rows side(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch, const CUDA_MEMCPY2D& copy) {
    const Rows rows{type == CU_MEMORYTYPE_HOST ? static_cast<char*>(const_cast<void*>(host)) : pointer(device), pitch,
                    copy.WidthInBytes, copy.Height};
    require(pitch >= rows.width && pitch <= INT32_MAX, CUDA_ERROR_INVALID_VALUE, "a pitch is out of range");
    require(is_device(rows.held_in()) == (type == CU_MEMORYTYPE_DEVICE), CUDA_ERROR_INVALID_VALUE,
            "a memory type is wrong");
    return rows;
}

}  // namespace

DeviceAccess::DeviceAccess(const CUctx_st& gpu) {
    for (const auto& [start, allocation] : heap.allocations) {
        const CUctx_st& owner = *gpus()[allocation.ordinal];
        const unsigned peers = allocation.is_pooled ? owner.pool_peers : owner.context_peers;
        protect(allocation, &owner == &gpu || peers >> gpu.ordinal & 1);
    }
}

DeviceAccess::~DeviceAccess() {
    for (const auto& [start, allocation] : heap.allocations) protect(allocation, false);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
    return call([&] {
        CUmemPoolProps plain{};
        plain.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        plain.location = {CU_MEM_LOCATION_TYPE_DEVICE, current_context()->ordinal};
        require(std::memcmp(&plain, properties, sizeof plain) == 0, CUDA_ERROR_INVALID_VALUE,
                "only plain pools are emulated");
        *pool = new CUmemPoolHandle_st{plain.location.id};
    });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
    return call([&] {
        const uint64_t number = *static_cast<uint64_t*>(value);
        const bool resets_peak = attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && number == 0;
        require(resets_peak || attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CUDA_ERROR_INVALID_VALUE,
                "expected the release threshold, or zero for the peak usage");
        if (resets_peak) heap.peak = heap.used;
        if (!resets_peak) pool->release_threshold = number;
    });
}

// All pools share one heap, so each reports the usage of all.
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
    return call([&] {
        uint64_t& number = *static_cast<uint64_t*>(value);
        switch (attribute) {
            case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: number = pool->release_threshold; break;
            case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: number = heap.used; break;
            case CU_MEMPOOL_ATTR_USED_MEM_HIGH: number = heap.peak; break;
            default: throw DriverError{CUDA_ERROR_NOT_SUPPORTED};
        }
    });
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* access, size_t count) {
    return call([&] {
        require(
            count == 1 && access->location.type == CU_MEM_LOCATION_TYPE_DEVICE && access->location.id != pool->ordinal,
            CUDA_ERROR_INVALID_VALUE, "expected access for one other GPU");
        unsigned& peers = gpus()[pool->ordinal]->pool_peers;
        const unsigned bit = 1u << access->location.id;
        peers = access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE ? peers | bit : peers & ~bit;
    });
}

CUresult cuMemPoolTrimTo(CUmemoryPool, size_t) { return CUDA_SUCCESS; }

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
    return call([&] { *bytes = capacity; });
}

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
    return call([&] {
        current_context();
        *free_bytes = capacity - heap.used;
        *total_bytes = capacity;
    });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* memory, size_t bytes, CUmemoryPool pool, CUstream stream) {
    return call([&] {
        require(!stream_named(stream).capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "an allocation is captured");
        require_safe_to_call();
        *memory = reinterpret_cast<CUdeviceptr>(allocate(bytes, CU_MEMORYTYPE_DEVICE, pool->ordinal, true));
    });
}

// A free runs at once, after only what it was ordered behind, so that other work that needs the memory fails.
CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream stream) {
    return call([&] {
        finish(stream);
        release(pointer(memory), CU_MEMORYTYPE_DEVICE);
    });
}

CUresult cuMemAlloc(CUdeviceptr* memory, size_t bytes) {
    return call([&] {
        require_safe_to_call();
        *memory = reinterpret_cast<CUdeviceptr>(allocate(bytes, CU_MEMORYTYPE_DEVICE, current_context()->ordinal));
    });
}

CUresult cuMemFree(CUdeviceptr memory) { return cuMemFreeAsync(memory, nullptr); }

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) {
    return call([&] {
        require(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP), CUDA_ERROR_INVALID_VALUE,
                "only mapped memory is emulated");
        require_safe_to_call();
        *memory = allocate(bytes, CU_MEMORYTYPE_HOST, current_context()->ordinal);
    });
}

CUresult cuMemFreeHost(void* memory) {
    return call([&] {
        current_context();
        require_safe_to_call();
        release(static_cast<char*>(memory), CU_MEMORYTYPE_HOST);
    });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr address) {
    return call([&] {
        const Allocation* allocation = holder(pointer(address), 1);
        for (unsigned n = 0; n < count; ++n) {
            int& answer = *static_cast<int*>(answers[n]);
            switch (attributes[n]) {
                case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: answer = allocation ? allocation->type : 0; break;
                case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
                    answer = allocation ? allocation->ordinal : CU_DEVICE_INVALID;
                    break;
                case CU_POINTER_ATTRIBUTE_IS_MANAGED: answer = 0; break;
                default: throw DriverError{CUDA_ERROR_NOT_SUPPORTED, "that attribute is not emulated"};
            }
        }
    });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return call([&] { copy({pointer(to), 0, bytes, 1}, {pointer(from), 0, bytes, 1}, stream); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes,
                           CUstream stream) {
    return call([&] {
        const Rows target{pointer(to), 0, bytes, 1}, source{pointer(from), 0, bytes, 1};
        require(is_device(target.held_in()) && target.held_in()->ordinal == to_context->ordinal &&
                    is_device(source.held_in()) && source.held_in()->ordinal == from_context->ordinal,
                CUDA_ERROR_INVALID_VALUE, "the memory is not of those contexts");
        copy(target, source, stream, true);
    });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
    return call([&] {
        const Rows to = side(rows->dstMemoryType, rows->dstHost, rows->dstDevice, rows->dstPitch, *rows);
        const Rows from = side(rows->srcMemoryType, rows->srcHost, rows->srcDevice, rows->srcPitch, *rows);
        // The real driver may refuse any pitch within a GPU that it did not choose. This one refuses some.
        if (is_device(to.held_in()) && is_device(from.held_in()) && from.pitch % 3 == 0)
            throw DriverError{CUDA_ERROR_INVALID_VALUE};
        copy(to, from, stream);
    });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t count, CUstream stream) {
    return set(to, byte, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream stream) {
    return set(to, word, count, stream);
}
