#include <llvm/Support/SaveAndRestore.h>

#include "ir/core/rewriter.h"
#include "ir/core/typed_value.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

class FirstLaneRunner : public Rewriter {
public:
    FirstLaneRunner(const Function& from, Builder& into, const Specialization& specialization, int block_dim)
        : Rewriter(from, into), uniformity_(from, specialization), block_dim_(block_dim) {}

private:
    /// Whether some lane, and whether the first lane, has reached a `ForAll`.
    struct Flags {
        Value any, first;
    };

    void rewrite(const Op& op) override {
        if (is_inside_ && op.code == Tile) return;
        if (is_inside_ && op.code == ForAll) return run_iteration(op);
        if (is_inside_ || op.code != If || uniformity_.keeps_lanes_together(op) || !find_collective(op) ||
            !is_single_element(op))
            return copy(op);
        std::vector<const Op*> for_alls;
        for (const Region& arm : op.regions) {
            walk(arm, [&](const Op& inner) {
                if (inner.code == Tile) copy(inner);
                if (inner.code != ForAll) return;
                for_alls.push_back(&inner);
                flags_[&inner] = {allocate_flag(), allocate_flag()};
            });
        }
        const llvm::SaveAndRestore inside(is_inside_, true);
        copy(op);
        for (const Op* for_all : for_alls) {
            b.location = for_all->location;
            const Value any = load(b, flags_[for_all].any, Scalar::Bool).value();
            b.check(b.eq(any, load(b, flags_[for_all].first, Scalar::Bool).value()), unreached_message);
        }
    }

    /// Whether every collective op in `op` is outside loops, and is a tile of one element or a `ForAll` over one.
    bool is_single_element(const Op& op) const {
        if (op.code == Tile) return TileStorage::of(source, op).count == 1;
        if (op.code == ForAll)
            return op.results.empty() && get_constant_extents(source, op) == llvm::SmallVector<int, 4>{1};
        if (op.code != If) return !find_collective(op);
        return llvm::all_of(op.regions, [&](const Region& arm) {
            return llvm::all_of(arm.ops, [&](const Op* inner) { return is_single_element(*inner); });
        });
    }

    Value allocate_flag() {
        const Value flag = TileStorage::of(Scalar::Bool, 1, "a vote of the lanes").allocate(b);
        store(b, flag, make_zero_value(b, Scalar::Bool));
        return flag;
    }

    void run_iteration(const Op& for_all) {
        const TypedValue reached = make_scalar_value(b, b.boolean(true));
        store(b, flags_[&for_all].any, reached);
        b.if_then(b.eq(emit_lane_id(b, block_dim_), b.i32(0)), [&] {
            store(b, flags_[&for_all].first, reached);
            inline_region(for_all.regions[0], b.i32(0));
        });
    }

    const Uniformity uniformity_;
    int block_dim_;
    bool is_inside_ = false;
    llvm::DenseMap<const Op*, Flags> flags_;
};

}  // namespace

Function run_in_first_lane(const Function& fn, const Specialization& specialization, int block_dim) {
    return rewrite_with<FirstLaneRunner>(fn, specialization, block_dim);
}

}  // namespace weft::ir::tiles
