// The fields of a `@wp.struct` instance, which are the entries of its `__dict__`: assigning them, and packing them.
#include <nanobind/stl/vector.h>

#include <cstring>

#include "core.h"
#include "objects.h"
#include "weft/struct_value.h"

namespace weft::python {
namespace {

class StructLayout {
public:
    /// `assign(instance, name, value)` and `pack_field(instance, name)` handle whatever this class does not recognize.
    StructLayout(const Type& type, nb::object assign, nb::object pack_field)
        : type_(type), assign_(std::move(assign)), pack_field_(std::move(pack_field)) {
        for (const Field& field : type.fields()) {
            const nb::str name = nb::steal<nb::str>(PyUnicode_InternFromString(field.name.c_str()));
            indices_[name] = fields_.size();
            fields_.emplace_back(name, field.type, Value(field.type));
        }
    }

    void assign(nb::handle instance, nb::handle name, nb::handle value) const {
        if (const nb::handle index = PyDict_GetItem(indices_.ptr(), name.ptr())) {
            if (const nb::object stored = accept(fields_[nb::cast<size_t>(index)], value); stored.is_valid()) {
                get_variables(instance)[name] = stored;
                return;
            }
        }
        assign_(instance, name, value);
    }

    Value pack(nb::handle instance) const {
        const nb::dict variables = get_variables(instance);
        std::vector<Storage> storage(fields_.size());
        std::vector<Argument> arguments;
        arguments.reserve(fields_.size());
        for (const FieldLayout& field : fields_) {
            Storage& stored = storage[arguments.size()];
            stored.object = variables[field.name];
            std::optional<Argument> argument = read(field, stored);
            if (!argument) stored.object = pack_field_(instance, field.name);
            arguments.push_back(argument ? *argument : Argument(nb::cast<const Value&>(stored.object)));
        }
        return make_struct(type_, arguments);
    }

private:
    struct FieldLayout {
        nb::str name;
        Type type;
        Value zero;
    };

    /// What an `Argument` refers to.
    struct Storage {
        nb::object object;
        uint64_t bits = 0;
    };

    static nb::dict get_variables(nb::handle instance) {
        return nb::steal<nb::dict>(check_result(PyObject_GenericGetDict(instance.ptr(), nullptr)).release());
    }

    /// Returns whether `value` is a Python number that a field of the scalar `type` holds without a conversion rule.
    static bool is_plain_number(Scalar type, nb::handle value) {
        if (type == Scalar::Float32 || type == Scalar::Float64) return PyFloat_CheckExact(value.ptr());
        if (type == Scalar::Bool) return PyBool_Check(value.ptr());
        int32_t number = 0;
        return type == Scalar::Int32 && PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number);
    }

    /// Returns what to store for `value`, or a null object.
    static nb::object accept(const FieldLayout& field, nb::handle value) {
        if (field.type.kind() == Type::Kind::Scalar)
            return is_plain_number(field.type.scalar(), value) ? nb::borrow(value) : nb::object();
        if (field.type.kind() == Type::Kind::Array) {
            if (value.is_none()) return nb::none();
            const nb::object handle = get_handle(value);
            const bool matches = nb::isinstance<Array>(handle) && nb::inst_ptr<Array>(handle)->type() == field.type;
            return matches ? nb::borrow(value) : nb::object();
        }
        if (!is_composite_of(value, field.type)) return {};
        nb::object copy = make_composite(value.type());
        std::memcpy(get_components(copy), get_components(value), field.type.size());
        return copy;
    }

    static std::optional<Argument> read(const FieldLayout& field, Storage& stored) {
        const nb::handle value = stored.object;
        if (value.is_none()) return Argument(field.zero);
        if (field.type.kind() == Type::Kind::Scalar) {
            if (!is_plain_number(field.type.scalar(), value)) return std::nullopt;
            Number number;
            number.take(value);
            if (field.type.scalar() == Scalar::Float32) {
                // A cast, which overflows to infinity.
                const auto rounded = static_cast<float>(PyFloat_AsDouble(value.ptr()));
                number = {std::bit_cast<uint32_t>(rounded), host_type<float>};
            }
            stored.bits = number.bits;
            return Argument(&stored.bits, number.host);
        }
        if (is_composite_of(value, field.type)) return get_composite_argument(value, field.type);
        stored.object = get_handle(value);
        if (nb::isinstance<Array>(stored.object)) return Argument(*nb::inst_ptr<Array>(stored.object));
        if (nb::isinstance<Value>(stored.object)) return Argument(*nb::inst_ptr<Value>(stored.object));
        return std::nullopt;
    }

    Type type_;
    nb::object assign_, pack_field_;
    nb::dict indices_;
    std::vector<FieldLayout> fields_;
};

}  // namespace

void bind_structs(nb::module_& module) {
    nb::class_<StructLayout>(module, "StructLayout")
        .def(nb::init<const Type&, nb::object, nb::object>())
        .def("assign", &StructLayout::assign, nb::arg(), nb::arg(), nb::arg().none())
        .def("pack", &StructLayout::pack);
}

}  // namespace weft::python
