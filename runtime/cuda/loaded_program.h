#pragma once

#include "codegen/cuda/program.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/nvrtc.h"

namespace weft::cuda {

/// A program on a GPU. Whatever may still run it, or report from it, shares it.
class LoadedProgram {
public:
    /// Compiles and loads. `sources` keeps alive the files that the program's locations point into.
    LoadedProgram(Context& context, Program generated, const Target& target,
                  std::shared_ptr<const ir::SourceFiles> sources);

    const Program program;
    /// Unique in the process.
    const uint32_t number;

    /// Needs a `Context::Guard`.
    FunctionHandle function(const std::string& name) const;
    FunctionHandle entry() const { return entry_; }
    /// The threads of each block, in a launch of `thread_count` threads.
    uint32_t choose_block_dim(uint64_t thread_count) const;

private:
    std::shared_ptr<const ir::SourceFiles> sources_;
    std::shared_ptr<OpaqueModule> module_;
    FunctionHandle entry_ = nullptr;
    int multiprocessors_;
    /// The largest block size that maximizes the resident threads.
    uint32_t best_block_dim_;
};

}  // namespace weft::cuda
