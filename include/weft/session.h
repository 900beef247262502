#pragma once

#include "weft/module.h"

namespace weft {

struct SessionOptions {
    ModuleOptions module;
    /// For every launch. Its `output` also receives what `print` and bare expressions show.
    LaunchOptions launch;
    std::function<void(const std::vector<Diagnostic>&)> warn;
    /// Receives what a program writes to `sys.stderr`, in place of standard error.
    std::function<void(std::string_view)> error_output;
};

/// How a logical line of Python ends.
enum class LineEnding {
    Statement,    ///< Outside brackets and strings.
    BlockHeader,  ///< With the colon of a compound statement.
    Open,         ///< Inside brackets or a string, or with a backslash, so that the next line continues it.
};

/// For consoles that read statements line by line. `text` starts a logical line, and may be indented.
WEFT_API LineEnding classify_line(std::string_view text);

/// An interpreter for Warp programs, which the REPL and `weft script` use; docs/repl.md lists what it runs. One thread
/// at a time may use it. No error loses a definition or a variable.
class WEFT_API Session : public Handle<runtime::SessionState> {
public:
    using Handle::Handle;
    explicit Session(const Device& device, SessionOptions options = {});

    /// Runs whole statements in order, up to the first that throws, as if they were typed into the REPL: the values of
    /// expressions are shown, and whatever uses a definition follows when it is replaced.
    void execute(std::string_view text) const;
    /// Runs the file `path` as Python runs a script, and returns the status that it gave to `sys.exit`, or 0.
    /// `arguments` follow `path` in `sys.argv`. The script's variables remain in the session.
    int run_script(const std::string& path, const std::vector<std::string>& arguments = {}) const;
    /// Loads the definitions in `path` and ignores its host code.
    void load(const std::string& path) const;
    /// Writes a program that recreates the definitions and variables, with each array in a `.npy` file beside it.
    /// Returns a message for each variable that it cannot save, such as a tape.
    std::vector<std::string> save(const std::string& path) const;
    /// Returns the name of each variable with its value or, for an array or a struct, its type.
    std::vector<std::pair<std::string, std::string>> describe_variables() const;

    /// A Python number is an int32, a float32 or a bool. A list or a NumPy array is copied to a new array.
    Value evaluate(std::string_view expression) const;
    /// Assigns to the variable `name`. The session shares the elements of arrays with the host.
    void set_variable(std::string_view name, const Value& value) const;
    Kernel kernel(std::string_view name) const;
    /// The source of the current definitions, after that of the constants that they use.
    std::string source() const;
    /// The names that begin with `prefix`, which may be dotted.
    std::vector<std::string> completions(std::string_view prefix) const;

    /// Selects `device`, and moves the strided arrays held by variables to it.
    void set_device(const Device& device) const;
    /// How long the launches of `execute` have run, not counting the time to compile them.
    double launch_seconds() const;
};

}  // namespace weft
