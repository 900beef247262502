#include "weft/session.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/functions.h"
#include "frontend/syntax/lexer.h"
#include "runtime/core/errors.h"
#include "runtime/repl/top_level.h"
#include "runtime/repl/warp/array_object.h"
#include "runtime/repl/warp/values.h"
#include "weft/files.h"

namespace weft {
namespace repl {
namespace {

/// Makes the directory of the file `path` the first import root.
void add_import_root(const EvalContext& here, const std::string& path) {
    const llvm::StringRef directory = llvm::sys::path::parent_path(path);
    call_library(here, "sys", "_add_import_root", {make_text(here, directory.empty() ? "." : directory)});
}

/// The variables of the session that are not definitions, as a dictionary in the order of their names.
Object get_variables(const EvalContext& here) {
    SessionState& session = get_session(here);
    std::vector<std::string> names = session.main.attribute_names();
    llvm::sort(names);
    auto& variables = here.session.make<frontend::Dictionary>();
    for (const std::string& name : names) {
        const Object& value = session.get_globals().variables[name];
        const HeapObject* entity = value.as<HeapObject>();
        if (name != "_" && !session.definitions.contains(name) && !(entity && entity->invalidation))
            variables.set(here, make_text(here, name), value);
    }
    return variables;
}

}  // namespace
}  // namespace repl

using frontend::EvalContext;
using frontend::Object;

LineEnding classify_line(std::string_view text) {
    using Kind = frontend::Token::Kind;
    const ir::SourceFile file("", llvm::StringRef(text).ltrim().str() + (text.ends_with('\n') ? "" : "\n"));
    LineEnding ending = LineEnding::Statement;
    runtime::run_compiler([&] {
        try {
            for (const frontend::Token& token : frontend::tokenize(file)) {
                if (token.kind < Kind::Newline)
                    ending = file.text()[token.begin] == ':' ? LineEnding::BlockHeader : LineEnding::Statement;
            }
        } catch (const ir::CompileError&) {  // NOLINT(bugprone-empty-catch): reported when the statement is parsed.
        }
        if (frontend::is_unterminated(file)) ending = LineEnding::Open;
    });
    return ending;
}

Session::Session(const Device& device, SessionOptions options)
    : Handle(std::make_shared<runtime::SessionState>(device, std::move(options))) {}

void Session::execute(std::string_view text) const {
    state().run_request([&](const EvalContext& here) {
        const llvm::SaveAndRestore interactive(state().is_interactive, true);
        const frontend::Node& body = here.session.parse_module(state().options.module.name, std::string(text));
        for (const frontend::Node* statement : body.children) repl::run_interactively(state(), *statement);
    });
}

int Session::run_script(const std::string& path, const std::vector<std::string>& arguments) const {
    int status = 0;
    state().run_request([&](const EvalContext& here) {
        const frontend::Node& body = here.session.parse_module(path, read_file(path));
        frontend::Objects words{repl::make_text(here, path)};
        for (const std::string& argument : arguments) words.push_back(repl::make_text(here, argument));
        repl::call_library(here, "sys", "_set_arguments", {new_tuple(here, words)});
        repl::add_import_root(here, path);
        state().main.predefined["__file__"] = words.front();
        try {
            state().run_module(body, state().main);
        } catch (const frontend::ProgramError& failure) {
            if (failure.type != "SystemExit") throw;
            status = to_integer(here, repl::call_library(here, "sys", "_get_exit_status", {failure.value}));
        }
        // A fault on a GPU is reported by the next synchronization.
        state().device.synchronize();
    });
    return status;
}

void Session::load(const std::string& path) const {
    state().run_request([&](const EvalContext& here) {
        const frontend::Node& body = here.session.parse_module(path, read_file(path));
        repl::add_import_root(here, path);
        // The files that it imports may have changed too.
        for (const frontend::SourceModule* module : here.session.sources) {
            const auto is_module = [&](const auto& entry) { return entry.second == module; };
            if (const auto found = llvm::find_if(here.session.modules, is_module); found != here.session.modules.end())
                here.session.modules.erase(found);
        }
        state().kernels.clear();
        frontend::Attributes& globals = state().get_globals().variables;
        globals["__name__"] = repl::make_text(here, "loaded");
        state().main.predefined["__file__"] = repl::make_text(here, path);
        const llvm::scope_exit restore_name([&] { globals.erase("__name__"); });
        repl::load_statements(state(), body, state().get_globals());
    });
}

std::vector<std::string> Session::save(const std::string& path) const {
    std::vector<std::string> omissions;
    state().run_request([&](const EvalContext& here) {
        const Object result =
            repl::call_library(here, "session_tools", "save",
                               {repl::make_text(here, path), repl::make_text(here, state().definitions.get_text()),
                                repl::get_variables(here)});
        for (const Object& message : items(here, result)) omissions.emplace_back(to_text(here, message));
    });
    return omissions;
}

std::vector<std::pair<std::string, std::string>> Session::describe_variables() const {
    std::vector<std::pair<std::string, std::string>> descriptions;
    state().run_request([&](const EvalContext& here) {
        const Object variables = repl::get_variables(here);
        for (const Object& name : items(here, variables))
            descriptions.emplace_back(to_text(here, name),
                                      to_text(here, repl::call_library(here, "session_tools", "describe",
                                                                       {subscript(here, variables, name)})));
    });
    return descriptions;
}

std::string Session::source() const {
    std::string text;
    state().run_request([&](const EvalContext& here) {
        const Object variables = repl::get_variables(here);
        for (const Object& name : items(here, variables)) {
            if (state().definitions.mentions(to_text(here, name)))
                text += to_text(here, repl::call_library(here, "session_tools", "write_constant",
                                                         {name, subscript(here, variables, name)}));
        }
    });
    return text + state().definitions.get_text();
}

Value Session::evaluate(std::string_view expression) const {
    std::optional<Value> value;
    state().run_request([&](const EvalContext& outer) {
        const llvm::SaveAndRestore interactive(state().is_interactive, true);
        const frontend::Node& node = outer.session.parse_text(state().options.module.name, expression);
        const EvalContext here{outer.session, node.location};
        translate_host_errors(here, [&] {
            const Object result = frontend::evaluate(here.session, node, state().get_globals());
            value = repl::to_value(here, repl::call_library(here, "session_tools", "to_kernel_value", {result}));
        });
    });
    return *value;
}

void Session::set_variable(std::string_view name, const Value& value) const {
    state().run_request([&](const EvalContext& here) {
        state().get_globals().variables[name] = repl::to_object(here, value);
        state().definitions.remove(name);
    });
}

Kernel Session::kernel(std::string_view name) const {
    std::optional<Kernel> kernel;
    state().run_request([&](const EvalContext& here) {
        const auto find_kernel = [&](std::string_view candidate) {
            auto* function = state().get_globals().variables.lookup(candidate).as<frontend::Function>();
            return function && function->role == frontend::Function::Role::Kernel ? function : nullptr;
        };
        if (frontend::Function* function = find_kernel(name))
            return void(kernel = repl::make_detached_kernel(here, *function));
        std::vector<std::string> names = state().main.attribute_names();
        std::erase_if(names, [&](const std::string& candidate) { return !find_kernel(candidate); });
        llvm::sort(names);
        runtime::throw_argument_error("no kernel is called '{}'; the source has {}", name,
                                      runtime::format_quoted_list(names));
    });
    return *kernel;
}

double Session::launch_seconds() const { return state().launch_seconds; }

std::vector<std::string> Session::completions(std::string_view prefix) const {
    std::vector<std::string> names;
    const size_t dot = prefix.rfind('.');
    try {
        state().run_request([&](const EvalContext& here) {
            if (dot == std::string_view::npos) {
                state().get_globals().add_names(names);
                return names.append_range(std::array{"np", "wp"});
            }
            const Object owner = frontend::evaluate(here.session, here.session.parse_text("", prefix.substr(0, dot)),
                                                    state().get_globals());
            if (const auto* entity = owner.as<frontend::HeapObject>()) names = entity->attribute_names();
        });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what cannot be evaluated has no completions.
    }
    const std::string_view owner = prefix.substr(0, dot + 1), start = prefix.substr(dot + 1);
    std::erase_if(names, [&](const std::string& name) {
        return !name.starts_with(start) || (start.empty() && name.starts_with('_'));
    });
    for (std::string& name : names) name.insert(0, owner);
    llvm::sort(names);
    names.erase(llvm::unique(names), names.end());
    return names;
}

void Session::set_device(const Device& device) const {
    std::map<repl::ArrayObject*, Array> moved;
    for (const auto& variable : state().get_globals().variables) {
        auto* object = variable.second.as<repl::ArrayObject>();
        if (!object || object->array.device() == device || object->array.type().array_kind() != ArrayKind::Plain)
            continue;
        const Array copy = object->array.to(device);
        moved.emplace(object, object->array.has_grad() ? copy.with_grad(object->array.grad().to(device)) : copy);
    }
    for (const auto& [object, array] : moved) object->replace(array);
    state().device = device;
}

}  // namespace weft
