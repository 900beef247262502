#include "codegen/cpu/emit/atomic_emitter.h"

#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/emit/arithmetic.h"
#include "codegen/cpu/emit/emitter.h"
#include "codegen/cpu/emit/lane_access.h"
#include "ir/core/constant_fold.h"
#include "ir/passes/legalize.h"

namespace weft::cpu {
namespace {

using ir::AtomicOp;

/// The offset of a reduction that has had no update. No element of an array under 2 GiB has it.
constexpr int32_t no_offset = INT32_MIN;
constexpr size_t max_promoted_reduction_count = 16;
/// Bounds the stack space of the `UpdateRun`s.
constexpr size_t max_run_count = 64;

llvm::Value* combine(SimdBuilder& b, AtomicOp op, ir::Scalar type, llvm::Value* x, llvm::Value* y) {
    return emit_arithmetic(b, get_arithmetic_opcode(op), type, type, {x, y});
}

llvm::Value* identities(SimdBuilder& b, AtomicOp op, ir::Scalar type) {
    return b.splat(b.constant(get_atomic_identity(op, type)));
}

/// Moves every lane up, with the identity coming in at the bottom.
llvm::Value* shift_lanes(SimdBuilder& b, AtomicOp op, ir::Scalar type, llvm::Value* x, int distance) {
    return b.CreateShuffleVector(identities(b, op, type), x,
                                 llvm::createSequentialMask(b.width - distance, b.width, 0));
}

/// Combines each lane with all those below it.
llvm::Value* scan(SimdBuilder& b, AtomicOp op, ir::Scalar type, llvm::Value* x) {
    for (int distance = 1; distance < b.width; distance *= 2)
        x = combine(b, op, type, shift_lanes(b, op, type, x, distance), x);
    return x;
}

llvm::Value* top_lane(SimdBuilder& b, llvm::Value* x) { return b.CreateExtractElement(x, b.width - 1); }

/// Plain updates, one active lane after another, or just one update if there is no mask. `updates` has a value for each
/// byte offset. `unrolls` adds straight-line code for a full mask.
void emit_serial_updates(SimdBuilder& b, AtomicOp op, ir::Scalar type, Addresses target,
                         llvm::ArrayRef<std::pair<uint32_t, llvm::Value*>> updates, llvm::Value* mask, bool unrolls) {
    const auto update = [&](llvm::Value* address, llvm::Value* operand) {
        b.store(combine(b, op, type, b.load(operand->getType(), address), operand), address);
    };
    if (!mask) {
        llvm::Value* address = target.offsets ? b.CreatePtrAdd(target.base, target.offsets) : target.base;
        for (const auto& [offset, operand] : updates) update(b.at(address, offset), operand);
        return;
    }
    llvm::SmallVector<FieldLayout, 4> fields;
    for (const uint32_t offset : llvm::make_first_range(updates)) fields.push_back({b.scalar_type(type), offset});
    const Values operands(llvm::make_second_range(updates));
    const auto emit_loop = [&] {
        for_each_lane_part(b, target.base, target.offsets, fields, operands, mask, update);
        return Values{};
    };
    const auto emit_unrolled = [&] {
        target.is_base_readable = true;
        unroll_lane_parts(b, get_readable_addresses(b, target, b.splat(b.getTrue())), fields, operands, update);
        return Values{};
    };
    const bool has_lane_addresses = (target.offsets ? target.offsets : target.base)->getType()->isVectorTy();
    b.if_else(unrolls && has_lane_addresses ? b.all(mask) : b.getFalse(), emit_unrolled, emit_loop);
}

/// Straight-line IR on scalars.
llvm::Value* evaluate(SimdBuilder& b, const ir::Function& fn, llvm::ArrayRef<llvm::Value*> arguments) {
    std::vector<llvm::Value*> values(fn.value_count());
    const auto get = [&](ir::Value value) {
        return fn.constant(value) ? b.constant(*fn.constant(value)) : values[value.id];
    };
    for (size_t n = 0; n < arguments.size(); ++n) values[fn.body.params[n].id] = arguments[n];
    for (const ir::Op* op : fn.body.ops) {
        const Values operands(llvm::map_range(op->operands, get));
        values[op->result().id] =
            emit_arithmetic(b, op->code, fn.type(op->operands.back()), fn.type(op->result()), operands);
    }
    return get(fn.body.yields[0]);
}

}  // namespace

void AtomicEmitter::emit_atomic(const ir::Op& op) {
    if (op.mode == ir::AtomicMode::Deferred && context_.can_defer) {
        const bool is_colored =
            llvm::is_contained(context_.schedule.coloring.arrays, aliases_.get_object(op.operands[0]).base);
        if (is_colored && windows_.try_emit(op)) return;
        return is_colored ? emit_colored_update(op) : emit_deferred_update(op);
    }
    const ir::Value row = context_.can_defer ? context_.schedule.row_locks.lookup(&op) : ir::Value{};
    if (row) return emit_row_locked_update(op, row);
    emit_immediate_update(op, context_.schedule.has_one_worker || op.mode == ir::AtomicMode::WorkerPrivate);
}

void AtomicEmitter::emit_row_locked_update(const ir::Op& op, ir::Value row) {
    context_.layout.has_row_locks = true;
    llvm::Value* locks = b.load_constant(b.getPtrTy(), emitter_.get_frame(), offsetof(WorkerFrame, row_locks));
    llvm::Value* lock = b.CreatePtrAdd(locks, b.CreateAnd(emitter_.get_emitted_value(row), row_lock_count - 1));
    b.if_then(b.CreateIsNotNull(locks), [&] {
        llvm::BasicBlock *attempt = b.new_block("lock"), *locked = b.new_block("locked");
        b.CreateBr(attempt);
        b.SetInsertPoint(attempt);
        llvm::Value* was_held = b.CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, lock, b.getInt8(1), llvm::Align(1),
                                                  llvm::AtomicOrdering::SequentiallyConsistent);
        b.branch(b.CreateIsNull(was_held), locked, attempt, SimdBuilder::BranchWeight::Likely);
        b.SetInsertPoint(locked);
    });
    emit_immediate_update(op, true);
    b.if_then(b.CreateIsNotNull(locks),
              [&] { b.CreateStore(b.getInt8(0), lock)->setAtomic(llvm::AtomicOrdering::Release); });
}

