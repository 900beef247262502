#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

namespace {

Scalar to_scalar(weft_scalar scalar) { return to_enumerator(scalar, Scalar::Float64, "scalar type"); }

}  // namespace

weft_status weft_type_create_scalar(weft_scalar scalar, weft_type** type) {
    return create_object(type, [&] { return Type(to_scalar(scalar)); });
}

weft_status weft_type_create_vector(weft_scalar scalar, int length, weft_type** type) {
    return create_object(type, [&] { return Type::vector(to_scalar(scalar), length); });
}

weft_status weft_type_create_matrix(weft_scalar scalar, int rows, int columns, weft_type** type) {
    return create_object(type, [&] { return Type::matrix(to_scalar(scalar), rows, columns); });
}

weft_status weft_type_create_quaternion(weft_scalar scalar, weft_type** type) {
    return create_object(type, [&] { return Type::quaternion(to_scalar(scalar)); });
}

weft_status weft_type_create_transform(weft_scalar scalar, weft_type** type) {
    return create_object(type, [&] { return Type::transform(to_scalar(scalar)); });
}

weft_status weft_type_create_struct(const char* name, const char* const* field_names, weft_type* const* field_types,
                                    size_t field_count, weft_type** type) {
    return create_object(type, [&] {
        std::vector<std::pair<std::string, Type>> fields;
        for (const char* field : make_span(field_names, field_count))
            fields.emplace_back(require_non_null(field), unwrap(require_non_null(field_types)[fields.size()]));
        return Type::structure(require_non_null(name), fields);
    });
}

weft_status weft_type_create_array(const weft_type* element, int rank, weft_array_kind kind, weft_type** type) {
    return create_object(type, [&] {
        return Type::array(unwrap(element), rank, to_enumerator(kind, ArrayKind::IndexedFabric, "array kind"));
    });
}

weft_status weft_type_describe(const weft_type* type, weft_type_info* info) {
    return catch_errors([&] {
        const Type& about = unwrap(type);
        *require_non_null(info) = {about.name().c_str(), static_cast<size_t>(about.size()),
                                   static_cast<size_t>(about.alignment()), type->fields.size(),
                                   about.kind() == Type::Kind::Array ? about.rank() : 0};
    });
}

weft_status weft_type_field(const weft_type* type, size_t index, const char** name, size_t* offset, weft_type** field) {
    return create_object(field, [&] {
        const Field& found = get_item(require_non_null(type)->fields, index);
        *require_non_null(name) = found.name.c_str();
        *require_non_null(offset) = found.offset;
        return found.type;
    });
}

weft_status weft_type_element(const weft_type* array_type, weft_type** element) {
    return create_object(element, [&] { return unwrap(array_type).element(); });
}

weft_type_kind weft_type_get_kind(const weft_type* type) {
    return type ? static_cast<weft_type_kind>(type->object.kind()) : WEFT_TYPE_VOID;
}

bool weft_type_has_floats(const weft_type* type) { return type && type->object.has_floats(); }

bool weft_type_equals(const weft_type* type, const weft_type* other) {
    return type && other && type->object == other->object;
}

weft_status weft_type_get_components(const weft_type* type, weft_scalar* scalar, int* rows, int* columns) {
    return catch_errors([&] {
        *require_non_null(scalar) = static_cast<weft_scalar>(unwrap(type).scalar());
        const std::span<const int> shape = type->object.shape();
        *require_non_null(rows) = shape.empty() ? 1 : shape[0];
        *require_non_null(columns) = shape.size() < 2 ? 1 : shape[1];
    });
}

weft_status weft_type_get_array_kind(const weft_type* array_type, weft_array_kind* kind) {
    return store_result(kind, [&] { return static_cast<weft_array_kind>(unwrap(array_type).array_kind()); });
}
