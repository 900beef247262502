#pragma once

#include "ir/launch/kernel.h"

// The IR as text. Printing and then parsing returns the same kernel, without its source locations.
namespace weft::ir {

/// The entry, after the functions that it reaches.
std::string print(const Kernel& kernel);
std::string print(const Function& fn);

/// Throws `CompileError` for text that is malformed or does not verify. Ops are located in `file`.
Kernel parse(const SourceFile& file);

}  // namespace weft::ir
