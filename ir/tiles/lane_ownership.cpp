#include "ir/tiles/lane_ownership.h"

#include <numeric>

namespace weft::ir::tiles {

using enum Opcode;

LaneOwnership::LaneOwnership(const Function& fn) : fn_(fn), ranges_(fn) {
    walk(fn.body, [&](const Op& op) {
        if (op.code == Loop) iterations_.insert(op.regions[0].params[0].id);
    });
}

bool LaneOwnership::conflict_across_lanes(const TileAccess& first, const TileAccess& second) const {
    if (!first.conflicts_in_tile(second)) return false;
    if (!is_access(first.op->code) || !is_access(second.op->code)) return true;
    const std::optional<LaneStep> one = find_lane_step(first.address), other = find_lane_step(second.address);
    if (!one || !other || one->stride != other->stride) return true;
    const int64_t outer_stride = std::gcd(one->outer_stride, other->outer_stride);
    return outer_stride % (one->stride * one->lane_count) != 0 && outer_stride < std::max(one->span, other->span);
}

std::optional<LaneOwnership::LaneStep> LaneOwnership::find_lane_step(Value address) const {
    std::optional<LaneStep> found;
    llvm::SmallVector<std::pair<Range, int64_t>, 4> other_steps;
    for (const Op* step; (step = fn_.defined_by(address, ElementPtr)); address = step->operands[0]) {
        const std::optional<Constant> stride = fn_.constant(step->operands[2]);
        if (!stride || stride->as_int() < 0) return std::nullopt;
        const Range range = ranges_.range(step->operands[1]);
        if (const int64_t lane_count = found || range.low < 0 ? 0 : get_lane_modulus(step->operands[1])) {
            found = {stride->as_int(), lane_count, (range.high + 1) * stride->as_int(), 0};
        } else {
            other_steps.emplace_back(range, stride->as_int());
        }
    }
    if (!found || !fn_.defined_by(address, Tile)) return std::nullopt;
    int64_t inner_offset = 0;
    for (const auto& [range, stride] : other_steps) {
        if (stride >= found->stride) {
            found->outer_stride = std::gcd(found->outer_stride, stride);
            continue;
        }
        if (range.low < 0) return std::nullopt;
        inner_offset += range.high * stride;
    }
    return inner_offset < found->stride ? found : std::nullopt;
}

int64_t LaneOwnership::get_lane_modulus(Value index) const {
    const Op* op = fn_.definition(index);
    if (!op) return 0;
    if (op->code == LaneId) return fn_.constant(op->operands[0])->as_int();
    // An index that is the lane plus multiples that are not negative never counts from the end.
    if (op->code == BoundsCheck) return get_lane_modulus(op->operands[0]);
    for (size_t side = 0; op->code == Add && side < 2; ++side) {
        const Value addend = op->operands[side];
        const Op* product = fn_.defined_by(addend, Mul);
        const std::optional<Constant> step = fn_.constant(product ? product->operands[1] : addend);
        if (!step || step->as_int() < 0 || (product && !iterations_.contains(product->operands[0].id))) continue;
        const int64_t modulus = get_lane_modulus(op->operands[1 - side]);
        if (modulus != 0 && step->as_int() % modulus == 0) return modulus;
    }
    return 0;
}

}  // namespace weft::ir::tiles
