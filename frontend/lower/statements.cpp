#include "frontend/lower/lowering.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;

bool is_unpacking(const Node& target) { return target.is(Syntax::Tuple) || target.is(Syntax::List); }

void copy_local_arrays(LocalArrays& arrays, Operand& operand) {
    if (auto* value = std::get_if<ir::TypedValue>(&operand.value)) *value = arrays.copy(std::move(*value));
    if (auto* items = std::get_if<Operand::Tuple>(&operand.value)) {
        for (Operand& item : *items) copy_local_arrays(arrays, item);
    }
}

std::string_view statement_word(const Node& node) {
    switch (node.kind) {
        case Syntax::Try: return "try";
        case Syntax::With: return "with";
        case Syntax::Match: return "match";
        case Syntax::Raise: return "raise";
        case Syntax::Delete: return "del";
        case Syntax::Global: return node.text;
        case Syntax::Function: return "def";
        case Syntax::Class: return "class";
        case Syntax::Import:
        case Syntax::ImportFrom: return "import";
        default: return {};
    }
}

}  // namespace

void FunctionLowering::lower_block(const Node& node) {
    for (const Node* next : node.children) {
        if (!assignments_.is_reached || is_aborted_) return;
        if (try_lower([&] { lower_statement(*next); })) continue;
        visit_bound_names(*next, [&](std::string_view name) {
            Local* local = find_local(name);
            if (local && (!local->type || assignments_[local->id].assigned != AssignmentAnalysis::Assigned::Always))
                local->is_poisoned = true;
        });
    }
}

void FunctionLowering::lower_statement(const Node& node) {
    const InterpreterContext::RecursionGuard step(here(node.location));
    switch (node.kind) {
        case Syntax::Pass:
        case Syntax::String:
        case Syntax::Ellipsis: break;
        case Syntax::Assign: lower_assignment(node); break;
        case Syntax::Declaration: lower_declaration(node); break;
        case Syntax::AugAssign: lower_augmented_assignment(node); break;
        case Syntax::If: lower_branch(node.children); break;
        case Syntax::For: lower_for(node); break;
        case Syntax::While: lower_while(node); break;
        case Syntax::Break:
        case Syntax::Continue: lower_loop_exit(node); break;
        case Syntax::Return: lower_return(node); break;
        case Syntax::Assert: lower_assertion(node); break;
        default:
            if (const std::string_view word = statement_word(node); !word.empty()) {
                fail(node.location, "'{}' cannot be used in a kernel", word);
            }
            lower_expression(node);
    }
    consume_op_budget(node.location);
}

void FunctionLowering::lower_assignment(const Node& node) {
    const bool counts_names = node[0].is(Syntax::Call) && is_unpacking(node[1]);
    Operand given = counts_names ? lower_call(node[0], node[1].children.size()) : lower_value(node[0]);
    // In `a, b = b, a`, a local array must be read before a target's storage is overwritten.
    const bool may_read_target =
        !node[0].is(Syntax::Call) && (!node[0].is(Syntax::Name) || node[0].text == node[1].text);
    if (may_read_target) copy_local_arrays(local_arrays_, given);
    for (const Node* target : node.rest()) assign(*target, given);
}

void FunctionLowering::lower_declaration(const Node& node) {
    if (!node.children[0]) return;
    const Pattern pattern = evaluate_annotation(session_, node[2], static_scope(node[2]));
    Operand given = lower_value(node[0]);
    std::optional<ir::TypedValue> term = pattern.is_exact() ? convert_.as(given, pattern.type) : convert_.term(given);
    if (!term || !pattern.accepts(term->type)) {
        fail(given.location, "'{}' is declared as {}, but this is {}", excerpt(node[1].location),
             excerpt(node[2].location), convert_.describe(given));
    }
    assign(node[1], {std::move(*term), given.location});
}

void FunctionLowering::assign(const Node& target, const Operand& value) {
    if (target.is(Syntax::Name)) return assign_local(target, value);
    if (target.is(Syntax::Subscript)) {
        const Operand whole = lower_expression(target[0]);
        if (whole.type() && whole.type()->is(Kind::Struct))
            return assign(target[0], subscript_struct(whole, target, &value));
        Operand item = subscript_of(whole, target);
        item.location = target.location;
        return store(item, value);
    }
    if (!is_unpacking(target)) return store(lower_expression(target), value);
    const std::optional<Operand::Tuple> all = convert_.items(value);
    if (!all) fail(value.location, "cannot unpack {}", convert_.describe(value));
    if (all->size() != target.children.size()) {
        fail(target.location, "cannot unpack {} into {}", pluralize(all->size(), "value"),
             pluralize(target.children.size(), "name"));
    }
    for (const auto& [part, item] : llvm::zip(target.children, *all)) assign(*part, item);
}

