#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/core/scalar.h"

namespace weft::ir {

/// How an array turns an index into an address.
enum class ArrayKind : uint8_t { Plain, Indexed, Fabric, IndexedFabric };

constexpr bool is_indexed(ArrayKind kind) { return kind == ArrayKind::Indexed || kind == ArrayKind::IndexedFabric; }
constexpr bool is_fabric(ArrayKind kind) { return kind == ArrayKind::Fabric || kind == ArrayKind::IndexedFabric; }

/// One of the scalars that a value is split into, and its byte offset in memory.
struct ScalarField {
    Scalar type;
    uint32_t offset;
};

struct Field;

/// A type of the kernel language. Immutable, cheap to copy, compared by structure. The default is `void`.
class Type {
public:
    enum class Kind : uint8_t { Void, Scalar, Vector, Matrix, Quaternion, Transform, Struct, Tuple, Array, Tile };

    /// The maximum number of scalars in one value. Code that builds a type from user input checks it first.
    static constexpr int max_scalars = 1 << 14;

    Type();
    Type(Scalar scalar);
    static Type vector(Scalar scalar, int length);
    static Type matrix(Scalar scalar, int rows, int columns);
    static Type quaternion(Scalar scalar);
    static Type transform(Scalar scalar);
    /// Lays the fields out as C does. `origin`, such as the defining file, tells apart structs of one name.
    static Type structure(std::string name, std::vector<Field> fields, std::string origin = {});
    static Type tuple(std::span<const Type> items);
    /// An array of arrays, which is what `fabricarrayarray` means, has a strided array as its element.
    static Type array(const Type& element, int rank, ArrayKind kind = ArrayKind::Plain);

    /// A view of shared memory, with strides in bytes. Its one scalar is the address of its first element. The last
    /// axis of a tile that is `per_lane` follows the lanes of the block, and ends with the active ones.
    static Type tile(const Type& element, std::span<const int> shape, std::span<const int> strides, bool per_lane);

    Kind kind() const;
    bool is(Kind expected) const { return kind() == expected; }
    /// A scalar, vector, matrix, quaternion or transform: components of one scalar type, packed.
    bool is_numeric() const { return kind() >= Kind::Scalar && kind() <= Kind::Transform; }

    /// The component type of a numeric type.
    Scalar scalar() const;
    /// The same numeric type over other components.
    Type with_scalar(Scalar scalar) const;
    /// The extents of a tile or a numeric type: none for a scalar, rows and columns for a matrix, otherwise one.
    std::span<const int> shape() const;
    /// The fields of a struct or the items of a tuple.
    std::span<const Field> fields() const;
    const Field* find_field(std::string_view name) const;

    const Type& element() const;
    int rank() const;
    ArrayKind array_kind() const;
    std::span<const int> tile_strides() const;
    bool is_per_lane() const;

    /// The scalars in memory order. An array has its pointer, `rank` extents and `rank` strides; then, if fabric,
    /// its bucket count; then, if indexed, `rank` index pointers and `rank` extents.
    std::span<const ScalarField> scalars() const;
    /// Whether this is an array or a tile, or has one as a field at any depth.
    bool holds_array() const;
    int size() const;
    int alignment() const;

    /// As a user would write it: `float32`, `vec3f`, `vector(5, float64)`, `array2d[int32]`, `Particle`.
    const std::string& name() const;

    bool operator==(const Type& other) const;

private:
    struct Node;
    explicit Type(Node node);
    static Type numeric(Kind kind, Scalar scalar, std::vector<int> shape);
    static Type record(Kind kind, std::string name, std::vector<Field> fields, std::string origin);

    std::shared_ptr<const Node> node_;
};

struct Field {
    std::string name;
    Type type;
    uint32_t offset = 0;        ///< In bytes; set by the type.
    uint32_t first_scalar = 0;  ///< Index into the owner's scalars; set by the type.

    bool operator==(const Field&) const = default;
};

}  // namespace weft::ir
