// A most-significant-digit pass partitions the pairs into buckets that fit in a core's cache. Each bucket is then
// sorted by two least-significant-digit passes over its next varying bits, and recursively where keys still tie.
#include "runtime/primitives/host_sort.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/core/host_memory.h"
#include "runtime/core/workers.h"

namespace weft::runtime {
namespace {

constexpr size_t max_insertion_sort_size = 24;
constexpr int max_digit_bits = 11;
/// The partition pass aims at buckets of about 2^12 pairs, but a larger fan-out than 2^10 exceeds the cache.
constexpr int bucket_size_bits = 12;
constexpr int max_partition_bits = 10;
/// A larger bucket is partitioned again.
constexpr size_t max_bucket_size = 1 << 16;
constexpr size_t min_pairs_per_worker = 1 << 13;

/// Consecutive bits of a key.
struct Digit {
    /// The top `max_bits` or fewer bits of the range that the set bits of `varying` span.
    Digit(uint64_t varying, int max_bits) {
        const int end = static_cast<int>(std::bit_width(varying));
        shift = std::max(end - max_bits, varying ? std::countr_zero(varying) : 0);
        mask = (uint32_t{1} << (end - shift)) - 1;
    }

    template <class Key>
    uint32_t operator()(Key key) const {
        return static_cast<uint32_t>(key >> shift) & mask;
    }
    uint64_t get_lower_bits(uint64_t bits) const { return bits & ((uint64_t{1} << shift) - 1); }

    int shift;
    uint32_t mask;
};

int get_worker_count(size_t pair_count) {
    return static_cast<int>(std::clamp<size_t>(pair_count / min_pairs_per_worker, 1, get_available_worker_count(0)));
}

/// Calls `process(worker, task)` for each task. Calls with the same `worker` do not overlap in time.
void run_tasks(int worker_count, size_t task_count, llvm::function_ref<void(int, size_t)> process) {
    std::atomic<int> next_worker = 0;
    std::atomic<size_t> next_task = 0;
    run_workers(worker_count, [&] {
        const int worker = next_worker++;
        for (size_t task = next_task++; task < task_count; task = next_task++) process(worker, task);
    });
}

template <class Key, class Payload>
class Sorter {
public:
    Sorter(Key* keys, Payload* values, KeyOrder<Key> order) : keys_(keys), values_(values), order_(order) {}

    void sort_range(size_t first, size_t count) const {
        const int worker_count = get_worker_count(count);
        if (worker_count > 1 || count > max_bucket_size) return partition_and_sort(first, count, worker_count);
        sort_serially(first, count, std::make_unique_for_overwrite<Pair[]>(2 * count).get());
    }

    void sort_segments(std::span<const Segment> segments) const {
        size_t total_size = 0, max_size = 0;
        for (const Segment& segment : segments) {
            const size_t size = segment.end - segment.start;
            if (size > max_bucket_size) {
                sort_range(segment.start, size);
            } else {
                total_size += size;
                max_size = std::max(max_size, size);
            }
        }
        const int worker_count = get_worker_count(total_size);
        const auto buffers = std::make_unique_for_overwrite<Pair[]>(2 * max_size * worker_count);
        const size_t batch_size = segments.size() / (size_t{64} * worker_count) + 1;
        run_tasks(worker_count, llvm::divideCeil(segments.size(), batch_size), [&](int worker, size_t batch) {
            const std::span rest = segments.subspan(batch * batch_size);
            for (const Segment& segment : rest.first(std::min(batch_size, rest.size()))) {
                if (const size_t size = segment.end - segment.start; size <= max_bucket_size)
                    sort_serially(segment.start, size, buffers.get() + 2 * max_size * worker);
            }
        });
    }

private:
    /// The key is encoded by `KeyOrder`.
    struct Pair {
        Key key;
        Payload value;
    };

    static Key flip(Key key, Key if_positive, Key if_negative) {
        const auto sign = static_cast<Key>(static_cast<std::make_signed_t<Key>>(key) >> (8 * sizeof(Key) - 1));
        return key ^ if_positive ^ (sign & (if_positive ^ if_negative));
    }

    /// Returns a function from an index, counted from `first`, to the input's pair.
    auto get_loader(size_t first) const {
        return [keys = keys_ + first, values = values_ + first, order = order_](size_t index) {
            return Pair{flip(keys[index], order.positive_flip, order.negative_flip), values[index]};
        };
    }

    static Key find_varying_bits(size_t count, auto load, Key reference) {
        Key bits = 0;
        for (size_t index = 0; index < count; ++index) bits |= load(index).key ^ reference;
        return bits;
    }

