// A per-lane cache for loops in which each thread reads along its own row, as in `a[i, j]`. It gathers four words for
// each lane at a time.

#include "codegen/cpu/emit/emitter.h"

namespace weft::cpu {

using enum ir::Opcode;

namespace {

constexpr int words_ahead = 4;
/// No index is within a few elements after this.
constexpr int32_t no_index = INT32_MIN;

}  // namespace

void MemoryEmitter::create_row_cache(const ir::Op& element) {
    const ir::UnderlyingObject object = aliases_.get_object(element.result());
    if (b.width < words_ahead || !context_.schedule.is_short || emitter_.is_uniform(element.result()) || !object ||
        !aliases_.get_parameter_index(object) || !aliases_.is_read_only(aliases_.get_alias_set(object))) {
        return;
    }
    const auto array =
        std::ranges::find(analyses_.arrays, *aliases_.get_parameter_index(object), &ir::ArrayArgument::first_scalar);
    if (array == analyses_.arrays.end() || array->type.array_kind() != ir::ArrayKind::Plain) return;
    // It is the start of a row if it is reached by one step along each axis but the last.
    const int rank = array->type.rank();
    const ir::ValueList parts = ir::ValueList(fn_.body.params).drop_front(array->first_scalar);
    ir::Value address = element.result();
    for (int axis = rank - 2; axis >= 0; --axis) {
        const ir::Op* step = fn_.defined_by(address, ElementPtr);
        if (!step || step->operands[2] != parts[1 + rank + axis]) return;
        address = step->operands[0];
    }
    if (address != object.base ||
        !(aliases_.get_specialization().fact(array->first_scalar + 2 * rank) & ir::Specialization::default_layout))
        return;
    const LaneRowCache rows{emitter_.get_mask(),
                            emitter_.get_loop_depth(),
                            emitter_.get_emitted_value(parts[rank]),
                            static_cast<int>(array->type.element().size()),
                            b.variable(b.getInt32Ty()),
                            b.variable(llvm::ArrayType::get(b.vector_type(b.getFloatTy()), words_ahead))};
    b.CreateStore(b.getInt32(no_index), rows.first);
    row_caches_[element.result().id] = rows;
}

llvm::Value* MemoryEmitter::load_from_row_cache(const ir::Op& load, FieldLayout field,
                                                llvm::function_ref<Values()> emit_default) {
    const ir::Op* step = fn_.defined_by(load.operands[0], ElementPtr);
    const auto found = step ? row_caches_.find(step->operands[0].id) : row_caches_.end();
    if (found == row_caches_.end()) return nullptr;
    const LaneRowCache rows = found->second;
    const int size = bytes_of(field), count = 4 * words_ahead / size;
    const bool is_next_element =
        size == rows.element_size && fn_.constant(step->operands[2]) == ir::Constant::of_int(ir::Scalar::I32, size);
    if (size > 4 || !is_next_element || !emitter_.is_uniform(step->operands[1]) || rows.mask != emitter_.get_mask() ||
        rows.loop_depth == emitter_.get_loop_depth())
        return nullptr;

    llvm::Type *i32 = b.getInt32Ty(), *floats = b.vector_type(b.getFloatTy());
    llvm::Value* index = emitter_.get_emitted_value(step->operands[1]);
    const auto distance = [&] { return b.CreateSub(index, b.CreateLoad(i32, rows.first)); };
    const auto refill = [&] {
        llvm::Value* first =
            b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, index, b.CreateSub(rows.length, b.getInt32(count)));
        b.CreateStore(first, rows.first);
        Addresses lane_addresses = get_addresses(step->operands[0]);
        lane_addresses.base = b.CreateGEP(field.type, lane_addresses.base, first);
        llvm::SmallVector<FieldLayout, words_ahead> fields;
        for (uint32_t n = 0; n < words_ahead; ++n) fields.push_back({b.getFloatTy(), 4 * n});
        for (const auto [n, word] : llvm::enumerate(gather(b, lane_addresses, fields, emitter_.get_mask(), true)))
            b.CreateStore(word, b.CreateConstGEP1_32(floats, rows.words, n));
    };
    const auto ahead = [&] {
        b.if_then(b.CreateICmpUGE(distance(), b.getInt32(count)), refill);
        llvm::Value* bytes = b.CreateMul(distance(), b.getInt32(size));
        llvm::Value* word = b.CreateLoad(floats, b.CreateGEP(floats, rows.words, b.CreateLShr(bytes, 2)));
        if (size == 4) return Values{reinterpret(b, word, field.type)};
        word = b.CreateLShr(reinterpret(b, word, i32), b.splat(b.CreateShl(b.CreateAnd(bytes, 3), 3)));
        return Values{b.CreateTrunc(word, b.vector_type(field.type))};
    };
    return b.if_else(b.CreateICmpSGE(rows.length, b.getInt32(count)), ahead, emit_default,
                     SimdBuilder::BranchWeight::Likely)[0];
}

}  // namespace weft::cpu
