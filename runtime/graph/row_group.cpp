#include "runtime/graph/row_group.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "runtime/core/work_ranges.h"
#include "runtime/core/workers.h"
#include "runtime/cpu/atomics/update_lock.h"

namespace weft::runtime {
namespace {

/// The data of a slice should fit in a core's L2 cache.
constexpr size_t max_slice_bytes = 256 << 10;
/// Each slice reloads the code of each task, so it should spend at least this long in the average task.
constexpr double min_slice_task_ns = 4000;
/// More slices than workers balance the load.
constexpr int slices_per_worker = 4;
/// A slice starts at a multiple of this many rows if it can, so that vectors are full and cache lines are not shared.
constexpr uint64_t max_row_alignment = 64;

bool has_conflict(const RowAccess& a, const RowAccess& b) {
    return (a.writes || b.writes) && std::max(a.bytes.begin, b.bytes.begin) < std::min(a.bytes.end, b.bytes.end);
}

/// Whether row N of `a` can overlap only row N of `b`.
bool has_same_rows(const RowAccess& a, const RowAccess& b) {
    const uintptr_t begin = std::min(a.bytes.begin, b.bytes.begin);
    const uintptr_t end = std::max(a.bytes.begin + a.row_size, b.bytes.begin + b.row_size);
    return a.row_pitch != 0 && a.row_pitch == b.row_pitch && end - begin <= a.row_pitch;
}

enum class Dependence { None, WithinRows, AcrossRows };

Dependence find_dependence(const RowTask& earlier, const RowTask& later) {
    Dependence dependence = Dependence::None;
    for (const RowAccess& a : earlier.accesses) {
        for (const RowAccess& b : later.accesses) {
            if (!has_conflict(a, b)) continue;
            if (earlier.row_count != later.row_count || (later.row_count > 1 && !has_same_rows(a, b)))
                return Dependence::AcrossRows;
            dependence = Dependence::WithinRows;
        }
    }
    return dependence;
}

}  // namespace

/// One run of a group.
class RowGroup::Execution {
public:
    Execution(const RowGroup& group, int64_t slice_count) : group_(group), slice_count_(slice_count) {}

    void run_slice(int64_t slice) {
        Position position{0, slice};
        const RowTask::Output output = [&](std::string_view text) {
            const std::scoped_lock lock(mutex_);
            output_[position] += text;
        };
        try {
            for (; position.first < group_.members_.size() && position.first <= last_task_; ++position.first) {
                const Member& member = group_.members_[position.first];
                const int64_t first = get_first_row(member, slice), end = get_first_row(member, slice + 1);
                if (first < end) member.task.run_rows(first, end - first, output);
            }
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            if (error_ && error_position_ < position) return;
            error_ = std::current_exception();
            error_position_ = position;
            last_task_ = position.first;
        }
    }

    /// Prints in the order of the tasks and their rows, as far as the first error, and throws that.
    void finish() const {
        for (const auto& [position, text] : output_) {
            if (position.first <= last_task_) (*group_.members_[position.first].task.output)(text);
        }
        if (error_) std::rethrow_exception(error_);
    }

private:
    /// The index of a task, and a slice.
    using Position = std::pair<size_t, int64_t>;

    int64_t get_first_row(const Member& member, int64_t slice) const {
        const int64_t row_count = member.task.row_count;
        if (row_count == 1) return slice > member.chain * slice_count_ / group_.chain_count_;
        if (slice == slice_count_) return row_count;
        const uint64_t alignment = std::bit_floor(std::clamp<uint64_t>(row_count / slice_count_, 1, max_row_alignment));
        return llvm::alignDown(row_count * slice / slice_count_, alignment);
    }

    const RowGroup& group_;
    const int64_t slice_count_;
    std::atomic<size_t> last_task_ = SIZE_MAX;
    std::mutex mutex_;
    std::map<Position, std::string> output_;
    std::exception_ptr error_;
    Position error_position_;
};

bool RowGroup::try_add(const RowTask& task) {
    std::optional<int> chain;
    for (const Member& member : members_) {
        const Dependence dependence = find_dependence(member.task, task);
        if (dependence == Dependence::None) continue;
        if (dependence == Dependence::AcrossRows || chain.value_or(member.chain) != member.chain) return false;
        chain = member.chain;
    }
    for (const RowAccess& access : task.accesses) {
        const auto has_array = [&](const Member& member) {
            return std::ranges::any_of(member.task.accesses,
                                       [&](const RowAccess& other) { return other.bytes.begin == access.bytes.begin; });
        };
        if (task.row_count > 1 && access.row_pitch != 0 && std::ranges::none_of(members_, has_array))
            row_local_bytes_ += access.bytes.end - access.bytes.begin;
    }
    members_.push_back({task, task.row_count == 1 && !chain ? chain_count_++ : chain.value_or(0)});
    estimated_ns_ += task.estimated_ns;
    updated_ranges_.append_range(task.updated_ranges);
    return true;
}

int RowGroup::choose_worker_count() const { return get_useful_worker_count(estimated_ns_, 0); }

bool RowGroup::may_pay() const {
    return members_.size() > 1 && (choose_worker_count() > 1 || row_local_bytes_ > 2 * max_slice_bytes);
}

void RowGroup::run() const {
    const int worker_count = choose_worker_count();
    const int64_t cache_sized_count = row_local_bytes_ / max_slice_bytes;
    const double useful_count = std::max<double>(slices_per_worker * worker_count, cache_sized_count);
    const double affordable_count = estimated_ns_ / (min_slice_task_ns * members_.size());
    const int64_t slice_count =
        worker_count * std::max<int64_t>(std::min(useful_count, affordable_count) / worker_count, 1);

    const cpu::UpdateLock lock(updated_ranges_);
    Execution execution(*this, slice_count);
    WorkRanges slices;
    slices.distribute(slice_count, worker_count);
    std::atomic<int> started_count = 0;
    run_workers(worker_count, [&] {
        const int worker = started_count++;
        while (const std::optional<int64_t> slice = slices.acquire_index(worker)) execution.run_slice(*slice);
    });
    execution.finish();
}

}  // namespace weft::runtime
