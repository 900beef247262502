#pragma once

#include <llvm/Support/Allocator.h>

#include "frontend/syntax/ast.h"

// Python's whole grammar. Trees point into the file and live in the arena. Both functions throw `CompileError`.
namespace weft::frontend {

/// Returns a Block. Recovers after an invalid statement, to report several errors.
const Node& parse_file(const ir::SourceFile& file, llvm::BumpPtrAllocator& arena);
/// For text that is one expression.
const Node& parse_expression(const ir::SourceFile& file, llvm::BumpPtrAllocator& arena);

}  // namespace weft::frontend
