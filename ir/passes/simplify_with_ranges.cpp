#include "ir/passes/simplify_with_ranges.h"

#include "ir/analysis/ranges.h"
#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;

class RangeSimplifier : public Rewriter {
public:
    RangeSimplifier(const Function& from, Builder& into) : Rewriter(from, into), ranges_(from) {}

private:
    void rewrite(const Op& op) override {
        const bool on_integers = op.operands.size() == 2 && is_integer(source.type(op.operands[0]));
        const Value simpler = on_integers && is_expression(op.code) ? improve(op) : Value{};
        simpler ? bind(op.result(), simpler) : copy(op);
    }

    Value improve(const Op& op) {
        const Range left = ranges_.range(op.operands[0]), right = ranges_.range(op.operands[1]);
        const Value x = map(op.operands[0]), y = map(op.operands[1]);
        const bool never_above = left.high <= right.low, never_below = left.low >= right.high;
        const bool always_below = left.high<right.low, always_above = left.low> right.high;
        switch (op.code) {
            case BoundsCheck:
                if (ranges_.is_below(op.operands[0], op.operands[1])) return b.convert(x, Scalar::I32);
                return left.low >= 0 ? b.index(x, y, op.text, op.flags & ~OpFlag::Wraps) : Value{};
            case Min: return never_above ? x : never_below ? y : Value{};
            case Max: return never_above ? y : never_below ? x : Value{};
            case Lt: return always_below || never_below ? b.boolean(always_below) : Value{};
            case Le: return never_above || always_above ? b.boolean(never_above) : Value{};
            case Eq:
            case Ne: return always_below || always_above ? b.boolean(op.code == Ne) : Value{};
            case Div:
            case Rem: {
                if (b.type(x) != Scalar::I32 || left.low < 0 || right.low < 0) return {};
                return b.convert(b.apply(op.code, {b.convert(x, Scalar::U32), b.convert(y, Scalar::U32)}), Scalar::I32);
            }
            default: return {};
        }
    }

    RangeAnalysis ranges_;
};

class GuardedCheckEliminator : public Rewriter {
public:
    GuardedCheckEliminator(const Function& from, Builder& into, const GridBoundsAnalysis& bounds)
        : Rewriter(from, into), bounds_(bounds) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != BoundsCheck) return copy(op);
        OpFlag flags = op.flags;
        if (bounds_.in_range.contains(&op)) flags |= OpFlag::Unchecked;
        if (bounds_.never_negative.contains(&op)) flags &= ~OpFlag::Wraps;
        bind(op.result(), b.index(map(op.operands[0]), map(op.operands[1]), op.text, flags));
    }

    const GridBoundsAnalysis& bounds_;
};

}  // namespace

Function eliminate_guarded_checks(const Function& entry, const GridBoundsAnalysis& bounds) {
    return rewrite_with<GuardedCheckEliminator>(entry, bounds);
}

Function simplify_with_ranges(const Function& fn) { return rewrite_with<RangeSimplifier>(fn); }

}  // namespace weft::ir
