#include "runtime/repl/state.h"

#include <llvm/ADT/ScopeExit.h>

#include <cstdio>

#include "builtins/core/registry.h"
#include "frontend/interpreter/classes.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/core/stack.h"
#include "runtime/kernel/kernel.h"
#include "runtime/repl/library/sources.h"
#include "runtime/repl/native.h"
#include "runtime/repl/top_level.h"

namespace weft::runtime {
namespace {

using frontend::is_library_code;
using frontend::ProgramError;

std::optional<frontend::Object> find_native_function(const frontend::EvalContext& here, std::string_view name) {
    for (const auto table : {repl::get_system_functions(), repl::get_array_functions(), repl::get_launch_functions(),
                             repl::get_handle_functions(), repl::get_ndarray_functions(),
                             repl::get_elementwise_functions(), repl::get_random_functions()}) {
        if (const frontend::LibraryEntry* entry = find_entry(table, name))
            return frontend::Object(here.session.make<frontend::LibraryFunction>(*entry));
    }
    return std::nullopt;
}

bool is_in_user_code(const Diagnostic& diagnostic) {
    return !diagnostic.file.empty() && !is_library_code(diagnostic.file);
}

/// Removes the notes about library code, which means nothing to the user.
std::vector<ir::Diagnostic> hide_library_code(std::vector<ir::Diagnostic> diagnostics) {
    for (ir::Diagnostic& diagnostic : diagnostics) {
        std::erase_if(diagnostic.notes, [&](const ir::Diagnostic& note) {
            return is_library_code(note.location) || (note.location && note.location == diagnostic.location);
        });
        if (is_library_code(diagnostic.location)) diagnostic.location = {};
    }
    return diagnostics;
}

/// Combines the diagnostics of `cause`, which the runtime threw, with where the program was, which `failure` has.
std::vector<Diagnostic> locate_cause(const Error& cause, const ProgramError& failure) {
    std::vector<ir::Diagnostic> located = hide_library_code(failure.diagnostics());
    std::vector<Diagnostic> diagnostics = cause.diagnostics();
    const Diagnostic& first = diagnostics.front();
    const ir::Location at = located.front().location;
    if (!is_in_user_code(first) || (at && first.file == at.file->path() && first.line == at.line() &&
                                    first.column == at.column() && first.text.contains(at.text())))
        return to_public(located);
    located.front().severity = ir::Severity::Note;
    located.front().message = "called from here";
    std::erase_if(located.front().notes, [](const ir::Diagnostic& note) { return !note.location; });
    if (at) diagnostics.append_range(to_public(located));
    return diagnostics;
}

/// Throws an error of the most derived of `Errors` that `cause` is.
template <class... Errors>
[[noreturn]] void rethrow_as_cause(const Error& cause, const std::vector<Diagnostic>& diagnostics) {
    ((dynamic_cast<const Errors*>(&cause) ? throw Errors(diagnostics) : void()), ...);
    throw Error(diagnostics);
}

[[noreturn]] void throw_public_error(const ProgramError& failure) {
    const std::vector<Diagnostic> diagnostics = to_public(hide_library_code(failure.diagnostics()));
    if (failure.type == "MemoryError") throw DeviceError(diagnostics);
    if (!failure.cause) failure.is_catchable() ? throw CompileError(diagnostics) : throw Cancelled(diagnostics);
    try {
        std::rethrow_exception(failure.cause);
    } catch (const Error& cause) {
        rethrow_as_cause<DeterminismError, CompileError, ArgumentError, KernelFault, DeviceError, Cancelled>(
            cause, locate_cause(cause, failure));
    }
}

}  // namespace

SessionState::SessionState(weft::Device initial_device, SessionOptions given)
    : device(std::move(initial_device)),
      options(std::move(given)),
      context({.import_roots = options.module.import_roots, .constants = options.module.constants}, this),
      main(frontend::make_program_module(context, "__main__", "")) {
    validate_launch_options(options.launch);
    if (!options.error_output)
        options.error_output = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); };
    interrupt_flag = options.launch.cancel.get();
    context.import_roots = options.module.import_roots;
    main.predefined["wp"] = *library_module(context, "warp");
    main.predefined["np"] = *library_module(context, "numpy");
    try {
        load_constants(context);
    } catch (const ir::CompileError& error) {
        throw ArgumentError(to_public(error.diagnostics()));
    }
}

// Graphs and tapes hold callbacks that refer to the other members.
SessionState::~SessionState() { context.heap.clear(); }

