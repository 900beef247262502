// Calls of native functions, whose bodies on the CPU are the host's, or else their C++ text.

#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/cpu/emit/emitter.h"
#include "codegen/cpu/jit/snippet_library.h"
#include "ir/analysis/native_snippet.h"

namespace weft::cpu {

// Returns the thunk that `SnippetLibrary::add` describes, or a null pointer. An import runs with one active lane.
llvm::Constant* Emitter::emit_import_thunk(const ir::Function& snippet) {
    const std::vector<const ir::Function*> imports = ir::get_snippet_imports(snippet);
    if (imports.empty()) return llvm::ConstantPointerNull::get(b.getPtrTy());
    if (const auto emitted = context_.callees.find(&snippet); emitted != context_.callees.end())
        return emitted->second.begin()->second;
    llvm::Function* thunk = context_.add_function(
        llvm::FunctionType::get(b.getInt8Ty(), {b.getPtrTy(), b.getInt32Ty(), b.getInt32Ty(), b.getPtrTy()}, false),
        "imports." + snippet.info.name, false);
    thunk->setCallingConv(llvm::CallingConv::C);
    SimdBuilder inner(*thunk, b.processor, b.width);
    Values common_arguments{thunk->getArg(0), thunk->getArg(1)};
    if (mask_) common_arguments.push_back(inner.from_i1(inner.CreateIsNull(inner.ramp(inner.getInt32Ty(), 1))));
    common_arguments.push_back(thunk->getArg(3));
    for (const auto [index, import] : llvm::enumerate(imports)) {
        Values arguments = common_arguments;
        for (const ir::Scalar unused : llvm::drop_begin(import->types(import->body.params)))
            arguments.push_back(llvm::Constant::getNullValue(inner.scalar_type(unused)));
        const auto parameter_types = llvm::map_to_vector(arguments, std::mem_fn(&llvm::Value::getType));
        auto* type = llvm::FunctionType::get(llvm::StructType::get(inner.getInt1Ty()), parameter_types, false);
        llvm::BasicBlock *selected = inner.new_block("import"), *next = inner.new_block("next");
        inner.branch(inner.CreateICmpEQ(thunk->getArg(2), inner.getInt32(index)), selected, next);
        inner.SetInsertPoint(selected);
        llvm::CallInst* made = inner.CreateCall(
            emit_callee(*import, llvm::SmallVector<bool>(import->body.params.size()), type), arguments);
        made->setCallingConv(llvm::CallingConv::Fast);
        inner.CreateRet(inner.CreateZExt(inner.CreateExtractValue(made, 0), inner.getInt8Ty()));
        inner.SetInsertPoint(next);
    }
    inner.CreateUnreachable();
    return context_.callees[&snippet][{}] = thunk;
}

void Emitter::emit_snippet_call(const ir::Op& op) {
    const ir::FunctionInfo& declared = op.callee->info;
    if (!context_.snippets) {
        throw ir::CompileError(op.location,
                               "'" + declared.name + "' is a native function, which standalone code cannot call");
    }
    if (declared.native->empty() && !declared.result.is(ir::Type::Kind::Void)) {
        throw ir::CompileError(op.location, "'" + declared.name + "' has no C++ text, and the host gives it no body");
    }
    const int64_t slot_bytes = 8 * b.width;
    const size_t slot_count = op.operands.size() + op.results.size();
    llvm::AllocaInst* slots = b.variable(llvm::ArrayType::get(b.getInt8Ty(), slot_count * slot_bytes));
    slots->setAlignment(llvm::Align(32));
    for (const auto [slot, operand] : llvm::enumerate(op.operands)) {
        llvm::Value* value = get_stored_form(operand);
        b.store(b.width > 1 ? b.splat(value) : value, b.at(slots, slot * slot_bytes));
    }
    llvm::Value* lanes = b.width > 1 ? b.CreateZExt(b.lane_bits(mask_), b.getInt64Ty()) : b.getInt64(1);
    const llvm::FunctionCallee callee =
        context_.module.getOrInsertFunction(context_.snippets->add(*op.callee), b.getInt8Ty(), b.getPtrTy(),
                                            b.getInt32Ty(), b.getInt64Ty(), b.getPtrTy(), b.getPtrTy(), b.getInt32Ty());
    llvm::Constant* thunk = emit_import_thunk(*op.callee);
    llvm::Value* has_completed =
        b.CreateCall(callee, {slots, b.getInt32(slot_bytes), lanes, thunk, frame_, get_thread_position()});
    if (!thunk->isNullValue()) {
        llvm::BasicBlock* next = b.new_block("returned");
        b.branch(b.CreateIsNotNull(has_completed), next, threads_.abort_block, SimdBuilder::BranchWeight::Likely);
        b.SetInsertPoint(next);
    }
    Values results;
    for (const auto [index, result] : llvm::enumerate(op.results)) {
        llvm::Type* type = b.stored_type(fn_.type(result));
        results.push_back(
            b.load(b.width > 1 ? b.vector_type(type) : type, b.at(slots, (op.operands.size() + index) * slot_bytes)));
    }
    define_loaded(op.results, results);
}

void Emitter::emit_host_call(const ir::Op& op) {
    const ir::FunctionInfo& declared = op.callee->info;
    HostCall body = context_.bind_host ? context_.bind_host(declared) : nullptr;
    if (!body) return emit_snippet_call(op);
    llvm::Value* number = b.getInt32(context_.layout.host_calls.size());
    context_.layout.host_calls.push_back(std::move(body));

    const auto allocate_buffer = [&](const ir::Type& type) {
        llvm::AllocaInst* buffer = b.variable(llvm::ArrayType::get(b.getInt8Ty(), type.size()));
        buffer->setAlignment(llvm::Align(alignof(std::max_align_t)));
        // The host may read padding, and a launch that is ending leaves the result unset.
        b.CreateMemSet(buffer, b.getInt8(0), type.size(), buffer->getAlign());
        return buffer;
    };
    Values operands;
    for (const ir::Value operand : op.operands) operands.push_back(get_stored_form(operand));
    define_loaded(op.results, b.for_each_lane(mask_, operands, [&](llvm::ArrayRef<llvm::Value*> lane) {
        llvm::Value* addresses = b.variable(llvm::ArrayType::get(b.getPtrTy(), declared.parameters.size()));
        for (const auto [n, parameter] : llvm::enumerate(declared.parameters)) {
            llvm::Value* argument = allocate_buffer(parameter.type);
            for (const ir::ScalarField part : parameter.type.scalars())
                b.store(lane.consume_front(), b.at(argument, part.offset));
            b.store(argument, b.at(addresses, n * sizeof(void*)));
        }
        llvm::Value* result = allocate_buffer(declared.result);
        auto* type =
            llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getPtrTy(), b.getPtrTy()}, false);
        b.CreateCall(type, load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, call_host)),
                     {frame_, number, addresses, result});
        Values parts;
        for (const ir::ScalarField part : declared.result.scalars())
            parts.push_back(b.load(b.stored_type(part.type), b.at(result, part.offset)));
        return parts;
    }));
}

}  // namespace weft::cpu
