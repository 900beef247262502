#include "codegen/cpu/aot/standalone_support.h"

#include <fmt/core.h>

#include <map>

#include "codegen/cpu/abi.h"

namespace weft::runtime {
namespace {

constexpr const char* before_frame = R"(#ifndef WEFT_STANDALONE_SUPPORT
#define WEFT_STANDALONE_SUPPORT
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Strides are in bytes. For a fabric array, `data` is its table of buckets. */
typedef struct weft_view {
    void *data, *grad;
    int32_t shape[4], strides[4];
    uint16_t rank, flags;
    int32_t bucket_count;
} weft_view;
typedef struct weft_indexed_view {
    weft_view array;
    const int32_t* indices[4]; /* NULL leaves an axis as it is. */
    int32_t shape[4];
} weft_indexed_view;
typedef struct weft_bucket {
    void *data, *grad;
    int32_t begin, end;
} weft_bucket;

/* A row-major array. */
static inline weft_view weft_view_of(void* data, size_t element_size, int rank, const int32_t* shape) {
    weft_view view;
    memset(&view, 0, sizeof view);
    view.data = data;
    view.rank = (uint16_t)rank;
    for (int axis = rank - 1; axis >= 0; element_size *= (size_t)shape[axis--]) {
        view.shape[axis] = shape[axis];
        view.strides[axis] = (int32_t)element_size;
    }
    return view;
}
static inline weft_view weft_view_1d(void* data, size_t element_size, int32_t count) {
    return weft_view_of(data, element_size, 1, &count);
}

/* What ended a launch that returned false. */
typedef struct weft_fault {
    const char* message; /* FILE:LINE:COLUMN: error: ... */
    int64_t index;       /* Of a bad index, with the extent that it missed. */
    int32_t extent;
    int64_t thread; /* In row-major order. */
} weft_fault;

/* The rest is for the launch functions. */
typedef struct weft_frame {
)";

constexpr const char* after_frame = R"(} weft_frame;
typedef struct weft_code {
    void (*entry)(weft_frame*);
    size_t scratch_bytes;
    bool is_serial;
    const char* const* faults;
} weft_code;

/* Whether the arrays are row-major, under 2 GiB and apart. `arrays` has an offset and an element size for each. */
static inline bool weft_is_usual(const void* arguments, const size_t* arrays, int count) {
    for (int n = 0; n < count; ++n) {
        const weft_view* view = (const weft_view*)((const char*)arguments + arrays[2 * n]);
        int64_t bytes = (int64_t)arrays[2 * n + 1];
        for (int axis = view->rank - 1; axis >= 0; --axis) {
            if (view->strides[axis] != bytes || (bytes *= view->shape[axis]) > INT32_MAX) return false;
        }
        for (int other = 0; other < count; ++other) {
            const void* start = ((const weft_view*)((const char*)arguments + arrays[2 * other]))->data;
            if (other != n && (uintptr_t)start - (uintptr_t)view->data < (uint64_t)bytes) return false;
        }
    }
    return true;
}

static inline void weft_print(weft_frame* frame, int32_t thread, const char* format, ...) {
    va_list values;
    va_start(values, format);
    vprintf(format, values);
    va_end(values);
    (void)frame, (void)thread;
}
static inline void weft_wait(weft_frame* frame, int32_t thread, uint64_t state) {
    sched_yield();
    (void)frame, (void)thread, (void)state;
}

static inline bool weft_run(const weft_code* code, const void* arguments, int rank, const int32_t* grid,
                            int block_dim, weft_fault* fault) {
    weft_fault first = {NULL, 0, 0, INT64_MAX};
    bool faulted = false, never = false;
    int64_t total = 1;
    for (int axis = 0; axis < rank; ++axis) {
        if (grid[axis] < 0 || __builtin_mul_overflow(total, grid[axis], &total)) first.message = "error: a wrong grid";
    }
    /* About 256 chunks of whole blocks. */
    const int64_t blocks = total / 256 / block_dim + 1, chunk = (blocks < 1024 ? blocks : 1024) * block_dim;
    const int64_t chunks = first.message || total == 0 ? 0 : (total - 1) / chunk + 1;
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) if (!code->is_serial && chunks > 1)
#endif
    for (int64_t n = 0; n < chunks; ++n) {
        if (__atomic_load_n(&faulted, __ATOMIC_RELAXED)) continue;
        weft_frame frame;
        memset(&frame, 0, sizeof frame);
        int64_t rest = n * chunk;
        frame.count = (int32_t)(total - rest < chunk ? total - rest : chunk);
        for (int axis = rank - 1; axis >= 0; rest /= grid[axis--]) {
            frame.grid[axis] = grid[axis];
            frame.start[axis] = (int32_t)(rest % grid[axis]);
        }
        frame.arguments = arguments;
        frame.faulted = &faulted;
        frame.cancelled = &never;
        frame.print = weft_print;
        frame.wait = weft_wait;
        char* scratch = (char*)malloc(code->scratch_bytes + 64);
        if (scratch) {
            frame.scratch = scratch + -(uintptr_t)scratch % 64;
            code->entry(&frame);
        }
        if (!scratch || frame.site) {
            const weft_fault found = {scratch ? code->faults[frame.site - 1] : "error: out of memory", frame.index,
                                      frame.extent, n * chunk + frame.thread};
            __atomic_store_n(&faulted, true, __ATOMIC_RELAXED);
#ifdef _OPENMP
#pragma omp critical(weft_fault)
#endif
            if (found.thread < first.thread) first = found;
        }
        free(scratch);
    }
    if (first.message && fault) *fault = first;
    return !first.message;
}
#endif
)";

/// The members of `WorkerFrame` that standalone code uses, at the offsets that they really have.
std::string frame_members() {
    using cpu::WorkerFrame;
    using ir::FaultRecord;
    constexpr size_t fault = offsetof(WorkerFrame, fault);
    const std::map<size_t, std::pair<const char*, size_t>> members{
        {offsetof(WorkerFrame, arguments), {"const void* arguments", 8}},
        {offsetof(WorkerFrame, grid), {"int32_t grid[4]", 16}},
        {offsetof(WorkerFrame, start), {"int32_t start[4]", 16}},
        {offsetof(WorkerFrame, count), {"int32_t count", 4}},
        {offsetof(WorkerFrame, faulted), {"const bool* faulted", 8}},
        {offsetof(WorkerFrame, cancelled), {"const bool* cancelled", 8}},
        {offsetof(WorkerFrame, scratch), {"void* scratch", 8}},
        {offsetof(WorkerFrame, print), {"void (*print)(struct weft_frame*, int32_t, const char*, ...)", 8}},
        {offsetof(WorkerFrame, wait), {"void (*wait)(struct weft_frame*, int32_t, uint64_t)", 8}},
        {fault + offsetof(FaultRecord, site), {"int32_t site", 4}},
        {fault + offsetof(FaultRecord, extent), {"int32_t extent", 4}},
        {fault + offsetof(FaultRecord, index), {"int64_t index", 8}},
        {fault + offsetof(FaultRecord, thread), {"int32_t thread", 4}},
        {sizeof(WorkerFrame), {"char end", 1}}};
    std::string text;
    size_t end = 0;
    for (const auto& [offset, member] : members) {
        if (offset > end) text += fmt::format("    char unused{}[{}];\n", end, offset - end);
        text += fmt::format("    {};\n", member.first);
        end = offset + member.second;
    }
    return text;
}

}  // namespace

std::string standalone_support() { return before_frame + frame_members() + after_frame; }

}  // namespace weft::runtime
