// The ops that refer to symbols of the runtime: the object table and the precompiled routines.

#include "codegen/cpu/emit/emitter.h"
#include "codegen/routines/routines.h"

namespace weft::cpu {

void Emitter::emit_routine(const ir::Op& op) {
    llvm::Module& module = *b.GetInsertBlock()->getModule();
    if (op.code == ir::Opcode::ObjectTable) {
        return define(op.results, module.getOrInsertGlobal(routines::object_table_symbol, b.getInt8Ty()));
    }
    const bool runs_once = llvm::all_of(op.results, [&](ir::Value result) { return is_uniform(result); });
    const int width = runs_once ? 1 : b.width;
    const auto allocate_words = [&](size_t count) {
        llvm::AllocaInst* words = b.variable(llvm::ArrayType::get(b.getInt32Ty(), count * width));
        words->setAlignment(llvm::Align(4 * width));
        return words;
    };
    llvm::Value* operands = allocate_words(op.operands.size());
    llvm::Value* results = allocate_words(op.results.size());
    for (const auto [n, operand] : llvm::enumerate(op.operands)) {
        b.store(runs_once ? get_emitted_value(operand) : get_vector(operand), b.at(operands, 4 * width * n));
    }
    llvm::Value* mask = runs_once ? b.getInt64(1) : b.CreateZExt(b.lane_bits(mask_), b.getInt64Ty());
    const llvm::FunctionCallee routine =
        module.getOrInsertFunction(std::string(routines::routine_symbol_prefix) + op.text, b.getVoidTy(), b.getPtrTy(),
                                   b.getPtrTy(), b.getInt32Ty(), b.getInt64Ty());
    b.CreateCall(routine, {operands, results, b.getInt32(width), mask});
    Values loaded;
    for (const auto [n, result] : llvm::enumerate(op.results)) {
        const ir::Scalar type = fn_.type(result);
        llvm::Value* address = b.at(results, 4 * width * n);
        // Inactive lanes are uninitialized.
        loaded.push_back(b.CreateFreeze(b.load(runs_once ? b.scalar_type(type) : b.vector_type(type), address)));
    }
    define(op.results, loaded);
}

}  // namespace weft::cpu
