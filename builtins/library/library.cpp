#include "builtins/library/library.h"

#include <fmt/core.h>

#include "ir/core/rewriter.h"

namespace weft::builtins {
namespace {

constexpr std::pair<std::string_view, std::string_view> modules[] = {
#include "library_modules.inc"
};

/// Returns a copy of `fn`, its callees and their custom gradients in which every location is `location`.
ir::FunctionRef relocate(const ir::FunctionRef& fn, ir::Location location) {
    if (!fn) return nullptr;
    return ir::transform_all(fn, [&](const ir::Function& source) {
        ir::Function copy = ir::rewrite_with<ir::Rewriter>(source);
        walk_mutable(copy.body, [&](ir::Op& op) { op.location = location; });
        copy.info.location = location;
        copy.info.adjoint = relocate(copy.info.adjoint, location);
        copy.info.replay = relocate(copy.info.replay, location);
        return copy;
    });
}

}  // namespace

std::string get_library_file_name(std::string_view module) {
    return fmt::format("{}{}.py", library_file_prefix, module);
}

std::string_view get_library_source(std::string_view module) {
    const auto* found =
        std::ranges::find(modules, fmt::format("{}.py", module), [](const auto& entry) { return entry.first; });
    if (found == std::end(modules)) throw ir::InternalError(fmt::format("no library module is named '{}'", module));
    return found->second;
}

ir::TypedValue call_library(const Context& context, std::string_view module, std::string_view function,
                            llvm::ArrayRef<LibraryArgument> arguments) {
    const ir::FunctionRef callee =
        relocate(lower_library_function({module, function, arguments, context}), context.b.location);
    ir::Values operands;
    for (const LibraryArgument& argument : arguments) {
        if (const auto* value = std::get_if<ir::TypedValue>(&argument)) llvm::append_range(operands, value->scalars);
    }
    return {callee->info.result, context.b.call(callee, operands)};
}

Vec call_library(Call& c, std::string_view module, std::string_view function) {
    llvm::SmallVector<LibraryArgument> arguments;
    for (const Call::Input& input : c.inputs) {
        const auto* type = input.argument ? std::get_if<ir::Type>(&input.argument->value) : nullptr;
        arguments.push_back(type ? LibraryArgument(*type) : LibraryArgument(input.term));
    }
    const ir::TypedValue result = call_library(c.context, module, function, arguments);
    if (c.result_type.is(ir::Type::Kind::Void)) {
        // The signature's result is `Value`, or there is none.
        c.result_type = result.type.is(ir::Type::Kind::Tuple) ? result.type.fields()[0].type : result.type;
    }
    return {c.context, result.scalars};
}

}  // namespace weft::builtins
