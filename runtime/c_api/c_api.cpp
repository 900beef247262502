// The last error, and the objects that all parts of the C API return.

#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

namespace {

thread_local std::optional<Error> last_error;

weft_status set_last_error(const Error& error, weft_status status) {
    last_error.emplace(error);
    return status;
}

weft_status translate_exception() {
    try {
        throw;
    } catch (const CallbackFailure& failure) {
        return failure.status;
    } catch (const DeterminismError& error) {
        return set_last_error(error, WEFT_DETERMINISM_ERROR);
    } catch (const CompileError& error) {
        return set_last_error(error, WEFT_COMPILE_ERROR);
    } catch (const ArgumentError& error) {
        return set_last_error(error, WEFT_ARGUMENT_ERROR);
    } catch (const KernelFault& error) {
        return set_last_error(error, WEFT_KERNEL_FAULT);
    } catch (const DeviceError& error) {
        return set_last_error(error, WEFT_DEVICE_ERROR);
    } catch (const Cancelled& error) {
        return set_last_error(error, WEFT_CANCELLED);
    } catch (const std::exception& error) {
        return set_last_error(Error(error.what()), WEFT_INTERNAL_ERROR);
    }
}

bool get_diagnostic(const std::vector<Diagnostic>& diagnostics, size_t index, weft_diagnostic* diagnostic) {
    if (!diagnostic || index >= diagnostics.size()) return false;
    *diagnostic = to_c_diagnostic(diagnostics[index]);
    return true;
}

}  // namespace

weft_status c_api::catch_errors(llvm::function_ref<void()> work) {
    try {
        work();
        return WEFT_OK;
    } catch (const std::exception&) {
        return translate_exception();
    }
}

void weft_release(void* object) { delete static_cast<runtime::CObject*>(object); }
const char* weft_version() { return version(); }
const char* weft_last_error() { return last_error ? last_error->what() : ""; }

weft_diagnostic c_api::to_c_diagnostic(const Diagnostic& diagnostic) {
    return {static_cast<weft_severity>(diagnostic.severity),
            diagnostic.file.c_str(),
            diagnostic.line,
            diagnostic.column,
            diagnostic.message.c_str(),
            diagnostic.text.c_str()};
}

bool weft_last_diagnostic(size_t index, weft_diagnostic* diagnostic) {
    return last_error && get_diagnostic(last_error->diagnostics(), index, diagnostic);
}

bool weft_diagnostics_get(const weft_diagnostics* diagnostics, size_t index, weft_diagnostic* diagnostic) {
    return diagnostics && get_diagnostic(diagnostics->object, index, diagnostic);
}

const char* weft_text_get_data(const weft_text* text) { return text ? text->object.c_str() : nullptr; }

size_t weft_text_get_size(const weft_text* text) { return text ? text->object.size() : 0; }

const char* weft_names_get(const weft_names* names, size_t index) {
    return names && index < names->object.size() ? names->object[index].c_str() : nullptr;
}
