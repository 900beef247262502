#include "ir/autodiff/reverse/adjoints.h"
#include "ir/core/typed_value.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

class AccessRule {
public:
    AccessRule(Adjoints& adjoints, const Op& op) : adjoints_(adjoints), b(adjoints.b), op_(op) {
        const auto all = get_accessed_fields(adjoints.analysis.fn, op);
        for (size_t n = 0; n < all.size(); ++n) {
            const Value moved = op.code == Load ? op.results[n] : op.operands[n + 1];
            const bool matters = op.code == Load ? static_cast<bool>(adjoints[moved])
                                 : is_sum(op)    ? adjoints.is_active(moved)
                                                 : is_float(all[n].type);
            if (!matters) continue;
            parts_.push_back(all[n]);
            moved_.push_back(moved);
        }
    }

    void apply() {
        if (parts_.empty()) return;
        const Shadow shadow = *adjoints_.analysis.alias_classes.get_gradient_shadow(op_);
        const Value is_present = adjoints_.primal(shadow.is_present);
        gradients_ = adjoints_.primal(shadow.address);
        if (op_.code == Load) return b.if_then(is_present, [&] { scatter(); });

        const bool is_winner_selected = adjoints_.analysis.sharing(op_) == Sharing::WinnerSelected;
        const bool replaces = op_.code == Store || op_.atomic == AtomicOp::Exchange;
        const auto take = [&] {
            return is_sum(op_)          ? read()
                   : is_winner_selected ? take_if_final()
                   : replaces           ? take_all()
                                        : take_if_improved();
        };
        const Values taken =
            is_present == b.boolean(true) ? take() : b.if_else(is_present, take, [&] { return zeros(); });
        const bool is_masked = !is_sum(op_) && (is_winner_selected || !replaces || may_be_overwritten());
        for (size_t n = 0; n < taken.size(); ++n) {
            const bool subtracts = op_.code == Atomic && op_.atomic == AtomicOp::Sub;
            adjoints_.add(moved_[n], {subtracts ? b.neg(taken[n]) : taken[n], is_masked});
        }
    }

private:
    bool may_be_overwritten() const {
        const Analysis& analysis = adjoints_.analysis;
        const auto writes = [](const Op* op) { return op->code != Load; };
        return analysis.loop_at(&op_) ||
               llvm::count_if(analysis.alias_classes.get_class(op_.operands[0]).accesses, writes) > 1;
    }

    Values zeros() {
        Values values;
        for (const ScalarField& part : parts_) values.push_back(b.zero(part.type));
        return values;
    }

    void scatter() {
        Values amounts;
        for (size_t n = 0; n < parts_.size(); ++n)
            amounts.push_back(b.convert(adjoints_[moved_[n]].value, parts_[n].type));
        b.atomic(AtomicOp::Add, gradients_, parts_, amounts);
    }

    Values read() { return b.load(gradients_, parts_); }

    /// What was there before has no effect any more.
    Values take_all() {
        const Values taken = read();
        b.store(gradients_, parts_, zeros());
        return taken;
    }

    /// For a minimum or maximum, whose operands are all floats. On a tie the earlier value keeps the gradient.
    Values take_if_improved() {
        Values taken = read(), left = zeros();
        for (size_t n = 0; n < parts_.size(); ++n) {
            const Value old = adjoints_.primal(op_.results[n]);
            const Value next = b.apply(get_arithmetic_opcode(op_.atomic), {old, adjoints_.primal(moved_[n])});
            const Value is_kept = b.eq(next, old), whole = taken[n], zero = left[n];
            taken[n] = b.select(is_kept, zero, whole);
            left[n] = b.select(is_kept, whole, zero);
        }
        b.store(gradients_, parts_, left);
        return taken;
    }

    /// Among the candidates that equal the final value, the first to execute this code receives the whole gradient.
    Values take_if_final() {
        const Values final = b.load(adjoints_.primal(op_.operands[0]), parts_), none = zeros();
        Values taken;
        for (size_t n = 0; n < parts_.size(); ++n) {
            const Value candidate = adjoints_.primal(moved_[n]);
            const Value are_nan = b.and_(b.ne(candidate, candidate), b.ne(final[n], final[n]));
            const auto take = [&] { return b.atomic(AtomicOp::Exchange, gradients_, {&parts_[n], 1}, none[n]); };
            taken.push_back(
                b.if_else(b.or_(b.eq(candidate, final[n]), are_nan), take, [&] { return Values{none[n]}; })[0]);
        }
        return taken;
    }

    Adjoints& adjoints_;
    Builder& b;
    const Op& op_;
    /// The floats that matter here: where each is, and its value in the primal.
    llvm::SmallVector<ScalarField, 4> parts_;
    Values moved_;
    Value gradients_;
};

}  // namespace

void reverse_access(Adjoints& adjoints, const Op& op) { AccessRule(adjoints, op).apply(); }

void reverse_local(Adjoints& adjoints, const Op& op) {
    const Analysis& analysis = adjoints.analysis;
    const auto has_adjoint = [&](const Op* access) { return analysis.activity.has_adjoint(*access); };
    if (!analysis.loop_at(&op) || llvm::none_of(analysis.alias_classes.get_class(op.result()).accesses, has_adjoint))
        return;
    Builder& b = adjoints.b;
    const Value gradients = adjoints.primal(analysis.primal.shadows.lookup(op.result().id).address);
    const int step = op.immediate % 4 == 0 ? 4 : 1;
    b.loop(b.i32(op.immediate / step), {}, [&](Value n, ValueList) {
        store(b, b.element(gradients, n, b.i32(step)), make_zero_value(b, integer_type(step, false)));
        return Values{b.boolean(true)};
    });
}

}  // namespace weft::ir::autodiff
