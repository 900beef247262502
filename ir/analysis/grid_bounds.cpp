#include "ir/analysis/grid_bounds.h"

#include "ir/analysis/ranges.h"

namespace weft::ir {

using enum Opcode;

GridBoundsAnalysis::GridBoundsAnalysis(const Function& entry, GuardPredicate is_satisfied) : entry_(entry) {
    const Type block = get_argument_block_type(entry);
    for (const auto [param, part] : llvm::zip(entry.body.params, block.scalars())) offsets_[param.id] = part.offset;
    visit(entry.body, is_satisfied);
}

void GridBoundsAnalysis::visit(const Region& region, GuardPredicate is_satisfied) {
    for (const Op* op : region.ops) {
        if (const std::optional<SizeGuard> guard = op->code == BoundsCheck ? find_guard(*op) : std::nullopt) {
            if (!llvm::is_contained(guards, *guard)) guards.push_back(*guard);
            if (is_satisfied(*guard)) in_range.insert(op);
        }
        for (const Region& inner : op->regions) {
            const size_t outer_count = unequal_.size();
            if (op->code == If) assume(op->operands[0], &inner == op->regions.data());
            visit(inner, is_satisfied);
            unequal_.resize(outer_count);
        }
    }
}

void GridBoundsAnalysis::assume(Value condition, bool holds) {
    // Conditions share subexpressions, so an unbounded traversal could take exponential time.
    constexpr int max_steps = 64;
    llvm::SmallVector<std::pair<Value, bool>, 8> pending{{condition, holds}};
    for (int step = 0; step < max_steps && !pending.empty(); ++step) {
        const auto [value, is_true] = pending.pop_back_val();
        const Op* op = entry_.definition(value);
        if (!op) continue;
        if (op->code == Not) pending.emplace_back(op->operands[0], !is_true);
        if (op->code == (is_true ? And : Or)) pending.append({{op->operands[0], is_true}, {op->operands[1], is_true}});
        if (is_true ? op->code == Ne || op->code == Lt : op->code == Eq || op->code == Le) {
            unequal_.insert(unequal_.end(), {{op->operands[0], op->operands[1]}, {op->operands[1], op->operands[0]}});
        }
    }
}

std::optional<SizeGuard> GridBoundsAnalysis::find_guard(const Op& index) {
    const Value extent = index.operands[1];
    const std::pair<Value, int64_t> position = split_constant_addend(entry_, index.operands[0]);
    const Op* tid = entry_.defined_by(position.first, Tid);
    if (!tid || std::abs(position.second) > 1) return std::nullopt;
    const auto is_never = [&](llvm::function_ref<bool(Value)> is_edge) {
        return llvm::any_of(unequal_,
                            [&](const auto& pair) { return pair.first == position.first && is_edge(pair.second); });
    };
    const bool stays_above =
        position.second >= 0 || is_never([&](Value edge) { return entry_.constant(edge) == Constant{}; });
    const bool stays_below = position.second <= 0 || is_never([&](Value edge) {
                                 return split_constant_addend(entry_, edge) == std::pair(extent, int64_t{-1});
                             });
    if (stays_above) never_negative.insert(&index);
    // One step back from the first thread wraps to the last element.
    const bool is_safe = stays_below && (stays_above || index.has(OpFlag::Wraps));
    if (!is_safe || index.has(OpFlag::Unchecked) || !offsets_.contains(extent.id)) return std::nullopt;
    return SizeGuard{SizeGuard::Kind::CoversAxis, offsets_[extent.id], tid->immediate};
}

}  // namespace weft::ir
