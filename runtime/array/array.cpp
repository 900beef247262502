// Making arrays of each kind, and their gradients.
#include "runtime/array/array.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <utility>

#include "runtime/array/transfer_commands.h"
#include "runtime/array/value.h"
#include "runtime/array/writes.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"

namespace weft {

using runtime::ArrayState;
using runtime::make_array;
using runtime::throw_argument_error;

namespace {

std::vector<int64_t> row_major_strides(const Type& element, const Shape& shape) {
    std::vector<int64_t> strides(shape.rank());
    int64_t stride = element.size();
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
        strides[axis] = stride;
        if (llvm::MulOverflow<int64_t>(stride, shape[axis], stride)) {
            throw_argument_error("an array of {} with shape {} is too large", element.name(), to_string(shape));
        }
    }
    return strides;
}

/// A strided array with no memory yet.
ArrayState lay_out(const Device& device, const Type& element, const Shape& shape, std::vector<int64_t> strides) {
    if (element.kind() == Type::Kind::Void || element.kind() == Type::Kind::Tuple) {
        throw_argument_error("an array cannot hold {}", element.name());
    }
    if (strides.empty()) strides = row_major_strides(element, shape);
    if (std::ssize(strides) != shape.rank())
        throw_argument_error("{} strides for the shape {}", strides.size(), to_string(shape));
    ArrayState array{ir::Type::array(runtime::to_ir(element), shape.rank()), &device.state()};
    array.descriptor.array.rank = shape.rank();
    for (int axis = 0; axis < shape.rank(); ++axis) {
        // The stride of an axis that is never stepped along may be anything.
        const bool stepped = shape[axis] > 1 && shape.size() > 0;
        const bool fits = llvm::isInt<32>(strides[axis]);
        if (stepped && !fits) throw_argument_error("a stride of {} bytes is over the limit of 2 GiB", strides[axis]);
        if (stepped && strides[axis] % element.alignment() != 0) {
            throw_argument_error("a stride of {} bytes misaligns {}, which needs a multiple of {}", strides[axis],
                                 element.name(), element.alignment());
        }
        array.descriptor.array.shape[axis] = array.descriptor.shape[axis] = shape[axis];
        array.descriptor.array.strides[axis] = fits ? static_cast<int32_t>(strides[axis]) : 0;
    }
    return array;
}

/// Allocates zeroed memory for a strided array. An empty one has a null pointer, as in Warp.
Array allocate(ArrayState array) {
    const runtime::Span span = runtime::span_of(array);
    const std::shared_ptr<std::byte> memory = span.end > 0 ? array.device->allocate(span.end - span.begin) : nullptr;
    array.descriptor.array.data = memory.get() - span.begin;
    array.memory = memory;
    array.host_pointer_count = std::make_shared<std::atomic<int64_t>>();
    Array allocated = make_array(std::move(array));
    if (runtime::CaptureTarget* capture = runtime::find_deferring_capture(allocated)) {
        capture->add_host_command(runtime::create_clear_command(allocated));
    }
    return allocated;
}

void require_same_device(const Array& part, const Device& device, std::string_view what) {
    if (part.device() != device)
        throw_argument_error("{} is on {}, but the array on {}", what, part.device().name(), device.name());
}

/// Whether a step along any axis moves both by the same number of bytes.
bool have_same_strides(const Array& a, const Array& b) {
    for (int axis = 0; axis < a.shape().rank(); ++axis) {
        if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
    }
    return true;
}

/// Applies `each` to every array.
template <class ForAllBody>
std::vector<Array> mapped(const std::vector<Array>& arrays, const ForAllBody& each) {
    std::vector<Array> results;
    results.reserve(arrays.size());
    for (const Array& array : arrays) results.push_back(each(array));
    return results;
}

}  // namespace

Array runtime::make_array(ArrayState state) { return Array(std::make_shared<const ArrayState>(std::move(state))); }

const ArrayState& runtime::require_strided_array(const Array& array, std::string_view action) {
    const ir::Type& type = array.state().type;
    if (type.array_kind() != ir::ArrayKind::Plain)
        throw_argument_error("cannot {} {}: it is not a plain array", action, type.name());
    return array.state();
}

runtime::Span runtime::span_of(const ArrayState& array) {
    const ir::ArrayDescriptor& layout = array.descriptor.array;
    Span span{.end = static_cast<int64_t>(array.element_size())};
    for (int axis = 0; axis < layout.rank; ++axis) {
        if (layout.shape[axis] == 0) return {};
        const int64_t reach = int64_t{layout.shape[axis] - 1} * layout.strides[axis];
        int64_t& side = reach < 0 ? span.begin : span.end;
        if (llvm::AddOverflow(side, reach, side)) throw_argument_error("the array's strides reach beyond any memory");
    }
    return span;
}

