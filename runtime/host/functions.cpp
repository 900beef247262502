// A live host's definitions as the front end's functions.
#include "frontend/interpreter/library.h"
#include "runtime/core/errors.h"
#include "runtime/host/bridge.h"
#include "runtime/kernel/kernel.h"

namespace weft {
namespace runtime {
namespace {

using frontend::EvalContext;
using frontend::Node;
using frontend::Object;
using frontend::Syntax;

/// The free names of one function. Each is asked for once, so that all instances and gradients of a kernel agree.
class Scope final : public frontend::HostedScope {
public:
    Scope(Bridge& bridge, LiveValue::Function function, LiveHost::When when)
        : bridge_(bridge), function_(function), when_(when) {}

    std::optional<Object> lookup(const EvalContext& here, std::string_view name) override {
        if (std::optional<Object> known = frontend::find_in(cached_values_, name)) return known;
        const auto found =
            bridge_.query_host(here, [&](LiveHost& host) { return host.lookup(function_, name, when_); });
        if (!found) return frontend::python_builtins(here.session).lookup(here, name);
        return cached_values_[name] = bridge_.to_object(here, *found);
    }

    void add_names(std::vector<std::string>& names) const override {
        llvm::append_range(names, bridge_.host->names(function_));
    }

    std::optional<Object> find_function_attribute(const EvalContext& here, std::string_view name) override {
        return bridge_.query_host(here, [&](LiveHost& host) { return host.function_attribute(function_, name); })
            .transform([&](const LiveValue& found) { return bridge_.to_object(here, found); });
    }

    std::optional<Object> find_builtin_overloads(const EvalContext& here, std::string_view name) override {
        return bridge_.query_host(here, [&](LiveHost& host) { return host.builtin_overloads(name); })
            .transform([&](const LiveValue& found) { return bridge_.to_object(here, found); });
    }

    Object evaluate_static(const EvalContext& here, const Node& expression, frontend::Frame& locals) override {
        LiveValues given;
        for (const auto& [name, object] : locals.variables) {
            std::optional<LiveValue> live = bridge_.to_live(here, object);
            // Only the front end can tell `len(v)` or `type(x)` of a variable that has no value yet.
            if (!live) return frontend::evaluate(here.session, expression, locals);
            given.emplace_back(name, std::move(*live));
        }
        const auto evaluate = [&](LiveHost& host) { return host.evaluate(function_, here.at.text(), given); };
        return bridge_.to_object(here, bridge_.query_host(here, evaluate));
    }

    /// Turns an expression into a name of this scope for the value that Python gave it, if Python did.
    void bind_evaluated(frontend::InterpreterContext& session, const Node* expression, const LiveValues& values,
                        std::string_view key) {
        const auto found = llvm::find_if(values, [&](const auto& each) { return each.first == key; });
        if (!expression || found == values.end()) return;
        const Object value = bridge_.to_object({session, expression->location}, found->second);
        const auto entry = cached_values_.try_emplace(std::to_string(expression->location.begin), value).first;
        // The tree was parsed for this function alone.
        const_cast<Node&>(*expression) = {
            .kind = Syntax::Name, .location = expression->location, .text = entry->first()};
    }

private:
    Bridge& bridge_;
    LiveValue::Function function_;
    LiveHost::When when_;
    frontend::Attributes cached_values_;
};

/// Parses the text where it stands in its file, so that diagnostics have the file's lines and columns.
const Node& parse(const EvalContext& here, const LiveDefinition& definition) {
    const Node* found = here.session.parse_definition(definition.file, definition.line, definition.text);
    if (!found) frontend::fail(here.at, "no 'def' is at {}:{}", definition.file, definition.line);
    return *found;
}

}  // namespace

frontend::Function& Bridge::function(const EvalContext& here, LiveValue::Function live) {
    if (const auto known = functions_.find(live.id); known != functions_.end()) return *known->second;
    const frontend::InterpreterContext::RecursionGuard step(here);
    const LiveDefinition definition = query_host(here, [&](LiveHost& asked) { return asked.definition(live); });
    const Node& node = parse(here, definition);
    frontend::InterpreterContext& session = here.session;
    auto& defined = session.make<Scope>(*this, live, LiveHost::When::Defined);
    for (const Node* parameter : node.parameters()) {
        defined.bind_evaluated(session, parameter->children[0], definition.annotations, parameter->text);
        defined.bind_evaluated(session, parameter->children[1], definition.defaults, parameter->text);
    }
    defined.bind_evaluated(session, node.result_annotation(), definition.annotations, "return");

    using Role = frontend::Function::Role;
    auto& made = session.make<frontend::Function>(node, session.make<Scope>(*this, live, LiveHost::When::Now), defined);
    made.role = live.id == kernel_.id ? Role::Kernel : (definition.snippet ? Role::Native : Role::Device);
    if (definition.snippet) made.snippet = frontend::to_text(here, session.string(here.at, *definition.snippet));
    if (definition.adjoint_snippet)
        made.adjoint_snippet = frontend::to_text(here, session.string(here.at, *definition.adjoint_snippet));
    for (const auto& [name, value] : definition.options) made.options[name] = to_object(here, value);
    if (definition.earlier_overload) made.earlier_overload = &function(here, *definition.earlier_overload);
    if (definition.gradient) made.gradient = &function(here, *definition.gradient);
    if (definition.replay) made.replay = &function(here, *definition.replay);
    functions_[live.id] = &made;
    return made;
}

std::optional<Object> Bridge::lookup(const EvalContext& here, std::string_view name) {
    if (name != kernel_key && name != kernel_name) return std::nullopt;
    return Object(function(here, kernel_));
}

}  // namespace runtime

Kernel compile_live(const Device& device, std::shared_ptr<LiveHost> host, LiveValue::Function kernel) {
    const auto bridge = std::make_shared<runtime::Bridge>(std::move(host), kernel);
    const auto module = std::make_shared<frontend::Module>(frontend::ModuleOptions{.host = bridge});
    module->load_string("<host>", "");
    const std::string name = runtime::translate_compile_errors([&] {
        return std::get<frontend::EvaluatedValue::Kernel>(module->evaluate(runtime::Bridge::kernel_key).value).name;
    });
    bridge->kernel_name = name;
    return runtime::make_kernel(module, name, device.state());
}

}  // namespace weft
