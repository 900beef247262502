// Python's builtin functions.

#include <array>
#include <charconv>
#include <cmath>
#include <list>
#include <ranges>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/formatting.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/iterators.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

using enum Sequence::Kind;

const Object& first(const Call& call) { return call.required(0, "x"); }
Objects first_items(const Call& call) { return call.values.empty() ? Objects() : items(call, first(call)); }

void only_positional(const Call& call) {
    if (!call.keywords.empty()) fail(call.at, "Weft cannot evaluate this call with '{}'", call.keywords[0]);
}

/// Calls the special method `name` of the first argument, if it has one and a program is running.
std::optional<Object> call_method(const Call& call, std::string_view name) {
    const bool may_have_method = call.session.program && first(call).as<HeapObject>();
    const std::optional<Object> method = may_have_method ? find_attribute(call, first(call), name) : std::nullopt;
    return method.transform([&](const Object& found) { return frontend::call(found, {{call.session, call.at}}); });
}

Object to_int(const Call& call) {
    if (call.values.empty()) return Integer(0);
    if (const auto* text = first(call).as<std::string_view>()) {
        llvm::StringRef digits = llvm::StringRef(*text).trim();
        digits.consume_front("+");
        int64_t value = 0;
        const int64_t base = call.find(1, "base") ? to_integer(call, call.values[1]) : 10;
        if (base == 16) digits.consume_front_insensitive("0x");
        if (base < 2 || base > 36 || digits.getAsInteger(base, value))
            raise_error(call.at, "ValueError", "invalid integer '{}'", *text);
        return Integer(value);
    }
    if (const std::optional<Object> result = call_method(call, "__int__")) return *result;
    const std::optional<Object> number = as_number(first(call));
    if (!number) throw_type_error(call, first(call), "a number");
    return number->as<double>() ? truncated(call, *number->as<double>()) : unary(call, Operator::Pos, *number);
}

Object to_float(const Call& call) {
    if (call.values.empty()) return 0.0;
    const auto* text = first(call).as<std::string_view>();
    if (!text) return to_real(call, call_method(call, "__float__").value_or(first(call)));
    llvm::StringRef digits = llvm::StringRef(*text).trim();
    const double sign = digits.consume_front("-") ? -1 : (digits.consume_front("+"), 1);
    double value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) raise_error(call.at, "ValueError", "invalid float '{}'", *text);
    return sign * value;
}

Object length(const Call& call) {
    const RunTimeValue* variable = first(call).as<RunTimeValue>();
    if (variable && fixed_length(variable->type)) return Integer(*fixed_length(variable->type));
    if (variable && variable->type.is(ir::Type::Kind::Tile)) return Integer(variable->type.shape()[0]);
    if (const auto* text = first(call).as<std::string_view>(); text && call.session.program)
        return Integer(count_code_points(*text));
    HeapObject* entity = first(call).as<HeapObject>();
    const std::optional<int64_t> known = entity ? entity->get_length(call) : std::nullopt;
    return Integer(known ? *known : std::ssize(items(call, first(call))));
}

Object range(const Call& call) {
    only_positional(call);
    std::array<int64_t, 3> bounds{0, to_integer(call, first(call)), 1};
    for (size_t n = 0; call.values.size() > 1 && n < call.values.size(); ++n)
        bounds[n] = to_integer(call, call.values[n]);
    if (bounds[2] == 0) fail(call.at, "the step of a range is zero");
    if (!call.session.is_compiling()) return call.session.make<RangeObject>(bounds[0], bounds[1], bounds[2]);
    const uint64_t count = range_length(bounds[0], bounds[1], bounds[2]);
    call.session.consume_steps(call.at, count);
    Objects values;
    for (uint64_t n = 0; n < count; ++n) values.emplace_back(Integer(static_cast<int64_t>(bounds[0] + n * bounds[2])));
    return new_tuple(call, std::move(values));
}

const Object* find_keyword(const Call& call, std::string_view keyword) {
    const Object* found = call.find(LibraryEntry::any_number, keyword);
    return found && !found->is_none() ? found : nullptr;
}

/// Applies the call's `key` argument, if it has one, to each of `values`.
Objects get_sort_keys(const Call& call, Objects values) {
    for (const std::string_view keyword : call.keywords) {
        if (keyword != "key" && keyword != "reverse" && keyword != "default")
            fail(call.at, "Weft cannot evaluate this call with '{}'", keyword);
    }
    if (const Object* key = find_keyword(call, "key")) {
        // At compile time, the analysis of side effects would not see these calls.
        if (!call.session.program) only_positional(call);
        for (Object& value : values) value = frontend::call(*key, {{call.session, call.at}, {value}});
    }
    return values;
}

