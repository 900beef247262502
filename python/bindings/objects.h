#pragma once

#include "core.h"

// Direct access to the Python objects that stand for arrays and values.
namespace weft::python {

/// The buffer of a Python object, held for the lifetime of this one.
class BufferView {
public:
    /// `flags` are those of `PyObject_GetBuffer`. The view is false if `exporter` has no such buffer.
    BufferView(nb::handle exporter, int flags) {
        if (PyObject_CheckBuffer(exporter.ptr()) && PyObject_GetBuffer(exporter.ptr(), &view_, flags) != 0) {
            PyErr_Clear();
            view_.obj = nullptr;
        }
    }
    ~BufferView() { PyBuffer_Release(&view_); }
    BufferView(const BufferView&) = delete;
    BufferView& operator=(const BufferView&) = delete;

    explicit operator bool() const { return view_.obj != nullptr; }
    const Py_buffer* operator->() const { return &view_; }

private:
    Py_buffer view_{};
};

/// Takes ownership of what a function of Python's C API has returned, or throws its error.
inline nb::object check_result(PyObject* result) {
    if (!result) throw nb::python_error();
    return nb::steal(result);
}

/// The `_handle` of an array or a value, or `None` for an object that has none. Other errors propagate.
inline nb::object get_handle(nb::handle object) {
    static const nb::handle key = PyUnicode_InternFromString("_handle");
    PyObject* handle = PyObject_GetAttr(object.ptr(), key.ptr());
    if (handle || !PyErr_ExceptionMatches(PyExc_AttributeError)) return check_result(handle);
    PyErr_Clear();
    return nb::none();
}

/// Whether `object` is a vector, matrix, quaternion or transform of `type`.
inline bool is_composite_of(nb::handle object, const Type& type) {
    static const nb::handle key = PyUnicode_InternFromString("_type");
    if (!type.is_numeric() || !PyObject_CheckBuffer(object.ptr())) return false;
    const nb::object found = nb::getattr(object, key, nb::none());
    return nb::isinstance<Type>(found) && *nb::inst_ptr<Type>(found) == type;
}

/// The memory of a composite, which is a `ctypes.Array`. It stays valid for as long as the composite lives.
inline void* get_components(nb::handle composite) {
    const BufferView view(composite, PyBUF_SIMPLE);
    if (!view) throw nb::type_error("expected a vector, matrix, quaternion or transform");
    return view->buf;
}

inline Argument get_composite_argument(nb::handle composite, const Type& type) {
    return {get_components(composite), {type.scalar(), static_cast<size_t>(type.size())}};
}

/// A composite of zeros, without a call of its `__init__`.
inline nb::object make_composite(nb::handle composite_class) {
    auto* type = reinterpret_cast<PyTypeObject*>(composite_class.ptr());
    const auto create = reinterpret_cast<newfunc>(PyType_GetSlot(type, Py_tp_new));
    return check_result(create(type, nb::tuple().ptr(), nullptr));
}

}  // namespace weft::python
