#include "frontend/interpreter/typed_constant.h"

#include <llvm/ADT/StringExtras.h>

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;
using BuiltinArguments = llvm::ArrayRef<builtins::Argument>;

/// Components come out of a composite as Python numbers.
Object make_component(const EvalContext& here, const ir::Type& type, llvm::ArrayRef<ir::Constant> parts) {
    here.session.consume_steps(here.at, parts.size());
    if (type.is(Kind::Scalar)) return python_number(parts[0]);
    auto& copy = here.session.make<TypedConstant>(type, parts.take_front(type.scalars().size()));
    copy.is_component_copy = true;
    return copy;
}

Object folded(const Call& call, llvm::function_ref<ir::TypedValue(const builtins::Context&, BuiltinArguments)> lower) {
    ir::Function scratch;
    ir::Builder b(scratch);
    b.location = call.at;
    std::vector<builtins::Argument> arguments;
    for (size_t n = 0; n < call.values.size(); ++n) {
        arguments.push_back(as_argument(call, b, call.values[n]));
        arguments.back().keyword = call.keyword_of(n);
    }
    const ir::TypedValue result = lower({b}, arguments);
    call.session.consume_steps(call.at, scratch.value_count() + result.scalars.size() * result.scalars.size() / 16);
    std::vector<ir::Constant> parts;
    for (const ir::Value part : result.scalars) {
        if (const std::optional<ir::Constant> known = scratch.constant(part)) parts.push_back(*known);
    }
    if (!result.type.is_numeric() || parts.size() != result.scalars.size()) {
        fail(call.at, "'{}' cannot be computed outside a kernel", excerpt(call.at));
    }
    return call.session.make<TypedConstant>(result.type, std::move(parts));
}

Object call_builtin(const Call& call, const builtins::Builtin& builtin) {
    return folded(call, [&](const builtins::Context& context, BuiltinArguments arguments) {
        return builtins::call(context, builtin, arguments).value;
    });
}

std::optional<ir::TypedValue> record_term(const EvalContext& here, ir::Builder& b, const StructConstant& record) {
    const InterpreterContext::RecursionGuard step(here);
    ir::TypedValue term = ir::make_zero_value(b, record.type);
    for (const auto& [field, given] : llvm::zip(record.type.fields(), record.fields)) {
        if (!given) continue;
        const std::optional<ir::TypedValue> value = as_term(here, b, *given, field.type);
        if (!value) throw_type_error(here, *given, fmt::format("a constant {} in '{}'", field.type.name(), field.name));
        llvm::copy(value->scalars, term.scalars.begin() + field.first_scalar);
    }
    return term;
}

}  // namespace

std::optional<Object> TypedConstant::attribute(const EvalContext& here, std::string_view name) {
    if (name == "value" && type.is(Kind::Scalar)) return python_number(parts[0]);
    const std::optional<ir::Field> member = find_member(type, name);
    if (!member) return type_attribute(here, type, name);
    return make_component(here, member->type, llvm::ArrayRef(parts).drop_front(member->first_scalar));
}

std::optional<Object> TypedConstant::get_number() const {
    return type.is(Kind::Scalar) ? std::optional(python_number(parts[0])) : std::nullopt;
}

std::optional<std::string> TypedConstant::format(const EvalContext& here, TextStyle style) {
    std::vector<std::string> texts;
    for (const Object& item : type.is(Kind::Scalar) ? Objects{*get_number()} : *items(here))
        texts.push_back(to_string(here, item));
    const bool is_tall = type.is(Kind::Matrix) && style == TextStyle::Str;
    const std::string text = type.is(Kind::Scalar) ? texts[0] : "[" + llvm::join(texts, is_tall ? ",\n " : ", ") + "]";
    return style == TextStyle::Str ? text : fmt::format("{}({})", type.name(), text);
}

Object TypedConstant::subscript(const EvalContext& here, const Object& index) {
    if (const Sequence* pair = index.as<Sequence>(); pair && pair->values.size() == 2 && type.is(Kind::Matrix)) {
        return frontend::subscript(here, frontend::subscript(here, *this, Integer(to_integer(here, pair->values[0]))),
                                   pair->values[1]);
    }
    const Objects all = frontend::items(here, *this);
    return all[position(here, index, all.size())];
}

