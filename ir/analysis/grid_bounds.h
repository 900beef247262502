#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/launch/kernel.h"
#include "ir/launch/size_guard.h"

namespace weft::ir {

/// Bounds-check elimination by versioning. Finds the indices of a kernel's entry that are a thread coordinate, or its
/// neighbor after a test for the edge. The host checks those once for a launch, by comparing the grid with the extent.
/// Per-thread checks would cost more instructions than a stencil's own work.
class GridBoundsAnalysis {
public:
    GridBoundsAnalysis(const Function& entry, GuardPredicate is_satisfied);

    std::vector<SizeGuard> guards;
    llvm::DenseSet<const Op*> in_range;
    llvm::DenseSet<const Op*> never_negative;

private:
    void visit(const Region& region, GuardPredicate is_satisfied);
    void assume(Value condition, bool holds);
    std::optional<SizeGuard> find_guard(const Op& index);

    const Function& entry_;
    llvm::DenseMap<uint32_t, uint32_t> offsets_;
    /// The pairs of values that the enclosing branch conditions prove unequal.
    std::vector<std::pair<Value, Value>> unequal_;
};

}  // namespace weft::ir
