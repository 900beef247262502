#pragma once

#include "ir/core/builder.h"

namespace weft::ir {

/// A value of the kernel language: its type, and an SSA value for each of the type's scalars.
struct TypedValue {
    Type type;
    Values scalars;

    /// The value of a scalar.
    Value value() const { return scalars.front(); }
    /// A field of a struct or an item of a tuple.
    TypedValue field(const Field& field) const;
};

TypedValue make_scalar_value(const Builder& b, Value value);
TypedValue make_zero_value(Builder& b, const Type& type);
TypedValue make_tuple_value(llvm::ArrayRef<TypedValue> items);

/// Adds a declared parameter to the function, and its scalars to the body.
TypedValue add_parameter(Builder& b, std::string name, const Type& type);

TypedValue load(Builder& b, Value address, const Type& type);
void store(Builder& b, Value address, const TypedValue& term);

/// `address` plus a constant offset of `bytes`.
Value offset_address(Builder& b, Value address, int bytes);

/// The group at the run-time `index`, an i32 in range, of `scalars` viewed as consecutive groups of `width`.
Values extract_dynamic(Builder& b, ValueList scalars, Value index, size_t width = 1);
/// A copy of `scalars` in which `group` replaces the group at the run-time `index`.
Values insert_dynamic(Builder& b, ValueList scalars, Value index, ValueList group);

}  // namespace weft::ir
