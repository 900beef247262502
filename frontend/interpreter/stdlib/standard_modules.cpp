// As much of the standard library and NumPy as constants and annotations are made with.

#include <unistd.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

double real(const Call& call, size_t position = 0) {
    return to_real(call, call.required(position, position ? "y" : "x"));
}

Object in_domain(const Call& call, double result) {
    const auto is_finite = [&](const Object& argument) { return std::isfinite(to_real(call, argument)); };
    // At compile time, these functions are NumPy's too, which return infinity.
    if (call.session.program && std::isinf(result) && llvm::all_of(call.values, is_finite))
        raise_error(call.at, real(call) == 0 ? "ValueError" : "OverflowError", "the result is infinite");
    if (std::isnan(result) && !std::isnan(real(call)))
        raise_error(call.at, "ValueError", "the argument is outside the function's domain");
    return result;
}

template <double (*function)(double)>
Object of_one(const Call& call) {
    return in_domain(call, function(real(call)));
}

template <double (*function)(double, double)>
Object of_two(const Call& call) {
    return in_domain(call, function(real(call), real(call, 1)));
}

template <double (*function)(double)>
Object to_whole(const Call& call) {
    return call.required(0, "x").as<Integer>() ? call.values[0] : truncated(call, function(real(call)));
}

Object identity(const Call& call) { return call.required(0, "object"); }

/// `@cache` or `@lru_cache(maxsize=None)`.
Object cache_results(const Call& call) {
    static constexpr LibraryEntry decorator{"cache", 1, cache_results};
    if (call.positional().empty() || !call.values[0].as<HeapObject>())
        return call.session.make<LibraryFunction>(decorator);
    if (Function* function = call.values[0].as<Function>()) function->cached_results.emplace();
    return call.values[0];
}

Object dataclass(const Call& call) {
    static constexpr LibraryEntry decorator{"dataclass", 1, dataclass};
    if (call.positional().empty()) return call.session.make<LibraryFunction>(decorator);
    Class* decorated = call.values[0].as<Class>();
    if (!decorated) throw_type_error(call, call.values[0], "a class");
    decorated->kind = std::max(decorated->kind, Class::Kind::Fields);
    return *decorated;
}

/// Shared by math and numpy, under both their names where they differ.
constexpr LibraryEntry real_functions[] = {
    {"sqrt", 1, of_one<std::sqrt>},
    {"cbrt", 1, of_one<std::cbrt>},
    {"exp", 1, of_one<std::exp>},
    {"log2", 1, of_one<std::log2>},
    {"log10", 1, of_one<std::log10>},
    {"sin", 1, of_one<std::sin>},
    {"cos", 1, of_one<std::cos>},
    {"tan", 1, of_one<std::tan>},
    {"asin", 1, of_one<std::asin>},
    {"acos", 1, of_one<std::acos>},
    {"atan", 1, of_one<std::atan>},
    {"sinh", 1, of_one<std::sinh>},
    {"cosh", 1, of_one<std::cosh>},
    {"tanh", 1, of_one<std::tanh>},
    {"fabs", 1, of_one<std::fabs>},
    {"erf", 1, of_one<std::erf>},
    {"gamma", 1, of_one<std::tgamma>},
    {"atan2", 2, of_two<std::atan2>},
    {"hypot", 2, of_two<std::hypot>},
    {"pow", 2, of_two<std::pow>},
    {"fmod", 2, of_two<std::fmod>},
    {"copysign", 2, of_two<std::copysign>},
    {"log", 2,
     [](const Call& call) {
         return in_domain(call, std::log(real(call)) / (call.values.size() == 2 ? std::log(real(call, 1)) : 1));
     }},
    {"radians", 1, [](const Call& call) -> Object { return real(call) * (std::numbers::pi / 180); }},
    {"degrees", 1, [](const Call& call) -> Object { return real(call) * (180 / std::numbers::pi); }},
    {"isnan", 1, [](const Call& call) -> Object { return std::isnan(real(call)); }},
    {"isinf", 1, [](const Call& call) -> Object { return std::isinf(real(call)); }},
    {"isfinite", 1, [](const Call& call) -> Object { return std::isfinite(real(call)); }},
};

constexpr LibraryEntry math_natives[] = {
    {"floor", 1, to_whole<std::floor>},
    {"ceil", 1, to_whole<std::ceil>},
    {"trunc", 1, to_whole<std::trunc>},
    {"factorial", 1,
     [](const Call& call) {
         Object product = Integer(1);
         for (int64_t n = to_integer(call, call.required(0, "n")); n > 1; --n) {
             product = binary(call, Operator::Mul, product, Integer(n));
         }
         return product;
     }},
};

