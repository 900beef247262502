#pragma once

#include "codegen/cpu/emit/memory_emitter.h"
#include "codegen/cpu/emit/update_run.h"
#include "codegen/cpu/emit/update_windows.h"

namespace weft::cpu {

/// Emits the atomics of an `Emitter`'s function: deferred to the runtime, reduced in registers, or as locked
/// instructions.
class AtomicEmitter {
public:
    AtomicEmitter(Emitter& emitter, MemoryEmitter& memory, EmitContext& context, SimdBuilder& builder,
                  const FunctionAnalyses& analyses)
        : emitter_(emitter), memory_(memory), context_(context), b(builder), analyses_(analyses) {}

    void emit_atomic(const ir::Op& op);
    /// Applies the partial results that are kept in registers or buffers from one vector of threads to the next.
    void flush_reductions();

private:
    /// The partial results for one address, which all lanes share.
    struct Reduction {
        int array_index;
        llvm::AllocaInst* offset;
        llvm::SmallVector<std::pair<uint32_t, llvm::AllocaInst*>, 4> sums;
    };
    /// The operand of an atomic for each byte offset from its address.
    using Updates = llvm::SmallVector<std::pair<uint32_t, llvm::Value*>, 4>;

    Updates get_update_values(const ir::Op& op);
    llvm::SmallVector<FieldLayout, 4> get_field_layouts(const ir::Op& atomic);
    /// `is_exclusive` says that no other worker accesses the memory meanwhile, so that no instruction must be locked.
    void emit_immediate_update(const ir::Op& op, bool is_exclusive);
    llvm::Value* emit_scalar_atomic(ir::AtomicOp op, ir::Scalar type, llvm::Value* address,
                                    llvm::ArrayRef<llvm::Value*> operands, bool is_exclusive);
    llvm::Value* emit_combined_atomic(const ir::Op& op, size_t component, bool is_exclusive);
    void emit_exclusive_update(const ir::Op& op);
    void emit_row_locked_update(const ir::Op& op, ir::Value row);
    int get_deferred_array_index(const ir::Op& op);
    void emit_deferred_update(const ir::Op& op);
    void emit_colored_update(const ir::Op& op);
    /// Updates `destination`, which is the array of `op` or a copy that this worker owns, by whole vectors if the
    /// lanes' elements are contiguous.
    void emit_vector_update(const ir::Op& op, llvm::Value* destination, llvm::function_ref<Values()> by_lane);
    bool may_overlap_neighbor(const ir::Op& op) const;
    void emit_reduction(const ir::Op& op, int array_index, llvm::Value* offset);
    void flush_reduction(const Reduction& reduction);
    llvm::Value* load_destination(int array_index);
    void append_updates(int array_index, llvm::Value* offsets,
                        llvm::ArrayRef<std::pair<uint32_t, llvm::Value*>> updates);

    Emitter& emitter_;
    MemoryEmitter& memory_;
    EmitContext& context_;
    SimdBuilder& b;
    const FunctionAnalyses& analyses_;
    const ir::Function& fn_ = analyses_.fn;
    const LaneAnalysis& lanes_ = analyses_.lanes;
    const ir::AliasAnalysis& aliases_ = analyses_.aliases;
    std::vector<Reduction> reductions_;
    std::vector<UpdateRun> runs_;
    UpdateWindows windows_{emitter_, b, analyses_};
};

}  // namespace weft::cpu
