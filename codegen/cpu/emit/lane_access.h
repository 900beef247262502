#pragma once

#include "codegen/cpu/emit/contiguous_access.h"

// Moving composites between lanes and memory with a scalar address for each lane. Adjacent 32-bit fields move together
// as up to 128 bits, and are transposed in registers. No scalar here is a bool.
namespace weft::cpu {

/// Loads `fields` at each of `lane_addresses`. With `allows_overread`, the word after the last field may be read too.
Values load_lanes(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, FieldLayouts fields,
                  bool allows_overread);

/// Stores a vector or a scalar for each field at each of `lane_addresses`. The composites must not overlap.
void store_lanes(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, FieldLayouts fields,
                 llvm::ArrayRef<llvm::Value*> values);

using PartVisitor = llvm::function_ref<void(llvm::Value* address, llvm::Value* part)>;

/// Like `for_each_lane_part` for all lanes, as straight-line code.
void unroll_lane_parts(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> lane_addresses, FieldLayouts fields,
                       llvm::ArrayRef<llvm::Value*> values, PartVisitor visit);

/// Calls `visit` in a loop over the active lanes, lowest first, for each part of the lane's composite. A part is a
/// scalar, or a short vector of adjacent fields. The lane's address is `base` plus `offsets`, which may be null.
void for_each_lane_part(SimdBuilder& b, llvm::Value* base, llvm::Value* offsets, FieldLayouts fields,
                        llvm::ArrayRef<llvm::Value*> values, llvm::Value* mask, PartVisitor visit);

}  // namespace weft::cpu