    void store(const Pair* __restrict pairs, size_t first, size_t count) const {
        Key* __restrict const keys = keys_ + first;
        Payload* __restrict const values = values_ + first;
        const KeyOrder<Key> order = order_;
        for (size_t index = 0; index < count; ++index) {
            keys[index] = flip(pairs[index].key, order.negative_flip, order.positive_flip);
            values[index] = pairs[index].value;
        }
    }

    /// `buffer` has capacity for twice `count` pairs.
    void sort_serially(size_t first, size_t count, Pair* buffer) const {
        const auto load = get_loader(first);
        for (size_t index = 0; index < count; ++index) buffer[index] = load(index);
        sort_bucket(buffer, buffer + count, count, order_.mask);
        store(buffer, first, count);
    }

    static void insertion_sort(Pair* pairs, size_t count, Key mask) {
        for (size_t index = 1; index < count; ++index) {
            const Pair pair = pairs[index];
            size_t target = index;
            for (; target > 0 && (pairs[target - 1].key & mask) > (pair.key & mask); --target)
                pairs[target] = pairs[target - 1];
            pairs[target] = pair;
        }
    }

    /// Writes the number of pairs `load(index)` with each digit to `counts`.
    static void count_digits(size_t count, auto load, Digit digit, uint32_t* counts) {
        std::fill_n(counts, digit.mask + 1, 0);
        const auto get_digit = [&](size_t index) { return digit(load(index).key); };
        size_t first = 0;
        for (; first + 4 <= count; first += 4) {
            const std::array digits{get_digit(first), get_digit(first + 1), get_digit(first + 2), get_digit(first + 3)};
            ++counts[digits[0]], ++counts[digits[1]], ++counts[digits[2]], ++counts[digits[3]];
        }
        for (; first < count; ++first) ++counts[get_digit(first)];
    }

    /// Writes each `load(index)` to `target` at the offset of its digit, and increments that offset.
    static void scatter(size_t count, auto load, Digit digit, uint32_t* offsets, Pair* target) {
        // A batch's loads precede its stores. Otherwise the processor delays them until the stores' addresses are
        // known.
        constexpr size_t batch_size = 4;
        size_t first = 0;
        for (; first + batch_size <= count; first += batch_size) {
            [&]<size_t... index>(std::index_sequence<index...>) {
                const std::array pairs{load(first + index)...};
                const std::array targets{target + offsets[digit(pairs[index].key)]++...};
                ((*targets[index] = pairs[index]), ...);
                (__builtin_prefetch(targets[index] + 64 / sizeof(Pair), 1), ...);
            }(std::make_index_sequence<batch_size>());
        }
        for (; first < count; ++first) target[offsets[digit(load(first).key)]++] = load(first);
    }

    /// Not inlined, so that the histograms are not on the stack during the recursion.
    [[gnu::noinline]] static void sort_by_two_digits(Pair* pairs, Pair* scratch, size_t count, Digit high, Digit low) {
        std::array<uint32_t, 1 << max_digit_bits> offsets;
        const auto sort_by = [&](Digit digit, const Pair* source, Pair* target) {
            const auto load = [source](size_t index) { return source[index]; };
            count_digits(count, load, digit, offsets.data());
            std::exclusive_scan(offsets.begin(), offsets.begin() + digit.mask + 1, offsets.begin(), 0U);
            scatter(count, load, digit, offsets.data(), target);
        };
        if (low.mask == 0) {
            std::copy_n(pairs, count, scratch);
        } else {
            sort_by(low, pairs, scratch);
        }
        sort_by(high, scratch, pairs);
    }

    /// Sorts `pairs` by the bits of `mask`. `scratch` has capacity for `count` pairs.
    static void sort_bucket(Pair* pairs, Pair* scratch, size_t count, Key mask) {
        if (count <= max_insertion_sort_size) return insertion_sort(pairs, count, mask);
        const Key varying =
            mask & find_varying_bits(count, [pairs](size_t index) { return pairs[index]; }, pairs[0].key);
        if (varying == 0) return;

        const int width = static_cast<int>(std::bit_width(varying)) - std::countr_zero(varying);
        const int max_bits = std::min<int>(max_digit_bits, std::bit_width(count));
        const Digit high(varying, width <= max_bits ? width : std::min(max_bits, (width + 1) / 2));
        const Digit low(high.get_lower_bits(varying), max_bits);
        sort_by_two_digits(pairs, scratch, count, high, low);

        const auto unsorted = static_cast<Key>(low.get_lower_bits(varying));
        if (unsorted == 0) return;
        const Key sorted = varying & ~unsorted;
        for (size_t start = 0, end = 1; end <= count; ++end) {
            if (end < count && ((pairs[start].key ^ pairs[end].key) & sorted) == 0) continue;
            if (end - start > 1) sort_bucket(pairs + start, scratch, end - start, unsorted);
            start = end;
        }
    }

