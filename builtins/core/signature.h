#pragma once

#include <array>

#include "builtins/core/argument_binding.h"
#include "builtins/core/pattern.h"
#include "builtins/core/registry.h"

// The notation of overloads: `(a: vec[N, Float], *rest: Float, by: Float = 1.0, inout state: uint32) -> Float`.
// `reference()` explains the patterns to users. A default is a number, or a word such as `None` that
// leaves the choice to the lowering. What follows `*rest` is passed by
// keyword, and `K` stands for the length of `rest`. A result of `Value` has the type that the lowering sets.
namespace weft::builtins {

struct Parameter {
    enum class Mode : uint8_t { In, Out, InOut, Variadic };

    std::string_view name;
    Mode mode = Mode::In;
    Pattern pattern;
    bool is_optional = false;
    std::optional<Literal> fallback;

    bool is_written() const { return mode == Mode::Out || mode == Mode::InOut; }
};

struct Signature {
    std::vector<Parameter> parameters;
    /// The same parameters, for `bind_arguments`.
    std::vector<FormalParameter> formals;
    Pattern result{Pattern::Kind::Exact};
    /// The text up to the arrow.
    std::string_view head;
};

/// What the type variables and the letters of a signature stand for in one call.
struct Bindings {
    std::array<std::optional<ir::Type>, 4> types;
    std::array<int, 26> extents{};

    std::optional<ir::Type>& type(const Pattern& variable) { return types[static_cast<size_t>(variable.kind)]; }
    int& extent(char letter) { return extents[letter - 'A']; }
};

/// One for each overload. They are parsed on first use, so that a compile pays only for the builtins it calls.
const std::vector<Signature>& signatures(const Builtin& builtin);

/// The type that a pattern stands for. An unbound variable is a float32.
/// Throws `ir::CompileError` at `location` if the type would be too large.
ir::Type instantiate(const Pattern& pattern, Bindings& bindings, ir::Location location);
/// A vector or matrix of a shape that the user chose. Throws `ir::CompileError` if it is empty or too large.
ir::Type shaped_type(ir::Scalar scalar, llvm::ArrayRef<int64_t> shape, ir::Location location);

}  // namespace weft::builtins
