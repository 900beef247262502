#include "builtins/core/rule.h"

#include <fmt/core.h>

namespace weft::builtins {

Vec lower_with_rule(Call& c, Lowering lower, AdjointRule adjoint,
                    std::shared_ptr<const ir::autodiff::Singularity> singularity) {
    if (!c.context.backward) return lower(c);
    const Vec arguments = c.get_promoted(0);
    const ir::Type type = c.term(0).type.with_scalar(arguments[0].type());
    const auto add_parameters = [&](const Context& context, size_t count) {
        Vec parameters(count);
        for (ScalarExpr& parameter : parameters) parameter = {context, context.b.parameter(type.scalar())};
        return parameters;
    };
    const auto build = [&](std::string name, llvm::function_ref<Vec(Call&)> body) {
        auto function = std::make_shared<ir::Function>(ir::FunctionInfo{std::move(name), c.b.location});
        ir::Builder b(*function);
        b.location = c.b.location;
        const Context context{b};
        Call inner(context, c.builtin);
        inner.inputs.push_back({.term = {type, add_parameters(context, arguments.size()).values()}});
        function->body.yields = body(inner).to(type.scalar()).values();
        return function;
    };
    const auto forward = build(std::string(c.builtin.name), lower);
    forward->info.singularity = std::move(singularity);
    if (adjoint) {
        forward->info.adjoint_takes_results = true;
        forward->info.adjoint = build(fmt::format("adj_{}", c.builtin.name), [&](Call& inner) {
            const Vec results = add_parameters(inner.context, forward->body.yields.size());
            return adjoint(inner, results, add_parameters(inner.context, results.size()));
        });
    }
    return Vec(c.context, c.b.call(forward, arguments.values()));
}

}  // namespace weft::builtins
