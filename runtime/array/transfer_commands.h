#pragma once

#include "runtime/core/capture.h"

// The commands by which a graph replays a transfer. On the CPU they bypass the examination of the arrays.
namespace weft::runtime {

Command create_fill_command(const Array& array, const Value& value);
/// Zeroes an array that was allocated during the capture. No tape records that.
Command create_clear_command(const Array& array);
Command create_copy_command(const Array& array, const Array& source);

}  // namespace weft::runtime
