#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/divisibility.h"

namespace weft::ir::tiles {

/// Returns the bytes that the load or store `access` moves, or 0 unless its scalars are contiguous from offset 0.
int get_access_size(const Function& fn, const Op& access);

/// Whether each scalar that the load or store `access` moves is one of `scalars`.
bool accesses_only(const Function& fn, const Op& access, llvm::ArrayRef<ScalarField> scalars);

/// Stride analysis of a `ForAll` body over a chunk: `length` consecutive values of the last index, of which the first
/// is a multiple of `length`. It finds the accesses that one wide instruction can make for the whole chunk.
class ContiguityAnalysis {
public:
    ContiguityAnalysis(const Function& fn, const Op& loop, int length, DivisibilityAnalysis& divisibility);

    /// Whether `value` is the same throughout a chunk.
    bool is_invariant(Value value) const { return get_step(value) == 0; }
    /// Whether the load or store `access` covers consecutive bytes over a chunk, aligned to their size or to 16.
    bool is_contiguous(const Op& access) const { return llvm::is_contained(contiguous_accesses, &access); }

    std::vector<const Op*> contiguous_accesses;
    /// The ops that may access memory and must run once for each index of a chunk.
    std::vector<const Op*> scalar_accesses;

private:
    /// Returns the difference between the values of `value` at consecutive indices, if that is constant.
    std::optional<int64_t> get_step(Value value) const { return steps_.lookup_or(value.id, 0); }
    std::optional<int64_t> compute_step(const Op& op) const;
    void visit(const Region& region);
    void visit_access(const Op& access);

    const Function& fn_;
    int length_;
    const DivisibilityAnalysis& divisibility_;
    llvm::DenseMap<uint32_t, std::optional<int64_t>> steps_;
};

}  // namespace weft::ir::tiles
