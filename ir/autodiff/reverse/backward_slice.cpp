#include "ir/autodiff/reverse/backward_slice.h"

namespace weft::ir::autodiff {

using enum Opcode;

ValueList get_inputs(const Op& op) {
    if (!is_rule_call(op)) return op.operands;
    return get_replay_function(op) ? get_call_arguments(op) : get_inlined_results(op);
}

BackwardSlice::BackwardSlice(const Analysis& analysis, const Op* scope, ValueList requested, IsGiven is_given) {
    Values pending(requested);
    // An op runs only if the branches and loops around it do.
    const auto include = [&](const Op* op) {
        for (; op && ops_.insert(op).second; op = op == scope ? nullptr : analysis.owner(*op)) {
            if (op->regions.empty() || is_given(*op)) continue;
            pending.push_back(op->operands[0]);
            if (op->code == Loop) pending.push_back(op->regions[0].yields[0]);
        }
    };
    const auto carry = [&](const Op& loop, size_t slot) {
        const Region& body = loop.regions[0];
        if (slot > 0) pending.append({loop.operands[slot], body.params[slot], body.yields[slot]});
    };
    const auto position = [](ValueList values, Value value) { return llvm::find(values, value) - values.begin(); };

    while (!pending.empty()) {
        const Value value = pending.pop_back_val();
        if (analysis.fn.constant(value) || !values_.insert(value.id).second) continue;
        const Op* op = analysis.fn.definition(value);
        if (scope ? op != scope && !analysis.is_inside(value, *scope) : !op && !analysis.owner(value)) {
            outside.push_back(value);
            continue;
        }
        const bool is_included = ops_.contains(op);
        include(op ? op : analysis.owner(value));
        if (!op) {
            carry(*analysis.owner(value), position(analysis.owner(value)->regions[0].params, value));
        } else if (is_given(*op)) {
            given.push_back(value);
        } else if (op->code == Loop) {
            carry(*op, 1 + position(op->results, value));
        } else if (op->code == If) {
            for (const Region& arm : op->regions) pending.push_back(arm.yields[position(op->results, value)]);
        } else if (!is_included || !op->regions.empty()) {
            llvm::append_range(pending, get_inputs(*op));
        }
    }
}

Values select_values(ValueList values, llvm::ArrayRef<size_t> positions) {
    Values result;
    for (const size_t position : positions) result.push_back(values[position]);
    return result;
}

llvm::SmallVector<size_t> SliceCloner::kept(ValueList values) const {
    llvm::SmallVector<size_t> positions;
    for (size_t n = 0; n < values.size(); ++n) {
        if (!slice || slice->has(values[n])) positions.push_back(n);
    }
    return positions;
}

void SliceCloner::write_ops(const Region& region) {
    for (const Op* op : region.ops) {
        if (slice && !slice->has(*op)) continue;
        if (op->location) b.location = op->location;
        write(*op);
    }
}

void SliceCloner::write(const Op& op) {
    if (op.code == If) return write_branch(op);
    if (op.code == Loop) return write_loop(op);
    if (is_rule_call(op)) {
        const bool replays = slice && get_replay_function(op);
        return bind(op.results, replays ? b.call(op.callee->info.replay, map(get_call_arguments(op)))
                                        : map(get_inlined_results(op)));
    }
    Op fresh = remap_operands(op);
    if (is_access(op.code) || op.code == Call) fresh.flags = OpFlag::None;
    bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
}

void SliceCloner::write_branch(const Op& op) {
    const auto positions = kept(op.results);
    const auto arm = [&](const Region& region) {
        write_ops(region);
        return map(select_values(region.yields, positions));
    };
    bind(select_values(op.results, positions),
         b.if_else(map(op.operands[0]), [&] { return arm(op.regions[0]); }, [&] { return arm(op.regions[1]); }));
}

void SliceCloner::write_loop(const Op& op) {
    const Region& body = op.regions[0];
    const auto positions = kept(ValueList(body.params).drop_front());
    const auto state = [&](ValueList values) { return select_values(values.drop_front(), positions); };
    const auto iterate = [&](Value iteration, ValueList carried) {
        bind(body.params[0], iteration);
        bind(state(body.params), carried);
        begin_iteration(op, iteration);
        write_ops(body);
        Values yields{map(body.yields[0])};
        llvm::append_range(yields, map(state(body.yields)));
        return yields;
    };
    bind(select_values(op.results, positions), b.loop(map(op.operands[0]), map(state(op.operands)), iterate));
}

}  // namespace weft::ir::autodiff
