#include "frontend/frontend.h"

#include <llvm/Support/FileSystem.h>

#include <mutex>

#include "frontend/evaluated_value.h"
#include "frontend/interpreter/hosted.h"
#include "frontend/kernel_library.h"
#include "frontend/kernels.h"
#include "frontend/request_mutex.h"

namespace weft::frontend {

struct Module::State {
    explicit State(ModuleOptions options) : session(std::move(options)) {}

    /// Held for the length of a request.
    std::unique_lock<RequestMutex> begin(bool loads = false) {
        std::unique_lock lock(mutex);
        if (loads != session.sources.empty()) throw ir::InternalError("a module is loaded once, before its use");
        session.begin_request();
        return lock;
    }
    SourceModule& main() const { return *session.sources.front(); }
    KernelProvider* find_provider() const { return dynamic_cast<KernelProvider*>(session.options.host.get()); }

    RequestMutex mutex;
    InterpreterContext session;
};

Module::Module(ModuleOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Module::~Module() = default;

void Module::load_file(const std::string& path, std::string text) {
    const auto lock = state_->begin(true);
    load_main(state_->session, path, path, std::move(text));
}

void Module::load_string(const std::string& name, std::string text) {
    const auto lock = state_->begin(true);
    predefine_library_intrinsics(state_->session, load_main(state_->session, "", name, std::move(text)), name);
}

std::vector<std::string> Module::files() {
    const auto lock = state_->begin();
    std::vector<std::string> paths;
    for (const SourceModule* source : state_->session.sources) {
        if (llvm::sys::fs::is_regular_file(source->path)) paths.push_back(source->path);
    }
    return paths;
}

std::vector<std::string> Module::kernel_names() {
    const auto lock = state_->begin();
    return frontend::kernel_names(state_->session, state_->main());
}

KernelSignature Module::signature(std::string_view kernel) {
    if (KernelProvider* provider = state_->find_provider()) return provider->get_signature();
    const auto lock = state_->begin();
    return kernel_signature(state_->session, state_->main(), find_kernel(state_->session, state_->main(), kernel));
}

LoweredKernel Module::lower(std::string_view kernel, const KernelRequest& request) {
    if (KernelProvider* provider = state_->find_provider()) return provider->lower(request);
    const auto lock = state_->begin();
    return lower_kernel(state_->session, state_->main(), find_kernel(state_->session, state_->main(), kernel), kernel,
                        request);
}

EvaluatedValue Module::evaluate(std::string_view expression, llvm::ArrayRef<std::string_view> functions) {
    const auto lock = state_->begin();
    InterpreterContext& session = state_->session;
    return evaluate_to_value(session, session.parse_text("<expression>", expression), state_->main(), functions);
}

}  // namespace weft::frontend