void AtomicEmitter::emit_immediate_update(const ir::Op& op, bool is_exclusive) {
    const ir::Scalar type = fn_.type(op.result());
    const auto is_unused_word = [&](ir::Value old) {
        return analyses_.uses[old.id] == 0 && fn_.type(old) == type && size_of(type) >= 4;
    };
    if (is_exclusive && !emitter_.is_uniform(op.operands[0]) && has_arithmetic(op.atomic) &&
        llvm::all_of(op.results, is_unused_word))
        return emit_exclusive_update(op);
    const size_t count = op.results.size();
    // Lanes can take their old values from one update only if the order of combining them makes no difference.
    const bool combines =
        emitter_.get_mask() && emitter_.is_uniform(op.operands[0]) && has_arithmetic(op.atomic) &&
        llvm::all_of(op.results, [&](ir::Value old) {
            return is_integer(fn_.type(old)) || (!is_half(fn_.type(old)) && analyses_.uses[old.id] == 0);
        });
    if (combines) {
        for (size_t component = 0; component < count; ++component)
            emitter_.define(op.results[component], emit_combined_atomic(op, component, is_exclusive));
        return;
    }
    Values operands;
    for (const ir::Value operand : op.operands) operands.push_back(emitter_.get_scalar_or_vector(operand));
    emitter_.define(op.results, b.for_each_lane(emitter_.get_mask(), operands, [&](llvm::ArrayRef<llvm::Value*> lane) {
        Values old;
        for (size_t component = 0; component < count; ++component) {
            Values own;
            for (size_t n = 1 + component; n < lane.size(); n += count) own.push_back(lane[n]);
            old.push_back(emit_scalar_atomic(op.atomic, fn_.type(op.results[component]),
                                             b.at(lane[0], op.offsets[component]), own, is_exclusive));
        }
        return old;
    }));
}

llvm::SmallVector<FieldLayout, 4> AtomicEmitter::get_field_layouts(const ir::Op& atomic) {
    llvm::SmallVector<FieldLayout, 4> fields;
    for (const uint32_t offset : atomic.offsets) fields.push_back({b.scalar_type(fn_.type(atomic.result())), offset});
    return fields;
}

