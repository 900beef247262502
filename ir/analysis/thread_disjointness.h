#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseMap.h>

#include <array>

#include "ir/analysis/alias.h"
#include "ir/analysis/ranges.h"

namespace weft::ir {

/// One memory access that `AliasAnalysis::for_each_access` reports.
struct Access {
    const Op* op;
    UnderlyingObject object;
    bool writes;
};

struct ArrayUse {
    bool is_accessed = false;
    bool is_written = false;
    /// Whether each access indexes the array's first axis by the thread's first coordinate.
    bool is_row_local = true;
};

/// Dependence analysis across threads: proves that the threads of a launch access disjoint elements. Needs a kernel's
/// entry after `simplify_with_ranges`.
class ThreadDisjointnessAnalysis {
public:
    ThreadDisjointnessAnalysis(const Function& fn, const Specialization& specialization, const AliasAnalysis& aliases);

    /// The function's accesses that may be to `alias_set`: its own first, and then those to unknown memory.
    std::vector<Access> get_accesses(AliasAnalysis::AliasSet alias_set) const;
    /// Whether no other thread accesses the bytes that `access`, a load, store or atomic, does. Other threads may
    /// access other fields of the same element.
    bool is_thread_private(const Op& access) const;
    /// Whether all `accesses` are to one array argument, and no two threads access the same element of it.
    bool is_thread_private(llvm::ArrayRef<Access> accesses) const;
    /// If all `accesses` are to one array argument, and index one of its axes by the grid's first coordinate plus a
    /// constant, the distance between the minimum and the maximum of those constants and zero.
    std::optional<int64_t> get_stencil_radius(llvm::ArrayRef<Access> accesses) const;
    /// For each of `get_array_arguments`, how the function uses it. Nothing if it may access other global memory.
    std::optional<std::vector<ArrayUse>> summarize_array_uses() const;

private:
    /// The index of an address along one axis of its array. `index` is empty if no single value determines it.
    struct Step {
        Value index;
        bool may_wrap = false;
    };
    using Steps = std::array<Step, max_rank>;
    /// For each axis of the grid, the array axis that it partitions, and the value that identifies a thread's
    /// partition.
    using Ownership = std::array<std::pair<int, Value>, max_rank>;

    std::optional<std::pair<int, int64_t>> find_shifted_axis(Value index) const;
    std::optional<std::pair<int, Value>> find_partition(Step step) const;
    std::optional<std::pair<int, bool>> find_array_axis(Value stride, const ArrayArgument& array) const;
    bool stays_below(ValueList terms, Value limit) const;
    std::optional<std::vector<Steps>> decompose_address(llvm::ArrayRef<Access> accesses) const;
    std::optional<Steps> decompose_address(Value address, const ArrayArgument& array) const;
    std::optional<Range> get_offsets_in_element(const Op& step, const ArrayArgument& array) const;
    llvm::BitVector get_accessed_bytes(const Access& access, const ArrayArgument& array) const;
    bool is_row_local(const Access& access, const ArrayArgument& array) const;
    const ArrayArgument* find_array(UnderlyingObject object) const;
    const RangeAnalysis& get_ranges() const;

    const Function& fn_;
    const Specialization& specialization_;
    const AliasAnalysis& aliases_;
    std::vector<ArrayArgument> arrays_;
    llvm::DenseMap<AliasAnalysis::AliasSet, std::vector<Access>> accesses_;
    mutable std::optional<RangeAnalysis> ranges_;
};

}  // namespace weft::ir
