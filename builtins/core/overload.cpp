#include "builtins/core/overload.h"

#include <fmt/core.h>

#include "ir/diagnostics/diagnostic.h"

namespace weft::builtins {

namespace {

using Kind = Pattern::Kind;
using ir::Scalar;
using ir::Type;

Scalar default_type(const Literal& literal) { return ir::is_float(literal.constant.type) ? Scalar::F32 : Scalar::I32; }

std::string_view noun(const Pattern& pattern) {
    switch (pattern.kind) {
        case Kind::Scalar: return "a number";
        case Kind::Number: return "a number or a bool";
        case Kind::Float: return "a floating-point number";
        case Kind::Int:
        case Kind::Index: return "an integer";
        case Kind::Vector: return "a vector";
        case Kind::Matrix: return "a matrix";
        case Kind::Quaternion: return "a quaternion";
        case Kind::Transform: return "a transform";
        case Kind::Array: return "an array";
        case Kind::Tile: return "a tile";
        case Kind::Tuple: return "a tuple";
        case Kind::Type: return "a type";
        case Kind::Constant: return "a positive constant";
        case Kind::Text: return "a string";
        case Kind::Function: return "a function";
        case Kind::Exact: return pattern.type.name();
        default: return "a value";
    }
}

/// Why an overload does not accept a call.
struct Failure {
    /// How near it came. Nearer overloads are listed first.
    enum class Stage : uint8_t { Components, Shape, Kind, Arity };

    Stage stage = Stage::Arity;
    std::string reason;
    std::string conversion;
};

/// Tries one overload. It records why that fails only if asked to, since most attempts fail and few calls do.
class Matcher {
public:
    Matcher(ir::Builder& b, llvm::ArrayRef<Argument> arguments, Match& match, Failure* failure)
        : b_(b), arguments_(arguments), parameters_(match.signature->parameters), match_(match), failure_(failure) {}

    bool run(bool literals_adapt) {
        if (!assign_parameters()) return false;
        bool matches = true;
        // Typed arguments bind the variables, then real literals, then whole ones: `2 * 0.5` is a float.
        for (const int round : {0, 1, 2}) {
            for (position_ = 0; position_ < arguments_.size(); ++position_) {
                const Pattern& pattern = parameters_[match_.parameter_of[position_]].pattern;
                const auto* literal = std::get_if<Literal>(&arguments_[position_].value);
                if (round != (!literal ? 0 : default_type(*literal) == Scalar::F32 ? 1 : 2)) continue;
                matches &= (literal && literals_adapt && adapts(pattern, *literal)) || match_argument(pattern);
                // To explain a failure, go on: a later argument may be further off.
                if (!matches && !failure_) return false;
            }
        }
        return matches;
    }

private:
    bool assign_parameters() {
        llvm::SmallVector<std::string_view, 8> keywords;
        for (const Argument& argument : arguments_) keywords.push_back(argument.keyword);
        auto indices = bind_arguments(match_.signature->formals, keywords);
        if (!indices && failure_) failure_->reason = indices.error().describe();
        if (!indices) return false;
        match_.parameter_of = std::move(*indices);
        for (const size_t index : match_.parameter_of)
            match_.bindings.extent('K') += parameters_[index].mode == Parameter::Mode::Variadic;
        return true;
    }

    bool adapts(const Pattern& pattern, const Literal& literal) {
        if (pattern.kind == Kind::Exact) return adapt(b_, literal, pattern.type).has_value();
        if (!pattern.is_variable()) return false;
        std::optional<Type>& bound = match_.bindings.type(pattern);
        if (!bound && pattern.kind == Kind::Float) bound = Scalar::F32;
        return bound && adapt(b_, literal, *bound);
    }

    bool match_argument(const Pattern& pattern) {
        const Argument& argument = arguments_[position_];
        const auto& value = argument.value;
        switch (pattern.kind) {
            case Kind::Text: return std::holds_alternative<std::string>(value) || wrong_kind(pattern);
            case Kind::Function: return std::holds_alternative<Callable>(value) || wrong_kind(pattern);
            case Kind::Type: {
                const auto* type = std::get_if<Type>(&value);
                return type ? match_type(pattern.items[0], *type) : wrong_kind(pattern);
            }
            case Kind::Constant: {
                const int64_t number = constant_integer(b_, argument).value_or(0);
                return number > 0 && number <= INT32_MAX ? match_extent(pattern.extents[0], number)
                                                         : wrong_kind(pattern);
            }
            default:
                if (const auto* term = std::get_if<ir::TypedValue>(&value)) return match_type(pattern, term->type);
                if (const auto* literal = std::get_if<Literal>(&value)) {
                    return match_type(pattern, default_type(*literal));
                }
                return (pattern.kind == Kind::Value && std::holds_alternative<std::string>(value)) ||
                       wrong_kind(pattern);
        }
    }

