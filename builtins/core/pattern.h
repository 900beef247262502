#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>
#include <string_view>
#include <vector>

#include "ir/core/type.h"

namespace weft::builtins {

/// A set of types, from a builtin's signature or from an annotation in the source.
struct Pattern {
    enum class Kind : uint8_t {
        // Type variables: in a builtin's signature, each is one type throughout a call.
        Scalar,
        Float,
        Int,
        Any,
        // Classes of types, which bind nothing.
        Index,
        Number,
        Value,
        Exact,
        // These have `items`: a component, an element, the members of a tuple, or the type that is named or referred
        // to.
        Vector,
        Matrix,
        Quaternion,
        Transform,
        Array,
        Tile,
        Tuple,
        Type,
        Reference,
        // These match arguments that exist only at compile time.
        Constant,
        Text,
        Function,
    };

    Kind kind = Kind::Value;
    /// For `Exact`, the type. For an `Array` in an annotation, any array of the same `ArrayKind`.
    ir::Type type;
    /// The extents of a vector, matrix or tile, the rank of an array, or the value of a `Constant`. Zero accepts any,
    /// and so does the negated code of a capital letter, which is a variable.
    llvm::SmallVector<int, 2> extents;
    /// An array, tile or tuple without items accepts any.
    std::vector<Pattern> items;
    /// The pattern as a signature has it.
    std::string_view text;

    bool is_variable() const { return kind <= Kind::Any; }
    bool is_exact() const { return kind == Kind::Exact; }
    /// The kind of all types that a vector, matrix, quaternion, transform, array, tile or tuple pattern accepts.
    std::optional<ir::Type::Kind> get_type_kind() const;
    bool is_numeric() const { return kind >= Kind::Vector && kind <= Kind::Transform; }
    /// Whether `given` is in the set, with each variable free.
    bool accepts(const ir::Type& given) const;
};

/// The type of a numeric pattern's `kind`. Only a vector or a matrix reads `extents`.
ir::Type make_numeric_type(Pattern::Kind kind, ir::Scalar scalar, llvm::ArrayRef<int> extents);

}  // namespace weft::builtins
