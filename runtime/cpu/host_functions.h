#pragma once

#include "ir/core/function.h"
#include "weft/host_function.h"

namespace weft::runtime {

/// Returns the host's implementation of `declared`, or an empty function. Throws if their signatures differ.
HostFunction::Untyped bind_host_function(const HostFunctions* functions, const ir::FunctionInfo& declared);

}  // namespace weft::runtime
