#pragma once

#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/modules.h"

// Finding a module's kernels, their options and their overloads.
namespace weft::frontend {

std::vector<std::string> kernel_names(InterpreterContext& session, SourceModule& module);
Function& find_kernel(InterpreterContext& session, SourceModule& module, std::string_view name);
KernelSignature kernel_signature(InterpreterContext& session, SourceModule& module, const Function& kernel);
/// `name` is what `module` calls `kernel`.
LoweredKernel lower_kernel(InterpreterContext& session, SourceModule& module, const Function& kernel,
                           std::string_view name, const KernelRequest& request);
/// The type that the device function `function` returns for arguments of `argument_types`.
ir::Type infer_result_type(InterpreterContext& session, const Function& function,
                           llvm::ArrayRef<ir::Type> argument_types);

}  // namespace weft::frontend
