#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "weft/handle.h"

namespace weft {

enum class Severity { Error, Warning, Remark, Note, Help };

/// An error, warning or remark about a kernel's source.
struct Diagnostic {
    Severity severity = Severity::Error;
    std::string file;  ///< Empty if the diagnostic has no source location.
    int line = 0;      ///< From 1.
    int column = 0;    ///< From 1, in code points.
    std::string message;
    std::vector<Diagnostic> notes;
    /// As a compiler prints it: the location and message, the source line with a caret, then the notes.
    std::string text;
    std::string coloured_text;  ///< `text` with terminal color codes.
};

/// The base of what Weft throws. Nothing is lost by an error: modules, kernels and arrays stay usable.
class WEFT_API Error : public std::runtime_error {
public:
    explicit Error(const std::string& message);
    explicit Error(std::vector<Diagnostic> diagnostics);

    /// At least one.
    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

private:
    std::vector<Diagnostic> diagnostics_;
};

/// The source is wrong.
class WEFT_API CompileError : public Error {
    using Error::Error;
};

/// The source asks for something that deterministic mode cannot give.
class WEFT_API DeterminismError : public CompileError {
    using CompileError::CompileError;
};

/// The host gave a wrong argument, name or option, or a file that cannot be read or written.
class WEFT_API ArgumentError : public Error {
    using Error::Error;
};

/// A thread used a bad index, divided an integer by zero, failed an assertion or raced with another. Others may have
/// run.
class WEFT_API KernelFault : public Error {
    using Error::Error;
};

/// A device or its compiler is missing, or out of memory.
class WEFT_API DeviceError : public Error {
    using Error::Error;
};

/// `LaunchOptions::cancel` ended a launch.
class WEFT_API Cancelled : public Error {
    using Error::Error;
};

}  // namespace weft
