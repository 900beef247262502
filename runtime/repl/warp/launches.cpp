// The native functions for launches and devices.
#include <chrono>

#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/kernel/kernel.h"
#include "runtime/repl/warp/array_object.h"
#include "runtime/repl/warp/call_kernels.h"
#include "runtime/repl/warp/values.h"

namespace weft::repl {
namespace {

Launch bind_objects(const EvalContext& here, const Kernel& kernel, const Shape& grid, llvm::ArrayRef<Object> objects) {
    require_effects_allowed(here);
    runtime::require_argument_count(kernel, objects.size());
    llvm::SmallVector<Value, 8> values;
    llvm::SmallVector<Argument, 8> arguments;
    values.reserve(objects.size());
    for (const auto& [parameter, object] : llvm::zip(kernel.parameters(), objects)) {
        const ArrayObject* array = object.as<ArrayObject>();
        if (array && parameter.type && array->array.state().type == runtime::to_ir(*parameter.type)) {
            arguments.emplace_back(array->array);
            continue;
        }
        const std::optional<ir::Type> type =
            parameter.type.transform([](const Type& declared) { return runtime::to_ir(declared); });
        arguments.emplace_back(values.emplace_back(
            runtime::with_error_context("argument", parameter.name, [&] { return to_value(here, object, type); })));
    }
    return kernel.bind_all(grid, arguments);
}

/// `wp.launch` or `wp.launch_tiled`. Loops call it often, so it does not go through a Python function.
class LaunchFunction final : public HeapObject {
public:
    /// `declaration` is a function of library/warp.py that gives the parameters.
    LaunchFunction(const EvalContext& here, frontend::Function& declaration, bool is_tiled)
        : declaration_(declaration),
          name_(declaration.name()),
          formals_(get_formal_parameters(declaration.definition)),
          is_tiled_(is_tiled) {
        for (const auto& [value, parameter] : llvm::zip_equal(defaults_, declaration.definition.parameters())) {
            if (parameter->children[1]) value = declaration.get_default(here, *parameter);
        }
    }

    std::string describe() const override { return fmt::format("the function '{}'", name_); }
    std::optional<Object> attribute(const EvalContext&, std::string_view name) override {
        return name == "__wrapped__" ? std::optional(declaration_) : std::nullopt;
    }

    Object call(const Call& call) override {
        require_effects_allowed(call);
        llvm::SmallVector<std::string_view, parameter_count> keywords(call.positional().size());
        keywords.append(call.keywords.begin(), call.keywords.end());
        const auto indices = builtins::bind_arguments(formals_, keywords);
        if (!indices) frontend::fail(call.at, "'{}' {}", name_, indices.error().describe());
        std::array<const Object*, parameter_count> values{};
        std::ranges::transform(defaults_, values.begin(), [](const Object& value) { return &value; });
        for (const auto& [index, value] : llvm::zip(*indices, call.values)) values[index] = &value;
        const auto& [function, dim, inputs, outputs, device, adjoint, record_tape, max_blocks, block_dim] = values;

        const Kernel kernel = get_kernel(call, *function, *device, *block_dim);
        const Shape grid = to_extents(call, *dim);
        Objects arguments = frontend::items(call, *inputs);
        if (truth(call, *outputs)) arguments.append_range(frontend::items(call, *outputs));
        std::optional<runtime::PauseRecordingScope> unrecorded;
        if (!truth(call, *record_tape)) unrecorded.emplace();
        truth(call, *adjoint) ? bind_objects(call, kernel, grid, arguments).run_adjoint()
                              : launch_kernel(call, kernel, grid, arguments);
        return {};
    }

private:
    static constexpr size_t parameter_count = 9;

    Kernel get_kernel(const EvalContext& here, const Object& object, const Object& device,
                      const Object& block_dim) const {
        auto* function = object.as<frontend::Function>();
        if (!function || function->role != frontend::Function::Role::Kernel)
            throw_type_error(here, object, "a function decorated with @wp.kernel");
        Kernel kernel = get_session(here).kernels.get_kernel(here, *function, to_device(here, device));
        if (block_dim.is_none() && !is_tiled_) return kernel;
        LaunchOptions options = kernel.options();
        if (!block_dim.is_none())
            options.block_dim = std::clamp<int64_t>(to_integer(here, block_dim), INT_MIN, INT_MAX);
        options.tiled = is_tiled_;
        return kernel.with(std::move(options));
    }

    Object declaration_;
    std::string_view name_;
    llvm::SmallVector<builtins::FormalParameter> formals_;
    std::array<Object, parameter_count> defaults_;
    bool is_tiled_;
};

/// The argument is the declaration of `launch` or `launch_tiled`.
Object implement_launch(const Call& call) {
    frontend::Function& declaration = *get_argument(call, 0).as<frontend::Function>();
    return call.session.make<LaunchFunction>(call, declaration, declaration.name() == "launch_tiled");
}

Object list_devices(const Call& call) {
    Objects names;
    for (const Device& device : available_devices()) names.push_back(make_text(call, device.name()));
    return new_tuple(call, std::move(names));
}

constexpr LibraryEntry launch_functions[] = {
    {"implement_launch", 1, implement_launch},
    {"map_elements", 3,
     [](const Call& call) {
         return map_elements(call, get_argument(call, 0), items(call, get_argument(call, 1)), get_argument(call, 2));
     }},
    {"list_devices", 0, list_devices},
    {"get_device_name", 1,
     [](const Call& call) { return make_text(call, to_device(call, get_argument(call, 0)).name()); }},
    {"set_device", 1, return_none<[](const Call& call) {
         require_effects_allowed(call);
         get_session(call).device = to_device(call, get_argument(call, 0));
     }>},
    {"synchronize", 1, return_none<[](const Call& call) { to_device(call, get_argument(call, 0)).synchronize(); }>},
};

}  // namespace

std::span<const LibraryEntry> get_launch_functions() { return launch_functions; }

void launch_kernel(const EvalContext& here, const Kernel& kernel, const Shape& grid, llvm::ArrayRef<Object> arguments) {
    SessionState& session = get_session(here);
    const Launch launch = bind_objects(here, kernel, grid, arguments);
    if (!session.is_interactive || runtime::find_capture(kernel.device().state())) return launch.run();
    launch.prepare();
    const auto start = std::chrono::steady_clock::now();
    launch.run();
    kernel.device().synchronize();
    session.launch_seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace weft::repl
