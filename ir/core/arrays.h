#pragma once

#include <variant>

#include "ir/core/typed_value.h"

// How each kind of array turns indices into an address. Loads, stores, atomics and adjoints see only the address.
// `name` is the array as the source names it, for the message of a fault.
namespace weft::ir {

/// Python's `start:stop:step`, of i32 values. Any of them may be absent.
struct Slice {
    Value start, stop, step;
};

/// An index of any integer type, or a slice.
using Subscript = std::variant<Value, Slice>;

/// The extent that a kernel sees: for an indexed axis, the number of indices.
Value extent(const TypedValue& array, int axis);
/// The data pointer as a uint64.
Value data_address(Builder& b, const TypedValue& array);

/// The address of one element, given an index for each axis. Negative indices wrap once; bad ones fault.
Value element_address(Builder& b, const TypedValue& array, ValueList indices, std::string_view name);

/// The address of one element of a strided array, for i32 `indices` that are known to be in range.
Value unchecked_address(Builder& b, const TypedValue& array, ValueList indices);

/// The view that slices, or fewer indices than the rank, select. Throws `CompileError` for a slice of an indexed or
/// fabric axis.
TypedValue view(Builder& b, const TypedValue& array, llvm::ArrayRef<Subscript> subscripts, std::string_view name);

/// A row-major array at an address.
TypedValue contiguous_array(Builder& b, Value address, const Type& element, ValueList extents);

/// Binary search: the index of the last of `count` ascending keys that is at most `target`. The first key must be at
/// most `target`. Every thread takes the same number of steps.
Value emit_binary_search(Builder& b, Value count, Value target, llvm::function_ref<Value(Value)> key);

}  // namespace weft::ir
