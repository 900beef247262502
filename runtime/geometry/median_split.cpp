#include "runtime/geometry/median_split.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "runtime/core/workers.h"

namespace weft::runtime {
namespace {

struct alignas(16) Item {
    std::array<float, 3> center;
    uint32_t primitive;
};

struct ItemRange {
    int begin, end;

    int size() const { return end - begin; }
};

/// Keys are distinct, so that equal coordinates cannot slow the selection down.
uint64_t get_key(const Item& item, int axis) {
    const auto bits = std::bit_cast<int32_t>(item.center[axis]);
    return uint64_t{static_cast<uint32_t>(bits ^ (bits >> 31 | INT32_MIN))} << 32 | item.primitive;
}

/// Estimates the extents from a sample of the items.
int find_longest_axis(std::span<const Item> items) {
    constexpr size_t sample_count = 128;
    std::array<float, 3> lower = items[0].center, upper = lower;
    for (size_t n = 0, step = items.size() / sample_count | 1; n < items.size(); n += step) {
        for (int axis = 0; axis < 3; ++axis) {
            lower[axis] = std::min(lower[axis], items[n].center[axis]);
            upper[axis] = std::max(upper[axis], items[n].center[axis]);
        }
    }
    const std::array extents{upper[0] - lower[0], upper[1] - lower[1], upper[2] - lower[2]};
    return static_cast<int>(std::ranges::max_element(extents) - extents.begin());
}

/// Returns a key that is near the one of rank `rank`, and is not the least.
uint64_t choose_pivot(std::span<const Item> items, size_t rank, int axis) {
    const size_t size = items.size();
    if (size < 256) {
        const uint64_t a = get_key(items[0], axis), b = get_key(items[size / 2], axis);
        const uint64_t c = get_key(items[size - 1], axis);
        return std::max(std::min(a, b), std::min(std::max(a, b), c));
    }
    std::array<uint64_t, 15> sample;
    for (size_t n = 0; n < sample.size(); ++n) sample[n] = get_key(items[(2 * n + 1) * size / 30], axis);
    const auto pivot = sample.begin() + 1 + rank * (sample.size() - 1) / size;
    std::ranges::nth_element(sample, pivot);
    return *pivot;
}

/// Moves the `count` least items to the front, by quickselect with a branch-free partition.
void select_least(std::span<Item> items, size_t count, int axis) {
    constexpr int max_rounds = 40;
    for (int round = 0; count != 0 && count != items.size(); ++round) {
        if (round == max_rounds) {
            std::ranges::nth_element(items, items.begin() + count, {}, [&](const Item& i) { return get_key(i, axis); });
            return;
        }
        const uint64_t pivot = choose_pivot(items, count, axis);
        size_t below = 0;
        for (Item& item : items) {
            const bool is_below = get_key(item, axis) < pivot;
            // `std::swap` would move each member by itself.
            using Bits [[gnu::vector_size(sizeof(Item))]] = uint32_t;
            const auto moved = std::bit_cast<Bits>(item), displaced = std::bit_cast<Bits>(items[below]);
            std::memcpy(&item, &displaced, sizeof item);
            std::memcpy(&items[below], &moved, sizeof item);
            below += is_below;
        }
        items = count <= below ? items.first(below) : items.subspan(below);
        if (count > below) count -= below;
    }
}

/// Partitions `range` at the boundary between its largest subtrees that is nearest to its middle, and returns that
/// position. Returns `range.end` if the range lies within one leaf.
int split_range(Item* items, ItemRange range) {
    const int level = (std::bit_width(static_cast<unsigned>(range.begin ^ (range.end - 1))) - 1) / 3;
    if (level <= 0) return range.end;
    const int unit = 1 << 3 * level;
    const int nearest = (range.begin + range.size() / 2 + unit / 2) & -unit;
    const int split = std::clamp(nearest, (range.begin & -unit) + unit, (range.end - 1) & -unit);
    const std::span part(items + range.begin, items + range.end);
    select_least(part, split - range.begin, find_longest_axis(part));
    return split;
}

void split_recursively(Item* items, ItemRange range) {
    for (int split = 0; (split = split_range(items, range)) != range.end; range.begin = split) {
        split_recursively(items, {range.begin, split});
    }
}

void for_each_index(size_t count, int worker_count, llvm::function_ref<void(size_t)> work) {
    std::atomic<size_t> next = 0;
    run_workers(static_cast<int>(std::min<size_t>(count, worker_count)), [&] {
        for (size_t index = 0; (index = next++) < count;) work(index);
    });
}

}  // namespace

void order_by_median_splits(std::span<int> primitives, std::span<const std::array<float, 3>> centers,
                            std::span<const int> sorted_groups) {
    constexpr int min_items_per_worker = 2048;
    const int count = static_cast<int>(primitives.size());
    const int worker_count = std::clamp(count / min_items_per_worker, 1, get_available_worker_count(0));
    const auto items = std::make_unique_for_overwrite<Item[]>(count);
    for (int n = 0; n < count; ++n) items[n] = {centers[primitives[n]], static_cast<uint32_t>(primitives[n])};

    std::vector<ItemRange> ranges;
    for (int begin = 0; begin < count; begin = ranges.back().end) {
        const auto group_end = [&] { return std::ranges::upper_bound(sorted_groups, sorted_groups[begin]); };
        ranges.push_back(
            {begin, sorted_groups.empty() ? count : static_cast<int>(group_end() - sorted_groups.begin())});
    }
    // Each round splits the large ranges once, and finishes the small ones.
    const int max_task_size = std::max(count / (8 * worker_count), min_items_per_worker);
    while (!ranges.empty()) {
        std::vector<ItemRange> halves(2 * ranges.size());
        for_each_index(ranges.size(), worker_count, [&](size_t index) {
            const ItemRange range = ranges[index];
            if (range.size() > max_task_size) {
                const int split = split_range(items.get(), range);
                halves[2 * index] = {range.begin, split}, halves[2 * index + 1] = {split, range.end};
                return;
            }
            split_recursively(items.get(), range);
            for (int n = range.begin; n < range.end; ++n) primitives[n] = static_cast<int>(items[n].primitive);
        });
        std::erase_if(halves, [](ItemRange range) { return range.size() == 0; });
        ranges = std::move(halves);
    }
}

}  // namespace weft::runtime
