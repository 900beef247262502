#include "ir/autodiff/reverse/race_checks.h"

#include <bit>

#include "ir/core/arrays.h"

namespace weft::ir::autodiff {
namespace {

// A race record holds the thread in its low half, then a bit for each kind of access so far, then the epoch.
enum Kind : uint8_t { Reads = 1, Adds = 2, Replaces = 4 };
constexpr int kind_shift = 32, epoch_shift = 35;
constexpr int64_t several_threads = UINT32_MAX;

/// The index of the race record that covers `address`.
Value emit_record_index(Builder& b, const TypedValue& ranges, Value address, uint32_t bytes_per_record) {
    const auto range = [&](Value number) {
        return load(b, b.element(ranges.scalars[0], number, b.i32(sizeof(RaceCheckRange))), ranges.type.element())
            .scalars;
    };
    const Value place = b.bitcast(address, Scalar::U64), count = ranges.scalars[1];
    const Values found = range(emit_binary_search(b, count, place, [&](Value number) { return range(number)[0]; }));
    const Value within = b.shr(b.sub(place, found[0]), b.integer(Scalar::U64, std::countr_zero(bytes_per_record)));
    return b.convert(b.add(found[1], within), Scalar::I32);
}

/// Adds an access to the race record at `address`, and returns whether the accesses so far are free of races.
Value emit_record_update(Builder& b, Value address, Value epoch, Value thread, Kind kind) {
    const auto word = [&](int64_t value) { return b.integer(Scalar::U64, value); };
    const ScalarField part{Scalar::U64, 0};
    const auto attempt = [&](Value, ValueList carried) {
        const Value old = carried[0];
        const Value is_current = b.eq(b.shr(old, word(epoch_shift)), epoch);
        const Value earlier = b.select(is_current, b.and_(b.shr(old, word(kind_shift)), word(7)), word(0));
        const Value kinds = b.or_(earlier, word(kind));
        const Value is_shared = b.and_(is_current, b.ne(b.and_(old, word(several_threads)), thread));
        const Value next = b.or_(b.or_(b.shl(epoch, word(epoch_shift)), b.shl(kinds, word(kind_shift))),
                                 b.select(is_shared, word(several_threads), thread));
        const auto swap = [&] { return b.atomic(AtomicOp::CompareAndSwap, address, {&part, 1}, {old, next}); };
        const Value seen = b.if_else(b.ne(next, old), swap, [&] { return Values{old}; })[0];
        return Values{b.ne(seen, old), seen, b.or_(b.not_(is_shared), b.le(kinds, word(Adds)))};
    };
    return b.loop(b.boolean(true), {b.load(address, {&part, 1})[0], b.boolean(true)}, attempt)[1];
}

}  // namespace

bool needs_race_check(const Analysis& analysis, const Op& op) {
    return is_access(op.code) && analysis.activity.has_adjoint(op) && analysis.sharing(op) == Sharing::RaceChecked;
}

uint32_t race_check_bytes(const Analysis& analysis) {
    int smallest = 0;
    walk(analysis.fn.body, [&](const Op& op) {
        if (!needs_race_check(analysis, op)) return;
        for (const ScalarField& part : get_accessed_fields(analysis.fn, op)) {
            if (is_float(part.type) && (smallest == 0 || size_of(part.type) < smallest)) smallest = size_of(part.type);
        }
    });
    return smallest;
}

void emit_race_check(Builder& b, const WorkspaceTerms& workspace, const Function& fn, const Op& access, Value address,
                     Value thread, uint32_t bytes_per_record) {
    const Kind kind = access.code == Opcode::Load ? Reads : is_sum(access) ? Adds : Replaces;
    const Value first = emit_record_index(b, workspace.ranges, address, bytes_per_record);
    Value is_race_free = b.boolean(true);
    for (const ScalarField& part : get_accessed_fields(fn, access)) {
        if (!is_float(part.type)) continue;
        const Value number = b.add(first, b.i32(part.offset / bytes_per_record));
        const Value checked =
            b.index(number, workspace.race_records.scalars[1], "the arrays of the launch", OpFlag::None);
        const Value place = b.element(workspace.race_records.scalars[0], checked, b.i32(sizeof(uint64_t)));
        is_race_free = b.and_(is_race_free, emit_record_update(b, place, b.convert(workspace.epoch, Scalar::U64),
                                                               b.convert(thread, Scalar::U64), kind));
    }
    b.check(is_race_free,
            "cannot differentiate this launch: two threads use this element and one of them changes it, so the "
            "gradient would depend on their order");
}

}  // namespace weft::ir::autodiff
