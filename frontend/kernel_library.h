#pragma once

#include "frontend/interpreter/modules.h"

// The front end's side of the builtins that are written in the kernel language; see builtins/library/library.h.
namespace weft::frontend {

/// Predefines the library's intrinsics in `module` if `shown_as` is the name of a library module.
void predefine_library_intrinsics(InterpreterContext& session, SourceModule& module, std::string_view shown_as);

}  // namespace weft::frontend
