#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"
#include "ir/tiles/program_order.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

void reject_nested_collectives(const Op& for_all) {
    for (const Region& region : for_all.regions) {
        walk(region, [&](const Op& inner) {
            if (!is_collective(inner.code)) return;
            Diagnostic error{
                .location = inner.location,
                .message =
                    "a function that is applied to single elements cannot create tiles or synchronize the block"};
            throw CompileError(error.note("it is applied here", for_all.location));
        });
    }
}

/// `initializer` is the `ForAll` that fills the tile number `copy` from a view.
void reject_observable_copy(const Function& fn, const TilePointsTo& points_to, const Op& initializer, size_t copy) {
    const ProgramOrder order(fn);
    llvm::SmallBitVector viewed(points_to.tiles.size());
    for (const TileAccess& access : points_to.accesses(initializer)) viewed |= access.tiles;
    viewed.reset(copy);
    std::vector<TileAccess> of_copy, of_viewed;
    for (const Op* op : fn.body.ops) {
        for (const TileAccess& access : points_to.accesses(*op)) {
            if (any_op(initializer.regions[0], [&](const Op& inner) { return &inner == access.op; })) continue;
            if (access.tiles.test(copy)) {
                of_copy.push_back(access);
                continue;
            }
            const llvm::SmallBitVector common = access.tiles & viewed;
            if (llvm::any_of(common.set_bits(), [&](int tile) {
                    return order.may_follow(*access.op, initializer, *points_to.tiles[tile]);
                }))
                of_viewed.push_back(access);
        }
    }
    if (of_copy.empty() || of_viewed.empty()) return;
    llvm::append_range(of_copy, of_viewed);
    const auto write = llvm::find_if(of_copy, [](const TileAccess& access) { return access.writes; });
    if (write == of_copy.end()) return;
    Diagnostic error{.location = initializer.location,
                     .message = "a variable that holds a contiguous tile on another path cannot share this view"};
    error.note("this write would change only one of the variable and the viewed tile", write->op->location);
    throw CompileError(error.help("assign the view to a variable of its own"));
}

}  // namespace

void check_tile_uses(Function& fn) {
    const Specialization no_facts;
    const TilePointsTo points_to(fn, no_facts);
    llvm::SmallBitVector checked(points_to.tiles.size());
    walk(fn.body, [&](const Op& op) {
        if (op.code != ForAll) return;
        reject_nested_collectives(op);
        for (const Op* inner : op.regions[0].ops) {
            const Op* tile = get_written_tile(fn, *inner);
            if (!tile || tile->immediate != view_copy) continue;
            const size_t number = llvm::find(points_to.tiles, tile) - points_to.tiles.begin();
            if (!checked.test(number)) reject_observable_copy(fn, points_to, op, number);
            checked.set(number);
        }
    });
    walk_mutable(fn.body, [](Op& op) {
        if (op.code == Tile) op.immediate = 0;
    });
}

}  // namespace weft::ir::tiles
