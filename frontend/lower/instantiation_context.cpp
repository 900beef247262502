#include "frontend/lower/instantiation_context.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/operators.h"
#include "frontend/lower/lowering.h"
#include "frontend/lower/native_functions.h"

namespace weft::frontend {
namespace {

bool same_inputs(const EvalContext& here, const std::vector<Input>& a, const std::vector<Input>& b) {
    here.session.consume_steps(here.at, 1);
    return llvm::equal(a, b, [&](const Input& x, const Input& y) {
        if (x.index() != y.index()) return false;
        return x.index() == 0 ? std::get<0>(x) == std::get<0>(y) : equal(here, std::get<1>(x), std::get<1>(y));
    });
}

std::string input_names(const std::vector<Input>& inputs) {
    llvm::SmallVector<std::string> names;
    for (const Input& input : inputs)
        names.push_back(input.index() == 0 ? std::get<0>(input).name() : describe(std::get<1>(input)));
    return llvm::join(names, ", ");
}

/// Whether every mention of `name` below `node` subscripts it, reads an attribute of it, or is `wp.adjoint[name]`.
bool is_only_indexed(const Node& node, std::string_view name) {
    if (node.is(Syntax::Name)) return node.text != name;
    llvm::ArrayRef<const Node*> children = node.children;
    if (node.is(Syntax::Subscript) && last_name(node[0]) == "adjoint") return true;
    if ((node.is(Syntax::Subscript) || node.is(Syntax::Attribute)) && node[0].is(Syntax::Name)) children = node.rest();
    return llvm::all_of(children, [&](const Node* child) { return !child || is_only_indexed(*child, name); });
}

}  // namespace

const std::vector<Pattern>& InstantiationContext::parameters(const Function& function) {
    if (const auto known = parameters_.find(&function); known != parameters_.end()) return known->second;
    std::vector<Pattern> patterns;
    for (const Node* parameter : function.definition.parameters()) {
        if (parameter->text.empty()) {
            patterns.emplace_back();
        } else if (parameter->op != Operator::Add) {
            fail(parameter->location, "a kernel or @wp.func cannot have variadic parameters");
        } else {
            patterns.push_back(parameter->children[0]
                                   ? evaluate_annotation(session, (*parameter)[0], function.at_definition)
                                   : Pattern{});
        }
        // An array shares its elements anyway, so a reference to one matters only if it may be rebound.
        if (Pattern& pattern = patterns.back();
            pattern.kind == Pattern::Kind::Reference && pattern.items[0].type.is(ir::Type::Kind::Array) &&
            function.role == Function::Role::Device && is_only_indexed(function.definition.body(), parameter->text)) {
            pattern = Pattern(pattern.items[0]);
        }
        if (patterns.back().is_exact() && patterns.back().type.is(ir::Type::Kind::Void)) {
            fail(parameter->location, "a parameter cannot be of type None");
        }
    }
    return parameters_[&function] = std::move(patterns);
}

ir::FunctionRef InstantiationContext::instantiate(const Function& function, const std::vector<Input>& inputs,
                                                  bool backward, Location call) {
    std::deque<Instance>& all = instances_[&function];
    const auto found = llvm::find_if(all, [&](const Instance& each) {
        return each.backward == backward && same_inputs({session, call}, each.inputs, inputs);
    });
    const bool is_new = found == all.end();
    Instance& instance = is_new ? all.emplace_back(Instance{inputs, backward}) : *found;
    if (is_new) {
        try {
            instance.lowered = lower(function, inputs, backward);
        } catch (const CompileError& failure) {
            instance.failure = failure;
        }
    }
    if (instance.lowered) return instance.lowered;
    if (!instance.failure) {
        fail(error(call, "'{}' calls itself, and kernels cannot recurse", function.name()).help("use a loop"));
    }
    if (function.role == Function::Role::Kernel) throw CompileError(*instance.failure);
    const bool is_generic = !llvm::all_of(parameters(function), std::mem_fn(&Pattern::is_exact));
    throw with_note(
        *instance.failure,
        fmt::format("in the call of '{}'{}", function.name(), is_generic ? " with (" + input_names(inputs) + ")" : ""),
        call);
}

ir::FunctionRef InstantiationContext::lower(const Function& function, const std::vector<Input>& inputs, bool backward) {
    open_.push_back(&function);
    const llvm::scope_exit close([this] { open_.pop_back(); });
    const auto lowered = function.role == Function::Role::Native
                             ? lower_native(function, inputs, backward)
                             : FunctionLowering::run(*this, function, inputs, backward);
    if (backward && function.is_device_function()) attach_gradient_functions(function, inputs, lowered->info);
    return lowered;
}

std::shared_ptr<ir::Function> InstantiationContext::lower_native(const Function& function,
                                                                 const std::vector<Input>& inputs, bool backward) {
    std::vector<SnippetParameter> declared;
    for (const auto& [parameter, pattern, input] :
         llvm::zip(function.definition.parameters(), parameters(function), inputs)) {
        if (const ir::Type* type = std::get_if<ir::Type>(&input))
            declared.push_back({std::string(parameter->text), *type, pattern.kind == Pattern::Kind::Reference});
    }
    ir::Type result;
    if (const Node* annotation = function.definition.result_annotation()) {
        const Pattern pattern = evaluate_annotation(session, *annotation, function.at_definition);
        if (!pattern.is_exact()) fail(annotation->location, "the result of a native function needs a concrete type");
        result = pattern.type;
    }
    uses_block_dim = true;
    auto lowered = lower_snippet(function, declared, result, request.block_dim);
    if (backward && function.adjoint_snippet) lowered->info.adjoint = lower_adjoint_snippet(function, declared, result);
    return lowered;
}

void InstantiationContext::attach_gradient_functions(const Function& function, const std::vector<Input>& inputs,
                                                     ir::FunctionInfo& info) {
    const EvalContext here{session, function.definition.location};
    while (searched_modules_ < session.sources.size()) {
        SourceModule& module = *session.sources[searched_modules_++];
        for (const std::string_view decorator : {"func_grad", "func_replay"}) {
            std::vector<Diagnostic> failures = module.run_mentions(here, decorator);
            if (!failures.empty()) throw CompileError(std::move(failures));
        }
    }
    const auto is_reference = [](const Pattern& pattern) { return pattern.kind == Pattern::Kind::Reference; };
    if ((function.gradient || function.replay) && llvm::any_of(parameters(function), is_reference)) {
        fail(here.at, "a function with a wp.ref parameter cannot have a custom gradient or replay");
    }
    const auto check_parameters = [&](const Function& companion, const std::vector<Input>& expected) {
        const bool fits = llvm::equal(parameters(companion), expected, [&](const Pattern& pattern, const Input& input) {
            return !is_reference(pattern) && (input.index() == 1 || pattern.accepts(std::get<0>(input)));
        });
        if (fits) return;
        fail(error(companion.definition.location, "'{}' must accept ({})", companion.name(), input_names(expected))
                 .note(fmt::format("to go with '{}'", function.name()), here.at));
    };
    if (const Function* gradient = function.gradient) {
        std::vector<Input> expected = inputs;
        if (info.result.is(ir::Type::Kind::Tuple)) {
            for (const ir::Field& item : info.result.fields()) expected.emplace_back(item.type);
        } else if (!info.result.is(ir::Type::Kind::Void)) {
            expected.emplace_back(info.result);
        }
        check_parameters(*gradient, expected);
        info.adjoint = FunctionLowering::run(*this, *gradient, expected, false, inputs.size());
    }
    if (const Function* replay = function.replay) {
        check_parameters(*replay, inputs);
        info.replay = instantiate(*replay, inputs, true, here.at);
        if (info.replay->info.result != info.result) {
            fail(replay->definition.location, "'{}' must return {}, as '{}' does", replay->name(), info.result.name(),
                 function.name());
        }
    }
}

void InstantiationContext::warn(Diagnostic warning) {
    warning.severity = ir::Severity::Warning;
    if (warned_.insert({warning.location.file, warning.location.begin}).second) warnings.push_back(std::move(warning));
}

std::string signature_text(const Function& function) {
    std::vector<std::string> parameters;
    for (const Node* parameter : function.definition.parameters()) parameters.push_back(excerpt(parameter->location));
    return fmt::format("{}({})", function.name(), llvm::join(parameters, ", "));
}

}  // namespace weft::frontend
