#pragma once

#include "weft/value.h"

namespace weft {

/// A value of the struct `type`, from one argument for each field, in order.
WEFT_API Value make_struct(const Type& type, std::span<const Argument> fields);

}  // namespace weft
