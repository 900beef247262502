#include "codegen/cpu/emit/gather_scatter.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "codegen/cpu/abi.h"
#include "codegen/cpu/emit/lane_access.h"

namespace weft::cpu {
namespace {

using Vectors = llvm::ArrayRef<llvm::Value*>;

/// The lanes of `vector`, with i32s sign-extended to i64.
Values extract_lanes(SimdBuilder& b, llvm::Value* vector) {
    Values lanes;
    if (!vector->getType()->isIntOrIntVectorTy(32)) {
        for (int lane = 0; lane < b.width; ++lane) lanes.push_back(b.CreateExtractElement(vector, lane));
        return lanes;
    }
    // Moving 64 bits out of a vector costs no more than moving 32. The freeze keeps LLVM from undoing this.
    llvm::Value* pairs = b.CreateBitCast(vector, llvm::FixedVectorType::get(b.getInt64Ty(), b.width / 2));
    for (int n = 0; n < b.width / 2; ++n) {
        llvm::Value* pair = b.CreateFreeze(b.CreateExtractElement(pairs, n));
        lanes.push_back(b.CreateSExt(b.CreateTrunc(pair, b.getInt32Ty()), b.getInt64Ty()));
        lanes.push_back(b.CreateAShr(pair, 32));
    }
    return lanes;
}

/// The bytes from the start of the first field to the end of the last.
int span_of(FieldLayouts fields) { return fields.back().offset + bytes_of(fields.back()) - fields.front().offset; }

/// Lane N gets the word `positions[N]` of the vectors laid end to end.
llvm::Value* look_up(SimdBuilder& b, Vectors table, llvm::Value* positions) {
    if (table.size() == 1) {
        return b.CreateIntrinsic(
            b.width == 16 ? llvm::Intrinsic::x86_avx512_permvar_si_512 : llvm::Intrinsic::x86_avx2_permd,
            {table[0], positions});
    }
    if (table.size() == 2 && b.width == 16)
        return b.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512, {table[0], positions, table[1]});
    const size_t half = table.size() / 2;
    llvm::Value* low = look_up(b, table.take_front(half), positions);
    llvm::Value* high = look_up(b, table.drop_front(half), positions);
    return b.CreateSelect(b.CreateIsNull(b.CreateAnd(positions, half * b.width)), low, high);
}

}  // namespace

llvm::Value* pointers(SimdBuilder& b, Addresses addresses, uint32_t offset) {
    llvm::Value* base = b.at(addresses.base, offset);
    return addresses.offsets ? b.CreatePtrAdd(base, addresses.offsets) : b.splat(base);
}

Values get_readable_addresses(SimdBuilder& b, Addresses addresses, llvm::Value* mask) {
    llvm::Value* varying = addresses.offsets ? addresses.offsets : addresses.base;
    if (addresses.safe_index) {
        varying = addresses.safe_index;
    } else if (addresses.is_base_readable) {
        varying = b.zero_inactive(mask, varying);
    } else {
        varying = b.select(mask, varying, b.splat(b.CreateExtractElement(varying, b.first_lane(mask))));
    }
    Values lanes = extract_lanes(b, varying);
    for (llvm::Value*& lane : lanes) {
        if (addresses.safe_index) lane = b.CreateMul(lane, b.CreateSExt(addresses.stride, b.getInt64Ty()));
        if (addresses.offsets) lane = b.CreatePtrAdd(addresses.base, lane);
    }
    return lanes;
}

Values gather(SimdBuilder& b, Addresses addresses, FieldLayouts fields, llvm::Value* mask, bool by_rows) {
    if ((by_rows && fields.size() >= 3) || !b.processor.has_mask_registers || !llvm::all_of(fields, is_word))
        return load_lanes(b, get_readable_addresses(b, addresses, mask), fields, addresses.allows_overread);
    // Many gathers creep through memory, and gather instructions do not start the prefetcher.
    if (addresses.offsets)
        prefetch_ahead(b, b.CreatePtrAdd(addresses.base, b.CreateExtractElement(addresses.offsets, uint64_t{0})), 4);
    Values values;
    for (const FieldLayout& field : fields) {
        llvm::Type* type = b.vector_type(field.type);
        values.push_back(b.CreateMaskedGather(type, pointers(b, addresses, field.offset), llvm::Align(1), b.to_i1(mask),
                                              llvm::Constant::getNullValue(type)));
    }
    return values;
}

