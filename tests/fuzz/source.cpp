// Any text as a kernel file gives a diagnostic, or IR that verifies at every stage through autodiff and the passes.
// It never gives a crash, a hang or an internal error.

#include <cstdint>
#include <cstdlib>

#include "frontend/frontend.h"
#include "ir/autodiff/differentiate.h"
#include "ir/passes/pipeline.h"

namespace {

using namespace weft;

[[maybe_unused]] const int verifies_each_pass = setenv("WEFT_VERIFY_IR", "1", 0);

void ignore_compile_errors(llvm::function_ref<void()> work) {
    try {
        work();
    } catch (const ir::CompileError&) {  // NOLINT(bugprone-empty-catch): the right answer to most inputs.
    }
}

void lower_for_each_target(const ir::Kernel& kernel) {
    const ir::Specialization specialization = get_default_specialization(*kernel.entry, kernel.options.block_dim);
    for (const ir::TargetInfo& target : {ir::TargetInfo{}, ir::TargetInfo{.has_fma = false, .vector_width = 4}}) {
        ignore_compile_errors([&] { lower(kernel, specialization, target); });
    }
}

void compile_kernel(frontend::Module& module, const std::string& name) {
    const frontend::KernelSignature signature = module.signature(name);
    frontend::KernelRequest request{.backward = true};
    if (!signature.overloads.empty()) request.argument_types = signature.overloads.front();
    const ir::Kernel kernel = convert_to_ssa(module.lower(name, request).kernel);
    get_race_warnings(kernel);
    lower_for_each_target(kernel);

    const ir::autodiff::Derivative derivative = differentiate(kernel, ir::autodiff::get_default_request(*kernel.entry));
    lower_for_each_target(derivative.forward);
    if (derivative.recorder) lower_for_each_target(*derivative.recorder);
    lower_for_each_target(derivative.backward);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    frontend::Module module;
    ignore_compile_errors([&] {
        module.load_string("fuzz.py", std::string(data, data + size));
        for (const std::string& name : module.kernel_names())
            ignore_compile_errors([&] { compile_kernel(module, name); });
        module.evaluate("VALUE", {"zeros"});
    });
    return 0;
}
