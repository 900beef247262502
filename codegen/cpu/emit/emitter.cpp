#include "codegen/cpu/emit/emitter.h"

#include "codegen/cpu/emit/arithmetic.h"
#include "codegen/cpu/emit/line_table.h"

namespace weft::cpu {

using enum ir::Opcode;

Emitter::Emitter(EmitContext& context, SimdBuilder& builder, const ir::Function& fn,
                 const ir::Specialization& specialization, llvm::Value* frame, llvm::ArrayRef<bool> varying_params)
    : context_(context),
      b(builder),
      fn_(fn),
      frame_(frame),
      analyses_(fn, specialization, context.schedule.layout, varying_params),
      values_(fn.value_count()) {}

void Emitter::load_arguments() {
    argument_block_ = b.load_constant(b.getPtrTy(), frame_, offsetof(WorkerFrame, arguments));
    const ir::Type block = get_argument_block_type(fn_);
    const bool is_lazy = count_ops(fn_.body) > max_hoisting_kernel_ops;
    for (const auto [param, field] : llvm::zip(fn_.body.params, block.scalars())) {
        if (is_lazy) {
            lazy_arguments_[param.id] = field;
        } else {
            define(param, load_argument(field));
        }
    }
}

llvm::Value* Emitter::load_argument(const ir::ScalarField& field) {
    llvm::Value* value = b.load_constant(b.stored_type(field.type), argument_block_, field.offset);
    return field.type == ir::Scalar::Bool ? b.CreateIsNotNull(value) : value;
}

Values Emitter::run(const Threads& threads) {
    threads_ = threads;
    mask_ = threads.mask;
    if (threads.live) first_lane_ = b.variable(b.getInt32Ty(), b.getInt32(0));
    emit(fn_.body);
    Values yields;
    for (const ir::Value value : fn_.body.yields)
        yields.push_back(mask_ ? get_vector(value) : get_emitted_value(value));
    return yields;
}

void Emitter::emit(const ir::Region& region) {
    check_row(region);
    for (const ir::Op* op : region.ops) {
        if (!done_for_row_.contains(op)) emit(*op);
    }
}

void Emitter::emit(const ir::Op& op) {
    if (context_.lines) {
        b.SetCurrentDebugLocation(context_.lines->locate(*b.GetInsertBlock()->getParent(), fn_.info, op.location));
    }
    switch (op.code) {
        case Tid: return define(op.results, threads_.coordinates[op.immediate]);
        case ElementPtr: return memory_.emit_element_ptr(op);
        case BoundsCheck: return emit_bounds_check(op);
        case Check:
            return emit_fault_if(op, b.CreateNot(get_scalar_or_vector(op.operands[0])), b.getInt32(0), b.getInt32(0));
        case Alloca: return memory_.emit_alloca(op);
        case Load:
        case Store: return memory_.emit_access(op);
        case Atomic: return atomics_.emit_atomic(op);
        case Print: return emit_print(op);
        case Call: return emit_call(op);
        case ObjectTable:
        case Routine: return emit_routine(op);
        case LaneId:
        case ActiveLaneCount:
        case Extent:
        case Tile:
        case Shuffle:
        case SetLaneBase: return emit_block_op(op);
        case If: return emit_if(op);
        case Loop: return emit_loop(op);
        default:
            if (!is_arithmetic(op.code))
                throw ir::InternalError("the CPU back end cannot emit '" + std::string(name_of(op.code)) + "'");
            return emit_arithmetic_op(op);
    }
}

llvm::Value* Emitter::get_emitted_value(ir::Value value) {
    const std::optional<ir::Constant> literal = fn_.constant(value);
    if (literal) return b.constant(*literal);
    const auto argument = values_[value.id] ? lazy_arguments_.end() : lazy_arguments_.find(value.id);
    return argument == lazy_arguments_.end() ? values_[value.id] : load_argument(argument->second);
}

// Vectors of affine values and of addresses are made where they are needed, which is seldom on the fast path.
llvm::Value* Emitter::get_vector(ir::Value value) {
    const LaneShape shape = lanes_.shape(value);
    if (shape.is_uniform())
        return row_masks_.contains(value.id) ? row_masks_[value.id] : b.splat(get_emitted_value(value));
    if (fn_.type(value) == ir::Scalar::Ptr) return pointers(b, memory_.get_addresses(value));
    if (shape.kind == LaneShape::Varying) return get_emitted_value(value);
    if (shape.may_wrap) {
        const ir::Op& op = *fn_.definition(value);
        return b.CreateTrunc(wrapped_index(op, get_vector(op.operands[0]), get_vector(op.operands[1])),
                             b.vector_type(ir::Scalar::I32));
    }
    return b.CreateAdd(b.splat(get_emitted_value(value)), b.ramp(get_emitted_value(value)->getType(), shape.stride));
}

llvm::Value* Emitter::get_scalar_or_vector(ir::Value value) {
    return is_uniform(value) ? get_emitted_value(value) : get_vector(value);
}

llvm::Value* Emitter::get_in_form_of(ir::Value requested, ir::Value value) {
    return lanes_.shape(requested).kind == LaneShape::Varying ? get_vector(value) : get_emitted_value(value);
}

void Emitter::define(ir::ValueList values, llvm::ArrayRef<llvm::Value*> emitted) {
    for (size_t n = 0; n < values.size(); ++n) {
        values_[values[n].id] = emitted[n];
        if (llvm::isa<llvm::Instruction>(emitted[n]) && !emitted[n]->hasName())
            emitted[n]->setName(fn_.name(values[n]));
    }
}

llvm::Value* Emitter::get_stored_form(ir::Value value) {
    llvm::Value* lanes = get_scalar_or_vector(value);
    return fn_.type(value) == ir::Scalar::Bool ? b.CreateZExt(b.to_i1(lanes), lanes->getType()->getWithNewBitWidth(8))
                                               : lanes;
}

void Emitter::define_loaded(ir::ValueList values, Values loaded) {
    for (size_t n = 0; n < loaded.size(); ++n) {
        if (fn_.type(values[n]) == ir::Scalar::Bool) loaded[n] = b.from_i1(b.CreateIsNotNull(loaded[n]));
    }
    define(values, loaded);
}

llvm::Value* Emitter::load_frame_field(llvm::Type* type, size_t offset) {
    return b.CreateLoad(type, b.at(frame_, offset));
}

void Emitter::emit_arithmetic_op(const ir::Op& op) {
    Values operands;
    for (const ir::Value operand : op.operands) {
        const bool is_condition = op.code == Select && operands.empty();
        operands.push_back(is_condition ? get_scalar_or_vector(operand) : get_in_form_of(op.result(), operand));
    }
    const auto emit_default = [&] {
        return Values{emit_arithmetic(b, op.code, fn_.type(op.operands.back()), fn_.type(op.result()), operands)};
    };
    const bool wraps_index = op.code == Rem && size_of(fn_.type(op.result())) == 4 && !fn_.constant(op.operands[1]) &&
                             lanes_.get_speculated_shape(op.result()).kind == LaneShape::Affine;
    if (!wraps_index) return define(op.results, emit_default());

    // An index that is less than one period past the end needs no division.
    llvm::Value *index = operands[0], *period = operands[1];
    llvm::Value* wrapped = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, index, b.CreateSub(index, period));
    llvm::Value* is_far = b.CreateOr(b.CreateICmpUGE(wrapped, period), b.CreateIsNeg(b.CreateOr(index, period)));
    define(op.results, b.if_else(
                           b.any(b.CreateAnd(mask_, b.from_i1(is_far))), emit_default, [&] { return Values{wrapped}; },
                           SimdBuilder::BranchWeight::Unlikely));
}

void Emitter::emit_print(const ir::Op& op) {
    llvm::Value* thread =
        mask_ ? b.CreateAdd(b.splat(get_thread_position()), b.ramp(b.getInt32Ty(), 1)) : get_thread_position();
    Values arguments{frame_, thread, b.CreateGlobalString(op.text)};
    for (const ir::Value operand : op.operands) arguments.push_back(get_scalar_or_vector(operand));
    b.for_each_lane(mask_, arguments, [&](llvm::ArrayRef<llvm::Value*> lane) {
        auto* type = llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getPtrTy()}, true);
        b.CreateCall(type, load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, print)), lane);
        return Values{};
    });
}

}  // namespace weft::cpu
