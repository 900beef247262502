#pragma once

#include <map>

#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/program.h"
#include "runtime/array/printing.h"
#include "runtime/repl/definitions.h"
#include "runtime/repl/warp/kernel_cache.h"
#include "weft/session.h"
#include "weft/tangents.h"

namespace weft::runtime {

/// The front end's interpreter, running a program whose arrays and kernels the runtime supplies.
struct SessionState final : frontend::ProgramHost, std::enable_shared_from_this<SessionState> {
    using Object = frontend::Object;
    using EvalContext = frontend::EvalContext;

    SessionState(weft::Device device, SessionOptions options);
    ~SessionState() override;

    std::optional<Object> find_module(const EvalContext& here, std::string_view name) override;
    std::optional<Object> find_member(const EvalContext& here, std::string_view module, std::string_view name) override;
    std::vector<std::string> get_member_names(std::string_view module) override;
    void run_module(const frontend::Node& body, frontend::SourceModule& module) override;
    void show_value(const frontend::Node& expression, const Object& value, const frontend::Namespace& frame) override;
    Object call_builtin(frontend::BuiltinFunction& function, const frontend::Call& call) override;
    Object call_in_kernel(const Object& callee, const frontend::Call& call) override;
    Object create_array(const builtins::Pattern& pattern, const frontend::Call& call) override;
    Object convert_field(const EvalContext& here, const ir::Field& field, const Object& value) override;
    [[noreturn]] void rethrow_host_error(ir::Location at) override;

    /// Runs `work` for a method of `Session`, and translates its errors to those of the public API.
    void run_request(llvm::function_ref<void(const EvalContext&)> work);
    /// Returns the module of the file in runtime/repl/library that has the dotted `name`, or null.
    frontend::SourceModule* find_library_file(std::string_view name);
    frontend::Frame& get_globals() const { return *main.globals; }
    void report_warning(ir::Diagnostic warning) const;

    weft::Device device;
    SessionOptions options;
    frontend::InterpreterContext context;
    frontend::SourceModule& main;
    repl::Definitions definitions;
    repl::KernelCache kernels;
    PrintOptions print_options;
    double launch_seconds = 0;
    /// Whether `Session::load` is running, so that anything with an effect outside the interpreter fails.
    bool is_loading = false;
    /// Created by the first use of an array's `tangent`. Every later statement propagates them.
    std::optional<Tangents> tangents;
    std::optional<TangentScope> tangent_scope;

private:
    llvm::StringMap<frontend::SourceModule*> library_files_;
};

}  // namespace weft::runtime
