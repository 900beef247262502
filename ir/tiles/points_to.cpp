#include "ir/tiles/points_to.h"

#include "ir/core/tile_ops.h"

namespace weft::ir::tiles {

using enum Opcode;

bool TileAccess::is_order_dependent(const TileAccess& other) const {
    const bool commute =
        op->code == Atomic && other.op->code == Atomic && op->atomic == other.op->atomic && has_arithmetic(op->atomic);
    return (writes || other.writes) && !commute;
}

bool TileAccess::conflicts_outside_tiles(const TileAccess& other) const {
    return is_order_dependent(other) && group && other.group && AliasAnalysis::may_alias(*group, *other.group);
}

TilePointsTo::TilePointsTo(const Function& fn, const Specialization& specialization)
    : fn_(fn), memory_(fn, specialization) {
    walk(fn.body, [&](const Op& op) {
        if (op.code == Tile) tiles.push_back(&op);
    });
    stored.tiles.resize(tiles.size());
    targets_.assign(fn.value_count(), stored);
    for (const Value param : fn.body.params) targets_[param.id].elsewhere = true;
    for (size_t n = 0; n < tiles.size(); ++n) targets_[tiles[n]->result().id].tiles.set(n);
    const PointerFlow flow(fn);
    while (std::exchange(changed_, false)) propagate(flow);
}

void TilePointsTo::merge(PointsToSet& into, const PointsToSet& from) {
    PointsToSet both{into.tiles | from.tiles, into.elsewhere || from.elsewhere, into.null || from.null,
                     into.inside || from.inside};
    changed_ |= both != into;
    into = std::move(both);
}

void TilePointsTo::merge(PointsToSet& into, Value from) {
    if (fn_.type(from) != Scalar::Ptr) return;
    const std::optional<Constant> literal = fn_.constant(from);
    merge(into, literal ? PointsToSet{.elsewhere = literal->bits != 0, .null = literal->bits == 0} : targets(from));
}

void TilePointsTo::propagate(const PointerFlow& flow) {
    for (const Value pointer : flow.origins) {
        const Op& op = *fn_.definition(pointer);
        if (op.code == Tile) continue;
        merge(targets_[pointer.id], PointsToSet{.tiles = stored.tiles, .elsewhere = true, .inside = true});
        for (const Value operand : op.code == Load ? ValueList() : op.operands) merge(targets_[pointer.id], operand);
    }
    for (const PointerFlow::Edge& edge : flow.edges) {
        merge(targets_[edge.to.id], edge.from);
        if (edge.is_offset) merge(targets_[edge.to.id], PointsToSet{.inside = true});
    }
    for (const Value pointer : flow.stored) merge(stored, pointer);
}

std::vector<TileAccess> TilePointsTo::accesses(const Op& op) const {
    std::vector<TileAccess> found;
    collect(op, found);
    for (const Region& region : op.regions) walk(region, [&](const Op& inner) { collect(inner, found); });
    return found;
}

void TilePointsTo::collect(const Op& op, std::vector<TileAccess>& found) const {
    const auto add = [&](Value address, bool writes) {
        found.push_back({&op, address, writes, targets(address).tiles});
        if (targets(address).elsewhere) found.back().group = memory_.get_alias_set(memory_.get_object(address));
    };
    if (op.code == Load || op.code == Store || op.code == Atomic) add(op.operands[0], op.code != Load);
    if (op.code == MatMul) {
        const MatMulOp product = MatMulOp::of(fn_, op);
        add(product.left.data, false);
        add(product.right.data, false);
        add(product.out.data, true);
    }
    if (op.code != Call) return;
    llvm::SmallBitVector passed(tiles.size());
    for (const Value operand : op.operands) passed |= targets(operand).tiles;
    memory_.for_each_access(op, [&](UnderlyingObject root, bool writes) {
        found.push_back({&op, {}, writes, passed, memory_.get_alias_set(root)});
    });
}

}  // namespace weft::ir::tiles
