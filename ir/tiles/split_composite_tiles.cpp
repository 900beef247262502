#include "ir/tiles/split_composite_tiles.h"

#include <llvm/ADT/DenseMap.h>

#include "ir/core/op_views.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/contiguity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

class CompositeTileSplitter : public Rewriter {
public:
    CompositeTileSplitter(const Function& from, Builder& into) : Rewriter(from, into) {
        walk(from.body, [&](const Op& op) {
            if (op.code == Tile && TileStorage::of(from, op).scalars.size() > 1)
                splits_[&op].storage = TileStorage::of(from, op);
            for (const auto [index, operand] : llvm::enumerate(op.operands)) {
                const auto split = splits_.find(get_underlying_tile(from, operand));
                if (split != splits_.end() && (index > 0 || !keeps_to_elements(op, split->second.storage)))
                    splits_.erase(split);
            }
        });
        walk(from.body, [&](const Op& op) {
            for (const Region& region : op.regions) {
                for (const Value yield : region.yields) splits_.erase(get_underlying_tile(from, yield));
            }
        });
    }

private:
    struct Split {
        TileStorage storage;
        /// The new tile of each scalar, by its offset in the element.
        llvm::SmallDenseMap<uint32_t, Value> tiles;
    };

    /// Whether `op` steps over whole elements of `storage`, or loads or stores some of the scalars of one.
    bool keeps_to_elements(const Op& op, const TileStorage& storage) const {
        if (op.code != ElementPtr)
            return (op.code == Load || op.code == Store) && accesses_only(source, op, storage.scalars);
        const std::optional<Constant> stride = source.constant(op.operands[2]);
        return stride && stride->as_int() % storage.element_size == 0;
    }

    void rewrite(const Op& op) override {
        const bool may_use_tile = op.code == ElementPtr || op.code == Load || op.code == Store;
        const auto found = splits_.find(may_use_tile ? get_underlying_tile(source, op.operands[0]) : &op);
        if (found == splits_.end()) return copy(op);
        Split& split = found->second;
        if (op.code == Tile) {
            for (const ScalarField& scalar : split.storage.scalars)
                split.tiles[scalar.offset] =
                    TileStorage::of(scalar.type, split.storage.count, split.storage.label).allocate(b);
        }
        for (size_t n = 0; is_access(op.code) && n < op.offsets.size(); ++n) {
            const Value value = AccessOp{op}.get_values()[n];
            const ScalarField scalar{source.type(value), 0};
            const Value address = emit_address(op.operands[0], split, op.offsets[n], size_of(scalar.type));
            op.code == Load ? bind(value, b.load(address, {&scalar, 1})[0])
                            : b.store(address, {&scalar, 1}, map(value));
        }
    }

    Value emit_address(Value old, const Split& split, uint32_t offset, int size) {
        const Op* step = source.defined_by(old, ElementPtr);
        if (!step) return split.tiles.at(offset);
        const int64_t element_count = source.constant(step->operands[2])->as_int() / split.storage.element_size;
        const Value base = emit_address(step->operands[0], split, offset, size);
        return b.element(base, map(step->operands[1]), b.i32(static_cast<int>(element_count * size)));
    }

    llvm::DenseMap<const Op*, Split> splits_;
};

}  // namespace

Function split_composite_tiles(const Function& fn) { return rewrite_with<CompositeTileSplitter>(fn); }

}  // namespace weft::ir::tiles
