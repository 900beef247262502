#pragma once

#include <memory>

#include "codegen/cpu/compile.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace weft::cpu {

/// LLVM's part of the work. Our own passes have simplified the kernel, so it runs few of its own.
class MachineCodeWriter {
public:
    /// Readies an empty module for the processor.
    MachineCodeWriter(const CpuTarget& processor, llvm::Module& module);
    ~MachineCodeWriter();
    MachineCodeWriter(const MachineCodeWriter&) = delete;
    MachineCodeWriter& operator=(const MachineCodeWriter&) = delete;

    std::string write(Output output);

private:
    const CpuTarget& processor_;
    llvm::Module& module_;
    std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace weft::cpu
