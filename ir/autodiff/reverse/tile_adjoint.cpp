#include "ir/autodiff/reverse/tile_adjoint.h"

#include <llvm/Support/SaveAndRestore.h>

#include "ir/autodiff/reverse/adjoints.h"
#include "ir/autodiff/reverse/loop_checkpoints.h"
#include "ir/core/tile_ops.h"
#include "ir/core/typed_value.h"
#include "ir/diagnostics/diagnostic.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/tiles/points_to.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;
using tiles::TileStorage;
using TileSet = llvm::SmallBitVector;

/// Copies a primal as ordinary IR.
class PlainWriter : public Rewriter {
public:
    using Rewriter::Rewriter;

protected:
    void rewrite(const Op& op) override {
        if (is_rule_call(op)) return bind(op.results, map(get_inlined_results(op)));
        if (!is_access(op.code) && op.code != Call) return copy(op);
        Op unmarked = remap_operands(op);
        unmarked.flags = OpFlag::None;
        bind(op.results, b.emit(std::move(unmarked), source.types(op.results)));
    }
};

/// Runs a primal again, without effects outside its tiles.
class Replayer : public PlainWriter {
public:
    Replayer(const Analysis& of, Builder& into) : PlainWriter(of.fn, into), analysis(of), aliases(of.fn, nothing_) {
        for (const Op* tile : aliases.tiles) shadows_.insert(of.primal.shadows.lookup(tile->result().id).address.id);
    }

    /// Once dead code is gone, sees which of the loads are left.
    void check_reads(const Function& backward, llvm::DenseSet<const AliasClass*>& read_by_adjoint) const {
        walk(backward.body, [&](const Op& op) {
            const Reread read = rereads_.lookup(&op);
            if (read.original && !read.is_stale)
                read_by_adjoint.insert(&analysis.alias_classes.get_class(read.original->operands[0]));
            if (read.is_stale) reject_stale_read(*read.original);
        });
    }

    [[noreturn]] static void reject_stale_read(const Op& read) {
        Diagnostic error{.location = read.location,
                         .message = "the gradient needs this value, which cannot be computed again"};
        error.note("the backward pass of a kernel with tiles runs the kernel anew, and this memory will have changed");
        throw CompileError(error.help("read from one array or tile, and write to another"));
    }

private:
    const Specialization nothing_;

protected:
    void rewrite(const Op& op) override {
        if (op.code == Print || op.code == Barrier) return;
        if (op.code == Tile) return allocate(op);
        if (!is_access(op.code)) return PlainWriter::rewrite(op);
        const bool is_tile = is_in_tile(op);
        if (op.code == Load || (is_tile && writes_tiles)) PlainWriter::rewrite(op);
        if (op.code == Store) return;
        // A load stands in for an atomic's old value, to find out whether that is needed.
        if (op.code == Atomic) bind(op.results, b.load(map(op.operands[0]), get_accessed_fields(source, op)));
        const bool is_stale = op.code == Atomic || (is_tile ? stale.anyCommon(aliases.targets(op.operands[0]).tiles)
                                                            : analysis.alias_classes.must_be_saved(op));
        if (is_stale || !is_tile) rereads_[b.function().definition(map(op.result()))] = {&op, is_stale};
    }

    bool is_in_tile(const Op& access) const { return aliases.targets(access.operands[0]).tiles.any(); }

    const Analysis& analysis;
    const tiles::TilePointsTo aliases;
    /// False while one `ForAll`, or the lanes' own code, is run from the state before it.
    bool writes_tiles = true;
    /// The tiles whose writes are then missed.
    TileSet stale;

private:
    struct Reread {
        const Op* original = nullptr;
        bool is_stale = false;
    };

    void allocate(const Op& op) {
        copy(op);
        if (shadows_.contains(op.result().id)) TileStorage::of(source, op).clear(b, map(op.result()));
    }

    llvm::DenseSet<uint32_t> shadows_;
    llvm::DenseMap<const Op*, Reread> rereads_;
};

