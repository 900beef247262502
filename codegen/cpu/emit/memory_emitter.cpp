#include "codegen/cpu/emit/memory_emitter.h"

#include "codegen/cpu/emit/emitter.h"
#include "codegen/cpu/emit/lane_access.h"
#include "ir/core/op_views.h"

namespace weft::cpu {

using enum ir::Opcode;

namespace {

/// A run-time bool: whether the composites of all lanes, `stride` bytes apart from `first`, lie in one page.
llvm::Value* is_within_page(SimdBuilder& b, llvm::Value* first, FieldLayouts fields, int stride) {
    const int byte_count = stride * b.width + std::ranges::max(fields, {}, &FieldLayout::offset).offset;
    llvm::Value* page_offset = b.CreateAnd(b.CreatePtrToInt(first, b.getInt32Ty()), min_page_size - 1);
    return b.CreateICmpSLE(page_offset, b.getInt32(min_page_size - byte_count));
}

}  // namespace

llvm::Value* MemoryEmitter::emit_byte_offset(const ir::Op& step, llvm::Value* index, llvm::Value* stride,
                                             unsigned bits) {
    llvm::Type* type = index->getType()->getWithNewBitWidth(bits);
    stride = b.CreateSExt(stride, type);
    if (lanes_.is_interleaved(step.result())) stride = b.CreateMul(stride, llvm::ConstantInt::get(type, b.width));
    return b.CreateMul(b.CreateSExt(index, type), stride);
}

void MemoryEmitter::emit_element_ptr(const ir::Op& op) {
    if (lanes_.shape(op.result()).kind != LaneShape::Varying) emitter_.define(op.results, emit_first_address(op));
    create_row_cache(op);
}

/// Of lane 0. In the flat layout, an address may be affine though the steps towards it are not.
llvm::Value* MemoryEmitter::emit_first_address(const ir::Op& step) {
    const bool is_held = lanes_.shape(step.operands[0]).kind != LaneShape::Varying;
    llvm::Value* base =
        is_held ? emitter_.get_emitted_value(step.operands[0]) : emit_first_address(*fn_.definition(step.operands[0]));
    llvm::Value* index = emitter_.get_emitted_value(step.operands[1]);
    if (index->getType()->isVectorTy()) index = b.CreateExtractElement(index, uint64_t{0});
    return b.CreatePtrAdd(base, emit_byte_offset(step, index, emitter_.get_emitted_value(step.operands[2]), 64));
}

void MemoryEmitter::emit_alloca(const ir::Op& op) {
    const size_t bytes = static_cast<size_t>(local_stride(op)) * b.width;
    llvm::Value* first =
        b.at(emitter_.load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, scratch)), context_.layout.scratch_bytes);
    context_.layout.scratch_bytes += llvm::alignTo(bytes, 64);
    const bool is_zeroed = !op.has(ir::OpFlag::Uninitialized);
    if (!emitter_.get_mask() || lanes_.is_interleaved(op.result())) {
        if (is_zeroed) b.CreateMemSet(first, b.getInt8(0), bytes, llvm::Align(8));
        return emitter_.define(op.results, first);
    }
    // A lane that has left a loop may still hold what this op gave it earlier.
    llvm::Value* each = b.CreatePtrAdd(first, b.ramp(b.getInt32Ty(), local_stride(op)));
    const auto clear = [&](llvm::Value* address, size_t size) {
        b.CreateMemSet(address, b.getInt8(0), size, llvm::Align(8));
        return Values{};
    };
    if (is_zeroed)
        b.if_else(
            b.all(emitter_.get_mask()), [&] { return clear(first, bytes); },
            [&] {
                return b.for_each_lane(emitter_.get_mask(), each, [&](llvm::ArrayRef<llvm::Value*> lane) {
                    return clear(lane[0], local_stride(op));
                });
            });
    emitter_.define(op.results, lanes_.shape(op.result()).kind == LaneShape::Varying ? each : first);
}

