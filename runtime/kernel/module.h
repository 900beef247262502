#pragma once

#include <map>
#include <mutex>

#include "frontend/frontend.h"
#include "runtime/kernel/kernel.h"
#include "weft/module.h"

namespace weft::runtime {

struct ModuleState {
    ModuleState(Device& device, const ModuleOptions& options);

    Device& device;
    const std::shared_ptr<frontend::Module> source;
    const std::shared_ptr<const HostFunctions> host_functions;

    std::mutex mutex;  ///< Guards the rest.
    std::map<std::string, Kernel, std::less<>> kernels;
    std::vector<std::string> files;  ///< Those that are not source.
    std::vector<Value> objects;      ///< The meshes and other objects whose ids `evaluate` has returned.
};

/// `read_file`, noting the file among the module's.
std::string read_input(ModuleState& module, const std::string& path);

/// Evaluates text in the module's scope. What is wrong with it is an `ArgumentError`.
frontend::EvaluatedValue evaluate_text(ModuleState& module, std::string_view expression,
                                       llvm::ArrayRef<std::string_view> functions = {});

}  // namespace weft::runtime
