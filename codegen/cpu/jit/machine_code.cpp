#include "codegen/cpu/jit/machine_code.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <map>
#include <mutex>

namespace weft::cpu {
namespace {

/// Making a target machine takes as long as compiling a small kernel, and one can serve only one thread at a time.
class MachinePool {
public:
    MachinePool() {
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86Target();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86AsmPrinter();
        // Two searches of the register allocator grow faster than a kernel's length, and CodeGenPrepare starts again
        // after each loop that it changes unless it considers the function huge.
        // The options belong to Weft's private copy of LLVM.
        for (const auto& [name, value] : {std::pair("grow-region-complexity-budget", "200"),
                                          {"terminal-rule", "false"},
                                          {"cgpp-huge-func", "200"}}) {
            if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name))
                option->addOccurrence(0, name, value);
        }
    }

    std::unique_ptr<llvm::TargetMachine> take(const CpuTarget& processor) {
        {
            const std::lock_guard lock(mutex_);
            if (auto idle = idle_.extract(&processor)) return std::move(idle.mapped());
        }
        const llvm::Triple triple(llvm::sys::getProcessTriple());
        std::string error;
        const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
        if (!target) throw ir::InternalError(error);
        llvm::TargetOptions options;
        options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
        return std::unique_ptr<llvm::TargetMachine>(
            target->createTargetMachine(triple, processor.name, processor.features, options, llvm::Reloc::PIC_,
                                        llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
    }

    void give_back(const CpuTarget& processor, std::unique_ptr<llvm::TargetMachine> machine) {
        const std::lock_guard lock(mutex_);
        idle_.emplace(&processor, std::move(machine));
    }

private:
    std::mutex mutex_;
    std::multimap<const CpuTarget*, std::unique_ptr<llvm::TargetMachine>> idle_;
};

/// For a long kernel, leaves out the passes that stretch values over many blocks. They gain little where registers
/// are short anyway, and the time to allocate registers grows with the square of that.
class Passes : public llvm::legacy::PassManager {
public:
    explicit Passes(llvm::Module& module) : is_long_(module.getInstructionCount() > 2500) {}

    void add(llvm::Pass* pass) override {
        std::unique_ptr<llvm::Pass> owned(pass);
        const bool stretches = pass->getPassID() == &llvm::EarlyMachineLICMID ||
                               pass->getPassID() == &llvm::MachineSinkingLegacyID ||
                               pass->getPassName() == "Loop Strength Reduction";
        if (!is_long_ || !stretches) PassManager::add(owned.release());
    }

private:
    bool is_long_;
};

/// LLVM takes time that grows with the square of a block's length.
void split_long_blocks(llvm::Module& module) {
    constexpr int max_block_length = 1000;
    for (llvm::Function& function : module) {
        // Each new block comes next in the list, and is split in its turn.
        for (llvm::BasicBlock& block : function) {
            auto cut = block.getFirstInsertionPt();
            for (int n = 0; n < max_block_length && cut != block.end(); ++cut)
                n = llvm::isa<llvm::AllocaInst>(cut) ? 0 : n + 1;
            // A block whose address is taken is not merged back.
            if (cut != block.end()) llvm::BlockAddress::get(block.splitBasicBlock(cut));
        }
    }
}

MachinePool& pool() {
    static auto& machines = *new MachinePool;
    return machines;
}

}  // namespace

MachineCodeWriter::MachineCodeWriter(const CpuTarget& processor, llvm::Module& module)
    : processor_(processor), module_(module), machine_(pool().take(processor)) {
    module.setTargetTriple(machine_->getTargetTriple());
    module.setDataLayout(machine_->createDataLayout());
}

MachineCodeWriter::~MachineCodeWriter() { pool().give_back(processor_, std::move(machine_)); }

std::string MachineCodeWriter::write(Output output) {
    llvm::SmallString<0> code;
    llvm::raw_svector_ostream stream(code);
    split_long_blocks(module_);
    Passes passes(module_);
    passes.add(llvm::createTargetTransformInfoWrapperPass(machine_->getTargetIRAnalysis()));
    passes.add(llvm::createPromoteMemoryToRegisterPass());
    passes.add(llvm::createEarlyCSEPass());
    passes.add(llvm::createDeadCodeEliminationPass());
    const auto kind =
        output == Output::Assembly ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
    if (output != Output::Llvm && machine_->addPassesToEmitFile(passes, stream, nullptr, kind)) {
        throw ir::InternalError("LLVM cannot write code for " + processor_.name);
    }
    passes.run(module_);
    if (output == Output::Llvm) module_.print(stream, nullptr);
    return std::string(code);
}

}  // namespace weft::cpu
