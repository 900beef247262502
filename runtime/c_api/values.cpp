#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

HostType c_api::to_host_type(const std::optional<Type>& type, size_t size) {
    const bool is_numeric = type && type->is_numeric() && size == static_cast<size_t>(type->size());
    return {is_numeric ? std::optional(type->scalar()) : std::nullopt, size};
}

Argument c_api::to_argument(const std::optional<Type>& type, const weft_argument& from) {
    switch (from.kind) {
        case weft_argument::WEFT_INT: return from.integer;
        case weft_argument::WEFT_FLOAT: return from.real;
        case weft_argument::WEFT_BYTES: return {require_non_null(from.object), to_host_type(type, from.size)};
        case weft_argument::WEFT_ARRAY: return unwrap(static_cast<const weft_array*>(from.object));
        case weft_argument::WEFT_VALUE: return unwrap(static_cast<const weft_value*>(from.object));
    }
    throw_argument_error("an argument is of no known kind");
}

weft_argument weft_int_argument(int64_t number) { return {.kind = weft_argument::WEFT_INT, .integer = number}; }

weft_argument weft_float_argument(double number) { return {.kind = weft_argument::WEFT_FLOAT, .real = number}; }

weft_argument weft_array_argument(const weft_array* array) {
    return {.kind = weft_argument::WEFT_ARRAY, .object = array};
}

weft_argument weft_value_argument(const weft_value* value) {
    return {.kind = weft_argument::WEFT_VALUE, .object = value};
}

weft_argument weft_bytes_argument(const void* bytes, size_t size) {
    return {.kind = weft_argument::WEFT_BYTES, .object = bytes, .size = size};
}

weft_status weft_value_zeros(const weft_type* type, weft_value** value) {
    return create_object(value, [&] { return Value(unwrap(type)); });
}

weft_status weft_value_set(weft_value* value, const char* field, weft_argument argument) {
    return catch_errors([&] {
        Value& whole = unwrap(value);
        whole = whole.with(require_non_null(field), to_argument(whole.field(require_non_null(field)).type(), argument));
    });
}

weft_status weft_value_create(const weft_type* type, weft_argument argument, weft_value** value) {
    return create_object(value, [&] { return Value(unwrap(type), to_argument(unwrap(type), argument)); });
}

weft_status weft_value_get_field(const weft_value* value, const char* field, weft_value** result) {
    return create_object(result, [&] { return unwrap(value).field(require_non_null(field)); });
}

weft_status weft_value_get_type(const weft_value* value, weft_type** type) {
    return create_object(type, [&] { return unwrap(value).type(); });
}

weft_status weft_value_get_array(const weft_value* value, weft_array** array) {
    return create_optional_object(array, [&] { return unwrap(value).array(); });
}

weft_status weft_value_read(const weft_value* value, void* bytes, size_t size) {
    return catch_errors([&] { unwrap(value).read(to_host_type(unwrap(value).type(), size), require_non_null(bytes)); });
}

weft_status weft_value_format(const weft_value* value, weft_text** text) {
    return create_object(text, [&] { return to_string(unwrap(value)); });
}