/// Each lane has adjoints of its own. What the block computes once from a value counts for the first lane's.
class BlockReverser : public Replayer {
public:
    BlockReverser(const Analysis& of, Builder& into, AdjointGenerator& generator, bool fuses, int block_dim)
        : Replayer(of, into), generator_(generator), block_dim_(block_dim), adjoints_(of, into, fuses, lookup_) {}

    /// Leaves the tiles from outside as it found them.
    void reverse(const Region& region, ValueList params) {
        bind(region.params, params);
        std::vector<Copies> copies;
        TileSet untouched(aliases.tiles.size());
        for (const Op* op : region.ops) {
            if (op->location) b.location = op->location;
            copies.push_back(writes_tiles ? copy_changed_tiles(*op, untouched) : Copies());
            rewrite(*op);
        }
        for (const auto [op, before] : llvm::reverse(llvm::zip(region.ops, copies))) {
            if (op->location) b.location = op->location;
            restore(before);
            if (op->code == Barrier) tiles::emit_barrier(b);
            if (op->code == Alloca) reverse_local(adjoints_, *op);
            if (analysis.activity.has_adjoint(*op)) reverse(*op, before);
        }
    }

    /// The `Tile` ops of the backward kernel that hold the checkpoints of loops.
    llvm::DenseSet<const Op*> checkpoints;

private:
    using Copies = llvm::SmallVector<std::pair<const Op*, Value>, 1>;

    /// The tiles that an op reads, and those that it writes, apart from its own.
    std::array<TileSet, 2> tiles_of(const Op& op) const {
        std::array<TileSet, 2> sets{TileSet(aliases.tiles.size()), TileSet(aliases.tiles.size())};
        for (const tiles::TileAccess& access : aliases.accesses(op)) sets[access.writes] |= access.tiles;
        for (size_t n = 0; n < aliases.tiles.size(); ++n) {
            if (analysis.is_inside(aliases.tiles[n]->result(), op)) sets[0][n] = sets[1][n] = false;
        }
        return sets;
    }

    Copies copy_changed_tiles(const Op& op, TileSet& untouched) {
        if (op.code == Tile) untouched.set(llvm::find(aliases.tiles, &op) - aliases.tiles.begin());
        auto [read, written] = tiles_of(op);
        untouched.reset(read);
        Copies copies;
        for (const int number : written.set_bits()) {
            if (untouched[number]) continue;
            const Op* tile = aliases.tiles[number];
            TileStorage storage = TileStorage::of(source, *tile);
            storage.label = "a copy of " + storage.label + " for the gradient";
            storage.copy(b, copies.emplace_back(tile, storage.allocate(b)).second, map(tile->result()));
        }
        untouched.reset(written);
        return copies;
    }

    void restore(const Copies& copies) {
        for (const auto& [tile, copy] : copies) TileStorage::of(source, *tile).copy(b, map(tile->result()), copy);
    }

    void reverse(const Op& op, const Copies& before) {
        if (op.code == ForAll) return reverse_for_all(op);
        if (op.code == MatMul) return reverse_matmul(op);
        if (is_access(op.code)) return reverse_transfer(op);
        if (!op.regions.empty()) {
            const bool enters_lanes = writes_tiles && !tiles::find_collective(op);
            const llvm::SaveAndRestore frozen(writes_tiles, writes_tiles && !enters_lanes);
            const llvm::SaveAndRestore missed(stale, enters_lanes ? tiles_of(op)[1] : stale);
            return op.code == If ? reverse_branch(op) : reverse_loop(op, enters_lanes ? Copies() : before);
        }
        const bool is_seeded = llvm::any_of(op.results, [&](Value result) { return adjoints_[result].value; });
        if (!is_seeded && !analysis.activity.passes_gradients(op)) return;
        if (op.code == Call && stale.anyCommon(tiles_of(op)[0])) reject_stale_read(op);
        op.code == Call ? reverse_call(adjoints_, op, generator_.get_gradient_function(*op.callee))
                        : reverse_arithmetic(adjoints_, op);
    }

    // Control.

    Values active_in(ValueList values) const {
        return Values(llvm::make_filter_range(values, [&](Value value) { return adjoints_.is_active(value); }));
    }