frontend::SourceModule* SessionState::find_library_file(std::string_view name) {
    const auto [entry, is_new] = library_files_.try_emplace(name);
    if (!is_new) return entry->second;
    std::string file_name = std::string(name) + ".py";
    std::ranges::replace(file_name.begin(), file_name.end() - 3, '.', '_');
    const std::optional<std::string_view> text = repl::find_library_source(file_name);
    if (!text) return nullptr;
    const std::string path = std::string(frontend::library_path_prefix) + file_name;
    frontend::SourceModule& module = make_program_module(context, std::string(name), path);
    entry->second = &module;
    execute(context, context.parse_module(path, std::string(*text)), *module.globals);
    return &module;
}

std::optional<frontend::Object> SessionState::find_module(const EvalContext& here, std::string_view name) {
    static constexpr frontend::Library::Contents native{"_native", {}, find_native_function, nullptr, false};
    if (name == native.name && is_library_code(here.at))
        return Object(context.make<frontend::Library>(native, nullptr));
    // A file such as os_path.py is a submodule, and session_tools.py is for `Session` alone.
    if (frontend::SourceModule* module = name.contains('_') ? nullptr : find_library_file(name)) return Object(*module);
    if (const frontend::SourceModule* sys = library_files_.lookup("sys")) {
        context.import_roots.clear();
        for (const Object& root : items(here, sys->globals->variables.lookup("path")))
            context.import_roots.push_back(to_string(here, root));
    }
    return std::nullopt;
}

std::optional<frontend::Object> SessionState::find_member(const EvalContext&, std::string_view module,
                                                          std::string_view name) {
    const frontend::SourceModule* file = find_library_file(module);
    if (!file) return std::nullopt;
    const std::optional<Object> found = frontend::find_in(file->globals->variables, name);
    if (!found) {
        const std::string inner_name = fmt::format("{}.{}", module, name);
        frontend::SourceModule* inner = name.starts_with('_') ? nullptr : find_library_file(inner_name);
        return inner ? std::optional<Object>(*inner) : std::nullopt;
    }
    if (auto* type = found->as<frontend::Class>(); type && module == "warp")
        type->kernel_type = builtins::named_type(name);
    // What the file imports is not one of its members.
    const auto* imported = found->as<frontend::SourceModule>();
    const bool is_import = frontend::is_library(*found) || (imported && !imported->name.starts_with(module));
    return is_import ? std::nullopt : found;
}

std::vector<std::string> SessionState::get_member_names(std::string_view module) {
    const EvalContext here{context, {}};
    const frontend::SourceModule* file = find_library_file(module);
    std::vector<std::string> names = file ? file->attribute_names() : std::vector<std::string>();
    std::erase_if(names,
                  [&](const std::string& name) { return name.starts_with('_') || !find_member(here, module, name); });
    return names;
}

void SessionState::run_module(const frontend::Node& body, frontend::SourceModule& module) {
    module.predefined["__doc__"] = frontend::get_docstring(body);
    if (is_loading) return repl::load_statements(*this, body, *module.globals);
    for (const frontend::Node* statement : body.children) repl::run_statement(*this, *statement, *module.globals);
}

void SessionState::rethrow_host_error(ir::Location at) {
    const auto raise = [&](std::string_view type, const Error& error) {
        const Diagnostic& first = error.diagnostics().front();
        ir::Diagnostic diagnostic{.location = at, .message = first.message};
        for (const Diagnostic& note : first.notes) {
            if (note.severity == Severity::Help) diagnostic.help(note.message);
        }
        return ProgramError(type, {diagnostic}, {}, std::current_exception());
    };
    try {
        throw;
    } catch (const Cancelled& error) {
        throw raise("KeyboardInterrupt", error);
    } catch (const ArgumentError& error) {
        throw raise("ArgumentError", error);
    } catch (const Error& error) {
        throw raise("RuntimeError", error);
    } catch (const std::bad_alloc&) {
        frontend::raise_error(at, "MemoryError", "out of memory");
    } catch (const std::length_error&) {
        frontend::raise_error(at, "MemoryError", "out of memory");
    }
}

void SessionState::run_request(llvm::function_ref<void(const EvalContext&)> work) {
    if (tangents && !active_tangents) tangent_scope.emplace(*tangents);
    const llvm::scope_exit finish([&] { tangent_scope.reset(); });
    try {
        run_on_large_stack([&] {
            const frontend::Heap::Scope temporaries(context.heap);
            work({context, {}});
        });
    } catch (const ProgramError& failure) {
        throw_public_error(failure);
    } catch (const ir::CompileError& failure) {
        throw_public(ir::CompileError(hide_library_code(failure.diagnostics())));
    }
}

void SessionState::report_warning(ir::Diagnostic warning) const {
    warning.severity = ir::Severity::Warning;
    if (options.warn) options.warn(to_public(hide_library_code({std::move(warning)})));
}

}  // namespace weft::runtime
