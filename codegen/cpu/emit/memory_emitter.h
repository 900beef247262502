#pragma once

#include <llvm/ADT/DenseSet.h>

#include "codegen/cpu/emit/emit_context.h"
#include "codegen/cpu/emit/gather_scatter.h"

namespace weft::cpu {

class Emitter;

/// Emits the addresses, loads and stores of an `Emitter`'s function, as scalar, contiguous or gather accesses.
class MemoryEmitter {
public:
    MemoryEmitter(Emitter& emitter, EmitContext& context, SimdBuilder& builder, const FunctionAnalyses& analyses)
        : emitter_(emitter), context_(context), b(builder), analyses_(analyses) {}

    void emit_element_ptr(const ir::Op& op);
    void emit_alloca(const ir::Op& op);
    /// Emits a `Load` or a `Store`.
    void emit_access(const ir::Op& op);
    /// Loads `fields` at the address of `op`, or stores `stored` to them if it is a `Store`.
    Values emit_transfer(const ir::Op& op, FieldLayouts fields, llvm::ArrayRef<llvm::Value*> stored);

    using ContiguousAccess = llvm::function_ref<Values(llvm::Value* first, int stride, llvm::Value* mask)>;
    /// If `access` is speculated to be contiguous, emits a run-time test that selects `contiguous` or `otherwise`.
    /// For any other access, emits only `otherwise`.
    Values emit_if_contiguous(const ir::Op& access, FieldLayouts fields, ContiguousAccess contiguous,
                              llvm::function_ref<Values()> otherwise);

    Addresses get_addresses(ir::Value pointer);
    /// A run-time bool: whether `value`, an affine index or address that may wrap, is affine in this vector.
    llvm::Value* is_linear(ir::Value value);
    /// Records the result of `is_linear` for a checked `index`.
    void set_linear(ir::Value index, llvm::Value* condition) { linear_[index.id] = condition; }
    /// Records that `index` is in range in the lanes of `mask`.
    void set_checked(ir::Value index, llvm::Value* mask) { check_masks_[index.id] = mask; }

private:
    /// A few adjacent elements of each lane's own row of an array.
    struct LaneRowCache {
        llvm::Value* mask;    ///< The lanes that have a row.
        int loop_depth;       ///< The depth at which the row's address is defined.
        llvm::Value* length;  ///< In elements.
        int element_size;
        llvm::AllocaInst* first;  ///< The index of the first element that is in `words`.
        llvm::AllocaInst* words;
    };

    llvm::Value* emit_byte_offset(const ir::Op& step, llvm::Value* index, llvm::Value* stride, unsigned bits);
    llvm::Value* emit_first_address(const ir::Op& step);
    void prefetch(ir::Value address);
    bool allows_overread(ir::Value address) const;
    void create_row_cache(const ir::Op& element);
    /// Returns null unless `load` reads along cached rows. `emit_default` emits the uncached load.
    llvm::Value* load_from_row_cache(const ir::Op& load, FieldLayout field, llvm::function_ref<Values()> emit_default);

    Emitter& emitter_;
    EmitContext& context_;
    SimdBuilder& b;
    const FunctionAnalyses& analyses_;
    const ir::Function& fn_ = analyses_.fn;
    const LaneAnalysis& lanes_ = analyses_.lanes;
    const ir::AliasAnalysis& aliases_ = analyses_.aliases;
    llvm::DenseMap<uint32_t, llvm::Value*> linear_, check_masks_;
    /// By the id of the rows' address.
    llvm::DenseMap<uint32_t, LaneRowCache> row_caches_;
    /// The rows of arrays that have been prefetched, by the id of their address.
    llvm::DenseSet<uint32_t> prefetched_;
};

}  // namespace weft::cpu
