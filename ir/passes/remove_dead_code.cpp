#include "ir/passes/remove_dead_code.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/core/tile_ops.h"

namespace weft::ir {
namespace {

using enum Opcode;

bool has_effect(const Op& op) {
    if (op.code == Call) return op.callee->info.native.has_value();
    return has_any(get_effects(op), Effect::Writes | Effect::Faults | Effect::Observable);
}

class Liveness {
public:
    Liveness(const Function& fn, bool keeps_checks)
        : fn_(fn), keeps_checks_(keeps_checks), live_(fn.value_count()), origins_(fn.value_count()) {
        collect_roots(fn.body, nullptr);
        mark_live(fn.body.yields);
        while (!pending_.empty()) trace(pending_.pop_back_val());
    }

    void sweep(Region& region) const {
        llvm::erase_if(region.ops, [&](const Op* op) { return !needed_.contains(op); });
        for (Op* op : region.ops) {
            if (op->code == If) {
                for (Region& arm : op->regions) keep_live(arm.yields, op->results);
            } else if (op->code == Loop) {
                Region& body = op->regions[0];
                // A value that the body needs stays a result too.
                const Values carried(body.params.begin() + 1, body.params.end());
                for (Values* values : {&op->operands, &body.params, &body.yields, &op->results})
                    keep_live(*values, carried);
            } else if (op->code == Load) {
                keep_live(op->offsets, op->results);
            }
            if (op->code == If || op->code == Load) keep_live(op->results, Values(op->results));
            for (Region& inner : op->regions) sweep(inner);
        }
    }

private:
    /// The op that a result or a loop parameter belongs to, and which of its results that is.
    struct Origin {
        const Op* op = nullptr;
        uint32_t position = 0;
    };

    /// Keeps, of the last items, those whose counterpart in `deciding` is live.
    template <class Items>
    void keep_live(Items& items, ValueList deciding) const {
        const size_t first = items.size() - deciding.size();
        size_t kept = first;
        for (size_t n = 0; n < deciding.size(); ++n) {
            if (live_[deciding[n].id]) items[kept++] = items[first + n];
        }
        items.truncate(kept);
    }

    bool calls_effect(const Function& callee) {
        const auto [entry, is_new] = effects_.try_emplace(&callee);
        if (is_new) entry->second = any_op(callee.body, has_effect);
        return entry->second;
    }

    void collect_roots(const Region& region, const Op* owner) {
        for (const Op* op : region.ops) {
            owners_[op] = owner;
            for (uint32_t n = 0; n < op->results.size(); ++n) {
                origins_[op->results[n].id] = {op, n};
                if (op->code == Loop) origins_[op->regions[0].params[n + 1].id] = {op, n};
            }
            const bool may_wait = op->code == Loop && !is_counted(fn_, *op) &&
                                  any_op(op->regions[0], [](const Op& inner) { return inner.code == Load; });
            // `check_tile_uses` must see the writes to the copy of a view.
            if (const Op* tile = tiles::get_written_tile(fn_, *op); tile && tile->immediate != tiles::view_copy) {
                tile_writes_[tile].push_back(op);
            } else if (!keeps_checks_ && (op->code == BoundsCheck || op->code == Check || op->code == Loop)) {
                // Needed only for what it gives.
            } else if (may_wait || has_effect(*op) || (op->callee && calls_effect(*op->callee))) {
                mark_live(op);
            }
            for (const Region& inner : op->regions) collect_roots(inner, op);
        }
    }

    void mark_live(ValueList values) {
        for (const Value value : values) {
            if (!live_[value.id]) pending_.push_back(value);
            live_[value.id] = true;
        }
    }

    void mark_live(const Op* op) {
        for (; op && needed_.insert(op).second; op = owners_.lookup(op)) {
            if (op->code == Loop) {
                mark_live({op->operands[0], op->regions[0].yields[0]});
            } else {
                mark_live(op->operands);
                if (op->code == ForAll) mark_yields_live(*op);
            }
        }
    }

    void mark_yields_live(const Op& op) {
        for (const Region& inner : op.regions) mark_live(inner.yields);
    }

    void trace(Value value) {
        const auto [op, n] = origins_[value.id];
        if (!op) return;
        mark_live(op);
        if (op->code == Tile) {
            for (const Op* write : tile_writes_.lookup(op)) mark_live(write);
        }
        if (op->code == If) mark_live({op->regions[0].yields[n], op->regions[1].yields[n]});
        if (op->code == Loop)
            mark_live({op->operands[n + 1], op->regions[0].params[n + 1], op->regions[0].yields[n + 1]});
    }

    const Function& fn_;
    bool keeps_checks_;
    std::vector<bool> live_;
    std::vector<Origin> origins_;
    Values pending_;
    llvm::DenseSet<const Op*> needed_;
    llvm::DenseMap<const Op*, const Op*> owners_;
    llvm::DenseMap<const Function*, bool> effects_;
    /// These matter only if something else uses the tile.
    llvm::DenseMap<const Op*, llvm::SmallVector<const Op*, 2>> tile_writes_;
};

}  // namespace

void remove_dead_code(Function& fn, bool keeps_checks) { Liveness(fn, keeps_checks).sweep(fn.body); }

}  // namespace weft::ir
