#pragma once

#include "ir/core/descriptor.h"
#include "ir/core/type.h"

// The memory that an array occupies, for overlap tests.
namespace weft::ir {

struct ByteRange {
    uintptr_t begin, end;
};

/// The addresses from the lowest element of a strided or indexed array to the end of its highest.
ByteRange get_byte_range(const ArrayDescriptor& array, const Type& type);

/// Whether no two elements of a strided array overlap.
bool has_distinct_elements(const ArrayDescriptor& array, const Type& type);

}  // namespace weft::ir
