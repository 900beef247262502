#pragma once

#include "weft/device.h"

struct DLManagedTensor;

// Arrays shared with other libraries, with no copy. Trailing axes are the components of an element.
namespace weft {

/// Takes the tensor over, unless it throws. Without an element type, the array has the tensor's scalars.
WEFT_API Array from_dlpack(DLManagedTensor* tensor, const std::optional<Type>& element = {});

/// A tensor that keeps a strided array of numbers alive until its deleter is called.
WEFT_API DLManagedTensor* to_dlpack(const Array& array);

}  // namespace weft
