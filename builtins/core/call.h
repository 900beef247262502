#pragma once

#include "builtins/core/expr.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::builtins {

/// What a lowering sees of a call: the value of each parameter, by its position in the signature.
class Call {
public:
    struct Input {
        /// Null if the call leaves the parameter out.
        const Argument* argument = nullptr;
        /// Of type void unless the argument is a value or the parameter has a default. Literals have their final type.
        ir::TypedValue term;
    };

    Call(const Context& context, const Builtin& builtin) : context(context), b(context.b), builtin(builtin) {}

    const Context& context;
    ir::Builder& b;
    const Builtin& builtin;
    llvm::SmallVector<Input, 4> inputs;
    /// What the variadic parameter receives.
    llvm::SmallVector<Input, 0> rest;
    /// From the signature. A lowering whose signature gives `Value` sets it.
    ir::Type result_type;

    const ir::TypedValue& term(size_t index) const { return inputs[index].term; }
    const Argument* argument(size_t index) const { return inputs[index].argument; }
    /// The components.
    Vec operator[](size_t index) const { return parts(term(index)); }
    ScalarExpr num(size_t index) const { return {context, term(index).value()}; }
    Mat mat(size_t index) const;
    /// The components, with halves as float32. The results are rounded back.
    Vec get_promoted(size_t index) const;
    Mat get_promoted_matrix(size_t index) const;
    /// What was passed for a `type[...]` parameter, or null.
    const ir::Type* type_argument(size_t index) const;
    /// The source's name for an array, for its faults.
    std::string array_name(size_t index) const;

    Vec parts(const ir::TypedValue& term) const { return Vec(context, term.scalars); }
    ScalarExpr i32(int value) const { return {context, b.i32(value)}; }
    /// Sets `result_type` to the type of `term`, and returns its scalars.
    Vec set_result(const ir::TypedValue& term);

    /// An error at the argument, or else at the call.
    ir::Diagnostic error(std::string message, const Argument* at = nullptr) const;
    [[noreturn]] void fail(std::string message, const Argument* at = nullptr) const;
};

/// A lowering that applies an op to each component of one operand, or of two.
Vec componentwise(Call& c, ir::Opcode code);
template <ir::Opcode code>
Vec each(Call& c) {
    return componentwise(c, code);
}
template <ScalarExpr (*function)(ScalarExpr)>
Vec each(Call& c) {
    return map(c[0], function);
}
template <ScalarExpr (*function)(ScalarExpr, ScalarExpr)>
Vec each(Call& c) {
    return zip(c[0], c[1], function);
}

}  // namespace weft::builtins