template <Operator better>
Object extreme(const Call& call) {
    const Objects values = call.positional().size() == 1 ? first_items(call) : call.positional().vec();
    if (const Object* fallback = call.find(LibraryEntry::any_number, "default"); fallback && values.empty())
        return *fallback;
    if (values.empty()) raise_error(call.at, "ValueError", "there is nothing to choose from");
    const Objects keys = get_sort_keys(call, values);
    size_t best = 0;
    for (size_t index = 1; index < keys.size(); ++index)
        best = compare(call, better, keys[index], keys[best]) ? index : best;
    return values[best];
}

Object round_number(const Call& call) {
    const std::optional<Object> number = as_number(first(call));
    const Object* digits = call.find(1, "ndigits");
    if (!digits || digits->is_none())
        return number && number->as<Integer>() ? *number : truncated(call, std::nearbyint(to_real(call, first(call))));
    constexpr int64_t max_digits = 400;
    const int64_t count = std::clamp(to_integer(call, *digits), -max_digits, max_digits);
    const double value = to_real(call, first(call)), unit = std::pow(10.0, -count);
    if (count < 0)
        return number->as<double>() ? std::nearbyint(value / unit) * unit
                                    : truncated(call, std::nearbyint(value / unit) * unit);
    if (!number->as<double>()) return *number;
    // Decimal formatting rounds correctly, which scaling by a power of ten would not.
    const Object rounded =
        to_float({{call.session, call.at}, {call.session.string(call.at, fmt::format("{:.{}f}", value, count))}});
    const std::optional<Object> type =
        call.session.program ? find_attribute(call, first(call), "__class__") : std::nullopt;
    return type ? frontend::call(*type, {{call.session, call.at}, {rounded}}) : rounded;
}

/// Stops at the first item whose truth is `decisive`.
template <bool decisive>
Object find_truth(const Call& call) {
    bool is_found = false;
    iterate(call, first(call), [&](const Object& item) { return !(is_found = truth(call, item) == decisive); });
    return is_found == decisive;
}

Object absolute(const Call& call) {
    if (const std::optional<Object> result = call_method(call, "__abs__")) return *result;
    if (first(call).as<double>()) return std::fabs(*first(call).as<double>());
    return unary(call, compare(call, Operator::Lt, first(call), Integer(0)) ? Operator::Neg : Operator::Pos,
                 first(call));
}

Object sum(const Call& call) {
    Object total = call.find(1, "start") ? *call.find(1, "start") : Integer(0);
    iterate(call, first(call), [&](const Object& item) {
        const Heap::Scope temporaries(call.session.heap);
        check_interrupt(call);
        return total = binary(call, Operator::Add, total, item), true;
    });
    return total;
}

/// A generator's items must not be computed before they are needed, so the host has a lazy version of `name`.
std::optional<Object> call_lazy_version(const Call& call, std::string_view name) {
    if (llvm::none_of(call.values, [](const Object& value) { return value.as<Generator>(); })) return std::nullopt;
    return frontend::call(*call.session.program->find_member(call, "builtins", name), call);
}

Object zip(const Call& call) {
    if (const std::optional<Object> lazy = call_lazy_version(call, "_zip_lazily")) return *lazy;
    std::vector<Objects> columns;
    size_t rows = call.positional().empty() ? 0 : SIZE_MAX;
    for (const Object& column : call.positional())
        rows = std::min(rows, columns.emplace_back(items(call, column)).size());
    Objects zipped;
    for (size_t n = 0; n < rows; ++n) {
        Objects row;
        for (const Objects& column : columns) row.push_back(column[n]);
        zipped.push_back(new_tuple(call, std::move(row)));
    }
    return new_tuple(call, std::move(zipped));
}

Object enumerate(const Call& call) {
    if (const std::optional<Object> lazy = call_lazy_version(call, "_enumerate_lazily")) return *lazy;
    Objects values = first_items(call);
    Object number = call.find(1, "start") ? *call.find(1, "start") : Integer(0);
    for (Object& value : values) {
        value = new_tuple(call, {number, value});
        number = binary(call, Operator::Add, number, Integer(1));
    }
    return new_tuple(call, std::move(values));
}

Object sorted(const Call& call) {
    const Objects values = first_items(call), keys = get_sort_keys(call, values);
    const Object* reverse = find_keyword(call, "reverse");
    const Operator before = reverse && truth(call, *reverse) ? Operator::Gt : Operator::Lt;
    // Unlike `std::stable_sort`, `std::list::sort` stays in bounds if the order is inconsistent, as NaNs make it.
    std::list<size_t> indices(std::from_range, std::views::iota(size_t{0}, values.size()));
    indices.sort([&](size_t a, size_t b) { return compare(call, before, keys[a], keys[b]); });
    Objects ordered;
    for (const size_t index : indices) ordered.push_back(values[index]);
    return new_sequence(call, List, std::move(ordered));
}

