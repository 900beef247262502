#include <llvm/ADT/ScopeExit.h>

#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_data_pointer : runtime::CHandle<std::shared_ptr<void>> {
    using CHandle::CHandle;
};

namespace {

/// The host type of one element, after checking that `size` is that of all elements.
HostType get_element_host_type(const Array& array, const void* bytes, size_t size) {
    const Type element = array.element();
    const auto needed = static_cast<size_t>(array.size()) * element.size();
    if (size != needed) throw_argument_error("the array has {} bytes, not {}", needed, size);
    if (size > 0) require_non_null(bytes);
    return to_host_type(element, element.size());
}

}  // namespace

weft_status weft_array_wrap(const char* device, void* data, const weft_type* element, weft_shape shape,
                            const int64_t* strides, weft_array** array) {
    return weft_array_adopt(device, data, element, shape, strides, nullptr, nullptr, array);
}

weft_status weft_array_adopt(const char* device, void* data, const weft_type* element, weft_shape shape,
                             const int64_t* strides, void (*release)(void* context), void* context,
                             weft_array** array) {
    std::shared_ptr<void> owner;
    if (release) owner = std::make_shared<llvm::scope_exit<std::function<void()>>>(std::bind_front(release, context));
    return create_object(array, [&] {
        Memory memory{data, unwrap(element), to_shape(shape), {}, owner};
        if (strides) memory.strides.assign(strides, strides + shape.rank);
        return to_device(device).wrap(memory);
    });
}

weft_status weft_array_fabric(weft_array* const* buckets, size_t count, weft_array** array) {
    return create_object(array, [&] { return Array::fabric(unwrap_all(buckets, count)); });
}

weft_status weft_array_from_values(const char* device, const weft_type* element, weft_value* const* values,
                                   size_t count, weft_array** array) {
    return create_object(array, [&] { return to_device(device).array_of(unwrap(element), unwrap_all(values, count)); });
}

weft_status weft_array_get_member(const weft_array* array, size_t index, weft_value** member) {
    return create_object(member, [&] { return Value(get_item(unwrap(array).members(), index)); });
}

weft_status weft_array_create_pinned(const char* gpu, const weft_type* element, weft_shape shape, weft_array** array) {
    return create_object(array, [&] { return pinned_zeros(to_device(gpu), unwrap(element), to_shape(shape)); });
}

weft_status weft_array_copy_async(const weft_array* destination, const weft_array* source) {
    return catch_errors([&] { copy_async(unwrap(destination), unwrap(source)); });
}

weft_status weft_array_zeros(const char* device, const weft_type* element, weft_shape shape, weft_array** array) {
    return create_object(array, [&] { return to_device(device).zeros(unwrap(element), to_shape(shape)); });
}

weft_status weft_array_indexed(const weft_array* base, weft_array* const* indices, size_t count, weft_array** array) {
    return create_object(array, [&] {
        std::vector<std::optional<Array>> picks;
        for (const weft_array* axis : make_span(indices, count)) picks.push_back(unwrap_optional(axis));
        return Array::indexed(unwrap(base), picks);
    });
}

weft_status weft_array_from_dlpack(DLManagedTensor* tensor, const weft_type* element, weft_array** array) {
    return create_object(array, [&] { return from_dlpack(tensor, unwrap_optional(element)); });
}

weft_status weft_array_with_grad(const weft_array* array, const weft_array* grad, weft_array** result) {
    return create_object(result,
                         [&] { return grad ? unwrap(array).with_grad(grad->object) : unwrap(array).with_grad(); });
}

weft_status weft_array_grad(const weft_array* array, weft_array** grad) {
    return create_object(grad, [&] { return unwrap(array).grad(); });
}

weft_status weft_array_read(const weft_array* array, void* bytes, size_t size) {
    return catch_errors(
        [&] { unwrap(array).read(get_element_host_type(unwrap(array), bytes, size), bytes, unwrap(array).size()); });
}

weft_status weft_array_write(const weft_array* array, const void* bytes, size_t size) {
    return catch_errors(
        [&] { unwrap(array).write(get_element_host_type(unwrap(array), bytes, size), bytes, unwrap(array).size()); });
}

