#include "ir/passes/hoist_invariants.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/alias.h"
#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;

/// The earliest position to which an op can be hoisted. An op is never hoisted above its operands.
enum class Placement : uint8_t { BeforeLoop, OnceLoopRuns, Inside };

class Hoister : public Rewriter {
public:
    Hoister(const Function& from, Builder& into, const Specialization& specialization)
        : Rewriter(from, into), aliases_(from, specialization) {}

private:
    struct HoistPlan {
        llvm::DenseMap<uint32_t, Placement> placements;
        std::array<std::vector<const Op*>, 2> moved;
    };

    void rewrite(const Op& op) override {
        if (hoisted_.contains(&op)) return;
        if (op.code != Loop && op.code != ForAll) return copy(op);
        HoistPlan plan;
        // A fault that came earlier would lose what the loop prints before it.
        plan_placements(op.regions[0], !any_op(op.regions[0], [](const Op& inner) { return inner.code == Print; }),
                        plan);
        hoist(plan.moved[0]);
        if (plan.moved[1].empty()) return copy(op);

        const Values in = map(op.operands);
        const auto run = [&] {
            hoist(plan.moved[1]);
            copy(op);
            return map(op.results);
        };
        // The operands are a count or the extents, and then the results of no iterations.
        Value runs = b.boolean(true);
        for (const Value count : ValueList(in).drop_back(op.results.size())) {
            if (b.type(count) == Scalar::I32) runs = b.and_(runs, b.ne(count, b.i32(0)));
        }
        bind(op.results, b.if_else(runs, run, [&] { return Values(ValueList(in).take_back(op.results.size())); }));
    }

    void hoist(llvm::ArrayRef<const Op*> ops) {
        for (const Op* op : ops) {
            copy(*op);
            hoisted_.insert(op);
        }
    }

    void plan_placements(const Region& body, bool always_runs, HoistPlan& plan) const {
        for (const Value param : body.params) plan.placements[param.id] = Placement::Inside;
        for (const Op* op : body.ops) {
            if (hoisted_.contains(op)) continue;
            if (op->code == Loop) plan_placements(op->regions[0], false, plan);
            Placement placement = is_pure(op->code)                   ? Placement::BeforeLoop
                                  : always_runs && is_repeatable(*op) ? Placement::OnceLoopRuns
                                                                      : Placement::Inside;
            for (const Value operand : op->operands)
                placement = std::max(placement, plan.placements.lookup(operand.id));
            for (const Value result : op->results) plan.placements[result.id] = placement;
            if (placement != Placement::Inside) plan.moved[static_cast<size_t>(placement)].push_back(op);
        }
    }

    bool is_repeatable(const Op& op) const {
        if (op.code == Load) return aliases_.is_read_only(op.operands[0]);
        return op.code == BoundsCheck || op.code == Check;
    }

    AliasAnalysis aliases_;
    llvm::DenseSet<const Op*> hoisted_;
};

}  // namespace

Function hoist_invariants(const Function& fn, const Specialization& specialization) {
    return rewrite_with<Hoister>(fn, specialization);
}

}  // namespace weft::ir
