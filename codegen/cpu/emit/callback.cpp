#include "codegen/cpu/emit/callback.h"

namespace weft::cpu {

void emit_callback(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> operands, llvm::Value* mask, llvm::Value* scratch,
                   uint64_t scratch_bytes) {
    const int32_t operand_bytes = sizeof(uint64_t) * b.width;
    llvm::AllocaInst* buffer = b.variable(llvm::ArrayType::get(b.getInt8Ty(), operands.size() * operand_bytes));
    buffer->setAlignment(llvm::Align(32));
    for (size_t index = 1; index < operands.size(); ++index)
        b.store(mask ? b.splat(operands[index]) : operands[index], b.at(buffer, index * operand_bytes));
    llvm::Value* lanes = mask ? b.CreateZExt(b.lane_bits(mask), b.getInt64Ty()) : b.getInt64(1);
    llvm::Value* address = b.CreateIntToPtr(operands[0], b.getPtrTy());
    auto* type = llvm::FunctionType::get(
        b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getInt64Ty(), b.getPtrTy(), b.getInt64Ty()}, false);
    b.CreateCall(type, address, {buffer, b.getInt32(operand_bytes), lanes, scratch, b.getInt64(scratch_bytes)});
}

}  // namespace weft::cpu