Addresses MemoryEmitter::get_addresses(ir::Value pointer) {
    const LaneShape shape = lanes_.shape(pointer);
    const ir::Op* step = fn_.defined_by(pointer, ElementPtr);
    if (shape.kind == LaneShape::Affine && !shape.may_wrap)
        return {emitter_.get_emitted_value(pointer), b.ramp(b.getInt32Ty(), shape.stride)};
    if (shape.is_uniform() || !step) return {emitter_.get_emitted_value(pointer)};

    Addresses result = get_addresses(step->operands[0]);
    const ir::Value index = step->operands[1], stride = step->operands[2];
    if (emitter_.is_uniform(index) && emitter_.is_uniform(stride)) {
        result.base = b.CreatePtrAdd(result.base, emit_byte_offset(*step, emitter_.get_emitted_value(index),
                                                                   emitter_.get_emitted_value(stride), 64));
        return result;
    }
    // Gathers take twice as many 32-bit offsets as 64-bit ones.
    const ir::UnderlyingObject object = aliases_.get_object(pointer);
    const bool has_32bit_offsets =
        aliases_.get_facts(pointer) & ir::Specialization::has_32bit_offsets || (object && fn_.definition(object.base));
    llvm::Value* offsets =
        emit_byte_offset(*step, emitter_.get_vector(index), emitter_.get_vector(stride), has_32bit_offsets ? 32 : 64);
    if (result.base->getType()->isVectorTy()) return {b.CreatePtrAdd(result.base, offsets)};
    if (!result.offsets) {
        result = {result.base, offsets, has_32bit_offsets || object.space == ir::AddressSpace::ObjectData};
        // A scalar multiplication for each lane would cost more than it saves.
        const std::optional<ir::Constant> scale = fn_.constant(stride);
        if (result.is_base_readable && scale && !lanes_.is_interleaved(pointer) &&
            (!has_32bit_offsets || llvm::is_contained({1, 2, 4, 8, 12}, scale->as_int()))) {
            result.safe_index =
                b.zero_inactive(check_masks_.lookup_or(index.id, emitter_.get_mask()), emitter_.get_vector(index));
            result.stride = b.constant(*scale);
        }
        return result;
    }
    result.safe_index = nullptr;
    result.offsets = b.CreateAdd(b.CreateSExt(result.offsets, offsets->getType()), offsets);
    return result;
}

llvm::Value* MemoryEmitter::is_linear(ir::Value value) {
    if (!lanes_.shape(value).may_wrap) return b.getTrue();
    const ir::Op* step = fn_.defined_by(value, ElementPtr);
    if (!step) return linear_.lookup(value.id);
    llvm::Value *base = is_linear(step->operands[0]), *index = is_linear(step->operands[1]);
    return base == b.getTrue() ? index : index == b.getTrue() ? base : b.CreateAnd(base, index);
}

void MemoryEmitter::prefetch(ir::Value address) {
    if (fn_.definition(aliases_.get_object(address).base)) return;  // A tile or a local is in the cache already.
    // A block's next vector may be in another row, and its unmasked accesses start the hardware prefetcher.
    if (context_.schedule.layout == LaneLayout::Block && count_leading_lanes(emitter_.get_mask()) > 0) return;
    const ir::Op* step = fn_.defined_by(address, ElementPtr);
    const ir::Value row = step && emitter_.is_uniform(step->operands[0]) && fn_.definition(step->operands[0])
                              ? step->operands[0]
                              : address;
    if (prefetched_.insert(row.id).second)
        prefetch_ahead(b, emitter_.get_emitted_value(address), lanes_.shape(address).stride);
}

void MemoryEmitter::emit_access(const ir::Op& op) {
    const ir::ValueList moved = ir::AccessOp{op}.get_values();
    llvm::SmallVector<FieldLayout, 4> fields;
    Values stored;
    for (size_t n = 0; n < moved.size(); ++n) {
        fields.push_back({b.stored_type(fn_.type(moved[n])), op.offsets[n]});
        if (op.code != Load) stored.push_back(emitter_.get_stored_form(moved[n]));
    }
    if (!lanes_.is_interleaved(op.operands[0]))
        return emitter_.define_loaded(op.results, emit_transfer(op, fields, stored));

    // Each scalar of a composite is a vector away from the next.
    Values loaded;
    for (size_t n = 0; n < fields.size(); ++n) {
        const FieldLayout field{fields[n].type, fields[n].offset * b.width};
        ir::Op part{.code = op.code, .operands = {op.operands[0]}, .offsets = {field.offset}};
        (op.code == Load ? part.results : part.operands).push_back(moved[n]);
        loaded.append(emit_transfer(part, field, op.code == Load ? Values{} : Values{stored[n]}));
    }
    emitter_.define_loaded(op.results, loaded);
}

