#include "runtime/primitives/host_scan.h"

#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <utility>

#include "runtime/core/workers.h"

namespace weft::runtime {
namespace {

/// The rows that one task scans.
constexpr size_t chunk_size = 1 << 16;
/// Up to this many chunks, a second pass over the input costs more than the other workers save.
constexpr size_t max_serial_chunk_count = 4;

/// One SSE register of `T`.
template <class T>
struct Simd {
    static constexpr size_t size = 16 / sizeof(T);
    typedef T Vector __attribute__((vector_size(16)));  // NOLINT(modernize-use-using): GCC ignores the attribute there.

    static Vector load(const T* address) {
        Vector vector;
        std::memcpy(&vector, address, sizeof vector);
        return vector;
    }
    /// Moves each lane up by one, and inserts a zero.
    static Vector shift(Vector vector) {
        if constexpr (size == 4) {
            return __builtin_shufflevector(Vector{}, vector, 0, 4, 5, 6);
        } else {
            return __builtin_shufflevector(Vector{}, vector, 0, 2);
        }
    }
    static Vector scan(Vector vector) {
        vector += shift(vector);
        if constexpr (size == 4) vector += __builtin_shufflevector(Vector{}, vector, 0, 1, 4, 5);
        return vector;
    }
};

template <class T>
T sum_column(const T* input, size_t count, size_t stride) {
    using S = Simd<T>;
    typename S::Vector even{}, odd{};
    size_t row = 0;
    for (; stride == 1 && row + 2 * S::size <= count; row += 2 * S::size) {
        even += S::load(input + row);
        odd += S::load(input + row + S::size);
    }
    T total = S::scan(even + odd)[S::size - 1];
    for (; row < count; ++row) total += input[row * stride];
    return total;
}

template <class T>
void scan_column(const T* input, T* output, size_t count, size_t stride, T offset, ScanKind kind) {
    using S = Simd<T>;
    const bool is_inclusive = kind == ScanKind::Inclusive;
    typename S::Vector offsets = typename S::Vector{} + offset;
    size_t row = 0;
    for (; stride == 1 && row + S::size <= count; row += S::size) {
        const typename S::Vector sums = S::scan(S::load(input + row));
        const typename S::Vector results = offsets + (is_inclusive ? sums : S::shift(sums));
        std::memcpy(output + row, &results, sizeof results);
        offsets += sums[S::size - 1];
    }
    for (offset = offsets[0]; row < count; ++row) {
        const T previous = std::exchange(offset, offset + input[row * stride]);
        output[row * stride] = is_inclusive ? offset : previous;
    }
}

}  // namespace

template <class T>
void scan_host_array(const T* input, T* output, size_t row_count, size_t column_count, ScanKind kind) {
    const size_t chunk_count = llvm::divideCeil(row_count, chunk_size);
    if (chunk_count <= max_serial_chunk_count) {
        for (size_t column = 0; column < column_count; ++column)
            scan_column(input + column, output + column, row_count, column_count, T{}, kind);
        return;
    }
    std::vector<T> offsets(chunk_count * column_count);
    const auto for_each_column_of_chunks = [&](const auto& process) {
        parallel_for_ranges(chunk_count, chunk_size * column_count * sizeof(T), [&](size_t first, size_t count) {
            for (size_t chunk = first; chunk < first + count; ++chunk) {
                const size_t size = std::min(chunk_size, row_count - chunk * chunk_size);
                for (size_t column = 0; column < column_count; ++column)
                    process(chunk * chunk_size * column_count + column, size, offsets[chunk * column_count + column]);
            }
        });
    };
    for_each_column_of_chunks(
        [&](size_t first, size_t size, T& total) { total = sum_column(input + first, size, column_count); });
    scan_host_array(offsets.data(), offsets.data(), chunk_count, column_count, ScanKind::Exclusive);
    for_each_column_of_chunks([&](size_t first, size_t size, T offset) {
        scan_column(input + first, output + first, size, column_count, offset, kind);
    });
}

template void scan_host_array(const float*, float*, size_t, size_t, ScanKind);
template void scan_host_array(const double*, double*, size_t, size_t, ScanKind);
template void scan_host_array(const uint32_t*, uint32_t*, size_t, size_t, ScanKind);
template void scan_host_array(const uint64_t*, uint64_t*, size_t, size_t, ScanKind);

}  // namespace weft::runtime
