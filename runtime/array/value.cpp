#include "runtime/array/value.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <cstring>

#include "runtime/array/array.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "weft/struct_value.h"

namespace weft {
namespace runtime {
namespace {

size_t scalar_count(HostType host) { return host.size / ir::size_of(to_ir(*host.scalar)); }

std::string description(HostType host) {
    if (!host.scalar) return fmt::format("an object of {} bytes", host.size);
    const std::string_view scalar = ir::source_name(to_ir(*host.scalar));
    return scalar_count(host) == 1 ? std::string(scalar) : fmt::format("{} values of {}", scalar_count(host), scalar);
}

/// The prefix of the names of `make_host_struct_type`, which no struct in a source can have.
constexpr std::string_view host_struct_prefix = "struct {";

std::string format_members(HostType host) {
    std::vector<std::string_view> names;
    for (const Scalar member : host.members) names.push_back(ir::source_name(to_ir(member)));
    return fmt::format("{}{}}}", host_struct_prefix, llvm::join(names, ", "));
}

/// Whether a host's number of type `host` has the bytes of a kernel's `scalar`. C++ hosts keep halves in integers, and
/// are free with the signs of integers.
bool is_compatible(ir::Scalar scalar, ir::Scalar host) {
    return size_of(scalar) == size_of(host) && (size_of(scalar) < 4 || is_float(scalar) == is_float(host));
}

/// The dotted name of the innermost field that holds scalar `index` of `type`, or the type's name if it has no fields.
std::string get_scalar_path(const ir::Type& type, size_t index) {
    for (const ir::Field& field : llvm::reverse(type.fields())) {
        if (field.first_scalar > index) continue;
        return field.name +
               (field.type.fields().empty() ? "" : "." + get_scalar_path(field.type, index - field.first_scalar));
    }
    return type.name();
}

/// With another number of members, the host's type may be padded or opaque on purpose, and only its size is checked.
void require_compatible_members(const ir::Type& type, HostType host) {
    if (host.members.size() != type.scalars().size()) return;
    for (const auto [index, scalar, member] : llvm::enumerate(type.scalars(), host.members)) {
        if (is_compatible(scalar.type, to_ir(member))) continue;
        throw_argument_error("expected {}, got {}: '{}' needs {} at byte {}, not {}", type.name(), format_members(host),
                             get_scalar_path(type, index), ir::source_name(scalar.type), scalar.offset,
                             ir::source_name(to_ir(member)));
    }
}

bool accepts_element(const ir::Type& expected, const ir::Type& element) {
    if (expected == element) return true;
    const auto is_same = [](ir::ScalarField a, ir::ScalarField b) {
        return a.offset == b.offset && is_compatible(a.type, b.type);
    };
    return element.name().starts_with(host_struct_prefix) && !expected.holds_array() &&
           expected.size() == element.size() && std::ranges::equal(expected.scalars(), element.scalars(), is_same);
}

/// Any array is accepted as an indexed array without index arrays.
bool accepts(const ir::Type& expected, const ir::Type& array) {
    return expected.is(ir::Type::Kind::Array) && expected.rank() == array.rank() &&
           accepts_element(expected.element(), array.element()) &&
           ir::is_fabric(expected.array_kind()) == ir::is_fabric(array.array_kind()) &&
           ir::is_indexed(expected.array_kind()) >= ir::is_indexed(array.array_kind());
}

}  // namespace

void require_layout(const ir::Type& type, HostType host) {
    const bool fits = host.scalar ? type.is_numeric() && scalar_count(host) == type.scalars().size()
                                  : host.size == static_cast<size_t>(type.size()) && !type.is(ir::Type::Kind::Scalar);
    if (type.holds_array() && type.is(ir::Type::Kind::Struct)) {
        throw_argument_error(
            "{} holds arrays, so it needs a weft::Value, not {}; "
            "create one from its type, and set its fields with Value::with",
            type.name(), description(host));
    }
    if (fits && !type.holds_array()) return require_compatible_members(type, host);
    const bool by_size = !host.scalar && !type.is(ir::Type::Kind::Array);
    throw_argument_error("expected {}{}, got {}", type.name(), by_size ? fmt::format(" ({} bytes)", type.size()) : "",
                         description(host));
}

const ir::Field& field_named(const ir::Type& type, std::string_view name) {
    const ir::Field* field = type.find_field(name);
    if (!field)
        throw_argument_error("{} has no field '{}'; it has {}", type.name(), name,
                             format_quoted_list(get_names(type.fields())));
    return *field;
}

ir::Field get_nested_field(const ir::Type& type, std::string_view path) {
    const size_t dot = path.find('.');
    const ir::Field& outer = field_named(type, path.substr(0, dot));
    if (dot == std::string_view::npos) return outer;
    ir::Field inner = get_nested_field(outer.type, path.substr(dot + 1));
    return {std::string(path), inner.type, outer.offset + inner.offset, outer.first_scalar + inner.first_scalar};
}

void ValueState::set(uint32_t offset, const ir::Type& as, const Argument& argument) {
    const auto replace = [&](const void* from) {
        std::memcpy(bytes.data() + offset, from, as.size());
        llvm::erase_if(arrays, [&](const HeldArray& held) { return held.offset - offset < uint32_t(as.size()); });
    };
    if (argument.array) {
        const ArrayState& array = argument.array->state();
        if (!accepts(as, array.type)) throw_argument_error("expected {}, got {}", as.name(), array.type.name());
        replace(&array.descriptor);
        arrays.push_back({offset, *argument.array});
    } else if (argument.value) {
        const ValueState& value = argument.value->state();
        if (const std::optional<Array> array = argument.value->array()) return set(offset, as, *array);
        if (value.type != as) throw_argument_error("expected {}, got {}", as.name(), value.type.name());
        replace(value.bytes.data());
        for (const HeldArray& held : value.arrays) arrays.push_back({offset + held.offset, held.array});
    } else {
        require_layout(as, argument.host);
        if (!argument.host.scalar || to_ir(*argument.host.scalar) == as.scalar()) return replace(argument.bytes);
        llvm::SmallVector<std::byte, 128> converted(as.size());
        convert_numbers({static_cast<const std::byte*>(argument.bytes), to_ir(*argument.host.scalar)},
                        {converted.data(), as.scalar()}, as.scalars().size());
        replace(converted.data());
    }
}

Value make_value(ValueState state) { return Value(std::make_shared<const ValueState>(std::move(state))); }

Value value_of(const ir::Type& type, llvm::ArrayRef<ir::Constant> parts) {
    ValueState value(type);
    for (const auto& [part, number] : llvm::zip(type.scalars(), parts)) store_number(number, &value.bytes[part.offset]);
    return make_value(std::move(value));
}

std::vector<ir::Constant> constants_of(const Value& value) {
    std::vector<ir::Constant> parts;
    for (const ir::ScalarField& part : value.state().type.scalars())
        parts.push_back(load_number(part.type, &value.state().bytes[part.offset]));
    return parts;
}

Value element_value(const ir::Type& element, const Argument& argument) {
    ValueState value(element);
    if (element.is_numeric() && argument.host.scalar && scalar_count(argument.host) == 1) {
        for (const ir::ScalarField& part : element.scalars()) value.set(part.offset, part.type, argument);
    } else {
        value.set(0, element, argument);
    }
    return make_value(std::move(value));
}

}  // namespace runtime

using runtime::make_value;
using runtime::ValueState;

Type make_host_struct_type(HostType host) {
    std::vector<std::pair<std::string, Type>> fields;
    for (const Scalar member : host.members) fields.emplace_back(fmt::format("_{}", fields.size()), member);
    Type type = Type::structure(runtime::format_members(host), fields);
    if (std::cmp_not_equal(type.size(), host.size)) {
        runtime::throw_argument_error(
            "the C++ type has {} bytes, but {} has {}; pass the kernel's type too, from Module::type", host.size,
            type.name(), type.size());
    }
    return type;
}

void require_same_layout(const Type& type, HostType host) {
    runtime::require_layout(runtime::to_ir(type), host);
    if (host.scalar && *host.scalar != type.scalar()) {
        runtime::throw_argument_error("expected {}, got {}", type.name(),
                                      ir::source_name(runtime::to_ir(*host.scalar)));
    }
}

Value::Value(const Type& type) : Value(make_value(ValueState(runtime::to_ir(type)))) {}

Value::Value(const Type& type, const Argument& from) : Value(type) {
    ValueState value = state();
    value.set(0, value.type, from);
    *this = make_value(std::move(value));
}

Type Value::type() const { return runtime::to_public(state().type); }
std::span<const std::byte> Value::bytes() const { return {state().bytes.data(), state().bytes.size()}; }

Value Value::field(std::string_view name) const {
    const ir::Field field = runtime::get_nested_field(state().type, name);
    ValueState value(field.type);
    std::memcpy(value.bytes.data(), state().bytes.data() + field.offset, value.bytes.size());
    for (const runtime::HeldArray& held : state().arrays) {
        const uint32_t offset = held.offset - field.offset;
        if (offset < value.bytes.size()) value.arrays.push_back({offset, held.array});
    }
    return make_value(std::move(value));
}

Value make_struct(const Type& type, std::span<const Argument> fields) {
    ValueState value(runtime::to_ir(type));
    if (type.kind() != Type::Kind::Struct || fields.size() != value.type.fields().size())
        runtime::throw_argument_error("{} is not a struct of {} fields", type.name(), fields.size());
    for (const auto [field, argument] : llvm::zip(value.type.fields(), fields))
        runtime::with_error_context("field", field.name, [&] { value.set(field.offset, field.type, argument); });
    return make_value(std::move(value));
}

Value Value::with(std::string_view name, const Argument& value) const {
    const ir::Field field = runtime::get_nested_field(state().type, name);
    ValueState changed = state();
    runtime::with_error_context("field", name, [&] { changed.set(field.offset, field.type, value); });
    return make_value(std::move(changed));
}

std::optional<Array> Value::array() const {
    if (!state().type.is(ir::Type::Kind::Array) || state().arrays.empty()) return std::nullopt;
    return state().arrays.front().array;
}

void Value::read(HostType host, void* object) const {
    const ir::Type& type = state().type;
    runtime::require_layout(type, host);
    if (host.scalar) {
        runtime::convert_numbers({state().bytes.data(), type.scalar()},
                                 {static_cast<std::byte*>(object), runtime::to_ir(*host.scalar)},
                                 type.scalars().size());
    } else {
        std::memcpy(object, state().bytes.data(), host.size);
    }
}

}  // namespace weft
