#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/gradient_function.h"
#include "frontend/interpreter/hosted.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/limits.h"
#include "frontend/lower/lowering.h"
#include "ir/core/arrays.h"
#include "ir/core/descriptor.h"

namespace weft::frontend {
namespace {

/// The name by which a call falls back to a builtin, so that `min`, `math.sin` and `np.cross` all work.
std::string_view builtin_alias(const Object& callee) {
    if (const BuiltinFunction* builtin = callee.as<BuiltinFunction>()) return builtin->builtin.name;
    if (const LibraryFunction* native = callee.as<LibraryFunction>()) return native->entry.name;
    if (const HostEntity* hosted = callee.as<HostEntity>()) return hosted->builtin;
    if (const UnresolvedImport* foreign = callee.as<UnresolvedImport>(); foreign && !foreign->is_computed) {
        return llvm::StringRef(foreign->name).rsplit('.').second;
    }
    if (const Generic* generic = callee.as<Generic>(); generic && generic->pattern.kind == Pattern::Kind::Array)
        return "array";
    const Function* function = callee.as<Function>();
    return function && function->role == Function::Role::Host ? function->name() : "";
}

bool is_type_factory(std::string_view name) {
    return name == "vector" || name == "matrix" || name == "quaternion" || name == "transformation";
}

}  // namespace

Operand FunctionLowering::lower_call(const Node& node, size_t names) {
    const Object called = resolve_callee(node[0]);
    std::optional<Operand> result = lower_special_form(builtin_alias(called), node, names);
    if (!result) result = call_object(called, node.location, lower_arguments(node));
    result->location = node.location;
    return std::move(*result);
}

Object FunctionLowering::resolve_callee(const Node& node) {
    std::optional<Operand> found;
    if (node.is(Syntax::Name)) {
        // A variable called `length` does not hide the function.
        const Local* local = find_local(node.text);
        if (local && !local->type) found = read_local(node);
        if (std::optional<Object> outer = found ? std::nullopt : find_global(node); outer && !as_number(*outer))
            return *outer;
        if (!found) {
            const Object warp = *library_module(session_, "warp");
            if (builtins::named_type(node.text) || builtins::find(node.text))
                return attribute(here(node.location), warp, node.text);
        }
    }
    if (!found) found = type_or_value(node);
    if (!found->object())
        fail(node.location, "'{}' is {}, which cannot be called", excerpt(node.location), convert_.describe(*found));
    return *found->object();
}

/// Where a type is expected, `wp.types.vector(3, float)` is that type and not a vector of zeros.
Operand FunctionLowering::type_or_value(const Node& node) {
    if (!node.is(Syntax::Call) || !is_type_factory(last_name(node))) return lower_expression(node);
    return {evaluate(session_, node, static_scope(node)), node.location};
}

/// The arguments that `*node` stands for.
Operand::Tuple FunctionLowering::unpack_argument(const Node& node) {
    const Operand whole = lower_value(node);
    if (std::optional<Operand::Tuple> all = convert_.items(whole)) return std::move(*all);
    const bool is_vector_of_elements =
        whole.type() && whole.type()->is(ir::Type::Kind::Array) && whole.type()->rank() == 1;
    if (!is_vector_of_elements || !node.is(Syntax::Subscript) || !node[1].is(Syntax::Slice) || !node[1].children[1]) {
        fail(whole.location, "cannot unpack {}", convert_.describe(whole));
    }
    // Bounds that are constant and not negative give as many elements in any array that is long enough.
    const size_t count = constant_slice(node[1], limits::value_parts).size();
    if (count != constant_slice(node[1], limits::value_parts + 1).size() || count == limits::value_parts) {
        fail(node[1].location, "the length of this slice depends on the array");
    }
    Operand::Tuple elements;
    const ir::TypedValue view = convert_.term(whole);
    b_.location = node.location;
    for (size_t n = 0; n < count; ++n) {
        const ir::Value address = ir::element_address(b_, view, b_.i32(n), excerpt(node.location));
        elements.push_back({ir::load(b_, address, view.type.element()), node.location});
    }
    return elements;
}

Arguments FunctionLowering::lower_arguments(const Node& call) {
    Arguments given;
    for (const Node* argument : call.rest()) {
        if (argument->is(Syntax::Starred)) {
            if (!given.empty() && !given.back().keyword.empty())
                fail(argument->location, "unpack before the keyword arguments");
            for (Operand& item : unpack_argument((*argument)[0])) given.push_back({std::move(item)});
            continue;
        }
        const std::string_view keyword = argument->is(Syntax::Keyword) ? argument->text : "";
        const Node& node = keyword.empty() ? *argument : (*argument)[0];
        const Operand operand = keyword == "dtype" ? type_or_value(node) : lower_expression(node);
        given.push_back(
            {.value = convert_.read(operand), .keyword = keyword, .source = &node, .is_local = is_local(&node)});
        if (operand.lvalue() && operand.lvalue()->is_writable()) given.back().lvalue = *operand.lvalue();
    }
    return given;
}

std::optional<Operand> FunctionLowering::lower_special_form(std::string_view name, const Node& node, size_t names) {
    const auto require_arguments = [&](size_t count) {
        if (node.rest().size() != count) fail(node.location, "'{}' expects {}", name, pluralize(count, "argument"));
    };
    if (name == "static") {
        require_arguments(1);
        auto& locals = dynamic_cast<Frame&>(static_scope(node[1]));
        auto* host = dynamic_cast<HostedScope*>(&source_.at_definition);
        return Operand{host ? host->evaluate_static(here(node[1].location), node[1], locals)
                            : evaluate(session_, node[1], locals)};
    }
    if (name == "grad") {
        require_arguments(1);
        return Operand{session_.make<GradientFunction>(resolve_callee(node[1]))};
    }
    if (name == "tid") {
        require_arguments(0);
        if (source_.role != Function::Role::Kernel) {
            fail(error(node.location, "wp.tid() can be used only in a kernel").help("pass the index as an argument"));
        }
        if (names > ir::max_rank)
            fail(node.location, "wp.tid() returns at most {} values, not {}", ir::max_rank, names);
        b_.location = node.location;
        Operand::Tuple axes;
        for (size_t axis = 0; axis < names; ++axis)
            axes.push_back({ir::make_scalar_value(b_, b_.tid(axis)), node.location});
        return names == 1 ? axes[0] : Operand{axes};
    }
    if (name == "block_dim") {
        require_arguments(0);
        instantiation_.uses_block_dim = true;
        return Operand{ir::make_scalar_value(b_, b_.i32(instantiation_.request.block_dim))};
    }
    if (name == "address_of") {
        require_arguments(1);
        return lower_address_of(node);
    }
    if (name == "range") return Operand{make_range(node)};
    if (name == "reversed") fail(node.location, "'reversed' can be used only in the header of a 'for' loop");
    if (name != "type" && name != "len" && name != "constant") return std::nullopt;
    require_arguments(1);
    const Operand given = lower_expression(node[1]);
    if (name == "constant") return convert_.read(given);
    if (name == "len" && given.object() && !given.object()->as<TypedConstant>()) {
        return Operand{Integer(std::ssize(items(here(given.location), *given.object())))};
    }
    const ir::Type type = given.type() ? *given.type() : convert_.term(given).type;
    if (name == "type") return Operand{Object(type)};
    if (type.is(ir::Type::Kind::Tile)) return Operand{Integer(type.shape()[0])};
    if (const std::optional<int64_t> length = fixed_length(type)) return Operand{Integer(*length)};
    return call_builtin(*builtins::find(name), node.location, {{convert_.read(given)}});
}

Operand FunctionLowering::call_object(const Object& callee, Location at, const Arguments& given) {
    const Function* function = callee.as<Function>();
    if (function && function->is_device_function()) return call_function(*function, at, given);
    if (const auto* gradient = callee.as<GradientFunction>()) return call_gradient(gradient->function, at, given);
    const std::string_view alias = builtin_alias(callee);
    if (alias == "GradWrapper") return call_gradient(attribute(here(at), callee, "func"), at, given);
    std::optional<ir::Type> type = as_type(callee);
    if (!type && !alias.empty()) type = builtins::named_type(alias);
    if (type) {
        const std::vector<builtins::Argument> converted = builtin_arguments(given, true);
        return {builtins::construct(context(at), *type, converted), at};
    }
    if (const auto* direct = callee.as<BuiltinFunction>()) return call_builtin(direct->builtin, at, given);
    if (const builtins::Builtin* builtin = builtins::find(alias)) return call_builtin(*builtin, at, given);
    if (function && function->role == Function::Role::Kernel) {
        fail(error(at, "'{}' is a kernel, and kernels cannot call each other", function->name())
                 .help("decorate it with @wp.func instead"));
    }
    if (function) {
        fail(error(at, "'{}' is a Python function, which a kernel cannot call", function->name())
                 .note("defined here", function->definition.location)
                 .help("decorate it with @wp.func, or call it at compile time inside wp.static(...)"));
    }
    if (callee.as<LibraryFunction>()) {
        fail(error(at, "'{}' cannot be called in a kernel", alias)
                 .help("call it at compile time inside wp.static(...)"));
    }
    throw_type_error(here(at), callee, "a function or a type");
}

std::vector<builtins::Argument> FunctionLowering::builtin_arguments(const Arguments& given, bool is_constructor) {
    std::vector<builtins::Argument> converted;
    for (const CallArgument& argument : given) {
        const Operand& operand = argument.value;
        const Object* object = operand.object();
        if (operand.type() && operand.type()->is_numeric() && operand.type()->scalars().empty())
            fail(operand.location, "'{}' is empty, so only len() accepts it", excerpt(operand.location));
        if (!object && operand.exact && (is_constructor || ir::is_float(operand.exact->type))) {
            converted.push_back({builtins::Literal{*operand.exact, function_->constant(scalar(operand))}});
        } else if (!object) {
            converted.push_back({convert_.term(operand)});
        } else if (!as_type(*object) && (object->as<Function>() || builtins::find(builtin_alias(*object))) &&
                   !object->as<UnresolvedImport>()) {
            converted.push_back({callable(*object, operand.location)});
        } else {
            converted.push_back(as_argument(here(operand.location), b_, *object));
        }
        converted.back().keyword = argument.keyword;
        converted.back().location = operand.location;
    }
    return converted;
}

builtins::Callable FunctionLowering::callable(const Object& function, Location at) {
    const auto call = [this, function, at](const builtins::Context& context, llvm::ArrayRef<builtins::Argument> given) {
        if (&context.b != &b_) throw ir::InternalError("a function argument is called with another builder");
        Arguments terms;
        for (const builtins::Argument& argument : given) {
            const auto* literal = std::get_if<builtins::Literal>(&argument.value);
            terms.push_back({literal ? Operand{python_number(literal->constant), at}
                                     : Operand{std::get<ir::TypedValue>(argument.value), at}});
        }
        return convert_.term(call_object(function, at, terms));
    };
    return {excerpt(at), call};
}

Operand FunctionLowering::call_builtin(const builtins::Builtin& builtin, Location at, const Arguments& given) {
    if (std::optional<Operand> result = call_added_overload(builtin.name, at, given)) return std::move(*result);
    const std::vector<builtins::Argument> converted = builtin_arguments(given);
    builtins::Result result = builtins::call(context(at), builtin, converted);
    for (builtins::Result::Write& write : result.writes) {
        const CallArgument& argument = given[write.position];
        const Operand written{std::move(write.value), argument.value.location};
        if (argument.is_local) {
            assign_local(*argument.source, written);
        } else if (argument.lvalue) {
            store({*argument.lvalue, written.location}, written);
        }
    }
    consume_op_budget(at);
    if (builtin.name == "zeros" || builtin.name == "empty") local_arrays_.add_allocation(result.value);
    return {std::move(result.value), at};
}

}  // namespace weft::frontend
