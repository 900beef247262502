// Moving elements between arrays of any kind, and to and from the host. Every write goes through `scatter` or `fill`.
#include <llvm/ADT/STLFunctionalExtras.h>

#include <algorithm>

#include "runtime/array/array.h"
#include "runtime/array/transfer_commands.h"
#include "runtime/array/value.h"
#include "runtime/array/writes.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/core/profile.h"
#include "runtime/core/recorder.h"

namespace weft {

using runtime::ArrayState;
using runtime::throw_argument_error;

namespace {

/// Partitions an array into the fewest transfers that a stream can copy, in row-major order.
class CopyPartitioner {
public:
    /// `rows` runs of `width` bytes, `pitch` apart.
    using Visit = llvm::function_ref<void(std::byte* first, size_t width, size_t rows, size_t pitch)>;

    CopyPartitioner(const Array& array, Visit visit)
        : shape_(array.shape()), base_(array.base()), layout_(base_.state().descriptor.array), visit_(visit) {
        if (shape_.size() == 0) return;
        for (size_t axis = 0; axis < array.state().indices.size(); ++axis) {
            if (const std::optional<Array>& indices = array.state().indices[axis]) read_indices(axis, *indices);
        }
        const std::vector<Array>& buckets = base_.state().buckets;
        find_packed_axes(array.state().element_size());
        if (buckets.empty()) {
            walk(0, base_.state().data(), shape_[0]);
        } else if (indices_[0].empty()) {
            for (const Array& bucket : buckets) walk(0, bucket.state().data(), bucket.shape()[0]);
        } else {
            walk_indexed_buckets(buckets);
        }
    }

private:
    void read_indices(size_t axis, const Array& indices) {
        indices_[axis] = indices.to_vector<int32_t>();
        for (int32_t& pick : indices_[axis]) pick = runtime::wrapped_index(pick, layout_.shape[axis]);
    }

    /// The first axis never counts as packed, since buckets may divide it.
    void find_packed_axes(size_t element_size) {
        width_ = static_cast<int64_t>(element_size);
        for (last_ = shape_.rank() - 1; last_ > 0; --last_) {
            if (!indices_[last_].empty() || (shape_[last_] > 1 && layout_.strides[last_] != width_)) break;
            width_ *= shape_[last_];
        }
    }

    void walk_indexed_buckets(const std::vector<Array>& buckets) {
        std::vector<int32_t> begins{0};
        for (const Array& bucket : buckets) begins.push_back(begins.back() + bucket.shape()[0]);
        for (const int32_t pick : indices_[0]) {
            const size_t bucket = std::ranges::upper_bound(begins, pick) - begins.begin() - 1;
            enter(0, buckets[bucket].state().data() + int64_t{pick - begins[bucket]} * layout_.strides[0]);
        }
    }

    void walk(int axis, std::byte* first, int32_t extent) {
        const int64_t stride = layout_.strides[axis];
        const std::vector<int32_t>& picks = indices_[axis];
        if (axis < last_ || !picks.empty() || stride < width_) {
            constexpr int32_t prefetch_distance = 16;
            for (int32_t n = 0; n < extent; ++n) {
                if (!picks.empty() && extent - n > prefetch_distance)
                    __builtin_prefetch(first + picks[n + prefetch_distance] * stride);
                enter(axis, first + (picks.empty() ? n : picks[n]) * stride);
            }
        } else if (extent > 0) {
            const bool joined = stride == width_;
            const int64_t width = joined ? width_ * extent : width_;
            visit_(first, width, joined ? 1 : extent, std::max(stride, width));
        }
    }

    /// What lies under one index of `axis`.
    void enter(int axis, std::byte* first) {
        if (axis == last_) {
            visit_(first, width_, 1, width_);
        } else {
            walk(axis + 1, first, shape_[axis + 1]);
        }
    }

