#include "runtime/tape/memory_ranges.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

namespace weft::runtime {
namespace {

/// The offsets from the first element that the elements cover, without the axes whose strides are multiples of
/// `period`.
Span get_span_within_period(const Array& array, int64_t period) {
    const ir::ArrayDescriptor& layout = array.state().descriptor.array;
    Span span{.end = static_cast<int64_t>(array.state().element_size())};
    for (int axis = 0; axis < layout.rank; ++axis) {
        const int64_t reach = int64_t{layout.strides[axis]} * (layout.shape[axis] - 1);
        if (layout.strides[axis] % period != 0) (reach < 0 ? span.begin : span.end) += reach;
    }
    return span;
}

/// Whether the addresses of the two arrays are disjoint modulo `period`.
bool are_interleaved(const Array& a, const Array& b, int64_t period) {
    if (period == 0) return false;
    const Span first = get_span_within_period(a, period), second = get_span_within_period(b, period);
    const int64_t distance = (b.state().data() + second.begin) - (a.state().data() + first.begin);
    const int64_t phase = (distance % period + period) % period;
    return phase >= first.end - first.begin && phase + second.end - second.begin <= period;
}

int get_size_class(const MemoryRange& range) { return std::bit_width(range.size()) / 4; }

auto find_member(auto& by_begin, const MemoryRange& range) {
    const auto [first, last] = by_begin.equal_range(range.begin);
    const auto found = std::find_if(
        first, last, [&](const auto& entry) { return has_same_elements(entry.second.array, range.array); });
    return found == last ? by_begin.end() : found;
}

}  // namespace

bool may_share_elements(const Array& a, const Array& b) {
    if (&a.state() == &b.state()) return true;
    int64_t common_divisor = 0;
    for (const Array* array : {&a, &b}) {
        const ir::ArrayDescriptor& layout = array->state().descriptor.array;
        for (int axis = 0; axis < layout.rank; ++axis) {
            if (layout.shape[axis] <= 1) continue;
            if (are_interleaved(a, b, std::abs(int64_t{layout.strides[axis]}))) return false;
            common_divisor = std::gcd(common_divisor, layout.strides[axis]);
        }
    }
    return !are_interleaved(a, b, common_divisor);
}

bool has_same_elements(const Array& a, const Array& b) {
    if (&a.state() == &b.state()) return true;
    return a.state().data() == b.state().data() && a.state().type == b.state().type && a.shape() == b.shape() &&
           std::ranges::equal(a.strides(), b.strides());
}

MemoryRange::MemoryRange(const Array& whole) : array(whole) {
    const Span span = span_of(whole.state());
    begin = whole.state().data() + span.begin;
    end = whole.state().data() + span.end;
}

void MemoryRangeSet::add(const MemoryRange& range) {
    if (range.size() == 0) return;
    remove(range);
    by_end_.emplace(range.end, range);
}

std::vector<MemoryRange> MemoryRangeSet::remove(const MemoryRange& range) {
    std::vector<MemoryRange> removed;
    for (auto at = by_end_.upper_bound(range.begin); at != by_end_.end() && at->second.begin < range.end;) {
        MemoryRange before = at->second, shared = at->second;
        before.end = shared.begin = std::max(shared.begin, range.begin);
        at->second.begin = shared.end = std::min(shared.end, range.end);
        at = at->second.size() == 0 ? by_end_.erase(at) : std::next(at);
        if (before.size() > 0) by_end_.emplace(before.end, before);
        removed.push_back(shared);
    }
    return removed;
}

bool MemoryRangeSet::overlaps(const MemoryRange& range) const {
    const auto first = by_end_.upper_bound(range.begin);
    return first != by_end_.end() && first->second.begin < range.end;
}

std::vector<MemoryRange> MemoryRangeSet::all() const {
    std::vector<MemoryRange> ranges;
    ranges.reserve(by_end_.size());
    for (const auto& [end, range] : by_end_) ranges.push_back(range);
    return ranges;
}

bool ArraySet::add(const Array& array) {
    MemoryRange range(array);
    auto& [by_begin, max_size] = size_classes_[get_size_class(range)];
    if (find_member(by_begin, range) != by_begin.end()) return false;
    max_size = std::max(max_size, range.size());
    by_begin.emplace(range.begin, std::move(range));
    return true;
}

void ArraySet::remove(const Array& array) {
    const MemoryRange range(array);
    const auto size_class = size_classes_.find(get_size_class(range));
    if (size_class == size_classes_.end()) return;
    auto& by_begin = size_class->second.by_begin;
    if (const auto found = find_member(by_begin, range); found != by_begin.end()) by_begin.erase(found);
    if (by_begin.empty()) size_classes_.erase(size_class);
}

bool ArraySet::overlaps_any(const Array& array, Predicate predicate) const {
    if (empty()) return false;
    const MemoryRange range(array);
    for (const auto& [by_begin, max_size] : size_classes_ | std::views::values) {
        for (auto at = by_begin.lower_bound(range.end); at != by_begin.begin();) {
            const MemoryRange& other = (--at)->second;
            if (range.begin - other.begin >= static_cast<ptrdiff_t>(max_size)) break;
            if (other.end > range.begin && may_share_elements(array, other.array) &&
                (!predicate || predicate(other.array)))
                return true;
        }
    }
    return false;
}

std::vector<Array> ArraySet::find_overlapping(const Array& array) const {
    std::vector<Array> found;
    overlaps_any(array, [&](const Array& member) { return found.push_back(member), false; });
    return found;
}

std::vector<Array> ArraySet::all() const {
    std::vector<Array> arrays;
    for (const SizeClass& size_class : size_classes_ | std::views::values) {
        for (const auto& [begin, range] : size_class.by_begin) arrays.push_back(range.array);
    }
    return arrays;
}

}  // namespace weft::runtime
