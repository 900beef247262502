#pragma once

#include "builtins/core/pattern.h"
#include "frontend/interpreter/context.h"
#include "ir/core/typed_value.h"

// Annotations, and the Python objects that denote types.
namespace weft::frontend {

using builtins::Pattern;

/// A generic type as a value. Subscripts and calls narrow it: `wp.array2d[float]`, `wp.array(dtype=float, ndim=2)`.
class Generic final : public HeapObject {
public:
    explicit Generic(Pattern of) : pattern(std::move(of)) {}

    std::string describe() const override { return "a generic type"; }
    Object call(const Call& call) override;
    Object subscript(const EvalContext& here, const Object& index) override;

    const Pattern pattern;
};

/// The one type that an object names, such as `float`, `wp.vec3`, a struct or an enum.
std::optional<ir::Type> as_type(const Object& object);
ir::Type to_type(const EvalContext& here, const Object& object);
Pattern to_pattern(const EvalContext& here, const Object& object);
/// Evaluates an annotation, which may be in quotes.
Pattern evaluate_annotation(InterpreterContext& session, const Node& annotation, Namespace& scope);

/// `wp.array`, `wp.indexedarray3d`, `wp.Float`, `Vector` and their like.
std::optional<Pattern> generic_named(std::string_view name);
/// A vector, matrix, quaternion or transform type, or a generic one if an extent or the component is.
Object numeric_type(const EvalContext& here, Pattern::Kind kind, const Object& component,
                    llvm::ArrayRef<Object> extents);
/// `wp.tile[element, extents...]`, which accepts any layout.
Object tile_type(const EvalContext& here, const Object& index);
/// `wp.tile_stack[element, capacity]`. It accepts any type if either subscript is generic.
Object tile_stack_type(const EvalContext& here, const Object& index);
/// `tuple[...]`.
Object tuple_type(const EvalContext& here, const Object& index);

/// `dtype`, `ndim`, `_length_` and the other attributes of types, which their values share.
std::optional<Object> type_attribute(const EvalContext& here, const ir::Type& type, std::string_view name);
/// What `len` gives for every value of a type.
std::optional<int64_t> fixed_length(const ir::Type& type);

/// A row of a matrix, or a component of another numeric type.
ir::Type item_type(const ir::Type& type);

/// These reject a type that is too large or too deeply nested.
ir::Type checked_type(Location at, ir::Type type);
ir::TypedValue checked_tuple(Location at, llvm::ArrayRef<ir::TypedValue> items);

}  // namespace weft::frontend
