#include <algorithm>

#include "runtime/array/array.h"
#include "runtime/core/errors.h"

namespace weft {

using runtime::throw_argument_error;

namespace {

/// Where a view's elements are, relative to those of the array that it is taken from.
struct Layout {
    int64_t offset = 0;
    std::vector<int64_t> extents;
    std::vector<int64_t> strides;

    explicit Layout(const Array& array) {
        const ir::ArrayDescriptor& from = runtime::require_strided_array(array, "take a view of").descriptor.array;
        extents.assign(from.shape, from.shape + from.rank);
        strides.assign(from.strides, from.strides + from.rank);
    }

    void require_axis(int axis) const {
        if (axis < 0 || axis >= std::ssize(extents))
            throw_argument_error("an array of rank {} has no axis {}", extents.size(), axis);
    }
};

Array view(const Array& array, const Layout& layout) {
    const Shape shape(layout.extents);
    std::byte* first = shape.size() > 0 ? array.state().data() + layout.offset : nullptr;
    runtime::ArrayState state =
        array.device().wrap({first, array.element(), shape, layout.strides, array.state().memory}).state();
    state.members = array.state().members;
    state.host_pointer_count = array.state().host_pointer_count;
    const Array made = runtime::make_array(std::move(state));
    return array.has_grad() ? made.with_grad(view(array.grad(), layout)) : made;
}

}  // namespace

int64_t runtime::wrapped_index(int64_t index, int64_t extent) {
    if (index < -extent || index >= extent)
        throw_argument_error("index {} is out of range for an extent of {}", index, extent);
    return index < 0 ? index + extent : index;
}

Array Array::slice(int axis, const Slice& range) const {
    Layout layout(*this);
    layout.require_axis(axis);
    if (range.step == 0) throw_argument_error("a slice's step cannot be zero");
    const int64_t extent = layout.extents[axis];
    const int64_t step = std::clamp<int64_t>(range.step, -INT32_MAX, INT32_MAX);
    const int64_t low = step > 0 ? 0 : -1, high = low + extent;
    const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
        return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
    };
    const int64_t start = bound(range.start, step > 0 ? low : high), stop = bound(range.stop, step > 0 ? high : low);
    layout.offset = start * layout.strides[axis];
    layout.extents[axis] = std::max<int64_t>(0, (stop - start + step - (step > 0 ? 1 : -1)) / step);
    layout.strides[axis] *= step;
    return view(*this, layout);
}

Array Array::at(int axis, int64_t index) const {
    Layout layout(*this);
    layout.require_axis(axis);
    if (layout.extents.size() == 1) throw_argument_error("an array keeps at least one axis; take a slice instead");
    layout.offset = runtime::wrapped_index(index, layout.extents[axis]) * layout.strides[axis];
    layout.extents.erase(layout.extents.begin() + axis);
    layout.strides.erase(layout.strides.begin() + axis);
    return view(*this, layout);
}

Array Array::reshaped(const Shape& new_shape) const {
    Layout layout(*this);
    if (!is_contiguous()) throw_argument_error("only a contiguous array can be reshaped; clone it first");
    if (new_shape.size() != size())
        throw_argument_error("cannot reshape {} to {}", to_string(shape()), to_string(new_shape));
    layout.extents.assign(new_shape.begin(), new_shape.end());
    layout.strides.clear();
    return view(*this, layout);
}

Array Array::transposed(int axis, int other_axis) const {
    Layout layout(*this);
    layout.require_axis(axis);
    layout.require_axis(other_axis);
    std::swap(layout.extents[axis], layout.extents[other_axis]);
    std::swap(layout.strides[axis], layout.strides[other_axis]);
    return view(*this, layout);
}

}  // namespace weft
