#pragma once

#include <string_view>

#include "weft/type.h"

namespace weft {

class Array;
class Value;

/// Whatever can be passed to a kernel: a number, an `Array`, a `Value`, or a C++ object laid out as the parameter
/// is. It only refers to that, so use it as a function's parameter and do not keep it.
///
/// Numbers convert by one rule throughout Weft: a float rounds to any float type whose range has it, an integer or
/// bool becomes any type that holds it exactly, and the rest is an `ArgumentError`.
struct Argument {
    template <class T>
        requires(std::is_trivially_copyable_v<T> && (std::is_arithmetic_v<T> || std::is_class_v<T>) &&
                 !std::same_as<T, Argument>)
    Argument(const T& object) : bytes(&object), host(host_type<T>) {}
    Argument(const void* bytes, HostType host) : bytes(bytes), host(host) {}
    Argument(const Array& array) : array(&array) {}
    Argument(const Value& value) : value(&value) {}

    const void* bytes = nullptr;
    HostType host{};
    const Array* array = nullptr;
    const Value* value = nullptr;
};

/// An immutable value of any kernel type. It keeps alive the arrays in it.
class WEFT_API Value : public Handle<const runtime::ValueState> {
public:
    using Handle::Handle;
    /// Zeros, and null arrays.
    explicit Value(const Type& type);
    Value(const Type& type, const Argument& from);

    Type type() const;
    /// As a kernel finds it in memory.
    std::span<const std::byte> bytes() const;

    /// A struct's field, and a copy of the struct with another value in it. A dotted name selects a nested field.
    Value field(std::string_view name) const;
    Value with(std::string_view name, const Argument& value) const;

    /// The array that this is, unless it is null or of another type.
    std::optional<Array> array() const;
    template <class T>
    T as() const {
        T object;
        read(host_type<T>, &object);
        return object;
    }
    void read(HostType host, void* object) const;
};

WEFT_API std::string to_string(const Value& value);

}  // namespace weft
