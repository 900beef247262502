#include "ir/passes/build_ssa.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;
using Ops = llvm::ArrayRef<const Op*>;

/// The ops after an exit are nested in the arm that continues, down to this depth. Below it they are guarded in
/// segments.
constexpr int max_nesting_depth = 48;

/// The ways in which control can leave an op or a run of them, other than by reaching the end.
struct Exits {
    bool leaves_iteration = false;
    bool returns = false;
    bool always = false;

    bool any() const { return leaves_iteration || returns; }
};

class SsaBuilder : Rewriter {
public:
    SsaBuilder(const Function& from, Builder& into)
        : Rewriter(from, into), running_(from.variables.size()), looping_(running_ + 1), alive_(running_ + 2) {
        for (const auto& [name, type] : from.variables) slots_.push_back(b.zero(type));
        slots_.resize(slots_.size() + 3, b.boolean(true));
        for (const Value result : from.body.yields) slots_.push_back(b.zero(from.type(result)));
    }

    Values run(ValueList params) {
        bind(source.body.params, params);
        const Op last{.code = Return, .operands = source.body.yields};
        std::vector<const Op*> ops(source.body.ops.begin(), source.body.ops.end());
        ops.push_back(&last);
        sequence(ops);
        return Values(ValueList(slots_).drop_front(alive_ + 1));
    }

private:
    Exits exits_of(Ops ops) {
        Exits all;
        for (const Op* op : ops) {
            const Exits own = exits_of(*op);
            all = {all.leaves_iteration || own.leaves_iteration, all.returns || own.returns, own.always};
            if (all.always) break;
        }
        return all;
    }

    Exits exits_of(const Op& op) {
        if (is_exit(op.code)) return {op.code != Return, op.code == Return, true};
        if (op.regions.empty()) return {};
        if (const auto found = exits_.find(&op); found != exits_.end()) return found->second;
        const Exits last = exits_of(op.regions.back().ops);
        if (op.code != If) return exits_[&op] = {.returns = last.returns};
        const Exits first = exits_of(op.regions.front().ops);
        return exits_[&op] = {first.leaves_iteration || last.leaves_iteration, first.returns || last.returns,
                              first.always && last.always};
    }

    void assign(size_t slot, Value value) {
        undo_.emplace_back(slot, slots_[slot]);
        slots_[slot] = value;
        if (slot < running_) b.function().suggest_name(value, source.variables[slot].first);
    }

    using Changes = llvm::SmallMapVector<size_t, Value, 4>;

    /// Undoes the assignments since `mark`, and returns what they had left in each slot.
    Changes roll_back(size_t mark) {
        Changes changes;
        for (size_t n = mark; n < undo_.size(); ++n) changes.insert({undo_[n].first, slots_[undo_[n].first]});
        for (; undo_.size() > mark; undo_.pop_back()) slots_[undo_.back().first] = undo_.back().second;
        return changes;
    }

    /// An `if` that also yields the slots that either arm assigns.
    Values branch(Value condition, Builder::Arm then_arm, Builder::Arm else_arm) {
        if (const std::optional<Constant> found = b.function().constant(condition)) {
            return found->bits ? then_arm() : else_arm();
        }
        Op op{.code = If, .operands = {condition}};
        std::array<Changes, 2> changes;
        llvm::SmallSetVector<size_t, 8> assigned;
        ++depth_;
        for (const int arm : {0, 1}) {
            const size_t mark = undo_.size();
            op.regions.push_back(b.region({}, [&](ValueList) { return arm == 0 ? then_arm() : else_arm(); }));
            changes[arm] = roll_back(mark);
            for (const auto& [slot, value] : changes[arm]) assigned.insert(slot);
        }
        --depth_;
        for (const int arm : {0, 1}) {
            for (const size_t slot : assigned) {
                op.regions[arm].yields.push_back(changes[arm].count(slot) ? changes[arm][slot] : slots_[slot]);
            }
        }
        Values results = b.emit(std::move(op), {});
        for (const size_t slot : llvm::reverse(assigned)) assign(slot, results.pop_back_val());
        return results;
    }

    /// Runs `ops` unless an exit has been taken, and keeps their results visible to what follows if `exported`.
    void guarded(Ops ops, bool exported) {
        Values results;
        for (const Op* op : exported ? ops : Ops()) llvm::append_range(results, op->results);
        const auto zeros = [&] {
            Values values;
            for (const Value result : results) values.push_back(b.zero(source.type(result)));
            return values;
        };
        const auto run = [&] {
            // No exit has been taken here.
            for (const size_t flag : {running_, looping_, alive_}) assign(flag, b.boolean(true));
            bind(results, zeros());
            sequence(ops);
            return map(results);
        };
        bind(results, branch(slots_[running_], run, zeros));
    }

