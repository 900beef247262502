#pragma once

#include "codegen/cuda/plan.h"
#include "codegen/cuda/translation_unit.h"
#include "ir/analysis/spin_loops.h"

namespace weft::cuda {

/// Writes the ops of one lowered function as statements. They see `range`, `thread` and the function's parameters;
/// in a kernel's entry, also the variables named below.
class FunctionWriter {
public:
    /// Only an entry has a plan.
    FunctionWriter(TranslationUnit& unit, SourceWriter& text, const ir::Function& fn, const ir::AliasAnalysis& memory,
                   const KernelPlan* plan = nullptr);

    static std::string coordinate_name(int axis);
    static std::string get_reduction_name(size_t reduction);
    /// The address and the values that an accumulating atomic has accumulated.
    static std::string target_name(const ir::Op& atomic);
    static std::string get_accumulator_name(const ir::Op& atomic);

    std::string name(ir::Value value) const;
    bool is_used(ir::Value value) const { return uses_[value.id] > 0; }

    /// Returns the expressions of the results.
    std::vector<std::string> write_body();
    /// Returns the call that applies `values` of the deferred atomic `op` at `address`.
    std::string call_deferred_atomic(const ir::Op& op, const std::string& address, const std::string& values);

private:
    /// An address as a pointer and a variable that holds a distance from it.
    struct Offset {
        std::string base, bytes;
    };

    std::string value(ir::Value value) const;
    std::vector<std::string> values(ir::ValueList list) const;
    void define(ir::Value result, std::string_view expression);
    void define_pure(ir::Value result, std::string expression);
    void assign(ir::ValueList variables, ir::ValueList values);
    void find_single_uses(const ir::Region& region);

    void write(const ir::Region& region);
    void write(const ir::Op& op);
    void write_element(const ir::Op& op);
    void write_index(const ir::Op& op);
    void write_access(const ir::Op& op);
    void write_atomic(const ir::Op& op);
    void write_shuffle(const ir::Op& op);
    void write_warp_matmul(const ir::Op& op);
    void write_matrix_load(const ir::Op& op);
    void write_print(const ir::Op& op);
    void write_routine(const ir::Op& op);
    void write_call(const ir::Op& op);
    void write_if(const ir::Op& op);
    void write_loop(const ir::Op& op);

    /// How many parts of an access, from `first`, one instruction can move.
    size_t run_length(const ir::Op& op, ir::ValueList parts, size_t first, uint32_t alignment) const;

    TranslationUnit& unit_;
    SourceWriter& text_;
    const ir::Function& fn_;
    const ir::AliasAnalysis& memory_;
    const KernelPlan* plan_;
    const ir::DivisibilityAnalysis divisibility_;
    ir::SpinLoopInfo spin_loops_;
    std::vector<uint32_t> uses_;
    /// By id: whether a value's one use is in the region that defines it, and the source gave it no name.
    std::vector<bool> is_used_nearby_;
    /// By id: the expression of a value that got no variable.
    std::vector<std::string> expressions_;
    llvm::DenseMap<uint32_t, Offset> offsets_;
};

/// The definition of an inline function that is all arithmetic, with one result.
std::string write_formula(TranslationUnit& unit, const ir::Function& fn, std::string_view name);

}  // namespace weft::cuda
