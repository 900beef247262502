#pragma once

#include "runtime/core/row_task.h"

namespace weft::runtime {

/// Consecutive tasks that run with no barrier between them. Their rows are cut into the same number of slices, and a
/// worker takes one slice through all tasks while its data is in the cache. That is valid if each dependence between
/// two tasks stays within a slice. So element-wise neighbors are fused at the level of slices, and independent tasks
/// overlap. Each thread runs the same code as in a launch of its own, so results keep their bits.
class RowGroup {
public:
    /// Adds `task` and returns true, unless it depends on another slice of an earlier task.
    bool try_add(const RowTask& task);

    size_t get_task_count() const { return members_.size(); }
    /// Whether the group is long enough for several workers, or its data too large for a core's cache.
    bool may_pay() const;
    /// Runs all tasks. If some throw, it finishes the tasks before the first of those, and throws its error.
    void run() const;

private:
    struct Member {
        RowTask task;
        /// For a task that has one row, the chain of dependent tasks that it belongs to. A chain runs in one slice.
        int chain = 0;
    };
    class Execution;

    int choose_worker_count() const;

    std::vector<Member> members_;
    int chain_count_ = 0;
    double estimated_ns_ = 0;
    /// The size of the distinct arrays that are accessed by row.
    size_t row_local_bytes_ = 0;
    std::vector<ir::ByteRange> updated_ranges_;
};

}  // namespace weft::runtime
