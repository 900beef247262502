#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace weft::ir {

class Function;

/// The maximum number of lanes in a CPU's vector of threads.
constexpr int max_vector_width = 64;

/// The properties of a device that the passes depend on. The default describes a GPU.
struct TargetInfo {
    bool has_fma = true;
    /// The width of the one vector that runs a whole block, or zero if each lane of a block is a hardware thread.
    int vector_width = 0;
    /// The back end's cost model, if it has one: whether a vector of a block's lanes would run `body`, a function of
    /// `LaneId` and of uniform parameters, more slowly than a scalar loop over those lanes.
    llvm::function_ref<bool(const Function& body)> prefers_scalar_loop;
};

}  // namespace weft::ir
