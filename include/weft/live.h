#pragma once

#include <variant>

#include "weft/kernel.h"

// Kernels that a running Python defines. Their free names, closures and `wp.static` are the interpreter's to answer.
namespace weft {

/// A Python value, as far as the compiler needs to know it. The host numbers its objects and functions as it likes.
struct LiveValue {
    /// Something that only the host can look into.
    struct Object {
        size_t id = 0;
        /// For messages: "a dictionary", "the module 'numpy'".
        std::string description;
        /// The builtin that calling it in a kernel means, such as `sin` for `math.sin`.
        std::string builtin;
        /// Of an enum's member.
        std::optional<int64_t> number;
        /// Of a class that derives from a kernel type, and may have further attributes.
        std::optional<Type> type;
    };
    /// A `@wp.func`, or a kernel.
    struct Function {
        size_t id = 0;
    };
    /// Something that the compiler has itself, such as `warp.sin`; with subscripts, `warp.array2d[typing.Any]`.
    struct Known {
        std::string name;
        std::vector<LiveValue> subscripts;
    };
    struct Tuple {
        std::vector<LiveValue> items;
    };

    std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, Type, Value, Tuple, Known, Function,
                 Object>
        value;
};

using LiveValues = std::vector<std::pair<std::string, LiveValue>>;

/// A decorated `def`.
struct LiveDefinition {
    std::string file;
    int line = 1;
    /// From the start of that line to the end of the body, indented as in the file. Decorators are not run.
    std::string text;
    /// What Python made of them, by parameter, with `return` for the result. Others are evaluated from the text.
    LiveValues annotations, defaults;
    /// Module options, such as `enable_backward`.
    LiveValues options;
    /// The body of a `@wp.func_native`.
    std::optional<std::string> snippet;
    std::optional<LiveValue::Function> earlier_overload, gradient, replay;
    /// The `adj_snippet` of a `@wp.func_native`.
    std::optional<std::string> adjoint_snippet;
};

/// The interpreter. It is asked one thing at a time, on whichever thread compiles. An `Error` that it throws becomes a
/// `CompileError` at the source location that made the request; other exceptions pass through.
class WEFT_API LiveHost {
public:
    /// Whether a name has its present value, or the one that it had when the function was defined.
    enum class When : bool { Now, Defined };

    virtual ~LiveHost() = default;

    virtual LiveDefinition definition(LiveValue::Function function) = 0;
    /// A variable of the function's closure, or a global. Python's builtins are the compiler's own.
    virtual std::optional<LiveValue> lookup(LiveValue::Function function, std::string_view name, When when) = 0;
    /// Candidates for a mistyped name.
    virtual std::vector<std::string> names(LiveValue::Function function) = 0;
    /// The argument of a `wp.static`, given the function's own constants, such as the index of an unrolled loop.
    virtual LiveValue evaluate(LiveValue::Function function, std::string_view expression, const LiveValues& locals) = 0;

    virtual std::optional<LiveValue> attribute(size_t object, std::string_view name) = 0;
    /// An attribute that the program has set on a `@wp.func`.
    virtual std::optional<LiveValue> function_attribute(LiveValue::Function, std::string_view /*name*/) { return {}; }
    /// The function whose overloads the program has added to the builtin `name`, for arguments that are structs.
    virtual std::optional<LiveValue> builtin_overloads(std::string_view /*name*/) { return {}; }
    virtual LiveValue subscript(size_t object, const LiveValue& index) = 0;
    /// A positional argument has an empty name.
    virtual LiveValue call(size_t object, const LiveValues& arguments) = 0;
    /// Nothing if it has no length.
    virtual std::optional<std::vector<LiveValue>> items(size_t object) = 0;
};

/// The host is kept, and is asked again whenever the kernel is compiled for other types, options or gradients.
WEFT_API Kernel compile_live(const Device& device, std::shared_ptr<LiveHost> host, LiveValue::Function kernel);

}  // namespace weft
