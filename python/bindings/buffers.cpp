// Exporters of the buffer protocol: the memory of a CPU array, and base classes that correct the format of a
// `ctypes.Array` of 16-bit floats. ctypes stores those as uint16, so NumPy would read their bit patterns as numbers.
#include <array>

#include "core.h"
#include "weft/tape.h"

namespace weft::python {
namespace {

getbufferproc get_ctypes_buffer = nullptr;

int get_float16_buffer(PyObject* self, Py_buffer* view, int flags) {
    if (get_ctypes_buffer(self, view, flags) != 0) return -1;
    if (view) view->format = const_cast<char*>("e");
    return 0;
}

/// Rejects the consumers that ask for a format, so that NumPy falls back to `__array__`.
int get_untyped_buffer(PyObject* self, Py_buffer* view, int flags) {
    if (!(flags & PyBUF_FORMAT)) return get_ctypes_buffer(self, view, flags);
    PyErr_SetString(PyExc_BufferError, "the buffer protocol has no format for bfloat16; use numpy.asarray");
    return -1;
}

void add_buffer_class(nb::module_& module, const char* qualified_name, getbufferproc get_buffer) {
    std::array<PyType_Slot, 2> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {}}};
    PyType_Spec spec{qualified_name, 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
    const nb::object created = nb::steal(PyType_FromSpec(&spec));
    if (!created.is_valid()) throw nb::python_error();
    module.attr(created.attr("__name__")) = created;
}

/// The memory of a strided CPU array.
struct SharedData {
    explicit SharedData(const Array& array) : first_element(share_data(array)), span(get_byte_span(array)) {}

    std::shared_ptr<void> first_element;
    ByteSpan span;
};

int get_shared_buffer(PyObject* self, Py_buffer* view, int flags) {
    const auto& [first_element, span] = *nb::inst_ptr<SharedData>(self);
    char* const start = static_cast<char*>(first_element.get()) - span.first_element_offset;
    return PyBuffer_FillInfo(view, self, start, span.size, 0, flags);
}

}  // namespace

void bind_buffers(nb::module_& module) {
    static const std::array<PyType_Slot, 2> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(get_shared_buffer)}, {}}};
    nb::class_<SharedData>(module, "SharedData", nb::type_slots(slots.data()))
        .def(nb::init<const Array&>())
        .def_prop_ro("offset", [](const SharedData& data) { return data.span.first_element_offset; });
    const nb::object array = nb::module_::import_("ctypes").attr("Array");
    get_ctypes_buffer =
        reinterpret_cast<getbufferproc>(PyType_GetSlot(reinterpret_cast<PyTypeObject*>(array.ptr()), Py_bf_getbuffer));
    add_buffer_class(module, "weft._core.Float16Buffer", get_float16_buffer);
    add_buffer_class(module, "weft._core.UntypedBuffer", get_untyped_buffer);
}

}  // namespace weft::python
