// Overloads that a running Python program has added to builtins for its structs, as Warp's jet types do.

#include "frontend/interpreter/hosted.h"
#include "frontend/lower/lowering.h"

namespace weft::frontend {

std::optional<Operand> FunctionLowering::call_added_overload(std::string_view name, Location at,
                                                             const Arguments& given) {
    const auto is_struct = [](const CallArgument& each) {
        return each.value.type() && each.value.type()->is(ir::Type::Kind::Struct);
    };
    auto* host = llvm::any_of(given, is_struct) ? dynamic_cast<HostedScope*>(&source_.closure) : nullptr;
    const std::optional<Object> added = host ? host->find_builtin_overloads(here(at), name) : std::nullopt;
    const Function* function = added ? added->as<Function>() : nullptr;
    if (!function) return std::nullopt;
    std::optional<OverloadMatch> found = overloads_.resolve(*function, given, false);
    if (!found) found = overloads_.resolve(*function, given, true);
    return found ? std::optional(call_match(*found, at)) : std::nullopt;
}

Operand FunctionLowering::subscript_struct(const Operand& whole, const Node& node, const Operand* assigned) {
    Arguments given{{convert_.read(whole)}};
    for (const Node* index : node[1].is(Syntax::Tuple) ? node[1].children : node.rest())
        given.push_back({lower_value(*index)});
    if (assigned) given.push_back({*assigned});
    std::optional<Operand> result = call_added_overload(assigned ? "assign_copy" : "extract", node.location, given);
    if (!result)
        fail(node.location, "'{}' is {}, which cannot be indexed", excerpt(node[0].location), whole.type()->name());
    return std::move(*result);
}

}  // namespace weft::frontend
