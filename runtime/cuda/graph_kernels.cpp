#include "runtime/cuda/graph_kernels.h"

#include <map>

#include "codegen/cuda/prelude.h"

namespace weft::cuda {
namespace {

constexpr std::pair<std::string_view, std::string_view> files[] = {
#include "graph_kernels.inc"
};

}  // namespace

const LoadedProgram& get_graph_kernels(Context& context) {
    static std::mutex mutex;
    static auto& programs = *new std::map<int, LoadedProgram>;
    const std::scoped_lock lock(mutex);
    if (const auto found = programs.find(context.ordinal); found != programs.end()) return found->second;
    const std::string_view text = files[0].second;
    Program program{.source = generate_prelude(text, 1).append(text), .entry = "do_nothing", .block_dim = 1};
    return programs
        .try_emplace(context.ordinal, context, std::move(program), Target::for_gpu(context.architecture), nullptr)
        .first->second;
}

}  // namespace weft::cuda
