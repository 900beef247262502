#pragma once

#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/uniformity.h"
#include "ir/launch/specialization.h"

namespace weft::ir::tiles {

/// `UniformityAnalysis` across the lanes of a block, for an inlined kernel. It assumes that all lanes reach each
/// collective op, which `insert_uniformity_checks` enforces.
class Uniformity {
public:
    Uniformity(const Function& fn, const Specialization& specialization);

    bool is_uniform(Value value) const { return values_.is_uniform(value); }
    /// Whether `op`, with its regions, can run once for the whole block.
    bool is_uniform(const Op& op) const { return !per_lane_.contains(&op); }
    /// Whether the lanes that reach a branch or a loop all take the same path through it.
    bool keeps_lanes_together(const Op& control) const { return !values_.is_divergent(control); }

private:
    UniformityAnalysis analyze(const Function& fn, const Specialization& specialization);

    /// Filled in by the initializer of `values_`.
    llvm::DenseSet<const Op*> per_lane_;
    UniformityAnalysis values_;
};

/// `UniformityAnalysis` across the lanes of a CPU's vector, after `distribute_over_vector`.
UniformityAnalysis analyze_vector_lanes(const Function& fn);

}  // namespace weft::ir::tiles