    bool match_type(const Pattern& pattern, const Type& type) {
        if (pattern.kind == Kind::Exact) return type == pattern.type || wrong_type(pattern.type, type, position_);
        if (pattern.kind < Kind::Exact) {
            if (type.is(Type::Kind::Void) || !pattern.accepts(type)) return wrong_class(pattern, type);
            if (!pattern.is_variable()) return true;
            std::optional<Type>& bound = match_.bindings.type(pattern);
            size_t& binder = binders_[static_cast<size_t>(pattern.kind)];
            if (!bound) std::tie(bound, binder) = std::pair(type, position_);
            return type == *bound || wrong_type(*bound, type, binder);
        }
        if (pattern.get_type_kind() != type.kind()) return wrong_kind(pattern);
        for (const auto [axis, extent] : llvm::enumerate(pattern.extents)) {
            if (!match_extent(extent, type.shape()[axis])) return false;
        }
        if (pattern.is_numeric()) return match_inner(pattern.items[0], type.scalar());
        if (pattern.items.empty() || pattern.kind == Kind::Tuple) return true;
        const Type& element = type.element();
        return match_inner(pattern.items[0], element.is(Type::Kind::Array) ? element.element() : element);
    }

    bool match_inner(const Pattern& pattern, const Type& type) {
        is_inner_ = true;
        const bool matches = match_type(pattern, type);
        is_inner_ = false;
        return matches;
    }

    bool match_extent(int expected, int extent) {
        if (expected < 0) {
            int& bound = match_.bindings.extent(static_cast<char>(-expected));
            if (!bound) bound = extent;
            expected = bound;
        }
        return extent == expected ||
               (failure_ && fail(Failure::Stage::Shape, fmt::format("an extent of {}", expected)));
    }

    bool wrong_kind(const Pattern& pattern) { return failure_ && fail(Failure::Stage::Kind, noun(pattern)); }

    bool wrong_class(const Pattern& pattern, const Type& type) {
        if (!type.is(Type::Kind::Scalar)) return wrong_kind(pattern);
        if (!failure_) return false;
        const bool expects_integer = pattern.kind == Kind::Int || pattern.kind == Kind::Index;
        suggest(position_, expects_integer ? Scalar::I32 : Scalar::F32);
        return fail(Failure::Stage::Components, noun(pattern), &type);
    }

    /// `binder` is the argument that `expected` comes from.
    bool wrong_type(const Type& expected, const Type& type, size_t binder) {
        if (!failure_) return false;
        const bool converts =
            expected.is_numeric() && type.is_numeric() && type.with_scalar(expected.scalar()) == expected;
        if (converts) {
            // Of the two, suggest the conversion that loses less.
            if (binder != position_ && type.scalar() > expected.scalar()) suggest(binder, type.scalar());
            suggest(position_, expected.scalar());
        }
        return fail(converts ? Failure::Stage::Components : Failure::Stage::Kind, expected.name(), &type);
    }

    void suggest(size_t position, Scalar scalar) {
        const auto* term = std::get_if<ir::TypedValue>(&arguments_[position].value);
        if (!term || !term->type.is_numeric() || !failure_->conversion.empty()) return;
        failure_->conversion = conversion(arguments_[position], term->type.with_scalar(scalar));
    }

    bool fail(Failure::Stage stage, std::string_view expected, const Type* found = nullptr) {
        if (!failure_->reason.empty() && stage <= failure_->stage) return false;
        const Argument& argument = arguments_[position_];
        const bool holds = is_inner_ && found;
        failure_->stage = stage;
        failure_->reason = fmt::format("needs {}, but {} {} {}", expected,
                                       mention(argument, fmt::format("argument {}", position_ + 1)),
                                       holds ? "holds" : "is", holds ? found->name() : type_name(argument));
        return false;
    }

