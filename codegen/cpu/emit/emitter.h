#pragma once

#include "codegen/cpu/emit/atomic_emitter.h"
#include "codegen/cpu/emit/memory_emitter.h"

namespace weft::cpu {

/// Adds the entry point of a lowered kernel, and what it calls, to the module.
void emit_kernel(EmitContext& context, const ir::Function& entry, const ir::Specialization& specialization);

/// In a longer kernel, a value that is computed long before its use would only be spilled.
constexpr size_t max_hoisting_kernel_ops = 400;

/// Emits one function for a vector of threads. Uniform and affine values stay scalar; a mask says which lanes are
/// active, and is never empty where an op touches memory or may fault.
class Emitter {
public:
    /// `frame` points to the `WorkerFrame`. `specialization` describes the parameters, as for `ir::AliasAnalysis`.
    Emitter(EmitContext& context, SimdBuilder& builder, const ir::Function& fn,
            const ir::Specialization& specialization, llvm::Value* frame, llvm::ArrayRef<bool> varying_params = {});

    /// One vector of threads.
    struct Threads {
        llvm::Value* mask;              ///< Null at width 1.
        llvm::Value* position;          ///< Of lane 0, counted from the frame's `start`.
        llvm::BasicBlock* abort_block;  ///< Where to go after a fault, or when told to stop.
        Values coordinates;             ///< Of lane 0, or of every lane if the layout is flat.
        llvm::Value* live = nullptr;    ///< If the vector runs a block, how many threads that has.
    };

    /// Takes the parameters of a kernel's entry from the frame's argument block.
    void load_arguments();
    /// Emits, ahead of `run`, what all threads of a row do alike.
    void start_row(const Threads& threads);
    /// Follows `start_row`. If the kernel starts with a test such as `if tid >= count: return`, returns the coordinate
    /// from which the row's threads do nothing. Otherwise returns null.
    llvm::Value* emit_row_limit();
    /// Emits the body, and returns its yields as vectors.
    Values run(const Threads& threads);
    /// Applies the partial results that `run` keeps in registers from one vector of threads to the next.
    void flush_reductions() { atomics_.flush_reductions(); }

    // The state and the values that `MemoryEmitter` and `AtomicEmitter` work with.
    const Threads& get_threads() const { return threads_; }
    /// The lanes that are active at the insertion point. Null at width 1.
    llvm::Value* get_mask() const { return mask_; }
    int get_loop_depth() const { return loop_depth_; }
    llvm::Value* get_frame() const { return frame_; }
    llvm::Value* load_frame_field(llvm::Type* type, size_t offset);
    bool is_uniform(ir::Value value) const { return lanes_.shape(value).is_uniform(); }
    /// A uniform value, lane 0 of an affine one, or the vector of a varying one.
    llvm::Value* get_emitted_value(ir::Value value);
    llvm::Value* get_vector(ir::Value value);
    /// A scalar if `value` is uniform, and otherwise a vector.
    llvm::Value* get_scalar_or_vector(ir::Value value);
    void define(ir::ValueList values, llvm::ArrayRef<llvm::Value*> emitted);
    /// Like `get_scalar_or_vector` and `define`, in the representation of memory, where a bool is a byte.
    llvm::Value* get_stored_form(ir::Value value);
    void define_loaded(ir::ValueList values, Values loaded);

private:
    // emitter.cpp
    void emit(const ir::Region& region);
    void emit(const ir::Op& op);
    /// `value` as a vector if `requested` is varying, and otherwise as a scalar.
    llvm::Value* get_in_form_of(ir::Value requested, ir::Value value);
    llvm::Value* load_argument(const ir::ScalarField& field);
    void emit_arithmetic_op(const ir::Op& op);
    void emit_print(const ir::Op& op);

    // emit_row_invariants.cpp
    void hoist_from(const ir::Region& region, bool may_fault, bool enters_branches);
    void check_row(const ir::Region& arm);
    /// The indices that were taken out of one arm of a branch, and whether each is out of range.
    struct RowChecks {
        llvm::Value* any_fails = nullptr;
        llvm::SmallVector<std::pair<const ir::Op*, llvm::Value*>> each;
    };

    // emit_checks.cpp
    void emit_bounds_check(const ir::Op& op);
    llvm::Value* wrapped_index(const ir::Op& op, llvm::Value* index, llvm::Value* extent);
    void emit_fault_if(const ir::Op& op, llvm::Value* fails, llvm::Value* index, llvm::Value* extent);
    void poll_for_stop(llvm::Value* iteration, bool every_time, llvm::ArrayRef<llvm::Value*> carried);

    // emit_control.cpp
    void emit_if(const ir::Op& op);
    Values emit_masked_arm(const ir::Region& arm, llvm::Value* mask);
    void emit_loop(const ir::Op& op);
    Values emit_iterations(const ir::Op& op, llvm::Value* entering, llvm::ArrayRef<llvm::Value*> unchanged);
    void emit_call(const ir::Op& op);
    llvm::Function* emit_callee(const ir::Function& callee, llvm::ArrayRef<bool> varying, llvm::FunctionType* type);

    // emit_host_calls.cpp
    void emit_host_call(const ir::Op& op);
    void emit_snippet_call(const ir::Op& op);
    llvm::Constant* emit_import_thunk(const ir::Function& snippet);

    // emit_routines.cpp
    void emit_routine(const ir::Op& op);

    // emit_blocks.cpp
    void emit_block_op(const ir::Op& op);
    /// The position of the thread that lane 0 currently represents.
    llvm::Value* get_thread_position();

    /// A block that records a fault, shared by the checks of one type of index.
    struct FaultExit {
        llvm::BasicBlock* block = nullptr;
        std::array<llvm::PHINode*, 4> inputs{};
    };

    EmitContext& context_;
    SimdBuilder& b;
    const ir::Function& fn_;
    llvm::Value* frame_;
    const FunctionAnalyses analyses_;
    const LaneAnalysis& lanes_ = analyses_.lanes;
    MemoryEmitter memory_{*this, context_, b, analyses_};
    AtomicEmitter atomics_{*this, memory_, context_, b, analyses_};
    std::vector<llvm::Value*> values_;
    llvm::Value* argument_block_ = nullptr;
    /// The parameters that are loaded from `argument_block_` at each use, by id.
    llvm::DenseMap<uint32_t, ir::ScalarField> lazy_arguments_;
    Threads threads_{};
    llvm::Value* mask_ = nullptr;
    int loop_depth_ = 0;
    llvm::AllocaInst* first_lane_ = nullptr;

    llvm::SmallDenseMap<llvm::Type*, FaultExit> fault_exits_;

    llvm::DenseSet<const ir::Op*> done_for_row_;
    llvm::DenseMap<const ir::Region*, RowChecks> row_checks_;
    /// The bools that a row's threads share, as vectors, by id.
    llvm::DenseMap<uint32_t, llvm::Value*> row_masks_;
};

}  // namespace weft::cpu
