#pragma once

#include <algorithm>

#include "runtime/core/errors.h"
#include "weft/c_api.h"
#include "weft/weft.h"

// The objects behind the C API's opaque pointers, and what its functions share.
namespace weft::runtime {

/// Lets one function release every kind of object.
struct CObject {
    virtual ~CObject() = default;
};

template <class Object>
struct CHandle : CObject {
    explicit CHandle(Object object) : object(std::move(object)) {}
    Object object;
};

}  // namespace weft::runtime

struct weft_module : weft::runtime::CHandle<weft::Module> {
    using CHandle::CHandle;
    std::vector<std::string> kernel_names = object.kernel_names();
};
struct weft_type : weft::runtime::CHandle<weft::Type> {
    using CHandle::CHandle;
    std::vector<weft::Field> fields = object.fields();
};
struct weft_kernel : weft::runtime::CHandle<weft::Kernel> {
    using CHandle::CHandle;
};
struct weft_launch : weft::runtime::CHandle<weft::Launch> {
    using CHandle::CHandle;
};
struct weft_value : weft::runtime::CHandle<weft::Value> {
    using CHandle::CHandle;
};
struct weft_array : weft::runtime::CHandle<weft::Array> {
    using CHandle::CHandle;
};
struct weft_tape : weft::runtime::CHandle<weft::Tape> {
    using CHandle::CHandle;
};
struct weft_canceller : weft::runtime::CHandle<std::shared_ptr<std::atomic<bool>>> {
    using CHandle::CHandle;
};
struct weft_text : weft::runtime::CHandle<std::string> {
    using CHandle::CHandle;
};
struct weft_names : weft::runtime::CHandle<std::vector<std::string>> {
    using CHandle::CHandle;
};
struct weft_diagnostics : weft::runtime::CHandle<std::vector<weft::Diagnostic>> {
    using CHandle::CHandle;
};

namespace weft::c_api {

using runtime::throw_argument_error;

/// Carries the status of a failed callback, which has set the last error itself, out of the enclosing call.
struct CallbackFailure : std::exception {
    explicit CallbackFailure(weft_status failure) : status(failure) {}
    weft_status status;
};

/// Calls `work`, and turns its exception, if any, into a status and this thread's last error.
weft_status catch_errors(llvm::function_ref<void()> work);

/// Returns an empty function for a null `work`. A failure of `work` is thrown, to end the enclosing call.
inline std::function<void()> bind_work(weft_work work, void* context) {
    if (!work) return {};
    return [=] {
        if (const weft_status status = work(context); status != WEFT_OK) throw CallbackFailure(status);
    };
}

template <class T>
T* require_non_null(T* pointer) {
    if (!pointer) throw_argument_error("a pointer that is needed is NULL");
    return pointer;
}

template <class Object>
auto& unwrap(Object* object) {
    return require_non_null(object)->object;
}

template <class Object>
auto unwrap_optional(Object* object) {
    return object ? std::optional(object->object) : std::nullopt;
}

template <class T>
std::optional<T> dereference_optional(const T* pointer) {
    return pointer ? std::optional(*pointer) : std::nullopt;
}

/// Stores a new object with the value of `make()` in `*result`.
template <class Object, class Make>
weft_status create_object(Object** result, const Make& make) {
    return catch_errors([&] {
        Object*& destination = *require_non_null(result);
        destination = new Object(make());
    });
}

/// Like `create_object` where `make` returns an optional, whose absence becomes NULL.
template <class Object, class Make>
weft_status create_optional_object(Object** result, const Make& make) {
    return catch_errors([&] {
        Object*& destination = *require_non_null(result);
        const auto made = make();
        destination = made ? new Object(*made) : nullptr;
    });
}

template <class T, class Compute>
weft_status store_result(T* result, const Compute& compute) {
    return catch_errors([&] {
        T& destination = *require_non_null(result);
        destination = compute();
    });
}

template <class T>
std::span<T> make_span(T* items, size_t count) {
    return {count > 0 ? require_non_null(items) : items, count};
}

template <class Object>
auto unwrap_all(Object* const* objects, size_t count) {
    std::vector<decltype(Object::object)> all;
    for (const Object* object : make_span(objects, count)) all.push_back(unwrap(object));
    return all;
}

/// Returns a `Pair` of the arrays at each index of two lists.
template <class Pair>
std::vector<Pair> unwrap_pairs(weft_array* const* first, weft_array* const* second, size_t count) {
    std::vector<Pair> pairs;
    for (const auto [a, b] : std::views::zip(make_span(first, count), make_span(second, count)))
        pairs.push_back({unwrap(a), unwrap(b)});
    return pairs;
}

inline std::string_view to_bytes(const void* bytes, size_t size) {
    return {make_span(static_cast<const char*>(bytes), size).data(), size};
}

/// Converts an enumerator of the C API to the one of the C++ API that has the same position.
template <class Enum>
Enum to_enumerator(int position, Enum last, std::string_view name) {
    if (position < 0 || position > std::to_underlying(last)) throw_argument_error("invalid {} {}", name, position);
    return static_cast<Enum>(position);
}

template <class Items>
const auto& get_item(const Items& items, size_t index) {
    if (index >= items.size()) throw_argument_error("index {} is out of range for {} items", index, items.size());
    return items[index];
}

inline Shape to_shape(const weft_shape& shape) {
    if (shape.rank < 0 || shape.rank > 4) throw_argument_error("a shape has 1 to 4 extents, not {}", shape.rank);
    return std::span<const int64_t>(shape.extents, shape.rank);
}

inline weft_shape to_c_shape(const Shape& shape) {
    weft_shape converted{shape.rank()};
    std::ranges::copy(shape, converted.extents);
    return converted;
}

inline Device to_device(const char* name) { return Device(require_non_null(name)); }

/// The result points into `diagnostic`.
weft_diagnostic to_c_diagnostic(const Diagnostic& diagnostic);
ModuleOptions to_module_options(const weft_module_options* from);
LaunchOptions to_launch_options(const weft_launch_options* from);

/// Bytes of the right size are taken to be a value of `type`.
HostType to_host_type(const std::optional<Type>& type, size_t size);
/// The result refers to `from`. `type` is that of the parameter, if it is known.
Argument to_argument(const std::optional<Type>& type, const weft_argument& from);

}  // namespace weft::c_api