    ir::Builder& b_;
    llvm::ArrayRef<Argument> arguments_;
    const std::vector<Parameter>& parameters_;
    Match& match_;
    Failure* failure_;
    size_t position_ = 0;
    std::array<size_t, 4> binders_{};
    bool is_inner_ = false;
};

ir::Diagnostic explain(ir::Builder& b, const Builtin& builtin, llvm::ArrayRef<Argument> arguments) {
    std::string types;
    for (const Argument& argument : arguments) {
        types += fmt::format("{}{}{}{}", types.empty() ? "" : ", ", argument.keyword,
                             argument.keyword.empty() ? "" : "=", type_name(argument));
    }
    ir::Diagnostic error{.location = b.location,
                         .message = fmt::format("no overload of '{}' accepts ({})",
                                                builtin.symbol.empty() ? builtin.name : builtin.symbol, types)};
    std::vector<Failure> failures;
    for (const Signature& signature : signatures(builtin)) {
        Match match{.signature = &signature};
        Failure failure;
        Matcher(b, arguments, match, &failure).run(true);
        failure.reason = fmt::format("{}{} {}", builtin.name, signature.head, failure.reason);
        failures.insert(llvm::find_if(failures, [&](const Failure& f) { return f.stage > failure.stage; }), failure);
    }
    // Beside a near miss, a long list of overloads for other kinds of arguments would only bury it.
    const size_t near = llvm::count_if(failures, [](const Failure& f) { return f.stage < Failure::Stage::Kind; });
    const size_t shown = near > 0 && failures.size() - near > 3 ? near : failures.size();
    for (size_t n = 0; n < shown; ++n) error.note(failures[n].reason);
    if (shown < failures.size()) {
        error.note(fmt::format("the other {} overloads accept other kinds of arguments", failures.size() - shown));
    }
    if (failures[0].stage == Failure::Stage::Components && !failures[0].conversion.empty()) {
        error.help("convert it first: " + failures[0].conversion);
    }
    return error;
}

std::string_view short_source(const Argument& argument) {
    const std::string_view text = argument.location ? argument.location.text() : "";
    return text.size() <= 40 && text.find_first_of("\r\n") == std::string_view::npos ? text : "";
}

}  // namespace

Match resolve(ir::Builder& b, const Builtin& builtin, llvm::ArrayRef<Argument> arguments) {
    const std::vector<Signature>& all = signatures(builtin);
    for (const bool literals_adapt : {false, true}) {
        for (size_t n = 0; n < all.size(); ++n) {
            Match match{.overload = n, .signature = &all[n]};
            if (Matcher(b, arguments, match, nullptr).run(literals_adapt)) return match;
        }
    }
    throw ir::CompileError(explain(b, builtin, arguments));
}

std::optional<ir::Type> get_literal_type(Match& match, size_t position) {
    const Pattern& pattern = match.signature->parameters[match.parameter_of[position]].pattern;
    if (!pattern.is_variable() && pattern.kind != Kind::Exact) return std::nullopt;
    return instantiate(pattern, match.bindings, {});
}

std::optional<int64_t> constant_integer(const ir::Builder& b, const Argument& argument) {
    std::optional<ir::Constant> constant;
    if (const auto* literal = std::get_if<Literal>(&argument.value)) constant = literal->constant;
    if (const auto* term = std::get_if<ir::TypedValue>(&argument.value); term && term->type.is(Type::Kind::Scalar)) {
        constant = b.function().constant(term->value());
    }
    return constant && ir::is_integer(constant->type) ? std::optional(constant->as_int()) : std::nullopt;
}

std::string type_name(const Argument& argument) {
    if (const auto* term = std::get_if<ir::TypedValue>(&argument.value)) return term->type.name();
    if (const auto* literal = std::get_if<Literal>(&argument.value)) return Type(default_type(*literal)).name();
    if (const auto* type = std::get_if<Type>(&argument.value)) return fmt::format("type[{}]", type->name());
    return std::holds_alternative<std::string>(argument.value) ? "str" : "function";
}

std::string mention(const Argument& argument, std::string fallback) {
    const std::string_view text = short_source(argument);
    return text.empty() ? std::move(fallback) : fmt::format("'{}'", text);
}

std::string conversion(const Argument& argument, const Type& type) {
    const std::string_view text = short_source(argument);
    return fmt::format("wp.{}{}({})", named_type(type.name()) ? "" : "types.", type.name(),
                       text.empty() ? "..." : text);
}

}  // namespace weft::builtins
