#pragma once

#include "ir/core/rewriter.h"
#include "ir/tiles/block_target.h"

namespace weft::ir::tiles {

/// What the distribution of `ForAll`s over a SIMD vector and over GPU threads have in common.
class Distributor : public Rewriter {
public:
    Distributor(const Function& from, Builder& into, const BlockTarget& block_target)
        : Rewriter(from, into), target(block_target) {}

protected:
    /// Returns a lane's partial reduction after one more index.
    using Step = llvm::function_ref<Values(Value index, ValueList terms)>;

    /// Applies the combiner of the `ForAll` `loop`.
    Values combine(const Op& loop, ValueList left, ValueList right);
    Values repeat(Value count, ValueList initial, Step step);
    /// Assigns consecutive indices to consecutive lanes, in as many rounds as `count` needs. `on_round` is called with
    /// the first index of each round.
    Values distribute_cyclically(Value count, Value lane, Value lane_count, ValueList initial, Step step,
                                 llvm::function_ref<void(Value)> on_round = nullptr);
    Values shuffle_all(ValueList terms, int distance);

    const BlockTarget& target;
};

}  // namespace weft::ir::tiles
