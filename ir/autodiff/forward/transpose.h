#pragma once

#include "ir/core/builder.h"

namespace weft::ir::autodiff {

/// Linear transposition: derives the forward rule of a builtin from its adjoint, which is linear in the seeds.
/// `primals` are the parameters of `adjoint` that precede the seeds. Each of `directions` has a tangent, or the null
/// `Value`, for each result of `adjoint`. Returns, for each direction, a tangent for each seed.
/// The seeds must not flow into a branch, a loop or a call.
std::vector<Values> emit_transposed(Builder& b, const Function& adjoint, ValueList primals,
                                    llvm::ArrayRef<Values> directions);

}  // namespace weft::ir::autodiff