bool can_gather_nearby(const CpuTarget& processor, int width, FieldLayouts fields) {
    const auto is_whole_words = [](const FieldLayout& field) { return is_word(field) && field.offset % 4 == 0; };
    return processor.has_fma && 4 * width == processor.vector_bytes && llvm::all_of(fields, is_whole_words) &&
           std::ranges::is_sorted(fields, {}, &FieldLayout::offset) && span_of(fields) <= 16;
}

Values gather_nearby(SimdBuilder& b, Addresses addresses, FieldLayouts fields, llvm::Value* mask,
                     llvm::function_ref<Values()> far) {
    const int span = span_of(fields), vector_bytes = 4 * b.width, window = (span <= 4 ? 2 : 4) * vector_bytes;
    llvm::Value *base = addresses.base, *offsets = addresses.offsets;
    if (!offsets) {
        offsets = b.CreatePtrToInt(base, b.vector_type(b.getInt64Ty()));
        base = llvm::ConstantPointerNull::get(b.getPtrTy());
    }
    base = b.at(base, fields.front().offset);
    llvm::Type* type = offsets->getType();
    const auto every_lane = [&](int64_t value) { return llvm::ConstantInt::getSigned(type, value); };

    llvm::Value* greatest = llvm::ConstantInt::get(type, llvm::APInt::getSignedMaxValue(type->getScalarSizeInBits()));
    llvm::Value* start = b.CreateIntMinReduce(b.select(mask, offsets, greatest), true);
    // A window that would reach into the next page moves back.
    llvm::Value* in_page =
        b.CreateAnd(b.CreatePtrToInt(b.CreatePtrAdd(base, start), start->getType()), min_page_size - 1);
    start =
        b.CreateSub(start, b.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, in_page,
                                                   llvm::ConstantInt::get(start->getType(), min_page_size - window)));
    offsets = b.CreateSub(offsets, b.splat(start));
    llvm::Value* is_noncontiguous = b.CreateIsNotNull(
        b.CreateAnd(b.CreateOr(offsets, b.CreateAdd(offsets, every_lane(span - 4))), every_lane(~(window - 4))));

    const auto near = [&] {
        llvm::Type* words = b.vector_type(b.getInt32Ty());
        Values table, values;
        for (int at = 0; at < window; at += vector_bytes)
            table.push_back(b.load(words, b.at(b.CreatePtrAdd(base, start), at)));
        llvm::Value* positions = b.CreateLShr(b.CreateTrunc(offsets, words), 2);
        const auto word_at = [&](uint32_t offset) {
            return look_up(b, table,
                           b.CreateAdd(positions, llvm::ConstantInt::get(words, (offset - fields.front().offset) / 4)));
        };
        for (const FieldLayout& field : fields) {
            llvm::Value* value = word_at(field.offset);
            if (bytes_of(field) == 8)
                value = b.CreateShuffleVector(value, word_at(field.offset + 4), llvm::createInterleaveMask(b.width, 2));
            values.push_back(reinterpret(b, value, field.type));
        }
        return values;
    };
    return b.if_else(b.any(b.CreateAnd(mask, b.from_i1(is_noncontiguous))), far, near);
}

void scatter(SimdBuilder& b, Addresses addresses, FieldLayouts fields, Vectors values, llvm::Value* mask) {
    if (b.processor.has_mask_registers && llvm::all_of(fields, is_word) && b.width >= 4 && fields.size() < 3) {
        for (size_t n = 0; n < fields.size(); ++n) {
            b.CreateMaskedScatter(b.splat(values[n]), pointers(b, addresses, fields[n].offset), llvm::Align(1), mask);
        }
        return;
    }
    for_each_lane_part(b, addresses.base, addresses.offsets, fields, values, mask,
                       [&](llvm::Value* address, llvm::Value* part) { b.store(part, address); });
}

}  // namespace weft::cpu