    void sequence(Ops ops) {
        while (!ops.empty()) {
            const Op& op = *ops.consume_front();
            if (op.location) b.location = op.location;
            const Exits exits = exits_of(op);
            if (op.code == If && exits.any() && !exits.always && depth_ < max_nesting_depth && sink(op, ops)) return;
            statement(op);
            if (exits.always) return;
            if (!exits.any() || slots_[running_] == b.boolean(true)) continue;
            if (depth_ < max_nesting_depth) return guarded(ops, false);
            while (!ops.empty() && slots_[running_] != b.boolean(false)) {
                const size_t length = ops.take_until([&](const Op* next) { return exits_of(*next).any(); }).size() + 1;
                guarded(ops.take_front(length), length < ops.size());
                if (length >= ops.size() || exits_of(*ops[length - 1]).always) break;
                ops = ops.drop_front(length);
            }
            return;
        }
    }

    /// If one arm of a branch always exits, what follows the branch belongs in the other.
    bool sink(const Op& op, Ops rest) {
        std::array<std::vector<const Op*>, 2> arms;
        for (const int arm : {0, 1}) arms[arm].assign(op.regions[arm].ops.begin(), op.regions[arm].ops.end());
        const bool first_exits = exits_of(arms[0]).always;
        if (!first_exits && !exits_of(arms[1]).always) return false;
        llvm::append_range(arms[first_exits ? 1 : 0], rest);
        branch(map(op.operands[0]), [&] { return evaluate(arms[0], {}); }, [&] { return evaluate(arms[1], {}); });
        return true;
    }

    Values evaluate(Ops ops, ValueList yields) {
        sequence(ops);
        return map(yields);
    }
    Values evaluate(const Region& region) { return evaluate(region.ops, region.yields); }

    void statement(const Op& op) {
        switch (op.code) {
            case Get: return bind(op.result(), slots_[op.immediate]);
            case Set: return assign(op.immediate, map(op.operands[0]));
            case Return:
                for (size_t n = 0; n < op.operands.size(); ++n) assign(alive_ + 1 + n, map(op.operands[n]));
                assign(alive_, b.boolean(false));
                [[fallthrough]];
            case Break: assign(looping_, b.boolean(false)); [[fallthrough]];
            case Continue: return assign(running_, b.boolean(false));
            case If:
                return bind(op.results, branch(
                                            map(op.operands[0]), [&] { return evaluate(op.regions[0]); },
                                            [&] { return evaluate(op.regions[1]); }));
            case Loop: return bind(op.results, loop(op, map(op.operands)));
            case While: {
                // The test runs once before the loop, and then at the end of each iteration.
                const auto enter = [&] { return loop(op, {b.boolean(true)}); };
                branch(evaluate(op.regions[0])[0], enter, [] { return Values{}; });
                return;
            }
            default: return copy(op);
        }
    }

    /// A loop that also carries the slots that its body assigns.
    Values loop(const Op& op, Values operands) {
        const Region& body = op.regions.back();
        const bool returns = exits_of(op).returns;
        llvm::SmallSetVector<size_t, 8> carried;
        for (const Region& region : op.regions) {
            walk(region, [&](const Op& inner) {
                if (inner.code == Set) carried.insert(inner.immediate);
            });
        }
        for (size_t slot = alive_; returns && slot < slots_.size(); ++slot) carried.insert(slot);
        for (const size_t slot : carried) operands.push_back(slots_[slot]);

        Values results = b.loop(operands[0], ValueList(operands).drop_front(), [&](Value iteration, ValueList state) {
            const size_t mark = undo_.size();
            for (const size_t slot : llvm::reverse(carried)) assign(slot, state.consume_back());
            if (returns) assign(alive_, b.boolean(true));
            if (op.code == Loop) {
                bind(body.params[0], iteration);
                bind(ValueList(body.params).drop_front(), state);
            }
            ++depth_;
            Values yields = evaluate(body);
            --depth_;
            if (op.code == Loop) {
                yields[0] = b.and_(yields[0], slots_[looping_]);
            } else {
                const auto test = [&] { return evaluate(op.regions[0]); };
                yields = branch(slots_[looping_], test, [&] { return Values{b.boolean(false)}; });
            }
            for (const size_t slot : carried) yields.push_back(slots_[slot]);
            roll_back(mark);
            return yields;
        });
        for (const size_t slot : llvm::reverse(carried)) assign(slot, results.pop_back_val());
        if (returns) {
            assign(running_, slots_[alive_]);
            assign(looping_, slots_[alive_]);
        }
        return results;
    }

    /// The variables; then three flags, which turn false at any exit, at a break or return, and at a return;
    /// then the function's results.
    std::vector<Value> slots_;
    const size_t running_, looping_, alive_;
    std::vector<std::pair<size_t, Value>> undo_;
    llvm::DenseMap<const Op*, Exits> exits_;
    int depth_ = 0;
};

}  // namespace

Function build_ssa(const Function& fn) {
    return rebuild(fn, [&](Builder& b, ValueList params) { return SsaBuilder(fn, b).run(params); });
}

}  // namespace weft::ir
