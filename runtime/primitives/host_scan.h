#pragma once

#include "weft/primitives.h"

namespace weft::runtime {

/// Scans each column of a row-major matrix in host memory. `output` may be `input`. `T` is float, double, uint32_t or
/// uint64_t. The order of the additions does not depend on the number of workers.
template <class T>
void scan_host_array(const T* input, T* output, size_t row_count, size_t column_count, ScanKind kind);

}  // namespace weft::runtime
