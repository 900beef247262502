#pragma once

#include <algorithm>

#include "builtins/core/call.h"

// Builtins that are written in the kernel language. Each `builtins/**/NAME.py` is embedded as the library module NAME,
// which the front end parses on first use.
namespace weft::builtins {

/// A run-time value, or a type that is passed at compile time.
using LibraryArgument = std::variant<ir::TypedValue, ir::Type>;

struct LibraryRequest {
    std::string_view module;
    std::string_view function;
    llvm::ArrayRef<LibraryArgument> arguments;
    const Context& context;
};

/// Returns the requested function in SSA form. The front end, which is linked above the builtins, sets this.
inline ir::FunctionRef (*lower_library_function)(const LibraryRequest&) = nullptr;

constexpr std::string_view library_file_prefix = "<library>/";
/// Returns the name of a library module in diagnostics.
std::string get_library_file_name(std::string_view module);

/// Returns the source text of a library module.
std::string_view get_library_source(std::string_view module);

/// The functions that only library modules can call.
std::span<const Builtin> get_library_intrinsics();

/// Calls a `@wp.func` of a library module. Its ops get the builder's location, so faults name the user's line.
ir::TypedValue call_library(const Context& context, std::string_view module, std::string_view function,
                            llvm::ArrayRef<LibraryArgument> arguments);

/// Lowers a builtin by passing one argument for each parameter of its signature to `function`, which returns the
/// result, or a tuple of the result and each `out` and `inout` parameter.
Vec call_library(Call& c, std::string_view module, std::string_view function);

/// A string as a template argument.
template <size_t size>
struct Name {
    constexpr Name(const char (&literal)[size]) { std::copy_n(literal, size, text); }
    char text[size];
};

/// A `Lowering` that calls `function` of `module`, or by default the function with the builtin's name.
template <Name module, Name function = "">
Vec from_library(Call& c) {
    return call_library(c, module.text, function.text[0] ? std::string_view(function.text) : c.builtin.name);
}

}  // namespace weft::builtins