AtomicEmitter::Updates AtomicEmitter::get_update_values(const ir::Op& op) {
    Updates updates;
    for (size_t n = 0; n < op.offsets.size(); ++n)
        updates.emplace_back(op.offsets[n], emitter_.get_scalar_or_vector(op.operands[1 + n]));
    return updates;
}

/// No other worker updates these elements meanwhile, and contiguous lanes can only collide if an index wraps.
void AtomicEmitter::emit_exclusive_update(const ir::Op& op) {
    const ir::Value address = op.operands[0];
    const ir::Scalar type = fn_.type(op.result());
    const auto emit_vector = [&] {
        const auto fields = get_field_layouts(op);
        ir::Op access = op;
        access.code = ir::Opcode::Load;
        Values sums = memory_.emit_transfer(access, fields, {});
        for (size_t n = 0; n < sums.size(); ++n)
            sums[n] = combine(b, op.atomic, type, sums[n], emitter_.get_vector(op.operands[1 + n]));
        access.code = ir::Opcode::Store;
        return memory_.emit_transfer(access, fields, sums);
    };
    const auto emit_serial = [&] {
        emit_serial_updates(b, op.atomic, type, memory_.get_addresses(address), get_update_values(op),
                            emitter_.get_mask(), false);
        return Values{};
    };
    const bool is_contiguous = get_access_pattern(fn_, op, lanes_.shape(address)) == AccessPattern::Contiguous;
    b.if_else(is_contiguous ? memory_.is_linear(address) : b.getFalse(), emit_vector, emit_serial,
              SimdBuilder::BranchWeight::Likely);
}

llvm::Value* AtomicEmitter::emit_combined_atomic(const ir::Op& op, size_t component, bool is_exclusive) {
    const ir::Scalar type = fn_.type(op.results[component]);
    const AtomicOp sum = op.atomic == AtomicOp::Sub ? AtomicOp::Add : op.atomic;
    llvm::Value* sums =
        scan(b, sum, type,
             b.select(emitter_.get_mask(), emitter_.get_vector(op.operands[1 + component]), identities(b, sum, type)));
    llvm::Value* old =
        emit_scalar_atomic(op.atomic, type, b.at(emitter_.get_emitted_value(op.operands[0]), op.offsets[component]),
                           top_lane(b, sums), is_exclusive);
    return combine(b, op.atomic, type, b.splat(old), shift_lanes(b, sum, type, sums, 1));
}

llvm::Value* AtomicEmitter::emit_scalar_atomic(AtomicOp op, ir::Scalar type, llvm::Value* address,
                                               llvm::ArrayRef<llvm::Value*> operands, bool is_exclusive) {
    llvm::Type *element = b.scalar_type(type), *bits = b.getIntNTy(8 * size_of(type));
    const llvm::Align alignment(size_of(type));
    constexpr auto ordered = llvm::AtomicOrdering::SequentiallyConsistent;
    const auto update = [&](llvm::Value* old) {
        Values arguments{old};
        llvm::append_range(arguments, operands);
        return evaluate(b, ir::build_atomic_update(op, type), arguments);
    };
    const auto swap = [&](llvm::Value* expected, llvm::Value* value) {
        return b.CreateAtomicCmpXchg(address, b.CreateBitCast(expected, bits), b.CreateBitCast(value, bits), alignment,
                                     ordered, ordered);
    };

    if (is_exclusive) {
        llvm::Value* old = b.load(element, address);
        b.store(update(old), address);
        return old;
    }
    if (op == AtomicOp::CompareAndSwap)
        return b.CreateBitCast(b.CreateExtractValue(swap(operands[0], operands[1]), 0), element);
    if (op == AtomicOp::Exchange || (is_integer(type) && op <= AtomicOp::Sub)) {
        using Native = llvm::AtomicRMWInst;
        const Native::BinOp native = op == AtomicOp::Exchange ? Native::Xchg
                                     : op == AtomicOp::Add    ? Native::Add
                                                              : Native::Sub;
        return b.CreateAtomicRMW(native, address, operands[0], alignment, ordered);
    }

    // Compares bits, since NaN equals nothing. An update that changes nothing, as most minima do, need not write.
    llvm::BasicBlock *attempt = b.new_block("attempt"), *write = b.new_block("swap"), *done = b.new_block("updated");
    b.CreateBr(attempt);
    b.SetInsertPoint(attempt);
    llvm::LoadInst* seen = b.CreateAlignedLoad(bits, address, alignment);
    seen->setAtomic(ordered);
    llvm::Value* old = b.CreateBitCast(seen, element);
    llvm::Value* next = b.CreateBitCast(update(old), bits);
    b.CreateCondBr(b.CreateICmpEQ(next, seen), done, write);
    b.SetInsertPoint(write);
    b.branch(b.CreateExtractValue(swap(seen, next), 1), done, attempt, SimdBuilder::BranchWeight::Likely);
    b.SetInsertPoint(done);
    return old;
}

