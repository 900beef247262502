#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"
#include "ir/tiles/program_order.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

class CarriedTileBufferizer : public Rewriter {
public:
    CarriedTileBufferizer(const Function& from, Builder& into)
        : Rewriter(from, into), aliases_(from, no_facts_), order_(from) {}

private:
    /// A loop-carried pointer, by its index among the loop's operands, and its buffer.
    struct CarriedBuffer {
        size_t position;
        TileStorage storage;
        Value address;
        /// Whether a tile from before the loop is written during or after it, so that the variable must point to that
        /// tile and not to a copy.
        bool shares_outer_tiles;
    };

    void rewrite(const Op& op) override {
        if (hoisted_.contains(&op)) return;
        if (op.code == If) hoist_yielded_tiles(op);
        const std::vector<CarriedBuffer> buffers =
            op.code == Loop ? allocate_buffers(op) : std::vector<CarriedBuffer>();
        buffers.empty() ? copy(op) : bufferize(op, buffers);
    }

    void bufferize(const Op& loop, llvm::ArrayRef<CarriedBuffer> buffers) {
        Values state = map(loop.operands);
        for (const CarriedBuffer& buffer : buffers) {
            if (!buffer.shares_outer_tiles)
                buffer.storage.copy(b, buffer.address, std::exchange(state[buffer.position], buffer.address));
        }
        const auto iterate = [&](Value iteration, ValueList carried) {
            Values params{iteration};
            llvm::append_range(params, carried);
            for (const CarriedBuffer& buffer : buffers) {
                if (!buffer.shares_outer_tiles) params[buffer.position] = buffer.address;
            }
            const Values yields = inline_region(loop.regions[0], params);
            Values sources = yields, next = yields;
            // The copy of a variable that may be assigned the old value of another goes through a temporary.
            for (const CarriedBuffer& buffer : buffers) {
                const auto may_be_source = [&](const CarriedBuffer& other) {
                    return &other != &buffer &&
                           may_alias(loop.results[buffer.position - 1], loop.results[other.position - 1]);
                };
                if (llvm::none_of(buffers, may_be_source)) continue;
                const Value held = buffer.storage.allocate(b);
                buffer.storage.copy(b, held, std::exchange(sources[buffer.position], held));
            }
            for (const auto [index, buffer] : llvm::enumerate(buffers)) {
                buffer.storage.copy(b, buffer.address, sources[buffer.position]);
                Value& pointer = next[buffer.position] = buffer.address;
                if (!buffer.shares_outer_tiles) continue;
                const auto replace_if_equal = [&](Value candidate, Value replacement) {
                    const Value yielded = b.bitcast(yields[buffer.position], Scalar::U64);
                    pointer = b.select(b.eq(yielded, b.bitcast(candidate, Scalar::U64)), replacement, pointer);
                };
                for (const CarriedBuffer& earlier : buffers.take_front(index)) {
                    if (may_alias(loop.results[earlier.position - 1], loop.results[buffer.position - 1]))
                        replace_if_equal(yields[earlier.position], next[earlier.position]);
                }
                for (const Value outer : get_captured_values(source, loop)) {
                    if (may_alias(outer, loop.results[buffer.position - 1]) && !aliases_.targets(outer).inside)
                        replace_if_equal(map(outer), map(outer));
                }
            }
            return next;
        };
        Values results = b.loop(state[0], ValueList(state).drop_front(), iterate);
        for (const CarriedBuffer& buffer : buffers) {
            if (!buffer.shares_outer_tiles) results[buffer.position - 1] = buffer.address;
        }
        bind(loop.results, results);
    }

    bool may_alias(Value first, Value second) const {
        return aliases_.targets(first).tiles.anyCommon(aliases_.targets(second).tiles);
    }

    bool is_written_after(const Op& tile, const Op& loop) const {
        return llvm::any_of(source.body.ops, [&](const Op* op) {
            return llvm::any_of(aliases_.accesses(*op), [&](const TileAccess& access) {
                return access.writes && access.tiles.anyCommon(aliases_.targets(tile.result()).tiles) &&
                       order_.may_follow(*access.op, loop, tile);
            });
        });
    }

    /// Hoists the tiles that an arm of `branch` yields, so that running the arm again yields the same tile.
    void hoist_yielded_tiles(const Op& branch) {
        llvm::SmallBitVector yielded;
        for (const Value result : branch.results) yielded |= aliases_.targets(result).tiles;
        for (const int number : yielded.set_bits()) {
            const Op* tile = aliases_.tiles[number];
            const auto holds = [&](const Region& arm) { return is_made_once_in(arm, tile); };
            if (llvm::any_of(branch.regions, holds) && hoisted_.insert(tile).second) copy(*tile);
        }
    }

