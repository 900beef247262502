#include "frontend/interpreter/functions.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/hosted.h"
#include "frontend/interpreter/iterators.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/program.h"

namespace weft::frontend {
namespace {

bool takes_rest(const Node* parameter) { return parameter->op == Operator::Mul; }
bool takes_keywords(const Node* parameter) { return parameter->op == Operator::Pow; }

bool contains_yield(const Node* node) {
    return node && !is_definition(node->kind) &&
           (node->is(Syntax::Suspend) || llvm::any_of(node->children, contains_yield));
}

}  // namespace

Object make_function(const EvalContext& here, const Node& node, Namespace& scope) {
    InterpreterContext& session = here.session;
    const Node& definition = session.get_definition(node);
    if (!session.program) return session.make<Function>(definition, scope.enclosing(), scope.frozen(here));
    // A copy of every variable would keep all arrays alive.
    auto& frozen = session.make<Frame>(scope);
    if (!is_library_code(definition.location)) {
        visit_definition_time_names(definition, [&](std::string_view name) {
            if (const std::optional<Object> value = scope.lookup(here, name)) frozen.variables[name] = *value;
        });
    }
    auto& function = session.make<Function>(definition, scope.enclosing(), frozen);
    for (const Node* parameter : definition.parameters()) {
        if (parameter->children[1]) function.get_default(here, *parameter);
    }
    return function;
}

void visit_definition_time_names(const Node& definition, llvm::function_ref<void(std::string_view)> visit) {
    const auto visit_name = [&](const Node& node) { return node.is(Syntax::Name) && (visit(node.text), false); };
    any_node(definition[1], visit_name);
    if (definition.result_annotation()) any_node(*definition.result_annotation(), visit_name);
    any_node(definition.body(), [&](const Node& node) {
        return node.is(Syntax::Call) && last_name(node) == "static" && any_node(node, visit_name);
    });
}

std::optional<std::string> Function::format(const EvalContext&, TextStyle) {
    return fmt::format("<{} {}>",
                       role == Role::Host     ? "function"
                       : role == Role::Kernel ? "wp.kernel"
                                              : "wp.func",
                       name());
}

void Function::visit_references(ReferenceVisitor visit) {
    for (Object& reference : references_) visit(reference);
    for (auto& attribute : attributes_) visit(attribute.second);
    for (auto& parameter : defaults_) visit(parameter.second);
}

std::string Function::describe() const {
    return fmt::format("the {} '{}'", role == Role::Kernel ? "kernel" : "function", name());
}

std::optional<Object> Function::attribute(const EvalContext& here, std::string_view member_name) {
    if (std::optional<Object> set = find_in(attributes_, member_name)) return set;
    if (auto* host = dynamic_cast<HostedScope*>(&closure)) return host->find_function_attribute(here, member_name);
    if (member_name == "__doc__") return get_docstring(definition.body());
    if (member_name == "__name__" || member_name == "__qualname__" || member_name == "key") return name();
    return std::nullopt;
}

void Function::set_attribute(const EvalContext& here, std::string_view member_name, const Object& value) {
    here.session.save(attributes_);
    attributes_[member_name] = value;
}

Object Function::get_default(const EvalContext& here, const Node& parameter) {
    if (const auto found = defaults_.find(&parameter); found != defaults_.end()) return found->second;
    // Not a copy, as `evaluate` returns in a frozen scope: Python keeps the object itself.
    const Node& expression = parameter[1];
    const std::optional<Object> named =
        expression.is(Syntax::Name) ? at_definition.lookup(here, expression.text) : std::nullopt;
    const Object value = named ? *named : evaluate(here.session, expression, at_definition);
    return defaults_[&parameter] = value;
}

Object Function::call(const Call& call) {
    if (!cached_results) return run_body(call);
    const auto is_equal = [&](const Object& a, const Object& b) {
        return a.as<HeapObject>() && !a.as<Sequence>() && !as_number(a)
                   ? a.as<HeapObject>() == b.as<HeapObject>()
                   : !b.as<UnresolvedImport>() && equal(call, a, b);
    };
    call.session.consume_steps(call.at, cached_results->size());
    for (const auto& [earlier, result] : *cached_results) {
        if (earlier.keywords == call.keywords && llvm::equal(earlier.values, call.values, is_equal))
            return require_valid(result);
    }
    const Object result = run_body(call);
    cached_results->emplace_back(call, result);
    return result;
}

Object Function::run_body(const Call& call) {
    InterpreterContext& session = call.session;
    const bool needs_compiler = role == Role::Native || earlier_overload;
    if (is_device_function() && !session.is_compiling() && (needs_compiler || session.program->is_interactive))
        return session.program->call_in_kernel(*this, call);
    if (role == Role::Kernel && session.program)
        fail(error(call.at, "{} cannot be called", describe())
                 .help(fmt::format("use wp.launch({}, dim, inputs)", name())));
    if (role == Role::Kernel || needs_compiler) fail(call.at, "{} cannot be called at compile time", describe());
    if (!is_library_code(definition.location)) check_interrupt(call);
    if (!is_generator_) is_generator_ = session.program && contains_yield(&definition.body());

    const Heap::Scope temporaries(session.heap);
    Frame& frame = bind_parameters(call);
    try {
        for (const Node* parameter : definition.parameters()) {
            if (frame.variables.contains(parameter->text)) continue;
            frame.variables[parameter->text] = get_default(call, *parameter);
        }
        if (!*is_generator_) return execute(session, definition.body(), frame).value_or(Object());
    } catch (const CompileError& failure) {
        rethrow_from_call(failure, name(), call.at);
    }
    return session.make<Generator>(Objects{frame},
                                   [&session, &body = definition.body()](const Objects& captured, ItemVisitor visit) {
                                       Frame& generator_frame = *captured[0].as<Frame>();
                                       generator_frame.consumer = visit;
                                       execute(session, body, generator_frame);
                                   });
}

Frame& Function::bind_parameters(const Call& call) {
    llvm::SmallVector<std::string_view> keywords(call.positional().size());
    llvm::append_range(keywords, call.keywords);
    const auto indices = builtins::bind_arguments(get_formal_parameters(definition), keywords);
    // Python's version of a library function may accept these arguments, so a program must not catch the error.
    if (!indices && is_library_code(definition.location)) fail(call.at, "'{}' {}", name(), indices.error().describe());
    if (!indices) raise_error(call.at, "TypeError", "'{}' {}", name(), indices.error().describe());

    auto& frame = call.session.make<Frame>(closure);
    if (!call.values.empty()) frame.receiver = call.values[0];
    const auto parameters = definition.parameters();
    call.session.consume_steps(call.at, 2 * parameters.size() + 2);
    for (const Node* parameter : parameters) {
        if (takes_rest(parameter)) frame.variables[parameter->text] = new_tuple(call, {});
        if (takes_keywords(parameter)) frame.variables[parameter->text] = call.session.make<Dictionary>();
    }
    for (size_t n = 0; n < keywords.size(); ++n) {
        const Node* parameter = parameters[(*indices)[n]];
        Object& variable = frame.variables[parameter->text];
        if (takes_rest(parameter)) {
            variable.as<Sequence>()->values.push_back(call.values[n]);
        } else if (takes_keywords(parameter)) {
            variable.as<Dictionary>()->set(call, call.session.intern(keywords[n]), call.values[n]);
        } else {
            variable = call.values[n];
        }
    }
    return frame;
}

void Function::overload_of(const EvalContext& here, const std::optional<Object>& earlier) {
    Function* other = earlier ? earlier->as<Function>() : nullptr;
    // Running one definition again, in a loop, still overloads; but a function never overloads itself.
    for (const Function* each = other; each; each = each->earlier_overload) {
        if (each == this) return;
        here.session.consume_steps(here.at, 1);
    }
    if (other && other->is_device_function()) earlier_overload = other;
}

llvm::SmallVector<builtins::FormalParameter> get_formal_parameters(const Node& definition) {
    using enum builtins::FormalParameter::Kind;
    llvm::SmallVector<builtins::FormalParameter> formals;
    for (const Node* parameter : definition.parameters()) {
        formals.push_back({parameter->text,
                           takes_rest(parameter)       ? Variadic
                           : takes_keywords(parameter) ? Keywords
                                                       : Named,
                           parameter->children[1] != nullptr});
    }
    return formals;
}

}  // namespace weft::frontend
