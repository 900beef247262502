#include "frontend/kernel_library.h"

#include <map>
#include <mutex>

#include "builtins/library/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/lower/instantiation_context.h"
#include "ir/passes/pipeline.h"

namespace weft::frontend {
namespace {

constexpr size_t max_unroll = 16;

struct LibraryModule {
    InterpreterContext session{{}};
    SourceModule* source = nullptr;
    /// By a text that names the function, the arguments' types and the options.
    std::map<std::string, ir::FunctionRef> functions;
};

ir::FunctionRef lower_function(LibraryModule& module, const builtins::LibraryRequest& request) {
    module.session.begin_request();
    if (!module.source) {
        const std::string name = builtins::get_library_file_name(request.module);
        module.source = &load_main(module.session, "", name, std::string(builtins::get_library_source(request.module)));
        predefine_library_intrinsics(module.session, *module.source, name);
    }
    const std::optional<Object> found = module.source->final_value({module.session, {}}, request.function);
    const Function* function = found ? found->as<Function>() : nullptr;
    if (!function) throw ir::InternalError(fmt::format("the library has no function '{}'", request.function));
    std::vector<Input> inputs;
    for (const builtins::LibraryArgument& argument : request.arguments) {
        const auto* value = std::get_if<ir::TypedValue>(&argument);
        inputs.push_back(value ? Input(value->type) : Input(Object(std::get<ir::Type>(argument))));
    }
    const KernelRequest options{.block_dim = request.context.block_dim, .backward = request.context.backward};
    InstantiationContext instantiation(module.session, options, max_unroll);
    const auto accepts_inputs = [&](const Function& overload) {
        return llvm::equal(instantiation.parameters(overload), inputs, [](const Pattern& pattern, const Input& input) {
            return input.index() == 1 || pattern.accepts(std::get<0>(input));
        });
    };
    while (function && !accepts_inputs(*function)) function = function->earlier_overload;
    if (!function) throw ir::InternalError(fmt::format("no overload of '{}' matches its builtin", request.function));
    // The options of the calling kernel decide whether multiply-adds are contracted.
    const ir::FunctionRef lowered = instantiation.instantiate(*function, inputs, options.backward, {});
    return ir::convert_to_ssa({lowered, {.fuse_multiply_add = false}}).entry;
}

ir::FunctionRef lower_cached_function(const builtins::LibraryRequest& request) {
    // A library function may call a builtin that the library implements. Neither object is ever destroyed, so that a
    // compile may run while the process exits.
    static auto& mutex = *new std::recursive_mutex;
    static auto& modules = *new std::map<std::string, LibraryModule>;
    std::string key = fmt::format("{} {} {}", request.function, request.context.backward, request.context.block_dim);
    for (const builtins::LibraryArgument& argument : request.arguments) {
        const auto* value = std::get_if<ir::TypedValue>(&argument);
        const ir::Type& type = value ? value->type : std::get<ir::Type>(argument);
        key += fmt::format(" {}{}", value ? "" : "type ", type.name());
    }
    const std::scoped_lock lock(mutex);
    LibraryModule& module = modules[std::string(request.module)];
    ir::FunctionRef& function = module.functions[key];
    if (!function) function = lower_function(module, request);
    return function;
}

const bool is_installed = (builtins::lower_library_function = lower_cached_function) != nullptr;

}  // namespace

void predefine_library_intrinsics(InterpreterContext& session, SourceModule& module, std::string_view shown_as) {
    if (!shown_as.starts_with(builtins::library_file_prefix)) return;
    for (const builtins::Builtin& intrinsic : builtins::get_library_intrinsics()) {
        module.predefined[intrinsic.name] = session.make<BuiltinFunction>(intrinsic);
    }
    module.predefined["Any"] = session.make<Generic>(Pattern{});
}

}  // namespace weft::frontend
