#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/core/typed_value.h"

namespace weft::frontend {

/// Tracks which array values of one function are whole local arrays, as `wp.zeros` makes them. Those have value
/// semantics: an assignment copies the array into storage that only the variable owns.
/// Any other array value, such as a parameter or a view, is a reference.
class LocalArrays {
public:
    using Shape = llvm::SmallVector<int32_t, 4>;
    /// The shape of each local array in an array or tuple value, by the index of its pointer among the scalars.
    using Layout = std::vector<std::pair<size_t, Shape>>;

    explicit LocalArrays(ir::Builder& b) : b_(b) {}

    /// Null unless `value` is a local array.
    const Shape* find_shape(const ir::TypedValue& value) const;
    Layout get_layout(const ir::TypedValue& value) const;

    /// Records that `array` is a new allocation with constant extents, which its first assignment need not copy.
    void add_allocation(const ir::TypedValue& array);
    /// Records the local arrays in `value`.
    void add(const ir::TypedValue& value, const Layout& layout);
    /// Returns the local array of `shape` at `array`'s pointer, with constant extents and strides.
    ir::TypedValue add_variable(const ir::TypedValue& array, const Shape& shape);
    /// Makes `array` a reference, because a view of it is taken and may have the same pointer.
    void remove(const ir::TypedValue& array) { arrays_.erase(array.value().id); }

    /// Copies the local array at `source` to `target`, or to a new `Alloca` if that is no value. Returns the copy.
    ir::TypedValue copy_to(ir::Value target, ir::Value source);
    /// Returns `value` with each local array in it replaced by a copy.
    ir::TypedValue copy(ir::TypedValue value);
    /// Like `copy`, but a new allocation is its own copy.
    ir::TypedValue take_ownership(const ir::TypedValue& value);

private:
    struct Entry {
        Shape shape;
        ir::Type element;
        bool is_unowned = false;
    };

    ir::TypedValue make_array(ir::Value address, const Entry& entry);

    ir::Builder& b_;
    /// By the id of the pointer.
    llvm::DenseMap<uint32_t, Entry> arrays_;
};

}  // namespace weft::frontend
