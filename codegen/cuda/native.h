#pragma once

#include "codegen/cuda/translation_unit.h"

namespace weft::cuda {

/// Defines `name` with the text of a `@wp.func_native` as its body and parameters of Warp's C++ types. Writes a
/// call to it, from the expressions of its parameters' parts, and returns those of its result's parts.
/// `import_names` are the defined functions of `ir::get_snippet_imports`.
std::vector<std::string> call_native(TranslationUnit& unit, SourceWriter& text, const ir::Function& fn,
                                     const std::string& name, llvm::ArrayRef<std::string> parts,
                                     llvm::ArrayRef<std::string> import_names);

}  // namespace weft::cuda
