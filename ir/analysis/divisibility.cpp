#include "ir/analysis/divisibility.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace weft::ir {

using enum Opcode;

DivisibilityAnalysis::DivisibilityAnalysis(const Function& fn, const Specialization& specialization)
    : fn_(fn), divisors_(fn.value_count(), 1) {
    for (const ArrayArgument& array :
         specialization.facts.empty() ? std::vector<ArrayArgument>() : get_array_arguments(fn)) {
        const uint16_t facts = specialization.fact(array.first_scalar);
        if (!(facts & (Specialization::aligned | Specialization::aligned_rows))) continue;
        const ValueList scalars = ValueList(fn.body.params).drop_front(array.first_scalar);
        const int rank = array.type.rank(), element_divisor = std::gcd(array.type.element().size(), max_divisor);
        const int row_divisor = facts & Specialization::aligned_rows ? max_divisor : element_divisor;
        divisors_[scalars[0].id] = row_divisor;
        divisors_[scalars[rank].id] = row_divisor / element_divisor;
        for (const Value stride : scalars.slice(1 + rank, rank - 1)) divisors_[stride.id] = row_divisor;
        divisors_[scalars[2 * rank].id] = element_divisor;
    }
    visit(fn.body);
}

int DivisibilityAnalysis::get_divisor(Value value) const {
    const std::optional<Constant> constant = fn_.constant(value);
    return constant ? 1 << std::countr_zero(constant->bits | max_divisor) : divisors_[value.id];
}

void DivisibilityAnalysis::assume_last_index(const Op& loop, int divisor) {
    divisors_[loop.regions[0].params.back().id] = divisor;
    visit(loop.regions[0]);
}

void DivisibilityAnalysis::visit(const Region& region) {
    for (const Op* op : region.ops) {
        if (op->code == Loop) {
            visit_loop(*op);
            continue;
        }
        for (const Region& inner : op->regions) visit(inner);
        for (const auto [index, result] : llvm::enumerate(op->results)) {
            const Scalar type = fn_.type(result);
            if (is_integer(type) || type == Scalar::Ptr)
                divisors_[result.id] = std::min(compute_divisor(*op, index), max_divisor);
        }
    }
}

// Only carried pointers are tracked, so that most loops are visited once.
void DivisibilityAnalysis::visit_loop(const Op& loop) {
    const Region& body = loop.regions[0];
    for (size_t n = 1; n < body.params.size(); ++n) {
        if (fn_.type(body.params[n]) == Scalar::Ptr) divisors_[body.params[n].id] = get_divisor(loop.operands[n]);
    }
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        visit(body);
        for (size_t n = 1; n < body.params.size(); ++n) {
            const int before = get_divisor(body.params[n]), after = std::min(before, get_divisor(body.yields[n]));
            has_changed |= after != before;
            divisors_[body.params[n].id] = divisors_[loop.results[n - 1].id] = after;
        }
    }
}

int DivisibilityAnalysis::compute_divisor(const Op& op, size_t result_index) const {
    const auto get = [&](size_t operand) { return get_divisor(op.operands[operand]); };
    switch (op.code) {
        case Add:
        case Sub:
        case Min:
        case Max:
        case Or:
        case Xor: return std::min(get(0), get(1));
        case And: return std::max(get(0), get(1));
        case Mul: return get(0) * get(1);
        case Neg:
        case Shl: return get(0);
        case Convert: return is_integer(fn_.type(op.operands[0])) ? get(0) : 1;
        case Select: return std::min(get(1), get(2));
        case BoundsCheck: return op.has(OpFlag::Wraps) ? std::min(get(0), get(1)) : get(0);
        case ElementPtr: return std::min(get(0), get(1) * get(2));
        case Tile: return max_divisor;
        case If:
            return std::min(get_divisor(op.regions[0].yields[result_index]),
                            get_divisor(op.regions[1].yields[result_index]));
        default: return 1;
    }
}

}  // namespace weft::ir