Object dictionary(const Call& call) {
    auto& made = call.session.make<Dictionary>();
    for (size_t n = 0; n < call.values.size(); ++n) {
        if (call.keyword_of(n).empty()) {
            made.update(call, call.values[n]);
        } else {
            made.set(call, call.keyword_of(n), call.values[n]);
        }
    }
    return made;
}

Object type_of(const Call& call) {
    const Object& value = first(call);
    if (const TypedConstant* typed = value.as<TypedConstant>()) return typed->type;
    if (const StructConstant* record = value.as<StructConstant>()) return record->type;
    if (const RunTimeValue* variable = value.as<RunTimeValue>()) return variable->type;
    if (const Instance* instance = value.as<Instance>()) return instance->type;
    if (const auto type = call.session.program ? find_attribute(call, value, "__class__") : std::nullopt) return *type;
    if (get_builtin_type_name(value).empty()) throw_type_error(call, value, "a value");
    return *python_builtins(call.session).lookup(call, get_builtin_type_name(value));
}

Object is_subclass(const Call& call) {
    const Object& expected = call.required(1, "class");
    const Objects bases = expected.as<Sequence>() ? items(call, expected) : Objects{expected};
    const Class* derived = first(call).as<Class>();
    return llvm::any_of(bases, [&](const Object& base) {
        if (!base.as<Class>() && !as_type(base)) throw_type_error(call, base, "a class");
        return equal(call, first(call), base) ||
               (derived && base.as<Class>() && derived->derives_from(*base.as<Class>()));
    });
}

std::optional<Object> named_attribute(const Call& call) {
    require_known(call, first(call));
    std::optional<Object> found = find_attribute(call, first(call), to_text(call, call.required(1, "name")));
    if (found && call.session.program && found->as<UnresolvedImport>()) return std::nullopt;
    if (found) require_known(call, *found);
    return found;
}

template <Descriptor::Kind kind>
Object descriptor(const Call& call) {
    return call.session.make<Descriptor>(kind, first(call));
}

template <Sequence::Kind kind>
Object sequence(const Call& call) {
    return new_sequence(call, kind, first_items(call));
}

constexpr LibraryEntry builtin_natives[] = {
    {"..."},
    {"object"},
    {"NotImplemented"},
    {"int", 2, to_int},
    {"float", 1, to_float},
    {"bool", 1, [](const Call& call) -> Object { return !call.values.empty() && truth(call, first(call)); }},
    {"str", 1,
     [](const Call& call) {
         return call.session.string(call.at, call.values.empty() ? "" : to_string(call, first(call)));
     }},
    {"tuple", 1, sequence<Tuple>, tuple_type},
    {"list", 1, sequence<List>},
    {"set", 1, sequence<Set>},
    {"frozenset", 1, sequence<Set>},
    {"dict", LibraryEntry::any_number, dictionary},
    {"type", 1, type_of},
    {"len", 1, length},
    {"range", 3, range},
    {"min", LibraryEntry::any_number, extreme<Operator::Lt>},
    {"max", LibraryEntry::any_number, extreme<Operator::Gt>},
    {"abs", 1, absolute},
    {"sum", 2, sum},
    {"round", 2, round_number},
    {"pow", 2, [](const Call& call) { return binary(call, Operator::Pow, first(call), call.required(1, "exp")); }},
    {"zip", LibraryEntry::any_number, zip},
    {"enumerate", 2, enumerate},
    {"sorted", 3, sorted},
    {"repr", 1,
     [](const Call& call) { return call.session.string(call.at, to_string(call, first(call), TextStyle::Repr)); }},
    {"format", 2,
     [](const Call& call) {
         return call.session.string(
             call.at, format_value(call, first(call), call.values.size() > 1 ? to_text(call, call.values[1]) : ""));
     }},
    {"slice", 3,
     [](const Call& call) -> Object {
         std::array<Object, 3> bounds{Object(), first(call)};
         if (call.values.size() > 1) llvm::copy(call.values, bounds.begin());
         return call.session.make<SliceObject>(bounds);
     }},
    {"reversed", 1,
     [](const Call& call) {
         const Objects values = first_items(call);
         return new_tuple(call, Objects(values.rbegin(), values.rend()));
     }},
    {"any", 1, find_truth<true>},
    {"all", 1, find_truth<false>},
    {"isinstance", 2,
     [](const Call& call) -> Object { return is_instance(call, first(call), call.required(1, "class")); }},
    {"issubclass", 2, is_subclass},
    {"hasattr", 2, [](const Call& call) -> Object { return named_attribute(call).has_value(); }},
    {"getattr", 3,
     [](const Call& call) {
         if (call.values.size() == 3) return named_attribute(call).value_or(call.values[2]);
         return attribute(call, first(call), to_text(call, call.required(1, "name")));
     }},
    {"setattr", 3,
     [](const Call& call) {
         set_attribute(call, first(call), to_text(call, call.required(1, "name")), call.required(2, "value"));
         return Object();
     }},
    {"super", 0, make_super},
    {"globals", 0,
     [](const Call& call) -> Object {
         SourceModule* module = call.caller ? call.caller->module() : nullptr;
         if (!module) fail(call.at, "'globals' cannot be called here");
         return module->get_globals(call);
     }},
    {"print", LibraryEntry::any_number, [](const Call&) { return Object(); }},
    {"staticmethod", 1, descriptor<Descriptor::Kind::Static>},
    {"classmethod", 1, descriptor<Descriptor::Kind::OfClass>},
    {"property", 1, descriptor<Descriptor::Kind::Property>},
};

