// Indices, faults and the other ways in which a launch ends early.

#include "codegen/cpu/emit/emitter.h"

namespace weft::cpu {

using BranchWeight = SimdBuilder::BranchWeight;

llvm::Value* Emitter::wrapped_index(const ir::Op& op, llvm::Value* index, llvm::Value* extent) {
    if (!op.has(ir::OpFlag::Wraps)) return index;
    // Read as unsigned, the sum is the smaller just when the index is negative and the extent reaches it.
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, index,
                                   b.CreateAdd(index, b.CreateZExt(extent, index->getType())));
}

void Emitter::emit_bounds_check(const ir::Op& op) {
    const LaneShape shape = lanes_.shape(op.result());
    const bool is_checked = !op.has(ir::OpFlag::Unchecked);
    const auto operand = [&](int n) {
        return shape.is_uniform() ? get_emitted_value(op.operands[n]) : get_vector(op.operands[n]);
    };
    // Returns the position or, if that is affine, whether it is linear.
    const auto lane_by_lane = [&] {
        llvm::Value *given = operand(0), *extent = operand(1);
        llvm::Value* position = wrapped_index(op, given, extent);
        if (is_checked) {
            llvm::Value* is_outside = b.from_i1(b.CreateICmpUGE(position, b.CreateZExt(extent, position->getType())));
            emit_fault_if(op, is_outside, given, get_scalar_or_vector(op.operands[1]));
        }
        if (shape.kind != LaneShape::Affine) return Values{position};
        return Values{shape.may_wrap ? b.CreateNot(b.any(b.CreateAnd(mask_, b.from_i1(b.CreateIsNeg(given)))))
                                     : b.getTrue()};
    };
    llvm::Value* position = shape.kind == LaneShape::Varying ? nullptr : get_emitted_value(op.operands[0]);
    const bool is_hot_scalar = shape.is_uniform() && loop_depth_ > 0 && !fn_.constant(op.operands[0]);
    if (is_hot_scalar && is_checked && op.has(ir::OpFlag::Wraps)) {
        // One comparison accepts an index that is in range and not negative, so wrapping moves to a cold path.
        llvm::Value* is_inside = b.CreateICmpULT(position, b.CreateZExt(operand(1), position->getType()));
        position = b.if_else(is_inside, [&] { return Values{position}; }, lane_by_lane, BranchWeight::Likely)[0];
    } else if (shape.kind != LaneShape::Affine) {
        position = lane_by_lane()[0];
    }
    if (shape.kind == LaneShape::Affine) {
        // In a loop, it pays to test first whether the two ends of the vector are inside, dead or not.
        llvm::Value* is_inside = b.getFalse();
        if (is_checked && loop_depth_ > 0 && fn_.type(op.operands[0]) == ir::Scalar::I32) {
            llvm::Value* last =
                b.CreateAdd(b.CreateZExt(position, b.getInt64Ty()), b.getInt64(shape.stride * (b.width - 1)));
            is_inside = b.CreateICmpULT(last, b.CreateZExt(get_emitted_value(op.operands[1]), b.getInt64Ty()));
        }
        memory_.set_linear(
            op.result(),
            b.if_else(is_inside, [&] { return Values{b.getTrue()}; }, lane_by_lane, BranchWeight::Likely)[0]);
    }
    if (shape.kind == LaneShape::Varying) memory_.set_checked(op.result(), mask_);
    define(op.results, b.CreateTrunc(position, position->getType()->getWithNewBitWidth(32)));
}

