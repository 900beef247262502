// The fast paths of values in Python: calls of builtins, and the construction of vectors and matrices of floats.
// Each leaves whatever it does not recognize, and all errors, to the general path in weft/_values.
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <list>

#include "core.h"
#include "objects.h"
#include "weft/prepared_builtin.h"

namespace weft::python {
namespace {

/// A builtin as a Python callable, with a `PreparedBuiltin` for each combination of argument classes that it has seen.
class CachedBuiltin {
public:
    /// `fallback` makes any call. `get_class` returns the Python class of a `Type`. With `is_reflected`, the builtin
    /// takes the arguments in reverse order, as `__radd__` does.
    CachedBuiltin(std::string name, nb::object fallback, nb::object get_class, bool is_reflected)
        : name_(std::move(name)),
          fallback_(std::move(fallback)),
          get_class_(std::move(get_class)),
          is_reflected_(is_reflected) {}

    nb::object call(PyObject* tuple, PyObject* keywords) {
        const size_t count = NB_TUPLE_GET_SIZE(tuple);
        if ((!keywords || NB_DICT_GET_SIZE(keywords) == 0) && count <= max_value_count) {
            std::array<PyObject*, max_value_count> storage{};
            for (size_t n = 0; n < count; ++n) storage[is_reflected_ ? count - 1 - n : n] = NB_TUPLE_GET_ITEM(tuple, n);
            const std::span arguments(storage.data(), count);
            if (const Overload* overload = find_overload(arguments); overload && overload->prepared) {
                if (nb::object result = run(*overload, arguments); result.is_valid()) return result;
            }
        }
        return check_result(PyObject_Call(fallback_.ptr(), tuple, keywords));
    }

private:
    static constexpr size_t max_value_count = 8, max_overload_count = 64;

    /// The Python class of an argument or a result, and its kernel type unless it is a literal.
    struct ValueClass {
        nb::object python_class;
        std::optional<Type> type;
        bool is_composite = false;
    };

    struct Overload {
        std::vector<ValueClass> parameters, results;
        std::optional<PreparedBuiltin> prepared;
    };

    const Overload* find_overload(std::span<PyObject*> arguments) {
        const auto has_class = [](const ValueClass& parameter, nb::handle argument) {
            return parameter.python_class.is(argument.type());
        };
        for (const Overload& overload : overloads_) {
            if (std::ranges::equal(overload.parameters, arguments, has_class)) return &overload;
        }
        return overloads_.size() < max_overload_count ? &overloads_.emplace_back(prepare(arguments)) : nullptr;
    }

    Overload prepare(std::span<PyObject*> arguments) const {
        Overload overload;
        std::vector<BuiltinArgument> examples;
        for (const nb::handle argument : arguments) {
            ValueClass& parameter = overload.parameters.emplace_back(nb::borrow(argument.type()));
            const nb::object type = nb::getattr(argument.type(), "_type", nb::none());
            if (PyFloat_CheckExact(argument.ptr())) {
                examples.push_back({0.0});
            } else if (PyLong_CheckExact(argument.ptr())) {
                examples.push_back({int64_t{0}});
            } else if (nb::isinstance<Type>(type) && nb::cast<Type>(type).is_numeric()) {
                parameter.type = nb::cast<Type>(type);
                parameter.is_composite = parameter.type->kind() != Type::Kind::Scalar;
                examples.push_back({Value(*parameter.type)});
            }
        }
        if (examples.size() == arguments.size()) overload.prepared = PreparedBuiltin::prepare(name_, examples);
        if (!overload.prepared) return overload;
        for (const Type& type : overload.prepared->get_result_types())
            overload.results.emplace_back(get_class_(type), type, type.kind() != Type::Kind::Scalar);
        if (overload.results.size() > max_value_count) overload.prepared.reset();
        return overload;
    }

    /// Stores a literal or a scalar value in `bits`. Returns false for an integer beyond `int64_t`.
    static bool read_scalar(const ValueClass& parameter, nb::handle argument, uint64_t& bits) {
        if (parameter.type) {
            const nb::object handle = get_handle(argument);
            std::ranges::copy(nb::cast<const Value&>(handle).bytes(), reinterpret_cast<std::byte*>(&bits));
            return true;
        }
        int overflow = 0;
        bits = PyFloat_CheckExact(argument.ptr()) ? std::bit_cast<uint64_t>(PyFloat_AsDouble(argument.ptr()))
                                                  : PyLong_AsLongLongAndOverflow(argument.ptr(), &overflow);
        return overflow == 0;
    }

    static nb::object box_scalar(const ValueClass& result, uint64_t bits) {
        const Scalar scalar = result.type->scalar();
        if (scalar == Scalar::Float32) return nb::float_(std::bit_cast<float>(static_cast<uint32_t>(bits)));
        if (scalar == Scalar::Int32) return nb::int_(static_cast<int32_t>(bits));
        return result.python_class.attr("_of")(
            Value(*result.type, Argument(&bits, {scalar, static_cast<size_t>(result.type->size())})));
    }

