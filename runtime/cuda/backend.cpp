// Finding the GPUs, and compiling for them without one.
#include "runtime/core/errors.h"
#include "runtime/cuda/executable.h"
#include "runtime/cuda/gpu.h"
#include "weft/gpu.h"

namespace weft::cuda {
namespace {

using runtime::throw_argument_error;

class Backend final : public runtime::Backend {
public:
    int device_count() override {
        try {
            // Without NVRTC a GPU can run nothing, so it must not become the default device.
            const int gpus = count();
            return gpus > 0 && get_nvrtc_version() > 0 ? gpus : 0;
        } catch (const DeviceError&) {
            return 0;
        }
    }

    runtime::Device& device(int ordinal) override {
        if (const int gpus = count(); ordinal >= gpus) {
            throw DeviceError(
                fmt::format("there is no cuda:{}: the driver sees {} GPU{}", ordinal, gpus, gpus == 1 ? "" : "s"));
        }
        const std::scoped_lock lock(mutex_);
        return gpus_.try_emplace(ordinal, ordinal).first->second;
    }

    std::string listing(const ir::Kernel& kernel, const runtime::CodeOptions& options, Listing kind) override {
        std::optional<Target> target;
        if (!options.processor.empty()) target = Target::named(options.processor, kind == Listing::Cubin);
        const Program program = generate_default_program(kernel, options.block_dim);
        if (kind == Listing::Cuda) return program.source;
        if (!target && kind == Listing::Cubin)
            throw_argument_error("a cubin runs on one architecture; name it, such as sm_90");
        if (!target) target = Target{min_architecture, "", false};
        target->has_lines = options.debugging != Debugging::None;
        return compile(program, *target);
    }

    std::vector<ir::Diagnostic> remarks(const ir::Kernel& kernel, const runtime::CodeOptions& options) override {
        return generate_default_program(kernel, options.block_dim).remarks;
    }

private:
    static int count() {
        if (const int version = get_driver_version(); version < min_cuda_version) {
            throw DeviceError(fmt::format("the driver is for CUDA {}, and Weft needs {} or later",
                                          format_version(version), format_version(min_cuda_version)));
        }
        int gpus = 0;
        driver().init(0);
        driver().device_count(&gpus);
        return gpus;
    }

    std::mutex mutex_;
    std::map<int, Gpu> gpus_;
};

}  // namespace
}  // namespace weft::cuda

weft::runtime::Backend& weft::runtime::cuda_backend() {
    // Never destroyed, so that a host's static objects may use Weft in their destructors.
    static Backend& backend = *new cuda::Backend;
    return backend;
}
