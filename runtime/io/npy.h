#pragma once

#include "runtime/array/value.h"

namespace weft::runtime {

/// The one value of a numeric or struct type that a `.npy` file's bytes hold.
Value value_from_npy(std::string_view bytes, const ir::Type& type);

}  // namespace weft::runtime
