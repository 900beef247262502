#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

namespace weft::runtime {

/// Work stealing over the indices of `count` items. Each worker takes its own contiguous range in order, and then
/// takes from the others'. Neighboring items share data, which a worker may still have in its cache from the last time.
class WorkRanges {
public:
    /// Divides `count` indices into `range_count` ranges. Call it once, before `acquire_index`.
    void distribute(int64_t count, int range_count) {
        if (range_count > 1) ranges_ = several_ = std::vector<Range>(range_count);
        for (size_t n = 0; n < ranges_.size(); ++n) {
            ranges_[n].next.store(count * n / ranges_.size(), std::memory_order_relaxed);
            ranges_[n].end = count * (n + 1) / ranges_.size();
        }
    }

    /// Returns the next index for the worker with number `worker`, or nothing when all are taken.
    std::optional<int64_t> acquire_index(int worker) {
        for (size_t n = 0; n < ranges_.size(); ++n) {
            Range& range = ranges_[(worker + n) % ranges_.size()];
            if (range.next.load(std::memory_order_relaxed) >= range.end) continue;
            if (const int64_t index = range.next.fetch_add(1, std::memory_order_relaxed); index < range.end)
                return index;
        }
        return std::nullopt;
    }

private:
    struct alignas(64) Range {
        std::atomic<int64_t> next = 0;
        int64_t end = 0;
    };

    Range single_;
    std::vector<Range> several_;
    std::span<Range> ranges_{&single_, 1};
};

}  // namespace weft::runtime
