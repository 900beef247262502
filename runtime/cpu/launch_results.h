#pragma once

#include <llvm/ADT/SmallVector.h>

#include <mutex>

#include "runtime/cpu/compiled_kernel.h"
#include "runtime/cpu/print_buffer.h"

namespace weft::cpu {

/// What the workers of one launch report: output, the first fault and exceptions. Thread-safe.
class LaunchResults {
public:
    /// One worker's frame, with the state of the callbacks that every launch has.
    struct Worker : WorkerFrame {
        explicit Worker(LaunchResults& of);

        /// Runs `thread_count` threads from `first`. Returns false if one of them faults.
        bool run_threads(int64_t first, int32_t thread_count);

        LaunchResults& results;
        int64_t first_thread = 0;
        PrintBuffer output;
        llvm::SmallVector<std::byte, 8192> scratch_memory;
    };

    LaunchResults(const CompiledKernel& compiled, const Launch& launch) : compiled_(compiled), launch_(launch) {}

    /// Calls `action`, and stops the launch if it throws. Exceptions can cross neither generated code nor a thread.
    void catch_exceptions(llvm::function_ref<void()> action);
    void add_output(Worker& worker);
    /// Threads from this one on need not run. Earlier ones must, since they may fault too.
    const std::atomic<int64_t>& get_end_thread() const { return end_thread_; }

    /// Prints the output. Throws the exception or returns the fault that ended the launch, if one did.
    std::optional<ir::Diagnostic> finish();

private:
    static void print(WorkerFrame* frame, int32_t thread, const char* format, ...);
    static void call_host(WorkerFrame* frame, int32_t function, const void* const* arguments, void* result);
    void record_fault(const Worker& worker);

    const CompiledKernel& compiled_;
    const Launch& launch_;
    std::atomic<bool> has_stopped_ = false, has_error_ = false;
    std::atomic<int64_t> end_thread_ = INT64_MAX;
    std::mutex mutex_;
    PrintBuffer output_;
    ir::FaultRecord fault_;
    std::exception_ptr error_;
};

}  // namespace weft::cpu