int AtomicEmitter::get_deferred_array_index(const ir::Op& op) {
    const ir::UnderlyingObject object = aliases_.get_object(op.operands[0]);
    const auto data_index = static_cast<uint32_t>(*aliases_.get_parameter_index(object));
    std::vector<DeferredArray>& deferred_arrays = context_.layout.deferred_arrays;
    const auto found = std::ranges::find(deferred_arrays, data_index, &DeferredArray::data_index);
    if (found != deferred_arrays.end()) return found - deferred_arrays.begin();

    DeferredArray array{data_index, op.atomic, fn_.type(op.result()), static_cast<int>(op.results.size())};
    const ir::Type& element =
        std::ranges::find(analyses_.arrays, data_index, &ir::ArrayArgument::first_scalar)->type.element();
    const bool has_rows = op.atomic == AtomicOp::Add && is_float(array.type) && array.row_bytes() == element.size() &&
                          array.row_bytes() <= UpdateBatch::max_row_bytes &&
                          aliases_.get_facts(object.base) & ir::Specialization::distinct_elements &&
                          !any_op(fn_.body, [&](const ir::Op& other) {
                              return other.mode == ir::AtomicMode::Deferred &&
                                     aliases_.get_object(other.operands[0]) == object &&
                                     (other.offsets != op.offsets || !llvm::is_sorted(other.offsets));
                          });
    if (!has_rows) array.row = 1;
    deferred_arrays.push_back(array);
    return deferred_arrays.size() - 1;
}

void AtomicEmitter::emit_deferred_update(const ir::Op& op) {
    const ir::UnderlyingObject object = aliases_.get_object(op.operands[0]);
    const int array_index = get_deferred_array_index(op);
    const Addresses target = memory_.get_addresses(op.operands[0]);
    const auto low_bits = [&](llvm::Value* pointer) {
        return b.CreatePtrToInt(pointer, pointer->getType()->getWithNewType(b.getInt32Ty()));
    };
    llvm::Value* data = low_bits(emitter_.get_emitted_value(object.base));
    llvm::Value* offsets =
        b.CreateSub(low_bits(target.base), target.base->getType()->isVectorTy() ? b.splat(data) : data);
    if (target.offsets) offsets = b.CreateAdd(b.splat(offsets), target.offsets);
    if (emitter_.get_mask() && emitter_.is_uniform(op.operands[0])) return emit_reduction(op, array_index, offsets);

    const auto by_lane = [&] {
        append_updates(array_index, offsets, get_update_values(op));
        return Values{};
    };
    if (!emitter_.get_mask() || !context_.schedule.strategy.privatizes_atomics)
        return append_updates(array_index, offsets, get_update_values(op));
    emit_vector_update(op, load_destination(array_index), by_lane);
}

void AtomicEmitter::emit_colored_update(const ir::Op& op) {
    const auto by_lane = [&] {
        emit_serial_updates(b, op.atomic, fn_.type(op.result()), memory_.get_addresses(op.operands[0]),
                            get_update_values(op), emitter_.get_mask(), false);
        return Values{};
    };
    emit_vector_update(op, emitter_.get_emitted_value(aliases_.get_object(op.operands[0]).base), by_lane);
}

/// Whether `op` runs once for each vector of threads, and another atomic updates the same fields in the same row.
bool AtomicEmitter::may_overlap_neighbor(const ir::Op& op) const {
    const auto get_row = [&](const ir::Op& atomic) {
        const ir::Op* element = fn_.defined_by(atomic.operands[0], ir::Opcode::ElementPtr);
        return element ? element->operands[0] : aliases_.get_object(atomic.operands[0]).base;
    };
    bool has_neighbor = false, is_in_loop = false;
    walk(fn_.body, [&](const ir::Op& other) {
        has_neighbor |= &other != &op && other.code == ir::Opcode::Atomic && other.offsets == op.offsets &&
                        get_row(other) == get_row(op);
        if (other.code == ir::Opcode::Loop)
            walk(other.regions[0], [&](const ir::Op& inner) { is_in_loop |= &inner == &op; });
    });
    return has_neighbor && !is_in_loop;
}

