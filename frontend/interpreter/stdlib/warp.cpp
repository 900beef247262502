// The `warp` module: its decorators, type factories and options here, the rest from the builtin registry.

#include <array>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/gradient_function.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;
using Role = Function::Role;

Function& function_at(const Call& call, size_t position) {
    const Object& given = call.required(position, "function");
    if (!given.as<Function>()) throw_type_error(call, given, "a function");
    return *given.as<Function>();
}

/// Decorating leaves the plain function as it was.
Function& with_role(const Call& call, size_t position, Role role) {
    const Function& plain = function_at(call, position);
    // Other functions point to it, as an overload or a gradient.
    auto& made =
        call.session.heap.keep(call.session.make<Function>(plain.definition, plain.closure, plain.at_definition));
    made.role = role;
    return made;
}

/// The decorator that a call with only options returns: `entry`, with `leading` before the function.
Object decorator(const Call& call, const LibraryEntry& entry, Object leading) {
    return call.session.make<Partial>(call.session.make<LibraryFunction>(entry), Objects{std::move(leading)});
}

void set_options(const EvalContext& here, Attributes& options, const Object& given) {
    for (const Object& key : items(here, given)) options[to_text(here, key)] = subscript(here, given, key);
}

Object kernel(const Call& call) {
    static constexpr LibraryEntry apply{"apply", 2, [](const Call& call) -> Object {
                                            Function& made = with_role(call, 1, Role::Kernel);
                                            set_options(call, made.options, call.values[0]);
                                            return made;
                                        }};
    auto& options = call.session.make<Dictionary>();
    if (const Object* given = call.find(LibraryEntry::any_number, "module_options"); given && !given->is_none())
        options.update(call, *given);
    if (const Object* given = call.find(LibraryEntry::any_number, "enable_backward"); given && !given->is_none()) {
        options.set(call, std::string_view("enable_backward"), *given);
    }
    if (call.positional().empty()) return decorator(call, apply, options);
    return apply.call({{call.session, call.at}, {options, call.values[0]}});
}

Object func(const Call& call) {
    static constexpr LibraryEntry apply{"func", 1, func};
    return call.positional().empty() ? Object(call.session.make<LibraryFunction>(apply))
                                     : with_role(call, 0, Role::Device);
}

/// A replay snippet is never needed, since the backward pass saves the results of a native call.
Object func_native(const Call& call) {
    static constexpr LibraryEntry apply{"apply", 2, [](const Call& call) -> Object {
                                            Function& made = with_role(call, 1, Role::Native);
                                            const Objects snippets = items(call, call.values[0]);
                                            made.snippet = call.session.intern(to_text(call, snippets[0]));
                                            if (!snippets[1].is_none())
                                                made.adjoint_snippet = call.session.intern(to_text(call, snippets[1]));
                                            return made;
                                        }};
    const Object* adjoint = call.find(1, "adj_snippet");
    return decorator(call, apply, new_tuple(call, {call.required(0, "snippet"), adjoint ? *adjoint : Object()}));
}

/// `@wp.func_grad(f)` and `@wp.func_replay(f)`.
template <Function* Function::* slot>
Object companion(const Call& call) {
    static constexpr LibraryEntry apply{"apply", 2, [](const Call& call) -> Object {
                                            return *(function_at(call, 0).*slot = &with_role(call, 1, Role::Device));
                                        }};
    if (!function_at(call, 0).is_device_function())
        throw_type_error(call, call.values[0], "a function decorated with @wp.func");
    return decorator(call, apply, function_at(call, 0));
}

Object structure(const Call& call) {
    Class* declared = call.required(0, "class").as<Class>();
    if (!declared) throw_type_error(call, call.values[0], "a class");
    return declared->as_struct(call);
}

