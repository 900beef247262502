#pragma once

#include "builtins/core/signature.h"

namespace weft::builtins {

/// The overload that a call goes to.
struct Match {
    size_t overload = 0;
    const Signature* signature = nullptr;
    /// The index of the parameter that receives each argument.
    ParameterIndices parameter_of;
    Bindings bindings;
};

/// The first overload that accepts the arguments with literals as int32 and float32, which is Warp's choice. Failing
/// that, the first that accepts them when literals adapt. Throws `ir::CompileError` that says why each one failed.
Match resolve(ir::Builder& b, const Builtin& builtin, llvm::ArrayRef<Argument> arguments);

/// The type that `match` gives to the literal at `position`, unless its parameter accepts numbers of any type.
std::optional<ir::Type> get_literal_type(Match& match, size_t position);

/// The whole number that a literal or a constant integer value holds.
std::optional<int64_t> constant_integer(const ir::Builder& b, const Argument& argument);
/// The type of an argument as a diagnostic gives it.
std::string type_name(const Argument& argument);
/// An argument as a diagnostic refers to it: its quoted source if that is short, otherwise `fallback`.
std::string mention(const Argument& argument, std::string fallback);
/// Source text that converts the argument to a type.
std::string conversion(const Argument& argument, const ir::Type& type);

}  // namespace weft::builtins
