#include <llvm/Support/MathExtras.h>

#include "ir/core/op_views.h"
#include "ir/core/typed_value.h"
#include "ir/passes/build_ssa.h"
#include "ir/tiles/contiguity.h"
#include "ir/tiles/distributor.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/thread_matmul.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

class ThreadDistributor : public Distributor {
public:
    ThreadDistributor(const Function& from, Builder& into, const Specialization& specialization,
                      const BlockTarget& block_target, llvm::ArrayRef<ThreadLayout> layouts)
        : Distributor(from, into, block_target), layouts_(layouts), divisibility_(from, specialization) {}

private:
    void rewrite(const Op& op) override {
        if (op.code == Tile && op.immediate) return declare_registers(op);
        if (op.code == MatMul) return emit_matmul(op);
        if (const Op* tile = get_promoted_tile(op)) return access_registers(op, *tile);
        if (op.code != ForAll) return copy(op);
        const Values identities = map(get_identities(op));
        const Values terms =
            op.immediate ? distribute_by_layout(op, identities) : distribute_dynamically(op, identities);
        if (!terms.empty()) bind(op.results, reduce_across_block(op, terms));
    }

    Value emit_lane() { return emit_lane_id(b, target.block_dim); }
    Value emit_thread_count() {
        return target.layout == BlockLayout::Tiled ? b.i32(target.block_dim)
                                                   : emit_active_lane_count(b, target.block_dim);
    }
    const ThreadLayout& get_layout(const Op& op) const { return layouts_[op.immediate - 1]; }

    // Tiles in registers.

    void declare_registers(const Op& tile) {
        const TileStorage storage = TileStorage::of(source, tile);
        for (int slot = 0; slot < get_layout(tile).get_slot_count(); ++slot) {
            for (const ScalarField& scalar : storage.scalars) {
                // The assignment keeps an enclosing loop from carrying the variable.
                b.set(registers_[{&tile, slot, scalar.offset}] = b.variable(scalar.type), b.zero(scalar.type));
            }
        }
        bind(tile.result(), b.zero(Scalar::Ptr));
    }

    const Op* get_promoted_tile(const Op& access) const {
        if (access.code != Load && access.code != Store) return nullptr;
        const Op* tile = get_underlying_tile(source, access.operands[0]);
        return tile && tile->immediate ? tile : nullptr;
    }

    void access_registers(const Op& access, const Op& tile) {
        for (const auto [index, offset] : llvm::enumerate(access.offsets)) {
            const Variable variable = registers_.at({&tile, slot_, offset});
            access.code == Load ? bind(access.results[index], b.get(variable))
                                : b.set(variable, map(access.operands[index + 1]));
        }
    }

    void emit_matmul(const Op& op) {
        const ThreadLayout& layout = get_layout(op);
        MatMulOp matmul = MatMulOp::of(source, op);
        const Op* tile = get_underlying_tile(source, matmul.out.data);
        const bool is_promoted = tile && tile->immediate;
        for (MatrixView* matrix : {&matmul.left, &matmul.right, &matmul.out}) matrix->data = map(matrix->data);
        const Scalar sum_type = is_half(matmul.out.type) ? Scalar::F32 : matmul.out.type;
        const Value lane = emit_lane();
        const auto emit_address = [&](int slot) {
            const Values first = layout.emit_indices(b, lane, b.i32(0), {layout.rows, layout.columns});
            const auto [down, across] = layout.get_slot_offset(slot);
            MatrixView own = matmul.out;
            own.data = own.at(b, first[0], first[1]);
            return own.at(b, b.i32(down), b.i32(across));
        };
        b.if_then(layout.emit_is_active(b, lane, b.i32(0)), [&] {
            Values sums(layout.get_slot_count(), b.zero(sum_type));
            for (int slot = 0; matmul.accumulates && slot < std::ssize(sums); ++slot) {
                const Value old = is_promoted ? b.get(registers_.at({tile, slot, 0}))
                                              : load(b, emit_address(slot), matmul.out.type).value();
                sums[slot] = b.convert(old, sum_type);
            }
            sums = emit_thread_matmul(b, matmul, layout, lane, sums);
            for (int slot = 0; slot < std::ssize(sums); ++slot) {
                const Value sum = b.convert(sums[slot], matmul.out.type);
                is_promoted ? b.set(registers_.at({tile, slot, 0}), sum)
                            : store(b, emit_address(slot), make_scalar_value(b, sum));
            }
        });
    }

