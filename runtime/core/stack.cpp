#include "runtime/core/stack.h"

#include <llvm/Support/SaveAndRestore.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <exception>
#include <memory>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace weft::runtime {
namespace {

constexpr size_t min_free_bytes = 3 << 20;
/// Enough for the interpreter's deepest recursion with the frames of a sanitizer build. Only used pages take memory.
constexpr size_t stack_bytes = 64 << 20;
constexpr size_t guard_bytes = 64 << 10;

struct StackBounds {
    uintptr_t lowest = 0;
    size_t size = 0;
};

thread_local StackBounds bounds;

StackBounds query_stack_bounds() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {0, SIZE_MAX};
    void* lowest = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return {reinterpret_cast<uintptr_t>(lowest), size};
}

struct Unmap {
    void operator()(void* stack) const { munmap(stack, stack_bytes); }
};
using Stack = std::unique_ptr<void, Unmap>;

Stack allocate_stack() {
    void* memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    mprotect(memory, guard_bytes, PROT_NONE);
    return Stack(memory);
}

// AddressSanitizer must be told of each switch, or an exception leaves the frames that it unwinds poisoned.
#ifdef __SANITIZE_ADDRESS__
constexpr auto start_switch = __sanitizer_start_switch_fiber;
constexpr auto finish_switch = __sanitizer_finish_switch_fiber;
#else
void start_switch(void**, const void*, size_t) {}
void finish_switch(void*, const void**, size_t*) {}
#endif

struct Call {
    llvm::function_ref<void()> work;
    std::exception_ptr error;
};

thread_local Call* current_call = nullptr;
thread_local Stack cached_stack;

void enter_call() {
    Call& call = *current_call;
    const void* caller_stack = nullptr;
    size_t caller_stack_bytes = 0;
    finish_switch(nullptr, &caller_stack, &caller_stack_bytes);
    try {
        call.work();
    } catch (...) {
        call.error = std::current_exception();
    }
    start_switch(nullptr, caller_stack, caller_stack_bytes);
}

}  // namespace

bool has_sufficient_stack() {
    if (bounds.size == 0) bounds = query_stack_bounds();
    // A frame outside the bounds is on a fiber of the host's, whose size is unknown.
    const uintptr_t free_bytes = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - bounds.lowest;
    return free_bytes >= min_free_bytes && free_bytes <= bounds.size;
}

void run_on_large_stack(llvm::function_ref<void()> work) {
    Stack stack = cached_stack ? std::move(cached_stack) : allocate_stack();
    const llvm::SaveAndRestore outer_bounds(bounds, {reinterpret_cast<uintptr_t>(stack.get()), stack_bytes});
    Call call{work};
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = {.ss_sp = stack.get(), .ss_size = stack_bytes};
    callee.uc_link = &caller;
    makecontext(&callee, enter_call, 0);
    current_call = &call;
    void* sanitizer_state = nullptr;
    start_switch(&sanitizer_state, stack.get(), stack_bytes);
    swapcontext(&caller, &callee);
    finish_switch(sanitizer_state, nullptr, nullptr);
    cached_stack = std::move(stack);
    if (call.error) std::rethrow_exception(call.error);
}

}  // namespace weft::runtime