    static bool is_made_once_in(const Region& region, const Op* tile) {
        return llvm::any_of(region.ops, [&](const Op* op) {
            return op == tile || (op->code == If && llvm::any_of(op->regions, [&](const Region& arm) {
                                      return is_made_once_in(arm, tile);
                                  }));
        });
    }

    std::vector<CarriedBuffer> allocate_buffers(const Op& loop) {
        const Region& body = loop.regions[0];
        std::vector<CarriedBuffer> buffers;
        for (size_t n = 1; n < body.params.size(); ++n) {
            const PointsToSet& targets = aliases_.targets(body.params[n]);
            std::optional<TileStorage> smallest;
            bool is_renewed = false;
            llvm::SmallVector<const Op*, 2> outer_tiles;
            for (const int number : targets.tiles.set_bits()) {
                const Op* tile = aliases_.tiles[number];
                const bool is_inner = any_op(body, [&](const Op& inner) { return &inner == tile; });
                is_renewed |= is_inner;
                if (!is_inner) outer_tiles.push_back(tile);
                const TileStorage storage = TileStorage::of(source, *tile);
                if (!smallest || storage.count < smallest->count) smallest = storage;
            }
            if (!is_renewed || targets.elsewhere) continue;
            if (targets.inside) {
                Diagnostic error{.location = loop.location,
                                 .message = "a variable that this loop sets to a new tile cannot also hold a view"};
                throw CompileError(error.help("copy the view into a tile of its own with wp.tile_assign"));
            }
            buffers.push_back({n, *smallest, smallest->allocate(b), llvm::any_of(outer_tiles, [&](const Op* tile) {
                                   return is_written_after(*tile, loop);
                               })});
        }
        return buffers;
    }

    const Specialization no_facts_;
    const TilePointsTo aliases_;
    const ProgramOrder order_;
    llvm::DenseSet<const Op*> hoisted_;
};

/// Replaces the null pointer of a tile variable that is unset on some path with a tile of zeros.
class UnsetTileInitializer : public Rewriter {
public:
    UnsetTileInitializer(const Function& from, Builder& into) : Rewriter(from, into), aliases_(from, no_facts_) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != If && op.code != Loop && op.code != Select) return copy(op);
        Values zeros;
        for (const Value result : op.results)
            zeros.push_back(is_unset_by(op, zeros.size()) ? allocate_zeros(op, result) : Value{});
        if (llvm::all_of(zeros, [](Value tile) { return !tile; })) return copy(op);
        const auto replace_nulls = [&](llvm::MutableArrayRef<Value> values) {
            for (const auto [value, tile] : llvm::zip(values.take_back(zeros.size()), zeros)) {
                if (tile && value == b.zero(Scalar::Ptr)) value = tile;
            }
        };
        Op fresh = remap_operands(op);
        if (op.code != If) replace_nulls(fresh.operands);
        if (op.code == Select) replace_nulls(fresh.operands[1]);
        for (const Region& region : op.regions) {
            fresh.regions.push_back(
                b.region(source.types(region.params), [&](ValueList params) { return inline_region(region, params); }));
            replace_nulls(fresh.regions.back().yields);
        }
        bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
    }

    /// Whether one of the values from which `op` chooses its result number `index` is null, and another is a tile.
    bool is_unset_by(const Op& op, size_t index) const {
        const PointsToSet& targets = aliases_.targets(op.results[index]);
        if (!targets.null || targets.tiles.none()) return false;
        const auto is_null = [&](Value value) { return source.constant(value) == Constant{Scalar::Ptr, 0}; };
        if (op.code == Select) return llvm::any_of(op.operands, is_null);
        if (op.code == Loop) return is_null(op.operands[index + 1]) || is_null(op.regions[0].yields[index + 1]);
        return is_null(op.regions[0].yields[index]) || is_null(op.regions[1].yields[index]);
    }

    /// Returns the address of zeros that cover every view of the tiles that `pointer` may point to.
    Value allocate_zeros(const Op& op, Value pointer) {
        const PointsToSet& targets = aliases_.targets(pointer);
        std::optional<TileStorage> largest;
        for (const int number : targets.tiles.set_bits()) {
            const TileStorage storage = TileStorage::of(source, *aliases_.tiles[number]);
            if (!largest || storage.count > largest->count) largest = storage;
        }
        b.location = op.location;
        // A view with negative strides extends below its address.
        const int margin = targets.inside ? largest->count : 0;
        largest->count += margin;
        const Value tile = largest->allocate(b);
        largest->clear(b, tile);
        return largest->element(b, tile, b.i32(margin));
    }

    const Specialization no_facts_;
    const TilePointsTo aliases_;
};

}  // namespace

Function bufferize_loop_carried_tiles(const Function& fn) {
    // The second run finds the loops' new buffers among the tiles that branches yield.
    return rewrite_with<CarriedTileBufferizer>(
        rewrite_with<CarriedTileBufferizer>(rewrite_with<UnsetTileInitializer>(fn)));
}

}  // namespace weft::ir::tiles