weft_status weft_array_to_dlpack(const weft_array* array, struct DLManagedTensor** tensor) {
    return store_result(tensor, [&] { return to_dlpack(unwrap(array)); });
}

weft_status weft_array_shape(const weft_array* array, weft_shape* shape) {
    return store_result(shape, [&] { return to_c_shape(unwrap(array).shape()); });
}

const char* weft_array_get_device(const weft_array* array) {
    return array ? array->object.device().name().c_str() : nullptr;
}

bool weft_array_is_contiguous(const weft_array* array) { return array && array->object.is_contiguous(); }

bool weft_array_has_grad(const weft_array* array) { return array && array->object.has_grad(); }

weft_status weft_array_get_type(const weft_array* array, weft_type** array_type) {
    return create_object(array_type, [&] { return unwrap(array).type(); });
}

weft_status weft_array_get_base(const weft_array* array, weft_array** base) {
    return create_object(base, [&] { return unwrap(array).base(); });
}

weft_status weft_array_get_strides(const weft_array* array, int64_t strides[4]) {
    return catch_errors([&] { std::ranges::copy(unwrap(array).strides(), require_non_null(strides)); });
}

weft_status weft_array_get_data(const weft_array* array, void** data, weft_data_pointer** pointer) {
    return create_object(pointer, [&] {
        std::shared_ptr<void> shared = share_data(unwrap(array));
        *require_non_null(data) = shared.get();
        return shared;
    });
}

weft_status weft_array_announce_write(const weft_array* array) {
    return catch_errors([&] { announce_write(unwrap(array)); });
}

weft_status weft_array_slice(const weft_array* array, int axis, const int64_t* start, const int64_t* stop, int64_t step,
                             weft_array** view) {
    return create_object(view, [&] {
        return unwrap(array).slice(axis, {dereference_optional(start), dereference_optional(stop), step});
    });
}

weft_status weft_array_select(const weft_array* array, int axis, int64_t index, weft_array** view) {
    return create_object(view, [&] { return unwrap(array).at(axis, index); });
}

weft_status weft_array_reshape(const weft_array* array, weft_shape shape, weft_array** view) {
    return create_object(view, [&] { return unwrap(array).reshaped(to_shape(shape)); });
}

weft_status weft_array_transpose(const weft_array* array, int axis, int other_axis, weft_array** view) {
    return create_object(view, [&] { return unwrap(array).transposed(axis, other_axis); });
}

weft_status weft_array_zero(const weft_array* array) {
    return catch_errors([&] { unwrap(array).zero(); });
}

weft_status weft_array_fill(const weft_array* array, weft_argument element) {
    return catch_errors([&] { unwrap(array).fill(to_argument(unwrap(array).element(), element)); });
}

weft_status weft_array_copy(const weft_array* destination, const weft_array* source) {
    return catch_errors([&] { unwrap(destination).copy_from(unwrap(source)); });
}

weft_status weft_array_clone(const weft_array* array, const char* device, weft_array** copy) {
    return create_object(copy, [&] {
        return device && Device(device) != unwrap(array).device() ? unwrap(array).to(Device(device))
                                                                  : unwrap(array).clone();
    });
}

weft_status weft_array_format(const weft_array* array, weft_text** text) {
    return create_object(text, [&] { return to_string(unwrap(array)); });
}

weft_status weft_array_load_npy(const char* device, const char* path, const weft_type* element, weft_array** array) {
    return create_object(array,
                         [&] { return load_npy(to_device(device), require_non_null(path), unwrap_optional(element)); });
}

weft_status weft_array_save_npy(const weft_array* array, const char* path) {
    return catch_errors([&] { save_npy(unwrap(array), require_non_null(path)); });
}

weft_status weft_array_from_npy(const char* device, const void* bytes, size_t size, const weft_type* element,
                                weft_array** array) {
    return create_object(array,
                         [&] { return from_npy(to_device(device), to_bytes(bytes, size), unwrap_optional(element)); });
}

weft_status weft_array_to_npy(const weft_array* array, weft_text** bytes) {
    return create_object(bytes, [&] { return to_npy(unwrap(array)); });
}
