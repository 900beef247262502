// Instances of host classes, and their special methods.

#include <llvm/ADT/StringExtras.h>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/iterators.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"

namespace weft::frontend {
namespace {

/// The special method that implements `op` for an operand in `role`.
std::string get_method_name(Operator op, OperandRole role) {
    constexpr std::array names{"add", "sub",      "mul",    "matmul", "truediv", "floordiv", "mod", "pow",   "and",
                               "or",  "xor",      "lshift", "rshift", "eq",      "ne",       "lt",  "le",    "gt",
                               "ge",  "contains", "",       "",       "",        "neg",      "pos", "invert"};
    const size_t index = std::to_underlying(op);
    if (op < Operator::Eq)
        return fmt::format("__{}{}__",
                           role == OperandRole::Right     ? "r"
                           : role == OperandRole::InPlace ? "i"
                                                          : "",
                           names[index]);
    // `a < b` is `b > a`.
    const bool is_mirrored = role == OperandRole::Right && op >= Operator::Lt && op <= Operator::Ge;
    return fmt::format("__{}__", names[!is_mirrored ? index : op < Operator::Gt ? index + 2 : index - 2]);
}

}  // namespace

std::optional<Object> Instance::attribute(const EvalContext& here, std::string_view name) {
    if (std::optional<Object> own = find_in(fields, name)) return own;
    if (name == "__class__") return Object(type);
    if (name == "__dict__" && here.session.program) {
        auto& copy = here.session.make<Dictionary>();
        for (const std::string_view field : field_order) copy.set(here, field, fields[field]);
        return Object(copy);
    }
    const std::optional<Object> shared = type.find(here, name);
    if (!shared)
        return name.starts_with("__") ? std::nullopt
                                      : call_special_method(here, "__getattr__", {here.session.string(here.at, name)});
    if (type.is_enum() && !shared->as<Function>() && !shared->as<Descriptor>()) return type.attribute(here, name);
    return bind_attribute(here, *shared, type, this);
}

void Instance::set_attribute(const EvalContext& here, std::string_view name, const Object& value) {
    if (here.session.program && !fields.contains(name)) {
        const Object shared = type.find(here, name).value_or(Object());
        if (const Descriptor* property = shared.as<Descriptor>();
            property && property->kind == Descriptor::Kind::Property) {
            if (property->setter.is_none())
                raise_error(here.at, "AttributeError", "the property '{}' has no setter", name);
            frontend::call(property->setter, {here, {*this, value}});
            return;
        }
        field_order.push_back(here.session.intern(name));
    }
    here.session.save(fields);
    fields[name] = value;
}

void Instance::delete_attribute(const EvalContext& here, std::string_view name) {
    if (!fields.erase(name)) raise_error(here.at, "AttributeError", "{} has no attribute '{}'", describe(), name);
    std::erase(field_order, name);
}

std::vector<std::string> Instance::attribute_names() const {
    std::vector<std::string> names = type.attribute_names();
    names.insert(names.end(), field_order.begin(), field_order.end());
    return names;
}

void Instance::visit_references(ReferenceVisitor visit) {
    for (auto& field : fields) visit(field.second);
}

std::optional<Object> Instance::call_special_method(const EvalContext& here, std::string_view name, Objects arguments) {
    const std::optional<Object> method = here.session.program ? type.find(here, name) : std::nullopt;
    if (!method) return std::nullopt;
    arguments.insert(arguments.begin(), *this);
    return frontend::call(*method, {here, std::move(arguments)});
}

Object Instance::call(const Call& call) {
    const std::optional<Object> method = call.session.program ? attribute(call, "__call__") : std::nullopt;
    return method ? frontend::call(*method, call) : HeapObject::call(call);
}

Object Instance::get_field_tuple(const EvalContext& here) {
    Objects values;
    for (const std::string_view name : type.get_field_names(here))
        values.push_back(frontend::attribute(here, *this, name));
    return new_tuple(here, std::move(values));
}

Object Instance::subscript(const EvalContext& here, const Object& index) {
    if (std::optional<Object> item = call_special_method(here, "__getitem__", {index})) return *item;
    return is_named_tuple() ? frontend::subscript(here, get_field_tuple(here), index)
                            : HeapObject::subscript(here, index);
}

void Instance::set_item(const EvalContext& here, const Object& index, const Object& value) {
    if (!call_special_method(here, "__setitem__", {index, value})) HeapObject::set_item(here, index, value);
}

std::optional<Objects> Instance::items(const EvalContext& here) {
    if (is_named_tuple()) return frontend::items(here, get_field_tuple(here));
    const bool is_iterable = here.session.program && (type.find(here, "__iter__") || type.find(here, "__len__"));
    return is_iterable ? std::optional(collect_items(here, *this)) : std::nullopt;
}

void Instance::iterate(const EvalContext& here, ItemVisitor visit) {
    if (const std::optional<Object> iterator = call_special_method(here, "__iter__")) {
        Instance* instance = iterator->as<Instance>();
        if (!instance) return frontend::iterate(here, *iterator, visit);
        const Object next = frontend::attribute(here, *iterator, "__next__");
        for (Object item;;) {
            const Heap::Scope temporaries(here.session.heap);
            try {
                item = frontend::call(next, {here});
            } catch (const ProgramError& failure) {
                if (failure.type == "StopIteration") return;
                throw;
            }
            if (!visit(item)) return;
        }
    }
    if (!here.session.program || !type.find(here, "__len__")) return HeapObject::iterate(here, visit);
    for (int64_t index = 0; index < get_length(here) && visit(subscript(here, Integer(index)));) ++index;
}

std::optional<int64_t> Instance::get_length(const EvalContext& here) {
    return call_special_method(here, "__len__").transform([&](const Object& length) {
        return to_integer(here, length);
    });
}

bool Instance::get_truth(const EvalContext& here) {
    if (!here.session.program) reject_if_defined(here, {"__bool__", "__len__"});
    const std::optional<Object> result = call_special_method(here, "__bool__");
    return result ? truth(here, *result) : HeapObject::get_truth(here);
}

std::optional<Object> Instance::apply_operator(const EvalContext& here, Operator op, OperandRole role,
                                               const Object& other) {
    if (!here.session.program) return std::nullopt;
    std::optional<Object> result =
        call_special_method(here, get_method_name(op, role), role == OperandRole::Unary ? Objects() : Objects{other});
    if (result && !is_library_function(*result, "NotImplemented")) return result;
    if (op == Operator::Ne) {
        return apply_operator(here, Operator::Eq, role, other).transform([&](const Object& is_equal) {
            return Object(!truth(here, is_equal));
        });
    }
    if (op != Operator::Eq) return std::nullopt;
    Instance* peer = other.as<Instance>();
    if (result) return role == OperandRole::Right || !peer ? std::optional<Object>(peer == this) : std::nullopt;
    if (type.kind != Class::Kind::Fields || is_named_tuple()) return std::nullopt;
    return peer && &peer->type == &type && equal(here, get_field_tuple(here), peer->get_field_tuple(here));
}

std::optional<std::string> Instance::format(const EvalContext& here, TextStyle style) {
    if (!here.session.program) return std::nullopt;
    std::optional<Object> custom = style == TextStyle::Str ? call_special_method(here, "__str__") : std::nullopt;
    if (!custom) custom = call_special_method(here, "__repr__");
    if (custom) return std::string(to_text(here, *custom));
    const std::string_view name = type.definition.text;
    if (type.is_enum()) {
        if (style == TextStyle::Str && type.has_builtin_base) return to_string(here, fields["value"]);
        const std::string member = fmt::format("{}.{}", name, to_text(here, fields["name"]));
        return style == TextStyle::Str ? member
                                       : fmt::format("<{}: {}>", member, to_string(here, fields["value"], style));
    }
    if (type.kind != Class::Kind::Fields) return fmt::format("<{} object>", name);
    std::vector<std::string> texts;
    for (const std::string_view field : type.get_field_names(here))
        texts.push_back(
            fmt::format("{}={}", field, to_string(here, frontend::attribute(here, *this, field), TextStyle::Repr)));
    return fmt::format("{}({})", name, llvm::join(texts, ", "));
}

void Instance::reject_if_defined(const EvalContext& here, llvm::ArrayRef<std::string_view> methods) const {
    for (const std::string_view method : methods) {
        if (type.find(here, method)) fail(here.at, "Weft cannot run '{}' of {}", method, type.describe());
    }
}

std::optional<Object> Instance::get_compared_fields(const EvalContext& here) {
    const bool has_fields = type.kind == Class::Kind::Fields;
    if (has_fields && !here.session.program) fail(here.at, "Weft cannot compare instances of {}", type.describe());
    reject_if_defined(here, {"__eq__"});
    if (!has_fields) return std::nullopt;
    return is_named_tuple() ? get_field_tuple(here) : new_tuple(here, {type, get_field_tuple(here)});
}

}  // namespace weft::frontend
