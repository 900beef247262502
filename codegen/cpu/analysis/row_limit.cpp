#include "codegen/cpu/analysis/row_limit.h"

#include "ir/core/rewriter.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;
using OpPredicate = llvm::function_ref<bool(const ir::Op&)>;

/// Partial evaluation of a function for one outcome of a comparison.
class EffectFinder : public ir::Rewriter {
public:
    EffectFinder(const ir::Function& from, ir::Builder& into, const ir::Op& comparison, OpPredicate is_hoisted)
        : Rewriter(from, into), comparison_(comparison), is_hoisted_(is_hoisted) {}

    /// Whether a thread whose coordinate is not below the bound may store, print or fault.
    bool has_effect = false;

private:
    void rewrite(const ir::Op& op) override {
        if (&op == &comparison_) return bind(op.result(), b.boolean(op.code == Le));
        if (!has_effect && (is_pure(op.code) || op.code == If)) return copy(op);
        const bool is_unobservable = op.code == Load || op.code == Alloca || op.has(ir::OpFlag::Unchecked);
        has_effect |= !is_unobservable && !is_hoisted_(op);
        for (const ir::Value result : op.results) bind(result, b.function().add_value(source.type(result)));
    }

    const ir::Op& comparison_;
    OpPredicate is_hoisted_;
};

}  // namespace

ir::Value find_row_limit(const ir::Function& entry, uint32_t axis, OpPredicate is_hoisted) {
    for (const ir::Op* op : entry.body.ops) {
        // The builder writes `a > b` as `b < a`, and `a >= b` as `b <= a`.
        if (op->code != Lt && op->code != Le) continue;
        const ir::Op* tid = entry.defined_by(op->operands[op->code == Le], Tid);
        const ir::Value bound = op->operands[op->code == Lt];
        if (!tid || tid->immediate != axis || (entry.definition(bound) && !is_hoisted(*entry.definition(bound))))
            continue;
        bool has_effect = true;
        rebuild(entry, [&](ir::Builder& b, ir::ValueList params) {
            EffectFinder finder(entry, b, *op, is_hoisted);
            finder.inline_region(entry.body, params);
            has_effect = finder.has_effect;
            return ir::Values();
        });
        if (!has_effect) return bound;
    }
    return {};
}

}  // namespace weft::cpu
