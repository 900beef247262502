#pragma once

#include <llvm/ADT/IntEqClasses.h>

#include "ir/autodiff/primal.h"

namespace weft::ir::autodiff {

/// The argument buffers and local arrays that one pointer of a kernel may point to. No pointer points into two classes.
struct AliasClass {
    std::vector<size_t> buffers;
    bool has_gradient = false;
    bool is_local = false;
    /// Reached through a pointer that was made from an integer, which may alias anything.
    bool is_unknown = false;
    bool is_written = false;
    /// See `BufferFacts::is_volatile`.
    bool is_volatile = false;
    /// Its loads, stores and atomics.
    std::vector<const Op*> accesses;
};

/// Unification-based (Steensgaard) points-to analysis, which partitions the memory of a primal into `AliasClass`es.
/// Throws `CompileError` for a write through a pointer of unknown origin.
class AliasClasses {
public:
    AliasClasses(const Primal& primal, llvm::ArrayRef<ArrayArgument> arrays, llvm::ArrayRef<BufferFacts> buffers);

    const AliasClass& get_class(Value pointer) const { return all_[numbers_[pointer.id]]; }
    llvm::ArrayRef<AliasClass> all() const { return all_; }
    /// The classes that `callee` reads when its leading parameters are `arguments`.
    llvm::SmallVector<const AliasClass*> get_classes_read_by(const Function& callee, ValueList arguments) const;
    /// The classes that are read when the results of `op` are recomputed.
    llvm::SmallVector<const AliasClass*> get_classes_reread_by(const Op& op) const;

    /// The shadow of an access whose floats may have gradients.
    std::optional<Shadow> get_gradient_shadow(const Op& access) const;
    /// Whether recomputing `op` after the launch might produce different results.
    bool must_be_saved(const Op& op) const;

private:
    size_t get_node(size_t buffer) const { return primal_.fn.value_count() + buffer; }
    void join_pointers();
    void follow_loaded_pointers();
    void note_effects(const Op& op);
    llvm::SmallVector<size_t> get_inner_classes(const AliasClass& outer) const;

    const Primal& primal_;
    size_t buffer_count_;
    /// The nodes are the values, then the buffers, then one node for unknown memory.
    llvm::IntEqClasses classes_;
    std::vector<const Op*> pointer_loads_;
    std::vector<uint32_t> numbers_;
    std::vector<AliasClass> all_;
};

/// The types and offsets of the scalars that a load, store or atomic accesses.
llvm::SmallVector<ScalarField, 4> get_accessed_fields(const Function& fn, const Op& access);

}  // namespace weft::ir::autodiff
