// Calls of `@wp.func` functions.

#include "frontend/interpreter/library.h"
#include "frontend/lower/lowering.h"

namespace weft::frontend {

Operand FunctionLowering::call_function(const Function& function, Location at, const Arguments& given) {
    if (const std::optional<OverloadMatch> exact = overloads_.resolve(function, given, false))
        return call_match(*exact, at);
    if (const std::optional<OverloadMatch> adapted = overloads_.resolve(function, given, true))
        return call_match(*adapted, at);
    // A function with a builtin's name adds to its overloads.
    if (const builtins::Builtin* builtin = builtins::find(function.name())) {
        try {
            return call_builtin(*builtin, at, given);
        } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the user's overloads make the better message.
        }
    }
    fail(overloads_.explain_failure(function, at, given));
}

ir::Value FunctionLowering::reference_to(const CallArgument& argument) {
    const Location at = argument.value.location;
    b_.location = at;
    if (argument.lvalue && argument.lvalue->is_in_memory()) {
        if (const ir::Value address = argument.lvalue->address(b_)) return address;
        fail(at, "'{}' cannot be passed by reference, because its components are not contiguous", excerpt(at));
    }
    move_to_memory(*argument.source);
    if (!is_provisional_) fail(at, "'{}' cannot be passed by reference", excerpt(at));
    return b_.zero(ir::Scalar::Ptr);
}

Operand FunctionLowering::lower_address_of(const Node& call) {
    const Arguments given = lower_arguments(call);
    if (given.size() != 1 || (!given[0].lvalue && !given[0].is_local))
        fail(call.location, "wp.address_of needs a variable, an array element, or a field or component of one");
    return {ir::make_scalar_value(b_, b_.bitcast(reference_to(given[0]), ir::Scalar::U64))};
}

Operand FunctionLowering::call_match(const OverloadMatch& match, Location at) {
    const InterpreterContext::RecursionGuard step(here(at));
    const ir::FunctionRef lowered = instantiation_.instantiate(*match.function, match.inputs, backward_, at);
    ir::Values values = match.values;
    for (const auto& [position, argument] : match.references) values[position] = reference_to(*argument);
    b_.location = at;
    const ir::TypedValue result{lowered->info.result, b_.call(lowered, values)};
    local_arrays_.add(result, instantiation_.result_arrays.lookup(lowered.get()));
    return {result, at};
}

}  // namespace weft::frontend
