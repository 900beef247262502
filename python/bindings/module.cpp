// The module itself, its errors, and its types and values.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core.h"
#include "objects.h"
#include "weft/builtins.h"
#include "weft/cache.h"
#include "weft/module.h"

namespace weft::python {
namespace {

const char* class_name(const Error& error) {
    if (dynamic_cast<const DeterminismError*>(&error)) return "WarpDeterminismError";
    if (dynamic_cast<const CompileError*>(&error)) return "WarpCodegenError";
    if (dynamic_cast<const ArgumentError*>(&error)) return "ArgumentError";
    if (dynamic_cast<const KernelFault*>(&error)) return "KernelFault";
    return dynamic_cast<const DeviceError*>(&error) ? "DeviceError" : "Error";
}

void translate(const std::exception_ptr& thrown, void*) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Cancelled&) {
        if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const Error& error) {
        const Diagnostic& first = error.diagnostics().front();
        const nb::object made = nb::module_::import_("weft._errors")
                                    .attr("translate")(class_name(error), to_str(error.what()), to_str(first.file),
                                                       first.line, first.column);
        PyErr_SetObject(made.type().ptr(), made.ptr());
    }
}

template <class T>
nb::list components(const Value& value) {
    const Type type = value.type();
    std::vector<T> parts(type.size() / Type(type.scalar()).size());
    value.read({host_type<T>.scalar, parts.size() * sizeof(T)}, parts.data());
    nb::list numbers;
    for (const T part : parts) numbers.append(type.scalar() == Scalar::Bool ? nb::cast(part != 0) : nb::cast(part));
    return numbers;
}

nb::list numbers_of(const Value& value) {
    const Scalar scalar = value.type().scalar();
    if (is_float(scalar)) return components<double>(value);
    return scalar == Scalar::UInt64 ? components<uint64_t>(value) : components<int64_t>(value);
}

Value from_bytes(const Type& type, nb::handle bytes) {
    const BufferView view(bytes, PyBUF_SIMPLE);
    if (!view) throw nb::type_error("expected a contiguous buffer");
    const auto size = static_cast<size_t>(view->len);
    return {type, Argument(view->buf, {type.is_numeric() ? std::optional(type.scalar()) : std::nullopt, size})};
}

BuiltinArgument builtin_argument(nb::handle given) {
    if (Number number; number.take(given)) {
        if (number.host.scalar == Scalar::Bool) return {Value(Scalar::Bool, number.argument())};
        if (number.host.scalar == Scalar::Float64) return {std::bit_cast<double>(number.bits)};
        if (number.host.scalar == Scalar::UInt64) return {number.bits};
        return {std::bit_cast<int64_t>(number.bits)};
    }
    if (nb::isinstance<Value>(given)) return {nb::cast<Value>(given)};
    if (nb::isinstance<Type>(given)) return {nb::cast<Type>(given)};
    return {nb::cast<std::vector<int64_t>>(given)};
}

/// `convert` is called for the arguments that are neither numbers nor composites.
std::vector<BuiltinArgument> convert_builtin_arguments(nb::handle given, nb::handle convert = {}) {
    static const nb::handle type_key = PyUnicode_InternFromString("_type");
    std::vector<BuiltinArgument> arguments;
    arguments.reserve(4);
    for (const nb::handle argument : given) {
        if (!convert || PyFloat_CheckExact(argument.ptr()) || PyLong_Check(argument.ptr())) {
            arguments.push_back(builtin_argument(argument));
        } else if (const nb::object type = nb::getattr(argument, type_key, nb::none());
                   PyObject_CheckBuffer(argument.ptr()) && nb::isinstance<Type>(type)) {
            arguments.push_back({from_bytes(*nb::inst_ptr<Type>(type), argument)});
        } else {
            arguments.push_back(builtin_argument(convert(argument)));
        }
    }
    return arguments;
}

/// Returns the class of `value` with its number or bytes, or `None` with the `Value` if `classes` lacks the class.
nb::tuple describe_result(const Value& value, const nb::dict& classes) {
    const Type type = value.type();
    const nb::handle found = PyDict_GetItemString(classes.ptr(), type.name().c_str());
    if (!found) return nb::make_tuple(nb::none(), value);
    if (type.kind() == Type::Kind::Scalar) return nb::make_tuple(found, numbers_of(value)[0]);
    return nb::make_tuple(found, nb::bytes(value.bytes().data(), value.bytes().size()));
}

/// `keywords` are those of the last arguments.
nb::tuple call_builtin_from_python(std::string_view name, const nb::tuple& given,
                                   const std::vector<std::string>& keywords, nb::handle convert,
                                   const nb::dict& classes) {
    std::vector<BuiltinArgument> arguments = convert_builtin_arguments(given, convert);
    for (size_t n = 0; n < keywords.size(); ++n)
        arguments.at(arguments.size() - keywords.size() + n).keyword = keywords[n];
    const BuiltinResult result = call_builtin(name, arguments);
    nb::list results;
    for (const Value& value : result.values) results.append(describe_result(value, classes));
    return nb::make_tuple(results, result.writes);
}

