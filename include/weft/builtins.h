#pragma once

#include <variant>

#include "weft/value.h"

// The `wp` module outside kernels, for bindings to other languages.
namespace weft {

struct BuiltinDescription {
    std::string name;
    std::string doc;
    /// In the notation of docs/builtins.md. None for one of Warp's builtins that Weft lacks.
    std::vector<std::string> signatures;
};

struct BuiltinNames {
    std::vector<BuiltinDescription> functions;
    std::vector<std::pair<std::string, Type>> types;
    std::vector<std::pair<std::string, double>> constants;
};

WEFT_API BuiltinNames builtin_names();

struct BuiltinArgument {
    /// A bare number is as a literal in a kernel. Integers are a shape.
    std::variant<int64_t, uint64_t, double, Value, Type, std::vector<int64_t>> value;
    std::string keyword;
};

struct BuiltinResult {
    /// One, or the items of a tuple.
    std::vector<Value> values;
    /// New values for the arguments at these positions, such as a random state.
    std::vector<std::pair<size_t, Value>> writes;
};

/// Calls a function on the CPU. Throws `ArgumentError` if no overload matches, or if the function has a meaning only in
/// kernels. What the compiler can fold takes microseconds; anything else is compiled once for its argument types.
WEFT_API BuiltinResult call_builtin(std::string_view name, const std::vector<BuiltinArgument>& arguments);
/// A cast or a constructor of a numeric type.
WEFT_API Value construct(const Type& type, const std::vector<BuiltinArgument>& arguments);

}  // namespace weft
