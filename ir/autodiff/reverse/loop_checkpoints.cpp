#include "ir/autodiff/reverse/loop_checkpoints.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "ir/autodiff/workspace.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

Values concatenate(std::initializer_list<ValueList> lists) {
    Values all;
    for (const ValueList list : lists) llvm::append_range(all, list);
    return all;
}

/// How many iterations to run before the next checkpoint, to reverse `length` of them with `slot_count` slots, of which
/// one holds the state before the first. For the least r with C(slots + r, r) >= length, it leaves C(slots - 1 + r, r).
Value emit_checkpoint_distance(Builder& b, Value length, Value slot_count) {
    const Value slots = b.convert(slot_count, Scalar::I64), one = b.integer(Scalar::I64, 1);
    const Values found = b.loop(length, {one, one}, [&](Value iteration, ValueList carried) {
        const Value repetitions = b.add(b.convert(iteration, Scalar::I64), one), sum = b.add(slots, repetitions);
        const Value reach = b.div(b.mul(carried[0], sum), repetitions);
        return Values{b.lt(reach, b.convert(length, Scalar::I64)), reach, b.div(b.mul(reach, slots), sum)};
    });
    return b.convert(b.max(b.sub(b.convert(length, Scalar::I64), found[1]), one), Scalar::I32);
}

class CheckpointSpiller : public Rewriter {
public:
    using Offsets = llvm::DenseMap<const Op*, int>;

    CheckpointSpiller(const Function& from, Builder& into, const Offsets& offsets, int block_dim, int grid_rank)
        : Rewriter(from, into), offsets_(offsets) {
        // Passing the block's index through a tile shows the later passes that it is uniform.
        const WorkspaceTerms workspace(b.function().body.params);
        const auto [first_in_row, column] = workspace.thread(b, grid_rank);
        const Value cell = tiles::TileStorage::of(Scalar::I32, 1, "the index of the block").allocate(b);
        store(b, cell, make_scalar_value(b, b.div(b.add(first_in_row, column), b.i32(block_dim))));
        row_ = b.element(workspace.saved.scalars[0], load(b, cell, Scalar::I32).value(), workspace.saved.scalars[3]);
    }

private:
    void rewrite(const Op& op) override {
        if (const auto found = offsets_.find(&op); found != offsets_.end())
            return bind(op.result(), offset_address(b, row_, found->second));
        copy(op);
        // The lanes that read a checkpoint need not be those that wrote it.
        const auto accesses_checkpoint = [&](const Op& inner) {
            return is_access(inner.code) && offsets_.contains(tiles::get_underlying_tile(source, inner.operands[0]));
        };
        if (op.code == ForAll && any_op(op.regions[0], accesses_checkpoint)) tiles::emit_barrier(b);
    }

    const Offsets& offsets_;
    Value row_;
};

}  // namespace

int choose_slot_count(const Function& fn, Value trip_count, size_t state_count) {
    constexpr int64_t min_slot_count = 4, max_slot_count = 16, max_saved_value_count = 512;
    const int64_t count =
        std::clamp(max_saved_value_count / static_cast<int64_t>(state_count + 1), min_slot_count, max_slot_count);
    const std::optional<Constant> iterations = fn.constant(trip_count);
    return static_cast<int>(iterations ? std::clamp<int64_t>(iterations->as_int() - 1, 1, count) : count);
}

Values emit_reversed_loop(Builder& b, const ReversibleLoop& loop, ValueList adjoints) {
    // A record is an iteration's index and its state. The stack has a record for each slot, and `top` is the last in
    // use.
    const Values first_record = concatenate({b.i32(0), loop.initial_state});
    const size_t record_size = first_record.size();
    Values initial = concatenate({adjoints, b.i32(0)});
    for (int slot = 0; slot < loop.slot_count; ++slot) initial.append(first_record);
    loop.save_tiles(b.i32(0));

    Values results = b.loop(loop.trip_count, initial, [&](Value step, ValueList carried) {
        const Value target = b.sub(b.sub(loop.trip_count, b.i32(1)), step), top = carried[adjoints.size()];
        const ValueList top_and_stack = carried.drop_front(adjoints.size());
        const Values start = extract_dynamic(b, top_and_stack.drop_front(), top, record_size);
        loop.restore_tiles(top);

        const auto run_to_next_checkpoint = [&](Value, ValueList in) {
            const Value position = in[0], slot = in[record_size];
            const Value distance = emit_checkpoint_distance(b, b.add(b.sub(target, position), b.i32(1)),
                                                            b.sub(b.i32(loop.slot_count), slot));
            const Values state = b.loop(distance, in.slice(1, record_size - 1), [&](Value offset, ValueList earlier) {
                return concatenate({b.boolean(true), loop.advance(b.add(position, offset), earlier)});
            });
            const Values record = concatenate({b.add(position, distance), state});
            // The slots above the top are free, so the record may be written even if it is not pushed.
            const Value is_pushed = b.lt(record[0], target), next_slot = b.add(slot, b.i32(1));
            b.if_then(is_pushed, [&] { loop.save_tiles(next_slot); });
            return concatenate({is_pushed, record, b.select(is_pushed, next_slot, slot),
                                insert_dynamic(b, in.drop_front(record_size + 1), next_slot, record)});
        };
        const Value is_at_target = b.eq(start[0], target);
        const Values reached = b.loop(b.select(is_at_target, b.i32(0), b.i32(loop.slot_count)),
                                      concatenate({start, top_and_stack}), run_to_next_checkpoint);
        const Values next =
            loop.reverse(target, ValueList(reached).slice(1, record_size - 1), carried.take_front(adjoints.size()));
        return concatenate({b.boolean(true), next, b.sub(reached[record_size], b.convert(is_at_target, Scalar::I32)),
                            ValueList(reached).drop_front(record_size + 1)});
    });
    results.truncate(adjoints.size());
    return results;
}

int64_t spill_checkpoints(Function& fn, const llvm::DenseSet<const Op*>& checkpoints, int block_dim, int grid_rank) {
    constexpr int64_t max_shared_bytes = 12 << 10, alignment = 64;
    CheckpointSpiller::Offsets offsets;
    int64_t bytes = 0;
    walk(fn.body, [&](const Op& op) {
        if (!checkpoints.contains(&op)) return;
        offsets[&op] = static_cast<int>(bytes);
        bytes += static_cast<int64_t>(llvm::alignTo(tiles::TileStorage::of(fn, op).bytes(), alignment));
        if (bytes > INT32_MAX) throw CompileError(op.location, "the tiles of this loop are too large to differentiate");
    });
    if (bytes <= max_shared_bytes) return 0;
    fn = rewrite_with<CheckpointSpiller>(fn, offsets, block_dim, grid_rank);
    return bytes;
}

}  // namespace weft::ir::autodiff