    /// Returns a null object if the call needs the fallback.
    static nb::object run(const Overload& overload, std::span<PyObject*> arguments) {
        std::array<uint64_t, max_value_count> scalar_inputs, scalar_outputs{};
        std::array<const void*, max_value_count> inputs;
        for (size_t n = 0; n < arguments.size(); ++n) {
            const ValueClass& parameter = overload.parameters[n];
            if (!parameter.is_composite && !read_scalar(parameter, arguments[n], scalar_inputs[n])) return {};
            inputs[n] = parameter.is_composite ? get_components(arguments[n]) : &scalar_inputs[n];
        }
        const size_t result_count = overload.results.size();
        std::array<nb::object, max_value_count> results;
        std::array<void*, max_value_count> outputs;
        for (size_t n = 0; n < result_count; ++n) {
            if (overload.results[n].is_composite) results[n] = make_composite(overload.results[n].python_class);
            outputs[n] = results[n].is_valid() ? get_components(results[n]) : &scalar_outputs[n];
        }
        if (!overload.prepared->run({inputs.data(), arguments.size()}, {outputs.data(), result_count})) return {};
        for (size_t n = 0; n < result_count; ++n) {
            if (!results[n].is_valid()) results[n] = box_scalar(overload.results[n], scalar_outputs[n]);
        }
        if (result_count == 1) return std::move(results[0]);
        nb::list items;
        for (size_t n = 0; n < result_count; ++n) items.append(results[n]);
        return nb::tuple(items);
    }

    std::string name_;
    nb::object fallback_, get_class_;
    bool is_reflected_;
    // A call may release the GIL, so the elements must not move.
    std::list<Overload> overloads_;
};

PyObject* call_cached_builtin(PyObject* self, PyObject* arguments, PyObject* keywords) {
    try {
        return nb::inst_ptr<CachedBuiltin>(self)->call(arguments, keywords).release().ptr();
    } catch (nb::python_error& error) {
        error.restore();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
}

/// The element type of a buffer of `float` or `double`, by its format.
std::optional<Scalar> get_float_type(const BufferView& view) {
    const std::string_view format = view->format ? view->format : "";
    if (format == "f" || format == "<f") return Scalar::Float32;
    return format == "d" || format == "<d" ? std::optional(Scalar::Float64) : std::nullopt;
}

/// Collects the numbers in nested tuples, lists and contiguous buffers of floats.
class FloatCollector {
public:
    /// Returns false if `given` holds anything else, or too much.
    bool add(nb::handle given, int depth = 0) {
        PyObject* object = given.ptr();
        if (PyFloat_Check(object)) return append(PyFloat_AsDouble(object));
        if (PyLong_CheckExact(object)) {
            int overflow = 0;
            const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
            return overflow == 0 && append(static_cast<double>(number));
        }
        if (const bool is_tuple = PyTuple_CheckExact(object); is_tuple || PyList_CheckExact(object)) {
            for (Py_ssize_t n = 0; n < Py_SIZE(object); ++n) {
                if (depth == 4 ||
                    !add(is_tuple ? NB_TUPLE_GET_ITEM(object, n) : NB_LIST_GET_ITEM(object, n), depth + 1))
                    return false;
            }
            return true;
        }
        const BufferView view(given, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT);
        const std::optional<Scalar> type = view ? get_float_type(view) : std::nullopt;
        return type && (*type == Scalar::Float32 ? append_all<float>(view) : append_all<double>(view));
    }

    /// Returns false unless there is one number, or one for each element of `view`.
    template <class Float>
    bool write(const BufferView& view) const {
        const std::span elements(static_cast<Float*>(view->buf), view->len / sizeof(Float));
        if (count_ != 1 && count_ != elements.size()) return false;
        for (size_t n = 0; n < elements.size(); ++n) elements[n] = static_cast<Float>(numbers_[count_ == 1 ? 0 : n]);
        return true;
    }

private:
    bool append(double number) {
        if (count_ == numbers_.size()) return false;
        numbers_[count_++] = number;
        return true;
    }

    template <class Float>
    bool append_all(const BufferView& view) {
        for (Py_ssize_t offset = 0; offset < view->len; offset += sizeof(Float)) {
            Float number;
            std::memcpy(&number, static_cast<const char*>(view->buf) + offset, sizeof(Float));
            if (!append(number)) return false;
        }
        return true;
    }

    std::array<double, 64> numbers_;
    size_t count_ = 0;
};

bool set_float_components(nb::handle composite, nb::handle components) {
    const BufferView view(composite, PyBUF_WRITABLE | PyBUF_FORMAT);
    const std::optional<Scalar> type = view ? get_float_type(view) : std::nullopt;
    FloatCollector collector;
    if (!type || !collector.add(components)) return false;
    return *type == Scalar::Float32 ? collector.write<float>(view) : collector.write<double>(view);
}

/// A descriptor that binds a callable to an instance, as a function does. The stable ABI lacks `PyInstanceMethod_New`.
struct Method {
    nb::object callable;
};

nb::handle method_type;

PyObject* bind_method(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
    PyObject* callable = nb::inst_ptr<Method>(self)->callable.ptr();
    return instance ? PyObject_CallFunctionObjArgs(method_type.ptr(), callable, instance, nullptr)
                    : Py_NewRef(callable);
}

}  // namespace

void bind_fast_values(nb::module_& module) {
    static const std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(call_cached_builtin)}, {}}};
    nb::class_<CachedBuiltin>(module, "CachedBuiltin", nb::type_slots(slots.data()))
        .def(nb::init<std::string, nb::object, nb::object, bool>());
    static const std::array<PyType_Slot, 2> method_slots{{{Py_tp_descr_get, reinterpret_cast<void*>(bind_method)}, {}}};
    method_type = nb::object(nb::module_::import_("types").attr("MethodType")).release();
    const nb::class_<Method> method_class(module, "_Method", nb::type_slots(method_slots.data()));
    module.def("make_method", [](nb::object callable) { return Method{std::move(callable)}; });
    module.def("set_float_components", set_float_components);
}

}  // namespace weft::python
