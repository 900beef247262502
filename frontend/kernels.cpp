#include "frontend/kernels.h"

#include <llvm/ADT/StringSet.h>

#include "frontend/interpreter/library.h"
#include "frontend/limits.h"
#include "frontend/lower/instantiation_context.h"
#include "ir/core/tile_ops.h"
#include "ir/passes/insert_finite_checks.h"

namespace weft::frontend {
namespace {

constexpr size_t default_max_unroll = 16;

bool has_kernel_decorator(const Node& node) {
    return node.is(Syntax::Function) &&
           llvm::any_of(node.decorators(), [](const Node* decorator) { return last_name(*decorator) == "kernel"; });
}

/// Whether a statement may define a kernel: by decorator, under any name, or by calling a factory of the same file.
bool may_define_kernel(const EvalContext& here, SourceModule& module, const Node& statement,
                       const llvm::StringSet<>& factories) {
    if (statement.is(Syntax::Assign)) {
        return statement[0].is(Syntax::Call) && factories.contains(last_name(statement[0]));
    }
    return statement.is(Syntax::Function) && llvm::any_of(statement.decorators(), [&](const Node* decorator) {
               const Node& head = decorator->is(Syntax::Call) ? (*decorator)[0] : *decorator;
               return head.is(Syntax::Name) &&
                      is_library_function(module.lookup(here, head.text).value_or(Object()), "kernel");
           });
}

Function* as_kernel(const std::optional<Object>& object) {
    Function* function = object ? object->as<Function>() : nullptr;
    return function && function->role == Function::Role::Kernel ? function : nullptr;
}

/// Looks an option up in the kernel's decorator, then its module's options, then `wp.config`.
class OptionReader {
public:
    OptionReader(InterpreterContext& session, const Function& kernel, std::vector<Diagnostic>& warnings)
        : here_{session, kernel.definition.location},
          kernel_(kernel),
          module_(kernel.closure.module()),
          warnings_(warnings) {
        run("set_module_options");
    }

    std::optional<Object> find(std::string_view name) {
        if (std::optional<Object> own = find_in(kernel_.options, name)) return own;
        if (std::optional<Object> shared = module_ ? find_in(module_->options, name) : std::nullopt) return shared;
        run(name);
        return find_in(here_.session.config, name);
    }
    void read(std::string_view name, bool& flag) {
        if (const std::optional<Object> value = find(name); value && !value->is_none()) flag = truth(here_, *value);
    }

private:
    void run(std::string_view word) {
        if (!module_) return;
        for (Diagnostic& failure : module_->run_mentions(here_, word)) {
            failure.severity = ir::Severity::Warning;
            warnings_.push_back(failure.note("so an option that the file sets is ignored"));
        }
    }

