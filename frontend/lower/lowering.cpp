#include "frontend/lower/lowering.h"

#include "frontend/limits.h"

namespace weft::frontend {

using Kind = ir::Type::Kind;

/// Only lowering shows what `Decisions` a function needs, so it is lowered again whenever they change.
std::shared_ptr<ir::Function> FunctionLowering::run(InstantiationContext& instantiation, const Function& source,
                                                    const std::vector<Input>& inputs, bool backward,
                                                    std::optional<size_t> primal_count) {
    Decisions decisions;
    for (;;) {
        // On the heap, because calls nest deeply.
        const auto pass = std::make_unique<FunctionLowering>(instantiation, source, backward, decisions);
        if (primal_count) {
            pass->lower_gradient(inputs, *primal_count);
        } else {
            pass->lower(inputs);
        }
        if (!pass->errors_.empty()) pass->undo_rolling();
        if (!pass->is_provisional_ || pass->is_aborted_) return pass->finish();
    }
}

FunctionLowering::FunctionLowering(InstantiationContext& instantiation, const Function& source, bool backward,
                                   Decisions& decisions)
    : instantiation_(instantiation),
      session_(instantiation.session),
      source_(source),
      backward_(backward),
      function_(
          std::make_shared<ir::Function>(ir::FunctionInfo{std::string(source.name()), source.definition.location})),
      b_(*function_),
      convert_(session_, b_),
      local_arrays_(b_),
      decisions_(decisions) {}

builtins::Context FunctionLowering::context(Location at) {
    b_.location = at;
    return {b_, backward_, instantiation_.request.block_dim};
}

void FunctionLowering::lower(const std::vector<Input>& inputs) {
    declare(inputs);
    declare_result();
    lower_block(source_.definition.body());
    if (assignments_.is_reached && result_ && !result_->is(Kind::Void)) {
        instantiation_.warn(error(source_.definition.location, "'{}' may end without returning a value", source_.name())
                                .note("it then returns zero"));
    }
    function_->info.result = result_.value_or(ir::Type());
    function_->body.yields = ir::make_zero_value(b_, function_->info.result).scalars;
}

void FunctionLowering::lower_gradient(const std::vector<Input>& inputs, size_t primal_count) {
    adjoints_.emplace();
    declare(inputs);
    result_ = ir::Type();
    std::vector<ir::Type> types;
    for (size_t n = 0; n < primal_count; ++n) {
        const Node& parameter = *source_.definition.parameters()[n];
        if (const ir::Type* type = std::get_if<ir::Type>(&inputs[n])) {
            Local& adjoint = adjoints_->emplace_back(parameter.text, Local()).second;
            allocate(adjoint, fmt::format("adj_{}", parameter.text), *type, parameter.location);
            types.push_back(*type);
        }
    }
    const bool reaches_arrays = any_node(source_.definition.body(), [&](const Node& node) {
        const Local* local =
            node.is(Syntax::Subscript) && last_name(node[0]) == "adjoint" ? find_local(node[1].text) : nullptr;
        return local && local->type && (local->type->holds_array() || local->type->is(Kind::Tile));
    });
    const ir::Values primals = function_->body.params;
    for (size_t n = 0, first = 0; reaches_arrays && n < types.size(); first += types[n++].scalars().size()) {
        point_at_gradients({types[n], ir::Values(ir::ValueList(primals).slice(first, types[n].scalars().size()))},
                           (*adjoints_)[n].second.lvalue());
    }
    lower_block(source_.definition.body());
    function_->info.result = ir::Type::tuple(types);
    function_->body.yields = adjoint_values();
}

void FunctionLowering::point_at_gradients(const ir::TypedValue& primal, const LValue& adjoint) {
    const InterpreterContext::RecursionGuard step(here(source_.definition.location));
    for (const ir::Field& field : primal.type.fields()) point_at_gradients(primal.field(field), adjoint.member(field));
    if (!primal.type.is(Kind::Array) && !primal.type.is(Kind::Tile)) return;
    // Every pointer has a parameter, but the indices of an indexed array stay its own.
    ir::Values pointers, parts = primal.scalars;
    for (const ir::ScalarField part : primal.type.scalars()) {
        if (part.type == ir::Scalar::Ptr)
            pointers.push_back(ir::add_parameter(b_, "gradient", ir::Scalar::Ptr).value());
    }
    parts[0] = pointers[0];
    adjoint.write(b_, parts);
}

ir::Values FunctionLowering::adjoint_values() {
    ir::Values values;
    for (const auto& [name, adjoint] : *adjoints_) llvm::append_range(values, adjoint.lvalue().read(b_).scalars);
    return values;
}

void FunctionLowering::declare(const std::vector<Input>& inputs) {
    const auto add = [&](std::string_view name) {
        const auto [entry, is_new] = locals_.try_emplace(name);
        if (is_new) entry->second.id = assignments_.add_local();
        return is_new;
    };
    visit_bound_names(source_.definition.body(), [&](std::string_view name) { add(name); });
    for (const auto& [parameter, pattern, input] :
         llvm::zip(source_.definition.parameters(), instantiation_.parameters(source_), inputs)) {
        const bool is_never_assigned = add(parameter->text);
        b_.location = parameter->location;
        if (const Object* object = std::get_if<Object>(&input)) {
            assign_local(*parameter, {*object, parameter->location});
            continue;
        }
        const auto& type = std::get<ir::Type>(input);
        const bool is_reference = pattern.kind == Pattern::Kind::Reference;
        if (is_reference && (source_.role != Function::Role::Device || adjoints_)) {
            fail(parameter->location, "a kernel or a @wp.func_grad cannot have a wp.ref parameter");
        }
        ir::TypedValue term =
            ir::add_parameter(b_, std::string(parameter->text), is_reference ? ir::Scalar::Ptr : type);
        if (is_reference ||
            (is_never_assigned && type.is(Kind::Array) && !decisions_.in_memory.contains(parameter->text))) {
            Local& local = locals_[parameter->text];
            local.type = type;
            if (is_reference) {
                local.address = term.value();
                local.is_reference = true;
            } else {
                local.fixed = std::move(term);
            }
            assignments_.set(local.id, {AssignmentAnalysis::Assigned::Always});
        } else {
            assign_local(*parameter, {std::move(term), parameter->location});
        }
        consume_op_budget(parameter->location);
    }
}

void FunctionLowering::declare_result() {
    const Node* annotation = source_.definition.result_annotation();
    if (annotation) {
        result_origin_ = annotation->location;
        result_pattern_ = evaluate_annotation(session_, *annotation, source_.at_definition);
        if (result_pattern_.is_exact()) result_ = result_pattern_.type;
    }
    if (source_.role == Function::Role::Kernel && result_ && !result_->is(Kind::Void)) {
        fail(error(result_origin_, "a kernel cannot return a value").help("write results to an array"));
    }
}

std::shared_ptr<ir::Function> FunctionLowering::finish() {
    if (!errors_.empty()) throw CompileError(std::move(errors_));
    // Giving up on the last step must not pass for success.
    session_.consume_steps(source_.definition.location, 0);
    std::vector<ir::Op*>& ops = function_->body.ops;
    ops.insert(ops.begin(), allocations_.begin(), allocations_.end());
    // A function that only returns at its end needs no exit.
    if (!ops.empty() && ops.back()->code == ir::Opcode::Return) {
        function_->body.yields = ops.back()->operands;
        ops.pop_back();
    }
    instantiation_.result_arrays[function_.get()] = result_arrays_.value_or(LocalArrays::Layout());
    return function_;
}

bool FunctionLowering::try_lower(llvm::function_ref<void()> work) {
    if (is_aborted_) return false;
    try {
        work();
        return true;
    } catch (const CompileError& failure) {
        for (const Diagnostic& found : failure.diagnostics()) {
            const auto is_same = [&](const Diagnostic& other) {
                return other.location == found.location && other.message == found.message;
            };
            if (errors_.size() < limits::errors && llvm::none_of(errors_, is_same)) errors_.push_back(found);
        }
    } catch (const ErrorAlreadyReported&) {  // NOLINT(bugprone-empty-catch): the first error has said it all.
    }
    // Unwinding is slow, so that failures must not be free.
    constexpr size_t steps_per_failure = 200;
    is_aborted_ = errors_.size() == limits::errors || !session_.try_consume_steps(steps_per_failure);
    return false;
}

void FunctionLowering::consume_op_budget(Location at) {
    constexpr size_t steps_per_op = 3;
    const size_t ops = function_->op_count() + function_->value_count() / steps_per_op;
    session_.consume_steps(at, steps_per_op * (ops - std::exchange(counted_ops_, ops)));
}

void FunctionLowering::lower_return(const Node& node) {
    const Operand given = node.children[0] ? lower_value(node[0]) : Operand{Object(), node.location};
    const bool is_nothing = given.object() && given.object()->is_none();
    const auto is_void = [](const ir::Type* type) { return type && type->is(Kind::Void); };
    std::optional<ir::TypedValue> result;
    if (is_nothing || is_void(given.type())) {
        if (!result_ || is_void(&*result_)) result.emplace();
    } else if (source_.role == Function::Role::Kernel) {
        fail(error(given.location, "a kernel cannot return a value").help("write results to an array"));
    } else {
        result = result_ ? convert_.as(given, *result_) : convert_.term(given);
    }
    if (!result || (!result_ && !result_pattern_.accepts(result->type))) {
        Diagnostic mismatch = error(given.location, "'{}' returns {}, but this is {}", source_.name(),
                                    result_ ? result_->name() : excerpt(result_origin_), convert_.describe(given));
        fail(result_origin_ ? mismatch.note("its result has its type from here", result_origin_) : mismatch);
    }
    if (!result_) result_origin_ = given.location;
    result_ = result->type;
    const LocalArrays::Layout layout = local_arrays_.get_layout(*result);
    if (result_arrays_.value_or(layout) != layout) {
        fail(
            error(given.location, "'{}' must return local arrays of one shape on all paths, or on none", source_.name())
                .note("a local array from wp.zeros is returned by value, and any other array by reference"));
    }
    result_arrays_ = layout;
    b_.location = node.location;
    b_.return_values(adjoints_ ? adjoint_values() : result->scalars);
    assignments_.is_reached = false;
}

}  // namespace weft::frontend
