#include "codegen/cpu/emit/simd_builder.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

namespace weft::cpu {

SimdBuilder::SimdBuilder(llvm::Function& function, const CpuTarget& processor, int width)
    : IRBuilder(&function.back()), processor(processor), width(width) {}

llvm::Type* SimdBuilder::scalar_type(ir::Scalar type) {
    switch (type) {
        case ir::Scalar::Bool: return getInt1Ty();
        case ir::Scalar::F32: return getFloatTy();
        case ir::Scalar::F64: return getDoubleTy();
        case ir::Scalar::Ptr: return getPtrTy();
        default: return getIntNTy(8 * size_of(type));
    }
}

llvm::Type* SimdBuilder::vector_type(ir::Scalar type) {
    return vector_type(type == ir::Scalar::Bool && !processor.has_mask_registers ? getInt32Ty() : scalar_type(type));
}

llvm::Constant* SimdBuilder::constant(ir::Constant value) {
    if (value.type == ir::Scalar::Bool) return getInt1(value.bits);
    llvm::Constant* bits = getIntN(8 * size_of(value.type), value.bits);
    return llvm::cast<llvm::Constant>(CreateBitOrPointerCast(bits, scalar_type(value.type)));
}

llvm::Value* SimdBuilder::splat(llvm::Value* value) {
    if (value->getType()->isVectorTy()) return value;
    const bool widens = value->getType()->isIntegerTy(1) && !processor.has_mask_registers;
    return CreateVectorSplat(width, widens ? CreateSExt(value, getInt32Ty()) : value);
}

llvm::Constant* SimdBuilder::ramp(llvm::Type* integer, int64_t step) {
    llvm::SmallVector<llvm::Constant*, 32> lanes;
    for (int lane = 0; lane < width; ++lane) lanes.push_back(llvm::ConstantInt::get(integer, lane * step, true, true));
    return llvm::ConstantVector::get(lanes);
}

llvm::Value* SimdBuilder::to_i1(llvm::Value* bools) {
    return bools->getType()->isIntOrIntVectorTy(1) ? bools : CreateIsNeg(bools);
}

llvm::Value* SimdBuilder::from_i1(llvm::Value* bits) {
    return bits->getType()->isVectorTy() ? CreateSExt(bits, vector_type(ir::Scalar::Bool)) : bits;
}

llvm::Value* SimdBuilder::select(llvm::Value* bools, llvm::Value* yes, llvm::Value* no) {
    return CreateSelect(to_i1(bools), yes, no);
}

llvm::Value* SimdBuilder::zero_inactive(llvm::Value* mask, llvm::Value* value) {
    if (mask->getType() == value->getType()) return CreateAnd(mask, CreateFreeze(value));
    return select(mask, value, llvm::Constant::getNullValue(value->getType()));
}

llvm::Value* SimdBuilder::lane_bits(llvm::Value* mask) { return CreateBitCast(to_i1(mask), getIntNTy(width)); }

/// Combines the halves of a mask that spans several registers with `code`, and returns a bit for each remaining lane.
llvm::Value* SimdBuilder::fold_lane_bits(llvm::Value* mask, llvm::Instruction::BinaryOps code) {
    int count = width;
    for (; !processor.has_mask_registers && 4 * count > processor.vector_bytes; count /= 2) {
        llvm::Value* low = CreateShuffleVector(mask, llvm::createSequentialMask(0, count / 2, 0));
        mask = CreateBinOp(code, low, CreateShuffleVector(mask, llvm::createSequentialMask(count / 2, count / 2, 0)));
    }
    return CreateBitCast(to_i1(mask), getIntNTy(count));
}

llvm::Value* SimdBuilder::any(llvm::Value* mask) {
    return CreateIsNotNull(fold_lane_bits(mask, llvm::Instruction::Or));
}
llvm::Value* SimdBuilder::all(llvm::Value* mask) {
    return CreateIsNull(CreateNot(fold_lane_bits(mask, llvm::Instruction::And)));
}

llvm::Value* SimdBuilder::first_lane(llvm::Value* mask) {
    return CreateZExtOrTrunc(CreateBinaryIntrinsic(llvm::Intrinsic::cttz, lane_bits(mask), getTrue()), getInt32Ty());
}

llvm::Value* SimdBuilder::last_lane(llvm::Value* mask) {
    llvm::Value* above = CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, lane_bits(mask), getTrue());
    return CreateSub(getInt32(width - 1), CreateZExtOrTrunc(above, getInt32Ty()));
}

llvm::Value* SimdBuilder::compress(llvm::Value* value, llvm::Value* mask) {
    if (!value->getType()->isVectorTy()) return splat(value);
    llvm::Type *type = value->getType(), *element = type->getScalarType();
    // LLVM's own expansion for other vectors misaligns its stack field.
    const unsigned bytes = type->getPrimitiveSizeInBits() / 8;
    if (processor.has_mask_registers && bytes >= 16 && bytes <= 64) {
        return CreateIntrinsic(llvm::Intrinsic::experimental_vector_compress, type,
                               {value, mask, llvm::PoisonValue::get(type)});
    }
    const auto by_lane = [&] {
        llvm::Value *packed = variable(type), *next = variable(getPtrTy());
        CreateStore(packed, next);
        for_each_lane(mask, value, [&](llvm::ArrayRef<llvm::Value*> lane) {
            llvm::Value* destination = CreateLoad(getPtrTy(), next);
            CreateStore(lane[0], destination);
            CreateStore(CreateConstGEP1_32(element, destination, 1), next);
            return Values{};
        });
        return Values{CreateLoad(type, packed)};
    };
    return if_else(all(mask), [&] { return Values{value}; }, by_lane, BranchWeight::Likely)[0];
}