/// `wp.overload(kernel, types)`, or `@wp.overload` on a stub that has the kernel's name.
Object overload(const Call& call) {
    llvm::StringMap<ir::Type> declared;
    const auto declare = [&](std::string_view parameter, const Pattern& pattern) {
        if (!pattern.is_exact()) fail(call.at, "an overload needs a concrete type for '{}'", parameter);
        declared[parameter] = pattern.type;
    };
    Object generic = function_at(call, 0);
    if (const Object* types = call.find(1, "arg_types")) {
        const auto parameters = generic.as<Function>()->definition.parameters();
        const Objects given = items(call, *types);
        const bool by_name = types->as<Dictionary>() != nullptr;
        if (!by_name && given.size() != parameters.size()) {
            fail(call.at, "the kernel has {}, but {} are given", pluralize(parameters.size(), "parameter"),
                 given.size());
        }
        for (size_t n = 0; n < given.size(); ++n) {
            declare(by_name ? to_text(call, given[n]) : parameters[n]->text,
                    to_pattern(call, by_name ? subscript(call, *types, given[n]) : given[n]));
        }
    } else {
        const Function& stub = function_at(call, 0);
        for (const Node* parameter : stub.definition.parameters()) {
            if (parameter->children[0])
                declare(parameter->text, evaluate_annotation(call.session, (*parameter)[0], stub.at_definition));
        }
        generic = stub.at_definition.lookup(call, stub.name()).value_or(Object());
    }
    Function* target = generic.as<Function>();
    if (!target || target->role != Role::Kernel) throw_type_error(call, generic, "a kernel to overload");
    target->declared_types.push_back(std::move(declared));
    return generic;
}

Object set_module_options(const Call& call) {
    SourceModule* module = call.caller ? call.caller->module() : nullptr;
    if (const Object* named = call.find(1, "module"); named && !named->is_none()) module = named->as<SourceModule>();
    if (module) set_options(call, module->options, call.required(0, "options"));
    return {};
}

constexpr LibraryEntry warp_natives[] = {
    {"kernel", LibraryEntry::any_number, kernel},
    {"func", LibraryEntry::any_number, func},
    {"func_native", LibraryEntry::any_number, func_native},
    {"func_grad", 1, companion<&Function::gradient>},
    {"func_replay", 1, companion<&Function::replay>},
    {"struct", 1, structure},
    {"overload", 2, overload},
    {"constant", 1, [](const Call& call) { return call.required(0, "x"); }},
    {"set_module_options", 2, set_module_options},
    {"adjoint"},
    {"grad", 1,
     [](const Call& call) -> Object { return call.session.make<GradientFunction>(call.required(0, "func")); }},
};

Object matrix(const Call& call) {
    const Objects shape = items(call, call.required(0, "shape"));
    if (shape.size() != 2) fail(call.at, "the shape of a matrix has two extents");
    return numeric_type(call, Pattern::Kind::Matrix, call.required(1, "dtype"), shape);
}

template <Pattern::Kind kind>
Object of_component(const Call& call) {
    return numeric_type(call, kind, call.find(0, "dtype") ? call.values[0] : call.session.make<Generic>(Pattern{}), {});
}

ir::Type type_argument(const Call& call) { return to_type(call, call.required(0, "dtype")); }

template <Kind kind>
Object type_is(const Call& call) {
    return type_argument(call).is(kind);
}

constexpr LibraryEntry type_natives[] = {
    {"vector", 2,
     [](const Call& call) {
         return numeric_type(call, Pattern::Kind::Vector, call.required(1, "dtype"), call.required(0, "length"));
     }},
    {"matrix", 2, matrix},
    {"quaternion", 1, of_component<Pattern::Kind::Quaternion>},
    {"transformation", 1, of_component<Pattern::Kind::Transform>},
    {"type_size", 1, [](const Call& call) -> Object { return Integer(std::ssize(type_argument(call).scalars())); }},
    {"type_size_in_bytes", 1, [](const Call& call) -> Object { return Integer(type_argument(call).size()); }},
    {"type_scalar_type", 1, [](const Call& call) { return attribute(call, type_argument(call), "_wp_scalar_type_"); }},
    {"type_is_vector", 1, type_is<Kind::Vector>},
    {"type_is_matrix", 1, type_is<Kind::Matrix>},
    {"type_is_quaternion", 1, type_is<Kind::Quaternion>},
    {"type_is_transformation", 1, type_is<Kind::Transform>},
};