    // Loops.

    /// For extents or a thread count that are known only at run time.
    Values distribute_dynamically(const Op& loop, ValueList initial) {
        const Values extents = map(get_extents(loop));
        Value count = b.i32(1);
        for (const Value extent : extents) count = b.mul(count, extent);
        return distribute_cyclically(
            count, emit_lane(), emit_thread_count(), initial, [&](Value index, ValueList terms) {
                Values indices(extents.size());
                for (size_t axis = extents.size() - 1; axis > 0; --axis) {
                    const Value outer = emit_quotient(b, index, extents[axis]);
                    indices[axis] = b.sub(std::exchange(index, outer), b.mul(outer, extents[axis]));
                }
                indices[0] = index;
                return combine(loop, terms, inline_region(loop.regions[0], indices));
            });
    }

    Values distribute_by_layout(const Op& loop, Values terms) {
        const ThreadLayout& layout = get_layout(loop);
        const llvm::SmallVector<int, 4> extents = get_constant_extents(source, loop);
        const ContiguityAnalysis contiguity(source, loop, layout.vector_length, divisibility_);
        length_ = layout.vector_length;
        const auto step = [&](Value chunk, ValueList before) {
            const auto run = [&] {
                return run_chunk(loop, contiguity, layout.emit_indices(b, emit_lane(), chunk, extents), Values(before));
            };
            return b.if_else(layout.emit_is_active(b, emit_lane(), chunk), run, [&] { return Values(before); });
        };
        const bool uses_registers = any_op(loop.regions[0], [&](const Op& inner) { return get_promoted_tile(inner); });
        if (!uses_registers && layout.kind == ThreadLayout::Kind::Cyclic) {
            terms = repeat(b.i32(layout.get_chunk_count()), terms, step);
        } else {
            for (int chunk = 0; chunk < layout.get_chunk_count(); ++chunk) {
                first_slot_ = chunk * length_;
                terms = step(b.i32(chunk), terms);
            }
        }
        first_slot_ = slot_ = 0;
        return terms;
    }

    /// Unrolls and jams the iterations of one chunk, whose first has `indices`.
    Values run_chunk(const Op& loop, const ContiguityAnalysis& contiguity, ValueList indices, Values terms) {
        const Region& body = loop.regions[0];
        bind(body.params, indices);
        copies_.clear();
        for (int n = 0; n < length_; ++n) copies_[body.params.back().id].push_back(b.add(indices.back(), b.i32(n)));
        const Values yields = jam(body, contiguity);
        for (int n = 0; n < length_; ++n)
            terms = combine(loop, terms, ValueList(yields).slice(n * terms.size(), terms.size()));
        return terms;
    }

    /// Binds `olds` to their values in iteration `n` of the chunk.
    void select_iteration(int n, ValueList olds) {
        slot_ = first_slot_ + n;
        for (const Value old : olds) {
            if (const auto found = copies_.find(old.id); found != copies_.end()) bind(old, found->second[n]);
        }
    }

    /// Returns the new values of `olds` in each iteration of the chunk in turn.
    Values map_iterations(ValueList olds) {
        Values all;
        for (int n = 0; n < length_; ++n) {
            select_iteration(n, olds);
            all.append(map(olds));
        }
        return all;
    }

    /// The inverse of `map_iterations`.
    void bind_iterations(ValueList olds, ValueList all) {
        for (const auto [index, value] : llvm::enumerate(all)) copies_[olds[index % olds.size()].id].push_back(value);
    }

