#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/handle.h"
#include "weft/host_type.h"

namespace weft {

/// `wp.array`, `wp.indexedarray`, `wp.fabricarray` or `wp.indexedfabricarray`.
enum class ArrayKind : uint8_t { Plain, Indexed, Fabric, IndexedFabric };

struct Field;

/// A type of the kernel language, compared by structure. `Module::type` gives a struct's.
class WEFT_API Type : public Handle<const runtime::TypeState> {
public:
    enum class Kind : uint8_t { Void, Scalar, Vector, Matrix, Quaternion, Transform, Struct, Tuple, Array };

    using Handle::Handle;
    Type(Scalar scalar);
    static Type vector(Scalar scalar, int length);
    static Type matrix(Scalar scalar, int rows, int columns);
    static Type quaternion(Scalar scalar);
    static Type transform(Scalar scalar);
    /// Fields are laid out as in C. `origin`, such as the defining module, tells apart structs of one name.
    static Type structure(std::string name, const std::vector<std::pair<std::string, Type>>& fields,
                          std::string origin = {});
    static Type array(const Type& element, int rank = 1, ArrayKind kind = ArrayKind::Plain);

    Kind kind() const;
    /// The name in source code: `float32`, `vec3f`, `array2d[int32]`, `Particle`.
    const std::string& name() const;
    /// In bytes. Numeric types are packed, and structs are laid out as in C.
    int size() const;
    int alignment() const;

    /// A scalar, vector, matrix, quaternion or transform.
    bool is_numeric() const { return kind() >= Kind::Scalar && kind() <= Kind::Transform; }
    /// The component type of a numeric type.
    Scalar scalar() const;
    /// The extents of a numeric type: none for a scalar, rows and columns for a matrix, otherwise one.
    std::span<const int> shape() const;
    /// Whether any component or field is a float, so that an array of these can have gradients.
    bool has_floats() const;

    /// The fields of a struct type.
    std::vector<Field> fields() const;

    /// The element type, rank and kind of an array type.
    Type element() const;
    int rank() const;
    ArrayKind array_kind() const;

    bool operator==(const Type& other) const;
};

struct Field {
    std::string name;
    Type type;
    int offset;  ///< In bytes.
};

/// Returns a struct type with one field for each of `host.members`. An array of it can be passed for an array of any
/// kernel type that has the same scalars at the same offsets.
WEFT_API Type make_host_struct_type(HostType host);

/// Throws `ArgumentError` unless the bytes of an object of type `host` are a value of `type`, with no conversion.
WEFT_API void require_same_layout(const Type& type, HostType host);

/// The scalar for an arithmetic type, a vector for a `std::array` of those, a matrix for an array of rows, and
/// `make_host_struct_type` for an aggregate of numbers.
template <class T>
Type type_of() {
    if constexpr (!host_type<T>.scalar) {
        static_assert(!host_type<T>.members.empty(),
                      "Weft cannot see the members of this type, so pass the kernel's type too: "
                      "device.array(module.type(\"Name\"), items), device.wrap(module.type(\"Name\"), data, shape) "
                      "or device.zeros(module.type(\"Name\"), shape)");
        return make_host_struct_type(host_type<T>);
    } else if constexpr (std::is_arithmetic_v<T>) {
        return *host_type<T>.scalar;
    } else if constexpr (std::is_arithmetic_v<typename T::value_type>) {
        return Type::vector(*host_type<T>.scalar, std::tuple_size_v<T>);
    } else {
        return Type::matrix(*host_type<T>.scalar, std::tuple_size_v<T>, std::tuple_size_v<typename T::value_type>);
    }
}

/// The extents of an array or a grid: `1024` or `{480, 640}`. One to four, each from 0 to 2^31 - 1.
class WEFT_API Shape {
public:
    template <std::integral... Extent>
        requires(sizeof...(Extent) > 0)
    Shape(Extent... extents) : Shape(std::span<const int64_t>(std::array{static_cast<int64_t>(extents)...})) {}
    Shape(std::span<const int64_t> extents);
    Shape(const std::vector<int64_t>& extents) : Shape(std::span(extents)) {}

    int rank() const { return rank_; }
    /// The product of the extents.
    int64_t size() const { return size_; }
    int32_t operator[](int axis) const { return extents_[axis]; }
    const int32_t* begin() const { return extents_.data(); }
    const int32_t* end() const { return begin() + rank_; }

    bool operator==(const Shape&) const = default;

private:
    std::array<int32_t, 4> extents_{};
    int rank_ = 0;
    int64_t size_ = 1;
};

/// As Python prints a tuple: `(3,)`, `(4, 5)`.
WEFT_API std::string to_string(const Shape& shape);

}  // namespace weft
