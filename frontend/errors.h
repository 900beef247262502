#pragma once

#include <fmt/core.h>
#include <llvm/ADT/ArrayRef.h>

#include "ir/diagnostics/diagnostic.h"

namespace weft::frontend {

using ir::CompileError;
using ir::Diagnostic;
using ir::Location;

template <class... Args>
Diagnostic error(Location at, fmt::format_string<Args...> format, Args&&... args) {
    return {.location = at, .message = fmt::format(format, std::forward<Args>(args)...)};
}

[[noreturn]] void fail(Diagnostic diagnostic);
[[noreturn]] void fail_formatted(Location at, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(Location at, fmt::format_string<Args...> format, Args&&... args) {
    fail_formatted(at, format, fmt::make_format_args(args...));
}

/// Adds "did you mean" if one of `candidates` is within a small edit distance of `name`.
Diagnostic add_typo_suggestion(Diagnostic diagnostic, std::string_view name, llvm::ArrayRef<std::string> candidates);

/// Returns `failure` with the note `text` added to each diagnostic. Long chains keep their innermost notes.
CompileError with_note(const CompileError& failure, const std::string& text, Location at);

/// "1 index", "2 indices".
std::string pluralize(size_t count, std::string_view one, std::string_view many = {});

/// Source text, shortened to fit into a message.
std::string excerpt(Location location);

}  // namespace weft::frontend
