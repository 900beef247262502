// The entry point: the loops that take a chunk of the grid one vector of threads at a time.

#include "codegen/cpu/emit/arithmetic.h"
#include "codegen/cpu/emit/emitter.h"

namespace weft::cpu {
namespace {

/// `do state = body(state) while (state[0] < limit)`.
void repeat(SimdBuilder& b, const char* name, const Values& initial, llvm::Value* limit,
            llvm::function_ref<Values(const Values&)> body) {
    llvm::BasicBlock *before = b.GetInsertBlock(), *header = b.new_block(name);
    b.CreateBr(header);
    b.SetInsertPoint(header);
    Values state;
    for (llvm::Value* value : initial) state.push_back(b.CreatePHI(value->getType(), 2));
    const Values next = body(state);
    for (size_t n = 0; n < state.size(); ++n) {
        llvm::cast<llvm::PHINode>(state[n])->addIncoming(initial[n], before);
        llvm::cast<llvm::PHINode>(state[n])->addIncoming(next[n], b.GetInsertBlock());
    }
    llvm::BasicBlock* after = b.new_block("done");
    b.CreateCondBr(b.CreateICmpULT(next[0], limit), header, after);
    b.SetInsertPoint(after);
}

/// The coordinates of the threads that lie `distances` further on in row-major order.
Values flat_coordinates(SimdBuilder& b, const Values& start, const Values& grid, llvm::Value* distances) {
    const auto alike = [&](llvm::Value* value) { return distances->getType()->isVectorTy() ? b.splat(value) : value; };
    Values coordinates(start.size());
    for (size_t axis = start.size(); axis-- > 0;) {
        coordinates[axis] = b.CreateAdd(alike(start[axis]), distances);
        if (axis == 0) break;
        llvm::Value* extent = alike(grid[axis]);
        distances = emit_arithmetic(b, ir::Opcode::Div, ir::Scalar::U32, ir::Scalar::U32, {coordinates[axis], extent});
        coordinates[axis] = b.CreateSub(coordinates[axis], b.CreateMul(distances, extent));
    }
    return coordinates;
}

/// Adds two sets of coordinates, digit by digit.
Values advance(SimdBuilder& b, Values coordinates, const Values& steps, const Values& grid) {
    llvm::Value* carry = llvm::Constant::getNullValue(steps[0]->getType());
    for (size_t axis = coordinates.size(); axis-- > 0;) {
        coordinates[axis] = b.CreateAdd(b.CreateAdd(coordinates[axis], steps[axis]), carry);
        if (axis == 0) break;
        llvm::Value* extent = carry->getType()->isVectorTy() ? b.splat(grid[axis]) : grid[axis];
        llvm::Value* overflows = b.CreateICmpUGE(coordinates[axis], extent);
        coordinates[axis] = b.CreateSelect(overflows, b.CreateSub(coordinates[axis], extent), coordinates[axis]);
        carry = b.CreateZExt(overflows, carry->getType());
    }
    return coordinates;
}

}  // namespace

llvm::Function* EmitContext::add_function(llvm::FunctionType* type, const std::string& name, bool is_entry) const {
    using llvm::Function;
    Function* function =
        Function::Create(type, is_entry ? Function::ExternalLinkage : Function::InternalLinkage, name, module);
    if (!is_entry) function->setCallingConv(llvm::CallingConv::Fast);
    function->setDoesNotThrow();
    function->addFnAttr("prefer-vector-width", "512");
    function->addFnAttr("probe-stack", "inline-asm");
    llvm::BasicBlock::Create(module.getContext(), "entry", function);
    return function;
}

void emit_kernel(EmitContext& emit_context, const ir::Function& entry, const ir::Specialization& specialization) {
    llvm::LLVMContext& context = emit_context.module.getContext();
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), llvm::PointerType::get(context, 0), false);
    llvm::Function* function = emit_context.add_function(type, entry_symbol, true);
    SimdBuilder b(*function, emit_context.processor, emit_context.schedule.width);
    llvm::Value* frame = function->getArg(0);
    llvm::Value* all_lanes = b.width > 1 ? b.splat(b.getTrue()) : nullptr;
    const auto field = [&](size_t offset) { return b.load_constant(b.getInt32Ty(), frame, offset); };

    llvm::Value* count = field(offsetof(WorkerFrame, count));
    Values start, grid;
    for (int axis = 0; axis < specialization.grid_rank; ++axis) {
        start.push_back(field(offsetof(WorkerFrame, start) + axis * sizeof(int32_t)));
        grid.push_back(field(offsetof(WorkerFrame, grid) + axis * sizeof(int32_t)));
    }

    Emitter emitter(emit_context, b, entry, specialization, frame);
    emitter.load_arguments();
    llvm::BasicBlock* leave = b.new_block("leave");
    const bool collapses_grid = emit_context.schedule.layout == LaneLayout::Flat;
    const auto run_threads = [&](llvm::Value* position, const Values& first, llvm::Value* length) {
        llvm::Value* lanes = b.ramp(b.getInt32Ty(), 1);
        Values initial{b.getInt32(0)}, steps;
        if (collapses_grid) {
            llvm::append_range(initial, flat_coordinates(b, first, grid, lanes));
            steps = flat_coordinates(b, Values(grid.size(), b.getInt32(0)), grid, b.getInt32(b.width));
            for (llvm::Value*& step : steps) step = b.splat(step);
        }
        repeat(b, "threads", initial, length, [&](const Values& state) {
            llvm::Value* done = state[0];
            Emitter::Threads threads{nullptr, b.CreateAdd(position, done), leave, first};
            threads.coordinates.back() = b.CreateAdd(first.back(), done);
            if (b.width > 1) threads.mask = b.from_i1(b.CreateICmpSLT(lanes, b.splat(b.CreateSub(length, done))));
            if (collapses_grid) threads.coordinates.assign(state.begin() + 1, state.end());
            emitter.run(threads);
            if (emit_context.schedule.has_spin_loop) {
                llvm::BasicBlock* next = b.new_block("next");
                llvm::Value* yield_requested =
                    b.load(b.getInt8Ty(), b.at(frame, offsetof(WorkerFrame, yield_requested)));
                b.CreateCondBr(b.CreateIsNotNull(yield_requested), leave, next);
                b.SetInsertPoint(next);
            }
            Values next{b.CreateAdd(done, b.getInt32(b.width))};
            if (collapses_grid) llvm::append_range(next, advance(b, threads.coordinates, steps, grid));
            return next;
        });
    };
    const auto run = [&](llvm::Value* position, const Values& first, llvm::Value* length) {
        emitter.start_row({all_lanes, position, leave, first});
        llvm::Value* limit = emitter.emit_row_limit();
        if (!limit) return run_threads(position, first, length);
        b.if_then(b.CreateICmpSLT(first.back(), limit), [&] {
            llvm::Value* remaining = b.CreateSub(limit, first.back());
            run_threads(position, first, b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, length, remaining));
        });
    };
    if (emit_context.schedule.block_dim > 0) {
        llvm::Value* size = b.getInt32(emit_context.schedule.block_dim);
        repeat(b, "blocks", {b.getInt32(0)}, count, [&](const Values& state) {
            llvm::Value* live = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b.CreateSub(count, state[0]), size);
            emitter.run({all_lanes, state[0], leave, flat_coordinates(b, start, grid, state[0]), live});
            return Values{b.CreateAdd(state[0], size)};
        });
    } else if (collapses_grid || specialization.grid_rank == 1) {
        run(b.getInt32(0), start, count);
    } else {
        start.insert(start.begin(), b.getInt32(0));
        repeat(b, "rows", start, count, [&](const Values& state) {
            const Values first(state.begin() + 1, state.end());
            llvm::Value* length = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b.CreateSub(count, state[0]),
                                                          b.CreateSub(grid.back(), first.back()));
            run(state[0], first, length);
            Values rest_of_row(first.size(), b.getInt32(0));
            rest_of_row.back() = length;
            Values next = advance(b, first, rest_of_row, grid);
            next.insert(next.begin(), b.CreateAdd(state[0], length));
            return next;
        });
    }
    emitter.flush_reductions();
    b.CreateBr(leave);
    leave->moveAfter(b.GetInsertBlock());
    b.SetInsertPoint(leave);
    // Streamed stores are otherwise unordered.
    if (!emit_context.schedule.nontemporal_stores.empty()) b.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    b.CreateRetVoid();
}

}  // namespace weft::cpu
