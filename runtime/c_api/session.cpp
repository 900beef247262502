#include "weft/session.h"

#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_session : runtime::CHandle<Session> {
    using CHandle::CHandle;
    /// Shared with the session, which its kernels keep alive.
    std::shared_ptr<std::vector<Diagnostic>> warnings;
};

weft_status weft_session_create(const char* device, const weft_module_options* module_options,
                                const weft_launch_options* launch_options, weft_session** session) {
    const auto warnings = std::make_shared<std::vector<Diagnostic>>();
    const weft_status status = create_object(session, [&] {
        return Session(to_device(device),
                       {to_module_options(module_options), to_launch_options(launch_options),
                        [warnings](const std::vector<Diagnostic>& added) { warnings->append_range(added); }});
    });
    if (status == WEFT_OK) (*session)->warnings = warnings;
    return status;
}

weft_status weft_session_execute(const weft_session* session, const char* text) {
    return catch_errors([&] { unwrap(session).execute(require_non_null(text)); });
}

weft_status weft_session_run_script(const weft_session* session, const char* path, const char* const* arguments,
                                    int* exit_status) {
    return store_result(exit_status, [&] {
        std::vector<std::string> words;
        while (arguments && *arguments) words.emplace_back(*arguments++);
        return unwrap(session).run_script(require_non_null(path), words);
    });
}

weft_status weft_session_load(const weft_session* session, const char* path) {
    return catch_errors([&] { unwrap(session).load(require_non_null(path)); });
}

weft_status weft_session_save(const weft_session* session, const char* path, weft_names** omissions) {
    return create_object(omissions, [&] { return unwrap(session).save(require_non_null(path)); });
}

weft_status weft_session_evaluate(const weft_session* session, const char* expression, weft_value** value) {
    return create_object(value, [&] { return unwrap(session).evaluate(require_non_null(expression)); });
}

weft_status weft_session_set_variable(const weft_session* session, const char* name, const weft_value* value) {
    return catch_errors([&] { unwrap(session).set_variable(require_non_null(name), unwrap(value)); });
}

weft_status weft_session_describe_variables(const weft_session* session, weft_names** variables) {
    return create_object(variables, [&] {
        std::vector<std::string> texts;
        for (const auto& [name, description] : unwrap(session).describe_variables())
            texts.append_range(std::array{name, description});
        return texts;
    });
}

weft_status weft_session_get_kernel(const weft_session* session, const char* name, weft_kernel** kernel) {
    return create_object(kernel, [&] { return unwrap(session).kernel(require_non_null(name)); });
}

weft_status weft_session_get_source(const weft_session* session, weft_text** source) {
    return create_object(source, [&] { return unwrap(session).source(); });
}

weft_status weft_session_get_completions(const weft_session* session, const char* prefix, weft_names** completions) {
    return create_object(completions, [&] { return unwrap(session).completions(require_non_null(prefix)); });
}

weft_status weft_session_set_device(const weft_session* session, const char* device) {
    return catch_errors([&] { unwrap(session).set_device(to_device(device)); });
}

weft_status weft_session_get_launch_seconds(const weft_session* session, double* seconds) {
    return store_result(seconds, [&] { return unwrap(session).launch_seconds(); });
}

weft_status weft_session_take_warnings(const weft_session* session, weft_diagnostics** warnings) {
    return create_object(warnings, [&] { return std::exchange(*require_non_null(session)->warnings, {}); });
}
