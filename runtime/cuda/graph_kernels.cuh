// The kernels that Weft adds to graphs. graph_kernels.cpp embeds this file after the prelude.

extern "C" __device__ void cudaGraphSetConditional(u64 handle, u32 value);

extern "C" __global__ void do_nothing() {}

extern "C" __global__ void set_branch_condition(u64 handle, const i32* condition, bool runs_if_nonzero) {
    cudaGraphSetConditional(handle, (*condition != 0) == runs_if_nonzero);
}

extern "C" __global__ void set_branch_conditions(u64 handle, u64 else_handle, const i32* condition) {
    cudaGraphSetConditional(handle, *condition != 0);
    cudaGraphSetConditional(else_handle, *condition == 0);
}

// A thread that faulted may never update the condition, so a loop also ends after any fault.
extern "C" __global__ void set_loop_condition(u64 handle, const ReportBuffer* reports, const i32* condition) {
    cudaGraphSetConditional(handle, *condition != 0 && !reports->faulted);
}

extern "C" __global__ void end_loop_after_fault(u64 handle, const ReportBuffer* reports) {
    if (reports->faulted) cudaGraphSetConditional(handle, 0);
}
