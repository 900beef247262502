#include "ir/autodiff/analysis.h"

#include "ir/analysis/thread_disjointness.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

/// The sharing that would hold if every access were like `access`, and a tag that compatible accesses have in common.
std::pair<Sharing, int> classify_access(const Op& access) {
    if (access.code == Load) return {Sharing::Commutative, 0};
    if (is_sum(access)) return {Sharing::Commutative, 1};
    return {Sharing::WinnerSelected, static_cast<int>(access.code == Store ? AtomicOp::Exchange : access.atomic)};
}

/// Finds out whether each carried float of a loop only has things added to it, and is used for nothing else.
class ReductionDetector {
public:
    explicit ReductionDetector(const Analysis& analysis) : analysis_(analysis), activity_(analysis.activity) {}

    bool cover(const Op& loop) {
        for (const Value carried : loop.regions[0].params) {
            if (activity_.is_active(carried)) sums_[carried.id] = carried;
        }
        return follow_loop(loop);
    }

private:
    /// The carried value that this one is, plus something that does not depend on any.
    Value sum_in(Value value) const { return sums_.lookup(value.id); }
    bool has_no_sum(ValueList values) const {
        return llvm::none_of(values, [&](Value value) { return static_cast<bool>(sum_in(value)); });
    }

    bool merge(Value result, Value a, Value b) {
        if (!activity_.is_active(result)) return true;
        sums_[result.id] = Value(sum_in(a));
        return sum_in(a) == sum_in(b);
    }

    bool follow_loop(const Op& loop) {
        const Region& body = loop.regions[0];
        bool holds = follow(body);
        for (size_t n = 1; n < body.params.size(); ++n) {
            if (activity_.is_active(body.params[n])) holds &= sum_in(body.params[n]) == sum_in(body.yields[n]);
        }
        return holds;
    }

    bool follow(const Region& region) {
        return llvm::all_of(region.ops, [&](const Op* op) { return !activity_.has_adjoint(*op) || follow(*op); });
    }

    bool follow(const Op& op) {
        const ValueList in = op.operands;
        const auto passes = [&](Value kept, ValueList others) {
            return merge(op.result(), kept, kept) && has_no_sum(others);
        };
        switch (op.code) {
            case Add: return sum_in(in[0]) ? passes(in[0], in[1]) : passes(in[1], in[0]);
            case Sub:
            case Convert: return passes(in[0], in.drop_front());
            case Fma: return passes(in[2], in.drop_back());
            case Select: return merge(op.result(), in[1], in[2]);
            case If: {
                bool holds = follow(op.regions[0]) && follow(op.regions[1]);
                for (size_t n = 0; n < op.results.size(); ++n)
                    holds &= merge(op.results[n], op.regions[0].yields[n], op.regions[1].yields[n]);
                return holds;
            }
            case Loop:
                for (size_t n = 1; n < in.size(); ++n) {
                    for (const Value value : {op.regions[0].params[n], op.results[n - 1]}) merge(value, in[n], in[n]);
                }
                return follow_loop(op);
            default:
                if (is_access(op.code) && analysis_.sharing(op) != Sharing::Commutative) return false;
                return !activity_.passes_gradients(op) && has_no_sum(in);
        }
    }

    const Analysis& analysis_;
    const Activity& activity_;
    llvm::DenseMap<uint32_t, Value> sums_;
};

}  // namespace

Analysis::Analysis(const Primal& of)
    : primal(of), fn(of.fn), alias_classes(of, {}, {}), activity(of, alias_classes, false), owners_(fn.value_count()) {
    number_ops(fn.body, nullptr);
}

Analysis::Analysis(const Primal& of, llvm::ArrayRef<ArrayArgument> arrays, const Request& request,
                   const Specialization& specialization)
    : primal(of),
      fn(of.fn),
      alias_classes(of, arrays, request.buffers),
      activity(of, alias_classes, true),
      owners_(fn.value_count()) {
    number_ops(fn.body, nullptr);
    const AliasAnalysis roots(fn, specialization);
    const ThreadDisjointnessAnalysis ownership(fn, specialization, roots);
    for (const AliasClass& memory : alias_classes.all()) {
        std::vector<Access> accesses;
        for (const Op* op : memory.accesses) {
            if (activity.has_adjoint(*op))
                accesses.push_back({op, roots.get_object(op->operands[0]), op->code != Load});
        }
        if (accesses.empty()) continue;
        const auto access_kind = classify_access(*accesses[0].op);
        const bool are_alike =
            llvm::all_of(accesses, [&](const Access& a) { return classify_access(*a.op) == access_kind; });
        Sharing sharing = are_alike ? access_kind.first : Sharing::RaceChecked;
        const bool is_private = request.has_one_thread || (memory.is_local && memory.buffers.empty());
        if (memory.is_local && !is_private) {
            throw CompileError(accesses[0].op->location,
                               "cannot differentiate through an array that may be either a local one or an argument");
        }
        if (memory.is_local ||
            (sharing != Sharing::Commutative && (is_private || ownership.is_thread_private(accesses))))
            sharing = Sharing::Owned;
        sharing_[&memory] = sharing;
    }
}

void Analysis::number_ops(const Region& region, const Op* owner) {
    for (const Value param : region.params) owners_[param.id] = owner;
    for (const Op* op : region.ops) {
        const auto first = static_cast<uint32_t>(positions_.size());
        positions_[op] = {owner, first};
        for (const Value result : op->results) owners_[result.id] = owner;
        for (const Region& inner : op->regions) number_ops(inner, op);
        positions_[op].last = positions_.size() - 1;
    }
}

bool Analysis::is_inside(Value value, const Op& op) const {
    if (!owner(value)) return false;
    const OpPosition outer = positions_.lookup(&op);
    const uint32_t number = positions_.lookup(owner(value)).first;
    return number >= outer.first && number <= outer.last;
}

const Op* Analysis::loop_at(const Op* op) const {
    while (op && op->code != Loop) op = owner(*op);
    return op;
}

bool Analysis::is_sum_reduction(const Op& loop) const { return ReductionDetector(*this).cover(loop); }

}  // namespace weft::ir::autodiff
