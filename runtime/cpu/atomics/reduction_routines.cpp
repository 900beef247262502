#include "runtime/cpu/atomics/reduction_routines.h"

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "ir/core/constant_fold.h"

namespace weft::cpu {
namespace {

using ir::AtomicOp;

template <class T>
T read(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <AtomicOp op, class T>
T combine(T old, T value) {
    if constexpr (op == AtomicOp::Add) return old + value;
    if constexpr (op == AtomicOp::And) return old & value;
    if constexpr (op == AtomicOp::Or) return old | value;
    if constexpr (op == AtomicOp::Xor) return old ^ value;
    return (op == AtomicOp::Min ? old < value : old > value) || std::isnan(value) ? old : value;
}

template <AtomicOp op, class T>
void update(std::byte* element, T value) {
    value = combine<op>(read<T>(element), value);
    std::memcpy(element, &value, sizeof value);
}

template <AtomicOp op, class T>
void apply_scalars(std::byte* data, UpdateList updates, int) {
#pragma GCC unroll 8
    for (size_t n = 0; n < updates.count; ++n)
        update<op>(data + updates.offsets[n], read<T>(updates.values + n * sizeof(T)));
}

/// Adds `bytes` of a row at once, with one vector instruction.
template <class T, size_t bytes>
void add_piece(std::byte*& element, const std::byte*& row) {
    using Piece [[gnu::vector_size(bytes)]] = T;
    const Piece sum = read<Piece>(element) + read<Piece>(row);
    std::memcpy(element, &sum, bytes);
    element += bytes;
    row += bytes;
}

/// A `known_length` of 0 leaves it to `length`.
template <class T, int known_length>
void add_rows(std::byte* data, UpdateList updates, int length) {
    const size_t bytes = (known_length ? known_length : length) * sizeof(T);
    const std::byte* row = updates.values;
#pragma GCC unroll 4
    for (size_t n = 0; n < updates.count; ++n) {
        std::byte* element = data + updates.offsets[n];
        for (size_t piece = 0; piece < bytes / 16; ++piece) add_piece<T, 16>(element, row);
        if (bytes & 8) add_piece<T, 8>(element, row);
        if (bytes & 4) update<AtomicOp::Add>(element, read<T>(std::exchange(row, row + 4)));
    }
}

template <AtomicOp op, class T>
size_t condense_runs(UpdateList updates, int row) {
    constexpr size_t run = 16;
    const size_t row_bytes = row * sizeof(T);
    const auto is_run = [&](size_t first) {
        const int32_t* offsets = updates.offsets + first;
        return first + run <= updates.count && std::memcmp(offsets, offsets + 1, (run - 1) * sizeof(int32_t)) == 0;
    };
    if (!is_run(0) && !is_run(updates.count / 2) && !is_run(updates.count / 3)) return updates.count;
    size_t kept = 0;
    for (size_t first = 0; first < updates.count; first += run) {
        std::byte* values = updates.values + first * row_bytes;
        size_t left = std::min(run, updates.count - first);
        if (is_run(first)) {
            for (std::byte* column = values; column < values + row_bytes; column += sizeof(T)) {
                std::array<T, run> cells;
#pragma GCC unroll 16
                for (size_t n = 0; n < run; ++n) cells[n] = read<T>(column + n * row_bytes);
                // In pairs, as a tree.
#pragma GCC unroll 16
                for (size_t n = 0; n < run - 1; ++n)
                    cells[n] = combine<op>(cells[2 * n % run], cells[(2 * n + 1) % run]);
                std::memcpy(column, &cells[run - 2], sizeof(T));
            }
            left = 1;
        }
        std::memmove(updates.offsets + kept, updates.offsets + first, left * sizeof(int32_t));
        std::memmove(updates.values + kept * row_bytes, values, left * row_bytes);
        kept += left;
    }
    return kept;
}

template <int known_bytes>
void sort_rows(UpdateList updates, int row_bytes, int32_t lowest, int shift, UpdateList* lists) {
    const size_t bytes = known_bytes ? known_bytes : row_bytes;
    for (size_t n = 0; n < updates.count; ++n) {
        const int32_t offset = updates.offsets[n];
        UpdateList& list = lists[(offset - lowest) >> shift];
        const size_t at = list.count++;
        list.offsets[at] = offset;
        std::memcpy(list.values + at * bytes, updates.values + n * bytes, bytes);
    }
}

template <class T>
void clear_copy(std::byte* copy, size_t bytes, uint64_t identity) {
#pragma omp simd
    for (size_t at = 0; at < bytes; at += sizeof(T)) std::memcpy(copy + at, &identity, sizeof(T));
}

template <AtomicOp op, class T>
void merge_copy(std::byte* lowest, const std::byte* copy, size_t bytes, uint64_t identity, bool is_dense) {
    if (is_dense) {
#pragma omp simd
        for (size_t at = 0; at < bytes; at += sizeof(T)) update<op>(lowest + at, read<T>(copy + at));
        return;
    }
    for (size_t at = 0; at < bytes; at += sizeof(T)) {
        if (std::memcmp(copy + at, &identity, sizeof(T)) != 0) update<op>(lowest + at, read<T>(copy + at));
    }
}

template <AtomicOp op, class T>
ReductionRoutines routines(const DeferredArray& array) {
    constexpr std::array sorters{sort_rows<0>, sort_rows<4>, sort_rows<8>, sort_rows<12>, sort_rows<16>};
    ReductionRoutines result{apply_scalars<op, T>, condense_runs<op, T>,
                             sorters[array.row_bytes() <= 16 ? array.row_bytes() / 4 : 0], clear_copy<T>,
                             merge_copy<op, T>};
    if constexpr (op == AtomicOp::Add && std::is_floating_point_v<T>) {
        constexpr std::array adders{add_rows<T, 0>, apply_scalars<op, T>, add_rows<T, 2>, add_rows<T, 3>,
                                    add_rows<T, 4>};
        result.apply = adders[array.row <= 4 ? array.row : 0];
    }
    return result;
}

template <class T>
ReductionRoutines routines_of_type(const DeferredArray& array) {
    if (array.op == AtomicOp::Min) return routines<AtomicOp::Min, T>(array);
    if (array.op == AtomicOp::Max) return routines<AtomicOp::Max, T>(array);
    if constexpr (std::is_floating_point_v<T>) {
        return routines<AtomicOp::Add, T>(array);
    } else {
        using Bits = std::make_unsigned_t<T>;
        if (array.op == AtomicOp::And) return routines<AtomicOp::And, Bits>(array);
        if (array.op == AtomicOp::Or) return routines<AtomicOp::Or, Bits>(array);
        return array.op == AtomicOp::Xor ? routines<AtomicOp::Xor, Bits>(array) : routines<AtomicOp::Add, Bits>(array);
    }
}

ReductionRoutines routines_for(const DeferredArray& array) {
    switch (array.type) {
        case ir::Scalar::I32: return routines_of_type<int32_t>(array);
        case ir::Scalar::U32: return routines_of_type<uint32_t>(array);
        case ir::Scalar::I64: return routines_of_type<int64_t>(array);
        case ir::Scalar::U64: return routines_of_type<uint64_t>(array);
        case ir::Scalar::F32: return routines_of_type<float>(array);
        case ir::Scalar::F64: return routines_of_type<double>(array);
        default: throw ir::InternalError("updates of this type cannot be queued");
    }
}

}  // namespace

UpdatedArray::UpdatedArray(const DeferredArray& queued, const ir::ArrayArgument& argument, const std::byte* arguments)
    : DeferredArray(queued),
      routines(routines_for(queued)),
      identity(get_atomic_identity(queued.op, queued.type).bits) {
    const auto array = read<ir::ArrayDescriptor>(arguments + argument.offset);
    const ir::ByteRange range = get_byte_range(array, argument.type);
    data = static_cast<std::byte*>(array.data);
    lowest = static_cast<int32_t>(range.begin - reinterpret_cast<uintptr_t>(data));
    bytes = range.end - range.begin;
    // Other fields of a struct could hold bits that even the identity changes.
    is_dense = argument.type.element().is_numeric();
    int64_t dense_stride = argument.type.element().size();
    for (int axis = argument.type.rank(); axis-- > 0; dense_stride *= is_dense ? array.shape[axis] : 1) {
        can_be_copied &= array.strides[axis] % size_of(type) == 0;
        is_dense &= array.strides[axis] == dense_stride;
    }
}

}  // namespace weft::cpu
