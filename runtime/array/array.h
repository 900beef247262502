#pragma once

#include "ir/core/descriptor.h"
#include "runtime/core/backend.h"
#include "runtime/core/types.h"

namespace weft::runtime {

/// Never changes once it is made; only the elements do.
struct ArrayState {
    ir::Type type;
    Device* device;
    /// What a kernel is given. Its outer `shape` is set for every kind, so that any array can pass as an indexed one.
    ir::IndexedDescriptor descriptor{};
    /// Owns what `descriptor.array.data` points to, unless `base` does.
    std::shared_ptr<void> memory;
    std::optional<Array> grad;

    std::optional<Array> base;                  ///< Indexed arrays only.
    std::vector<std::optional<Array>> indices;  ///< Indexed arrays only.
    std::vector<Array> buckets;                 ///< Fabric arrays only.
    /// The elements, if they hold arrays.
    std::shared_ptr<const std::vector<Value>> members;

    /// How many pointers to `memory` the host holds. Null if the memory is the host's own.
    std::shared_ptr<std::atomic<int64_t>> host_pointer_count;

    /// Whether the host may write the elements without telling Weft.
    bool is_host_writable() const { return !host_pointer_count || *host_pointer_count > 0; }
    std::byte* data() const { return static_cast<std::byte*>(descriptor.array.data); }
    size_t element_size() const { return type.element().size(); }
};

Array make_array(ArrayState state);

/// The state of an array that must be strided for `action`, such as "slice".
const ArrayState& require_strided_array(const Array& array, std::string_view action);

/// The bytes that a strided array's elements lie among, as offsets from its first.
struct Span {
    int64_t begin = 0;
    int64_t end = 0;
};
Span span_of(const ArrayState& array);

/// A negative index counts from the end, and one out of range throws `ArgumentError`.
int64_t wrapped_index(int64_t index, int64_t extent);

/// One element of a strided array of rank 1.
Value element_of(const Array& array, int64_t index);

/// Throws unless the two have one shape and an element type that can be copied.
void require_copyable(const Array& to, const Array& from);

/// The elements' own bytes in row-major order, which for an array of the CPU may be the array itself.
Array on_host(const Array& array);

}  // namespace weft::runtime