    Values zeros_for(ValueList olds) {
        return Values(llvm::map_range(olds, [&](Value old) { return b.zero(get_derivative_type(source.type(old))); }));
    }

    /// What some work adds to the adjoints of these values, which themselves stay as they were.
    Values contributions(ValueList olds, Builder::Body work) {
        llvm::SmallVector<Adjoint> outer;
        for (const Value old : olds) outer.push_back(std::exchange(adjoints_[old], {}));
        work();
        Values amounts;
        for (const auto [old, kept] : llvm::zip(olds, outer)) {
            amounts.push_back(adjoints_.value(old));
            adjoints_[old] = kept;
        }
        return amounts;
    }

    void add(ValueList olds, ValueList amounts) {
        for (const auto [old, amount] : llvm::zip(olds, amounts)) {
            if (amount != b.zero(b.type(amount))) adjoints_.add(old, {amount});
        }
    }

    Values sums(ValueList left, ValueList right) {
        Values total;
        for (const auto [x, y] : llvm::zip(left, right)) total.push_back(y == b.zero(b.type(y)) ? x : b.add(x, y));
        return total;
    }

    void reverse_branch(const Op& op) {
        const Values captured = active_in(tiles::get_captured_values(source, op));
        const auto arm = [&](const Region& region) {
            return contributions(captured, [&] {
                for (const auto [yield, result] : llvm::zip(region.yields, op.results))
                    adjoints_.add(yield, adjoints_[result]);
                reverse(region, {});
            });
        };
        add(captured,
            b.if_else(map(op.operands[0]), [&] { return arm(op.regions[0]); }, [&] { return arm(op.regions[1]); }));
    }

    /// Allocates the checkpoints of each tile that `loop` both reads and writes.
    Copies allocate_checkpoints(const Op& loop, int slot_count) {
        auto [read, written] = tiles_of(loop);
        written &= read;
        Copies stacks;
        for (const int number : written.set_bits()) {
            TileStorage storage = TileStorage::of(source, *aliases.tiles[number]);
            storage.label = "the checkpoints of " + storage.label + " for the gradient";
            storage.count *= slot_count;
            stacks.emplace_back(aliases.tiles[number], storage.allocate(b));
            checkpoints.insert(b.function().definition(stacks.back().second));
        }
        return stacks;
    }

    void copy_checkpoint(const Copies& stacks, Value slot, bool is_save) {
        for (const auto& [tile, stack] : stacks) {
            const TileStorage storage = TileStorage::of(source, *tile);
            const Value saved = storage.element(b, stack, b.mul(slot, b.i32(storage.count)));
            is_save ? storage.copy(b, saved, map(tile->result())) : storage.copy(b, map(tile->result()), saved);
        }
    }

    void reverse_loop(const Op& op, const Copies& before) {
        const Region& body = op.regions[0];
        const Values captured = active_in(tiles::get_captured_values(source, op));
        Values params, yields, first, initial = zeros_for(captured);
        for (size_t n = 1; n < body.params.size(); ++n) {
            if (!adjoints_.is_active(body.params[n])) continue;
            params.push_back(body.params[n]);
            yields.push_back(body.yields[n]);
            first.push_back(op.operands[n]);
            initial.push_back(adjoints_.value(op.results[n - 1]));
        }
        const auto get_arguments = [](Value iteration, ValueList state) {
            Values arguments{iteration};
            llvm::append_range(arguments, state);
            return arguments;
        };
        const auto advance = [&](Value iteration, ValueList state) {
            return Values(ValueList(inline_region(body, get_arguments(iteration, state))).drop_front());
        };
        const auto reverse_iteration = [&](Value iteration, ValueList state, ValueList carried) {
            const Values amounts = contributions(captured, [&] {
                add(yields, carried.take_back(yields.size()));
                reverse(body, get_arguments(iteration, state));
            });
            Values next = sums(carried.take_front(captured.size()), amounts);
            for (const Value param : params) next.push_back(adjoints_.value(param));
            return next;
        };
        const Value trip_count = map(analysis.primal.trip_count(op));
        const Values state = map(ValueList(op.operands).drop_front());
        const int slot_count = choose_slot_count(b.function(), trip_count, state.size());
        const Copies stacks = writes_tiles ? allocate_checkpoints(op, slot_count) : Copies();
        const auto save_tiles = [&](Value slot) { copy_checkpoint(stacks, slot, true); };
        const auto restore_tiles = [&](Value slot) { copy_checkpoint(stacks, slot, false); };
        const Values results = emit_reversed_loop(
            b, {trip_count, state, slot_count, save_tiles, restore_tiles, advance, reverse_iteration}, initial);
        // The tiles that the loop only writes have no checkpoints.
        restore(before);
        add(captured, ValueList(results).take_front(captured.size()));
        add(first, ValueList(results).take_back(first.size()));
    }

