#include "ir/tiles/distributor.h"

#include "ir/tiles/thread_layout.h"

namespace weft::ir::tiles {

Values Distributor::combine(const Op& loop, ValueList left, ValueList right) {
    Values both(left);
    llvm::append_range(both, right);
    return inline_region(loop.regions[1], both);
}

Values Distributor::repeat(Value count, ValueList initial, Step step) {
    if (count == b.i32(1)) return step(b.i32(0), initial);
    return b.loop(count, initial, [&](Value iteration, ValueList terms) {
        Values next = step(iteration, terms);
        next.insert(next.begin(), b.boolean(true));
        return next;
    });
}

Values Distributor::distribute_cyclically(Value count, Value lane, Value lane_count, ValueList initial, Step step,
                                          llvm::function_ref<void(Value)> on_round) {
    const Value round_count = emit_quotient(b, b.add(count, b.sub(lane_count, b.i32(1))), lane_count);
    const bool is_even = b.mul(round_count, lane_count) == count;
    return repeat(round_count, initial, [&](Value round, ValueList terms) {
        const Value first = b.mul(round, lane_count), index = b.add(first, lane);
        if (on_round) on_round(first);
        if (is_even) return step(index, terms);
        return b.if_else(b.lt(index, count), [&] { return step(index, terms); }, [&] { return Values(terms); });
    });
}

Values Distributor::shuffle_all(ValueList terms, int distance) {
    return Values(llvm::map_range(terms, [&](Value term) { return emit_shuffle(b, term, distance); }));
}

}  // namespace weft::ir::tiles
