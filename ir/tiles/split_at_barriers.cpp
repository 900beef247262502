#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/MathExtras.h>

#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/core/typed_value.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// An index or address of at most this many ops is rematerialized, which also keeps it affine in the lane.
constexpr int max_rematerialization_cost = 12;

class Splitter : public Rewriter {
public:
    Splitter(const Function& from, Builder& into, const Specialization& specialization, int block_dim)
        : Rewriter(from, into),
          specialization_(specialization),
          uniformity_(from, specialization),
          block_dim_(block_dim) {}

    void run(ValueList params) {
        bind(source.body.params, params);
        allocate_locals(source.body);
        split(source.body, {}, {});
    }

private:
    /// A lane's value that is spilled to a tile when the segment ends.
    struct Spill {
        Value old, cells;
    };

    // Block-level code.

    /// Returns the new values of the uniform `yields`, which have no `cells`, and spills the others.
    Values split(const Region& region, ValueList yields, ValueList cells) {
        for (const Op* op : region.ops) {
            if (op->location) b.location = op->location;
            schedule(*op);
        }
        Values uniform = spill_varying(yields, cells);
        flush();
        return uniform;
    }

    Values spill_varying(ValueList values, ValueList cells) {
        Values uniform;
        for (const auto [value, to] : llvm::zip(values, cells)) {
            to ? spills_.push_back({value, to}) : uniform.push_back(map(value));
        }
        return uniform;
    }

    void schedule(const Op& op) {
        if (find_collective(op)) {
            if (op.code == Loop) return split_loop(op);
            flush();
            if (op.code == If) return split_branch(op);
            if (op.code != Barrier) copy(op);
            return;
        }
        if (!uniformity_.is_uniform(op)) {
            segment_.push_back(&op);
            segment_reads_ |= includes(op, [](const Op& each) { return each.code == Load; });
            segment_writes_ |= includes(op, writes);
            return;
        }
        // A uniform op is moved ahead of the segment unless their memory accesses may conflict.
        const bool reads = includes(op, [](const Op& each) { return each.code == Load; });
        if (includes(op, writes) ? segment_reads_ || segment_writes_ : reads && segment_writes_) flush();
        copy(op);
    }

    static bool writes(const Op& op) { return op.code == Store || op.code == Atomic || op.code == Call; }

    static bool includes(const Op& op, llvm::function_ref<bool(const Op&)> predicate) {
        return predicate(op) || llvm::any_of(op.regions, [&](const Region& inner) { return any_op(inner, predicate); });
    }

    /// Returns a tile with an element per lane for each of `values` that is not uniform, and no value for the others.
    Values allocate_cells(ValueList values) {
        Values cells;
        for (const Value value : values) {
            const TileStorage storage = TileStorage::of(source.type(value), block_dim_, "a variable of the lanes");
            cells.push_back(uniformity_.is_uniform(value) ? Value{} : cells_[value.id] = storage.allocate(b));
        }
        return cells;
    }

    void bind_uniform(ValueList values, ValueList replacements) {
        for (const Value value : values) {
            if (uniformity_.is_uniform(value)) bind(value, replacements.consume_front());
        }
    }

    void split_branch(const Op& op) {
        const Values cells = allocate_cells(op.results);
        const auto arm = [&](int n) { return split(op.regions[n], op.regions[n].yields, cells); };
        bind_uniform(op.results, b.if_else(map(op.operands[0]), [&] { return arm(0); }, [&] { return arm(1); }));
    }

    void split_loop(const Op& op) {
        const Region& body = op.regions[0];
        const ValueList carried = ValueList(body.params).drop_front();
        Values cells = allocate_cells(carried);
        for (const auto [result, held] : llvm::zip(op.results, cells)) cells_[result.id] = held;
        const Values initial = spill_varying(ValueList(op.operands).drop_front(), cells);
        flush();
        cells.insert(cells.begin(), Value{});
        bind_uniform(op.results, b.loop(map(op.operands[0]), initial, [&](Value iteration, ValueList state) {
            bind(body.params[0], iteration);
            bind_uniform(carried, state);
            return split(body, body.yields, cells);
        }));
    }

    /// Allocates each lane's local arrays for the lifetime of the block.
    void allocate_locals(const Region& region) {
        for (const Op* op : region.ops) {
            if (op->code == ForAll) continue;
            for (const Region& inner : op->regions) allocate_locals(inner);
            if (op->code != Alloca) continue;
            b.location = op->location;
            locals_[op] = TileStorage{block_dim_, local_size(*op), {}, "a local array of each lane"}.allocate(b);
        }
    }

    static int local_size(const Op& local) {
        return static_cast<int>(llvm::alignTo(local.immediate, sizeof(uint64_t)));
    }

    // Lane-level code.

