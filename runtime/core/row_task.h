#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/launch/array_bounds.h"

// Work of the CPU that can run in parts, each a range of indices of its first axis. Those are called rows.
namespace weft::runtime {

/// The memory of one array that a `RowTask` accesses.
struct RowAccess {
    ir::ByteRange bytes;
    bool writes = false;
    /// If not zero, row N of the task accesses only `row_size` bytes from `bytes.begin + N * row_pitch`.
    size_t row_pitch = 0;
    size_t row_size = 0;
};

struct RowTask {
    using Output = std::function<void(std::string_view)>;

    /// It is 1 if the work cannot be divided. Otherwise disjoint ranges of rows may run concurrently.
    int64_t row_count = 1;
    /// The time of all rows on one worker.
    double estimated_ns = 0;
    /// All that it accesses.
    std::vector<RowAccess> accesses;
    /// The ranges for which the caller of `run_rows` must hold a `cpu::UpdateLock`.
    std::vector<ir::ByteRange> updated_ranges;
    /// Where its printed text belongs. Null if it prints nothing.
    const Output* output = nullptr;
    /// Runs `count` rows from `first` on the calling thread, prints to `output`, and throws the API's errors.
    std::function<void(int64_t first, int64_t count, const Output& output)> run_rows;
};

/// A command of a graph that can also describe itself as a `RowTask`.
struct RowCommand {
    void operator()() const { run(); }

    std::function<void()> run;
    /// Returns nothing if the command must run by itself. The task is valid for as long as the command is.
    std::function<std::optional<RowTask>()> create_task;
};

}  // namespace weft::runtime
