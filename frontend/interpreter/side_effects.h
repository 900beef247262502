#pragma once

#include "frontend/interpreter/evaluate.h"

// Side-effect analysis of top-level statements, over a flow-insensitive, field-based points-to analysis of the host
// functions that they may call.
namespace weft::frontend {

/// A change that a statement may make to an object that exists before it runs.
struct SideEffect {
    /// Exactly one is set. `frame` is the scope of a `nonlocal` variable.
    HeapObject* object = nullptr;
    Frame* frame = nullptr;
    /// The attribute or variable that is assigned. Empty if any part of `object` may change.
    std::string_view name;

    bool operator==(const SideEffect&) const = default;
};

/// Whether the syntax of `statement` allows any side effect. This evaluates nothing.
bool may_have_side_effects(const Node& statement);

/// Returns the side effects that `statement` may have in `scope`. Evaluates the names that it depends on.
std::vector<SideEffect> find_side_effects(const EvalContext& here, const Node& statement, Namespace& scope);

/// Makes each later read of what `effect` may have changed an error that names `statement` and its `failure`.
void invalidate(const EvalContext& here, const SideEffect& effect, const Node& statement, const CompileError& failure);

}  // namespace weft::frontend