void TypedConstant::set_parts(const EvalContext& here, const ir::Field& which, const Object& value) {
    if (is_component_copy) fail(here.at, "this would change only a copy of the component");
    here.session.save(parts);
    llvm::copy(construct({here, {value}}, which.type).as<TypedConstant>()->parts, parts.begin() + which.first_scalar);
}

void TypedConstant::set_attribute(const EvalContext& here, std::string_view name, const Object& value) {
    const std::optional<ir::Field> member = find_member(type, name);
    if (!member) throw_unknown_member(here.at, type, name);
    set_parts(here, *member, value);
}

void TypedConstant::set_item(const EvalContext& here, const Object& index, const Object& value) {
    const Objects indices = index.as<Sequence>() ? index.as<Sequence>()->values : Objects{index};
    ir::Field item{.type = type};
    for (const Object& each : indices) {
        if (!fixed_length(item.type)) fail(here.at, "these are too many indices for a {}", type.name());
        const size_t at = position(here, each, *fixed_length(item.type));
        item.type = item_type(item.type);
        item.first_scalar += at * item.type.scalars().size();
    }
    set_parts(here, item, value);
}

std::optional<Objects> TypedConstant::items(const EvalContext& here) {
    if (type.is(Kind::Scalar)) return std::nullopt;
    const ir::Type item = item_type(type);
    Objects all;
    for (size_t n = 0; n < parts.size(); n += item.scalars().size()) {
        all.push_back(make_component(here, item, llvm::ArrayRef(parts).slice(n, item.scalars().size())));
    }
    return all;
}

std::optional<Object> StructConstant::attribute(const EvalContext& here, std::string_view name) {
    const ir::Field* field = type.find_field(name);
    if (!field) throw_unknown_member(here.at, type, name);
    std::optional<Object>& value = fields[field - type.fields().data()];
    if (!value) value = here.session.program && field->type.is(Kind::Array) ? Object() : construct({here}, field->type);
    if (here.session.program && field->type.is(Kind::Scalar)) return as_number(*value).value_or(*value);
    return value;
}

std::vector<std::string> StructConstant::attribute_names() const {
    std::vector<std::string> names;
    for (const ir::Field& field : type.fields()) names.push_back(field.name);
    return names;
}

std::optional<std::string> StructConstant::format(const EvalContext& here, TextStyle) {
    std::vector<std::string> texts;
    for (const ir::Field& field : type.fields())
        texts.push_back(field.name + "=" + to_string(here, *attribute(here, field.name), TextStyle::Repr));
    return fmt::format("{}({})", type.name(), llvm::join(texts, ", "));
}

void StructConstant::set_attribute(const EvalContext& here, std::string_view name, const Object& value) {
    const ir::Field* field = type.find_field(name);
    if (!field) throw_unknown_member(here.at, type, name);
    here.session.save(fields);
    ProgramHost* program = here.session.program;
    fields[field - type.fields().data()] = program ? program->convert_field(here, *field, value) : value;
}

Object BuiltinFunction::call(const Call& call) {
    if (builtin.name == "static") return call.require_max_arguments(1), call.required(0, "expr");
    if (builtin.name == "tid" || builtin.name == "address_of" || builtin.name == "block_dim" ||
        builtin.name == "range" || builtin.name == "reversed") {
        fail(call.at, "'{}' has no value outside a kernel's own code", builtin.name);
    }
    if (builtin.name == "tile" && call.find(0, "dtype") && call.find(1, "shape")) {
        return tile_type(call, new_tuple(call, {*call.find(0, "dtype"), *call.find(1, "shape")}));
    }
    if (builtin.name == "tile_stack")
        return tile_stack_type(call, new_tuple(call, {call.required(1, "dtype"), call.required(0, "capacity")}));
    if (!call.session.is_compiling()) return call.session.program->call_builtin(*this, call);
    const Object result = call_builtin(call, builtin);
    // As in Warp, what a function returns in one of Python's own types is a Python number.
    const ir::Type& type = result.as<TypedConstant>()->type;
    return type == ir::Scalar::F32 || type == ir::Scalar::I32 || type == ir::Scalar::Bool ? *as_number(result) : result;
}

