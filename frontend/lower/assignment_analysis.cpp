#include "frontend/lower/assignment_analysis.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>

namespace weft::frontend {
namespace {

AssignmentAnalysis::VariableState joined(const AssignmentAnalysis::VariableState& a,
                                         const AssignmentAnalysis::VariableState& b) {
    // A type or function that only one path names can stand for both.
    if (a.is_static && b.assigned == AssignmentAnalysis::Assigned::Never) return a;
    if (b.is_static && a.assigned == AssignmentAnalysis::Assigned::Never) return b;
    return {.assigned = a.assigned == b.assigned ? a.assigned : AssignmentAnalysis::Assigned::Maybe,
            .generation = std::min(a.generation, b.generation)};
}

}  // namespace

size_t AssignmentAnalysis::add_local() {
    states_.emplace_back();
    return states_.size() - 1;
}

void AssignmentAnalysis::set(size_t local, VariableState state) {
    log_.emplace_back(local, std::exchange(states_[local], std::move(state)));
}

AssignmentAnalysis::Outcome AssignmentAnalysis::arm(llvm::function_ref<void()> lower) {
    const size_t mark = log_.size();
    const bool was_reached = is_reached;
    lower();
    Outcome outcome{{}, std::exchange(is_reached, was_reached)};
    llvm::SmallDenseSet<size_t> seen;
    for (; log_.size() > mark; log_.pop_back()) {
        auto& [local, before] = log_.back();
        if (seen.insert(local).second) outcome.changes.emplace_back(local, std::move(states_[local]));
        states_[local] = std::move(before);
    }
    return outcome;
}

void AssignmentAnalysis::join(const Outcome& a, const Outcome& b) {
    is_reached = a.is_reached || b.is_reached;
    if (!a.is_reached || !b.is_reached) {
        for (const auto& [local, state] : (a.is_reached ? a : b).changes) set(local, state);
        return;
    }
    llvm::SmallMapVector<size_t, std::pair<const VariableState*, const VariableState*>, 8> sides;
    for (const auto& [local, state] : a.changes) sides[local].first = &state;
    for (const auto& [local, state] : b.changes) sides[local].second = &state;
    for (const auto& [local, side] : sides) {
        set(local, joined(side.first ? *side.first : states_[local], side.second ? *side.second : states_[local]));
    }
}

void AssignmentAnalysis::forget(size_t local) {
    const VariableState& state = states_[local];
    if (state.known || state.assigned == Assigned::Never) {
        set(local, {.assigned = std::max(state.assigned, Assigned::Maybe), .generation = state.generation});
    }
}

void AssignmentAnalysis::add_exit(Exits& exits) const {
    if (!is_reached) return;
    if (!exits.assigned) {
        exits.assigned.emplace();
        for (size_t n = exits.mark; n < log_.size(); ++n) exits.assigned->push_back(log_[n].first);
    }
    std::erase_if(*exits.assigned, [&](size_t local) { return states_[local].assigned != Assigned::Always; });
}

void AssignmentAnalysis::resume_at(const Exits& exits) {
    is_reached = exits.assigned.has_value();
    if (!is_reached) return;
    for (const size_t local : *exits.assigned) {
        if (states_[local].assigned != Assigned::Always) {
            set(local, {.assigned = Assigned::Always, .generation = states_[local].generation});
        }
    }
}

}  // namespace weft::frontend
