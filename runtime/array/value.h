#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include "runtime/core/types.h"
#include "weft/array.h"

namespace weft::runtime {

/// An array whose descriptor lies at an offset in a value.
struct HeldArray {
    uint32_t offset;
    Array array;
};

/// The bytes of a value and the arrays that they point to. A launch's argument block is one too.
struct ValueState {
    explicit ValueState(ir::Type of) : type(std::move(of)), bytes(type.size()) {}

    ir::Type type;
    /// Sized so that most launches allocate nothing for these.
    llvm::SmallVector<std::byte, 384> bytes;
    llvm::SmallVector<HeldArray, 6> arrays;

    /// Checks an argument against the type of the field, or of the whole, at `offset`, and puts it there.
    /// Changes nothing if it throws.
    void set(uint32_t offset, const ir::Type& as, const Argument& argument);
};

Value make_value(ValueState state);

/// A value of a numeric type from the compiler's constants for its components, and those from it.
Value value_of(const ir::Type& type, llvm::ArrayRef<ir::Constant> parts);
std::vector<ir::Constant> constants_of(const Value& value);

/// A value to fill an array with, where one number stands for every component.
Value element_value(const ir::Type& element, const Argument& argument);

/// Rejects a C++ type that cannot represent one value of `type`.
void require_layout(const ir::Type& type, HostType host);

/// Throws `ArgumentError` if the struct has no field called `name`.
const ir::Field& field_named(const ir::Type& type, std::string_view name);

/// Like `field_named` for a dotted `path`. The result's offset is from the start of `type`.
ir::Field get_nested_field(const ir::Type& type, std::string_view path);

}  // namespace weft::runtime
