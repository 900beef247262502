#include "runtime/cuda/loaded_program.h"

#include <fmt/core.h>

#include <atomic>

#include "weft/error.h"

namespace weft::cuda {
namespace {

/// What a block gets without asking.
constexpr uint32_t default_shared_bytes = 48 << 10;

constexpr uint32_t warp_size = 32;
/// A small grid gets smaller blocks until each multiprocessor has this many, which balances their loads.
constexpr uint64_t min_blocks_per_multiprocessor = 4;

std::atomic<uint32_t> programs_loaded;

uint32_t find_best_block_dim(FunctionHandle kernel, uint32_t max_block_dim) {
    uint32_t best = max_block_dim, max_resident_threads = 0;
    for (uint32_t block_dim = max_block_dim; block_dim >= warp_size; block_dim /= 2) {
        int resident_blocks = 0;
        driver().occupancy(&resident_blocks, kernel, static_cast<int>(block_dim), 0);
        if (resident_blocks * block_dim <= max_resident_threads) continue;
        max_resident_threads = resident_blocks * block_dim;
        best = block_dim;
    }
    return best;
}

}  // namespace

LoadedProgram::LoadedProgram(Context& context, Program generated, const Target& target,
                             std::shared_ptr<const ir::SourceFiles> sources)
    : program(std::move(generated)),
      number(++programs_loaded),
      sources_(std::move(sources)),
      multiprocessors_(context.multiprocessors),
      best_block_dim_(program.block_dim) {
    program.tiles.require_at_most(context.max_shared_bytes, fmt::format("cuda:{}", context.ordinal));
    require_driver_accepts(target);
    const std::string image = compile(program, target);
    const Context::Guard guard(context);
    ModuleHandle module = nullptr;
    driver().load_module(&module, image.c_str());
    module_ = {module, [&context](ModuleHandle dropped) {
                   context.defer_destruction([=] { driver().unload_module(dropped); });
               }};
    entry_ = function(program.entry);
    if (program.shared_bytes > default_shared_bytes)
        driver().set_function_attribute(entry_, FunctionAttribute::MaxDynamicSharedBytes, program.shared_bytes);
    if (program.has_variable_block_dim) best_block_dim_ = find_best_block_dim(entry_, program.block_dim);
}

uint32_t LoadedProgram::choose_block_dim(uint64_t thread_count) const {
    uint32_t block_dim = best_block_dim_;
    while (program.has_variable_block_dim && block_dim > warp_size &&
           thread_count < min_blocks_per_multiprocessor * multiprocessors_ * block_dim)
        block_dim /= 2;
    return block_dim;
}

FunctionHandle LoadedProgram::function(const std::string& name) const {
    FunctionHandle found = nullptr;
    driver().function(&found, module_.get(), name.c_str());
    return found;
}

}  // namespace weft::cuda
