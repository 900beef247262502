#include "frontend/evaluated_value.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/functions.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

/// One of the caller's functions, or a call of it.
class CallerFunction final : public HeapObject {
public:
    CallerFunction(std::string_view called, std::optional<Object> hides) : name(called), hidden(std::move(hides)) {}

    std::string describe() const override { return fmt::format("'{}'", name); }
    Object call(const Call& call) override {
        if (arguments) return HeapObject::call(call);
        auto& result = call.session.make<CallerFunction>(name, std::nullopt);
        result.arguments.emplace(call);
        return result;
    }
    /// So that `wp.array[float]` stays a type while `wp.array(...)` is the caller's.
    Object subscript(const EvalContext& here, const Object& index) override {
        return hidden ? frontend::subscript(here, *hidden, index) : HeapObject::subscript(here, index);
    }

    const std::string name;
    const std::optional<Object> hidden;
    std::optional<Call> arguments;
};

/// A module with some of its names replaced.
class Overlay final : public HeapObject {
public:
    explicit Overlay(Object of) : base(std::move(of)) {}

    std::string describe() const override { return frontend::describe(base); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override {
        std::optional<Object> own = find_in(replaced, name);
        return own ? own : frontend::attribute(here, base, name);
    }

    const Object base;
    Attributes replaced;
};

EvaluatedValue to_evaluated_value(const EvalContext& here, const Object& object) {
    const InterpreterContext::RecursionGuard step(here);
    if (object.is_none()) return {EvaluatedValue::None{}};
    if (const bool* flag = object.as<bool>())
        return {EvaluatedValue::Number{ir::Constant::of_int(ir::Scalar::Bool, *flag)}};
    if (const std::optional<builtins::Literal> literal = as_literal(here, object))
        return {EvaluatedValue::Number{literal->constant}};
    if (const TypedConstant* typed = object.as<TypedConstant>())
        return {EvaluatedValue::TypedConstant{typed->type, typed->parts}};
    if (const auto* text = object.as<std::string_view>()) return {std::string(*text)};
    if (const std::optional<ir::Type> type = as_type(object)) return {*type};
    if (const Sequence* sequence = object.as<Sequence>()) {
        EvaluatedValue::List list;
        for (const Object& item : sequence->values) list.items.push_back(to_evaluated_value(here, item));
        return {std::move(list)};
    }
    if (const StructConstant* record = object.as<StructConstant>()) {
        EvaluatedValue::StructConstant fields{record->type};
        for (const auto& [field, value] : llvm::zip(record->type.fields(), record->fields)) {
            if (!value) continue;
            fields.names.push_back(field.name);
            fields.values.push_back(to_evaluated_value(here, *value));
        }
        return {std::move(fields)};
    }
    if (const CallerFunction* function = object.as<CallerFunction>()) {
        EvaluatedValue::Call call{function->name};
        for (size_t n = 0; function->arguments && n < function->arguments->values.size(); ++n) {
            call.keywords.emplace_back(function->arguments->keyword_of(n));
            call.arguments.push_back(to_evaluated_value(here, function->arguments->values[n]));
        }
        return {std::move(call)};
    }
    const Function* function = object.as<Function>();
    if (!function || function->role != Function::Role::Kernel) throw_type_error(here, object, "a value or a type");
    return {EvaluatedValue::Kernel{std::string(function->name())}};
}

}  // namespace

EvaluatedValue evaluate_to_value(InterpreterContext& session, const Node& expression, Namespace& scope,
                                 llvm::ArrayRef<std::string_view> functions) {
    const EvalContext here{session, expression.location};
    auto& frame = session.make<Frame>(scope);
    const auto is_mentioned = [&](std::string_view name) {
        return any_node(expression,
                        [&](const Node& node) { return !node.is(Syntax::Call) && last_name(node) == name; });
    };
    // Arguments may say `wp` however the file imports it.
    if (is_mentioned("wp") && !scope.lookup(here, "wp")) frame.variables["wp"] = *library_module(session, "warp");
    for (const std::string_view name : functions) {
        const auto [owner, leaf] = llvm::StringRef(name).split('.');
        if (!is_mentioned(owner)) continue;
        if (leaf.empty()) {
            frame.variables[owner] = session.make<CallerFunction>(name, std::nullopt);
        } else if (std::optional<Object> base = frame.lookup(here, owner); base && is_mentioned(leaf)) {
            Overlay& overlay = base->as<Overlay>() ? *base->as<Overlay>() : session.make<Overlay>(*base);
            overlay.replaced[leaf] = session.make<CallerFunction>(name, find_attribute(here, overlay.base, leaf));
            frame.variables[owner] = overlay;
        }
    }
    return to_evaluated_value(here, evaluate(session, expression, frame));
}

}  // namespace weft::frontend
