#include "runtime/graph/row_schedule.h"

#include <llvm/ADT/ScopeExit.h>

#include <bit>
#include <ranges>

#include "runtime/core/profile.h"
#include "runtime/core/recorder.h"
#include "runtime/core/stopwatch.h"
#include "runtime/graph/row_group.h"

namespace weft::runtime {
namespace {

/// Adding a task to a group takes time in proportion to the group's size.
constexpr size_t max_group_size = 128;
/// One replay in this many runs the alternative that was slower. The autotuner sees only launches outside groups.
constexpr uint64_t trial_period = 16;

class RowSchedule {
public:
    explicit RowSchedule(std::vector<RowCommand> commands) : commands_(std::move(commands)) {}

    void run() {
        // Another thread may be replaying the same graph.
        if (get_active_recorder() || ProfileScope::is_profiling() || is_running_.exchange(true))
            return run_separately(0, commands_.size());
        const llvm::scope_exit release([&] { is_running_ = false; });
        // The first two replays give the estimates. Later plans take up the autotuner's changes, ever more rarely.
        const uint64_t replay = replay_count_++;
        if (replay == 2 || (replay > 2 * trial_period && std::has_single_bit(replay - 1))) plan_groups();
        size_t next = 0;
        for (Section& section : sections_) {
            run_separately(next, section.first);
            run_section(section, replay % trial_period == 0);
            next = section.first + section.group.get_task_count();
        }
        run_separately(next, commands_.size());
    }

private:
    /// The last two times of an alternative. Their minimum discounts a preemption.
    struct RecentTimes {
        double get_minimum() const { return std::min(nanoseconds[0], nanoseconds[1]); }

        std::array<double, 2> nanoseconds{};
    };

    /// A group, and the index of its first command.
    struct Section {
        size_t first;
        RowGroup group;
        RecentTimes grouped, separate;
    };

    void run_separately(size_t first, size_t end) const {
        for (size_t n = first; n < end; ++n) commands_[n].run();
    }

    /// Times start at zero, so each alternative runs twice before they are compared.
    void run_section(Section& section, bool is_trial) const {
        const bool is_grouped = (section.grouped.get_minimum() <= section.separate.get_minimum()) != is_trial;
        const Stopwatch stopwatch;
        is_grouped ? section.group.run()
                   : run_separately(section.first, section.first + section.group.get_task_count());
        auto& times = (is_grouped ? section.grouped : section.separate).nanoseconds;
        times = {stopwatch.get_nanoseconds(), times[0]};
    }

    void plan_groups() {
        sections_.clear();
        Section section{0};
        const auto close_section = [&](size_t next) {
            if (section.group.may_pay()) sections_.push_back(std::move(section));
            section = {next};
        };
        for (size_t n = 0; n < commands_.size(); ++n) {
            const std::optional<RowTask> task = commands_[n].create_task();
            if (task && section.group.get_task_count() < max_group_size && section.group.try_add(*task)) continue;
            close_section(task ? n : n + 1);
            if (task) section.group.try_add(*task);
        }
        close_section(0);
    }

    const std::vector<RowCommand> commands_;
    std::atomic<bool> is_running_ = false;  ///< Guards the rest.
    uint64_t replay_count_ = 0;
    std::vector<Section> sections_;
};

}  // namespace

CommandList schedule_rows(CommandList commands) {
    const auto are_row_commands = [](const Command& a, const Command& b) {
        return a.target<RowCommand>() && b.target<RowCommand>();
    };
    CommandList scheduled;
    for (const auto sequence : commands | std::views::chunk_by(are_row_commands)) {
        if (sequence.size() == 1) {
            scheduled.push_back(sequence.front());
            continue;
        }
        const auto get_row_command = [](const Command& command) { return *command.target<RowCommand>(); };
        scheduled.emplace_back(
            [schedule = std::make_shared<RowSchedule>(sequence | std::views::transform(get_row_command) |
                                                      std::ranges::to<std::vector>())] { schedule->run(); });
    }
    return scheduled;
}

}  // namespace weft::runtime
