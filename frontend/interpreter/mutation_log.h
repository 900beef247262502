#pragma once

#include <llvm/ADT/DenseSet.h>

#include <functional>
#include <vector>

namespace weft::frontend {

class MutationLog;

/// A point in the execution of the top-level statements.
struct ExecutionTime {
    /// Null after all statements.
    MutationLog* log = nullptr;
    size_t entry_count = 0;
    /// The statements of all modules are numbered in the order in which they start.
    size_t statement_number = SIZE_MAX;
};

/// An undo log of the changes that top-level statements make to objects. Statements without effects are evaluated on
/// demand, possibly after later statements, so they first rewind the log to their own time.
class MutationLog {
public:
    explicit MutationLog(ExecutionTime start) : start(start) {}

    /// A class or package that is first needed on demand has its own log, which begins at this time of another.
    const ExecutionTime start;

    /// Must precede each change of `state`, which must outlive the log. Returns whether it copied `state`.
    template <class T>
    bool save(T& state) {
        if (!saved_.insert(&state).second) return false;
        entries_.emplace_back([&state, other = state]() mutable { std::swap(state, other); });
        applied_count_ = entries_.size();
        return true;
    }

    /// Returns the number of applied entries, to which `seek` can return.
    size_t mark() {
        saved_.clear();
        return applied_count_;
    }

    /// Undoes or redoes entries until `count` are applied. Returns the previous count.
    size_t seek(size_t count) {
        const size_t previous = applied_count_;
        while (applied_count_ > count) entries_[--applied_count_]();
        while (applied_count_ < count) entries_[applied_count_++]();
        return previous;
    }

private:
    /// Each exchanges a state with its other version.
    std::vector<std::move_only_function<void()>> entries_;
    size_t applied_count_ = 0;
    /// The states that have an entry since the last mark.
    llvm::DenseSet<const void*> saved_;
};

}  // namespace weft::frontend
