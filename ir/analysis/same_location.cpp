#include "ir/analysis/same_location.h"

namespace weft::ir {
namespace {

/// Limits the recursion, since expressions share subexpressions.
constexpr int max_comparison_depth = 8;

bool are_congruent(const Function& fn, Value a, Value b, int depth) {
    if (a == b) return true;
    const Op *first = fn.definition(a), *second = fn.definition(b);
    if (!first || !second || depth == max_comparison_depth || first->code != second->code ||
        first->immediate != second->immediate)
        return false;
    const size_t index = llvm::find(first->results, a) - first->results.begin();
    if (first->offsets != second->offsets || index >= second->results.size() || second->results[index] != b)
        return false;
    const auto match = [&](Value x, Value y) { return are_congruent(fn, x, y, depth + 1); };
    if (!llvm::equal(first->operands, second->operands, match)) return false;
    if (first->code == Opcode::If) {
        return llvm::equal(first->regions, second->regions,
                           [&](const Region& x, const Region& y) { return match(x.yields[index], y.yields[index]); });
    }
    return is_expression(first->code) || first->code == Opcode::Load;
}

}  // namespace

bool access_same_location(const Function& fn, const Op& first, const Op& second) {
    return llvm::any_of(first.offsets, [&](uint32_t offset) { return llvm::is_contained(second.offsets, offset); }) &&
           are_congruent(fn, first.operands[0], second.operands[0], 0);
}

}  // namespace weft::ir
