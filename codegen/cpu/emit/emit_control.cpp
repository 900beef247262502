// Branches, loops and calls under a mask.

#include "codegen/cpu/emit/callback.h"
#include "codegen/cpu/emit/emitter.h"
#include "ir/launch/callback.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;

/// Testing whether any lane takes an arm costs more than running one this short.
constexpr size_t max_untested_arm_ops = 16;
/// The arguments of a loop this short can stay in registers.
constexpr size_t max_short_loop_ops = 40;
/// After this many, a function is emitted once more with every argument varying.
constexpr size_t max_callee_versions = 4;

bool is_worth_skipping(const ir::Region& arm) {
    return arm.ops.size() > max_untested_arm_ops || llvm::any_of(arm.ops, [](const ir::Op* op) {
               return !is_pure(op->code) || is_library_math(op->code) || op->code == Rem;
           });
}

}  // namespace

void Emitter::emit_if(const ir::Op& op) {
    if (is_uniform(op.operands[0])) {
        const auto run = [&](const ir::Region& arm) {
            emit(arm);
            Values yields;
            for (size_t n = 0; n < op.results.size(); ++n)
                yields.push_back(get_in_form_of(op.results[n], arm.yields[n]));
            return yields;
        };
        return define(op.results, b.if_else(
                                      get_emitted_value(op.operands[0]), [&] { return run(op.regions[0]); },
                                      [&] { return run(op.regions[1]); }));
    }
    llvm::Value* condition = get_vector(op.operands[0]);
    Values results = emit_masked_arm(op.regions[0], b.CreateAnd(mask_, condition));
    const Values others = emit_masked_arm(op.regions[1], b.CreateAnd(mask_, b.CreateNot(condition)));
    for (size_t n = 0; n < results.size(); ++n) results[n] = b.select(condition, results[n], others[n]);
    define(op.results, results);
}

Values Emitter::emit_masked_arm(const ir::Region& arm, llvm::Value* mask) {
    // What was there before the arm need not pass through it.
    Values yields;
    for (const ir::Value value : arm.yields) {
        const ir::Op* definition = fn_.definition(value);
        yields.push_back(!definition || (values_[value.id] && definition->code != ElementPtr) ? get_vector(value)
                                                                                              : nullptr);
    }
    const auto fill = [&](llvm::function_ref<llvm::Value*(ir::Value)> make) {
        Values filled = yields;
        for (size_t n = 0; n < filled.size(); ++n) filled[n] = filled[n] ? filled[n] : make(arm.yields[n]);
        return filled;
    };
    const auto run = [&] {
        llvm::Value* outer = std::exchange(mask_, mask);
        emit(arm);
        mask_ = outer;
        return fill([&](ir::Value value) { return get_vector(value); });
    };
    const auto skip = [&] {
        return fill([&](ir::Value value) { return llvm::Constant::getNullValue(b.vector_type(fn_.type(value))); });
    };
    return is_worth_skipping(arm) ? b.if_else(b.any(mask), run, skip) : run();
}

void Emitter::emit_loop(const ir::Op& op) {
    Values unchanged;
    for (size_t n = 0; n < op.results.size(); ++n)
        unchanged.push_back(get_in_form_of(op.results[n], op.operands[n + 1]));
    llvm::Value* entering = mask_;
    llvm::Value* runs = b.CreateIsNotNull(get_scalar_or_vector(op.operands[0]));
    if (!is_uniform(op.operands[0])) {
        entering = b.CreateAnd(mask_, b.from_i1(runs));
        runs = b.any(entering);
    }
    const auto run = [&] {
        // The lazy arguments of a short innermost loop are loaded once, before it.
        const ir::Region& body = op.regions[0];
        ir::Values preloaded;
        if (count_ops(body) <= max_short_loop_ops &&
            !any_op(body, [](const ir::Op& inner) { return inner.code == Loop; })) {
            walk(body, [&](const ir::Op& inner) {
                for (const ir::Value operand : inner.operands) {
                    if (!lazy_arguments_.contains(operand.id) || values_[operand.id]) continue;
                    values_[operand.id] = get_emitted_value(operand);
                    preloaded.push_back(operand);
                }
            });
        }
        Values results = emit_iterations(op, entering, unchanged);
        for (const ir::Value argument : preloaded) values_[argument.id] = nullptr;
        return results;
    };
    define(op.results, b.if_else(runs, run, [&] { return unchanged; }));
}

