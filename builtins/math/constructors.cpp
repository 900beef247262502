#include <fmt/core.h>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "builtins/core/overload.h"

namespace weft::builtins {

namespace {

using ir::Scalar;
using ir::Type;
using Arguments = llvm::ArrayRef<const Argument*>;

const ir::TypedValue* term_of(const Argument& argument) { return std::get_if<ir::TypedValue>(&argument.value); }

bool is(const Argument& argument, Type::Kind kind) {
    const ir::TypedValue* term = term_of(argument);
    return term ? term->type.is(kind) : kind == Type::Kind::Scalar && std::holds_alternative<Literal>(argument.value);
}

std::string label(const Argument& argument) { return mention(argument, "the argument"); }

/// Puts keyword arguments in the order of `names`, after the positional ones.
std::vector<const Argument*> in_order(const Call& c, const Type& type, llvm::ArrayRef<Argument> arguments,
                                      llvm::ArrayRef<std::string_view> names) {
    std::vector<FormalParameter> parameters;
    for (const std::string_view name : names) parameters.push_back({.name = name, .is_optional = true});
    parameters.push_back({"components", FormalParameter::Kind::Variadic});
    llvm::SmallVector<std::string_view> keywords;
    for (const Argument& argument : arguments) keywords.push_back(argument.keyword);
    const auto indices = bind_arguments(parameters, keywords);
    if (!indices)
        c.fail(fmt::format("{} {}", type.name(), indices.error().describe()), &arguments[indices.error().argument]);
    std::vector<const Argument*> ordered;
    for (const auto [argument, index] : llvm::zip(arguments, *indices)) {
        const size_t position = index < names.size() ? index : ordered.size();
        ordered.resize(std::max(ordered.size(), position + 1));
        ordered[position] = &argument;
    }
    if (const size_t gap = llvm::find(ordered, nullptr) - ordered.begin(); gap < ordered.size()) {
        c.fail(fmt::format("{} needs an argument for '{}'", type.name(), names[gap]));
    }
    return ordered;
}

/// The keywords of the form of a numeric constructor that the arguments call for.
std::vector<std::string_view> keywords(const Type& type, llvm::ArrayRef<Argument> arguments) {
    if (type.is(Type::Kind::Scalar)) return {"a"};
    if (type.is(Type::Kind::Transform)) return {"p", "q"};
    if (type.is(Type::Kind::Quaternion)) {
        if (arguments.size() == 1) return {"quat"};
        if (arguments.size() == 2) return {"ijk", "real"};
        return {"x", "y", "z", "w"};
    }
    if (!type.is(Type::Kind::Vector) || type.shape()[0] != 6) return {};
    if (arguments.size() == 2) return {"w", "v"};
    return {"wx", "wy", "wz", "vx", "vy", "vz"};
}

/// Converts an argument to a part of `whole`. Constants convert at full precision; other values must have the type.
Vec piece(const Call& c, const Type& whole, const Argument& argument, const Type& expected) {
    if (const auto* literal = std::get_if<Literal>(&argument.value); literal && expected.is(Type::Kind::Scalar)) {
        return ScalarExpr(c.context, c.b.constant(literal->converted(expected.scalar())));
    }
    const ir::TypedValue* term = term_of(argument);
    if (term && term->type == expected) return c.parts(*term);
    const bool converts = term && term->type.is_numeric() && expected.is_numeric() &&
                          term->type.with_scalar(expected.scalar()) == expected;
    if (converts && llvm::all_of(c.parts(*term), [](ScalarExpr x) { return x.constant().has_value(); })) {
        return c.parts(*term).to(expected.scalar());
    }
    ir::Diagnostic error = c.error(fmt::format("{} needs {} here, but {} is {}", whole.name(), expected.name(),
                                               label(argument), type_name(argument)),
                                   &argument);
    if (converts) error.help("convert it first: " + conversion(argument, expected));
    throw ir::CompileError(error);
}

[[noreturn]] void refuse(const Call& c, const Type& type, Arguments arguments) {
    std::string types;
    for (const Argument* argument : arguments) types += (types.empty() ? "" : ", ") + type_name(*argument);
    ir::Diagnostic error = c.error(fmt::format("{} cannot be made from ({})", type.name(), types));
    if (type.is(Type::Kind::Scalar)) throw ir::CompileError(error.note("it takes one number or bool"));
    const std::string_view pieces = type.is(Type::Kind::Quaternion)  ? ", a 3-vector and a real part"
                                    : type.is(Type::Kind::Transform) ? ", a position and optionally a quaternion"
                                    : type == Type::vector(type.scalar(), 6) ? ", two 3-vectors"
                                                                             : "";
    error.note(fmt::format("it takes nothing, one number for every component, {} numbers{}, or a value of its shape",
                           type.scalars().size(), pieces));
    if (type.is(Type::Kind::Matrix) && is(*arguments[0], Type::Kind::Vector)) {
        error.help("build a matrix from vectors with wp.matrix_from_rows or wp.matrix_from_cols");
    }
    throw ir::CompileError(error);
}

Vec numeric(const Call& c, const Type& type, Arguments arguments) {
    const Scalar scalar = type.scalar();
    const size_t count = type.scalars().size();
    if (arguments.empty()) return Vec(count, ScalarExpr(c.context, c.b.zero(scalar)));
    const Argument& first = *arguments[0];
    if (const ir::TypedValue* term = term_of(first); arguments.size() == 1 && term &&
                                                     term->type.kind() == type.kind() &&
                                                     llvm::equal(term->type.shape(), type.shape())) {
        return c.parts(*term).to(scalar);
    }
    if (is(first, Type::Kind::Scalar) && (arguments.size() == 1 || arguments.size() == count)) {
        Vec components(count);
        for (size_t n = 0; n < count; ++n) components[n] = piece(c, type, *arguments[n % arguments.size()], scalar)[0];
        return components;
    }
    if (is(first, Type::Kind::Vector) && term_of(first)->scalars.size() == 3 && arguments.size() <= 2) {
        const Type triple = Type::vector(scalar, 3);
        const Type second = type.is(Type::Kind::Quaternion)   ? Type(scalar)
                            : type.is(Type::Kind::Transform)  ? Type::quaternion(scalar)
                            : type == Type::vector(scalar, 6) ? triple
                                                              : Type();
        if (arguments.size() == 2 && !second.is(Type::Kind::Void)) {
            return join({piece(c, type, first, triple), piece(c, type, *arguments[1], second)});
        }
        if (type.is(Type::Kind::Transform)) {
            const Vec position = piece(c, type, first, triple);
            return join({position, Vec(3, position[0].like(0)), position[0].like(1)});
        }
    }
    refuse(c, type, arguments);
}

Vec structure(const Call& c, const Type& type, llvm::ArrayRef<Argument> arguments) {
    if (arguments.empty()) return c.parts(ir::make_zero_value(c.b, type));
    std::vector<std::string_view> names;
    for (const ir::Field& field : type.fields()) names.push_back(field.name);
    const std::vector<const Argument*> ordered = in_order(c, type, arguments, names);
    if (ordered.size() != names.size()) {
        c.fail(fmt::format("{} takes no fields or all {} of them, not {}", type.name(), names.size(), ordered.size()));
    }
    Vec parts;
    for (const auto& [field, argument] : llvm::zip(type.fields(), ordered)) {
        const auto* literal = std::get_if<Literal>(&argument->value);
        // A field is assigned, not cast: 0.5 must not become an integer.
        const Argument typed =
            literal ? Argument{adapt(c.b, *literal, field.type).value_or(default_term(c.b, *literal))} : *argument;
        if (!term_of(typed) || term_of(typed)->type != field.type) {
            c.fail(fmt::format("field '{}' of {} is {}, but {} is {}", field.name, type.name(), field.type.name(),
                               label(*argument), type_name(*argument)),
                   argument);
        }
        llvm::append_range(parts, c.parts(*term_of(typed)));
    }
    return parts;
}

/// The `dtype` at `index` if there is one, or else the component type of the first argument that has a type.
Scalar component_type(const Call& c, size_t index, llvm::ArrayRef<Call::Input> inputs) {
    if (const Type* type = c.type_argument(index)) return type->scalar();
    std::optional<Scalar> of_literals;
    for (const Call::Input& input : inputs) {
        if (!input.term.type.is_numeric()) continue;
        if (term_of(*input.argument)) return input.term.type.scalar();
        if (of_literals != Scalar::F32) of_literals = input.term.type.scalar();
    }
    return of_literals.value_or(Scalar::F32);
}

Vec build(Call& c, const Type& type, llvm::ArrayRef<Call::Input> inputs) {
    std::vector<const Argument*> arguments;
    for (const Call::Input& input : inputs) {
        if (input.argument) arguments.push_back(input.argument);
    }
    c.result_type = type;
    return numeric(c, type, arguments);
}

/// The extents of a `vector` or `matrix` call: as given, or those of its only argument.
std::vector<int64_t> requested_shape(const Call& c, Type::Kind kind) {
    std::vector<int64_t> shape;
    if (c.argument(1)) {
        for (const ScalarExpr extent : c[1]) {
            if (!extent.constant() || !ir::is_integer(extent.type())) {
                c.fail("a shape must be made of constant integers", c.argument(1));
            }
            shape.push_back(extent.constant()->as_int());
        }
    } else if (c.rest.size() == 1 && c.rest[0].term.type.is(kind)) {
        llvm::append_range(shape, c.rest[0].term.type.shape());
    } else if (kind == Type::Kind::Vector && !c.rest.empty()) {
        shape.push_back(c.rest.size());
    }
    if (shape.size() != (kind == Type::Kind::Vector ? 1 : 2)) {
        c.fail(kind == Type::Kind::Vector ? "vector needs components or a length"
                                          : "matrix needs shape=(rows, columns)");
    }
    return shape;
}

template <Type::Kind kind>
Vec shaped(Call& c) {
    const Scalar scalar = component_type(c, 2, c.rest);
    const std::vector<int64_t> shape = requested_shape(c, kind);
    // Programs declare a buffer whose length is a constant that may be 0, and then never index it.
    const bool is_empty_vector = kind == Type::Kind::Vector && shape[0] == 0 && c.rest.empty();
    return build(c, is_empty_vector ? Type::vector(scalar, 0) : shaped_type(scalar, shape, c.b.location), c.rest);
}

Type spatial_vector(Scalar scalar) { return Type::vector(scalar, 6); }

/// For a signature that ends in `dtype`.
template <Type (*make)(Scalar)>
Vec of_floats(Call& c) {
    const llvm::ArrayRef<Call::Input> inputs = c.rest.empty() ? llvm::ArrayRef(c.inputs).drop_back() : c.rest;
    const Scalar scalar = component_type(c, c.inputs.size() - 1, inputs);
    return build(c, make(ir::is_float(scalar) ? scalar : Scalar::F32), inputs);
}

constexpr Builtin constructors[] = {
    {.name = "vector",
     .doc = "A vector of zeros, of one number repeated, of its components, or converted from another.",
     .overloads = {"(*args: Value, length: Index = None, dtype: type[Number] = None) -> Value"},
     .lower = shaped<Type::Kind::Vector>},
    {.name = "matrix",
     .doc = "A matrix of zeros, of one number repeated, of its components row by row, or converted from another.",
     .overloads = {"(*args: Value, shape: tuple = None, dtype: type[Number] = None) -> Value"},
     .lower = shaped<Type::Kind::Matrix>},
    {.name = "quaternion",
     .doc = "A quaternion of zeros, of its components, of a 3-vector and a real part, or converted from another.",
     .overloads = {"(*args: Value, dtype: type[Float] = None) -> Value",
                   "(x: Number, y: Number, z: Number, w: Number, dtype: type[Float] = None) -> Value",
                   "(ijk: vec[3, Number], real: Number, dtype: type[Float] = None) -> Value",
                   "(quat: quat[Number], dtype: type[Float] = None) -> Value"},
     .lower = of_floats<Type::quaternion>},
    {.name = "transformation",
     .doc = "A transform of zeros, of seven numbers, or of a position and a rotation, which defaults to none.",
     .overloads = {"(*args: Value, dtype: type[Float] = None) -> Value",
                   "(p: vec[3, Number], q: quat[Number] = None, dtype: type[Float] = None) -> Value"},
     .lower = of_floats<Type::transform>},
    {.name = "spatial_vector",
     .doc = "A 6-vector of zeros, of six numbers, or of an angular part `w` and a linear part `v`.",
     .overloads = {"(*args: Value, dtype: type[Float] = None) -> Value",
                   "(w: vec[3, Number], v: vec[3, Number], dtype: type[Float] = None) -> Value",
                   "(wx: Number, wy: Number, wz: Number, vx: Number, vy: Number, vz: Number, "
                   "dtype: type[Float] = None) -> Value"},
     .lower = of_floats<spatial_vector>},
};

/// `wp.spatial_vector` names both a float32 type and the builtin, whose result follows its arguments.
bool is_generic_spatial_call(const Type& type, llvm::ArrayRef<Argument> arguments) {
    if (!type.is(Type::Kind::Vector) || type.shape()[0] != 6 || type.scalar() != Scalar::F32) return false;
    return llvm::any_of(arguments, [&](const Argument& argument) {
        const ir::TypedValue* term = term_of(argument);
        return std::holds_alternative<Type>(argument.value) ||
               (arguments.size() > 1 && term && term->type.is_numeric() && ir::is_float(term->type.scalar()) &&
                term->type.scalar() != Scalar::F32);
    });
}

}  // namespace

constexpr BuiltinCategory constructor_category{"Constructors", constructors};

ir::TypedValue construct(const Context& context, const Type& type, llvm::ArrayRef<Argument> arguments) {
    if (is_generic_spatial_call(type, arguments)) return call(context, *find("spatial_vector"), arguments).value;
    const Call c(context, constructors[0]);
    if (type.is(Type::Kind::Struct)) return {type, structure(c, type, arguments).values()};
    if (!type.is_numeric()) c.fail(fmt::format("a kernel cannot make a value of type {} by calling it", type.name()));
    // Generic code may repeat the component type and the shape.
    const auto is_redundant = [&](const Argument& argument) {
        if (const Type* dtype = std::get_if<Type>(&argument.value)) return *dtype == Type(type.scalar());
        if (argument.keyword != (type.is(Type::Kind::Matrix) ? "shape" : "length")) return false;
        if (const std::optional<int64_t> length = constant_integer(c.b, argument))
            return llvm::equal(type.shape(), std::array{*length});
        return term_of(argument) &&
               llvm::equal(c.parts(*term_of(argument)), type.shape(), [](ScalarExpr given, int extent) {
                   return given.constant() && given.constant()->as_float() == extent;
               });
    };
    while (!arguments.empty() && is_redundant(arguments.back())) arguments.consume_back();
    return {type, numeric(c, type, in_order(c, type, arguments, keywords(type, arguments))).values()};
}

}  // namespace weft::builtins
