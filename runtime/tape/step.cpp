#include "runtime/tape/step.h"

#include <algorithm>

#include "runtime/core/errors.h"
#include "runtime/tape/array_buffers.h"
#include "runtime/tape/array_kernels.h"
#include "runtime/tape/memory_ranges.h"

namespace weft::runtime {
namespace {

/// Whether two indices of an array of any kind may refer to one element.
bool has_repeated_elements(const Array& array) {
    ArraySet seen;
    for (const Array& strided : get_strided_arrays(array)) {
        if (!ir::has_distinct_elements(strided.state().descriptor.array, strided.state().type) ||
            seen.overlaps_any(strided))
            return true;
        seen.add(strided);
    }
    const Shape extents = array.base().shape();
    for (const auto& [axis, index_array] : llvm::enumerate(array.state().indices)) {
        std::vector<int32_t> indices = index_array ? index_array->to_vector<int32_t>() : std::vector<int32_t>();
        for (int32_t& index : indices) index += index < 0 ? extents[axis] : 0;
        std::ranges::sort(indices);
        if (std::ranges::adjacent_find(indices) != indices.end()) return true;
    }
    return false;
}

}  // namespace

TransferStep::TransferStep(Array to, std::optional<Array> from, std::optional<Value> fill)
    : to_(std::move(to)), from_(std::move(from)), fill_(std::move(fill)) {
    if (propagates_gradient() && has_repeated_elements(to_))
        throw_argument_error("cannot differentiate a copy to an array that has an element twice");
    used = written = get_strided_arrays(to_);
    used.append_range(get_index_arrays(to_));
    read_by_adjoint = is_differentiable(to_) ? get_index_arrays(to_) : std::vector<Array>();
    if (from_) {
        used.append_range(get_strided_arrays(*from_));
        used.append_range(get_index_arrays(*from_));
    }
    if (propagates_gradient()) read_by_adjoint.append_range(get_index_arrays(*from_));
}

bool TransferStep::propagates_gradient() const {
    return from_ && is_differentiable(to_) && is_differentiable(*from_) && to_.size() > 0;
}

void TransferStep::run_again() {
    // Elements that hold arrays never change.
    if (to_.state().type.element().holds_array()) return;
    if (from_) to_.copy_from(*from_);
    if (fill_) to_.fill(*fill_);
}

void TransferStep::run_backward() {
    if (!is_differentiable(to_)) return;
    const std::optional<Array> amounts =
        propagates_gradient() ? std::optional(to_.grad().to(from_->device())) : std::nullopt;
    to_.grad().zero();
    if (amounts) accumulate_floats(from_->grad(), *amounts);
}

std::unique_ptr<Step> TransferStep::rebind(ArrayMap map) const {
    const auto replace = [&](const Array& array) { return transform_strided_arrays(array, map); };
    return std::make_unique<TransferStep>(replace(to_), from_.transform(replace), fill_);
}

CallbackStep::CallbackStep(std::function<void()> adjoint, const std::vector<Array>& arrays)
    : adjoint_(std::move(adjoint)) {
    for (const Array& array : arrays) {
        used.append_range(get_strided_arrays(array));
        used.append_range(get_index_arrays(array));
    }
    read_by_adjoint = used;
}

CallbackStep::CallbackStep(std::function<void()> adjoint, std::span<const std::unique_ptr<Step>> steps)
    : adjoint_(std::move(adjoint)) {
    ArraySet all_used, all_written;
    for (const std::unique_ptr<Step>& step : steps) {
        for (const Array& array : step->used) all_used.add(array);
        for (const Array& array : step->written) all_written.add(array);
    }
    used = all_used.all();
    written = all_written.all();
}

std::unique_ptr<Step> CallbackStep::rebind(ArrayMap map) const {
    auto step = std::make_unique<CallbackStep>(*this);
    for (std::vector<Array>* arrays : {&step->used, &step->written, &step->read_by_adjoint})
        std::ranges::transform(*arrays, arrays->begin(), map);
    return step;
}

}  // namespace weft::runtime