    Shape shape_;
    Array base_;
    const ir::ArrayDescriptor& layout_;
    Visit visit_;
    std::array<std::vector<int32_t>, ir::max_rank> indices_;
    int last_ = 0;       ///< The axes after this one are packed...
    int64_t width_ = 0;  ///< ...into this many bytes.
};

/// A GPU's driver would need a call for each row or element of such an array.
bool needs_copy_kernel(const Array& array) {
    return !array.state().device->is_host && array.size() > 0 && !array.is_contiguous();
}

void gather(runtime::Stream& stream, const Array& array, std::byte* packed) {
    if (needs_copy_kernel(array)) {
        const Array staging = array.device().zeros(array.element(), array.shape());
        if (stream.copy_elements(staging, array)) return gather(stream, staging, packed);
    }
    stream.retain(array);
    CopyPartitioner(array, [&](const std::byte* first, size_t width, size_t rows, size_t pitch) {
        stream.copy({packed, first, width, rows, width, pitch});
        packed += width * rows;
    });
}

void scatter(runtime::Stream& stream, const Array& array, const std::byte* packed) {
    if (needs_copy_kernel(array)) {
        const Array staging = array.device().zeros(array.element(), array.shape());
        scatter(stream, staging, packed);
        if (stream.copy_elements(array, staging)) return;
    }
    stream.retain(array);
    CopyPartitioner(array, [&](std::byte* first, size_t width, size_t rows, size_t pitch) {
        stream.copy({first, packed, width, rows, pitch, width});
        packed += width * rows;
    });
}

runtime::Stream& stream_of(const Array& array) { return array.state().device->stream(); }

/// Whether writing the elements of `array` may change those of `source`, or its indices.
bool overlaps(const Array& array, const Array& source) {
    const ArrayState &state = array.state(), &other = source.state();
    const auto overlaps_array = [&](const std::optional<Array>& part) { return part && overlaps(array, *part); };
    if (state.base) return overlaps(*state.base, source);
    if (other.base) return overlaps(array, *other.base) || std::ranges::any_of(other.indices, overlaps_array);
    if (!state.buckets.empty())
        return std::ranges::any_of(state.buckets, [&](const Array& bucket) { return overlaps(bucket, source); });
    if (!other.buckets.empty()) return std::ranges::any_of(other.buckets, overlaps_array);
    const runtime::Span span = span_of(state), other_span = span_of(other);
    return state.data() + span.begin < other.data() + other_span.end &&
           other.data() + other_span.begin < state.data() + span.end;
}

/// An array's memory would outlive the arrays that were copied into it.
void require_no_arrays(const Array& array) {
    if (array.state().type.element().holds_array()) {
        throw_argument_error("the elements of {} hold arrays, so only Device::array_of can set them",
                             array.state().type.name());
    }
}

/// The scalars that the host's items are made of and must be converted to or from, if they must.
std::optional<ir::Scalar> scalar_to_convert(const Array& array, HostType host) {
    if (!host.scalar || runtime::to_ir(*host.scalar) == array.state().type.element().scalar()) return std::nullopt;
    return runtime::to_ir(*host.scalar);
}

void require_no_deferring_capture(const Array& array) {
    if (runtime::find_deferring_capture(array))
        throw_argument_error("cannot read {} while a graph is being captured", array.type().name());
}

void require_count(const Array& array, HostType host, size_t count) {
    if (const size_t needed = array.count_as(host); count != needed) {
        throw_argument_error("{} of shape {} needs {} items, not {}", array.type().name(), to_string(array.shape()),
                             needed, count);
    }
}

}  // namespace

Array runtime::on_host(const Array& array) {
    require_no_deferring_capture(array);
    if (array.state().device->is_host && array.is_contiguous()) return array;
    Array copy = weft::Device().zeros(array.element(), array.shape());
    gather(stream_of(array), array, copy.state().data());
    stream_of(array).synchronize();
    return copy;
}

Value runtime::element_of(const Array& array, int64_t index) {
    require_no_deferring_capture(array);
    index = wrapped_index(index, array.shape()[0]);
    const Array element = array.slice(0, {index, index + 1});
    ValueState value(array.state().type.element());
    gather(stream_of(array), element, value.bytes.data());
    stream_of(array).synchronize();
    return make_value(std::move(value));
}

void runtime::require_copyable(const Array& to, const Array& from) {
    if (from.element() != to.element() || from.shape() != to.shape()) {
        throw_argument_error("cannot copy {} of shape {} to {} of shape {}", from.type().name(),
                             to_string(from.shape()), to.type().name(), to_string(to.shape()));
    }
    require_no_arrays(to);
}

void Array::zero() const { fill(Value(element())); }

void Array::fill(const Argument& element) const {
    const Value value = runtime::element_value(state().type.element(), element);
    if (!value.state().arrays.empty()) require_no_arrays(*this);
    if (size() == 0) return;
    if (runtime::CaptureTarget* capture = runtime::find_deferring_capture(*this))
        return capture->add_host_command(runtime::create_fill_command(*this, value));
    const runtime::ProfileScope profile(ProfileEvent::Kind::Fill, "(fill)", stream_of(*this));
    const runtime::OverwriteScope overwrite(*this, nullptr, &value);
    const Array packed = is_contiguous() ? *this : device().zeros(this->element(), shape());
    stream_of(*this).retain(packed);
    stream_of(*this).fill(packed.state().data(), value.bytes(), size());
    if (is_contiguous() || stream_of(*this).copy_elements(*this, packed)) return;
    scatter(stream_of(*this), *this, packed.state().data());
}

void Array::copy_from(const Array& source) const {
    runtime::require_copyable(*this, source);
    for (const Array* side : {this, &source}) {
        if (runtime::CaptureTarget* capture = runtime::find_deferring_capture(*side))
            return capture->add_host_command(runtime::create_copy_command(*this, source));
    }
    const runtime::ProfileScope profile(ProfileEvent::Kind::Copy, "(copy)",
                                        stream_of(device().is_cpu() ? source : *this));
    const runtime::OverwriteScope overwrite(*this, &source);
    const runtime::PauseRecordingScope unrecorded;
    if (source.device() == device() && (needs_copy_kernel(*this) || needs_copy_kernel(source)) &&
        !overlaps(*this, source) && stream_of(*this).copy_elements(*this, source))
        return;
    if (device().is_cpu() && !is_contiguous() && !source.device().is_cpu()) return copy_from(runtime::on_host(source));
    const Array packed = source.is_contiguous() && !overlaps(*this, source) ? source : source.clone();
    stream_of(*this).retain(packed);
    const bool is_captured_upload = source.device().is_cpu() && runtime::find_capture(*state().device);
    if (source.device() == device() || is_captured_upload)
        return scatter(stream_of(*this), *this, packed.state().data());
    runtime::Stream& stream = stream_of(state().device->is_host ? source : *this);
    source.device().synchronize();
    scatter(stream, *this, packed.state().data());
    stream.synchronize();
}

Array Array::clone() const {
    // Elements that hold arrays never change, so a graph need not copy them again.
    if (runtime::find_deferring_capture(*this) && members().empty()) return to(device());
    std::optional<runtime::PauseCaptureScope> paused;
    if (device().is_cpu() || runtime::find_deferring_capture(*this)) paused.emplace();
    const Array blank = device().zeros(element(), shape(), Gradients{runtime::copy_needs_gradients(*this)});
    const runtime::OverwriteScope overwrite(blank, this);
    ArrayState copy = blank.state();
    if (!needs_copy_kernel(*this) || !stream_of(*this).copy_elements(blank, *this))
        gather(stream_of(*this), *this, copy.data());
    if (std::vector<Value> held = members(); !held.empty()) {
        copy.members = std::make_shared<const std::vector<Value>>(std::move(held));
    }
    return runtime::make_array(std::move(copy));
}

Array Array::to(const Device& device) const {
    Array copy = device.zeros(element(), shape(), Gradients{runtime::copy_needs_gradients(*this)});
    copy.copy_from(*this);
    return copy;
}

size_t Array::count_as(HostType host) const {
    const ir::Type& element = state().type.element();
    if (!host.scalar || !element.is_numeric()) {
        runtime::require_layout(element, host);
        return size();
    }
    const size_t per_item = host.size / ir::size_of(runtime::to_ir(*host.scalar));
    if (per_item > 1) runtime::require_layout(element, host);
    return size() * element.scalars().size() / per_item;
}

void Array::read(HostType host, void* items, size_t count) const {
    require_count(*this, host, count);
    require_no_deferring_capture(*this);
    auto* to = static_cast<std::byte*>(items);
    if (const std::optional<ir::Scalar> scalar = scalar_to_convert(*this, host)) {
        const ir::Type& element = state().type.element();
        const Array packed = runtime::on_host(*this);
        runtime::convert_numbers({packed.state().data(), element.scalar()}, {to, *scalar},
                                 size() * element.scalars().size());
        return;
    }
    gather(stream_of(*this), *this, to);
    stream_of(*this).synchronize();
}

void Array::write(HostType host, const void* items, size_t count) const {
    require_count(*this, host, count);
    if (runtime::find_deferring_capture(*this)) {
        const Array snapshot = [&] {
            const runtime::PauseCaptureScope paused;
            const runtime::PauseRecordingScope unrecorded;
            Array packed = device().zeros(element(), shape());
            packed.write(host, items, count);
            return packed;
        }();
        return copy_from(snapshot);
    }
    const auto* from = static_cast<const std::byte*>(items);
    if (const std::optional<ir::Scalar> scalar = scalar_to_convert(*this, host)) {
        // Converted apart, so that a number that does not fit leaves the array as it was.
        const ir::Type& element = state().type.element();
        const Array packed = Device().zeros(this->element(), shape());
        runtime::convert_numbers({from, *scalar}, {packed.state().data(), element.scalar()},
                                 size() * element.scalars().size());
        const runtime::OverwriteScope overwrite(*this);
        return scatter(stream_of(*this), *this, packed.state().data());
    }
    const runtime::OverwriteScope overwrite(*this);
    scatter(stream_of(*this), *this, from);
}

}  // namespace weft