/// The builtins that exist in Python, but that the evaluator does not run.
std::optional<Object> builtin_others(const EvalContext& here, std::string_view name) {
    constexpr std::string_view names[] = {"__file__", "bytes", "callable", "chr",  "complex", "divmod",
                                          "eval",     "exec",  "filter",   "hash", "id",      "vars",
                                          "iter",     "map",   "next",     "open", "ord",     "Exception"};
    constexpr std::string_view host_names[] = {"ascii", "breakpoint", "bytearray",  "compile", "delattr",
                                               "input", "locals",     "memoryview", "oct"};
    if (!llvm::is_contained(names, name) && !(here.session.program && llvm::is_contained(host_names, name)))
        return std::nullopt;
    return Object(here.session.make<UnresolvedImport>(fmt::format("builtins.{}", name), true));
}

}  // namespace

std::string_view get_builtin_type_name(const Object& value) {
    if (const Sequence* sequence = value.as<Sequence>()) {
        return sequence->kind == Tuple ? "tuple" : sequence->kind == List ? "list" : "set";
    }
    if (value.as<Dictionary>()) return "dict";
    if (value.as<RangeObject>()) return "range";
    if (value.as<SliceObject>()) return "slice";
    if (value.as<std::string_view>()) return "str";
    return value.as<bool>() ? "bool" : value.as<Integer>() ? "int" : value.as<double>() ? "float" : "";
}

bool is_instance(const EvalContext& here, const Object& value, const Object& type) {
    const InterpreterContext::RecursionGuard step(here);
    if (const Sequence* several = type.as<Sequence>()) {
        return llvm::any_of(several->values, [&](const Object& each) { return is_instance(here, value, each); });
    }
    if (!value.as<RunTimeValue>()) require_known(here, value);
    if (is_library_function(type, "object")) return true;
    const Instance* instance = value.as<Instance>();
    if (const Class* expected = type.as<Class>(); expected && !expected->numeric_base)
        return instance && instance->type.derives_from(*expected);
    if (is_library_function(type, "int") && (value.as<bool>() || (instance && instance->number))) return true;
    const HeapObject* entity = value.as<HeapObject>();
    // `np.float64` is a `float`.
    if (is_library_function(type, "float") && entity && !value.as<TypedConstant>() &&
        entity->get_value_type() == ir::Scalar::F64)
        return true;
    if (const LibraryFunction* native = type.as<LibraryFunction>(); native && native->entry.call) {
        return native->entry.name == get_builtin_type_name(value);
    }
    if (const Generic* generic = type.as<Generic>(); generic && here.session.program)
        return entity && entity->get_value_type() && generic->pattern.accepts(*entity->get_value_type());
    if (const auto check = here.session.program ? find_attribute(here, type, "__instancecheck__") : std::nullopt)
        return truth(here, call(*check, {here, {value}}));
    if (!as_type(type)) throw_type_error(here, type, "a class");
    const bool has_type = value.as<TypedConstant>() || value.as<StructConstant>() || value.as<RunTimeValue>();
    return has_type && equal(here, type_of({here, {value}}), type);
}

const Library::Contents& builtin_contents() {
    static constexpr Library::Contents contents{"builtins", builtin_natives, builtin_others, nullptr, false};
    return contents;
}

}  // namespace weft::frontend
