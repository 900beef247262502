// Kernels that make one call, for the host's calls of builtins and device functions, and for `wp.map`.
#include "runtime/repl/warp/call_kernels.h"

#include <fmt/format.h>

#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "frontend/kernels.h"
#include "runtime/array/array.h"
#include "runtime/array/value.h"
#include "runtime/core/errors.h"
#include "runtime/repl/warp/array_object.h"
#include "runtime/repl/warp/values.h"
#include "weft/builtins.h"

namespace weft::repl {
namespace {

using frontend::Function;
using frontend::Node;
using frontend::Syntax;

std::vector<ir::Type> get_result_types(const ir::Type& result) {
    if (result.is(ir::Type::Kind::Void)) return {};
    if (!result.is(ir::Type::Kind::Tuple)) return {result};
    return result.fields() | std::views::transform(&ir::Field::type) | std::ranges::to<std::vector>();
}

/// Builds the syntax tree of a kernel whose nodes are all located at the host's call, so that errors point there.
class WrapperBuilder {
public:
    /// With a `rank`, the kernel has a thread for each element of its arrays.
    WrapperBuilder(const EvalContext& here, const Object& callee, int rank)
        : here_(here),
          callee_(callee),
          scope_(here.session.make<frontend::Frame>(python_builtins(here.session))),
          rank_(rank) {
        const auto* function = callee.as<Function>();
        const auto* builtin = callee.as<frontend::BuiltinFunction>();
        name_ = function ? function->name() : builtin ? builtin->builtin.name : "map";
        const bool is_plain = function && function->role == Function::Role::Host;
        // Each evaluation of a lambda makes a new object.
        key_ = fmt::format("{} {} {} {} {}", fmt::ptr(here.at.file), here.at.begin, rank,
                           is_plain ? fmt::format("{}{}", fmt::ptr(&function->definition), fmt::ptr(&function->closure))
                           : builtin ? std::string(name_)
                                     : equality_key(here, callee),
                           name_);
    }

    /// Adds an argument that is passed at run time.
    void add_parameter(const Object& value, const ir::Type& type, std::string_view keyword = {}) {
        key_ += fmt::format(" {}:{}", keyword, type.name());
        arguments_.push_back({keyword, type, true});
        values.push_back(value);
    }

    /// Adds an argument that is compiled into the kernel.
    void add_constant(const Object& value, std::string_view keyword) {
        key_ += fmt::format(" {}={}{}", keyword, value.value.index(), equality_key(here_, value));
        arguments_.push_back({here_.session.intern(keyword), value, false});
    }

    /// The kernel's parameters are those added, then an array for each result.
    KernelCache::Wrapper get_wrapper() {
        auto& wrappers = get_session(here_).kernels.wrappers;
        const auto found = wrappers.find(key_);
        return found != wrappers.end() ? found->second : wrappers[key_] = build();
    }

    Objects values;

private:
    struct CallArgument {
        std::string_view keyword;
        /// The type of a parameter, or the value of a constant.
        Object object;
        bool is_parameter;
    };
    using Nodes = std::vector<const Node*>;

    const Node* make(Syntax kind, llvm::ArrayRef<const Node*> children = {}, std::string_view text = {}) const {
        return &here_.session.make_node(kind, here_.at, children, text);
    }
    const Node* make_name(std::string_view name) const { return make(Syntax::Name, {}, name); }
    /// Returns a name for `value`.
    const Node* make_constant(const Object& value) {
        const std::string name = fmt::format("constant {}", scope_.variables.size());
        scope_.variables[name] = value;
        return make_name(name);
    }
    const Node* make_parameter(const std::string& name, const Object& type) {
        return make(Syntax::Parameter, {make_constant(type), nullptr}, name);
    }

    Function& make_definition(const Nodes& parameters, const Nodes& body, Function::Role role) {
        const Node* node =
            make(Syntax::Function,
                 {make(Syntax::Group), make(Syntax::Group, parameters), nullptr, make(Syntax::Block, body)}, name_);
        auto& function = here_.session.heap.keep(here_.session.make<Function>(*node, scope_, scope_));
        function.role = role;
        return function;
    }

    /// For the messages about an argument that does not convert.
    std::string get_argument_name(size_t position) const {
        if (!arguments_[position].keyword.empty()) return std::string(arguments_[position].keyword);
        const Function* function = callee_.as<Function>();
        const bool is_named =
            function && position < function->definition.parameters().size() && arguments_.back().keyword.empty();
        return is_named ? std::string(function->definition.parameters()[position]->text)
                        : fmt::format("#{}", position + 1);
    }

    Object get_device_function() const {
        const Function* plain = callee_.as<Function>();
        if (!plain || plain->role != Function::Role::Host) return callee_;
        const Node& source = plain->definition;
        const Node* definition =
            source.is(Syntax::Lambda)
                ? make(Syntax::Function, {&source[0], &source[1], nullptr, make(Syntax::Block, {&source.body()})},
                       source.text)
                : &source;
        auto& function = here_.session.make<Function>(*definition, plain->closure, plain->at_definition);
        function.role = Function::Role::Device;
        return function;
    }

