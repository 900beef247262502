#include "ir/races/access_plan.h"

#include <bit>
#include <map>
#include <ranges>

#include "ir/analysis/spin_loops.h"
#include "ir/analysis/thread_disjointness.h"
#include "ir/core/op_views.h"
#include "ir/core/tile_ops.h"

namespace weft::ir::races {
namespace {

using enum Opcode;
using AliasSet = AliasAnalysis::AliasSet;

/// The proof that one access is thread-private examines all the others of its alias set.
constexpr size_t max_accesses_to_compare = 256;

struct GlobalAccess {
    const Op* op;
    AliasSet alias_set;
    AccessKind kind;
    bool is_collective, is_in_loop;
    /// The position in program order. All the accesses of a loop nest share one.
    size_t position;
};
using AccessList = std::vector<const GlobalAccess*>;

class AccessCollector {
public:
    explicit AccessCollector(const AliasAnalysis& aliases) : aliases_(aliases) {}

    void visit(const Region& region, bool is_collective, bool is_in_loop) {
        for (const Op* op : region.ops) {
            position_ += !is_in_loop;
            for (const Region& inner : op->regions)
                visit(inner, is_collective || op->code == ForAll, is_in_loop || op->code == Loop);
            if (!is_access(op->code)) continue;
            const UnderlyingObject object = aliases_.get_object(AccessOp{*op}.get_address());
            if (!is_global(object)) continue;
            const AccessKind kind = op->code == Load    ? AccessKind::Read
                                    : op->code == Store ? AccessKind::Write
                                                        : AccessKind::Atomic;
            accesses.push_back({op, aliases_.get_alias_set(object), kind, is_collective, is_in_loop, position_});
        }
    }

