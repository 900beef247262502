#include "ir/autodiff/reverse/adjoints.h"
#include "ir/core/rewriter.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

/// For each pointer into gradients that an array may lack, whether it has them.
using Presence = llvm::DenseMap<uint32_t, Value>;

/// Inlines a gradient function, so that missing gradients read as zeros and ignore what is written to them.
class GuardingInliner : public Rewriter {
public:
    GuardingInliner(const Function& from, Builder& into, Presence& presence)
        : Rewriter(from, into), presence_(presence) {}

private:
    void rewrite(const Op& op) override {
        if (op.code == Call && !op.callee->info.native && llvm::is_contained(source.types(op.operands), Scalar::Ptr))
            return bind(op.results,
                        GuardingInliner(*op.callee, b, presence_).inline_region(op.callee->body, map(op.operands)));
        const Value is_present =
            op.code == ElementPtr || is_access(op.code) ? presence_.lookup(map(op.operands[0]).id) : Value{};
        if (!is_present) return copy(op);
        if (op.code == ElementPtr) {
            copy(op);
            presence_[map(op.result()).id] = is_present;
            return;
        }
        const auto zeros = [&] {
            Values values;
            for (const Value result : op.results) values.push_back(b.zero(source.type(result)));
            return values;
        };
        bind(op.results,
             b.if_else(is_present, [&] { return b.emit(remap_operands(op), source.types(op.results)); }, zeros));
    }

    Presence& presence_;
};

}  // namespace

void reverse_call(Adjoints& adjoints, const Op& op, const FunctionRef& gradient) {
    Builder& b = adjoints.b;
    const Primal& primal = adjoints.analysis.primal;
    const ValueList given = get_call_arguments(op);
    const std::vector<uint32_t> uses = count_uses(*gradient);
    const ValueList params = gradient->body.params;

    const bool takes_results = op.callee->info.adjoint_takes_results;
    Values arguments;
    for (const Value argument : llvm::concat<const Value>(given, takes_results ? ValueList(op.results) : ValueList())) {
        const bool is_used = uses[params[arguments.size()].id] > 0;
        arguments.push_back(is_used ? adjoints.primal(argument) : b.zero(primal.fn.type(argument)));
    }
    Value is_seeded = b.boolean(adjoints.analysis.activity.passes_gradients(op));
    bool is_masked = true;
    for (const Value result : op.results) {
        const Scalar type = primal.fn.type(result);
        if (type == Scalar::Ptr && is_rule_call(op)) {
            // The adjoint of a tile is the tile of its gradients.
            const Shadow shadow = primal.shadows.lookup(op.operands[arguments.size()].id);
            arguments.push_back(shadow.address ? adjoints.primal(shadow.address) : b.zero(type));
            continue;
        }
        arguments.push_back(adjoints[result] ? b.convert(adjoints[result].value, type) : b.zero(type));
        if (adjoints[result]) is_seeded = b.or_(is_seeded, b.ne(arguments.back(), b.zero(type)));
        is_masked &= adjoints[result].is_masked;
    }
    Presence presence;
    for (const Value argument : given) {
        if (primal.fn.type(argument) != Scalar::Ptr || arguments.size() == params.size()) continue;
        const Shadow shadow = primal.shadows.lookup(argument.id);
        arguments.push_back(shadow.address ? adjoints.primal(shadow.address) : b.zero(Scalar::Ptr));
        presence[arguments.back().id] = shadow.address ? adjoints.primal(shadow.is_present) : b.boolean(false);
    }

    const Values amounts = presence.empty() || gradient->info.native
                               ? b.call(gradient, arguments)
                               : GuardingInliner(*gradient, b, presence).inline_region(gradient->body, arguments);
    for (size_t n = 0; n < given.size(); ++n) {
        if (!adjoints.is_active(given[n])) continue;
        const Value amount = is_masked ? b.select(is_seeded, amounts[n], b.zero(b.type(amounts[n]))) : amounts[n];
        adjoints.add(given[n], {amount});
    }
}

}  // namespace weft::ir::autodiff
