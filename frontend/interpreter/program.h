#pragma once

#include <atomic>
#include <exception>

#include "builtins/core/pattern.h"
#include "frontend/interpreter/context.h"

// The interpreter can run a whole program, as the REPL and `weft script` do. Statements then run in order and without
// a limit on steps, objects are freed, exceptions can be caught, and instances have their special methods.
namespace weft::frontend {

class BuiltinFunction;

/// The longest sequence that a running program can make by repetition or from a range.
constexpr size_t max_program_items = size_t{1} << 26;

/// What a running program needs from the runtime.
class ProgramHost {
public:
    virtual ~ProgramHost() = default;

    /// A top-level module that the host supplies, such as `sys`.
    virtual std::optional<Object> find_module(const EvalContext& here, std::string_view name) = 0;
    /// A name that the host adds to, or replaces in, the library module `module`, such as `launch` of `warp`.
    virtual std::optional<Object> find_member(const EvalContext& here, std::string_view module,
                                              std::string_view name) = 0;
    virtual std::vector<std::string> get_member_names(std::string_view module) = 0;
    /// Runs the statements of an imported file.
    virtual void run_module(const Node& body, SourceModule& module) = 0;

    /// Receives the value of each expression statement that runs in `frame`, for a REPL to show.
    virtual void show_value(const Node& expression, const Object& value, const Namespace& frame) = 0;

    virtual Object call_builtin(BuiltinFunction& function, const Call& call) = 0;
    /// Compiles the call of a builtin or a device function, and runs it in one thread.
    virtual Object call_in_kernel(const Object& callee, const Call& call) = 0;
    /// `wp.array(data, ...)`, or the like for another array type `pattern`.
    virtual Object create_array(const builtins::Pattern& pattern, const Call& call) = 0;
    /// Checks `value`, and returns what the field of a struct holds after it is assigned.
    virtual Object convert_field(const EvalContext& here, const ir::Field& field, const Object& value) = 0;

    /// Throws a `ProgramError` for the exception that is being handled, which the runtime threw.
    [[noreturn]] virtual void rethrow_host_error(Location at) = 0;

    /// Whether every call of a device function is compiled, rather than interpreted as Python does.
    bool is_interactive = false;
    /// Another thread or a signal handler may set this flag to interrupt the program.
    const std::atomic<bool>* interrupt_flag = nullptr;
};

/// An error that Python would raise too, so that a program may catch it. Any other `CompileError` is a limitation of
/// Weft, which no handler may hide.
class ProgramError : public CompileError {
public:
    /// `type` is the name of one of Python's exception classes.
    ProgramError(std::string_view type, std::vector<Diagnostic> diagnostics, Object value = {},
                 std::exception_ptr cause = {})
        : CompileError(std::move(diagnostics)), type(type), value(std::move(value)), cause(std::move(cause)) {}
    ProgramError(std::string_view type, Diagnostic diagnostic)
        : ProgramError(type, std::vector{std::move(diagnostic)}) {}

    /// The instance that a handler receives.
    Object get_value(const EvalContext& here) const;
    /// An interrupt unwinds the whole program, since its flag stays set.
    bool is_catchable() const { return type != "KeyboardInterrupt"; }

    std::string_view type;
    /// The operand of the `raise` statement, if there was one.
    Object value;
    /// The runtime's exception, if there was one.
    std::exception_ptr cause;
};

[[noreturn]] void raise_formatted(Location at, std::string_view type, fmt::string_view format, fmt::format_args args);

/// Like `fail`, for an exception of Python's class `type`.
template <class... Args>
[[noreturn]] void raise_error(Location at, std::string_view type, fmt::format_string<Args...> format, Args&&... args) {
    raise_formatted(at, type, format, fmt::make_format_args(args...));
}

/// The `raise` statement. `exception` is an instance or a class.
[[noreturn]] void raise_exception(const EvalContext& here, const Object& exception);

/// Throws `failure` again with a note on the call of `function` at `at`. An error in library code moves to `at`
/// instead.
[[noreturn]] void rethrow_from_call(const CompileError& failure, std::string_view function, Location at);

/// The paths of the Python files that are part of Weft start with this. Diagnostics do not show their code.
constexpr std::string_view library_path_prefix = "<weft>/";
inline bool is_library_code(std::string_view path) { return path.starts_with(library_path_prefix); }
inline bool is_library_code(Location at) { return at && is_library_code(at.file->path()); }

/// Raises `KeyboardInterrupt` if the host has set its flag.
inline void check_interrupt(const EvalContext& here) {
    const ProgramHost* program = here.session.program;
    if (program && program->interrupt_flag && *program->interrupt_flag)
        raise_error(here.at, "KeyboardInterrupt", "interrupted");
}

/// Calls `work`, and gives the runtime's exceptions the location of `here`.
template <class Work>
auto translate_host_errors(const EvalContext& here, const Work& work) {
    if (!here.session.program) return work();
    try {
        return work();
    } catch (const CompileError&) {
        throw;
    } catch (const std::exception&) {
        here.session.program->rethrow_host_error(here.at);
        std::unreachable();
    }
}

/// The string that starts `block`, or None.
Object get_docstring(const Node& block);

}  // namespace weft::frontend
