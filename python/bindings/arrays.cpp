// Devices, their streams and their arrays.
#include <dlpack/dlpack.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <list>
#include <ranges>

#include "core.h"
#include "weft/async.h"
#include "weft/dlpack.h"

namespace weft::python {
namespace {

/// The tensor of DLPack 1.0, which is newer than the packaged header.
struct VersionedTensor {
    static constexpr uint64_t read_only_flag = 1;

    uint32_t major_version = 1, minor_version = 0;
    void* manager_ctx = nullptr;
    void (*deleter)(VersionedTensor*) = nullptr;
    uint64_t flags = 0;
    DLTensor dl_tensor{.device = {kDLCPU, 0}};
};

/// The names of a capsule after and before its tensor is consumed.
template <class Tensor>
constexpr const char* used_capsule_name =
    std::same_as<Tensor, VersionedTensor> ? "used_dltensor_versioned" : "used_dltensor";
template <class Tensor>
constexpr const char* capsule_name = used_capsule_name<Tensor> + std::string_view("used_").size();

template <class Tensor>
Tensor* find_tensor(PyObject* capsule) {
    const bool is_valid = PyCapsule_IsValid(capsule, capsule_name<Tensor>);
    return is_valid ? static_cast<Tensor*>(PyCapsule_GetPointer(capsule, capsule_name<Tensor>)) : nullptr;
}

/// Returns a tensor with the contents of `inner`, whose deleter also deletes `inner`.
template <class Outer, class Inner>
std::unique_ptr<Outer> wrap_tensor(Inner* inner) {
    auto outer = std::make_unique<Outer>();
    outer->dl_tensor = inner->dl_tensor;
    outer->manager_ctx = inner;
    outer->deleter = [](Outer* self) {
        auto* owner = static_cast<Inner*>(self->manager_ctx);
        if (owner->deleter) owner->deleter(owner);
        delete self;
    };
    return outer;
}

template <class Numbers>
nb::tuple tuple_of(const Numbers& range) {
    // `Shape::size` is the product of the extents, so a `Shape` is not a valid sized range.
    const std::span numbers(range.begin(), range.end());
    auto tuple = nb::steal<nb::tuple>(PyTuple_New(numbers.size()));
    for (const auto [n, number] : std::views::enumerate(numbers))
        NB_TUPLE_SET_ITEM(tuple.ptr(), n, nb::int_(number).release().ptr());
    return tuple;
}

void* pointer(uintptr_t address) { return std::bit_cast<void*>(address); }

/// A tensor's first scalar as an array that keeps the tensor, and its shape and strides, which may have more axes than
/// an array until the caller has made elements of the last.
template <class Tensor>
nb::tuple consume_tensor(nb::handle capsule, Tensor* whole, bool is_read_only) {
    const std::span<const int64_t> shape(whole->dl_tensor.shape, whole->dl_tensor.ndim);
    const std::span<const int64_t> strides(whole->dl_tensor.strides, whole->dl_tensor.strides ? shape.size() : 0);
    int64_t count = std::ranges::count(shape, 0) == 0;
    auto part = wrap_tensor<DLManagedTensor>(whole);
    part->dl_tensor.ndim = 1;
    part->dl_tensor.shape = &count;
    part->dl_tensor.strides = nullptr;
    const Array first = from_dlpack(part.get());
    part.release()->dl_tensor.shape = nullptr;
    PyCapsule_SetName(capsule.ptr(), used_capsule_name<Tensor>);
    return nb::make_tuple(first, tuple_of(shape), tuple_of(strides), is_read_only);
}

nb::tuple import_tensor(nb::handle capsule) {
    if (auto* tensor = find_tensor<DLManagedTensor>(capsule.ptr())) return consume_tensor(capsule, tensor, false);
    auto* tensor = find_tensor<VersionedTensor>(capsule.ptr());
    if (!tensor || tensor->major_version != 1) throw ArgumentError("expected an unused DLPack capsule");
    return consume_tensor(capsule, tensor, (tensor->flags & VersionedTensor::read_only_flag) != 0);
}

template <class Tensor>
nb::object make_capsule(Tensor* tensor) {
    return nb::steal(PyCapsule_New(tensor, capsule_name<Tensor>, [](PyObject* capsule) {
        if (auto* unused = find_tensor<Tensor>(capsule)) unused->deleter(unused);
    }));
}

nb::object export_tensor(const Array& array, bool is_versioned) {
    DLManagedTensor* tensor = to_dlpack(array);
    return is_versioned ? make_capsule(wrap_tensor<VersionedTensor>(tensor).release()) : make_capsule(tensor);
}

/// Makes these the current streams of this thread, in place of those that it set before.
void use_streams(const std::vector<Stream>& streams) {
    // Never destroyed: the library's own list of scopes may go first when the thread ends.
    thread_local auto& scopes = *new std::list<StreamScope>;
    scopes.clear();
    for (const Stream& stream : streams) scopes.emplace_back(stream);
}

void bind_devices(nb::module_& module) {
    nb::class_<Device>(module, "Device")
        .def(nb::init<std::string_view>())
        .def_prop_ro("name", &Device::name)
        .def("zeros", [](const Device& device, const Type& element,
                         nb::handle shape) { return device.zeros(element, to_shape(shape)); })
        .def("pinned_zeros", [](const Device& gpu, const Type& element,
                                nb::handle shape) { return pinned_zeros(gpu, element, to_shape(shape)); })
        .def("array_of", &Device::array_of)
        .def("wrap",
             [](const Device& device, uintptr_t address, const Type& element, nb::handle shape,
                std::vector<int64_t> strides, nb::handle owner) {
                 return device.wrap({pointer(address), element, to_shape(shape), std::move(strides), share(owner)});
             })
        .def("synchronize", &Device::synchronize, WithoutGil());
    module.def("available_devices", available_devices);

    nb::class_<Stream>(module, "Stream")
        .def(nb::init<const Device&>())
        .def_static("of_native", [](const Device& device, uintptr_t native) { return Stream(device, pointer(native)); })
        .def_prop_ro("native", [](const Stream& stream) { return std::bit_cast<uintptr_t>(stream.native()); });
    module.def("use_streams", use_streams);

    nb::class_<Event>(module, "Event")
        .def(nb::init<const Device&>())
        .def("is_done", &Event::is_done)
        .def("synchronize", &Event::synchronize, WithoutGil())
        .def("hold_back", &Event::hold_back, WithoutGil())
        .def("milliseconds_since", &Event::milliseconds_since, WithoutGil());
}

}  // namespace

ByteSpan get_byte_span(const Array& array) {
    const Shape shape = array.shape();
    if (shape.size() == 0) return {};
    ByteSpan span{.size = static_cast<int64_t>(array.element().size())};
    for (const auto [extent, stride] : std::views::zip(std::span(shape.begin(), shape.end()), array.strides())) {
        span.size += (extent - 1) * std::abs(int64_t{stride});
        span.first_element_offset -= (extent - 1) * std::min(stride, 0);
    }
    return span;
}

void bind_arrays(nb::module_& module) {
    bind_devices(module);
    nb::class_<Array>(module, "Array")
        .def_static("indexed", &Array::indexed)
        .def_static("fabric", &Array::fabric)
        .def_prop_ro("device", [](const Array& array) { return array.device().name(); })
        .def_prop_ro("type", &Array::type)
        .def_prop_ro("kind", [](const Array& array) { return static_cast<int>(array.type().array_kind()); })
        .def_prop_ro("shape", [](const Array& array) { return tuple_of(array.shape()); })
        .def_prop_ro("strides", [](const Array& array) { return tuple_of(array.strides()); })
        .def_prop_ro("address", [](const Array& array) { return std::bit_cast<uintptr_t>(array.data()); })
        .def_prop_ro("byte_span",
                     [](const Array& array) {
                         const ByteSpan span = get_byte_span(array);
                         const uintptr_t start = std::bit_cast<uintptr_t>(array.data()) - span.first_element_offset;
                         return nb::make_tuple(start, start + span.size);
                     })
        .def_prop_ro("is_contiguous", &Array::is_contiguous)
        .def_prop_ro("has_grad", &Array::has_grad)
        .def("members", &Array::members)
        .def(
            "slice",
            [](const Array& array, int axis, std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step) {
                return array.slice(axis, {start, stop, step});
            },
            nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
        .def("at", &Array::at)
        .def("reshaped", [](const Array& array, nb::handle shape) { return array.reshaped(to_shape(shape)); })
        .def("transposed", &Array::transposed)
        .def("grad", &Array::grad)
        .def("with_zero_grad", [](const Array& array) { return array.with_grad(); })
        .def("with_grad", [](const Array& array, const Array& grad) { return array.with_grad(grad); })
        .def("zero", &Array::zero, WithoutGil())
        .def(
            "fill", [](const Array& array, const Value& element) { array.fill(element); }, WithoutGil())
        .def("copy_from", &Array::copy_from, WithoutGil())
        .def("clone", &Array::clone, WithoutGil())
        .def("to_dlpack", export_tensor);
    module.def("from_dlpack", import_tensor);
}

}  // namespace weft::python
