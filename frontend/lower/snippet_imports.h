#pragma once

#include "ir/core/builder.h"

namespace weft::frontend {

/// Emits a call of one *import* for each overload of each builtin that `text` calls as `wp::NAME(...)`. An import runs
/// the builtin's own lowering, so C++ and kernels share one implementation. `ir::get_snippet_imports` describes it.
void emit_snippet_imports(ir::Builder& b, std::string_view text);

}  // namespace weft::frontend
