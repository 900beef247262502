// Calls of `wp.grad(function)`.
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/interpreter/typed_constant.h"
#include "frontend/lower/lowering.h"
#include "ir/autodiff/forward/forward.h"
#include "ir/core/rewriter.h"

namespace weft::frontend {

Operand FunctionLowering::call_gradient(const Object& function, Location at, const Arguments& given) {
    std::vector<ir::TypedValue> inputs;
    ir::Values arguments;
    const auto is_value = [&](const CallArgument& argument) {
        const Object* object = argument.value.object();
        return !object || as_number(*object) || object->as<TypedConstant>();
    };
    for (const CallArgument& argument : given) {
        if (!argument.keyword.empty())
            fail(argument.value.location, "the result of wp.grad takes no keyword arguments");
        if (is_value(argument)) arguments.append(inputs.emplace_back(convert_.term(argument.value)).scalars);
    }
    const auto replace_inputs = [&](ir::ValueList scalars) {
        for (ir::TypedValue& input : inputs) {
            input.scalars = ir::Values(scalars.take_front(input.scalars.size()));
            scalars = scalars.drop_front(input.scalars.size());
        }
    };

    // The call is lowered into a region of its own, with its custom gradients, and then outlined as a function.
    const ir::Region region = b_.region(function_->types(arguments), [&](ir::ValueList params) {
        const llvm::SaveAndRestore with_rules(backward_, true);
        replace_inputs(params);
        Arguments inner;
        auto input = inputs.begin();
        for (const CallArgument& argument : given)
            inner.push_back({is_value(argument) ? Operand{*input++, argument.value.location} : argument.value});
        return convert_.term(call_object(function, at, inner)).scalars;
    });
    if (llvm::none_of(function_->types(region.yields), ir::is_float))
        fail(at, "wp.grad needs a function that returns floats");
    const auto outlined = std::make_shared<ir::Function>(ir::FunctionInfo{function_->info.name, at});
    ir::Builder outliner(*outlined);
    ir::Values params;
    for (const ir::Value argument : arguments) params.push_back(outliner.parameter(b_.type(argument)));
    outlined->variables = function_->variables;
    outlined->body.yields = ir::Rewriter(*function_, outliner).inline_region(region, params);

    // As in Warp, no gradient flows through the result. Second derivatives do flow through it in a `@wp.func_grad`,
    // which is lowered without custom gradients.
    b_.location = at;
    replace_inputs(b_.call(ir::autodiff::build_gradient_function(outlined, backward_), arguments));
    return {inputs.size() == 1 ? inputs[0] : ir::make_tuple_value(inputs), at};
}

}  // namespace weft::frontend
