#pragma once

#include <llvm/IR/DIBuilder.h>

#include "ir/core/function.h"

namespace weft::cpu {

/// DWARF that leads debuggers and profilers from machine code back to the source's lines.
class LineTable {
public:
    explicit LineTable(llvm::Module& module) : module_(module), builder_(module) {}

    /// The debug location of the instructions of `function` that come from `source_location`.
    llvm::DebugLoc locate(llvm::Function& function, const ir::FunctionInfo& about, ir::Location source_location);
    /// Finalizes the debug information. Call it once the module is complete.
    void finish();

private:
    llvm::Module& module_;
    llvm::DIBuilder builder_;
    llvm::DICompileUnit* context_ = nullptr;
};

}  // namespace weft::cpu
