#include "codegen/cpu/emit/update_run.h"

#include "codegen/cpu/emit/arithmetic.h"

namespace weft::cpu {

UpdateRun::UpdateRun(SimdBuilder& builder, ir::AtomicOp op, ir::Scalar type, int field_count)
    : b(builder), op_(op), type_(type), vector_bytes_(b.width * size_of(type)) {
    // The buffers of a stencil with 25 points fit in the L1 cache.
    constexpr int min_capacity = 768;
    capacity_ = static_cast<int>(llvm::alignTo(min_capacity, static_cast<uint64_t>(vector_bytes_) * field_count));
    buffer_ = b.variable(llvm::ArrayType::get(b.vector_type(type), capacity_ / vector_bytes_));
    end_ = b.variable(b.getPtrTy(), llvm::ConstantPointerNull::get(b.getPtrTy()));
    size_ = b.variable(b.getInt64Ty(), b.getInt64(0));
}

void UpdateRun::append(llvm::Value* first, llvm::ArrayRef<llvm::Value*> fields) const {
    llvm::Value* is_full = b.CreateICmpEQ(b.CreateLoad(b.getInt64Ty(), size_), b.getInt64(capacity_));
    b.if_then(
        b.CreateOr(is_full, b.CreateICmpNE(first, b.CreateLoad(b.getPtrTy(), end_))), [&] { flush(); },
        SimdBuilder::BranchWeight::Unlikely);
    llvm::Value* size = b.CreateLoad(b.getInt64Ty(), size_);
    int64_t added = 0;
    for (llvm::Value* vector : interleave(b, fields)) {
        b.store(vector, b.at(b.CreatePtrAdd(buffer_, size), added));
        added += vector_bytes_;
    }
    b.CreateStore(b.CreateAdd(size, b.getInt64(added)), size_);
    b.CreateStore(b.at(first, added), end_);
}

void UpdateRun::flush() const {
    llvm::Value* size = b.CreateLoad(b.getInt64Ty(), size_);
    llvm::Value* begin = b.CreatePtrAdd(b.CreateLoad(b.getPtrTy(), end_), b.CreateNeg(size));
    llvm::BasicBlock *before = b.GetInsertBlock(), *apply = b.new_block("apply"), *applied = b.new_block("applied");
    b.CreateCondBr(b.CreateIsNull(size), applied, apply);
    b.SetInsertPoint(apply);
    llvm::PHINode* offset = b.CreatePHI(b.getInt64Ty(), 2);
    llvm::Value* address = b.CreatePtrAdd(begin, offset);
    llvm::Value* old = b.load(b.vector_type(type_), address);
    llvm::Value* operand = b.load(b.vector_type(type_), b.CreatePtrAdd(buffer_, offset));
    store_unmasked(b, emit_arithmetic(b, get_arithmetic_opcode(op_), type_, type_, {old, operand}), address);
    llvm::Value* next = b.CreateAdd(offset, b.getInt64(vector_bytes_));
    offset->addIncoming(b.getInt64(0), before);
    offset->addIncoming(next, b.GetInsertBlock());
    b.CreateCondBr(b.CreateICmpEQ(next, size), applied, apply);
    b.SetInsertPoint(applied);
    b.CreateStore(b.getInt64(0), size_);
}

}  // namespace weft::cpu