    // Collective ops.

    Value sum_over_lanes(Value own) {
        const TypedValue zero = make_zero_value(b, b.type(own));
        const Value cell = TileStorage::of(zero.type, 1, "the gradient of a sum").allocate(b);
        store(b, cell, zero);
        b.atomic(AtomicOp::Add, cell, zero.type.scalars(), own);
        return load(b, cell, zero.type).value();
    }

    void reverse_for_all(const Op& op) {
        if (any_op(op.regions[0], [](const Op& inner) { return inner.code == Alloca; })) {
            throw CompileError(op.location,
                               "the gradient of a function that has local arrays and is applied to a tile is "
                               "not supported yet");
        }
        Values summed, seeds;
        for (const auto [term, result] : llvm::zip(op.regions[0].yields, op.results)) {
            if (!adjoints_[result]) continue;
            summed.push_back(term);
            seeds.push_back(sum_over_lanes(adjoints_[result].value));
        }
        const Values captured = active_in(tiles::get_captured_values(source, op));
        const llvm::SaveAndRestore frozen(writes_tiles, false);
        const llvm::SaveAndRestore within(for_all_, &op);
        const auto body = [&](ValueList at) {
            return contributions(captured, [&] {
                add(summed, seeds);
                reverse(op.regions[0], at);
            });
        };
        Values totals = tiles::emit_reduce_all(b, map(tiles::get_extents(op)), zeros_for(captured), body,
                                               [&](ValueList x, ValueList y) { return sums(x, y); });
        for (Value& total : totals)
            total = b.select(b.eq(tiles::emit_lane_id(b, block_dim_), b.i32(0)), total, b.zero(b.type(total)));
        add(captured, totals);
    }

    void reverse_matmul(const Op& op) {
        const tiles::MatMulOp product = tiles::MatMulOp::of(source, op);
        const auto at = [&](tiles::MatrixView matrix, Value data) { return matrix.data = map(data), matrix; };
        const auto value = [&](const tiles::MatrixView& matrix) { return at(matrix, matrix.data); };
        const auto gradient = [&](const tiles::MatrixView& matrix) {
            return at(matrix, analysis.primal.shadows.lookup(matrix.data.id).address);
        };
        tiles::MatrixView seed = gradient(product.out);
        const TileSet& written = aliases.targets(product.out.data).tiles;
        if (!product.accumulates || written.anyCommon(tiles_of(op)[0])) {
            const tiles::MatrixView out = seed;
            const TypedValue zero = make_zero_value(b, out.type);
            seed = {TileStorage::of(out.type, product.rows * product.columns, "the gradient of a product").allocate(b),
                    out.type, product.columns * size_of(out.type), size_of(out.type)};
            tiles::emit_for_all(b, {b.i32(product.rows), b.i32(product.columns)}, [&](ValueList place) {
                store(b, seed.at(b, place[0], place[1]), load(b, out.at(b, place[0], place[1]), out.type));
                if (!product.accumulates) store(b, out.at(b, place[0], place[1]), zero);
            });
        }
        tiles::MatMulOp{
            product.rows,          product.depth, product.columns, true, seed, value(product.right).transposed(),
            gradient(product.left)}
            .emit(b);
        tiles::MatMulOp{product.depth, product.columns,        product.rows, true, value(product.left).transposed(),
                        seed,          gradient(product.right)}
            .emit(b);
    }

