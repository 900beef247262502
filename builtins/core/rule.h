#pragma once

#include "builtins/core/call.h"

namespace weft::ir::autodiff {
class Singularity;
}

namespace weft::builtins {

/// Lowers a builtin of one parameter. If the backward pass is requested, the lowering becomes a function that carries
/// `adjoint` and `singularity` for autodiff; either may be null. Halves are computed as float32.
Vec lower_with_rule(Call& c, Lowering lower, AdjointRule adjoint,
                    std::shared_ptr<const ir::autodiff::Singularity> singularity = nullptr);

}  // namespace weft::builtins