void FunctionLowering::store(const Operand& target, const Operand& value) {
    if (target.type() && target.type()->is(Kind::Tile)) return store_in_tile(target, value);
    const LValue* lvalue = target.lvalue();
    if (!lvalue || !lvalue->is_writable()) {
        Diagnostic diagnostic = error(target.location, "cannot assign to '{}'", excerpt(target.location));
        const bool is_view = target.type() && target.type()->is(Kind::Array);
        fail(diagnostic.note(is_view
                                 ? fmt::format("it is a view of type {}, not one element", target.type()->name())
                                 : "only variables, array elements and their fields and components can be assigned"));
    }
    const ir::Type& type = lvalue->type();
    std::optional<ir::TypedValue> term = convert_.as(value, type);
    if (const std::optional<ir::TypedValue> fill =
            lvalue->accepts_fill ? convert_.as(value, type.scalar()) : std::nullopt) {
        term = {type, ir::Values(type.scalars().size(), fill->value())};
    }
    if (!term) {
        Diagnostic diagnostic = error(value.location, "cannot store {} in '{}', which is {}", convert_.describe(value),
                                      excerpt(target.location), type.name());
        const ir::Type given = convert_.materialize_default(value).value_or(ir::TypedValue()).type;
        if (given.is_numeric() && type.is_numeric() && given.with_scalar(type.scalar()) == type) {
            diagnostic.help(fmt::format("convert it first: wp.{}({})", type.name(), excerpt(value.location)));
        }
        fail(std::move(diagnostic));
    }
    b_.location = target.location;
    lvalue->write(b_, term->scalars);
}

void FunctionLowering::lower_augmented_assignment(const Node& node) {
    const Node& target = node[1];
    const Operand destination = lower_expression(target);

    const Operand given = lower_value(node[0]);
    if (update_atomically(destination, node, given) || update_tile(destination, node, given)) return;
    const Operand updated = apply_operator(node.op, node.location, {convert_.read(destination), given});
    const bool is_struct_item = !destination.lvalue() && destination.type() && destination.type()->is(Kind::Struct);
    if (target.is(Syntax::Name) || is_struct_item) return assign(target, updated);
    store(destination, updated);
}

bool FunctionLowering::update_atomically(const Operand& target, const Node& statement, const Operand& value) {
    if (!target.lvalue() || !target.lvalue()->is_shared || target.type()->scalars().empty()) return false;
    const std::optional<ir::AtomicOp> op = builtins::atomic_operator(builtin_name(statement.op), *target.type());
    const std::optional<ir::TypedValue> amount = op ? convert_.as(value, *target.type()) : std::nullopt;
    if (!amount) return false;
    if (const Function* overload = find_user_operator(statement.op)) {
        const std::optional<OverloadMatch> found =
            overloads_.resolve(*overload, {{convert_.read(target)}, {value}}, false);
        if (found && !instantiation_.is_being_lowered(*found->function)) return false;
    }
    b_.location = statement.location;
    target.lvalue()->update(b_, *op, amount->scalars);
    return true;
}

Operand FunctionLowering::lower_condition(const Node& node) {
    // After an error the arms are still worth checking.
    Operand result{ir::make_scalar_value(b_, b_.boolean(true)), node.location};
    try_lower([&] { result = truth_of(lower_value(node)); });
    return result;
}

void FunctionLowering::lower_branch(llvm::ArrayRef<const Node*> arms) {
    for (; !arms.empty(); arms = arms.drop_front(2)) {
        if (!arms[0]) return lower_block(*arms[1]);
        const Operand test = lower_condition(*arms[0]);
        if (test.object() && *test.object()->as<bool>()) return lower_block(*arms[1]);
        if (test.object()) continue;
        const InterpreterContext::RecursionGuard step(here(test.location));
        AssignmentAnalysis::Outcome taken, other;
        b_.location = test.location;
        b_.if_then(
            scalar(test), [&] { taken = assignments_.arm([&] { lower_block(*arms[1]); }); },
            [&] { other = assignments_.arm([&] { try_lower([&] { lower_branch(arms.drop_front(2)); }); }); });
        session_.consume_steps(test.location, taken.changes.size() + other.changes.size());
        return assignments_.join(taken, other);
    }
}

void FunctionLowering::lower_assertion(const Node& node) {
    const ir::Value holds = scalar(truth_of(lower_value(node[0])));
    const bool has_text = node.children[1] && node[1].is(Syntax::String);
    b_.location = node.location;
    b_.check(holds,
             fmt::format("assertion failed: {}", has_text ? std::string(node[1].text) : excerpt(node[0].location)));
}

}  // namespace weft::frontend