void AtomicEmitter::emit_vector_update(const ir::Op& op, llvm::Value* destination,
                                       llvm::function_ref<Values()> by_lane) {
    const ir::Value address = op.operands[0];
    const ir::Scalar type = fn_.type(op.result());
    const auto fields = get_field_layouts(op);
    const auto emit_vector = [&](llvm::Value* first, int stride, llvm::Value* mask) {
        llvm::Value* data = emitter_.get_emitted_value(aliases_.get_object(address).base);
        if (destination != data) first = b.CreatePtrAdd(destination, b.CreatePtrDiff(b.getInt8Ty(), first, data));
        prefetch_ahead(b, first, stride);
        Values operands;
        for (const ir::Value operand : llvm::drop_begin(op.operands)) operands.push_back(emitter_.get_vector(operand));
        const auto update_in_place = [&] {
            update_contiguous(b, first, stride, fields, mask, [&](llvm::Value* old, size_t field) {
                return combine(b, op.atomic, type, old, operands[field]);
            });
            return Values{};
        };
        const bool is_dense = can_stream(fields, stride) && llvm::is_sorted(op.offsets);
        if (!is_dense || runs_.size() == max_run_count || !may_overlap_neighbor(op)) return update_in_place();
        const auto append = [&] {
            runs_.emplace_back(b, op.atomic, type, fields.size()).append(b.at(first, op.offsets[0]), operands);
            return Values{};
        };
        return b.if_else(b.all(mask), append, update_in_place, SimdBuilder::BranchWeight::Likely);
    };
    const LaneShape shape = lanes_.shape(address);
    if (get_access_pattern(fn_, op, shape) == AccessPattern::Contiguous) {
        b.if_else(
            memory_.is_linear(address),
            [&] { return emit_vector(emitter_.get_emitted_value(address), shape.stride, emitter_.get_mask()); },
            by_lane, SimdBuilder::BranchWeight::Likely);
    } else {
        memory_.emit_if_contiguous(op, fields, emit_vector, by_lane);
    }
}

llvm::Value* AtomicEmitter::load_destination(int array_index) {
    llvm::Value* table = b.load_constant(b.getPtrTy(), emitter_.get_frame(), offsetof(WorkerFrame, displacements));
    const ir::Value data = fn_.body.params[context_.layout.deferred_arrays[array_index].data_index];
    return b.CreatePtrAdd(emitter_.get_emitted_value(data),
                          b.load_constant(b.getInt64Ty(), table, array_index * sizeof(ptrdiff_t)));
}

/// Keeps a sum for each lane for as long as the address stays the same.
void AtomicEmitter::emit_reduction(const ir::Op& op, int array_index, llvm::Value* offset) {
    const ir::Scalar type = fn_.type(op.result());
    auto* empty = llvm::cast<llvm::Constant>(identities(b, op.atomic, type));
    // LLVM does not promote an array to a register. Its register allocator is quadratic in the long live ranges.
    const auto allocate = [&,
                           is_promoted = reductions_.size() < max_promoted_reduction_count](llvm::Constant* initial) {
        return b.variable(is_promoted ? initial->getType() : llvm::ArrayType::get(initial->getType(), 1), initial);
    };
    Reduction& reduction = reductions_.emplace_back(Reduction{array_index, allocate(b.getInt32(no_offset))});
    for (const uint32_t component : op.offsets) reduction.sums.emplace_back(component, allocate(empty));

    b.if_then(
        b.CreateICmpNE(b.CreateLoad(b.getInt32Ty(), reduction.offset), offset),
        [&] {
            flush_reduction(reduction);
            b.CreateStore(offset, reduction.offset);
            for (const auto& [component, sum] : reduction.sums) b.CreateStore(empty, sum);
        },
        SimdBuilder::BranchWeight::Unlikely);
    for (size_t n = 0; n < reduction.sums.size(); ++n) {
        llvm::Value* before = b.CreateLoad(empty->getType(), reduction.sums[n].second);
        llvm::Value* after = combine(b, op.atomic, type, before, emitter_.get_vector(op.operands[1 + n]));
        b.CreateStore(b.select(emitter_.get_mask(), after, before), reduction.sums[n].second);
    }
}

