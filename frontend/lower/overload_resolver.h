#pragma once

#include <expected>

#include "frontend/lower/instantiation_context.h"
#include "frontend/lower/operand.h"

namespace weft::frontend {

struct CallArgument {
    Operand value;
    std::string_view keyword;
    /// The expression and its storage, for builtins that write to the argument and for `wp.ref`.
    const Node* source = nullptr;
    std::optional<LValue> lvalue;
    /// Whether `source` is a local, which has no `lvalue` while it holds a constant or a local array.
    bool is_local = false;
};
using Arguments = std::vector<CallArgument>;

/// An overload of a `@wp.func` that accepts a call.
struct OverloadMatch {
    const Function* function = nullptr;
    std::vector<Input> inputs;
    ir::Values values;
    /// The arguments for `wp.ref` parameters, by their position in `values`.
    std::vector<std::pair<size_t, const CallArgument*>> references;
};

/// Chooses among the overloads of a `@wp.func`.
class OverloadResolver {
public:
    OverloadResolver(InstantiationContext& instantiation, const Converter& convert)
        : instantiation_(instantiation), convert_(convert) {}

    std::optional<OverloadMatch> resolve(const Function& function, const Arguments& given, bool adapt_literals) const;
    /// Returns the error for a call that no overload accepts, with the reason for each.
    Diagnostic explain_failure(const Function& function, Location at, const Arguments& given) const;

private:
    std::expected<OverloadMatch, std::string> match(const Function& overload, const Arguments& given,
                                                    bool adapt_literals) const;

    InstantiationContext& instantiation_;
    const Converter& convert_;
};

}  // namespace weft::frontend
