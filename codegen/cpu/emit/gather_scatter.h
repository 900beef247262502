#pragma once

#include "codegen/cpu/emit/contiguous_access.h"

// Moving the scalars of a composite between lanes and memory, when each lane has an address of its own.
// Masks are never empty, and no scalar here is a bool.
namespace weft::cpu {

/// An address for each lane: a scalar base plus a vector of byte offsets, or a vector of pointers and no offsets.
struct Addresses {
    llvm::Value* base;
    llvm::Value* offsets = nullptr;
    /// Whether a lane whose offset is zero would address an element too.
    bool is_base_readable = false;
    /// Whether the word after each element is readable.
    bool allows_overread = false;
    /// If set, `offsets` is this vector of i32 times the scalar `stride` in the active lanes, and every lane's index
    /// addresses an element. Arrays that share an index then share its extraction from the vector.
    llvm::Value* safe_index = nullptr;
    llvm::Value* stride = nullptr;
};

/// A vector of pointers.
llvm::Value* pointers(SimdBuilder& b, Addresses addresses, uint32_t offset = 0);

/// A scalar address for each lane. That of a lane outside `mask` is readable too, so that no load needs a branch.
Values get_readable_addresses(SimdBuilder& b, Addresses addresses, llvm::Value* mask);

/// `by_rows` prefers a load for each lane to gather instructions, which is faster for composites but longer.
Values gather(SimdBuilder& b, Addresses addresses, FieldLayouts slots, llvm::Value* mask, bool by_rows);
/// Whether the target has the instructions for `gather_nearby`, and it could be faster than `gather`.
bool can_gather_nearby(const CpuTarget& processor, int width, FieldLayouts slots);
/// If the active lanes' composites all lie within a few vectors of memory, loads those vectors and shuffles them.
/// Otherwise runs `far`. What lies between the composites is read too, but never from another page.
Values gather_nearby(SimdBuilder& b, Addresses addresses, FieldLayouts slots, llvm::Value* mask,
                     llvm::function_ref<Values()> far);

/// Where lanes collide, the highest wins.
void scatter(SimdBuilder& b, Addresses addresses, FieldLayouts slots, llvm::ArrayRef<llvm::Value*> values,
             llvm::Value* mask);

}  // namespace weft::cpu
