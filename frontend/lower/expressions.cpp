#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/operators.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/lower/lowering.h"

namespace weft::frontend {
namespace {

/// Whether it is something that only Python can compare: a string, a type, None.
bool is_python_only(const Operand& operand) {
    const Object* object = operand.object();
    return object && !as_number(*object) && !object->as<TypedConstant>() && !object->as<StructConstant>();
}

std::string_view construct_name(const Node& node) {
    switch (node.kind) {
        case Syntax::List: return "a list";
        case Syntax::Set: return "a set";
        case Syntax::Dict: return "a dictionary";
        case Syntax::Comprehension: return "a comprehension";
        case Syntax::Lambda: return "a lambda";
        case Syntax::FormatString: return "an f-string";
        case Syntax::Named: return "':='";
        case Syntax::Suspend: return node.text == "await" ? "'await'" : "'yield'";
        case Syntax::Slice: return "this slice";
        default: return "this unpacking";
    }
}

}  // namespace

Operand FunctionLowering::lower_expression(const Node& node) {
    const InterpreterContext::RecursionGuard step(here(node.location));
    Operand result = dispatch(node);
    result.location = node.location;
    if (result.type()) session_.consume_steps(node.location, result.type()->scalars().size() / 16);
    consume_op_budget(node.location);
    return result;
}

Operand FunctionLowering::dispatch(const Node& node) {
    switch (node.kind) {
        case Syntax::Number:
        case Syntax::String:
        case Syntax::True:
        case Syntax::False:
        case Syntax::None: return {evaluate(session_, node, source_.closure)};
        case Syntax::Name: return lower_name(node);
        case Syntax::Tuple: return lower_tuple(node);
        case Syntax::Attribute: return lower_attribute(node);
        case Syntax::Subscript: return lower_subscript(node);
        case Syntax::Call: return lower_call(node);
        case Syntax::Unary: return lower_unary(node);
        case Syntax::Arithmetic: return lower_arithmetic(node);
        case Syntax::Comparison: return lower_comparison(node);
        case Syntax::And:
        case Syntax::Or: return lower_logical(node);
        case Syntax::Conditional: return lower_conditional(node);
        default: break;
    }
    Diagnostic diagnostic = error(node.location, "{} cannot be used in a kernel", construct_name(node));
    if (node.is(Syntax::List)) diagnostic.help("use a vector, or a local array from wp.zeros(shape=N, dtype=T)");
    if (node.is(Syntax::FormatString)) diagnostic.help("use wp.printf");
    fail(std::move(diagnostic));
}

Operand FunctionLowering::lower_tuple(const Node& node) {
    Operand::Tuple items;
    Objects objects;
    for (const Node* item : node.children) {
        items.push_back(lower_value(*item));
        if (items.back().object()) objects.push_back(*items.back().object());
    }
    if (objects.size() < items.size()) return {std::move(items)};
    return {new_tuple(here(node.location), std::move(objects))};
}

Operand FunctionLowering::lower_unary(const Node& node) {
    Operand operand = lower_arithmetic_operand(node[0]);
    if (node.op == Operator::Not) {
        const Operand test = truth_of(operand);
        return test.object() ? Operand{!*test.object()->as<bool>()}
                             : Operand{ir::make_scalar_value(b_, b_.not_(scalar(test)))};
    }
    // A negative literal is still a literal.
    if (operand.object() && as_literal(here(node.location), *operand.object())) {
        return {unary(here(node.location), node.op, *operand.object())};
    }
    return apply_exact_operator(node.op, node.location, {std::move(operand)});
}

Operand FunctionLowering::lower_arithmetic(const Node& node) {
    Operand left = lower_arithmetic_operand(node[0]);
    for (const Node* link : node.rest()) {
        Operand right = lower_arithmetic_operand((*link)[0]);
        left = apply_exact_operator(link->op, link->location, {std::move(left), std::move(right)});
    }
    return left;
}

Operand FunctionLowering::lower_arithmetic_operand(const Node& node) {
    Operand operand = lower_value(node);
    const Node& unsigned_node = node.is(Syntax::Unary) ? node[0] : node;
    if (operand.object() && !is_local(&unsigned_node)) {
        if (const auto literal = as_literal(here(node.location), *operand.object())) operand.exact = literal->constant;
    }
    return operand;
}

Operand FunctionLowering::apply_exact_operator(Operator op, Location at, std::vector<Operand> operands) {
    Operand result = apply_operator(op, at, operands);
    const auto is_exact = [](const Operand& operand) { return operand.exact.has_value(); };
    if (!llvm::all_of(operands, is_exact) || !result.type()->is(ir::Type::Kind::Scalar) ||
        !function_->constant(scalar(result)))
        return result;
    const ir::Scalar type = ir::is_float(result.type()->scalar()) ? ir::Scalar::F64 : ir::Scalar::I64;
    // In a scratch function, since a division adds a check.
    ir::Function scratch;
    ir::Builder b(scratch);
    std::vector<builtins::Argument> widened;
    widened.reserve(operands.size());
    for (const Operand& operand : operands)
        widened.push_back({ir::make_scalar_value(b, b.constant(operand.exact->converted(type)))});
    result.exact =
        scratch.constant(builtins::call({b}, builtins::operator_named(builtin_name(op)), widened).value.value());
    return result;
}

const Function* FunctionLowering::find_user_operator(Operator op) {
    std::optional<const Function*>& cached = user_operators_[static_cast<size_t>(op)];
    if (cached) return *cached;
    cached = nullptr;
    try {
        const std::optional<Object> found = source_.closure.lookup(here(source_.definition.location), builtin_name(op));
        const Function* function = found ? found->as<Function>() : nullptr;
        if (function && function->is_device_function()) cached = function;
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): host code that happens to have the name.
    }
    return *cached;
}

