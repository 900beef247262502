// Local variables and free names.

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/lower/lowering.h"
#include "ir/core/arrays.h"

namespace weft::frontend {

using Assigned = AssignmentAnalysis::Assigned;

FunctionLowering::Local* FunctionLowering::find_local(std::string_view name) {
    const auto found = locals_.find(name);
    return found == locals_.end() ? nullptr : &found->second;
}

Operand FunctionLowering::lower_name(const Node& node) {
    if (std::optional<Operand> local = read_local(node)) return std::move(*local);
    if (std::optional<Object> found = find_global(node)) return {std::move(*found), node.location};
    throw_undefined(node);
}

/// Returns nullopt before the first assignment: until then, as in Warp, the name still means the global.
std::optional<Operand> FunctionLowering::read_local(const Node& node) {
    Local* local = find_local(node.text);
    if (!local) return std::nullopt;
    if (local->is_poisoned) throw ErrorAlreadyReported();
    const AssignmentAnalysis::VariableState& state = assignments_[local->id];
    if (state.known) return Operand{*state.known, node.location};
    if (local->fixed) return Operand{*local->fixed, node.location};
    if (state.generation < local->generation) {
        if (local->type && local->type->is(ir::Type::Kind::Tile))
            is_provisional_ |= decisions_.merged_tiles.insert(node.text).second;
        fail(error(node.location, "the type of '{}' depends on the path taken to here", node.text)
                 .note("the name is used for another type here", local->first_assignment));
    }
    if (local->was_static) {
        local->is_poisoned = true;
        fail(node.location, "'{}' holds a type, function or string that depends on the path taken", node.text);
    }
    if (!local->type) return std::nullopt;
    if (state.assigned == Assigned::Never) {
        local->is_poisoned = true;
        fail(error(node.location, "'{}' is not set on any path to here", node.text)
                 .note("it is set here, on another path", local->first_assignment));
    }
    if (state.assigned == Assigned::Maybe && !std::exchange(local->has_unset_warning, true) && !undo_rolling()) {
        instantiation_.warn(
            error(node.location, "'{}' may not be set here", node.text).note("it is zero until it is set"));
    }
    if (!local->array_shape) return Operand{local->lvalue(), node.location};
    b_.location = node.location;
    const ir::TypedValue array = local->lvalue().read(b_);
    if (state.assigned == Assigned::Maybe)
        b_.check(b_.ne(ir::extent(array, 0), b_.i32(0)), fmt::format("the array '{}' is not set", node.text));
    return Operand{local_arrays_.add_variable(array, *local->array_shape), node.location};
}

std::optional<Object> FunctionLowering::find_global(const Node& node) {
    try {
        return session_.find_free_name(node.location, source_.closure, node.text).transform(require_valid);
    } catch (const CompileError& failure) {
        throw with_note(failure, fmt::format("'{}' is needed here", node.text), node.location);
    }
}

void FunctionLowering::throw_undefined(const Node& node) {
    if (Local* local = find_local(node.text)) {
        local->is_poisoned = true;
        Diagnostic diagnostic = error(node.location, "'{}' is used before it is set", node.text);
        fail(loop_depth_ ? diagnostic.help("to carry it between iterations, set it before the loop") : diagnostic);
    }
    throw_unknown_name(node.location, node.text, source_.closure, {locals_.keys().begin(), locals_.keys().end()});
}

void FunctionLowering::allocate(Local& local, std::string_view name, const ir::Type& type, Location at) {
    local.type = type;
    local.first_assignment = at;
    if (decisions_.in_memory.contains(name)) {
        const auto bytes = static_cast<uint32_t>(type.size());
        allocations_.push_back(
            function_->add_op({.code = ir::Opcode::Alloca, .immediate = bytes, .location = at}, ir::Scalar::Ptr));
        local.address = allocations_.back()->result();
        return function_->suggest_name(local.address, name);
    }
    for (const ir::ScalarField& part : type.scalars())
        local.variables.push_back(b_.variable(part.type, std::string(name)));
}

void FunctionLowering::move_to_memory(const Node& lvalue) {
    if (const Node* root = root_name(lvalue); root && find_local(root->text)) {
        is_provisional_ |= decisions_.in_memory.insert(root->text).second;
    }
}

ir::TypedValue FunctionLowering::prepare_array_assignment(Local& local, const Node& target, const ir::TypedValue& value,
                                                          bool may_change_type) {
    if (local.type && local.type->is(ir::Type::Kind::Array) && value.type.is(ir::Type::Kind::Array)) {
        const LocalArrays::Shape* shape = local_arrays_.find_shape(value);
        const bool has_other_shape = local.array_shape && shape && *shape != *local.array_shape;
        // Where no earlier use can run again, the name may go on to an array of another type or shape.
        const bool can_restart = !local.address && (may_change_type || loop_depth_ == 0);
        if (can_restart && (has_other_shape || value.type != *local.type)) {
            local = {.id = local.id, .generation = local.generation + 1};
        } else if (local.array_shape && (has_other_shape || !shape)) {
            is_provisional_ |= decisions_.array_references.insert(target.text).second;
        }
    }
    b_.location = target.location;
    // Reusing the variable's storage keeps its pointer loop-invariant, which autodiff and interleaving need.
    const LocalArrays::Shape* shape = local_arrays_.find_shape(value);
    if (shape && local.array_shape == *shape && local.type == value.type &&
        assignments_[local.id].assigned == Assigned::Always && assignments_[local.id].generation == local.generation) {
        return local_arrays_.copy_to(b_.get(local.variables[0]), value.value());
    }
    return local_arrays_.take_ownership(value);
}

void FunctionLowering::assign_local(const Node& target, const Operand& value, bool may_change_type) {
    Local& local = locals_[target.text];
    if (local.is_poisoned && !local.type) return;
    const Object* object = value.object();
    std::optional<ir::TypedValue> term = object ? convert_.materialize_default(value) : convert_.term(value);
    if (term && term->type.is(ir::Type::Kind::Void)) fail(value.location, "'{}' has no value", excerpt(value.location));
    // `_` discards values of any type.
    may_change_type |= target.text == "_" || assignments_[local.id].generation < local.generation;
    if (term && term->type.is(ir::Type::Kind::Tile) && local.type && local.type->is(ir::Type::Kind::Tile)) {
        // Where no earlier use can run again, the name may go on to a tile of another shape or layout.
        if (loop_depth_ > 0 || decisions_.merged_tiles.contains(target.text)) {
            const Operand fitted = fitted_tile(*local.type, value);
            if (*fitted.type() != term->type) return assign_local(target, fitted);
        }
        may_change_type |= loop_depth_ == 0;
    }
    if (term && term->type.holds_array()) term = prepare_array_assignment(local, target, *term, may_change_type);
    if (may_change_type && (local.was_static || (local.type && (!term || local.type != term->type)))) {
        local = {.id = local.id, .generation = local.generation + 1};
    }

    const bool is_literal = object && term && !object->as<TypedConstant>() && !object->as<StructConstant>();
    AssignmentAnalysis::VariableState state{Assigned::Always, std::nullopt, !term, loop_depth_, local.generation};
    const bool has_address = local.address || decisions_.in_memory.contains(target.text);
    if (!term || (is_literal && !has_address && (!local.type || local.type == term->type))) state.known = *object;
    if (local.type) {
        if (!term || term->type != *local.type) term = convert_.as(value, *local.type);
        if (!term) {
            fail(error(value.location, "'{}' is {}, but this is {}", target.text, local.type->name(),
                       convert_.describe(value))
                     .note("a variable keeps the type of its first value", local.first_assignment));
        }
    } else if (term) {
        if (local.was_static)
            fail(value.location, "'{}' has held a type, function or string, so it cannot hold a value", target.text);
        allocate(local, target.text, term->type, target.location);
        const LocalArrays::Shape* shape = local_arrays_.find_shape(*term);
        if (shape && !has_address && !decisions_.array_references.contains(target.text)) local.array_shape = *shape;
    } else {
        local.was_static = true;
    }
    if (const AssignmentAnalysis::VariableState& before = assignments_[local.id];
        before.known && before.loop_depth < loop_depth_) {
        // Loops forget the constants that they assign; this is a builtin writing to its argument.
        fail(error(target.location, "'{}' is a constant, which this call would change in a loop", target.text)
                 .help(fmt::format("give it a type where it is set: {} = float(0.0)", target.text)));
    }
    b_.location = target.location;
    if (term) local.lvalue().write(b_, term->scalars);
    assignments_.set(local.id, std::move(state));
}

Namespace& FunctionLowering::static_scope(const Node& expression) {
    auto& frame = session_.make<Frame>(source_.at_definition);
    any_node(expression, [&](const Node& node) {
        const Local* local = node.is(Syntax::Name) ? find_local(node.text) : nullptr;
        if (local && local->is_poisoned) throw ErrorAlreadyReported();
        if (local && assignments_[local->id].known) {
            frame.variables[node.text] = *assignments_[local->id].known;
        } else if (local && local->type) {
            frame.variables[node.text] = session_.make<RunTimeValue>(node.text, *local->type);
        }
        return false;
    });
    return frame;
}

}  // namespace weft::frontend
