#pragma once

#include <llvm/IR/IRBuilder.h>

#include "codegen/cpu/target.h"
#include "ir/core/op_info.h"

namespace weft::cpu {

using Values = llvm::SmallVector<llvm::Value*, 4>;

/// LLVM's builder, with what vector code for x86 needs on top: lanes, masks and structured branches.
///
/// Halves are held as i16. A vector of bools is a vector of i1 only where there are mask registers. Elsewhere it is
/// a vector of i32, all ones for true, since LLVM would pack and unpack an i1 vector at the edge of every block.
class SimdBuilder : public llvm::IRBuilder<> {
public:
    SimdBuilder(llvm::Function& function, const CpuTarget& processor, int width);

    const CpuTarget& processor;
    const int width;

    llvm::Type* scalar_type(ir::Scalar type);
    /// Bools are bytes in memory.
    llvm::Type* stored_type(ir::Scalar type) { return type == ir::Scalar::Bool ? getInt8Ty() : scalar_type(type); }
    llvm::Type* vector_type(ir::Scalar type);
    llvm::Type* vector_type(llvm::Type* element) const { return llvm::FixedVectorType::get(element, width); }
    llvm::Constant* constant(ir::Constant value);
    /// `value` if it is a vector, and otherwise `value` broadcast to every lane.
    llvm::Value* splat(llvm::Value* value);
    /// 0, `step`, twice `step` and so on.
    llvm::Constant* ramp(llvm::Type* integer, int64_t step);

    /// Converts between this builder's representation of bools and LLVM's vectors of i1. Scalars are unchanged.
    llvm::Value* to_i1(llvm::Value* bools);
    llvm::Value* from_i1(llvm::Value* bits);
    llvm::Value* select(llvm::Value* bools, llvm::Value* yes, llvm::Value* no);
    /// `value` in the active lanes, and zero in the others.
    llvm::Value* zero_inactive(llvm::Value* mask, llvm::Value* value);
    /// An integer with a bit for each lane.
    llvm::Value* lane_bits(llvm::Value* mask);
    llvm::Value* any(llvm::Value* mask);
    llvm::Value* all(llvm::Value* mask);
    /// The index, as an i32, of the first or last active lane of a non-empty `mask`.
    llvm::Value* first_lane(llvm::Value* mask);
    llvm::Value* last_lane(llvm::Value* mask);
    /// A vector that starts with the active lanes of `value`.
    llvm::Value* compress(llvm::Value* value, llvm::Value* mask);

    enum class BranchWeight { Even, Likely, Unlikely };
    llvm::BasicBlock* new_block(const char* name);
    void branch(llvm::Value* condition, llvm::BasicBlock* yes, llvm::BasicBlock* no,
                BranchWeight weight = BranchWeight::Even);
    /// Runs one of two arms on a scalar condition, and merges what they give.
    Values if_else(llvm::Value* condition, llvm::function_ref<Values()> yes, llvm::function_ref<Values()> no,
                   BranchWeight weight = BranchWeight::Even);
    void if_then(llvm::Value* condition, llvm::function_ref<void()> body, BranchWeight weight = BranchWeight::Even);
    /// Runs scalar code once for each active lane of a mask that is not empty, lowest first. The body gets that
    /// lane of each input, where a scalar stands for itself. What it returns comes back as vectors.
    Values for_each_lane(llvm::Value* mask, llvm::ArrayRef<llvm::Value*> inputs,
                         llvm::function_ref<Values(llvm::ArrayRef<llvm::Value*>)> body);

    /// Stack space that lasts for the whole function, and starts with `initial` if that is given.
    llvm::AllocaInst* variable(llvm::Type* type, llvm::Constant* initial = nullptr);
    llvm::Value* at(llvm::Value* address, int64_t bytes);
    /// Loads from memory that is invariant while the function runs.
    llvm::Value* load_constant(llvm::Type* type, llvm::Value* base, size_t offset);
    /// Memory that kernels touch need not be aligned.
    llvm::LoadInst* load(llvm::Type* type, llvm::Value* address) {
        return CreateAlignedLoad(type, address, llvm::Align(1));
    }
    void store(llvm::Value* value, llvm::Value* address) { CreateAlignedStore(value, address, llvm::Align(1)); }

private:
    llvm::Value* fold_lane_bits(llvm::Value* mask, llvm::Instruction::BinaryOps code);
};

}  // namespace weft::cpu
