#pragma once

#include "ir/autodiff/forward/forward.h"
#include "runtime/kernel/kernel.h"

namespace weft::runtime {

/// The derived kernels of a variant for one request, on its device.
struct LoadedDerivative {
    ir::autodiff::Request request;
    ir::autodiff::Derivative code;
    ir::Type argument_block;
    /// `recorder` is null unless the code has one.
    std::shared_ptr<Executable> forward, recorder, backward;
    /// The loop stack capacity that the last launch needed, which the next launch tries first.
    mutable std::atomic<int64_t> last_max_thread_bytes = 0, last_total = 0;
};

/// The forward-mode kernel of a variant for one request, on its device.
struct LoadedTangentKernel {
    ir::autodiff::Request request;
    int direction_count;
    ir::autodiff::TangentKernel code;
    Variant variant;
};

/// These differentiate the kernel the first time. The results live as long as the kernel's source.
const LoadedDerivative& get_derivative(const LaunchState& launch, const ir::autodiff::Request& request);
const LoadedTangentKernel& get_tangent_kernel(const KernelState& kernel, const ir::autodiff::Request& request,
                                              int direction_count);

}  // namespace weft::runtime