Values MemoryEmitter::emit_if_contiguous(const ir::Op& access, FieldLayouts fields, ContiguousAccess contiguous,
                                         llvm::function_ref<Values()> otherwise) {
    const LaneShape speculated = lanes_.get_speculated_shape(access.operands[0]);
    if (get_access_pattern(fn_, access, speculated) != AccessPattern::Contiguous) return otherwise();
    const Addresses lane_addresses = get_addresses(access.operands[0]);
    if (!lane_addresses.offsets) return otherwise();
    // Lane 0 may be dead, or at an end of the array. The test then merely fails.
    llvm::Value* first = b.CreateExtractElement(b.CreateFreeze(lane_addresses.offsets), uint64_t{0});
    llvm::Value* is_noncontiguous = b.from_i1(b.CreateICmpNE(
        lane_addresses.offsets, b.CreateAdd(b.splat(first), b.ramp(first->getType(), speculated.stride))));
    const bool is_maskable = can_mask(b.processor, fields);
    llvm::Value* fails =
        b.any(is_maskable ? b.CreateAnd(emitter_.get_mask(), is_noncontiguous)
                          : b.CreateSelect(b.to_i1(emitter_.get_mask()), is_noncontiguous, b.splat(b.getTrue())));
    const auto emit_contiguous = [&] {
        return contiguous(b.CreatePtrAdd(lane_addresses.base, first), speculated.stride,
                          is_maskable ? emitter_.get_mask() : b.splat(b.getTrue()));
    };
    return b.if_else(fails, otherwise, emit_contiguous, SimdBuilder::BranchWeight::Unlikely);
}

bool MemoryEmitter::allows_overread(ir::Value address) const {
    const ir::UnderlyingObject object = aliases_.get_object(address);
    const std::optional<size_t> index = object ? aliases_.get_parameter_index(object) : std::nullopt;
    if (!index || !aliases_.get_specialization().allows_overread) return false;
    const auto array = std::ranges::find(analyses_.arrays, *index, &ir::ArrayArgument::first_scalar);
    return array != analyses_.arrays.end() && !is_fabric(array->type.array_kind()) &&
           array->type.element().size() >= min_overread_element_bytes;
}