    EvalContext here_;
    const Function& kernel_;
    SourceModule* module_;
    std::vector<Diagnostic>& warnings_;
};

}  // namespace

Function& find_kernel(InterpreterContext& session, SourceModule& module, std::string_view name) {
    const EvalContext here{session, {}};
    const std::optional<Object> found = module.final_value(here, name);
    const Node* definition = module.find_last_definition(name);
    if (!as_kernel(found.transform(require_valid)))
        fail(definition ? definition->location : Location(), "'{}' is not a kernel", name);
    return *as_kernel(found);
}

std::vector<std::string> kernel_names(InterpreterContext& session, SourceModule& module) {
    std::vector<std::string> names;
    llvm::StringSet<> seen, factories{"kernel"};
    for (size_t site = 0; site < module.statement_count(); ++site) {
        const Node& statement = module.statement(site);
        const EvalContext here{session, statement.location};
        const auto add = [&](std::string_view name) {
            if (seen.insert(name).second) names.emplace_back(name);
        };
        if (statement.is(Syntax::Function) && any_node(statement.body(), has_kernel_decorator))
            factories.insert(statement.text);
        try {
            if (has_kernel_decorator(statement)) {
                if (module.is_reached(here, site)) add(statement.text);
            } else if (may_define_kernel(here, module, statement, factories) && module.is_reached(here, site)) {
                visit_bound_names(statement, [&](std::string_view name) {
                    if (as_kernel(module.final_value(here, name))) add(name);
                });
            }
        } catch (const CompileError&) {
            // Asking for the kernel will tell why it cannot be had.
            if (has_kernel_decorator(statement)) add(statement.text);
        }
    }
    return names;
}

KernelSignature kernel_signature(InterpreterContext& session, SourceModule& module, const Function& kernel) {
    const KernelRequest request;
    InstantiationContext instantiation(session, request, 0);
    KernelSignature signature{kernel.definition.location};
    for (const auto& [parameter, pattern] :
         llvm::zip(kernel.definition.parameters(), instantiation.parameters(kernel))) {
        if (!parameter->children[0]) {
            fail(error(parameter->location, "the kernel's parameter '{}' has no type", excerpt(parameter->location))
                     .help("annotate it, as in 'x: wp.array[float]'"));
        }
        signature.parameters.push_back({std::string(parameter->text),
                                        pattern.is_exact() ? std::optional(pattern.type) : std::nullopt,
                                        excerpt((*parameter)[0].location)});
    }
    if (llvm::all_of(signature.parameters, [](const KernelParameter& each) { return each.type.has_value(); }))
        return signature;

    // An overload that cannot be evaluated is left out: a launch can still give its types.
    module.run_mentions({session, signature.location}, "overload");
    for (const llvm::StringMap<ir::Type>& declared : kernel.declared_types) {
        std::vector<ir::Type> types;
        for (const KernelParameter& parameter : signature.parameters) {
            const auto found = declared.find(parameter.name);
            if (found != declared.end() || parameter.type)
                types.push_back(found != declared.end() ? found->second : *parameter.type);
        }
        if (types.size() == signature.parameters.size() && !llvm::is_contained(signature.overloads, types)) {
            signature.overloads.push_back(std::move(types));
        }
    }
    return signature;
}

LoweredKernel lower_kernel(InterpreterContext& session, SourceModule& module, const Function& kernel,
                           std::string_view name, const KernelRequest& request) {
    const KernelSignature signature = kernel_signature(session, module, kernel);
    const Location at = signature.location;
    LoweredKernel lowered;
    lowered.kernel.sources = session.files;
    OptionReader options(session, kernel, lowered.warnings);
    options.read("deterministic", lowered.kernel.options.deterministic);
    options.read("enable_backward", lowered.kernel.options.enable_backward);
    options.read("fuse_fp", lowered.kernel.options.fuse_multiply_add);
    const std::optional<Object> unroll = options.find("max_unroll");
    InstantiationContext instantiation(
        session, request,
        unroll ? std::clamp<int64_t>(to_integer({session, at}, *unroll), 0, limits::unrolled_copies)
               : default_max_unroll);

    const std::vector<ir::Type>& given = request.argument_types;
    if (!given.empty() && given.size() != signature.parameters.size()) {
        fail(at, "'{}' expects {}, not {}", name, pluralize(signature.parameters.size(), "argument"), given.size());
    }
    std::vector<Input> inputs;
    for (const auto& [n, parameter] : llvm::enumerate(signature.parameters)) {
        const Location declared = kernel.definition.parameters()[n]->location;
        if (given.empty() && !parameter.type) {
            fail(error(declared, "'{}' is generic, and no type is given for '{}'", name, parameter.name)
                     .help("declare its types with wp.overload"));
        }
        const ir::Type& type = given.empty() ? *parameter.type : given[n];
        if (!instantiation.parameters(kernel)[n].accepts(type)) {
            fail(declared, "'{}' expects {}, not {}", parameter.name, parameter.annotation, type.name());
        }
        inputs.emplace_back(type);
    }
    lowered.kernel.entry = instantiation.instantiate(kernel, inputs, request.backward, at);
    bool verifies_floats = false;
    options.read("verify_fp", verifies_floats);
    if (verifies_floats) lowered.kernel.entry = ir::insert_finite_checks(lowered.kernel.entry);
    llvm::append_range(lowered.warnings, instantiation.warnings);
    const bool has_blocks = any_op(lowered.kernel.entry->body, ir::tiles::is_block_op);
    if (has_blocks) lowered.kernel.options.block_dim = request.block_dim;
    lowered.uses_block_dim = instantiation.uses_block_dim || has_blocks;
    return lowered;
}

ir::Type infer_result_type(InterpreterContext& session, const Function& function,
                           llvm::ArrayRef<ir::Type> argument_types) {
    const KernelRequest request;
    InstantiationContext instantiation(session, request, default_max_unroll);
    const std::vector<Input> inputs(argument_types.begin(), argument_types.end());
    return instantiation.instantiate(function, inputs, false, function.definition.location)->info.result;
}

}  // namespace weft::frontend
