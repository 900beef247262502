#include "runtime/c_api/handles.h"
#include "weft/check.h"

using namespace weft;
using namespace weft::c_api;

ModuleOptions c_api::to_module_options(const weft_module_options* from) {
    ModuleOptions options;
    if (!from) return options;
    if (from->name) options.name = from->name;
    for (const char* const* root = from->import_roots; root && *root; ++root) options.import_roots.emplace_back(*root);
    for (const char* const* pair = from->constants; pair && *pair; pair += 2) {
        options.constants.emplace_back(pair[0], require_non_null(pair[1]));
    }
    for (const weft_host_function* function = from->host_functions; function && function->name; ++function) {
        options.host_functions.emplace(
            function->name,
            HostFunction(std::bind_front(require_non_null(function->call), function->context), std::nullopt));
    }
    return options;
}

weft_status weft_compile(const char* device, const char* source, const weft_module_options* options,
                         weft_module** module) {
    return create_object(
        module, [&] { return compile(to_device(device), require_non_null(source), to_module_options(options)); });
}

weft_status weft_compile_file(const char* device, const char* path, const weft_module_options* options,
                              weft_module** module) {
    return create_object(
        module, [&] { return compile_file(to_device(device), require_non_null(path), to_module_options(options)); });
}

const char* weft_module_kernel_name(const weft_module* module, size_t index) {
    return module && index < module->kernel_names.size() ? module->kernel_names[index].c_str() : nullptr;
}

weft_status weft_module_type(const weft_module* module, const char* expression, weft_type** type) {
    return create_object(type, [&] { return unwrap(module).type(require_non_null(expression)); });
}

weft_status weft_module_evaluate(const weft_module* module, const char* expression, const weft_type* type,
                                 weft_value** value) {
    return create_object(value,
                         [&] { return unwrap(module).evaluate(require_non_null(expression), unwrap_optional(type)); });
}

weft_status weft_enable_cache(const char* directory, uint64_t max_bytes) {
    return catch_errors(
        [&] { enable_cache({directory ? directory : "", max_bytes > 0 ? max_bytes : CacheOptions().max_bytes}); });
}

weft_status weft_disable_cache() {
    return catch_errors([&] { disable_cache(); });
}

const char* weft_module_get_device(const weft_module* module) {
    return module ? module->object.device().name().c_str() : nullptr;
}

weft_status weft_module_get_files(const weft_module* module, weft_names** files) {
    return create_object(files, [&] { return unwrap(module).files(); });
}

weft_status weft_module_find_nested_kernels(const weft_module* module, weft_diagnostics** notes) {
    return create_object(notes, [&] { return find_nested_kernels(unwrap(module)); });
}