/// The loop proper, for at least one lane and one iteration. `unchanged` has the results of lanes that stay out.
Values Emitter::emit_iterations(const ir::Op& op, llvm::Value* entering, llvm::ArrayRef<llvm::Value*> unchanged) {
    const ir::Region& body = op.regions[0];
    const size_t count = op.results.size();
    const bool diverges = lanes_.is_divergent(op);
    // A lane that has left must keep the results that are used. Other carried values may run on.
    const auto is_kept = [&](size_t n) { return diverges && analyses_.uses[op.results[n].id] > 0; };

    Values initial{b.getInt32(0)};
    for (size_t n = 1; n <= count; ++n) initial.push_back(get_in_form_of(body.params[n], op.operands[n]));
    llvm::BasicBlock *before = b.GetInsertBlock(), *header = b.new_block("loop");
    b.CreateBr(header);
    b.SetInsertPoint(header);
    const auto carry = [&](llvm::Value* first) {
        llvm::PHINode* phi = b.CreatePHI(first->getType(), 2);
        phi->addIncoming(first, before);
        return phi;
    };
    Values state, kept(count);
    for (llvm::Value* value : initial) state.push_back(carry(value));
    for (size_t n = 0; n < count; ++n) {
        if (is_kept(n)) kept[n] = state[n + 1]->getType()->isVectorTy() ? state[n + 1] : carry(unchanged[n]);
    }
    llvm::Value* active = diverges ? carry(entering) : mask_;
    llvm::Value* outer = std::exchange(mask_, active);
    define(body.params, state);
    ++loop_depth_;
    emit(body);
    --loop_depth_;
    mask_ = outer;

    llvm::Value* done = b.CreateAdd(state[0], b.getInt32(1));
    const bool is_nest = any_op(body, [](const ir::Op& inner) { return inner.code == Loop; });
    if (is_nest || !is_counted(fn_, op) || (context_.schedule.has_spin_loop && !fn_.constant(body.yields[0])))
        poll_for_stop(done, is_nest, llvm::ArrayRef(state).drop_front(is_counted(fn_, op) ? 0 : 1));

    const auto onward = [&](llvm::Value* phi, llvm::Value* next) {
        llvm::cast<llvm::PHINode>(phi)->addIncoming(next, b.GetInsertBlock());
    };
    onward(state[0], done);
    Values results(unchanged);
    for (size_t n = 0; n < count; ++n) {
        llvm::Value* next = get_in_form_of(body.params[n + 1], body.yields[n + 1]);
        if (!diverges) results[n] = next;
        if (kept[n]) onward(kept[n], results[n] = b.select(active, get_vector(body.yields[n + 1]), kept[n]));
        if (kept[n] != state[n + 1]) onward(state[n + 1], next);
    }

    const auto operand = [&](ir::Value value) { return diverges ? get_vector(value) : get_emitted_value(value); };
    llvm::Value* continues = operand(body.yields[0]);
    if (is_counted(fn_, op)) {
        continues =
            b.CreateAnd(b.from_i1(b.CreateICmpNE(diverges ? b.splat(done) : done, operand(op.operands[0]))), continues);
    }
    if (diverges) {
        llvm::Value* staying = b.CreateAnd(active, continues);
        onward(active, staying);
        continues = b.any(staying);
    }
    llvm::BasicBlock* after = b.new_block("loop.done");
    b.CreateCondBr(continues, header, after);
    b.SetInsertPoint(after);
    return results;
}

// A callee accepts the frame, the thread position, the mask if there is one, and its arguments. It returns false if the
// launch must stop, and then its results.
void Emitter::emit_call(const ir::Op& op) {
    const ir::Function& callee = *op.callee;
    if (callee.info.name == ir::callback_name) {
        Values operands;
        for (const ir::Value operand : op.operands) operands.push_back(get_stored_form(operand));
        llvm::Value* scratch = load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, scratch));
        return emit_callback(b, operands, mask_, scratch, context_.layout.scratch_bytes);
    }
    if (callee.info.native) return emit_host_call(op);
    auto& versions = context_.callees[&callee];
    llvm::SmallVector<bool> varying;
    for (const ir::Value operand : op.operands) varying.push_back(!is_uniform(operand));
    if (versions.size() >= max_callee_versions && !versions.contains(varying)) varying.assign(varying.size(), true);

    Values arguments{frame_, get_thread_position()};
    if (mask_) arguments.push_back(mask_);
    for (size_t n = 0; n < varying.size(); ++n)
        arguments.push_back(varying[n] ? get_vector(op.operands[n]) : get_emitted_value(op.operands[n]));
    if (!versions.contains(varying)) {
        llvm::SmallVector<llvm::Type*> parameters, results{b.getInt1Ty()};
        for (llvm::Value* argument : arguments) parameters.push_back(argument->getType());
        for (const ir::Scalar type : fn_.types(op.results))
            results.push_back(mask_ ? b.vector_type(type) : b.scalar_type(type));
        auto* type = llvm::FunctionType::get(llvm::StructType::get(b.getContext(), results), parameters, false);
        versions[varying] = emit_callee(callee, varying, type);
    }

    llvm::CallInst* made = b.CreateCall(versions[varying], arguments);
    made->setCallingConv(llvm::CallingConv::Fast);
    llvm::BasicBlock* next = b.new_block("returned");
    b.branch(b.CreateExtractValue(made, 0), next, threads_.abort_block, SimdBuilder::BranchWeight::Likely);
    b.SetInsertPoint(next);
    for (unsigned n = 0; n < op.results.size(); ++n) define(op.results[n], b.CreateExtractValue(made, n + 1));
}

llvm::Function* Emitter::emit_callee(const ir::Function& callee, llvm::ArrayRef<bool> varying,
                                     llvm::FunctionType* type) {
    llvm::Function* function = context_.add_function(type, "func." + callee.info.name, false);
    SimdBuilder inner(*function, b.processor, b.width);
    Values arguments;
    for (llvm::Argument& argument : function->args()) arguments.push_back(&argument);
    const Threads threads{mask_ ? arguments[2] : nullptr, arguments[1], inner.new_block("give_up")};
    const ir::Specialization nothing;
    Emitter emitter(context_, inner, callee, nothing, arguments[0], varying);
    emitter.define(callee.body.params, llvm::ArrayRef(arguments).take_back(varying.size()));
    Values results = emitter.run(threads);
    results.insert(results.begin(), inner.getTrue());
    inner.CreateAggregateRet(results.data(), results.size());
    inner.SetInsertPoint(threads.abort_block);
    inner.CreateRet(inner.CreateInsertValue(llvm::PoisonValue::get(type->getReturnType()), inner.getFalse(), 0));
    return function;
}

}  // namespace weft::cpu
