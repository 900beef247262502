#include "runtime/tape/derivative.h"

#include "runtime/core/errors.h"
#include "runtime/kernel/launch.h"
#include "runtime/kernel/object_access.h"

namespace weft::runtime {

const LoadedDerivative& get_derivative(const LaunchState& launch, const ir::autodiff::Request& request) {
    const KernelState& kernel = launch.kernel.state();
    const Variant& variant = launch.variant.key.backward ? launch.variant : kernel.backward_variant();
    const std::scoped_lock lock(kernel.source->mutex);
    for (const auto& cached : variant.derivatives) {
        if (cached->request == request) return *cached;
    }
    const auto created = std::make_shared<LoadedDerivative>();
    translate_compile_errors([&] {
        const auto load = [&](const ir::Kernel& derived) {
            return load_kernel(*kernel.device, derived, variant.key.code);
        };
        created->request = request;
        created->code = ir::autodiff::differentiate(variant.kernel, request);
        created->argument_block = ir::get_argument_block_type(*created->code.forward.entry);
        created->forward = load(created->code.forward);
        created->recorder = created->code.recorder ? load(*created->code.recorder) : nullptr;
        created->backward = load(created->code.backward);
    });
    return *variant.derivatives.emplace_back(created);
}

const LoadedTangentKernel& get_tangent_kernel(const KernelState& kernel, const ir::autodiff::Request& request,
                                              int direction_count) {
    const Variant& variant = kernel.backward_variant();
    const std::scoped_lock lock(kernel.source->mutex);
    for (const auto& cached : variant.tangent_kernels) {
        if (cached->request == request && cached->direction_count == direction_count) return *cached;
    }
    return *variant.tangent_kernels.emplace_back(translate_compile_errors([&] {
        const auto code = ir::autodiff::differentiate_forward(variant.kernel, request, direction_count);
        return std::make_shared<const LoadedTangentKernel>(request, direction_count, code,
                                                           load_variant(variant.key, code.kernel, {}));
    }));
}

}  // namespace weft::runtime
