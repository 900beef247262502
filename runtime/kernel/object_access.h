#pragma once

#include "runtime/core/backend.h"

// Kernels that reach memory through object ids.
namespace weft::runtime {

bool uses_objects(const ir::Kernel& kernel);

/// Whether `kernel` may write to the arrays of an object, as `volume_store` does.
bool writes_objects(const ir::Kernel& kernel);

/// Returns `kernel` with the given assumption about whether objects' arrays alias its arguments.
ir::Kernel set_object_aliasing(ir::Kernel kernel, bool may_alias);

/// `Device::load` for any kernel. If it uses objects, each launch tests whether its arguments conflict with their
/// arrays, and runs code that was compiled for the answer.
std::shared_ptr<Executable> load_kernel(Device& device, const ir::Kernel& kernel, const CodeOptions& options);

}  // namespace weft::runtime