Operand FunctionLowering::apply_operator(Operator op, Location at, std::vector<Operand> operands) {
    const auto is_struct = [](const Operand& each) { return each.type() && each.type()->is(ir::Type::Kind::Struct); };
    const bool has_struct = llvm::any_of(operands, is_struct);
    Arguments given;
    for (Operand& operand : operands) given.push_back({std::move(operand)});
    if (const Function* function = op <= Operator::Shr || has_struct ? find_user_operator(op) : nullptr) {
        // Inside `add`, `+` on the same types is the builtin.
        const std::optional<OverloadMatch> found = overloads_.resolve(*function, given, has_struct);
        if (found && (has_struct || !instantiation_.is_being_lowered(*found->function))) return call_match(*found, at);
    }
    const auto is_tile = [](const CallArgument& each) {
        return each.value.type() && each.value.type()->is(ir::Type::Kind::Tile);
    };
    if (op == Operator::MatMul && llvm::all_of(given, is_tile))
        return call_builtin(*builtins::find("tile_matmul"), at, given);
    return call_builtin(builtins::operator_named(builtin_name(op)), at, given);
}

Operand FunctionLowering::lower_comparison(const Node& node) {
    std::vector<Operand> operands{lower_value(node[0])};
    for (const Node* link : node.rest()) operands.push_back(lower_value((*link)[0]));
    ir::Value all = b_.boolean(true);
    bool is_static = true;
    for (size_t n = 1; n < operands.size(); ++n) {
        const Operand &left = operands[n - 1], &right = operands[n];
        const Operator op = node[n].op;
        const Location at{node.location.file, n == 1 ? node.location.begin : left.location.begin, node[n].location.end};
        const bool has_builtin = !builtin_name(op).empty();
        ir::Value holds;
        if (left.object() && right.object() && (!has_builtin || is_python_only(left) || is_python_only(right))) {
            holds = b_.boolean(compare(here(at), op, *left.object(), *right.object()));
        } else if (op >= Operator::Is && right.object() && right.object()->is_none()) {
            holds = b_.boolean(op == Operator::IsNot);
        } else if (has_builtin) {
            holds = scalar(truth_of(apply_operator(op, at, {left, right})));
            is_static = false;
        } else {
            fail(at, "'{}' cannot be used on run-time values", get_operator_symbol(op));
        }
        all = b_.and_(all, holds);
    }
    return is_static ? Operand{all == b_.boolean(true)} : Operand{ir::make_scalar_value(b_, all)};
}

Operand FunctionLowering::truth_of(const Operand& operand) {
    const Object* object = operand.object();
    if (object && (as_number(*object) || is_python_only(operand))) {
        return {truth(here(operand.location), *object), operand.location};
    }
    const ir::TypedValue term = convert_.term(operand);
    b_.location = operand.location;
    return {ir::make_scalar_value(b_, builtins::truth(b_, term)), operand.location};
}

Operand FunctionLowering::lower_logical(const Node& node) {
    const bool decisive = node.is(Syntax::Or);
    Operand result = truth_of(lower_value(node[0]));
    for (const Node* next : node.rest()) {
        if (result.object() && *result.object()->as<bool>() == decisive) break;
        if (result.object()) {
            result = truth_of(lower_value(*next));
            continue;
        }
        const auto decided = [&] { return ir::Values{b_.boolean(decisive)}; };
        const auto go_on = [&] { return ir::Values{scalar(truth_of(lower_value(*next)))}; };
        b_.location = node.location;
        const ir::Values merged =
            decisive ? b_.if_else(scalar(result), decided, go_on) : b_.if_else(scalar(result), go_on, decided);
        result = {ir::make_scalar_value(b_, merged[0])};
    }
    return result;
}

Operand FunctionLowering::lower_conditional(const Node& node) {
    const Operand test = truth_of(lower_value(node[0]));
    if (test.object()) return lower_value(node[*test.object()->as<bool>() ? 1 : 2]);
    ir::Op choice{.code = ir::Opcode::If, .location = node.location, .operands = {scalar(test)}};
    std::vector<Operand> arms;
    for (const Node* arm : node.rest()) {
        choice.regions.push_back(b_.region({}, [&](ir::ValueList) {
            arms.push_back(lower_value(*arm));
            return ir::Values{};
        }));
    }
    // A literal in one arm takes the other's type. Converting it makes no ops, so the regions are complete.
    const std::array<ir::Type, 2> types{convert_.term(arms[0]).type, convert_.term(arms[1]).type};
    for (const ir::Type& type : types) {
        const std::optional<ir::TypedValue> yes = convert_.as(arms[0], type), no = convert_.as(arms[1], type);
        if (!yes || !no) continue;
        choice.regions[0].yields = yes->scalars;
        choice.regions[1].yields = no->scalars;
        const ir::TypedValue merged{type, b_.emit(std::move(choice), function_->types(yes->scalars))};
        if (const LocalArrays::Layout layout = local_arrays_.get_layout(*yes); layout == local_arrays_.get_layout(*no))
            local_arrays_.add(merged, layout);
        return {merged};
    }
    fail(node.location, "the arms of this conditional differ in type: {} and {}", types[0].name(), types[1].name());
}

}  // namespace weft::frontend
