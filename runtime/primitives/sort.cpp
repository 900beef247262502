// Radix sorts of arrays. Keys and values are first reduced to contiguous words of 4 or 8 bytes, for either device.
#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/primitives/host_sort.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"
#include "weft/primitives.h"
#include "weft/tape.h"

namespace weft {

using runtime::get_library_kernel;
using runtime::get_prefix;
using runtime::get_result_gradients;
using runtime::KeyOrder;
using runtime::make_contiguous;
using runtime::PauseRecordingScope;
using runtime::reinterpret;
using runtime::require_element_type;
using runtime::require_same_device;
using runtime::Segment;
using runtime::sort_host_pairs;
using runtime::sort_host_segments;
using runtime::throw_argument_error;
using runtime::validate_count;
using runtime::write_contiguous;

namespace {

constexpr std::string_view sort_library = "sort";

// As in builtins/primitives/sort.py.
constexpr int digit_bits = 8;
constexpr int sort_lane_count = 1 << digit_bits;
constexpr int sort_block_size = 8 * sort_lane_count;

struct SegmentArrays {
    Array starts;
    Array ends;
};

int get_bit_count(const Array& keys) { return 8 * keys.element().size(); }
bool has_word_elements(const Array& array) {
    const Type element = array.element();
    return element.size() == 4 || (element.size() == 8 && std::bit_cast<uintptr_t>(array.state().data()) % 8 == 0);
}
Array view_as_words(const Array& array) {
    return reinterpret(array, array.element().size() == 4 ? Scalar::UInt32 : Scalar::UInt64, array.size());
}

/// Calls `use` with a zero of the unsigned type that is as wide as the elements of `array`.
void dispatch_word_type(const Array& array, const auto& use) {
    array.element().size() == 4 ? use(uint32_t{}) : use(uint64_t{});
}

template <class Key>
KeyOrder<Key> get_key_order(Scalar scalar, int begin_bit, int end_bit) {
    const Key all = ~Key{0}, sign = ~(all >> 1);
    const Key mask = llvm::maskTrailingOnes<Key>(end_bit) & llvm::maskTrailingZeros<Key>(begin_bit);
    if (scalar == Scalar::UInt32 || scalar == Scalar::UInt64) return {0, 0, mask};
    return {sign, is_float(scalar) ? all : sign, mask};
}

Array create_indices(const weft::Device& device, int64_t count) {
    const Array indices = device.zeros<int>(count);
    get_library_kernel(device, sort_library, "write_indices").launch(count, indices);
    return indices;
}

void permute(const Array& array, const Array& indices) {
    get_library_kernel(array.device(), sort_library, "gather").launch(array.size(), array.clone(), indices, array);
}

std::vector<Segment> read_segments(const SegmentArrays& arrays, int64_t count) {
    const auto* starts = reinterpret_cast<const int32_t*>(arrays.starts.state().data());
    const auto* ends = reinterpret_cast<const int32_t*>(arrays.ends.state().data());
    std::vector<Segment> segments;
    for (int64_t index = 0; index < arrays.starts.size(); ++index) {
        const int32_t start = starts[index], end = ends[index];
        if (start < 0 || end < start || end > count)
            throw_argument_error("invalid segment {} from {} to {}; expected a range within 0 to {}", index, start, end,
                                 count);
        if (start < end) segments.push_back({start, end});
    }
    if (!std::ranges::is_sorted(segments, {}, &Segment::start)) std::ranges::sort(segments, {}, &Segment::start);
    const auto first = std::ranges::adjacent_find(segments, [](Segment a, Segment b) { return a.end > b.start; });
    if (first != segments.end()) {
        throw_argument_error("the segments from {} to {} and from {} to {} overlap", first[0].start, first[0].end,
                             first[1].start, first[1].end);
    }
    return segments;
}

void sort_on_host(const Array& keys, const Array& values, int begin_bit, int end_bit,
                  const std::optional<SegmentArrays>& segment_arrays) {
    runtime::run_or_capture([=] {
        const auto segments = segment_arrays ? read_segments(*segment_arrays, keys.size()) : std::vector<Segment>();
        announce_write(keys);
        announce_write(values);
        dispatch_word_type(keys, [&]<class Key>(Key) {
            dispatch_word_type(values, [&]<class Payload>(Payload) {
                auto* const key_data = reinterpret_cast<Key*>(keys.state().data());
                auto* const value_data = reinterpret_cast<Payload*>(values.state().data());
                const auto order = get_key_order<Key>(keys.element().scalar(), begin_bit, end_bit);
                segment_arrays ? sort_host_segments(key_data, value_data, segments, order)
                               : sort_host_pairs(key_data, value_data, keys.size(), order);
            });
        });
    });
}

void sort_with_kernels(const Array& keys, const Array& values, int begin_bit, int end_bit) {
    const weft::Device device = keys.device();
    const LaunchOptions options{.unchecked = true, .tiled = true, .block_dim = sort_lane_count};
    const int64_t block_count = llvm::divideCeil(keys.size(), sort_block_size);
    const Array digit_offsets = device.zeros<int>({sort_lane_count, block_count});
    const std::array results{view_as_words(keys), view_as_words(values)};
    std::array sources = results;
    std::array targets{device.zeros(results[0].element(), keys.size()),
                       device.zeros(results[1].element(), keys.size())};
    dispatch_word_type(keys, [&]<class Key>(Key) {
        const auto order = get_key_order<Key>(keys.element().scalar(), begin_bit, end_bit);
        const std::array flips{order.positive_flip, order.negative_flip};
        for (int shift = begin_bit; shift < end_bit; shift += digit_bits) {
            const int mask = (1 << std::min(digit_bits, end_bit - shift)) - 1;
            get_library_kernel(device, sort_library, "count_digits", options)
                .launch(block_count, sources[0], flips, shift, mask, digit_offsets);
            scan(digit_offsets, digit_offsets, ScanKind::Exclusive);
            get_library_kernel(device, sort_library, "scatter_by_digit", options)
                .launch(block_count, sources[0], sources[1], flips, shift, mask, digit_offsets, targets[0], targets[1]);
            std::swap(sources, targets);
        }
    });
    if (sources[0].state().data() == keys.state().data()) return;
    results[0].copy_from(sources[0]);
    results[1].copy_from(sources[1]);
}

/// Sorts all pairs by key, and then stably by the start of the segment that each came from.
void sort_segments_with_kernels(const Array& keys, const Array& values, const SegmentArrays& segments) {
    const weft::Device device = keys.device();
    const int64_t count = keys.size();
    const Array labels = device.zeros<int>(count), segment_starts = device.zeros<int>(count);
    get_library_kernel(device, sort_library, "mark_segments")
        .launch(segments.starts.size(), segments.starts, segments.ends, labels);
    scan(labels, labels);
    get_library_kernel(device, sort_library, "check_segments")
        .launch(segments.starts.size(), segments.starts, segments.ends, labels);

    const Array indices = create_indices(device, count);
    sort_with_kernels(keys.clone(), indices, 0, get_bit_count(keys));
    get_library_kernel(device, sort_library, "gather_segment_starts").launch(count, labels, indices, segment_starts);
    sort_with_kernels(segment_starts, indices, 0, std::bit_width<uint64_t>(count - 1));
    permute(view_as_words(keys), indices);
    permute(view_as_words(values), indices);
}

/// `keys` and `values` are contiguous, and have one axis of the same length.
void sort_contiguous(const Array& keys, const Array& values, int begin_bit, int end_bit,
                     const std::optional<SegmentArrays>& segments) {
    const weft::Device device = keys.device();
    if (!has_word_elements(values)) {
        const Array indices = create_indices(device, keys.size());
        sort_contiguous(keys, indices, begin_bit, end_bit, segments);
        permute(values, indices);
    } else if (get_bit_count(keys) < 32) {
        const Array widened =
            device.zeros(is_float(keys.element().scalar()) ? Scalar::Float32 : Scalar::Int32, keys.size());
        cast(keys, widened);
        sort_contiguous(widened, values, 0, 32, segments);
        cast(widened, keys);
    } else if (device.is_cpu()) {
        sort_on_host(keys, values, begin_bit, end_bit, segments);
    } else if (segments) {
        sort_segments_with_kernels(keys, values, *segments);
    } else {
        sort_with_kernels(keys, values, begin_bit, end_bit);
    }
}

void sort_prefix(const Array& keys, const Array& values, int64_t count, const BitRange& bits,
                 const std::optional<SegmentArrays>& segments) {
    require_same_device(keys, values, "values");
    if (keys.element().kind() != Type::Kind::Scalar)
        throw_argument_error("invalid element type {} of 'keys'; expected a scalar", keys.element().name());
    if (!values.members().empty()) throw_argument_error("cannot sort values that hold arrays");
    validate_count(count, keys.size(), "keys");
    validate_count(count, values.size(), "values");
    const int bit_count = get_bit_count(keys), end_bit = bits.end.value_or(bit_count);
    if (bits.begin < 0 || end_bit < bits.begin || end_bit > bit_count)
        throw_argument_error("invalid bit range {} to {}; expected a range within 0 to {}", bits.begin, end_bit,
                             bit_count);
    if (bit_count < 32 && end_bit - bits.begin < bit_count)
        throw_argument_error("a bit range requires 32-bit or 64-bit keys, not {}", keys.element().name());
    if (get_result_gradients(keys) == requires_grad || get_result_gradients(values) == requires_grad)
        throw_argument_error("a sort has no gradient; on a tape, sort keys and indices that have no gradients");
    if (count == 0 || bits.begin == end_bit) return;

    const PauseRecordingScope pause;
    write_contiguous(keys, {}, [&](const Array& all_keys) {
        const Array sorted_keys = get_prefix(all_keys, count);
        const auto sort_with = [&](const Array& all_values) {
            sort_contiguous(sorted_keys, get_prefix(all_values, count), bits.begin, end_bit, segments);
        };
        write_contiguous(values, sorted_keys, sort_with);
    });
}

}  // namespace

void sort_pairs(const Array& keys, const Array& values, int64_t count, const BitRange& bits) {
    sort_prefix(keys, values, count, bits, std::nullopt);
}

void segmented_sort_pairs(const Array& keys, const Array& values, int64_t count, const Array& starts,
                          const std::optional<Array>& ends) {
    const auto flatten_bounds = [&](const Array& bounds, std::string_view name) {
        require_same_device(keys, bounds, name);
        require_element_type(bounds, Scalar::Int32, name);
        return get_prefix(make_contiguous(bounds), bounds.size());
    };
    const Array offsets = flatten_bounds(starts, "starts");
    const SegmentArrays segments = ends ? SegmentArrays{offsets, flatten_bounds(*ends, "ends")}
                                        : SegmentArrays{offsets.slice(0, {0, -1}), offsets.slice(0, {1})};
    if (segments.ends.size() != segments.starts.size())
        throw_argument_error("'ends' has {} elements; expected {}", segments.ends.size(), segments.starts.size());
    sort_prefix(keys, values, count, {}, segments);
}

}  // namespace weft