    // Memory.

    /// Whether no other iteration of the `ForAll` at hand touches what this access does.
    bool is_own(const Op& access) const {
        if (!for_all_) return false;
        const auto own = tiles::InjectiveAddress::of(source, *for_all_, access.operands[0]);
        return own && llvm::all_of(aliases.accesses(*for_all_), [&](const tiles::TileAccess& other) {
                   return !other.tiles.anyCommon(aliases.targets(access.operands[0]).tiles) ||
                          (other.address && tiles::InjectiveAddress::of(source, *for_all_, other.address) == own);
               });
    }

    void reverse_transfer(const Op& op) {
        if (analysis.sharing(op) == Sharing::RaceChecked) {
            Diagnostic error{.location = op.location,
                             .message =
                                 "the gradient of a kernel with tiles that writes to an array and also reads or "
                                 "adds to it is not supported yet"};
            throw CompileError(error.help("read from one array, and write to another"));
        }
        const std::optional<Shadow> shadow = analysis.alias_classes.get_gradient_shadow(op);
        const bool is_tile = is_in_tile(op);
        const bool is_special = op.code == Store ? is_tile || for_all_ : op.code == Load && is_tile && is_own(op);
        if (!shadow) return;
        if (!is_special) return reverse_access(adjoints_, op);

        llvm::SmallVector<ScalarField, 4> parts;
        Values moved, zeros;
        for (const auto [n, part] : llvm::enumerate(get_accessed_fields(source, op))) {
            if (op.code == Load ? !adjoints_[op.results[n]] : !is_float(part.type)) continue;
            parts.push_back(part);
            moved.push_back(op.code == Load ? op.results[n] : op.operands[n + 1]);
            zeros.push_back(b.zero(part.type));
        }
        const Value address = map(shadow->address);
        if (op.code == Load) {
            Values next = b.load(address, parts);
            for (const auto [sum, old] : llvm::zip(next, moved))
                sum = b.add(sum, b.convert(adjoints_[old].value, b.type(sum)));
            return b.store(address, parts, next);
        }
        // Of several lanes or blocks that store one value in one place, only one takes its gradient.
        const auto take = [&] {
            if (!is_tile || !for_all_) return b.atomic(AtomicOp::Exchange, address, parts, zeros);
            const Values taken = b.load(address, parts);
            b.store(address, parts, zeros);
            return taken;
        };
        add(moved, b.if_else(map(shadow->is_present), take, [&] { return zeros; }));
    }

    struct Lookup {
        BlockReverser& reverser;
        Value operator()(Value old) const { return reverser.map(old); }
    };

    AdjointGenerator& generator_;
    int block_dim_;
    Lookup lookup_{*this};
    Adjoints adjoints_;
    const Op* for_all_ = nullptr;
};

}  // namespace

Function write_block_forward(const Analysis& analysis) {
    Function fn = rewrite_with<PlainWriter>(analysis.fn);
    remove_dead_code(fn);
    return fn;
}

BlockBackward write_block_backward(const Analysis& analysis, AdjointGenerator& generator, const KernelOptions& options,
                                   int grid_rank, llvm::DenseSet<const AliasClass*>& read_by_adjoint) {
    llvm::DenseSet<const Op*> checkpoints;
    Function backward = rebuild(analysis.fn, [&](Builder& b, ValueList params) {
        BlockReverser reverser(analysis, b, generator, options.fuse_multiply_add, options.block_dim);
        reverser.reverse(analysis.fn.body, params);
        // The forward kernel has made every check.
        remove_dead_code(b.function(), false);
        reverser.check_reads(b.function(), read_by_adjoint);
        checkpoints = std::move(reverser.checkpoints);
        return Values{};
    });
    backward.info.name += "_backward";
    const int64_t block_bytes = spill_checkpoints(backward, checkpoints, options.block_dim, grid_rank);
    return {std::move(backward), block_bytes};
}

}  // namespace weft::ir::autodiff
