#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/core/function.h"

namespace weft::cpu {

/// Finds the `Alloca`s that can use a structure-of-arrays layout across lanes, so that a uniform index is one vector
/// access. They are those that do not escape and are accessed in scalars of one size.
///
/// Returns that size for the id of each pointer into one. Strides and offsets must be multiplied by the vector width.
llvm::DenseMap<uint32_t, int> find_interleaved_locals(const ir::Function& fn);

}  // namespace weft::cpu
