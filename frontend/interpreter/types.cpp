#include "frontend/interpreter/types.h"

#include "builtins/tiles/tile.h"
#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/limits.h"
#include "ir/core/descriptor.h"

namespace weft::frontend {
namespace {

using PatternKind = Pattern::Kind;
using TypeKind = ir::Type::Kind;

/// Bounds the nesting of tuples and arrays, whose names contain their structure.
constexpr size_t max_type_name_length = 2000;

void check_parts(Location at, size_t count) {
    if (count > limits::value_parts)
        fail(at, "a value may hold at most {} scalars, not {}", limits::value_parts, count);
}

size_t count_nodes(const Pattern& pattern) {
    size_t count = 1;
    for (const Pattern& item : pattern.items) count += count_nodes(item);
    return count;
}

/// An `ir::Type` if nothing is left open.
Object type_object(const EvalContext& here, Pattern pattern) {
    if (count_nodes(pattern) > limits::brackets) fail(here.at, "this type is too complex");
    const bool is_open = pattern.kind == PatternKind::Reference || pattern.items.empty() ||
                         llvm::is_contained(pattern.extents, 0) ||
                         !llvm::all_of(pattern.items, std::mem_fn(&Pattern::is_exact));
    if (is_open) return here.session.make<Generic>(std::move(pattern));
    const ir::Type& first = pattern.items[0].type;
    if (pattern.is_numeric()) return builtins::make_numeric_type(pattern.kind, first.scalar(), pattern.extents);
    if (pattern.kind == PatternKind::Array) {
        return checked_type(here.at, ir::Type::array(first, pattern.extents[0], pattern.type.array_kind()));
    }
    llvm::SmallVector<ir::Type> types;
    for (const Pattern& item : pattern.items) types.push_back(item.type);
    return checked_type(here.at, ir::Type::tuple(types));
}

int extent(const EvalContext& here, const Object& given, int max_count, std::string_view what) {
    if (given.as<Generic>()) return 0;
    const int64_t value = to_integer(here, given);
    if (value < 0 || value > max_count) fail(here.at, "{} must be from 1 to {}, not {}", what, max_count, value);
    return static_cast<int>(value);
}

Object array_type(const EvalContext& here, Pattern array, const Object* element, const Object* rank) {
    if (rank && !rank->is_none()) array.extents = {extent(here, *rank, ir::max_rank, "the rank of an array")};
    if (!rank && array.extents[0] == 0) array.extents = {1};
    if (element) {
        Pattern given = to_pattern(here, *element);
        if (given.is_exact() && (given.type.is(TypeKind::Void) || given.type.is(TypeKind::Tuple))) {
            throw_type_error(here, *element, "a type that an array can hold");
        }
        // The element of a `fabricarrayarray` is an array of what the user names.
        if (array.items[0].kind == PatternKind::Array)
            given = to_pattern(here, array_type(here, array.items[0], element, nullptr));
        array.items = {std::move(given)};
    }
    return type_object(here, std::move(array));
}

Pattern array_pattern(ir::ArrayKind kind, int rank, Pattern element = {}) {
    return {PatternKind::Array, ir::Type::array(ir::Scalar::F32, 1, kind), {rank}, {std::move(element)}};
}

Objects subscripts(const Object& index) {
    const Sequence* several = index.as<Sequence>();
    return several ? several->values : Objects{index};
}

}  // namespace

Object Generic::call(const Call& call) {
    if (pattern.kind != PatternKind::Array) return HeapObject::call(call);
    const auto describes_a_type = [](std::string_view keyword) { return keyword == "dtype" || keyword == "ndim"; };
    if (!call.positional().empty() || !llvm::all_of(call.keywords, describes_a_type)) {
        if (ProgramHost* program = call.session.program) return program->create_array(pattern, call);
        fail(error(call.at, "an array with data cannot be a constant").help("pass it to the kernel as an argument"));
    }
    return array_type(call, pattern, call.find(0, "dtype"), call.find(0, "ndim"));
}

Object Generic::subscript(const EvalContext& here, const Object& index) {
    const Objects given = subscripts(index);
    if (pattern.kind == PatternKind::Function) return *this;
    if (pattern.kind == PatternKind::Reference && given.size() == 1)
        return type_object(here, {PatternKind::Reference, {}, {}, {to_pattern(here, given[0])}});
    if (pattern.kind == PatternKind::Array && (given.size() == 1 || given.size() == 2)) {
        return array_type(here, pattern, given.data(), given.size() == 2 ? &given[1] : nullptr);
    }
    if (pattern.is_numeric() && given.size() == 1 + pattern.extents.size()) {
        return numeric_type(here, pattern.kind, given[0], llvm::ArrayRef(given).drop_front());
    }
    fail(here.at, "this type does not accept {}", pluralize(given.size(), "parameter"));
}

std::optional<ir::Type> as_type(const Object& object) {
    if (const ir::Type* type = object.as<ir::Type>()) return *type;
    if (const LibraryFunction* native = object.as<LibraryFunction>()) {
        if (native->entry.name == "int") return ir::Scalar::I32;
        if (native->entry.name == "float") return ir::Scalar::F32;
        if (native->entry.name == "bool") return ir::Scalar::Bool;
    }
    const HeapObject* entity = object.as<HeapObject>();
    return entity ? entity->get_named_type() : std::nullopt;
}

ir::Type to_type(const EvalContext& here, const Object& object) {
    if (std::optional<ir::Type> type = as_type(object)) return std::move(*type);
    throw_type_error(here, object, "a type");
}

Pattern to_pattern(const EvalContext& here, const Object& object) {
    if (const std::optional<ir::Type> type = as_type(object)) return {PatternKind::Exact, *type};
    if (const Generic* generic = object.as<Generic>()) return generic->pattern;
    if (object.is_none()) return {PatternKind::Exact};
    if (const auto* named = object.as<BuiltinFunction>(); named && named->builtin.name == "tile")
        return {.kind = PatternKind::Tile, .items = {Pattern{}}};
    if (is_library_function(object, "tuple")) return {PatternKind::Tuple};
    if (const Sequence* several = object.as<Sequence>(); several && several->kind == Sequence::Kind::Tuple) {
        const InterpreterContext::RecursionGuard step(here);
        return to_pattern(here, tuple_type(here, object));
    }
    if (object.as<Class>()) {
        fail(error(here.at, "{} is not a kernel type", describe(object)).help("decorate it with @wp.struct"));
    }
    throw_type_error(here, object, "a type");
}

Pattern evaluate_annotation(InterpreterContext& session, const Node& annotation, Namespace& scope) {
    Object named = evaluate(session, annotation, scope);
    if (const auto* quoted = named.as<std::string_view>()) {
        try {
            named = evaluate(session, session.parse_text("<annotation>", *quoted), scope);
        } catch (const CompileError& failure) {
            Diagnostic moved = failure.diagnostics().front();
            moved.location = annotation.location;
            fail(std::move(moved));
        }
    }
    return to_pattern({session, annotation.location}, named);
}

std::optional<Pattern> generic_named(std::string_view name) {
    using enum ir::ArrayKind;
    if (name == "Any") return Pattern{};
    if (name == "ref") return Pattern{PatternKind::Reference, {}, {}, {Pattern{}}};
    if (name == "Scalar") return Pattern{PatternKind::Number};
    if (name == "Int") return Pattern{PatternKind::Index};
    if (name == "Float") return Pattern{PatternKind::Float};
    if (name == "Function" || name == "Callable") return Pattern{PatternKind::Function};
    const auto numeric = [](PatternKind kind, size_t axes) {
        return Pattern{kind, {}, llvm::SmallVector<int, 2>(axes), {Pattern{}}};
    };
    if (name == "Vector") return numeric(PatternKind::Vector, 1);
    if (name == "Matrix") return numeric(PatternKind::Matrix, 2);
    if (name == "Quaternion") return numeric(PatternKind::Quaternion, 0);
    if (name == "Transformation") return numeric(PatternKind::Transform, 0);

    llvm::StringRef rest = name;
    const bool indexed = rest.consume_front("indexed"), fabric = rest.consume_front("fabric");
    const ir::ArrayKind kind = indexed ? (fabric ? IndexedFabric : Indexed) : (fabric ? Fabric : Plain);
    if (!rest.consume_front("array")) return std::nullopt;
    if (rest.empty()) return array_pattern(kind, 0);
    if (fabric && rest == "array") return array_pattern(kind, 1, array_pattern(Plain, 1));
    const int rank = rest.size() == 2 && rest[1] == 'd' ? rest[0] - '0' : 0;
    return rank >= 1 && rank <= ir::max_rank ? std::optional(array_pattern(kind, rank)) : std::nullopt;
}

Object numeric_type(const EvalContext& here, PatternKind kind, const Object& component,
                    llvm::ArrayRef<Object> extents) {
    Pattern pattern{kind, {}, {}, {to_pattern(here, component)}};
    if (pattern.items[0].is_exact() && !pattern.items[0].type.is(TypeKind::Scalar)) {
        throw_type_error(here, component, "a scalar type");
    }
    size_t count = 1;
    for (const Object& given : extents) {
        pattern.extents.push_back(extent(here, given, limits::value_parts, "an extent"));
        count *= pattern.extents.back();
    }
    check_parts(here.at, count);
    here.session.consume_steps(here.at, count);
    return type_object(here, std::move(pattern));
}

Object tile_type(const EvalContext& here, const Object& index) {
    const Objects given = subscripts(index);
    if (given.empty()) fail(here.at, "a tile type needs the type of its elements");
    Pattern pattern{.kind = PatternKind::Tile, .items = {to_pattern(here, given[0])}};
    for (const Object& shape : llvm::drop_begin(given)) {
        if (shape.as<Generic>() && given.size() == 2) break;
        for (const Object& each : subscripts(shape))
            pattern.extents.push_back(extent(here, each, INT32_MAX, "an extent"));
    }
    return here.session.make<Generic>(std::move(pattern));
}

Object tile_stack_type(const EvalContext& here, const Object& index) {
    const Objects given = subscripts(index);
    if (given.size() != 2) fail(here.at, "a tile stack type expects an element type and a capacity");
    const int capacity = extent(here, given[1], INT32_MAX, "a capacity");
    if (capacity == 0 || given[0].as<Generic>()) return here.session.make<Generic>(Pattern{});
    return builtins::tiles::get_stack_type(to_type(here, given[0]), capacity);
}

Object tuple_type(const EvalContext& here, const Object& index) {
    Pattern pattern{PatternKind::Tuple};
    for (const Object& item : subscripts(index)) {
        if (is_library_function(item, "...")) return here.session.make<Generic>(Pattern{PatternKind::Tuple});
        pattern.items.push_back(to_pattern(here, item));
    }
    return type_object(here, std::move(pattern));
}

std::optional<Object> type_attribute(const EvalContext& here, const ir::Type& type, std::string_view name) {
    if (name == "__name__") return here.session.string(here.at, type.name());
    if (type.is(TypeKind::Array) && name == "dtype") return type.element();
    if (type.is(TypeKind::Array) && name == "ndim") return Integer(type.rank());
    const bool is_tile = type.is(TypeKind::Tile);
    if (is_tile && name == "dtype") return type.element();
    if (is_tile ? name != "shape" : !type.is_numeric()) return std::nullopt;
    if (name == "dtype" || name == "_wp_scalar_type_" || name == "_scalar_type" || name == "_type_")
        return ir::Type(type.scalar());
    if (name == "_length_" || (name == "length" && type.is(TypeKind::Vector)))
        return Integer(std::ssize(type.scalars()));
    if (name != "_shape_" && name != "_value_shape" && !is_tile) return std::nullopt;
    Objects extents;
    for (const int each : type.shape()) extents.emplace_back(Integer(each));
    return new_tuple(here, std::move(extents));
}

std::optional<int64_t> fixed_length(const ir::Type& type) {
    if (type.is(TypeKind::Tuple)) return type.fields().size();
    if (type.is_numeric() && !type.is(TypeKind::Scalar)) return type.shape()[0];
    return std::nullopt;
}

ir::Type item_type(const ir::Type& type) {
    return type.is(TypeKind::Matrix) ? ir::Type::vector(type.scalar(), type.shape()[1]) : type.scalar();
}

ir::Type checked_type(Location at, ir::Type type) {
    check_parts(at, type.scalars().size());
    if (type.name().size() > max_type_name_length) fail(at, "this type is too complex");
    return type;
}

ir::TypedValue checked_tuple(Location at, llvm::ArrayRef<ir::TypedValue> items) {
    size_t count = 0;
    for (const ir::TypedValue& item : items) count += item.scalars.size();
    check_parts(at, count);
    ir::TypedValue tuple = ir::make_tuple_value(items);
    checked_type(at, tuple.type);
    return tuple;
}

}  // namespace weft::frontend
