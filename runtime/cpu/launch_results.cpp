#include "runtime/cpu/launch_results.h"

#include <llvm/Support/Alignment.h>
#include <llvm/Support/SaveAndRestore.h>

#include "runtime/cpu/atomics/update_lock.h"

namespace weft::cpu {
namespace {

const std::atomic<bool> never_cancelled = false;

void get_coordinates(int64_t thread, std::span<const int32_t> grid, int32_t* coordinates) {
    for (size_t axis = grid.size() - 1; axis > 0; thread /= grid[axis--]) coordinates[axis] = thread % grid[axis];
    coordinates[0] = static_cast<int32_t>(thread);
}

}  // namespace

LaunchResults::Worker::Worker(LaunchResults& of)
    : WorkerFrame{.arguments = of.launch_.arguments,
                  .faulted = &of.has_stopped_,
                  .cancelled = of.launch_.cancel ? of.launch_.cancel : &never_cancelled,
                  .print = LaunchResults::print,
                  .call_host = LaunchResults::call_host},
      results(of) {
    for (size_t axis = 0; axis < ir::max_rank; ++axis)
        grid[axis] = axis < of.launch_.grid.size() ? of.launch_.grid[axis] : 1;
    if (const size_t bytes = of.compiled_.layout.scratch_bytes) {
        scratch_memory.resize_for_overwrite(bytes + scratch_alignment);
        scratch =
            scratch_memory.data() + llvm::offsetToAlignedAddr(scratch_memory.data(), llvm::Align(scratch_alignment));
    }
}

bool LaunchResults::Worker::run_threads(int64_t first, int32_t thread_count) {
    if (std::exchange(first_thread, first) != first) get_coordinates(first, results.launch_.grid, start);
    count = thread_count;
    results.compiled_.code.entry()(this);
    if (fault.site != 0) results.record_fault(*this);
    return fault.site == 0;
}

void LaunchResults::add_output(Worker& worker) {
    if (worker.output.is_empty()) return;
    const std::lock_guard lock(mutex_);
    output_.merge(worker.output);
}

std::optional<ir::Diagnostic> LaunchResults::finish() {
    if (error_) std::rethrow_exception(error_);
    if (!output_.is_empty()) output_.flush(*launch_.output);
    if (fault_.site == 0) return std::nullopt;
    get_coordinates(end_thread_, launch_.grid, fault_.thread);
    if (launch_.interchanged_axis)
        std::swap(fault_.thread[*launch_.interchanged_axis], fault_.thread[launch_.grid.size() - 1]);
    return compiled_.layout.faults.describe(fault_, launch_.grid.size());
}

void LaunchResults::record_fault(const Worker& worker) {
    has_stopped_ = true;
    const int64_t thread = worker.first_thread + worker.fault.thread[0];
    const std::lock_guard lock(mutex_);
    if (thread >= end_thread_) return;
    end_thread_ = thread;
    fault_ = worker.fault;
}

void LaunchResults::catch_exceptions(llvm::function_ref<void()> action) {
    try {
        action();
    } catch (...) {
        has_stopped_ = has_error_ = true;
        const std::lock_guard lock(mutex_);
        error_ = std::current_exception();
        end_thread_ = 0;
    }
}

void LaunchResults::print(WorkerFrame* frame, int32_t thread, const char* format, ...) {
    auto& worker = static_cast<Worker&>(*frame);
    LaunchResults& results = worker.results;
    va_list values;
    va_start(values, format);
    results.catch_exceptions([&] {
        worker.output.add(worker.first_thread + thread, format, values);
        if (!worker.output.is_full()) return;
        const std::lock_guard lock(results.mutex_);
        worker.output.flush(*results.launch_.output);
    });
    va_end(values);
}

void LaunchResults::call_host(WorkerFrame* frame, int32_t function, const void* const* arguments, void* result) {
    LaunchResults& results = static_cast<Worker&>(*frame).results;
    const llvm::SaveAndRestore in_host_call(UpdateLock::is_in_host_call, true);
    if (!results.has_error_)
        results.catch_exceptions([&] { results.compiled_.layout.host_calls[function](arguments, result); });
}

}  // namespace weft::cpu
