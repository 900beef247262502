#include "runtime/repl/warp/kernel_cache.h"

#include "frontend/interpreter/hosted.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/kernels.h"
#include "runtime/kernel/kernel.h"
#include "runtime/repl/native.h"

namespace weft::repl {

/// Lowers a kernel in the interpreter context that defined it.
class ProgramKernel final : public frontend::KernelProvider {
public:
    ProgramKernel(SessionState& session, frontend::Function& function)
        : session_(session.weak_from_this()), function_(function) {}

    frontend::KernelSignature get_signature() override {
        const std::shared_ptr<SessionState> session = lock_session();
        const frontend::InterpreterContext::CompilationScope compiling(session->context, &captures);
        return kernel_signature(session->context, session->main, function_);
    }

    frontend::LoweredKernel lower(const frontend::KernelRequest& request) override {
        const std::shared_ptr<SessionState> session = lock_session();
        const frontend::InterpreterContext::CompilationScope compiling(session->context, &captures);
        try {
            frontend::LoweredKernel lowered =
                lower_kernel(session->context, session->main, function_, function_.name(), request);
            if (!std::exchange(is_lowered_, true) && !session->is_interactive && !owner) {
                for (const ir::Diagnostic& warning : lowered.warnings) session->report_warning(warning);
            }
            return lowered;
        } catch (const ir::CompileError&) {
            // The program may correct a constant and launch the kernel again.
            if (!is_lowered_) captures.clear();
            throw;
        }
    }

    std::vector<frontend::CapturedName> captures;
    /// Set for a kernel that the host holds. The session's own kernels would form a cycle with it.
    std::shared_ptr<SessionState> owner;

private:
    std::shared_ptr<SessionState> lock_session() const {
        std::shared_ptr<SessionState> session = session_.lock();
        if (!session) throw ArgumentError("the session that defined the kernel has been destroyed");
        return session;
    }

    std::weak_ptr<SessionState> session_;
    frontend::Function& function_;
    bool is_lowered_ = false;
};

namespace {

Kernel make_program_kernel(SessionState& session, const std::shared_ptr<ProgramKernel>& provider,
                           std::string_view name) {
    LaunchOptions options = session.options.launch;
    const EvalContext here{session.context, {}};
    if (const auto checks_races = frontend::find_in(session.context.config, "check_races"))
        options.check_races |= truth(here, *checks_races);
    return runtime::make_kernel(std::make_shared<frontend::Module>(frontend::ModuleOptions{.host = provider}),
                                std::string(name), session.device.state(),
                                std::make_shared<const HostFunctions>(session.options.module.host_functions))
        .with(std::move(options));
}

}  // namespace

bool is_same_constant(const EvalContext& here, const Object& a, const Object& b) {
    if (a.value.index() != b.value.index()) return false;
    if (const auto *x = a.as<frontend::TypedConstant>(), *y = b.as<frontend::TypedConstant>(); x && y)
        return x->type == y->type && x->parts == y->parts;
    if (const auto *x = a.as<frontend::Sequence>(), *y = b.as<frontend::Sequence>(); x && y) {
        const frontend::InterpreterContext::RecursionGuard step(here);
        return x == y || std::ranges::equal(x->values, y->values, [&](const Object& left, const Object& right) {
                   return is_same_constant(here, left, right);
               });
    }
    if (a.as<HeapObject>()) return a.as<HeapObject>() == b.as<HeapObject>();
    if (a.as<double>()) return std::bit_cast<uint64_t>(*a.as<double>()) == std::bit_cast<uint64_t>(*b.as<double>());
    return a.as<ir::Type>() ? *a.as<ir::Type>() == *b.as<ir::Type>() : equality_key(here, a) == equality_key(here, b);
}

Kernel KernelCache::get_kernel(const EvalContext& here, frontend::Function& function, const Device& device,
                               bool follows_globals) {
    SessionState& session = get_session(here);
    const auto is_current = [&](const frontend::CapturedName& captured) {
        const std::optional<Object> value = captured.scope->lookup(here, captured.name);
        return value && is_same_constant(here, *value, captured.value);
    };
    auto found = entries_.find(&function);
    if (found == entries_.end() ||
        ((follows_globals || session.is_interactive) && !llvm::all_of(found->second.provider->captures, is_current))) {
        const auto provider = std::make_shared<ProgramKernel>(session, function);
        found =
            entries_
                .insert_or_assign(&function, Entry{provider, make_program_kernel(session, provider, function.name())})
                .first;
    }
    Kernel& kernel = found->second.kernel;
    if (kernel.device() != device) kernel = kernel.on(device);
    return kernel;
}

void KernelCache::erase_users(std::string_view name) {
    std::erase_if(entries_, [&](const auto& entry) {
        return std::ranges::contains(entry.second.provider->captures, name, &frontend::CapturedName::name);
    });
}

Kernel make_detached_kernel(const EvalContext& here, frontend::Function& function) {
    const auto provider = std::make_shared<ProgramKernel>(get_session(here), function);
    provider->owner = get_session(here).shared_from_this();
    return make_program_kernel(get_session(here), provider, function.name());
}

}  // namespace weft::repl