    /// Emits each op of `region` for all iterations of the chunk, and returns the yields as `map_iterations` does.
    Values jam(const Region& region, const ContiguityAnalysis& contiguity) {
        for (const Op* op : region.ops) {
            if (op->location) b.location = op->location;
            if (op->code == If && contiguity.is_invariant(op->operands[0])) {
                select_iteration(0, op->operands);
                bind_iterations(op->results, b.if_else(
                                                 map(op->operands[0]), [&] { return jam(op->regions[0], contiguity); },
                                                 [&] { return jam(op->regions[1], contiguity); }));
            } else if (contiguity.is_contiguous(*op) && !get_promoted_tile(*op)) {
                emit_wide_access(*op);
            } else if (!op->results.empty() && contiguity.is_invariant(op->result()) && !get_promoted_tile(*op)) {
                select_iteration(0, op->operands);
                rewrite(*op);
            } else {
                const Values captured = get_captured_values(source, *op);
                Values results;
                for (int n = 0; n < length_; ++n) {
                    select_iteration(n, captured);
                    rewrite(*op);
                    results.append(map(op->results));
                }
                bind_iterations(op->results, results);
            }
        }
        return map_iterations(region.yields);
    }

    void emit_wide_access(const Op& access) {
        const ValueList values = AccessOp{access}.get_values();
        const int size = get_access_size(source, access);
        llvm::SmallVector<ScalarField, 16> scalars;
        for (int n = 0; n < length_; ++n) {
            for (const auto [value, offset] : llvm::zip(values, access.offsets))
                scalars.push_back({source.type(value), n * size + offset});
        }
        const Value address = map_iterations(access.operands[0]).front();
        access.code == Load ? bind_iterations(values, b.load(address, scalars))
                            : b.store(address, scalars, map_iterations(values));
    }

    // Reductions.

    Values reduce_across_block(const Op& loop, Values terms) {
        const Value lane = emit_lane(), thread_count = emit_thread_count();
        for (int distance = BlockTarget::warp_size / 2; distance > 0; distance /= 2) {
            if (distance >= target.block_dim) continue;
            const Values others = shuffle_all(terms, distance);
            const Value is_active =
                target.has_full_warps() ? b.boolean(true) : b.lt(b.xor_(lane, b.i32(distance)), thread_count);
            terms = b.if_else(is_active, [&] { return combine(loop, terms, others); }, [&] { return terms; });
        }
        if (target.block_dim <= BlockTarget::warp_size) return shuffle_all(terms, 0);

        // The first lane of each warp stores its partial result, and every lane combines the partial results.
        std::vector<TypedValue> items;
        for (const Value term : terms) items.push_back(make_scalar_value(b, term));
        const TypedValue partial = make_tuple_value(items);
        const TileStorage storage =
            TileStorage::of(partial.type, static_cast<int>(llvm::divideCeil(target.block_dim, BlockTarget::warp_size)),
                            "the warps' partial results of a reduction");
        const Value cells = storage.allocate(b), size = b.i32(BlockTarget::warp_size);
        const auto load_partial = [&](Value warp) {
            return load(b, storage.element(b, cells, warp), partial.type).scalars;
        };
        b.if_then(b.eq(emit_remainder(b, lane, size), b.i32(0)),
                  [&] { store(b, storage.element(b, cells, emit_quotient(b, lane, size)), partial); });
        emit_barrier(b);
        terms =
            repeat(emit_quotient(b, b.sub(thread_count, b.i32(1)), size), load_partial(b.i32(0)),
                   [&](Value n, ValueList before) { return combine(loop, before, load_partial(b.add(n, b.i32(1)))); });
        emit_barrier(b);
        return terms;
    }

    llvm::ArrayRef<ThreadLayout> layouts_;
    DivisibilityAnalysis divisibility_;
    /// By tile, slot and byte offset in the element.
    llvm::DenseMap<std::tuple<const Op*, int, uint32_t>, Variable> registers_;
    /// The length and first slot of the chunk that is being emitted, and the slot of its current iteration.
    int length_ = 1, first_slot_ = 0, slot_ = 0;
    /// The new values, in each iteration of the chunk, of the old values that may differ between iterations.
    llvm::DenseMap<uint32_t, Values> copies_;
};

}  // namespace

Function distribute_over_threads(const Function& fn, const Specialization& specialization, const BlockTarget& target,
                                 llvm::ArrayRef<ThreadLayout> layouts) {
    return build_ssa(rewrite_with<ThreadDistributor>(fn, specialization, target, layouts));
}

}  // namespace weft::ir::tiles