void AtomicEmitter::flush_reduction(const Reduction& reduction) {
    const DeferredArray& array = context_.layout.deferred_arrays[reduction.array_index];
    llvm::Value* offset = b.CreateLoad(b.getInt32Ty(), reduction.offset);
    b.if_then(b.CreateICmpNE(offset, b.getInt32(no_offset)), [&] {
        Updates updates;
        for (const auto& [component, sum] : reduction.sums) {
            llvm::Value* lanes = b.CreateLoad(b.vector_type(array.type), sum);
            updates.emplace_back(component, top_lane(b, scan(b, array.op, array.type, lanes)));
        }
        append_updates(reduction.array_index, offset, updates);
    });
}

void AtomicEmitter::flush_reductions() {
    for (const Reduction& reduction : reductions_) flush_reduction(reduction);
    windows_.flush_all();
    for (const UpdateRun& run : runs_) run.flush();
}

/// Applies or batches an update of each component: one for each active lane if `offsets` is a vector, and otherwise
/// just one.
void AtomicEmitter::append_updates(int array_index, llvm::Value* offsets,
                                   llvm::ArrayRef<std::pair<uint32_t, llvm::Value*>> updates) {
    const bool by_lane = offsets->getType()->isVectorTy();
    const DeferredArray& array = context_.layout.deferred_arrays[array_index];
    if (context_.schedule.strategy.privatizes_atomics)
        return emit_serial_updates(b, array.op, array.type, {load_destination(array_index), offsets}, updates,
                                   by_lane ? emitter_.get_mask() : nullptr, context_.schedule.unrolls_updates);
    // Outside all branches, only the last lanes of a row can be dead.
    const bool has_gaps = emitter_.get_mask() != emitter_.get_threads().mask;
    const auto packed = [&](llvm::Value* value) {
        return !by_lane ? value : has_gaps ? b.compress(value, emitter_.get_mask()) : b.splat(value);
    };
    llvm::Value* added = b.getInt32(1);
    if (by_lane)
        added = b.CreateZExtOrTrunc(b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, b.lane_bits(emitter_.get_mask())),
                                    b.getInt32Ty());
    offsets = packed(offsets);

    llvm::Value* batch = b.at(emitter_.load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, batches)),
                              array_index * sizeof(UpdateBatch));
    const size_t max_updates = UpdateBatch::slack(array.row_bytes()) / b.width * array.row;
    for (; !updates.empty(); updates = updates.drop_front(std::min(max_updates, updates.size()))) {
        llvm::Value* count = b.CreateLoad(b.getInt32Ty(), batch);
        const auto put = [&](size_t member, int64_t bytes_each, const Values& values) {
            llvm::Value* target = b.CreatePtrAdd(
                b.at(batch, member), b.CreateMul(b.CreateZExt(count, b.getInt64Ty()), b.getInt64(bytes_each)));
            for (llvm::Value* value : values) {
                b.store(value, target);
                target = b.at(target, value->getType()->getPrimitiveSizeInBits() / 8);
            }
        };
        for (auto rest = updates.take_front(max_updates); !rest.empty(); rest = rest.drop_front(array.row)) {
            Values row;
            for (const auto& [component, value] : rest.take_front(array.row)) row.push_back(packed(value));
            put(offsetof(UpdateBatch, offsets), sizeof(int32_t),
                {b.CreateAdd(offsets, llvm::ConstantInt::get(offsets->getType(), rest[0].first))});
            put(offsetof(UpdateBatch, values), array.row_bytes(), by_lane ? interleave(b, row) : row);
            count = b.CreateAdd(count, added);
        }
        b.CreateStore(count, batch);
        b.if_then(
            b.CreateICmpUGE(count, b.getInt32(UpdateBatch::capacity(array.row_bytes()))),
            [&] {
                auto* type = llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty()}, false);
                b.CreateCall(type, emitter_.load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, flush)),
                             {emitter_.get_frame(), b.getInt32(array_index)});
            },
            SimdBuilder::BranchWeight::Unlikely);
    }
}

}  // namespace weft::cpu
