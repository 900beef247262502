#include "runtime/repl/top_level.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "runtime/core/errors.h"
#include "runtime/repl/warp/array_object.h"
#include "runtime/repl/warp/values.h"

namespace weft::repl {
namespace {

using frontend::Function;
using frontend::Node;
using frontend::Syntax;

/// The value of a name whose statement `load_statements` did not complete.
class Unavailable final : public HeapObject {
public:
    explicit Unavailable(ir::Diagnostic reason) {
        invalidation = std::make_shared<const ir::Diagnostic>(std::move(reason));
    }
    std::string describe() const override { return "a value that was not loaded"; }
};

/// The names that `statement` binds, with their current values.
using Bindings = std::vector<std::pair<std::string_view, std::optional<Object>>>;

Bindings get_bindings(const Node& statement, const frontend::Frame& globals) {
    Bindings bindings;
    visit_bound_names(statement, [&](std::string_view name) {
        bindings.emplace_back(name, frontend::find_in(globals.variables, name));
    });
    return bindings;
}

bool is_kernel_entity(const Object& value) {
    const Function* function = value.as<Function>();
    return function ? function->role != Function::Role::Host : value.as<ir::Type>() || value.as<frontend::Generic>();
}

bool is_option_statement(const Node& statement) {
    if (statement.is(Syntax::Call))
        return last_name(statement) == "set_module_options" || last_name(statement) == "overload";
    return statement.is(Syntax::Assign) && statement[1].is(Syntax::Attribute) &&
           last_name(statement[1][0]) == "config" && statement[1][0].is(Syntax::Attribute);
}

/// Records `statement`, which has run, if it is a definition. Otherwise removes the definitions that it replaced.
void record_statement(SessionState& session, const Node& statement) {
    Definition definition(statement);
    const Object value = session.get_globals().variables.lookup(definition.name);
    const bool is_alias =
        (statement.is(Syntax::Assign) || statement.is(Syntax::Declaration)) && statement[1].is(Syntax::Name) &&
        (is_kernel_entity(value) || value.as<Function>() || as_type(value) || value.as<frontend::Class>());
    const bool is_import = statement.is(Syntax::Import) || statement.is(Syntax::ImportFrom);
    if (!is_alias && !is_import && !is_definition(statement.kind) && !is_option_statement(statement))
        return visit_bound_names(statement, [&](std::string_view name) { session.definitions.remove(name); });
    definition.follows_dependencies = is_kernel_entity(value) || statement.is(Syntax::Call);
    // A function replaces the overload that has its parameter types.
    for (Function* later = value.as<Function>(); later && !definition.overload_key.empty();
         later = later->earlier_overload) {
        while (later->earlier_overload &&
               get_overload_key(later->earlier_overload->definition) == definition.overload_key)
            later->earlier_overload = later->earlier_overload->earlier_overload;
    }
    // These can change a kernel without changing a name that it uses.
    if (is_option_statement(statement) ||
        (statement.is(Syntax::Function) && value.as<Function>() && value.as<Function>()->is_device_function()))
        session.kernels.clear();
    session.definitions.add(std::move(definition));
}

std::vector<std::string> get_changed_names(const EvalContext& here, const Bindings& before) {
    std::vector<std::string> names;
    for (const auto& [name, old] : before) {
        const std::optional<Object> current = frontend::find_in(get_session(here).get_globals().variables, name);
        if (current && (!old || !is_same_constant(here, *old, *current))) names.emplace_back(name);
    }
    return names;
}

/// Runs the definitions that depend on the `changed` names again, and then those that depend on these.
void update_dependents(SessionState& session, std::vector<std::string> changed,
                       const ir::SourceFile* current_file = nullptr) {
    const llvm::SaveAndRestore without_effects(session.is_loading, true);
    for (const Definition& definition : std::vector(session.definitions.entries)) {
        const auto is_dependency = [&](const std::string& name) { return definition.depends_on(name); };
        const Node& statement = *definition.statement;
        if (!definition.follows_dependencies || statement.location.file == current_file ||
            llvm::none_of(changed, is_dependency))
            continue;
        try {
            run_statement(session, statement, session.get_globals());
            record_statement(session, statement);
            changed.push_back(definition.name);
        } catch (const ir::CompileError& failure) {
            session.report_warning(ir::Diagnostic(failure.diagnostics().front())
                                       .note(fmt::format("so '{}' is not updated", definition.name)));
        }
    }
}

/// An invalid kernel replaces nothing. If it is new it is kept, since what it needs may be defined later.
void check_kernel(const EvalContext& here, const Node& statement, const std::optional<Object>& earlier) {
    SessionState& session = get_session(here);
    Function* kernel = session.get_globals().variables.lookup(statement.text).as<Function>();
    if (!kernel || kernel->role != Function::Role::Kernel) return;
    try {
        for (const Kernel& instance : session.kernels.get_kernel(here, *kernel, session.device).instances()) {
            const std::vector<Diagnostic> warnings = instance.warnings();
            if (session.options.warn) session.options.warn(warnings);
        }
    } catch (const CompileError& error) {
        std::vector<Diagnostic> messages = error.diagnostics();
        if (earlier) {
            session.get_globals().variables[statement.text] = *earlier;
            messages.append_range(runtime::to_public({{ir::Severity::Note, {}, "the earlier definition stands"}}));
        } else {
            record_statement(session, statement);
        }
        throw CompileError(std::move(messages));
    }
}

/// Whether `expression` calls a device function or a builtin, or reads from an array or a vector.
bool has_kernel_type(const EvalContext& here, const Node& expression) {
    const Node* root = root_name(expression.is(Syntax::Call) ? expression[0] : expression);
    if (!root || root == &expression) return false;
    const Object value = get_session(here).get_globals().lookup(here, root->text).value_or(Object());
    const HeapObject* entity = value.as<HeapObject>();
    return is_kernel_entity(value) || (entity && entity->get_value_type()) ||
           entity == library_module(here.session, "warp")->as<HeapObject>();
}

/// Python's `repr`, except that kernel values are shown as NumPy shows their components.
std::string format_result(const EvalContext& here, const Node& expression, const Object& value) {
    const double* real = value.as<double>();
    const bool is_float32 = real && static_cast<float>(*real) == *real && has_kernel_type(here, expression);
    if (is_float32) return format_float(ir::Constant::of_float(ir::Scalar::F32, *real));
    if (value.as<frontend::TypedConstant>()) return to_string(to_value(here, value));
    return to_string(here, value, value.as<ArrayObject>() ? frontend::TextStyle::Str : frontend::TextStyle::Repr);
}

}  // namespace

void run_statement(SessionState& session, const Node& statement, frontend::Frame& globals) {
    if (statement.is(Syntax::Break) || statement.is(Syntax::Continue))
        frontend::fail(statement.location, "this statement is not inside a loop");
    if (execute(session.context, statement, globals))
        frontend::fail(statement.location, "'return' is not inside a function");
}

void run_interactively(SessionState& session, const Node& statement) {
    const EvalContext here{session.context, statement.location};
    const frontend::Heap::Scope temporaries(session.context.heap);
    check_interrupt(here);
    const Bindings before = get_bindings(statement, session.get_globals());
    run_statement(session, statement, session.get_globals());
    if (statement.is(Syntax::Function)) check_kernel(here, statement, before.front().second);
    any_node(statement, [&](const Node& node) {
        if (node.is(Syntax::Delete))
            any_node(node, [&](const Node& name) {
                if (name.is(Syntax::Name) && !session.get_globals().variables.contains(name.text))
                    session.definitions.remove(name.text);
                return false;
            });
        // A kernel may use the attribute or item as a constant.
        const bool assigns = node.is(Syntax::Assign) || node.is(Syntax::AugAssign);
        if (const Node* root = assigns ? root_name(node[1]) : nullptr; root && root != &node[1])
            session.kernels.erase_users(root->text);
        return false;
    });
    record_statement(session, statement);
    update_dependents(session, get_changed_names(here, before));
}

void load_statements(SessionState& session, const Node& body, frontend::Frame& globals) {
    const EvalContext here{session.context, body.location};
    const bool is_main = &globals == &session.get_globals();
    const llvm::SaveAndRestore without_effects(session.is_loading, true);
    const Bindings original = get_bindings(body, globals);
    for (const Node* statement : body.children) {
        try {
            run_statement(session, *statement, globals);
            if (is_main && !statement->is(Syntax::If)) record_statement(session, *statement);
        } catch (const ir::CompileError& failure) {
            frontend::check_interrupt({session.context, statement->location});
            visit_bound_names(*statement, [&](std::string_view name) {
                const std::optional<Object>& earlier =
                    std::ranges::find(original, name, &Bindings::value_type::first)->second;
                ir::Diagnostic reason = failure.diagnostics().front();
                if (!earlier || earlier->as<Unavailable>()) {
                    reason.note(fmt::format("so '{}' was not loaded", name));
                    globals.variables[name] = session.context.make<Unavailable>(std::move(reason));
                    return;
                }
                globals.variables[name] = *earlier;
                if (is_definition(statement->kind))
                    session.report_warning(reason.note("the earlier definition stands"));
            });
        }
    }
    if (is_main) update_dependents(session, get_changed_names(here, original), body.location.file);
}

}  // namespace weft::repl

void weft::runtime::SessionState::show_value(const frontend::Node& expression, const Object& value,
                                             const frontend::Namespace& frame) {
    if (!is_interactive || &frame != &get_globals() || value.is_none() || repl::is_option_statement(expression)) return;
    options.launch.output(repl::format_result({context, expression.location}, expression, value) + "\n");
    get_globals().variables["_"] = value;
}
