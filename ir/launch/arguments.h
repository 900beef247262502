#pragma once

#include "ir/core/function.h"

// The layout of a kernel's arguments in memory.
namespace weft::ir {

/// A launch passes its arguments in one block of memory, laid out as this struct of the parameters of `entry`.
/// Scalar N of the struct is parameter N of the entry's body.
Type get_argument_block_type(const Function& entry);

/// An array among a kernel's arguments, possibly a field of a struct.
struct ArrayArgument {
    std::string name;
    Type type;
    uint32_t offset;        ///< The byte offset of its descriptor in the argument block.
    uint32_t first_scalar;  ///< The index of its data pointer among the argument block's scalars.
};

std::vector<ArrayArgument> get_array_arguments(const Function& entry);

}  // namespace weft::ir