    KernelCache::Wrapper build() {
        Nodes indices, parameters, body;
        for (int axis = 0; axis < rank_; ++axis) indices.push_back(make_name(fmt::format("index {}", axis)));
        const Node* index = rank_ == 0   ? make(Syntax::Number, {}, "0")
                            : rank_ == 1 ? indices[0]
                                         : make(Syntax::Tuple, indices);
        Nodes operands{make_constant(get_device_function())}, element_operands = operands;
        std::vector<ir::Type> element_types;
        for (const auto& [position, argument] : llvm::enumerate(arguments_)) {
            const std::string name = get_argument_name(position);
            const Node* operand = argument.is_parameter ? make_name(name) : make_constant(argument.object);
            const ir::Type* type = argument.is_parameter ? argument.object.as<ir::Type>() : nullptr;
            const bool is_indexed = rank_ > 0 && type && type->is(ir::Type::Kind::Array);
            if (type) parameters.push_back(make_parameter(name, *type));
            if (type) element_types.push_back(is_indexed ? type->element() : *type);
            if (!argument.keyword.empty()) operand = make(Syntax::Keyword, {operand}, argument.keyword);
            element_operands.push_back(operand);
            operands.push_back(is_indexed ? make(Syntax::Subscript, {operand, index}) : operand);
        }

        Nodes untyped;
        for (const Node* parameter : parameters)
            untyped.push_back(make(Syntax::Parameter, {nullptr, nullptr}, parameter->text));
        const ir::Type result =
            infer_call_type(make_definition(untyped, {make(Syntax::Return, {make(Syntax::Call, element_operands)})},
                                            Function::Role::Device),
                            element_types);

        if (rank_ > 0) {
            const Object tid = attribute(here_, *library_module(here_.session, "warp"), "tid");
            body.push_back(make(Syntax::Assign, {make(Syntax::Call, {make_constant(tid)}), index}));
        }
        Nodes targets;
        for (const ir::Type& type : get_result_types(result)) {
            const std::string name = fmt::format("result {}", targets.size() + 1);
            parameters.push_back(make_parameter(name, ir::Type::array(type, std::max(rank_, 1))));
            targets.push_back(make(Syntax::Subscript, {make_name(name), index}));
        }
        const Node* call = make(Syntax::Call, operands);
        const Node* target = result.is(ir::Type::Kind::Tuple) ? make(Syntax::Tuple, targets)
                             : targets.empty()                ? nullptr
                                                              : targets[0];
        body.push_back(target ? make(Syntax::Assign, {call, target}) : call);
        return {make_definition(parameters, body, Function::Role::Kernel), result};
    }

    ir::Type infer_call_type(const Function& function, llvm::ArrayRef<ir::Type> types) const {
        const frontend::InterpreterContext::CompilationScope compiling(here_.session, nullptr);
        try {
            return infer_result_type(here_.session, function, types);
        } catch (const ir::CompileError& failure) {
            // An operator has too many overloads to list.
            ir::Diagnostic diagnostic = failure.diagnostics().front();
            if (rank_ > 0)
                std::erase_if(diagnostic.notes, [](const ir::Diagnostic& note) {
                    return !note.location && note.severity == ir::Severity::Note;
                });
            std::erase_if(diagnostic.notes, [&](const ir::Diagnostic& note) { return note.location == here_.at; });
            throw frontend::ProgramError("TypeError", std::move(diagnostic));
        }
    }

