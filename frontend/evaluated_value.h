#pragma once

#include "frontend/interpreter/context.h"

namespace weft::frontend {

/// `Module::evaluate`.
EvaluatedValue evaluate_to_value(InterpreterContext& session, const Node& expression, Namespace& scope,
                                 llvm::ArrayRef<std::string_view> functions);

}  // namespace weft::frontend
