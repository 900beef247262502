#pragma once

#include "runtime/cuda/loaded_program.h"

namespace weft::cuda {

/// The kernels of graph_kernels.cuh on one GPU. The first call for each compiles them.
const LoadedProgram& get_graph_kernels(Context& context);

/// Queues one thread of the graph kernel `name` on `stream`. Needs a `Context::Guard`.
template <class... Arguments>
void launch_graph_kernel(Context& context, StreamHandle stream, const char* name, const Arguments&... arguments) {
    const void* const parameters[] = {static_cast<const void*>(&arguments)..., nullptr};
    driver().launch(get_graph_kernels(context).function(name), 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
}

}  // namespace weft::cuda