llvm::BasicBlock* SimdBuilder::new_block(const char* name) {
    return llvm::BasicBlock::Create(getContext(), name, GetInsertBlock()->getParent());
}

void SimdBuilder::branch(llvm::Value* condition, llvm::BasicBlock* yes, llvm::BasicBlock* no, BranchWeight weight) {
    llvm::MDBuilder weights(getContext());
    CreateCondBr(condition, yes, no,
                 weight == BranchWeight::Even     ? nullptr
                 : weight == BranchWeight::Likely ? weights.createLikelyBranchWeights()
                                                  : weights.createUnlikelyBranchWeights());
}

Values SimdBuilder::if_else(llvm::Value* condition, llvm::function_ref<Values()> yes, llvm::function_ref<Values()> no,
                            BranchWeight weight) {
    if (const auto* literal = llvm::dyn_cast<llvm::ConstantInt>(condition)) return literal->isOne() ? yes() : no();
    llvm::BasicBlock* start = GetInsertBlock();
    llvm::BasicBlock* merge = new_block("merge");  // The function owns it, in case an arm throws.
    std::array<Values, 2> yields;
    std::array<llvm::BasicBlock*, 2> entries{}, exits{};
    for (const int arm : {0, 1}) {
        SetInsertPoint(entries[arm] = new_block(arm == 0 ? "then" : "else"));
        yields[arm] = arm == 0 ? yes() : no();
        exits[arm] = GetInsertBlock();
        CreateBr(merge);
    }
    SetInsertPoint(start);
    branch(condition, entries[0], entries[1], weight);
    merge->moveAfter(&start->getParent()->back());
    SetInsertPoint(merge);
    Values merged = yields[0];
    for (size_t n = 0; n < merged.size(); ++n) {
        if (yields[0][n] == yields[1][n]) continue;
        llvm::PHINode* phi = CreatePHI(merged[n]->getType(), 2);
        for (const int arm : {0, 1}) phi->addIncoming(yields[arm][n], exits[arm]);
        merged[n] = phi;
    }
    return merged;
}

void SimdBuilder::if_then(llvm::Value* condition, llvm::function_ref<void()> body, BranchWeight weight) {
    const auto yes = [&] {
        body();
        return Values{};
    };
    if_else(condition, yes, [] { return Values{}; }, weight);
}

Values SimdBuilder::for_each_lane(llvm::Value* mask, llvm::ArrayRef<llvm::Value*> inputs,
                                  llvm::function_ref<Values(llvm::ArrayRef<llvm::Value*>)> body) {
    if (width == 1) return body(inputs);
    Values lanes(inputs);
    llvm::Value* const lane_indices = ramp(getInt32Ty(), 1);
    for (size_t n = 0; n < lanes.size(); ++n) {
        if (!inputs[n]->getType()->isVectorTy() || inputs[n] == lane_indices) continue;
        lanes[n] = variable(inputs[n]->getType());
        CreateStore(inputs[n], lanes[n]);
    }
    llvm::Value* live = CreateZExt(lane_bits(mask), getInt64Ty());
    llvm::BasicBlock *before = GetInsertBlock(), *loop = new_block("lane");
    CreateBr(loop);
    SetInsertPoint(loop);
    llvm::PHINode* left = CreatePHI(live->getType(), 2);
    llvm::Value* lane = CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, getTrue());
    for (size_t n = 0; n < lanes.size(); ++n) {
        llvm::Type* element = inputs[n]->getType()->getScalarType();
        if (inputs[n] == lane_indices) {
            lanes[n] = CreateTrunc(lane, element);
        } else if (inputs[n]->getType()->isVectorTy()) {
            lanes[n] = CreateLoad(element, CreateGEP(element, lanes[n], lane));
        }
    }
    Values results = body(lanes);
    for (llvm::Value*& result : results) {
        llvm::Type* type = vector_type(result->getType());
        llvm::Value* field = variable(type, llvm::Constant::getNullValue(type));
        CreateStore(result, CreateGEP(result->getType(), field, lane));
        result = field;
    }
    llvm::Value* rest = CreateAnd(left, CreateSub(left, getInt64(1)));
    left->addIncoming(live, before);
    left->addIncoming(rest, GetInsertBlock());
    llvm::BasicBlock* after = new_block("lanes.done");
    CreateCondBr(CreateIsNotNull(rest), loop, after);
    SetInsertPoint(after);
    for (llvm::Value*& result : results)
        result = CreateLoad(llvm::cast<llvm::AllocaInst>(result)->getAllocatedType(), result);
    return results;
}

llvm::AllocaInst* SimdBuilder::variable(llvm::Type* type, llvm::Constant* initial) {
    const InsertPointGuard guard(*this);
    llvm::BasicBlock& entry = GetInsertBlock()->getParent()->getEntryBlock();
    SetInsertPoint(&entry, entry.begin());
    llvm::AllocaInst* field = CreateAlloca(type);
    if (initial) CreateStore(initial, field);
    return field;
}

llvm::Value* SimdBuilder::at(llvm::Value* address, int64_t bytes) {
    return bytes == 0 ? address : CreatePtrAdd(address, getInt64(bytes));
}

llvm::Value* SimdBuilder::load_constant(llvm::Type* type, llvm::Value* base, size_t offset) {
    llvm::LoadInst* loaded = load(type, at(base, offset));
    loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(getContext(), {}));
    return loaded;
}

}  // namespace weft::cpu
