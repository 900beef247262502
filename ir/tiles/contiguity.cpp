#include "ir/tiles/contiguity.h"

#include <bit>

#include "ir/core/op_views.h"

namespace weft::ir::tiles {

using enum Opcode;

int get_access_size(const Function& fn, const Op& access) {
    const ValueList values = AccessOp{access}.get_values();
    uint32_t size = 0;
    for (const auto [value, offset] : llvm::zip(values, access.offsets)) {
        if (offset != size) return 0;
        size += size_of(fn.type(value));
    }
    return static_cast<int>(size);
}

bool accesses_only(const Function& fn, const Op& access, llvm::ArrayRef<ScalarField> scalars) {
    for (const auto [value, offset] : llvm::zip(AccessOp{access}.get_values(), access.offsets)) {
        const auto* scalar =
            llvm::partition_point(scalars, [&](const ScalarField& each) { return each.offset < offset; });
        if (scalar == scalars.end() || scalar->offset != offset || scalar->type != fn.type(value)) return false;
    }
    return true;
}

ContiguityAnalysis::ContiguityAnalysis(const Function& fn, const Op& loop, int length,
                                       DivisibilityAnalysis& divisibility)
    : fn_(fn), length_(length), divisibility_(divisibility) {
    divisibility.assume_last_index(loop, length);
    steps_[loop.regions[0].params.back().id] = 1;
    visit(loop.regions[0]);
}

void ContiguityAnalysis::visit(const Region& region) {
    for (const Op* op : region.ops) {
        if (op->code == Load || op->code == Store) {
            visit_access(*op);
        } else if (op->code == If && is_invariant(op->operands[0])) {
            for (const Region& arm : op->regions) visit(arm);
            for (const auto [result, first, second] :
                 llvm::zip(op->results, op->regions[0].yields, op->regions[1].yields)) {
                if (!is_invariant(first) || !is_invariant(second)) steps_[result.id] = std::nullopt;
            }
        } else if (is_pure(op->code) || op->code == BoundsCheck) {
            const std::optional<int64_t> step = compute_step(*op);
            steps_[op->result().id] = step;
        } else {
            const auto record = [&](const Op& each) {
                if (!is_pure(each.code) && each.regions.empty() && each.code != BoundsCheck && each.code != Check)
                    scalar_accesses.push_back(&each);
            };
            record(*op);
            for (const Region& inner : op->regions) walk(inner, record);
            for (const Value result : op->results) steps_[result.id] = std::nullopt;
        }
    }
}

void ContiguityAnalysis::visit_access(const Op& access) {
    const Value address = access.operands[0];
    if (access.code == Load && is_invariant(address)) return;
    for (const Value result : access.results) steps_[result.id] = std::nullopt;
    const int size = get_access_size(fn_, access);
    const bool is_contiguous =
        std::has_single_bit(static_cast<unsigned>(size)) && get_step(address) == size &&
        divisibility_.get_divisor(address) >= std::min(length_ * size, DivisibilityAnalysis::max_divisor);
    (is_contiguous ? contiguous_accesses : scalar_accesses).push_back(&access);
}

std::optional<int64_t> ContiguityAnalysis::compute_step(const Op& op) const {
    const ValueList in = op.operands;
    if (llvm::all_of(in, [&](Value operand) { return is_invariant(operand); })) return 0;
    if (!llvm::all_of(in, [&](Value operand) { return get_step(operand).has_value(); })) return std::nullopt;
    // An aligned chunk contains no multiple of its length after its first index, so it cannot wrap or cross a limit.
    const auto is_aligned = [&](Value value) { return divisibility_.get_divisor(value) >= length_; };
    const auto is_chunk = [&](Value value) { return get_step(value) == 1 && is_aligned(value); };
    const auto is_limit = [&](Value value) { return is_invariant(value) && is_aligned(value); };
    switch (op.code) {
        case Add: return *get_step(in[0]) + *get_step(in[1]);
        case Convert:
            if (is_integer(fn_.type(op.result())) && size_of(fn_.type(op.result())) == 4 && is_chunk(in[0])) return 1;
            break;
        case Lt:
            if (is_chunk(in[0]) && is_limit(in[1])) return 0;
            break;
        case ElementPtr:
            if (is_invariant(in[1]) && is_invariant(in[2])) return get_step(in[0]);
            if (is_chunk(in[1]) && fn_.constant(in[2])) return *get_step(in[0]) + fn_.constant(in[2])->as_int();
            break;
        default: break;
    }
    return std::nullopt;
}

}  // namespace weft::ir::tiles
