#pragma once

#include "runtime/core/backend.h"
#include "runtime/core/specialization_cache.h"
#include "runtime/cuda/loaded_program.h"

namespace weft::cuda {

/// The program for the commonest launch of a prepared kernel.
Program generate_default_program(const ir::Kernel& kernel, int block_dim);

/// One kernel on one GPU.
class Executable final : public runtime::Executable {
public:
    Executable(Context& context, ir::Kernel kernel, runtime::CodeOptions options);

    void prepare() override;
    void prepare(const runtime::Dispatch& dispatch) override;
    void run(const runtime::Dispatch& dispatch) override;

private:
    using Shared = std::shared_ptr<const LoadedProgram>;

    struct Variant {
        SizeSpecialization sizes;
        bool is_generic;
        Shared program;
    };

    /// The code for one specialization, by how the sizes of its launches compare.
    struct SpecializationEntry {
        explicit SpecializationEntry(KernelGenerator made) : generator(std::move(made)) {}

        KernelGenerator generator;
        runtime::SizeVariants<Variant> variants;
    };

    SpecializationEntry& get_entry(const ir::Specialization& specialization);
    const Shared& loaded(SpecializationEntry& entry, const SizeSpecialization& sizes);
    const Shared& loaded_for(const runtime::Dispatch& dispatch);
    Target target() const;

    Context& context_;
    ir::Kernel kernel_;
    runtime::CodeOptions options_;
    std::vector<ir::ArrayArgument> arrays_;
    runtime::SpecializationCache<SpecializationEntry> specializations_;
};

}  // namespace weft::cuda