Object BuiltinFunction::subscript(const EvalContext& here, const Object& index) {
    if (builtin.name == "tile") return tile_type(here, index);
    if (builtin.name == "tile_stack") return tile_stack_type(here, index);
    return HeapObject::subscript(here, index);
}

std::optional<ir::Field> find_member(const ir::Type& type, std::string_view name) {
    if (const ir::Field* field = type.is(Kind::Struct) ? type.find_field(name) : nullptr) return *field;
    if (type.is(Kind::Transform) && name == "p") return ir::Field{.type = ir::Type::vector(type.scalar(), 3)};
    if (type.is(Kind::Transform) && name == "q") {
        return ir::Field{.type = ir::Type::quaternion(type.scalar()), .first_scalar = 3};
    }
    const size_t component = name.size() == 1 ? std::string_view("xyzw").find(name[0]) : std::string_view::npos;
    if ((type.is(Kind::Vector) || type.is(Kind::Quaternion)) && component < type.scalars().size()) {
        return ir::Field{.type = type.scalar(), .first_scalar = static_cast<uint32_t>(component)};
    }
    return std::nullopt;
}

void throw_unknown_member(Location at, const ir::Type& type, std::string_view name) {
    if (type.is(Kind::Struct)) {
        std::vector<std::string> names;
        for (const ir::Field& field : type.fields()) names.push_back(field.name);
        fail(add_typo_suggestion(error(at, "the struct {} has no field '{}'", type.name(), name), name, names));
    }
    Diagnostic diagnostic = error(at, "{} has no attribute '{}'", type.name(), name);
    if (type.is(Kind::Array)) diagnostic.help("in a kernel, an array has shape, ndim, dtype and ptr");
    if (type.is(Kind::Vector) && name.size() > 1 && name.find_first_not_of("xyzw") == std::string_view::npos) {
        diagnostic.help("there are no swizzles: take a slice, or build a new vector");
    }
    fail(std::move(diagnostic));
}

Object python_number(ir::Constant constant) {
    if (constant.type == ir::Scalar::Bool) return constant.bits != 0;
    if (ir::is_float(constant.type)) return constant.as_float();
    return ir::is_signed(constant.type) ? Integer(constant.as_int()) : Integer(llvm::APInt(65, constant.bits));
}

std::optional<builtins::Literal> as_literal(const EvalContext& here, const Object& object) {
    const std::optional<Object> number = object.as<TypedConstant>() ? std::nullopt : as_number(object);
    if (!number || number->as<bool>()) return std::nullopt;
    if (const double* real = number->as<double>()) return builtins::Literal::real(*real);
    const Integer& whole = *number->as<Integer>();
    if (whole.small()) return builtins::Literal::integer(*whole.small());
    if (whole.bits().getActiveBits() > 64) fail(here.at, "this number does not fit in 64 bits");
    return builtins::Literal{{ir::Scalar::U64, whole.bits().getZExtValue()}};
}

std::optional<ir::TypedValue> as_term(const EvalContext& here, ir::Builder& b, const Object& object) {
    if (const std::optional<builtins::Literal> literal = as_literal(here, object)) {
        return builtins::default_term(b, *literal);
    }
    require_valid(object);
    if (const bool* flag = object.as<bool>()) return ir::make_scalar_value(b, b.boolean(*flag));
    if (const StructConstant* record = object.as<StructConstant>()) return record_term(here, b, *record);
    const TypedConstant* typed = object.as<TypedConstant>();
    if (!typed) return std::nullopt;
    ir::TypedValue term{typed->type, {}};
    for (const ir::Constant part : typed->parts) term.scalars.push_back(b.constant(part));
    return term;
}