std::optional<Object> math_others(const EvalContext& here, std::string_view name) {
    if (const LibraryEntry* entry = find_entry(real_functions, name))
        return Object(here.session.make<LibraryFunction>(*entry));
    if (name == "pi") return std::numbers::pi;
    if (name == "tau") return 2 * std::numbers::pi;
    if (name == "e") return std::numbers::e;
    if (name == "inf") return HUGE_VAL;
    if (name == "nan") return std::nan("");
    return std::nullopt;
}

/// What `np.finfo` and `np.iinfo` give.
class TypeLimits final : public HeapObject {
public:
    explicit TypeLimits(ir::Scalar of) : type_(of) {}

    std::string describe() const override { return fmt::format("the limits of {}", ir::source_name(type_)); }
    std::optional<Object> attribute(const EvalContext&, std::string_view name) override {
        const ir::Constant highest = ir::Constant::highest(type_);
        if (!ir::is_float(type_) && name == "max") return python_number(highest);
        if (!ir::is_float(type_))
            return name == "min" ? std::optional(python_number(ir::Constant::lowest(type_))) : std::nullopt;
        const auto of_bits = [&](uint64_t bits) { return ir::Constant{type_, bits}.as_float(); };
        if (name == "max" || name == "min") return (name == "max" ? 1 : -1) * of_bits(highest.bits - 1);
        if (name == "eps") return of_bits(ir::Constant::of_int(type_, 1).bits + 1) - 1;
        if (name == "tiny") return of_bits(highest.bits & -highest.bits);
        return std::nullopt;
    }

private:
    ir::Scalar type_;
};

Object type_limits(const Call& call) {
    const Object& named = call.required(0, "dtype");
    std::optional<ir::Type> type = as_type(named);
    if (is_library_function(named, "float") || is_library_function(named, "int"))
        type = is_library_function(named, "int") ? ir::Scalar::I64 : ir::Scalar::F64;
    if (!type || !type->is(ir::Type::Kind::Scalar)) throw_type_error(call, named, "a scalar type");
    return call.session.make<TypeLimits>(type->scalar());
}

/// A NumPy array that can only be taken apart, as in `wp.mat33(np.eye(3))`.
class NumberArray final : public HeapObject {
public:
    explicit NumberArray(Objects of) : rows_(std::move(of)) {}

    std::string describe() const override { return "a NumPy array"; }
    std::optional<Objects> items(const EvalContext&) override { return rows_; }
    Object subscript(const EvalContext& here, const Object& index) override {
        if (!index.as<Sequence>()) return rows_[position(here, index, rows_.size())];
        Object inner = *this;
        for (const Object& each : frontend::items(here, index)) inner = frontend::subscript(here, inner, each);
        return inner;
    }

private:
    Objects rows_;
};

bool has_floats(const EvalContext& here, const Object& nested) {
    const InterpreterContext::RecursionGuard step(here);
    if (const std::optional<Object> number = as_number(nested)) return number->as<double>() != nullptr;
    return llvm::any_of(items(here, nested), [&](const Object& each) { return has_floats(here, each); });
}

Object number_array(const EvalContext& here, const Object& nested, const Object& dtype) {
    const InterpreterContext::RecursionGuard step(here);
    if (as_number(nested)) return as_number(frontend::call(dtype, {here, {nested}})).value_or(Object());
    Objects rows = items(here, nested);
    for (Object& row : rows) row = number_array(here, row, dtype);
    return here.session.make<NumberArray>(std::move(rows));
}

Object numpy_array(const Call& call, const Object& nested) {
    const Object* dtype = call.find(1, "dtype");
    if (dtype && !as_type(*dtype)) throw_type_error(call, *dtype, "a type");
    const std::string_view natural = has_floats(call, nested) ? "float" : "int";
    return number_array(call, nested, dtype ? *dtype : *python_builtins(call.session).lookup(call, natural));
}

Object numpy_array(const Call& call) { return numpy_array(call, call.required(0, "object")); }

Object identity_matrix(const Call& call) {
    const int64_t size = to_integer(call, call.required(0, "n"));
    Objects rows;
    for (int64_t n = 0; n < size; ++n) {
        call.session.consume_steps(call.at, size);
        Objects row(size, 0.0);
        row[n] = 1.0;
        rows.push_back(new_tuple(call, std::move(row)));
    }
    return numpy_array(call, new_tuple(call, std::move(rows)));
}

