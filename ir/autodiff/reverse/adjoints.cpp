#include "ir/autodiff/reverse/adjoints.h"

namespace weft::ir::autodiff {

Value Adjoints::value(Value of) {
    return sums_[of.id] ? sums_[of.id].value : b.zero(get_derivative_type(analysis.fn.type(of)));
}

void Adjoints::add(Value to, Adjoint amount) {
    if (!amount || !is_active(to)) return;
    amount.value = b.convert(amount.value, get_derivative_type(analysis.fn.type(to)));
    Adjoint& sum = sums_[to.id];
    sum = {sum ? b.add(sum.value, amount.value) : amount.value, sum.is_masked && amount.is_masked};
}

void Adjoints::add_product(Value to, Adjoint amount, llvm::function_ref<Value()> partial) {
    if (!is_active(to)) return;
    Value factor = partial();
    if (amount.is_masked && !b.function().constant(factor)) {
        const Value zero = b.zero(b.type(factor));
        factor = b.select(b.eq(amount.value, zero), zero, factor);
    }
    Adjoint& sum = sums_[to.id];
    if (!sum || !fuses_) return add(to, {b.mul(amount.value, factor), amount.is_masked});
    sum = {b.apply(Opcode::Fma, {amount.value, factor, sum.value}), sum.is_masked && amount.is_masked};
}

}  // namespace weft::ir::autodiff
