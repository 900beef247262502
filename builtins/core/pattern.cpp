#include "builtins/core/pattern.h"

#include <algorithm>

namespace weft::builtins {

using TypeKind = ir::Type::Kind;

std::optional<TypeKind> Pattern::get_type_kind() const {
    switch (kind) {
        case Kind::Vector: return TypeKind::Vector;
        case Kind::Matrix: return TypeKind::Matrix;
        case Kind::Quaternion: return TypeKind::Quaternion;
        case Kind::Transform: return TypeKind::Transform;
        case Kind::Array: return TypeKind::Array;
        case Kind::Tile: return TypeKind::Tile;
        case Kind::Tuple: return TypeKind::Tuple;
        default: return std::nullopt;
    }
}

bool Pattern::accepts(const ir::Type& given) const {
    if (const std::optional<TypeKind> expected = get_type_kind(); expected && !given.is(*expected)) return false;
    const bool is_scalar = given.is(TypeKind::Scalar);
    const auto has_extents = [&](std::span<const int> actual) {
        return extents.empty() || std::ranges::equal(extents, actual, [](int expected, int extent) {
                   return expected <= 0 || expected == extent;
               });
    };
    if (is_numeric()) return items[0].accepts(given.scalar()) && has_extents(given.shape());
    switch (kind) {
        case Kind::Exact: return given == type;
        case Kind::Any:
        case Kind::Value: return true;
        case Kind::Number: return is_scalar;
        case Kind::Scalar: return is_scalar && given.scalar() != ir::Scalar::Bool;
        case Kind::Int:
        case Kind::Index: return is_scalar && ir::is_integer(given.scalar());
        case Kind::Float: return is_scalar && ir::is_float(given.scalar());
        case Kind::Array:
            return (type.is(TypeKind::Void) || given.array_kind() == type.array_kind()) &&
                   has_extents(std::array{given.rank()}) && (items.empty() || items[0].accepts(given.element()));
        case Kind::Tile: return has_extents(given.shape()) && (items.empty() || items[0].accepts(given.element()));
        case Kind::Tuple:
            return items.empty() || std::ranges::equal(items, given.fields(), &Pattern::accepts, {}, &ir::Field::type);
        case Kind::Reference: return items[0].accepts(given);
        default: return false;
    }
}

ir::Type make_numeric_type(Pattern::Kind kind, ir::Scalar scalar, llvm::ArrayRef<int> extents) {
    switch (kind) {
        case Pattern::Kind::Vector: return ir::Type::vector(scalar, extents[0]);
        case Pattern::Kind::Matrix: return ir::Type::matrix(scalar, extents[0], extents[1]);
        case Pattern::Kind::Quaternion: return ir::Type::quaternion(scalar);
        default: return ir::Type::transform(scalar);
    }
}

}  // namespace weft::builtins