Values MemoryEmitter::emit_transfer(const ir::Op& op, FieldLayouts fields, llvm::ArrayRef<llvm::Value*> stored) {
    const ir::Value address = op.operands[0];
    const LaneShape shape = lanes_.shape(address);
    const AccessPattern pattern = get_access_pattern(fn_, op, shape);
    const bool by_rows =
        !b.processor.has_mask_registers || (pattern == AccessPattern::Gather && context_.schedule.is_short);
    const auto scattered = [&] {
        Addresses addresses = get_addresses(address);
        addresses.allows_overread = allows_overread(address);
        if (op.code == Load) return gather(b, addresses, fields, emitter_.get_mask(), by_rows);
        scatter(b, addresses, fields, stored, emitter_.get_mask());
        return Values{};
    };
    const auto contiguous = [&](llvm::Value* first, int stride, llvm::Value* mask) {
        if (op.code == Load) return load_contiguous(b, first, stride, fields, mask);
        store_contiguous(b, first, stride, fields, stored, mask);
        return Values{};
    };
    if (pattern == AccessPattern::Gather) {
        if (llvm::Value* ahead =
                op.code == Load && fields.size() == 1 ? load_from_row_cache(op, fields[0], scattered) : nullptr)
            return {ahead};
        // Lanes that span a few short rows mostly index a short table, or those rows.
        const bool may_be_near = context_.schedule.layout == LaneLayout::Flat && op.code == Load &&
                                 can_gather_nearby(b.processor, b.width, fields);
        if (may_be_near) return gather_nearby(b, get_addresses(address), fields, emitter_.get_mask(), scattered);
        const auto emit_contiguous = [&](llvm::Value* first, int stride, llvm::Value* mask) {
            prefetch_ahead(b, first, stride);
            return contiguous(first, stride, mask);
        };
        return emit_if_contiguous(op, fields, emit_contiguous, scattered);
    }
    if (pattern == AccessPattern::Contiguous) {
        constexpr auto likely = SimdBuilder::BranchWeight::Likely;
        const bool is_maskable = can_mask(b.processor, fields);
        const auto masked = [&] {
            return contiguous(emitter_.get_emitted_value(address), shape.stride, emitter_.get_mask());
        };
        // No other worker sees a tile, so the inactive lanes may store what is there already.
        const bool blends = op.code == Store && !b.processor.has_mask_registers && fields.size() == 1 &&
                            count_leading_lanes(emitter_.get_mask()) == 0 && shape.stride == bytes_of(fields[0]) &&
                            aliases_.get_object(address).space == ir::AddressSpace::Shared &&
                            aliases_.get_object(address);
        const auto blended = [&] {
            llvm::Value* first = b.at(emitter_.get_emitted_value(address), fields[0].offset);
            llvm::Value* old = b.load(b.vector_type(fields[0].type), first);
            store_unmasked(b, b.select(emitter_.get_mask(), b.splat(stored[0]), old), first);
            return Values{};
        };
        // Without mask registers, masked stores are slow and so is spreading a mask over a composite.
        const bool prefers_masks =
            b.processor.has_mask_registers || (is_maskable && op.code == Load && shape.stride <= 8);
        const auto full = [&] {
            return contiguous(emitter_.get_emitted_value(address), shape.stride, b.splat(b.getTrue()));
        };
        // Every lane has the same element of an interleaved local.
        if (lanes_.is_interleaved(address) && !b.processor.has_mask_registers)
            return op.code == Load ? full() : blended();
        const auto partial = [&] {
            if (blends) return b.if_else(is_linear(address), blended, scattered, likely);
            if (is_maskable) return b.if_else(is_linear(address), masked, scattered, likely);
            if (op.code == Store) return scattered();
            // The page of an active lane is readable.
            llvm::Value* is_readable = is_within_page(b, emitter_.get_emitted_value(address), fields, shape.stride);
            return b.if_else(b.CreateAnd(is_readable, is_linear(address)), full, scattered, likely);
        };
        const auto is_full = [&] { return b.CreateAnd(b.all(emitter_.get_mask()), is_linear(address)); };
        const auto by_lanes = [&] {
            Values lanes;
            for (int lane = 0; lane < b.width; ++lane)
                lanes.push_back(b.at(emitter_.get_emitted_value(address), int64_t{lane} * shape.stride));
            if (op.code == Load) return load_lanes(b, lanes, fields, allows_overread(address));
            store_lanes(b, lanes, fields, stored);
            return Values{};
        };
        const auto cached = [&] {
            // The gaps between fields would need masked stores, which are slow without mask registers.
            const bool writes_around_gaps =
                !b.processor.has_mask_registers && !can_stream(fields, shape.stride) && !aliases_.is_read_only(address);
            if ((moves_by_lanes(b.processor, shape.stride) && bytes_of(fields[0]) <= 4) || writes_around_gaps)
                return b.if_else(is_full(), by_lanes, scattered, likely);
            prefetch(address);
            return prefers_masks ? partial() : b.if_else(is_full(), full, partial, likely);
        };
        if (!context_.schedule.nontemporal_stores.contains(&op) || !can_stream(fields, shape.stride)) return cached();
        const auto nontemporal = [&] {
            stream_contiguous(b, emitter_.get_emitted_value(address), shape.stride, fields, stored);
            return Values{};
        };
        llvm::Value* misalignment = b.CreateAnd(
            b.CreatePtrToInt(b.at(emitter_.get_emitted_value(address), *llvm::min_element(op.offsets)), b.getInt32Ty()),
            b.processor.vector_bytes - 1);
        return b.if_else(b.CreateAnd(is_full(), b.CreateIsNull(misalignment)), nontemporal, cached, likely);
    }

    Values loaded;
    for (size_t n = 0; n < fields.size(); ++n) {
        llvm::Value* lane_addresses = b.at(emitter_.get_emitted_value(address), fields[n].offset);
        if (op.code == Load) {
            loaded.push_back(b.load(fields[n].type, lane_addresses));
        } else {
            // Of threads that store to one address, the last wins.
            b.store(stored[n]->getType()->isVectorTy()
                        ? b.CreateExtractElement(stored[n], b.last_lane(emitter_.get_mask()))
                        : stored[n],
                    lane_addresses);
        }
    }
    return loaded;
}

}  // namespace weft::cpu
