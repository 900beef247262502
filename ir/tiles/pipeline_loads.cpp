#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Support/MathExtras.h>

#include "ir/core/rewriter.h"
#include "ir/tiles/contiguity.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

constexpr int min_copy_size = 4, max_copy_size = 16;

class LoadPipeliner : public Rewriter {
public:
    LoadPipeliner(const Function& from, Builder& into, const Specialization& specialization, int stage_count)
        : Rewriter(from, into),
          aliases_(from, specialization),
          points_to_(from, specialization),
          divisibility_(from, specialization),
          stage_count_(stage_count) {}

private:
    /// A `ForAll` that only copies from read-only arrays to operands of matrix multiplications.
    struct Transfer {
        const Op* for_all;
        /// The elements that one instruction copies.
        int length;
    };

    struct Pipeline {
        std::vector<Transfer> transfers;
        std::vector<const Op*> tiles;
        /// The ops of the loop's body that the transfers depend on.
        llvm::DenseSet<const Op*> slice;
    };

    void rewrite(const Op& op) override {
        if (replaced_.contains(&op)) return;
        const Pipeline pipeline = op.code == Loop ? plan(op) : Pipeline{};
        if (pipeline.transfers.empty()) return copy(op);
        const Region& body = op.regions[0];
        const Value count = b.convert(map(op.operands[0]), Scalar::U32);
        Values buffers;
        for (const Op* tile : pipeline.tiles) {
            TileStorage storage = TileStorage::of(source, *tile);
            storage.count = get_stage_size(*tile) / storage.element_size * stage_count_;
            buffers.push_back(storage.allocate(b));
            replaced_.insert(tile);
        }
        for (const Transfer& transfer : pipeline.transfers) replaced_.insert(transfer.for_all);

        const auto select_stage = [&](Value iteration) {
            const Value stage = emit_remainder(b, iteration, b.i32(stage_count_));
            for (const auto [tile, buffer] : llvm::zip(pipeline.tiles, buffers))
                bind(tile->result(), b.element(buffer, stage, b.i32(get_stage_size(*tile))));
        };
        const auto prefetch = [&](Value iteration) {
            b.if_then(b.lt(b.convert(iteration, Scalar::U32), count), [&] {
                select_stage(iteration);
                bind(body.params[0], iteration);
                for (const Op* inner : body.ops) {
                    if (pipeline.slice.contains(inner)) copy(*inner);
                }
                for (const Transfer& transfer : pipeline.transfers) emit_transfer(transfer);
            });
            b.emit({.code = AsyncCommit}, {});
        };
        for (int iteration = 0; iteration < stage_count_ - 1; ++iteration) prefetch(b.i32(iteration));
        bind(op.results, b.loop(map(op.operands[0]), map(ValueList(op.operands).drop_front()),
                                [&](Value iteration, ValueList carried) {
                                    // After the barrier this iteration's stage is complete, and no thread still reads
                                    // the previous one.
                                    b.emit({.code = AsyncWait, .immediate = static_cast<uint32_t>(stage_count_ - 2)},
                                           {});
                                    emit_barrier(b);
                                    prefetch(b.add(iteration, b.i32(stage_count_ - 1)));
                                    select_stage(iteration);
                                    Values params{iteration};
                                    llvm::append_range(params, carried);
                                    return inline_region(body, params);
                                }));
    }

    int get_stage_size(const Op& tile) const {
        return static_cast<int>(llvm::alignTo(TileStorage::of(source, tile).bytes(), max_copy_size));
    }

    /// Returns the `Load` whose results `store` stores, and the `If` that replaces them with zeros, if there is one.
    std::pair<const Op*, const Op*> find_source(const Op& store) const {
        const ValueList stored = ValueList(store.operands).drop_front();
        const Op* origin = source.definition(stored[0]);
        if (!origin || ValueList(origin->results) != stored) return {};
        if (origin->code == Load) return {origin, nullptr};
        if (origin->code != If || !origin->regions[1].ops.empty()) return {};
        const Op* load = source.defined_by(origin->regions[0].yields[0], Load);
        const bool has_zeros = llvm::all_of(origin->regions[1].yields, [&](Value yield) {
            return source.constant(yield) == Constant{source.type(yield), 0};
        });
        if (!load || load->results != origin->regions[0].yields || !has_zeros) return {};
        return {load, origin};
    }

    bool is_read_only_load(const Op& op) const {
        return op.code == Load && aliases_.get_parameter_index(aliases_.get_object(op.operands[0])) &&
               aliases_.is_read_only(aliases_.get_alias_set(aliases_.get_object(op.operands[0])));
    }

