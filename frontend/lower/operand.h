#pragma once

#include "frontend/interpreter/object.h"
#include "frontend/lower/lvalue.h"

namespace weft::frontend {

/// The result of an expression in a kernel. Literals stay Python objects, and tuples stay untyped, until their use
/// determines their type.
struct Operand {
    using Tuple = std::vector<Operand>;

    std::variant<Object, ir::TypedValue, LValue, Tuple> value;
    Location location;
    /// For arithmetic on literals and global constants, which is a float32 or an int32, its value in 64 bits.
    std::optional<ir::Constant> exact;

    const Object* object() const { return std::get_if<Object>(&value); }
    const LValue* lvalue() const { return std::get_if<LValue>(&value); }
    const Tuple* tuple() const { return std::get_if<Tuple>(&value); }
    /// The type of a typed value or an lvalue; otherwise null.
    const ir::Type* type() const {
        if (const ir::TypedValue* term = std::get_if<ir::TypedValue>(&value)) return &term->type;
        return lvalue() ? &lvalue()->type() : nullptr;
    }
};

/// Converts operands to typed values in one function.
class Converter {
public:
    Converter(InterpreterContext& session, ir::Builder& b) : session_(session), b_(b) {}

    /// Loads `operand` if it is an lvalue.
    Operand read(Operand operand) const;
    /// Returns nullopt if `operand` exists only at compile time. Literals become int32 or float32.
    std::optional<ir::TypedValue> materialize_default(const Operand& operand) const;
    /// Like `materialize_default`, but throws if `operand` exists only at compile time.
    ir::TypedValue term(const Operand& operand) const;
    /// Returns nullopt unless `operand` has the type `expected` or is a literal that converts to it.
    std::optional<ir::TypedValue> as(const Operand& operand, const ir::Type& expected) const;
    /// The items of a tuple, the components of a vector or the rows of a matrix.
    std::optional<Operand::Tuple> items(const Operand& operand) const;
    /// An integer that is known at compile time.
    std::optional<int64_t> constant(const Operand& operand) const;
    ir::TypedValue make_zero(const ir::Type& type) const { return ir::make_zero_value(b_, type); }
    /// The type's name, or else what the object is.
    std::string describe(const Operand& operand) const;

private:
    InterpreterContext& session_;
    ir::Builder& b_;
};

}  // namespace weft::frontend