constexpr LibraryEntry numpy_natives[] = {
    {"array", 2, numpy_array},        {"asarray", 2, numpy_array},    {"eye", 2, identity_matrix},
    {"identity", 2, identity_matrix}, {"finfo", 1, type_limits},      {"iinfo", 1, type_limits},
    {"floor", 1, of_one<std::floor>}, {"ceil", 1, of_one<std::ceil>},
};

std::optional<Object> numpy_others(const EvalContext& here, std::string_view name) {
    if (const std::optional<ir::Scalar> type = ir::scalar_from_source_name(name)) return ir::Type(*type);
    if (name.starts_with("arc")) return math_others(here, "a" + std::string(name.substr(3)));
    return math_others(here, name == "deg2rad" ? "radians" : name == "rad2deg" ? "degrees" : name);
}

constexpr LibraryEntry auto_value{"auto"};
constexpr LibraryEntry enum_natives[] = {
    {"Enum"},
    {"IntEnum"},
    {"Flag"},
    {"IntFlag"},
    {"unique", 1, identity},
    {"auto", 0, [](const Call& call) -> Object { return call.session.make<LibraryFunction>(auto_value); }},
};

constexpr LibraryEntry typing_natives[] = {
    {"NamedTuple"},
    {"Tuple", 0, nullptr, tuple_type},
    {"Literal", 0, nullptr, [](const EvalContext&, const Object& index) { return index; }},
    {"TypeVar", LibraryEntry::any_number,
     [](const Call& call) -> Object { return call.session.make<Generic>(Pattern{}); }},
    {"cast", 2, [](const Call& call) { return call.required(1, "val"); }},
    {"final", 1, identity},
    {"override", 1, identity},
};

std::optional<Object> typing_others(const EvalContext& here, std::string_view name) {
    if (name == "TYPE_CHECKING") return false;
    if (name == "abc") return library_module(here.session, "typing");
    if (name != "Any" && name != "Callable") return std::nullopt;
    return Object(here.session.make<Generic>(*generic_named(name)));
}

constexpr LibraryEntry dataclasses_natives[] = {
    {"dataclass", LibraryEntry::any_number, dataclass},
    {"field", LibraryEntry::any_number,
     [](const Call& call) -> Object {
         if (const Object* factory = call.find(LibraryEntry::any_number, "default_factory");
             factory && call.session.program)
             return call.session.make<DefaultFactory>(*factory);
         const Object* fallback = call.find(LibraryEntry::any_number, "default");
         return fallback ? *fallback : call.session.make<UnresolvedImport>("dataclasses.field", true);
     }},
};

constexpr LibraryEntry ctypes_natives[] = {
    {"sizeof", 1, [](const Call& call) -> Object { return Integer(to_type(call, call.required(0, "type")).size()); }},
};

constexpr LibraryEntry os_natives[] = {
    {"getenv", 2,
     [](const Call& call) {
         return frontend::call(attribute(call, attribute(call, *library_module(call.session, "os"), "environ"), "get"),
                               call);
     }},
};

std::optional<Object> os_others(const EvalContext& here, std::string_view name) {
    if (name != "environ") return std::nullopt;
    // The process had these variables before any statement ran, so adding them is not logged.
    const InterpreterContext::RewindScope unlogged(here.session, {});
    auto& variables = here.session.make<Dictionary>();
    for (char** entry = environ; *entry; ++entry) {
        const auto [key, value] = llvm::StringRef(*entry).split('=');
        variables.set(here, here.session.string(here.at, key), here.session.string(here.at, value));
    }
    return Object(variables);
}

constexpr LibraryEntry functools_natives[] = {
    {"cache", 1, cache_results},
    {"lru_cache", LibraryEntry::any_number, cache_results},
};

}  // namespace

std::span<const Library::Contents> standard_contents() {
    static constexpr Library::Contents contents[] = {
        {"math", math_natives, math_others},
        {"numpy", numpy_natives, numpy_others},
        {"enum", enum_natives},
        {"ctypes", ctypes_natives},
        {"typing", typing_natives, typing_others},
        {"collections", {}, typing_others},
        {"dataclasses", dataclasses_natives},
        {"functools", functools_natives},
        {"os", os_natives, os_others},
    };
    return contents;
}

}  // namespace weft::frontend