void bind_types(nb::module_& module) {
    nb::class_<Type>(module, "Type")
        .def_static("vector", [](const Type& of, int length) { return Type::vector(of.scalar(), length); })
        .def_static("matrix",
                    [](const Type& of, int rows, int columns) { return Type::matrix(of.scalar(), rows, columns); })
        .def_static("quaternion", [](const Type& of) { return Type::quaternion(of.scalar()); })
        .def_static("transform", [](const Type& of) { return Type::transform(of.scalar()); })
        .def_static("structure", &Type::structure)
        .def_static("array", [](const Type& of, int rank, int kind) { return Type::array(of, rank, ArrayKind(kind)); })
        .def_prop_ro("kind", [](const Type& type) { return static_cast<int>(type.kind()); })
        .def_prop_ro("name", &Type::name)
        .def_prop_ro("size", &Type::size)
        .def_prop_ro("scalar", [](const Type& type) { return Type(type.scalar()); })
        .def_prop_ro("shape", [](const Type& type) { return std::vector(type.shape().begin(), type.shape().end()); })
        .def_prop_ro("offsets",
                     [](const Type& type) {
                         nb::list offsets;
                         for (const Field& field : type.fields()) offsets.append(field.offset);
                         return offsets;
                     })
        .def_prop_ro("items",
                     [](const Type& type) {
                         nb::list items;
                         for (const Field& field : type.fields()) items.append(field.type);
                         return items;
                     })
        .def_prop_ro("element", &Type::element)
        .def_prop_ro("rank", &Type::rank)
        .def_prop_ro("array_kind", [](const Type& type) { return static_cast<int>(type.array_kind()); })
        .def("__eq__", &Type::operator==, nb::is_operator())
        .def("__hash__", [](const Type& type) { return std::hash<std::string>()(type.name()); });
}

void bind_builtins(nb::module_& module) {
    module.def("builtin_names", [] {
        const BuiltinNames names = builtin_names();
        nb::list functions;
        for (const BuiltinDescription& each : names.functions)
            functions.append(nb::make_tuple(each.name, each.doc, each.signatures));
        return nb::make_tuple(functions, names.types, names.constants);
    });
    module.def("call_builtin", call_builtin_from_python);
    module.def("construct", [](const Type& type, const nb::list& given) {
        return construct(type, convert_builtin_arguments(given));
    });
}

}  // namespace

std::shared_ptr<void> share(nb::handle object) {
    return {object.inc_ref().ptr(), [](void* storage) {
                // Once the interpreter is finalizing, the object is left to it.
                if (!Py_IsInitialized()) return;
                const AcquiredGil gil;
                Py_DECREF(static_cast<PyObject*>(storage));
            }};
}

nb::str to_str(std::string_view text) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

Shape to_shape(nb::handle extents) {
    const auto extent = [](nb::handle given) {
        const Py_ssize_t number = PyNumber_AsSsize_t(given.ptr(), nullptr);
        if (number == -1 && PyErr_Occurred()) throw nb::python_error();
        return int64_t{number};
    };
    if (!PySequence_Check(extents.ptr())) return extent(extents);
    std::vector<int64_t> all;
    all.reserve(4);
    for (const nb::handle given : extents) all.push_back(extent(given));
    return all;
}

bool Number::take(nb::handle object) {
    if (PyFloat_Check(object.ptr())) {
        *this = {std::bit_cast<uint64_t>(PyFloat_AsDouble(object.ptr())), host_type<double>};
    } else if (PyBool_Check(object.ptr())) {
        *this = {object.ptr() == Py_True, host_type<bool>};
    } else if (PyLong_Check(object.ptr())) {
        int overflow = 0;
        *this = {static_cast<uint64_t>(PyLong_AsLongLongAndOverflow(object.ptr(), &overflow)), host_type<int64_t>};
        if (overflow) *this = {PyLong_AsUnsignedLongLong(object.ptr()), host_type<uint64_t>};
        if (overflow && PyErr_Occurred()) throw nb::python_error();
    } else {
        return false;
    }
    return true;
}

void bind_values(nb::module_& module) {
    bind_types(module);
    nb::class_<Value>(module, "Value")
        .def(nb::init<const Type&>())
        .def_static("from_bytes", from_bytes)
        .def_static("of_array", [](const Array& array) { return Value(array.type(), array); })
        .def_prop_ro("type", &Value::type)
        .def("to_bytes", [](const Value& value) { return nb::bytes(value.bytes().data(), value.bytes().size()); })
        .def("numbers", numbers_of)
        .def("field", &Value::field)
        .def("array", &Value::array);
    bind_builtins(module);
}

}  // namespace weft::python

NB_MODULE(_core, module) {
    using namespace weft;
    // A program's globals may hold arrays and kernels until it exits.
    nanobind::set_leak_warnings(false);
    nanobind::register_exception_translator(python::translate);
    python::initialize_gil_guards();
    python::bind_values(module);
    python::bind_buffers(module);
    python::bind_fast_values(module);
    python::bind_structs(module);
    python::bind_arrays(module);
    python::bind_primitives(module);
    python::bind_gpu(module);
    python::bind_volumes(module);
    python::bind_launches(module);
    weft::python::bind_derivatives(module);
    python::bind_profile(module);
    python::bind_live(module);
    python::bind_geometry(module);
    module.def("version", version);
    module.def("enable_cache", [](const std::string& directory) { enable_cache({.folder = directory}); });
    module.def("disable_cache", disable_cache);
}