std::optional<ir::TypedValue> as_term(const EvalContext& here, ir::Builder& b, const Object& object,
                                      const ir::Type& expected) {
    std::optional<ir::TypedValue> term = as_term(here, b, object);
    if (term && term->type == expected) return term;
    const std::optional<builtins::Literal> literal = as_literal(here, object);
    return literal ? builtins::adapt(b, *literal, expected) : std::nullopt;
}

builtins::Argument as_argument(const EvalContext& here, ir::Builder& b, const Object& object) {
    if (const std::optional<builtins::Literal> literal = as_literal(here, object)) return {*literal};
    if (std::optional<ir::TypedValue> term = as_term(here, b, object)) return {std::move(*term)};
    if (const std::optional<ir::Type> type = as_type(object)) return {*type};
    if (const auto* text = object.as<std::string_view>()) return {std::string(*text)};
    const Sequence* sequence = object.as<Sequence>();
    if (!sequence) throw_type_error(here, object, "a value that a kernel can hold");
    std::vector<ir::TypedValue> terms;
    for (const Object& item : sequence->values) {
        const std::optional<ir::TypedValue> term = as_term(here, b, item);
        if (!term) throw_type_error(here, item, "a value that a kernel can hold");
        terms.push_back(*term);
    }
    return {checked_tuple(here.at, terms)};
}

Object construct(const Call& call, const ir::Type& type) {
    // In host code, the default rotation is the identity.
    if (type.is(Kind::Transform) && call.values.empty() && call.caller && !call.session.is_compiling())
        return construct({{call.session, call.at}, {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0}}, type);
    const auto is_python_float = [](const Object& value) { return value.as<double>() != nullptr; };
    if (type.is_numeric() && ir::is_float(type.scalar()) && call.keywords.empty() &&
        call.values.size() == type.scalars().size() && !type.is(Kind::Scalar) && call.session.program &&
        llvm::all_of(call.values, is_python_float)) {
        std::vector<ir::Constant> parts;
        for (const Object& value : call.values)
            parts.push_back(ir::Constant::of_float(type.scalar(), *value.as<double>()));
        return call.session.make<TypedConstant>(type, std::move(parts));
    }
    if (type.is(Kind::Struct)) {
        auto& record = call.session.make<StructConstant>(type);
        call.session.consume_steps(call.at, record.fields.size());
        if (call.positional().size() > record.fields.size()) {
            fail(call.at, "the struct {} has only {}", type.name(), pluralize(record.fields.size(), "field"));
        }
        for (size_t n = 0; n < call.values.size(); ++n) {
            const std::string_view name = call.keyword_of(n).empty() ? type.fields()[n].name : call.keyword_of(n);
            const ir::Field* field = type.find_field(name);
            if (field && record.fields[field - type.fields().data()]) fail(call.at, "'{}' is given twice", name);
            record.set_attribute(call, name, call.values[n]);
        }
        return record;
    }
    if (!type.is_numeric()) fail(call.at, "a {} cannot be made outside a kernel", type.name());
    // Outside kernels, components may come in sequences and rows: wp.vec3([1, 2, 3]), wp.mat22(row, row).
    Call flat = call;
    const auto is_group = [&](const Object& value) {
        if (const TypedConstant* row = value.as<TypedConstant>())
            return type.is(Kind::Matrix) && row->type.is(Kind::Vector);
        return value.as<HeapObject>() && !value.as<StructConstant>() && !as_number(value) && !type.is(Kind::Scalar);
    };
    for (int level = 0; level < 2 && call.keywords.empty() && llvm::any_of(flat.values, is_group); ++level) {
        Objects spread;
        for (const Object& value : flat.values)
            llvm::append_range(spread, as_number(value) ? Objects{value} : items(call, value));
        flat.values = std::move(spread);
    }
    return folded(flat, [&](const builtins::Context& context, BuiltinArguments arguments) {
        return builtins::construct(context, type, arguments);
    });
}

Object apply_operator(const EvalContext& here, Operator op, Objects operands) {
    return call_builtin({here, std::move(operands)}, builtins::operator_named(builtin_name(op)));
}

}  // namespace weft::frontend