    EvalContext here_;
    Object callee_;
    frontend::Frame& scope_;
    int rank_;
    std::string_view name_;
    std::string key_;
    std::vector<CallArgument> arguments_;
};

/// The type that the annotation of `function` gives argument `index` of `call`, unless it is generic or overloaded.
std::optional<ir::Type> find_parameter_type(const Function& function, const Call& call, size_t index) {
    const auto parameters = function.definition.parameters();
    const auto* parameter = call.keyword_of(index).empty()
                                ? parameters.begin() + std::min(index, parameters.size())
                                : std::ranges::find(parameters, call.keyword_of(index), &Node::text);
    if (function.earlier_overload || parameter == parameters.end() || !(*parameter)->children[0]) return std::nullopt;
    const builtins::Pattern pattern = evaluate_annotation(call.session, (**parameter)[0], function.at_definition);
    return pattern.is_exact() ? std::optional(pattern.type) : std::nullopt;
}

/// Returns nothing if the argument has a meaning only in a kernel.
std::optional<BuiltinArgument> to_builtin_argument(const EvalContext& here, const Object& object) {
    if (object.as<frontend::TypedConstant>() || object.as<bool>()) return BuiltinArgument{to_value(here, object)};
    if (const std::optional<ir::Constant> number = as_constant(here, object)) {
        if (ir::is_float(number->type)) return BuiltinArgument{number->as_float()};
        return number->type == ir::Scalar::U64 ? BuiltinArgument{number->bits} : BuiltinArgument{number->as_int()};
    }
    if (const std::optional<ir::Type> type = as_type(object)) return BuiltinArgument{runtime::to_public(*type)};
    return std::nullopt;
}

}  // namespace

Object map_elements(const EvalContext& here, const Object& function, const Objects& inputs, const Object& output) {
    const auto is_array = [](const Object& input) { return input.as<ArrayObject>() != nullptr; };
    const auto found = std::ranges::find_if(inputs, is_array);
    if (found == inputs.end()) runtime::throw_argument_error("wp.map needs an array among its inputs");
    const Array& first = found->as<ArrayObject>()->array;
    WrapperBuilder builder(here, function, first.shape().rank());
    bool has_grad = false;
    for (const Object& input : inputs) {
        if (const ArrayObject* other = input.as<ArrayObject>()) {
            if (other->array.shape() != first.shape())
                runtime::throw_argument_error("the arrays have the shapes {} and {}; expected one shape",
                                              to_string(first.shape()), to_string(other->array.shape()));
            has_grad |= other->array.has_grad();
        }
        builder.add_parameter(input, to_value(here, input).state().type);
    }
    const KernelCache::Wrapper wrapper = builder.get_wrapper();
    if (!wrapper.result.is_numeric() && !wrapper.result.is(ir::Type::Kind::Struct))
        runtime::throw_argument_error("the function of wp.map must return one value, not {}", wrapper.result.name());
    const Type element = runtime::to_public(wrapper.result);
    const Object result =
        !output.is_none()
            ? output
            : make_array_object(here, first.device().zeros(element, first.shape(),
                                                           static_cast<Gradients>(has_grad && element.has_floats())));
    builder.values.push_back(result);
    launch_kernel(here,
                  get_session(here).kernels.get_kernel(here, *wrapper.kernel.as<Function>(), first.device(), true),
                  first.shape(), builder.values);
    return result;
}

}  // namespace weft::repl

namespace weft::runtime {

frontend::Object SessionState::call_in_kernel(const Object& callee, const frontend::Call& call) {
    repl::require_effects_allowed(call);
    repl::WrapperBuilder builder(call, callee, 0);
    const auto* function = callee.as<frontend::Function>();
    for (const auto& [index, value] : llvm::enumerate(call.values)) {
        // A builtin converts a literal to the type that its other arguments need.
        const bool is_literal = !function && !value.as<frontend::HeapObject>();
        std::optional<ir::Type> type = function && !value.as<frontend::TypedConstant>()
                                           ? repl::find_parameter_type(*function, call, index)
                                           : std::nullopt;
        if (!type && !is_literal) type = repl::infer_type(value);
        type ? builder.add_parameter(value, *type, call.keyword_of(index))
             : builder.add_constant(value, call.keyword_of(index));
    }
    const repl::KernelCache::Wrapper wrapper = builder.get_wrapper();
    std::vector<Array> outputs;
    for (const ir::Type& type : repl::get_result_types(wrapper.result))
        builder.values.push_back(repl::make_array_object(call, outputs.emplace_back(device.zeros(to_public(type), 1))));
    repl::launch_kernel(call, kernels.get_kernel(call, *wrapper.kernel.as<frontend::Function>(), device, true), 1,
                        builder.values);
    frontend::Objects results;
    for (const Array& output : outputs) results.push_back(repl::to_object(call, element_of(output, 0)));
    return wrapper.result.is(ir::Type::Kind::Tuple) ? new_tuple(call, results)
           : results.empty()                        ? Object()
                                                    : results[0];
}

frontend::Object SessionState::call_builtin(frontend::BuiltinFunction& function, const frontend::Call& call) {
    std::vector<BuiltinArgument> arguments;
    for (const auto& [index, value] : llvm::enumerate(call.values)) {
        std::optional<BuiltinArgument> argument = repl::to_builtin_argument(call, value);
        if (!argument) return call_in_kernel(function, call);
        arguments.emplace_back(std::move(*argument)).keyword = call.keyword_of(index);
    }
    BuiltinResult result;
    try {
        result = weft::call_builtin(function.builtin.name, arguments);
    } catch (const ArgumentError&) {
        // The builtin may need a kernel, as a mesh query does. If it does not, this reports the same error.
        return call_in_kernel(function, call);
    }
    for (const auto& [index, value] : result.writes) {
        // As in Warp, scalars are immutable, even the state of a random generator.
        if (auto* written = call.values[index].as<frontend::TypedConstant>(); written && !written->get_number())
            written->parts = constants_of(value);
    }
    frontend::Objects results;
    for (const Value& value : result.values) results.push_back(repl::to_object(call, value));
    return results.size() == 1 ? results[0] : results.empty() ? Object() : new_tuple(call, results);
}

}  // namespace weft::runtime
