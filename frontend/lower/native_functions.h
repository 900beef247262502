#pragma once

#include "frontend/lower/instantiation_context.h"

// The IR of a `@wp.func_native` and of its adjoint snippet.
namespace weft::frontend {

struct SnippetParameter {
    std::string name;
    /// For a `wp.ref` parameter, the type that it refers to.
    ir::Type type;
    bool is_reference = false;
};

/// Returns a barrier if `source.snippet` is only that, and otherwise a function that runs the snippet.
std::shared_ptr<ir::Function> lower_snippet(const Function& source, llvm::ArrayRef<SnippetParameter> parameters,
                                            const ir::Type& result, int block_dim);

/// Returns a function for `FunctionInfo::adjoint` that runs `source.adjoint_snippet`.
ir::FunctionRef lower_adjoint_snippet(const Function& source, llvm::ArrayRef<SnippetParameter> parameters,
                                      const ir::Type& result);

}  // namespace weft::frontend