    std::vector<GlobalAccess> accesses;

private:
    const AliasAnalysis& aliases_;
    size_t position_ = 0;
};

/// The loads with which a spin loop reads one location again and again. The memory model makes them atomic.
llvm::DenseSet<const Op*> find_polling_loads(const Function& fn, const AliasAnalysis& aliases) {
    const SpinLoopInfo spin_loops(fn, aliases);
    llvm::DenseSet<const Op*> loads;
    for (const Op* loop : spin_loops.loops) {
        std::vector<bool> is_invariant(fn.value_count());
        for (const Value value : tiles::get_captured_values(fn, *loop)) is_invariant[value.id] = true;
        walk(LoopOp{*loop}.get_body(), [&](const Op& op) {
            const auto is_known = [&](Value value) { return is_invariant[value.id] || fn.constant(value); };
            if (!op.regions.empty() || !llvm::all_of(op.operands, is_known)) return;
            if (spin_loops.loads.contains(&op)) return void(loads.insert(&op));
            for (const Value result : op.results) is_invariant[result.id] = op.code != Atomic;
        });
    }
    return loads;
}

/// Groups the accesses by alias set. An access to unknown memory may alias any other, which leaves one group.
std::map<AliasSet, AccessList> group_accesses(const AccessList& accesses) {
    const bool has_unknown =
        std::ranges::contains(accesses, AliasAnalysis::unknown_alias_set, &GlobalAccess::alias_set);
    std::map<AliasSet, AccessList> groups;
    for (const GlobalAccess* access : accesses)
        groups[has_unknown ? AliasAnalysis::unknown_alias_set : access->alias_set].push_back(access);
    return groups;
}

AccessList remove_race_free(const Function& fn, const AliasAnalysis& aliases, const AccessList& accesses) {
    std::map<AliasSet, std::array<bool, 3>> kinds_by_alias_set;
    std::map<AliasSet, size_t> counts;
    for (const GlobalAccess* access : accesses) {
        kinds_by_alias_set[access->alias_set][std::to_underlying(access->kind)] = true;
        ++counts[access->alias_set];
    }
    const auto has_conflict = [&](const GlobalAccess& access) {
        return llvm::any_of(kinds_by_alias_set, [&](const auto& entry) {
            return AliasAnalysis::may_alias(entry.first, access.alias_set) &&
                   llvm::any_of(std::array{AccessKind::Read, AccessKind::Write, AccessKind::Atomic},
                                [&](AccessKind kind) {
                                    return entry.second[std::to_underlying(kind)] && is_conflicting(kind, access.kind);
                                });
        });
    };
    const ThreadDisjointnessAnalysis disjointness(fn, aliases.get_specialization(), aliases);
    std::map<AliasSet, bool> is_private;
    for (const AliasSet alias_set : std::views::keys(counts))
        is_private[alias_set] = disjointness.is_thread_private(disjointness.get_accesses(alias_set));
    AccessList remaining;
    llvm::copy_if(accesses, std::back_inserter(remaining), [&](const GlobalAccess* access) {
        return has_conflict(*access) && !is_private[access->alias_set] &&
               (counts[access->alias_set] > max_accesses_to_compare || !disjointness.is_thread_private(*access->op));
    });
    return remaining;
}

ShadowLayout choose_layout(const Function& fn, const AliasAnalysis& aliases, const AccessList& group) {
    const auto get_object = [&](const GlobalAccess* access) { return aliases.get_object(access->op->operands[0]); };
    const UnderlyingObject object = get_object(group.front());
    const std::vector<ArrayArgument> arrays = get_array_arguments(fn);
    const auto array = std::ranges::find(arrays, aliases.get_parameter_index(object), &ArrayArgument::first_scalar);
    const bool has_whole_elements =
        object && array != arrays.end() && (aliases.get_facts(object.base) & Specialization::distinct_elements) &&
        llvm::all_of(group, [&](const GlobalAccess* access) {
            return get_object(access) == object && access->op->offsets.size() == array->type.element().scalars().size();
        });
    unsigned location_bytes = has_whole_elements ? array->type.element().size() : sizeof(uint64_t);
    for (const GlobalAccess* access : has_whole_elements ? AccessList() : group) {
        for (const Scalar type : fn.types(AccessOp{*access->op}.get_values()))
            location_bytes = std::min<unsigned>(location_bytes, size_of(type));
    }
    const bool is_write_only = std::ranges::count(group, AccessKind::Write, &GlobalAccess::kind) == std::ssize(group);
    const bool writes_once = group.size() == 1 && !group.front()->is_in_loop;
    return {.address_shift = static_cast<uint8_t>(std::bit_width(location_bytes) - 1),
            .slot_count = static_cast<uint8_t>(!is_write_only ? 4 : (writes_once ? 1 : 2)),
            .has_whole_elements = has_whole_elements};
}

}  // namespace

AccessPlan::AccessPlan(const Function& entry, const AliasAnalysis& aliases) {
    AccessCollector collector(aliases);
    collector.visit(entry.body, false, false);

    const llvm::DenseSet<const Op*> polling_loads = find_polling_loads(entry, aliases);
    const std::vector<uint32_t> uses = count_uses(entry);
    llvm::DenseSet<AliasSet> polled_sets, acquired_sets;
    for (const GlobalAccess& access : collector.accesses) {
        if (polling_loads.contains(access.op)) polled_sets.insert(access.alias_set);
    }
    AccessList candidates;
    size_t first_acquire = SIZE_MAX, last_release = 0;
    for (const GlobalAccess& access : collector.accesses) {
        const bool is_polled = polled_sets.contains(access.alias_set);
        if (!is_polled) candidates.push_back(&access);
        if ((is_polled || access.kind == AccessKind::Atomic) &&
            llvm::any_of(access.op->results, [&](Value result) { return uses[result.id] > 0; })) {
            acquires.insert(access.op);
            acquired_sets.insert(access.alias_set);
            first_acquire = std::min(first_acquire, access.position);
        }
    }
    for (const GlobalAccess& access : collector.accesses) {
        const auto may_alias = [&](AliasSet other) { return AliasAnalysis::may_alias(other, access.alias_set); };
        const bool is_polled_store = access.kind == AccessKind::Write && polled_sets.contains(access.alias_set);
        if (is_polled_store || (access.kind == AccessKind::Atomic && llvm::any_of(acquired_sets, may_alias))) {
            releases.insert(access.op);
            last_release = access.position;
        }
    }

    const AccessList remaining = remove_race_free(entry, aliases, candidates);
    for (const AccessList& group : std::views::values(group_accesses(remaining))) {
        const ShadowLayout layout = choose_layout(entry, aliases, group);
        for (const GlobalAccess* access : group) checked[access->op] = {access->kind, layout, access->is_collective};
    }
    if (remaining.empty() || remaining.front()->position > last_release || remaining.back()->position < first_acquire) {
        releases.clear();
        acquires.clear();
    }
}

}  // namespace weft::ir::races