void Emitter::emit_fault_if(const ir::Op& op, llvm::Value* fails, llvm::Value* index, llvm::Value* extent) {
    llvm::Value* faulting_lanes = mask_ ? mask_ : b.getTrue();
    if (fails->getType()->isVectorTy()) {
        faulting_lanes = b.CreateAnd(mask_, fails);
        fails = b.any(faulting_lanes);
    }
    // Extents differ between lanes so seldom that such a check can have an exit of its own.
    FaultExit own;
    FaultExit& exit = extent->getType()->isVectorTy() ? own : fault_exits_[index->getType()];
    const std::array<llvm::Value*, 4> inputs{b.getInt32(context_.layout.faults.add(fn_, op)), index, extent,
                                             faulting_lanes};
    if (!exit.block) {
        const llvm::IRBuilderBase::InsertPointGuard guard(b);
        b.SetInsertPoint(exit.block = b.new_block("fault"));
        for (size_t n = 0; n < inputs.size(); ++n) exit.inputs[n] = b.CreatePHI(inputs[n]->getType(), 4);
        llvm::Value* lane = mask_ ? b.first_lane(exit.inputs[3]) : b.getInt32(0);
        const auto of_lane = [&](llvm::Value* value) {
            return value->getType()->isVectorTy() ? b.CreateExtractElement(value, lane) : value;
        };
        llvm::Value* record = b.at(frame_, offsetof(WorkerFrame, fault));
        b.CreateStore(exit.inputs[0], b.at(record, offsetof(ir::FaultRecord, site)));
        b.CreateStore(b.CreateZExt(of_lane(exit.inputs[1]), b.getInt64Ty()),
                      b.at(record, offsetof(ir::FaultRecord, index)));
        b.CreateStore(of_lane(exit.inputs[2]), b.at(record, offsetof(ir::FaultRecord, extent)));
        // A vector may have more lanes for the elements of a tile than the block has threads.
        if (threads_.live) lane = b.CreateURem(lane, threads_.live);
        b.CreateStore(b.CreateAdd(get_thread_position(), lane), b.at(record, offsetof(ir::FaultRecord, thread)));
        b.CreateBr(threads_.abort_block);
    }
    for (size_t n = 0; n < inputs.size(); ++n) exit.inputs[n]->addIncoming(inputs[n], b.GetInsertBlock());
    llvm::BasicBlock* next = b.new_block("checked");
    b.branch(fails, exit.block, next, BranchWeight::Unlikely);
    b.SetInsertPoint(next);
}

// A faulting thread may hold a lock, and the host may cancel, so a long loop polls the stop flags periodically.
void Emitter::poll_for_stop(llvm::Value* iteration, bool every_time, llvm::ArrayRef<llvm::Value*> carried) {
    constexpr uint32_t period = 1024;
    const auto poll = [&] {
        const auto flag = [&](size_t offset) {
            return b.CreateLoad(b.getInt8Ty(), load_frame_field(b.getPtrTy(), offset), true);
        };
        llvm::Value* stops = b.CreateOr(flag(offsetof(WorkerFrame, faulted)), flag(offsetof(WorkerFrame, cancelled)));
        llvm::BasicBlock* next = b.new_block("go_on");
        b.branch(b.CreateIsNotNull(stops), threads_.abort_block, next, BranchWeight::Unlikely);
        b.SetInsertPoint(next);
    };
    const bool has_spin_loop = context_.schedule.has_spin_loop && !mask_;
    if (every_time && !has_spin_loop) return poll();
    b.if_then(
        b.CreateIsNull(b.CreateAnd(iteration, period - 1)),
        [&] {
            poll();
            if (!has_spin_loop) return;
            llvm::Value* state = b.getInt64(0);
            for (llvm::Value* value : carried) {
                llvm::Value* bits = b.CreateBitOrPointerCast(
                    value, b.getIntNTy(context_.module.getDataLayout().getTypeSizeInBits(value->getType())));
                state = b.CreateAdd(b.CreateMul(state, b.getInt64(31)), b.CreateZExt(bits, b.getInt64Ty()));
            }
            // The call also keeps LLVM from reading the awaited memory only once.
            auto* type = llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getInt64Ty()}, false);
            b.CreateCall(type, load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, wait)),
                         {frame_, threads_.position, state});
        },
        BranchWeight::Unlikely);
}

}  // namespace weft::cpu