    Pipeline plan(const Op& loop) {
        const Region& body = loop.regions[0];
        Pipeline pipeline;
        // A prefetch may fault, and must not do so for an iteration that is never run, or before an earlier print.
        if (!is_counted(source, loop) || source.constant(body.yields[0]) != Constant{Scalar::Bool, 1} ||
            !any_op(body, [](const Op& op) { return op.code == MatMul; }) ||
            any_op(body, [](const Op& op) { return op.code == Print; }))
            return pipeline;
        const std::vector<TileAccess> accesses = points_to_.accesses(loop);
        for (const Op* op : body.ops) {
            if (op->code != ForAll || !op->results.empty() || get_constant_extents(source, *op).empty()) continue;
            Pipeline extended = pipeline;
            if (add_transfer(body, accesses, *op, extended)) pipeline = std::move(extended);
        }
        return pipeline;
    }

    bool add_transfer(const Region& body, llvm::ArrayRef<TileAccess> accesses, const Op& for_all, Pipeline& pipeline) {
        llvm::SmallPtrSet<const Op*, 8> copy_ops;
        int size = 0;
        for (const Op* store : for_all.regions[0].ops) {
            if (store->code != Store) continue;
            const auto [load, branch] = find_source(*store);
            const Op* tile = get_underlying_tile(source, store->operands[0]);
            if (!load || !is_read_only_load(*load) || !tile || !llvm::is_contained(body.ops, tile) ||
                !is_operand_written_once(*tile, accesses))
                return false;
            const int previous_size = std::exchange(size, get_access_size(source, *store));
            if (size == 0 || size != get_access_size(source, *load) || (previous_size && previous_size != size))
                return false;
            copy_ops.insert({store, load, branch ? branch : load});
            pipeline.tiles.push_back(tile);
        }
        // The loaded values must have no other use than their store.
        const auto is_unrelated = [&](const Op& op) {
            if (op.code != Store &&
                llvm::any_of(op.operands, [&](Value operand) { return copy_ops.contains(source.definition(operand)); }))
                return true;
            return !is_pure(op.code) && !copy_ops.contains(&op);
        };
        if (size == 0 || any_op(for_all.regions[0], is_unrelated)) return false;
        for (const Value captured : get_captured_values(source, for_all)) {
            if (!add_to_slice(body, captured, pipeline)) return false;
        }
        for (int length = max_copy_size / size; length * size >= min_copy_size; length /= 2) {
            if (get_constant_extents(source, for_all).back() % length != 0) continue;
            const ContiguityAnalysis contiguity(source, for_all, length, divisibility_);
            if (!llvm::all_of(copy_ops, [&](const Op* op) { return op->code == If || contiguity.is_contiguous(*op); }))
                continue;
            pipeline.transfers.push_back({&for_all, length});
            return true;
        }
        return false;
    }

    bool is_operand_written_once(const Op& tile, llvm::ArrayRef<TileAccess> accesses) const {
        const llvm::SmallBitVector& own = points_to_.targets(tile.result()).tiles;
        int write_count = 0;
        bool is_operand = false;
        for (const TileAccess& access : accesses) {
            if (!access.tiles.anyCommon(own)) continue;
            write_count += access.writes;
            is_operand |= access.op->code == MatMul;
        }
        return write_count == 1 && is_operand && !points_to_.stored.tiles.anyCommon(own);
    }

    /// Returns whether `value` can be computed for a later iteration, and adds the ops that do so to `pipeline`.
    bool add_to_slice(const Region& body, Value value, Pipeline& pipeline) const {
        if (llvm::is_contained(ValueList(body.params).drop_front(), value)) return false;
        const Op* op = source.definition(value);
        if (!llvm::is_contained(body.ops, op) || llvm::is_contained(pipeline.tiles, op)) return true;
        if (!is_pure(op->code) && op->code != BoundsCheck && !is_read_only_load(*op)) return false;
        return !pipeline.slice.insert(op).second ||
               llvm::all_of(op->operands, [&](Value operand) { return add_to_slice(body, operand, pipeline); });
    }

    void emit_transfer(const Transfer& transfer) {
        const Region& body = transfer.for_all->regions[0];
        Values extents = map(get_extents(*transfer.for_all));
        extents.back() = b.div(extents.back(), b.i32(transfer.length));
        b.location = transfer.for_all->location;
        emit_for_all(b, extents, [&](ValueList indices) {
            bind(body.params, indices);
            bind(body.params.back(), b.mul(indices.back(), b.i32(transfer.length)));
            walk(body, [&](const Op& op) {
                if (is_pure(op.code)) return copy(op);
                if (op.code != Store) return;
                const auto [load, branch] = find_source(op);
                b.emit({.code = AsyncCopy,
                        .immediate = static_cast<uint32_t>(transfer.length * get_access_size(source, op)),
                        .operands = {map(op.operands[0]), map(load->operands[0]),
                                     branch ? map(branch->operands[0]) : b.boolean(true)}},
                       {});
            });
        });
    }

    const AliasAnalysis aliases_;
    const TilePointsTo points_to_;
    DivisibilityAnalysis divisibility_;
    int stage_count_;
    llvm::DenseSet<const Op*> replaced_;
};

}  // namespace

Function pipeline_loads(const Function& fn, const Specialization& specialization, int stage_count) {
    return rewrite_with<LoadPipeliner>(fn, specialization, stage_count);
}

}  // namespace weft::ir::tiles
