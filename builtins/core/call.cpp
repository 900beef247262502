#include "builtins/core/call.h"

#include <fmt/core.h>

#include "builtins/core/overload.h"
#include "builtins/core/rule.h"
#include "builtins/tiles/tile.h"

namespace weft::builtins {

namespace {

using ir::Scalar;

ir::TypedValue literal_term(ir::Builder& b, const Literal& literal, const Pattern& pattern, Bindings& bindings) {
    std::optional<ir::TypedValue> term;
    if (pattern.is_variable() || pattern.kind == Pattern::Kind::Exact) {
        term = adapt(b, literal, instantiate(pattern, bindings, b.location));
    } else if (pattern.kind != Pattern::Kind::Number && ir::is_integer(literal.constant.type) &&
               !adapt(b, literal, Scalar::I32)) {
        // An index or a printed number is not to wrap.
        term = adapt(b, literal, literal.constant.type);
    }
    return term ? *term : default_term(b, literal);
}

void bind_inputs(Call& c, Match& match, llvm::ArrayRef<Argument> arguments) {
    const std::vector<Parameter>& parameters = match.signature->parameters;
    c.inputs.resize(parameters.size());
    for (size_t n = 0; n < arguments.size(); ++n) {
        const Parameter& parameter = parameters[match.parameter_of[n]];
        Call::Input& input =
            parameter.mode == Parameter::Mode::Variadic ? c.rest.emplace_back() : c.inputs[match.parameter_of[n]];
        input.argument = &arguments[n];
        if (const auto* term = std::get_if<ir::TypedValue>(&arguments[n].value)) input.term = *term;
        if (const auto* literal = std::get_if<Literal>(&arguments[n].value)) {
            input.term = literal_term(c.b, *literal, parameter.pattern, match.bindings);
        }
    }
    for (size_t n = 0; n < parameters.size(); ++n) {
        if (c.argument(n) || !parameters[n].fallback) continue;
        c.inputs[n].term = literal_term(c.b, *parameters[n].fallback, parameters[n].pattern, match.bindings);
    }
}

/// Consumes the scalars of `type` from the front of `outputs`, rounding those it computed in a wider type.
ir::TypedValue take(Call& c, llvm::ArrayRef<ScalarExpr>& outputs, const ir::Type& type) {
    if (outputs.size() < type.scalars().size())
        throw ir::InternalError(fmt::format("{} returns too few scalars", c.builtin.name));
    ir::TypedValue term{type};
    for (const ir::ScalarField& part : type.scalars()) {
        const ScalarExpr output = outputs.consume_front();
        term.scalars.push_back(ScalarExpr(c.context, c.b.zero(part.type)).like(output).to(part.type).value());
    }
    return term;
}

}  // namespace

Result call(const Context& context, const Builtin& builtin, llvm::ArrayRef<Argument> arguments) {
    Call c(context, builtin);
    if (builtin.overloads.size() == 0) c.fail(fmt::format("'wp.{}' {}", builtin.name, builtin.doc));
    if (!builtin.symbol.empty() && llvm::any_of(arguments, tiles::is_tile))
        return {tiles::operate(context, builtin, arguments)};
    Match match = resolve(c.b, builtin, arguments);
    const Lowering own = builtin.overloads.begin()[match.overload].lower;
    const Lowering lower = own ? own : builtin.lower;
    if (!lower) c.fail(fmt::format("'{}' cannot be used here", builtin.name));
    bind_inputs(c, match, arguments);

    // Most results have the type of a parameter, which saves building one.
    const Signature& signature = *match.signature;
    const auto* same = llvm::find_if(llvm::ArrayRef(signature.parameters), [&](const Parameter& parameter) {
        return parameter.pattern.text == signature.result.text && parameter.mode == Parameter::Mode::In;
    });
    const size_t index = same - signature.parameters.data();
    c.result_type = index < c.inputs.size() && c.argument(index)
                        ? c.term(index).type
                        : instantiate(signature.result, match.bindings, c.b.location);

    const Vec outputs = builtin.adjoint ? lower_with_rule(c, lower, builtin.adjoint) : lower(c);
    llvm::ArrayRef<ScalarExpr> left(outputs.data(), outputs.size());
    Result result{take(c, left, c.result_type)};
    for (size_t n = 0; n < c.inputs.size(); ++n) {
        if (!signature.parameters[n].is_written()) continue;
        result.writes.push_back({static_cast<size_t>(c.argument(n) - arguments.data()), take(c, left, c.term(n).type)});
    }
    return result;
}

Mat Call::mat(size_t index) const {
    const std::span<const int> shape = term(index).type.shape();
    return Mat(shape[0], shape[1], (*this)[index]);
}

Vec Call::get_promoted(size_t index) const {
    return ir::is_half(term(index).type.scalar()) ? (*this)[index].to(Scalar::F32) : (*this)[index];
}

Mat Call::get_promoted_matrix(size_t index) const {
    const std::span<const int> shape = term(index).type.shape();
    return Mat(shape[0], shape[1], get_promoted(index));
}

const ir::Type* Call::type_argument(size_t index) const {
    return argument(index) ? &std::get<ir::Type>(argument(index)->value) : nullptr;
}

std::string Call::array_name(size_t index) const {
    const ir::Location location = argument(index)->location;
    return std::string(location ? location.text() : "array");
}

Vec Call::set_result(const ir::TypedValue& term) {
    result_type = term.type;
    return parts(term);
}

ir::Diagnostic Call::error(std::string message, const Argument* at) const {
    return {.location = at && at->location ? at->location : b.location, .message = std::move(message)};
}

void Call::fail(std::string message, const Argument* at) const {
    throw ir::CompileError(error(std::move(message), at));
}

Vec componentwise(Call& c, ir::Opcode code) {
    if (c.inputs.size() == 1) return map(c[0], [&](ScalarExpr x) { return apply(code, x); });
    return zip(c[0], c[1], [&](ScalarExpr x, ScalarExpr y) { return apply(code, {x, y}); });
}

}  // namespace weft::builtins