Array Device::zeros(const Type& element, const Shape& shape, Gradients gradients) const {
    const Array array = allocate(lay_out(*this, element, shape, {}));
    return gradients == requires_grad ? array.with_grad() : array;
}

Array Device::wrap(const Memory& memory) const {
    if (!memory.data && memory.shape.size() > 0) throw_argument_error("cannot wrap a null pointer");
    if (reinterpret_cast<uintptr_t>(memory.data) % memory.element.alignment() != 0) {
        throw_argument_error("{} needs an address that is a multiple of {}", memory.element.name(),
                             memory.element.alignment());
    }
    if (memory.shape.size() > 0) state().require_reachable(memory.data);
    ArrayState array = lay_out(*this, memory.element, memory.shape, memory.strides);
    array.descriptor.array.data = memory.data;
    array.memory = state().adopt_owner(memory.owner, memory.shape.size() * memory.element.size());
    return make_array(std::move(array));
}

Array Device::array_of(const Type& element, const std::vector<Value>& values) const {
    std::vector<Value> members;
    std::vector<std::byte> bytes;
    for (const Value& value : values) {
        const Value& member = members.emplace_back(element, value);
        for (const runtime::HeldArray& held : member.state().arrays) require_same_device(held.array, *this, "a member");
        bytes.insert(bytes.end(), member.bytes().begin(), member.bytes().end());
    }
    std::optional<runtime::PauseCaptureScope> paused;
    if (is_cpu() || (runtime::active_capture && runtime::active_capture->is_deferring())) paused.emplace();
    ArrayState array = zeros(element, values.size()).state();
    if (!bytes.empty()) state().stream().copy({array.data(), bytes.data(), bytes.size()});
    if (runtime::to_ir(element).holds_array()) {
        array.members = std::make_shared<const std::vector<Value>>(std::move(members));
    }
    return make_array(std::move(array));
}

Array Array::indexed(const Array& base, const std::vector<std::optional<Array>>& indices) {
    const ArrayState& from = base.state();
    const int rank = from.type.rank();
    const bool fabric = ir::is_fabric(from.type.array_kind());
    if (from.base) throw_argument_error("{} is indexed already", from.type.name());
    if (std::ssize(indices) > rank)
        throw_argument_error("{} index arrays for an array of rank {}", indices.size(), rank);
    const ir::ArrayKind kind = fabric ? ir::ArrayKind::IndexedFabric : ir::ArrayKind::Indexed;
    ArrayState array{ir::Type::array(from.type.element(), rank, kind), from.device, from.descriptor};
    for (size_t axis = 0; axis < indices.size(); ++axis) {
        if (!indices[axis]) continue;
        const Array& index_array = *indices[axis];
        if (index_array.type() != Type::array(Scalar::Int32))
            throw_argument_error("indices are array[int32], not {}", index_array.type().name());
        if (!index_array.is_contiguous()) throw_argument_error("an array of indices must be contiguous");
        require_same_device(index_array, base.device(), "an array of indices");
        array.descriptor.indices[axis] = static_cast<const int32_t*>(index_array.state().descriptor.array.data);
        array.descriptor.shape[axis] = index_array.shape()[0];
    }
    array.base = base;
    array.indices = indices;
    if (from.grad) array.grad = indexed(*from.grad, indices);
    return make_array(std::move(array));
}

