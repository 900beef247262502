#include "ir/tiles/version_interior_loops.h"

#include <llvm/ADT/DenseSet.h>

#include "ir/core/rewriter.h"
#include "ir/tiles/thread_layout.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// The masks matter little in a longer body or in fewer iterations.
constexpr size_t max_body_ops = 80;
constexpr int64_t min_iteration_count = 128;

class InteriorVersioner : public Rewriter {
public:
    using Rewriter::Rewriter;

private:
    /// The ops of a body that are loop-invariant, add an invariant to an index, or compare that with an invariant.
    struct Bounds {
        std::vector<const Op*> ops, comparisons;
    };

    void rewrite(const Op& op) override {
        if (llvm::is_contained(assumed_, &op)) return bind(op.result(), b.boolean(true));
        const Bounds bounds = op.code == ForAll && is_worth_versioning(op) ? find_bounds(op) : Bounds{};
        if (bounds.comparisons.empty()) return copy(op);
        const auto emit_version = [&](std::vector<const Op*> assumed) {
            assumed_ = std::move(assumed);
            copy(op);
            assumed_.clear();
            return map(op.results);
        };
        bind(op.results, b.if_else(
                             emit_guard(op, bounds), [&] { return emit_version(bounds.comparisons); },
                             [&] { return emit_version({}); }));
    }

    bool is_worth_versioning(const Op& loop) const {
        int64_t iteration_count = 1;
        for (const int extent : get_constant_extents(source, loop)) iteration_count *= extent;
        return !loop.has(OpFlag::OverLanes) && iteration_count >= min_iteration_count &&
               count_ops(loop.regions[0]) <= max_body_ops;
    }

    Bounds find_bounds(const Op& loop) const {
        llvm::DenseSet<uint32_t> invariants, positions;
        for (const Value captured : get_captured_values(source, loop)) invariants.insert(captured.id);
        for (const Value index : loop.regions[0].params) positions.insert(index.id);
        const auto is_invariant = [&](Value value) { return source.constant(value) || invariants.contains(value.id); };
        const auto is_position = [&](Value value) { return positions.contains(value.id); };
        Bounds bounds;
        for (const Op* op : loop.regions[0].ops) {
            const ValueList in = op->operands;
            if (is_pure(op->code) && llvm::all_of(in, is_invariant)) {
                invariants.insert(op->result().id);
            } else if ((op->code == Add && llvm::any_of(in, is_position) && llvm::any_of(in, is_invariant)) ||
                       (op->code == Convert && is_position(in[0]) && source.type(op->result()) == Scalar::U32)) {
                positions.insert(op->result().id);
            } else if (op->code == Lt && source.type(in[0]) == Scalar::U32 && is_position(in[0]) &&
                       is_invariant(in[1])) {
                bounds.comparisons.push_back(op);
            } else {
                continue;
            }
            bounds.ops.push_back(op);
        }
        return bounds;
    }

    /// A comparison holds in every iteration if it does in the last, and its position does not wrap on the way there.
    Value emit_guard(const Op& loop, const Bounds& bounds) {
        const auto emit_positions = [&](bool is_last) {
            for (const auto [index, extent] : llvm::zip(loop.regions[0].params, get_constant_extents(source, loop)))
                bind(index, b.i32(is_last ? extent - 1 : 0));
            for (const Op* op : bounds.ops) copy(*op);
            return Values(llvm::map_range(bounds.comparisons, [&](const Op* op) { return map(op->operands[0]); }));
        };
        const Values firsts = emit_positions(false), lasts = emit_positions(true);
        Value guard = b.boolean(true);
        for (const auto [comparison, first, last] : llvm::zip(bounds.comparisons, firsts, lasts)) {
            guard = b.and_(guard, map(comparison->result()));
            guard = b.and_(guard, b.le(first, last));
        }
        return guard;
    }

    std::vector<const Op*> assumed_;
};

}  // namespace

Function version_interior_loops(const Function& fn) { return rewrite_with<InteriorVersioner>(fn); }

}  // namespace weft::ir::tiles
