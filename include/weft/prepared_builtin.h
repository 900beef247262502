#pragma once

#include "weft/builtins.h"

namespace weft {

namespace runtime {
struct PreparedBuiltinState;
}

/// A call of a builtin whose overload is resolved and lowered once. Running it gives what `call_builtin` gives, in a
/// fraction of the time. Any number of threads may run one.
class WEFT_API PreparedBuiltin : public Handle<const runtime::PreparedBuiltinState> {
public:
    using Handle::Handle;

    /// Prepares positional calls with the types of `examples`, each a `Value`, an `int64_t` or a `double`. Returns
    /// nothing if no overload matches, or if the call writes an argument, needs a constant or has a loop.
    static std::optional<PreparedBuiltin> prepare(std::string_view name, const std::vector<BuiltinArgument>& examples);

    /// The type of the result, or of each item if it is a tuple.
    std::span<const Type> get_result_types() const;

    /// `arguments` has the address of each value, `int64_t` or `double`, and `results` an address for each result type.
    /// Returns false if an integer is out of range or a check fails; `call_builtin` handles or reports both.
    bool run(std::span<const void* const> arguments, std::span<void* const> results) const;
};

}  // namespace weft