Array Array::fabric(const std::vector<Array>& buckets) {
    if (buckets.empty()) throw_argument_error("a fabric array needs at least one bucket");
    // The buckets share one set of strides, and the longest has all that matter.
    const Array& longest = *std::ranges::max_element(buckets, {}, [](const Array& a) { return a.shape()[0]; });
    const ArrayState& model = runtime::require_strided_array(longest, "make a bucket of");
    const Shape shape = longest.shape();
    std::vector<ir::Bucket> table;
    int64_t end = 0;
    for (const Array& bucket : buckets) {
        const ArrayState& state = bucket.state();
        const Shape own = bucket.shape();
        if (state.type != model.type)
            throw_argument_error("buckets differ in type: {} and {}", model.type.name(), state.type.name());
        if (!std::equal(own.begin() + 1, own.end(), shape.begin() + 1)) {
            throw_argument_error("buckets may differ only in their first extent, not as {} and {}", to_string(shape),
                                 to_string(own));
        }
        if (own.size() > 0 && !have_same_strides(bucket, longest))
            throw_argument_error("buckets must have the same strides");
        if (bucket.has_grad() != longest.has_grad()) throw_argument_error("all buckets must have gradients, or none");
        require_same_device(bucket, longest.device(), "a bucket");
        const auto begin = static_cast<int32_t>(std::exchange(end, end + own[0]));
        if (end > INT32_MAX) throw_argument_error("the buckets have more than {} rows", INT32_MAX);
        table.push_back({state.data(), state.descriptor.array.grad, begin, static_cast<int32_t>(end)});
    }

    const ir::Type type = ir::Type::array(model.type.element(), shape.rank(), ir::ArrayKind::Fabric);
    ArrayState array{type, model.device, model.descriptor};
    const std::span<const std::byte> bytes = std::as_bytes(std::span(table));
    array.memory = model.device->allocate(bytes.size());
    array.descriptor.array.data = array.memory.get();
    model.device->stream().copy({array.data(), bytes.data(), bytes.size()});
    array.descriptor.array.shape[0] = array.descriptor.shape[0] = static_cast<int32_t>(end);
    array.descriptor.array.bucket_count = static_cast<int32_t>(buckets.size());
    array.buckets = buckets;
    if (model.grad) array.grad = fabric(mapped(buckets, [](const Array& bucket) { return bucket.grad(); }));
    array.descriptor.array.grad = array.grad ? array.grad->state().data() : nullptr;
    return make_array(std::move(array));
}

Device Array::device() const { return state().device->handle(); }
Type Array::type() const { return runtime::to_public(state().type); }
Type Array::element() const { return runtime::to_public(state().type.element()); }
Array Array::base() const { return state().base.value_or(*this); }

void* Array::data() const {
    runtime::add_host_pointer(*this);
    return state().data();
}

Shape Array::shape() const {
    const ir::IndexedDescriptor& descriptor = state().descriptor;
    std::array<int64_t, ir::max_rank> extents;
    std::ranges::copy(descriptor.shape, extents.begin());
    return std::span<const int64_t>(extents).first(descriptor.array.rank);
}

std::span<const int32_t> Array::strides() const {
    const ir::ArrayDescriptor& layout = runtime::require_strided_array(*this, "take the strides of").descriptor.array;
    return {layout.strides, layout.rank};
}

bool Array::is_contiguous() const {
    if (state().type.array_kind() != ir::ArrayKind::Plain) return false;
    if (size() == 0) return true;
    const ir::ArrayDescriptor& layout = state().descriptor.array;
    auto expected = static_cast<int64_t>(state().element_size());
    for (int axis = layout.rank - 1; axis >= 0; --axis) {
        if (layout.shape[axis] > 1 && layout.strides[axis] != expected) return false;
        expected *= layout.shape[axis];
    }
    return true;
}

std::vector<Value> Array::members() const {
    if (state().base) return state().base->members();
    std::vector<Value> all = state().members ? *state().members : std::vector<Value>();
    for (const Array& bucket : state().buckets) std::ranges::copy(bucket.members(), std::back_inserter(all));
    return all;
}

bool Array::has_grad() const { return state().grad.has_value(); }

Array Array::grad() const {
    if (!has_grad()) throw_argument_error("the array has no gradients; make it with requires_grad or with_grad()");
    return *state().grad;
}

Array Array::with_grad() const {
    if (has_grad()) return *this;
    if (state().base) return indexed(state().base->with_grad(), state().indices);
    if (!state().buckets.empty()) return fabric(mapped(state().buckets, [](const Array& a) { return a.with_grad(); }));
    return with_grad(allocate({state().type, state().device, state().descriptor}));
}

Array Array::with_grad(const Array& grad) const {
    ArrayState array = runtime::require_strided_array(*this, "give gradients to");
    if (grad.state().type != array.type || grad.shape() != shape()) {
        throw_argument_error("{} of shape {} cannot be the gradients of {} of shape {}", grad.type().name(),
                             to_string(grad.shape()), array.type.name(), to_string(shape()));
    }
    if (size() > 0 && !have_same_strides(*this, grad))
        throw_argument_error("gradients must have the strides of their array");
    require_same_device(grad, device(), "the gradient");
    array.grad = grad;
    array.descriptor.array.grad = grad.state().data();
    return make_array(std::move(array));
}

}  // namespace weft
