#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <climits>

#include "frontend/interpreter/object.h"

namespace weft::frontend {

/// Definite-assignment analysis and constant propagation for the locals of a function. Changes are logged and undone,
/// so a branch costs only what it changes.
class AssignmentAnalysis {
public:
    enum class Assigned : uint8_t { Never, Maybe, Always };

    struct VariableState {
        Assigned assigned = Assigned::Never;
        /// The literal, type or function that the local holds on every path.
        std::optional<Object> known;
        /// Whether the value exists only at compile time, in no IR variable.
        bool is_static = false;
        /// The number of run-time loops around the assignment.
        int loop_depth = 0;
        /// The oldest of the local's types that its value may have.
        int generation = INT_MAX;
    };

    /// How one arm of a branch ends.
    struct Outcome {
        std::vector<std::pair<size_t, VariableState>> changes;
        bool is_reached = true;
    };

    /// Collects the ways out of a loop whose body is sure to start.
    struct Exits {
        size_t mark = 0;
        /// The locals that every exit so far has assigned.
        std::optional<std::vector<size_t>> assigned;
    };

    size_t add_local();
    const VariableState& operator[](size_t local) const { return states_[local]; }
    void set(size_t local, VariableState state);

    /// Lowers an arm and restores the states from before it.
    Outcome arm(llvm::function_ref<void()> lower);
    void join(const Outcome& a, const Outcome& b);

    /// For a local that a loop assigns: an earlier iteration may have done so.
    void forget(size_t local);
    Exits watch_exits() const { return {log_.size()}; }
    void add_exit(Exits& exits) const;
    void resume_at(const Exits& exits);

    bool is_reached = true;

private:
    std::vector<VariableState> states_;
    std::vector<std::pair<size_t, VariableState>> log_;
};

}  // namespace weft::frontend
