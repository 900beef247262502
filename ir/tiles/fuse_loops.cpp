#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// A larger body would spill registers.
constexpr size_t max_fused_ops = 400;

class Fuser : public Rewriter {
public:
    Fuser(const Function& from, Builder& into, const Specialization& specialization)
        : Rewriter(from, into), aliases_(from, specialization) {
        record_last_ops(from.body);
    }

private:
    /// An access of a pending loop.
    struct PendingAccess {
        TileAccess access;
        std::optional<InjectiveAddress> own;
    };

    void record_last_ops(const Region& region) {
        if (!region.ops.empty()) last_ops_.insert(region.ops.back());
        for (const Op* op : region.ops) {
            for (const Region& inner : op->regions) record_last_ops(inner);
        }
    }

    // Loops stay pending while later ops that are independent of them are moved ahead.
    void rewrite(const Op& op) override {
        if (is_inside_) return copy(op);
        if (op.code == ForAll) {
            const std::vector<PendingAccess> own = get_accesses(op);
            if (!can_fuse(op, own)) flush();
            pending_loops_.push_back(&op);
            llvm::append_range(pending_accesses_, own);
            size_ += count_ops(op.regions[0]);
        } else {
            if (!can_move_ahead(op)) flush();
            copy(op);
        }
        if (last_ops_.contains(&op)) flush();
    }

    std::vector<PendingAccess> get_accesses(const Op& loop) const {
        std::vector<PendingAccess> all;
        for (const TileAccess& access : aliases_.accesses(loop)) {
            const bool is_plain = access.address && !access.group && access.op->code != Atomic;
            all.push_back({access, is_plain ? InjectiveAddress::of(source, loop, access.address) : std::nullopt});
        }
        return all;
    }

    bool uses_pending_result(const Op& op) const {
        return llvm::any_of(get_captured_values(source, op),
                            [&](Value value) { return llvm::is_contained(pending_loops_, source.definition(value)); });
    }

    bool can_fuse(const Op& loop, llvm::ArrayRef<PendingAccess> own) const {
        if (pending_loops_.empty() || get_extents(loop) != get_extents(*pending_loops_[0]) || uses_pending_result(loop))
            return false;
        if (size_ + count_ops(loop.regions[0]) > max_fused_ops) return false;
        return llvm::all_of(own, [&](const PendingAccess& later) {
            return llvm::all_of(pending_accesses_, [&](const PendingAccess& earlier) {
                return !earlier.access.conflicts_with(later.access) || (later.own && later.own == earlier.own);
            });
        });
    }

    bool can_move_ahead(const Op& op) const {
        if (pending_loops_.empty()) return true;
        const bool is_movable = is_expression(op.code) || op.code == Check || op.code == Alloca || op.code == Load ||
                                op.code == Store || op.code == Tile;
        if (!is_movable || uses_pending_result(op)) return false;
        return llvm::all_of(aliases_.accesses(op), [&](const TileAccess& access) {
            return llvm::none_of(pending_accesses_,
                                 [&](const PendingAccess& earlier) { return earlier.access.conflicts_with(access); });
        });
    }

    void flush() {
        const std::vector<const Op*> loops = std::exchange(pending_loops_, {});
        pending_accesses_.clear();
        size_ = 0;
        if (loops.empty()) return;
        Values identities, results;
        for (const Op* loop : loops) {
            identities.append(map(get_identities(*loop)));
            results.append(loop->results);
        }
        const auto body = [&](ValueList at) {
            Values terms;
            for (const Op* loop : loops) terms.append(inline_region(loop->regions[0], at));
            return terms;
        };
        const auto combine = [&](ValueList left, ValueList right) {
            Values terms;
            for (const Op* loop : loops) {
                Values both(left.slice(terms.size(), loop->results.size()));
                llvm::append_range(both, right.slice(terms.size(), loop->results.size()));
                terms.append(inline_region(loop->regions[1], both));
            }
            return terms;
        };
        const Location resumed = std::exchange(b.location, loops[0]->location);
        is_inside_ = true;
        bind(results, emit_reduce_all(b, map(get_extents(*loops[0])), identities, body, combine));
        is_inside_ = false;
        b.location = resumed;
    }

    const TilePointsTo aliases_;
    llvm::DenseSet<const Op*> last_ops_;
    std::vector<const Op*> pending_loops_;
    std::vector<PendingAccess> pending_accesses_;
    size_t size_ = 0;
    bool is_inside_ = false;
};

}  // namespace

Function fuse_loops(const Function& fn, const Specialization& specialization) {
    return rewrite_with<Fuser>(fn, specialization);
}

}  // namespace weft::ir::tiles