    void flush() {
        const std::vector<const Op*> ops = std::exchange(segment_, {});
        const std::vector<Spill> spills = std::exchange(spills_, {});
        segment_reads_ = segment_writes_ = false;
        if (ops.empty() && spills.empty()) return;
        // `remove_dead_code` removes the spills that no later segment reads.
        std::vector<Spill> kept;
        for (const Op* op : ops) {
            if (get_rematerialization_cost(*op) <= max_rematerialization_cost) continue;
            for (const auto [result, cells] : llvm::zip(op->results, allocate_cells(op->results)))
                kept.push_back({result, cells});
        }
        llvm::append_range(kept, spills);

        const Value count =
            specialization_.blocks == BlockLayout::Tiled ? b.i32(block_dim_) : emit_active_lane_count(b, block_dim_);
        Op loop{.code = ForAll, .flags = OpFlag::OverLanes, .operands = {count}};
        loop.regions.push_back(b.region(Scalar::I32, [&](ValueList at) {
            lane_ = at[0];
            available_.clear();
            for (const Op* op : ops) run_in_lane(*op);
            for (const Spill& each : kept) fetch(each.old);
            for (const Spill& each : kept) store(b, cell(each.cells, each.old), make_scalar_value(b, map(each.old)));
            return Values{};
        }));
        loop.regions.emplace_back();
        b.emit(std::move(loop), {});
    }

    Value cell(Value cells, Value old) { return b.element(cells, lane_, b.i32(size_of(source.type(old)))); }

    int get_rematerialization_cost(const Op& op) {
        if (op.code == Alloca) return 1;
        if (!is_expression(op.code) || is_float(source.type(op.result()))) return max_rematerialization_cost + 1;
        if (const auto specialization = costs_.find(&op); specialization != costs_.end()) return specialization->second;
        int cost = 1;
        for (const Value operand : op.operands) {
            if (uniformity_.is_uniform(operand)) continue;
            const Op* definition = source.definition(operand);
            const int own = definition ? get_rematerialization_cost(*definition) : 1;
            cost += own <= max_rematerialization_cost ? own : 1;
        }
        return costs_[&op] = cost;
    }

    void run_in_lane(const Op& op) {
        for (const Value value : get_captured_values(source, op)) fetch(value);
        if (op.location) b.location = op.location;
        rewrite(op);
        for (const Value result : op.results) available_.insert(result.id);
    }

    /// Reloads or rematerializes `old`, which an earlier segment defined.
    void fetch(Value old) {
        if (uniformity_.is_uniform(old) || !available_.insert(old.id).second) return;
        if (const Value cells = cells_.lookup(old.id))
            return bind(old, load(b, cell(cells, old), source.type(old)).value());
        const Op& definition = *source.definition(old);
        definition.code == Alloca ? bind(old, emit_local_address(definition)) : run_in_lane(definition);
    }

    Value emit_local_address(const Op& local) {
        return b.element(locals_.lookup(&local), lane_, b.i32(local_size(local)));
    }

    void rewrite(const Op& op) override {
        if (op.code == LaneId) return bind(op.result(), lane_);
        if (op.code == Tid && !uniformity_.is_uniform(op.result()))
            return bind(op.result(), emit_coordinate(op.immediate));
        if (!locals_.contains(&op)) return copy(op);
        const Value address = emit_local_address(op);
        b.loop(b.i32(local_size(op) / sizeof(uint64_t)), {}, [&](Value word, ValueList) {
            store(b, b.element(address, word, b.i32(sizeof(uint64_t))), make_zero_value(b, Scalar::U64));
            return Values{b.boolean(true)};
        });
        bind(op.result(), address);
    }

    /// Computes a lane's grid coordinate from that of the block's first thread.
    Value emit_coordinate(int requested_axis) {
        const auto as_unsigned = [&](Value value) { return b.convert(value, Scalar::U32); };
        Value carry = lane_;
        for (int axis = specialization_.grid_rank - 1;; --axis) {
            const Value position = b.add(b.tid(axis), carry);
            if (axis == 0 || specialization_.blocks != BlockLayout::Flat) return position;
            const Value extent = b.emit({.code = Extent, .operands = {b.i32(axis)}}, Scalar::I32)[0];
            carry = b.convert(b.div(as_unsigned(position), as_unsigned(extent)), Scalar::I32);
            if (axis == requested_axis) return b.sub(position, b.mul(carry, extent));
        }
    }

    const Specialization& specialization_;
    const Uniformity uniformity_;
    int block_dim_;
    std::vector<const Op*> segment_;
    std::vector<Spill> spills_;
    bool segment_reads_ = false, segment_writes_ = false;
    llvm::DenseMap<uint32_t, Value> cells_;
    llvm::DenseMap<const Op*, Value> locals_;
    llvm::DenseMap<const Op*, int> costs_;
    Value lane_;
    llvm::DenseSet<uint32_t> available_;
};

}  // namespace

Function split_at_barriers(const Function& fn, const Specialization& specialization, int block_dim) {
    return rebuild(fn, [&](Builder& b, ValueList params) {
        Splitter(fn, b, specialization, block_dim).run(params);
        return Values{};
    });
}

}  // namespace weft::ir::tiles
