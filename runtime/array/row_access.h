#pragma once

#include "ir/core/descriptor.h"
#include "runtime/core/row_task.h"

namespace weft::runtime {

/// Describes an access to the strided array `array`. With `is_row_local`, each row of the task accesses only that row.
inline RowAccess describe_access(ir::ArrayDescriptor array, const ir::Type& type, bool writes, bool is_row_local) {
    RowAccess access{ir::get_byte_range(array, type), writes};
    const bool has_one_row = std::exchange(array.shape[0], 1) == 1;
    const ir::ByteRange row = ir::get_byte_range(array, type);
    const size_t row_size = row.end - row.begin;
    const int64_t row_pitch = has_one_row ? row_size : array.strides[0];
    if (is_row_local && std::cmp_less_equal(row_size, row_pitch))
        access.row_pitch = row_pitch, access.row_size = row_size;
    return access;
}

}  // namespace weft::runtime