std::optional<Object> type_others(const EvalContext& here, std::string_view name) {
    if (const std::optional<ir::Type> type = builtins::named_type(name)) return *type;
    if (std::optional<Pattern> pattern = generic_named(name))
        return Object(here.session.make<Generic>(std::move(*pattern)));
    return std::nullopt;
}

/// Warp's host functions, submodules and opaque types. Kernels cannot use them, but factories may mention them.
bool is_host_only_name(std::string_view name) {
    constexpr std::string_view names[] = {"autograd",    "build",      "context",      "copy",        "examples",
                                          "fem",         "fixedarray", "from_numpy",   "full",        "geometry",
                                          "init",        "launch",     "launch_tiled", "load_module", "math",
                                          "ones",        "optim",      "grad",         "render",      "sparse",
                                          "synchronize", "tests",      "utils",        "handle",      "__version__"};
    const bool is_class = name[0] >= 'A' && name[0] <= 'Z' && name.size() > 2 && name[1] >= 'a';
    return is_class || llvm::is_contained(names, name) || name.starts_with("get_") || name.starts_with("is_") ||
           name.ends_with("_t");
}

std::optional<Object> warp_others(const EvalContext& here, std::string_view name) {
    if (name.empty()) return std::nullopt;
    if (std::optional<Object> type = type_others(here, name)) return type;
    if (const std::optional<builtins::Literal> value = builtins::named_constant(name))
        return python_number(value->constant);
    if (const builtins::Builtin* builtin = builtins::find(name))
        return Object(here.session.make<BuiltinFunction>(*builtin));
    if (name == "vec" || name == "mat") {
        return Object(
            here.session.make<LibraryFunction>(*find_entry(type_natives, name == "vec" ? "vector" : "matrix")));
    }
    if (name == "_src") return library_module(here.session, "warp");
    const std::string dotted = fmt::format("warp.{}", name);
    if (std::optional<Object> inner = library_module(here.session, dotted)) return inner;
    return is_host_only_name(name) ? std::optional<Object>(here.session.make<UnresolvedImport>(dotted)) : std::nullopt;
}

std::vector<std::string> other_names() {
    std::vector<std::string> names = builtins::names();
    names.insert(names.end(), {"array", "array1d", "array2d", "array3d", "array4d", "indexedarray", "fabricarray",
                               "indexedfabricarray", "types"});
    return names;
}

constexpr std::array deterministic_modes{"NOT_GUARANTEED", "RUN_TO_RUN", "GPU_TO_GPU"};
constexpr std::array filter_modes{"CLOSEST", "LINEAR"};
constexpr std::array address_modes{"WRAP", "CLAMP", "MIRROR", "BORDER"};

/// Finds a member of an enumeration whose values count from zero.
template <const auto& names>
std::optional<Object> find_enumerator(const EvalContext&, std::string_view name) {
    const auto* found = llvm::find(names, name);
    return found == names.end() ? std::nullopt : std::optional<Object>(Integer(found - names.begin()));
}

}  // namespace

std::span<const Library::Contents> warp_contents() {
    static constexpr Library::Contents contents[] = {
        {"warp", warp_natives, warp_others, other_names, false},
        {"warp.types", type_natives, type_others},
        {"warp.config"},
        {"warp.DeterministicMode", {}, find_enumerator<deterministic_modes>, nullptr, false},
        {"warp.TextureAddressMode", {}, find_enumerator<address_modes>, nullptr, false},
        {"warp.TextureFilterMode", {}, find_enumerator<filter_modes>, nullptr, false},
        {"warp.Volume", {}, find_enumerator<filter_modes>},
    };
    return contents;
}

}  // namespace weft::frontend
