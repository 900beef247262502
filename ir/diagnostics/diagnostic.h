#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "ir/diagnostics/source.h"

namespace weft::ir {

enum class Severity { Error, Warning, Remark, Note, Help };

/// What a diagnostic is about, for hosts that treat some causes specially.
enum class DiagnosticCategory { General, Determinism };

/// An error, warning or remark about the source.
struct Diagnostic {
    Severity severity = Severity::Error;
    Location location;
    std::string message;
    std::vector<Diagnostic> notes;
    DiagnosticCategory category = DiagnosticCategory::General;

    Diagnostic& note(std::string text, Location at = {});
    Diagnostic& help(std::string text);
};

/// `FILE:LINE:COLUMN: error: ...`, the source line with a caret, then the notes. Ends in a newline.
std::string render(const Diagnostic& diagnostic, bool use_color = false);

/// The user's program is wrong. `what()` is the rendered text, which stays valid after the source is gone.
class CompileError : public std::runtime_error {
public:
    explicit CompileError(std::vector<Diagnostic> diagnostics);
    explicit CompileError(Diagnostic diagnostic) : CompileError(std::vector<Diagnostic>{std::move(diagnostic)}) {}
    CompileError(Location location, std::string message)
        : CompileError(Diagnostic{.location = location, .message = std::move(message)}) {}

    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

private:
    std::vector<Diagnostic> diagnostics_;
};

/// A bug in Weft. It is thrown instead of aborting, so that the host process survives.
class InternalError : public std::logic_error {
public:
    explicit InternalError(const std::string& message) : std::logic_error("internal error in Weft: " + message) {}
};

}  // namespace weft::ir
