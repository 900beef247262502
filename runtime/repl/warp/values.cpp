#include "runtime/repl/warp/values.h"

#include <charconv>
#include <cmath>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/typed_constant.h"
#include "runtime/array/value.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/repl/numpy/ndarray.h"
#include "runtime/repl/warp/array_object.h"

namespace weft::repl {
namespace {

using frontend::StructConstant;
using frontend::TypedConstant;
using TypeKind = ir::Type::Kind;

[[noreturn]] void throw_mismatch(const EvalContext& here, const ir::Type& type, const Object& object) {
    require_known(here, object);
    const HeapObject* entity = object.as<HeapObject>();
    const std::optional<ir::Type> found = entity ? entity->get_value_type() : std::nullopt;
    const bool is_redefined = found && found->name() == type.name();
    runtime::throw_argument_error("expected {}, got {}{}", type.name(), found ? found->name() : describe(object),
                                  is_redefined ? " of an earlier definition, whose fields differ"
                                  : object.as<NdArray>() && type.is(TypeKind::Array) ? "; convert it with wp.array"
                                                                                     : "");
}

/// The value that an object such as a texture passes to kernels.
const Value* find_kernel_value(const Object& object) {
    const auto* instance = object.as<frontend::Instance>();
    const auto* box = instance ? instance->fields.lookup("_kernel_value").as<Box<Value>>() : nullptr;
    return box ? &box->value : nullptr;
}

/// Writes the numbers in `object`, which must be nested as `shape` says, and advances `next`.
void write_numbers(const EvalContext& here, const Object& object, const ir::Type& type, std::span<const int> shape,
                   std::byte*& next) {
    if (shape.empty()) {
        const std::optional<ir::Constant> number = as_constant(here, object);
        if (!number) throw_mismatch(here, type, object);
        runtime::store_number(runtime::convert_number(*number, type.scalar()), next);
        next += ir::size_of(type.scalar());
        return;
    }
    const bool is_sequence =
        !as_number(object) && (object.as<frontend::Sequence>() || object.as<NdArray>() || object.as<TypedConstant>());
    const Objects parts = is_sequence ? items(here, object) : Objects();
    if (std::ssize(parts) != shape.front()) throw_mismatch(here, type, object);
    for (const Object& part : parts) write_numbers(here, part, type, shape.subspan(1), next);
}

void write_object(const EvalContext& here, const Object& object, const ir::Type& type, uint32_t offset,
                  runtime::ValueState& value) {
    const ArrayObject* array = object.as<ArrayObject>();
    const TypedConstant* typed = object.as<TypedConstant>();
    const StructConstant* record = object.as<StructConstant>();
    if (type.is(TypeKind::Array) && (array || object.is_none())) {
        if (array && array->get_value_type() != type && array->array.type().name() == type.name())
            throw_mismatch(here, type, object);
        if (array) value.set(offset, type, array->array);
    } else if (const Value* held = find_kernel_value(object)) {
        value.set(offset, type, *held);
    } else if (type.is_numeric() && (!typed || typed->type.with_scalar(type.scalar()) == type)) {
        std::byte* next = value.bytes.data() + offset;
        if (!typed) return write_numbers(here, object, type, type.shape(), next);
        for (const auto& [index, part] : llvm::enumerate(typed->parts))
            runtime::store_number(runtime::convert_number(part, type.scalar()),
                                  next + index * ir::size_of(type.scalar()));
    } else if (record && record->type == type) {
        for (const auto& [field, given] : llvm::zip(type.fields(), record->fields)) {
            if (given)
                runtime::with_error_context(
                    "field", field.name, [&] { write_object(here, *given, field.type, offset + field.offset, value); });
        }
    } else {
        throw_mismatch(here, type, object);
    }
}

}  // namespace

std::optional<ir::Constant> as_constant(const EvalContext& here, const Object& object) {
    const std::optional<Object> number = as_number(object);
    if (!number) return std::nullopt;
    if (const bool* flag = number->as<bool>()) return ir::Constant::of_int(ir::Scalar::Bool, *flag);
    return as_literal(here, *number)->constant;
}

std::optional<ir::Type> infer_type(const Object& object) {
    if (const Value* held = find_kernel_value(object)) return held->state().type;
    if (const HeapObject* entity = object.as<HeapObject>(); entity && entity->get_value_type())
        return entity->get_value_type();
    return as_number(object).transform([](const Object& number) -> ir::Type {
        return number.as<bool>() ? ir::Scalar::Bool : number.as<double>() ? ir::Scalar::F32 : ir::Scalar::I32;
    });
}

Value to_value(const EvalContext& here, const Object& object, const std::optional<ir::Type>& type) {
    const std::optional<ir::Type> chosen = type ? type : infer_type(object);
    if (!chosen) runtime::throw_argument_error("expected a value that a kernel can hold, got {}", describe(object));
    runtime::ValueState value(*chosen);
    write_object(here, object, *chosen, 0, value);
    return runtime::make_value(std::move(value));
}

Object to_object(const EvalContext& here, const Value& value) {
    const ir::Type& type = value.state().type;
    if (type.is(TypeKind::Array)) return value.array() ? make_array_object(here, *value.array()) : Object();
    if (type == ir::Scalar::F32 || type == ir::Scalar::I32 || type == ir::Scalar::Bool)
        return frontend::python_number(runtime::constants_of(value)[0]);
    if (type.is_numeric()) return here.session.make<TypedConstant>(type, runtime::constants_of(value));
    auto& record = here.session.make<StructConstant>(type);
    for (const auto& [field, slot] : llvm::zip(type.fields(), record.fields))
        slot = to_object(here, value.field(field.name));
    return record;
}

std::string format_float(ir::Constant number) {
    const double value = number.as_float(), magnitude = std::fabs(value);
    if (!std::isfinite(value)) return std::isnan(value) ? "nan" : fmt::format("{}", value);
    std::string digits;
    double rounded = 0;
    for (int precision = 0; digits.empty() || ir::Constant::of_float(number.type, rounded) != number; ++precision) {
        digits = fmt::format("{:.{}e}", value, precision);
        std::from_chars(digits.data(), digits.data() + digits.size(), rounded);
    }
    if (magnitude != 0 && (magnitude < 1e-4 || magnitude >= runtime::get_positional_limit(number.type, 1e16)))
        return digits;
    digits = fmt::format("{}", rounded);
    return digits.contains('.') ? digits : digits + ".0";
}

Device to_device(const EvalContext& here, const Object& object) {
    return object.is_none() ? get_session(here).device : Device(to_string(here, object));
}

}  // namespace weft::repl

weft::frontend::Object weft::runtime::SessionState::convert_field(const EvalContext& here, const ir::Field& field,
                                                                  const Object& value) {
    const Value checked =
        with_error_context("field", field.name, [&] { return repl::to_value(here, value, field.type); });
    // Vectors and structs are copied, as in Warp.
    const bool is_shared = field.type.is(ir::Type::Kind::Array) || value.as<frontend::Instance>() ||
                           (value.as<double>() && field.type.is(ir::Type::Kind::Scalar));
    return is_shared ? value : repl::to_object(here, checked);
}