    /// Scatters the range to `pairs` by its top varying digit. Returns the start of each bucket followed by `count`,
    /// or nothing if the keys are all equal.
    std::vector<size_t> partition(size_t first, size_t count, int worker_count, Pair* pairs) const {
        const auto for_each_chunk = [&](const auto& process) {
            run_tasks(worker_count, worker_count, [&](int, size_t chunk) {
                const size_t start = first + count * chunk / worker_count;
                process(chunk, first + count * (chunk + 1) / worker_count - start, get_loader(start));
            });
        };
        std::atomic<Key> varying = 0;
        for_each_chunk([&](size_t, size_t size, auto load) {
            varying |= find_varying_bits(size, load, get_loader(first)(0).key) & order_.mask;
        });
        if (varying == 0) return {};

        const Digit top(varying, std::clamp<int>(std::bit_width(count) - bucket_size_bits, 4, max_partition_bits));
        std::vector<std::array<uint32_t, 1 << max_partition_bits>> offsets(worker_count);
        for_each_chunk(
            [&](size_t chunk, size_t size, auto load) { count_digits(size, load, top, offsets[chunk].data()); });
        std::vector<size_t> starts{0};
        for (uint32_t bucket = 0, total = 0; bucket <= top.mask; ++bucket) {
            for (auto& counts : offsets) total += std::exchange(counts[bucket], total);
            starts.push_back(total);
        }
        for_each_chunk(
            [&](size_t chunk, size_t size, auto load) { scatter(size, load, top, offsets[chunk].data(), pairs); });
        return starts;
    }

    void partition_and_sort(size_t first, size_t count, int worker_count) const {
        std::shared_ptr<std::byte> memory = allocate_host(count * sizeof(Pair), Initialization::None);
        Pair* const pairs = reinterpret_cast<Pair*>(memory.get());
        const std::vector<size_t> starts = partition(first, count, worker_count, pairs);
        if (starts.empty()) return;

        const size_t bucket_count = starts.size() - 1, scratch_size = std::min(count, max_bucket_size);
        const auto scratch = std::make_unique_for_overwrite<Pair[]>(scratch_size * worker_count);
        run_tasks(worker_count, bucket_count, [&](int worker, size_t bucket) {
            const size_t start = starts[bucket], size = starts[bucket + 1] - start;
            if (size <= max_bucket_size)
                sort_bucket(pairs + start, scratch.get() + scratch_size * worker, size, order_.mask);
            store(pairs + start, first + start, size);
        });
        memory.reset();
        for (size_t bucket = 0; bucket < bucket_count; ++bucket) {
            if (const size_t size = starts[bucket + 1] - starts[bucket]; size > max_bucket_size)
                sort_range(first + starts[bucket], size);
        }
    }

    Key* keys_;
    Payload* values_;
    KeyOrder<Key> order_;
};

}  // namespace

template <class Key, class Payload>
void sort_host_pairs(Key* keys, Payload* values, size_t count, KeyOrder<Key> order) {
    Sorter(keys, values, order).sort_range(0, count);
}

template <class Key, class Payload>
void sort_host_segments(Key* keys, Payload* values, std::span<const Segment> segments, KeyOrder<Key> order) {
    Sorter(keys, values, order).sort_segments(segments);
}

template void sort_host_pairs(uint32_t*, uint32_t*, size_t, KeyOrder<uint32_t>);
template void sort_host_pairs(uint32_t*, uint64_t*, size_t, KeyOrder<uint32_t>);
template void sort_host_pairs(uint64_t*, uint32_t*, size_t, KeyOrder<uint64_t>);
template void sort_host_pairs(uint64_t*, uint64_t*, size_t, KeyOrder<uint64_t>);
template void sort_host_segments(uint32_t*, uint32_t*, std::span<const Segment>, KeyOrder<uint32_t>);
template void sort_host_segments(uint32_t*, uint64_t*, std::span<const Segment>, KeyOrder<uint32_t>);
template void sort_host_segments(uint64_t*, uint32_t*, std::span<const Segment>, KeyOrder<uint64_t>);
template void sort_host_segments(uint64_t*, uint64_t*, std::span<const Segment>, KeyOrder<uint64_t>);

}  // namespace weft::runtime
