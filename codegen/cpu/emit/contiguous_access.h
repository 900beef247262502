#pragma once

#include "codegen/cpu/emit/simd_builder.h"

// Moving the scalars of evenly spaced composites between memory and lanes. An inactive lane's memory is never touched.
// Masks are never empty, and no scalar here is a bool.
namespace weft::cpu {

/// One scalar of a composite.
struct FieldLayout {
    llvm::Type* type;
    uint32_t offset;
};
using FieldLayouts = llvm::ArrayRef<FieldLayout>;

inline int bytes_of(const FieldLayout& slot) {
    return slot.type->isPointerTy() ? 8 : slot.type->getPrimitiveSizeInBits() / 8;
}
inline bool is_word(const FieldLayout& slot) { return bytes_of(slot) >= 4; }

/// A vector's bits as a vector of `element`, which has the same size.
llvm::Value* reinterpret(SimdBuilder& b, llvm::Value* vector, llvm::Type* element);

/// From a vector for each column of a table to vectors that hold it row after row.
Values interleave(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> columns);

/// Returns N if `mask` is a constant in which just the first N lanes are active, and otherwise 0.
int count_leading_lanes(llvm::Value* mask);
/// Stores a whole vector, with an instruction that takes no mask.
void store_unmasked(SimdBuilder& b, llvm::Value* vector, llvm::Value* address);

/// Whether `load_contiguous` and `store_contiguous` support a partial mask for these fields.
bool can_mask(const CpuTarget& processor, FieldLayouts fields);
/// Loads composites that are `stride` bytes apart, lane 0 at `first`, as whole vectors that are then deinterleaved.
Values load_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields, llvm::Value* mask);
void store_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields,
                      llvm::ArrayRef<llvm::Value*> values, llvm::Value* mask);
/// Replaces each field of such composites by `combine` of its value and the index of the field.
void update_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts fields, llvm::Value* mask,
                       llvm::function_ref<llvm::Value*(llvm::Value*, size_t)> combine);
/// Prefetches the data of later vectors of threads. Masked accesses do not trigger the hardware prefetcher on Zen,
/// which makes a streaming kernel three times slower.
void prefetch_ahead(SimdBuilder& b, llvm::Value* first, int stride);

/// Whether the fields are of one size and leave no gaps.
bool can_stream(FieldLayouts slots, int stride);
/// Stores all lanes with non-temporal stores. The first field of lane 0 must be aligned to the register size.
void stream_contiguous(SimdBuilder& b, llvm::Value* first, int stride, FieldLayouts slots,
                       llvm::ArrayRef<llvm::Value*> values);

}  // namespace weft::cpu
