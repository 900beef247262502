#include "runtime/c_api/handles.h"
#include "runtime/kernel/launch.h"

using namespace weft;
using namespace weft::c_api;

namespace {

Launch bind_arguments(const Kernel& kernel, const weft_shape& grid, std::span<const weft_argument> from) {
    const std::vector<Parameter>& parameters = kernel.parameters();
    llvm::SmallVector<Argument, 8> arguments;
    for (const weft_argument& argument : from) {
        const size_t n = arguments.size();
        arguments.push_back(to_argument(n < parameters.size() ? parameters[n].type : std::nullopt, argument));
    }
    return kernel.bind_all(to_shape(grid), {arguments.data(), arguments.size()});
}

Listing to_listing(weft_listing kind) { return to_enumerator(kind, Listing::Cubin, "listing kind"); }

}  // namespace

LaunchOptions c_api::to_launch_options(const weft_launch_options* from) {
    if (!from) return {};
    LaunchOptions options{from->threads, from->deterministic, from->unchecked, from->tiled};
    if (from->block_dim != 0) options.block_dim = from->block_dim;
    if (from->output) {
        options.output = [output = from->output, context = from->context](std::string_view text) {
            output(context, text.data(), text.size());
        };
    }
    if (from->canceller) options.cancel = from->canceller->object;
    options.width = from->width;
    if (from->processor) options.processor = from->processor;
    options.debugging = to_enumerator(from->debugging, Debugging::Perf, "debugging mode");
    options.check_races = from->check_races;
    if (from->on_race) {
        options.on_race = [on_race = from->on_race, context = from->context](const Diagnostic& race) {
            const weft_diagnostic converted = to_c_diagnostic(race);
            on_race(context, &converted);
        };
    }
    return options;
}

weft_status weft_canceller_create(weft_canceller** canceller) {
    return create_object(canceller, [] { return std::make_shared<std::atomic<bool>>(false); });
}

void weft_cancel(weft_canceller* canceller, bool cancelled) {
    if (canceller) *canceller->object = cancelled;
}

weft_status weft_module_kernel(const weft_module* module, const char* name, const weft_launch_options* options,
                               weft_kernel** kernel) {
    return create_object(kernel,
                         [&] { return unwrap(module)[require_non_null(name)].with(to_launch_options(options)); });
}

const char* weft_kernel_parameter_name(const weft_kernel* kernel, size_t index) {
    return kernel && index < kernel->object.parameters().size() ? kernel->object.parameters()[index].name.c_str()
                                                                : nullptr;
}

weft_status weft_kernel_launch(const weft_kernel* kernel, weft_shape grid, const weft_argument* arguments,
                               size_t count) {
    return catch_errors([&] { bind_arguments(unwrap(kernel), grid, make_span(arguments, count)).run(); });
}

weft_status weft_kernel_bind(const weft_kernel* kernel, weft_shape grid, const weft_argument* arguments, size_t count,
                             weft_launch** launch) {
    return create_object(launch, [&] { return bind_arguments(unwrap(kernel), grid, make_span(arguments, count)); });
}

weft_status weft_launch_run(const weft_launch* launch) {
    return catch_errors([&] { unwrap(launch).run(); });
}

weft_status weft_kernel_parameter_type(const weft_kernel* kernel, size_t index, weft_type** type) {
    return create_optional_object(type, [&] { return get_item(unwrap(kernel).parameters(), index).type; });
}

weft_status weft_kernel_with_options(const weft_kernel* kernel, const weft_launch_options* options,
                                     weft_kernel** result) {
    return create_object(result, [&] { return unwrap(kernel).with(to_launch_options(options)); });
}

weft_status weft_kernel_on_device(const weft_kernel* kernel, const char* device, weft_kernel** result) {
    return create_object(result, [&] { return unwrap(kernel).on(to_device(device)); });
}

weft_status weft_kernel_instantiate(const weft_kernel* kernel, weft_type* const* types, size_t count,
                                    weft_kernel** instance) {
    return create_object(instance, [&] { return unwrap(kernel).instantiate(unwrap_all(types, count)); });
}

weft_status weft_kernel_get_instance(const weft_kernel* kernel, size_t index, weft_kernel** instance) {
    return create_optional_object(instance, [&] {
        const std::vector<Kernel> instances = unwrap(kernel).instances();
        return index < instances.size() ? std::optional(instances[index]) : std::nullopt;
    });
}

const char* weft_kernel_get_name(const weft_kernel* kernel) { return kernel ? kernel->object.name().c_str() : nullptr; }

const char* weft_kernel_get_device(const weft_kernel* kernel) {
    return kernel ? kernel->object.device().name().c_str() : nullptr;
}

weft_status weft_launch_run_adjoint(const weft_launch* launch) {
    return catch_errors([&] { unwrap(launch).run_adjoint(); });
}

weft_status weft_launch_set(const weft_launch* launch, const char* parameter, weft_argument argument) {
    return catch_errors([&] {
        const ir::Type& block = unwrap(launch).state().arguments.type;
        std::optional<Type> type;
        if (argument.kind == weft_argument::WEFT_BYTES)
            type = runtime::to_public(runtime::get_nested_field(block, require_non_null(parameter)).type);
        launch->object.set(require_non_null(parameter), to_argument(type, argument));
    });
}

weft_status weft_launch_set_grid(const weft_launch* launch, weft_shape grid) {
    return catch_errors([&] { unwrap(launch).set_grid(to_shape(grid)); });
}

weft_status weft_kernel_prepare(const weft_kernel* kernel) {
    return catch_errors([&] { unwrap(kernel).prepare(); });
}

weft_status weft_launch_prepare(const weft_launch* launch) {
    return catch_errors([&] { unwrap(launch).prepare(); });
}

weft_status weft_launch_prepare_backward(const weft_launch* launch) {
    return catch_errors([&] { unwrap(launch).prepare_backward(); });
}

weft_status weft_kernel_get_listing(const weft_kernel* kernel, weft_listing kind, weft_text** listing) {
    return create_object(listing, [&] { return unwrap(kernel).listing(to_listing(kind)); });
}

weft_status weft_kernel_get_backward_listing(const weft_kernel* kernel, weft_listing kind, weft_text** listing) {
    return create_object(listing, [&] { return unwrap(kernel).backward_listing(to_listing(kind)); });
}

weft_status weft_kernel_get_written_arrays(const weft_kernel* kernel, weft_names** parameters) {
    return create_object(parameters, [&] { return unwrap(kernel).written(); });
}

weft_status weft_kernel_get_warnings(const weft_kernel* kernel, weft_diagnostics** warnings) {
    return create_object(warnings, [&] { return unwrap(kernel).warnings(); });
}

weft_status weft_kernel_get_remarks(const weft_kernel* kernel, weft_diagnostics** remarks) {
    return create_object(remarks, [&] { return unwrap(kernel).remarks(); });
}

weft_status weft_compile_standalone(weft_kernel* const* kernels, size_t count, const char* prefix, int grid_rank,
                                    weft_text** object, weft_text** header) {
    return create_object(object, [&] {
        weft_text*& destination = *require_non_null(header);
        Standalone compiled = compile_standalone(unwrap_all(kernels, count), require_non_null(prefix), grid_rank);
        destination = new weft_text(std::move(compiled.header));
        return std::move(compiled.object);
    });
}
