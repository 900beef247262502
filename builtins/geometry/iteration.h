#pragma once

#include "builtins/core/registry.h"

namespace weft::builtins {

/// Whether `type` is that of a query that `for` can iterate over.
bool is_query(const ir::Type& type);

/// Emits loops in pre-SSA form that call `body` with each remaining index of `query`, and returns the advanced query.
/// If `body` can break, it must first set the variable `broke`.
ir::TypedValue iterate_query(const Context& context, const ir::TypedValue& query, std::optional<ir::Variable> broke,
                             llvm::function_ref<void(ir::Value index)> body);

}  // namespace weft::builtins
