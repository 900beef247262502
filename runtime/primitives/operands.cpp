#include "runtime/primitives/operands.h"

#include <algorithm>

#include "runtime/array/array.h"
#include "runtime/array/writes.h"
#include "runtime/core/errors.h"

namespace weft::runtime {

void require_same_device(const Array& reference, const Array& array, std::string_view name) {
    if (array.device() != reference.device())
        throw_argument_error("'{}' is on {}; expected {}", name, array.device().name(), reference.device().name());
}

void require_element_type(const Array& array, const Type& expected, std::string_view name) {
    if (array.element() != expected)
        throw_argument_error("invalid element type {} of '{}'; expected {}", array.element().name(), name,
                             expected.name());
}

void require_arithmetic(const Array& array, std::string_view name) {
    if (const Type element = array.element(); !element.is_numeric() || element.scalar() == Scalar::Bool)
        throw_argument_error("invalid element type {} of '{}'; expected integers or floats", element.name(), name);
}

int64_t validate_count(std::optional<int64_t> count, int64_t limit, std::string_view name) {
    if (count && (*count < 0 || *count > limit))
        throw_argument_error("invalid count {}; expected 0 to {}, the size of '{}'", *count, limit, name);
    return count.value_or(limit);
}

int get_component_count(const Array& array) { return array.element().size() / Type(array.element().scalar()).size(); }

Gradients get_result_gradients(const Array& array) { return Gradients{copy_needs_gradients(array)}; }

Array make_contiguous(const Array& array) { return array.is_contiguous() ? array : array.clone(); }

Array get_prefix(const Array& array, int64_t count) { return reinterpret(array, array.element(), count); }

Array reinterpret(const Array& array, const Type& element, const Shape& shape) {
    if (element == array.element() && shape == array.shape()) return array;
    ArrayState state = array.device().wrap({array.state().data(), element, shape, {}, array.state().memory}).state();
    state.host_pointer_count = array.state().host_pointer_count;
    const Array view = make_array(std::move(state));
    return array.has_grad() && element.has_floats() ? view.with_grad(reinterpret(array.grad(), element, shape)) : view;
}

bool overlap(const Array& first, const Array& second) {
    const auto get_end = [](const Array& array) {
        return array.state().data() + array.size() * array.state().element_size();
    };
    return first.state().data() < get_end(second) && second.state().data() < get_end(first);
}

void write_contiguous(const Array& output, llvm::ArrayRef<Array> inputs, llvm::function_ref<void(const Array&)> write) {
    const auto overlaps_output = [&](const Array& input) { return overlap(input, output); };
    if (output.is_contiguous() && std::ranges::none_of(inputs, overlaps_output)) return write(output);
    const Array copy = output.clone();
    write(copy);
    output.copy_from(copy);
}

}  // namespace weft::runtime
