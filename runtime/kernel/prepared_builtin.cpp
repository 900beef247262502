// Builtins that the host calls repeatedly. Their IR is interpreted, which takes less time than a launch.
#include "weft/prepared_builtin.h"

#include "builtins/core/overload.h"
#include "ir/core/builder.h"
#include "ir/core/constant_fold.h"
#include "ir/diagnostics/diagnostic.h"
#include "runtime/array/value.h"
#include "runtime/core/numbers.h"

namespace weft::runtime {

struct PreparedBuiltinState {
    struct Input {
        ir::TypedValue parameter;
        /// The type in which the host passes a literal.
        std::optional<ir::Scalar> literal_type;
    };

    ir::Function function;
    std::vector<Input> inputs;
    std::vector<ir::TypedValue> outputs;
    std::vector<weft::Type> result_types;
    /// By id: the function's constants, and zeros for its other values.
    std::vector<ir::Constant> initial_values;
};

namespace {

bool is_interpretable(const ir::Op& op) {
    using enum ir::Opcode;
    return ir::is_arithmetic(op.code) || llvm::is_contained({Convert, Bitcast, Select, Check, If}, op.code);
}

/// Runs `region` on `values`, which are indexed by id. Returns false if a check fails.
bool interpret(const ir::Function& function, const ir::Region& region, std::span<ir::Constant> values) {
    for (const ir::Op* op : region.ops) {
        std::array<ir::Constant, 3> operands;
        for (const auto [n, operand] : llvm::enumerate(op->operands)) operands[n] = values[operand.id];
        switch (op->code) {
            case ir::Opcode::Check:
                if (!operands[0].bits) return false;
                break;
            case ir::Opcode::If: {
                const ir::Region& arm = op->regions[operands[0].bits ? 0 : 1];
                if (!interpret(function, arm, values)) return false;
                for (const auto [result, yielded] : llvm::zip(op->results, arm.yields))
                    values[result.id] = values[yielded.id];
                break;
            }
            case ir::Opcode::Convert:
                values[op->result().id] = operands[0].converted(function.type(op->result()));
                break;
            case ir::Opcode::Bitcast: values[op->result().id] = {function.type(op->result()), operands[0].bits}; break;
            default: values[op->result().id] = ir::fold(op->code, std::span(operands).first(op->operands.size()));
        }
    }
    return true;
}

ir::TypedValue add_parameter(ir::Builder& b, const ir::Type& type) {
    ir::TypedValue parameter{type, {}};
    for (const ir::ScalarField& part : type.scalars()) parameter.scalars.push_back(b.parameter(part.type));
    return parameter;
}

/// Lowers the call with a parameter for each argument. Returns false if it cannot be prepared.
bool lower_with_parameters(PreparedBuiltinState& state, const builtins::Builtin& builtin,
                           const std::vector<BuiltinArgument>& examples) {
    ir::Builder b(state.function);
    std::vector<builtins::Argument> arguments;
    for (const BuiltinArgument& example : examples) {
        PreparedBuiltinState::Input& input = state.inputs.emplace_back();
        if (const auto* value = std::get_if<weft::Value>(&example.value); value && value->type().is_numeric()) {
            input.parameter = add_parameter(b, value->state().type);
            arguments.push_back({input.parameter});
        } else if (std::holds_alternative<int64_t>(example.value) || std::holds_alternative<double>(example.value)) {
            // Every type holds 1, so the overload is the first that any other value could match.
            input.literal_type = std::holds_alternative<double>(example.value) ? ir::Scalar::F64 : ir::Scalar::I64;
            arguments.push_back({builtins::Literal{ir::Constant::of_int(*input.literal_type, 1)}});
        } else {
            return false;
        }
    }
    builtins::Match match = builtins::resolve(b, builtin, arguments);
    for (const auto [n, input] : llvm::enumerate(state.inputs)) {
        if (!input.literal_type) continue;
        const std::optional<ir::Type> type = builtins::get_literal_type(match, n);
        if (!type) return false;
        input.parameter = add_parameter(b, *type);
        arguments[n].value = input.parameter;
    }
    const builtins::Result result = builtins::call({b}, builtin, arguments);
    if (result.value.type.is_numeric()) state.outputs.push_back(result.value);
    for (const ir::Field& item : result.value.type.fields()) state.outputs.push_back(result.value.field(item));
    return result.writes.empty() && !state.outputs.empty() &&
           llvm::all_of(state.outputs, [](const ir::TypedValue& output) { return output.type.is_numeric(); }) &&
           !ir::any_op(state.function.body, [](const ir::Op& op) { return !is_interpretable(op); });
}

}  // namespace
}  // namespace weft::runtime

namespace weft {

std::optional<PreparedBuiltin> PreparedBuiltin::prepare(std::string_view name,
                                                        const std::vector<BuiltinArgument>& examples) {
    const builtins::Builtin* builtin = builtins::find(name);
    if (!builtin || builtin->overloads.size() == 0) return std::nullopt;
    auto state = std::make_shared<runtime::PreparedBuiltinState>();
    try {
        if (!runtime::lower_with_parameters(*state, *builtin, examples)) return std::nullopt;
    } catch (const ir::CompileError&) {
        return std::nullopt;
    }
    for (const ir::TypedValue& output : state->outputs) state->result_types.push_back(runtime::to_public(output.type));
    for (uint32_t id = 0; id < state->function.value_count(); ++id)
        state->initial_values.push_back(state->function.constant({id}).value_or(ir::Constant{}));
    return PreparedBuiltin(std::move(state));
}

std::span<const Type> PreparedBuiltin::get_result_types() const { return state().result_types; }

bool PreparedBuiltin::run(std::span<const void* const> arguments, std::span<void* const> results) const {
    const runtime::PreparedBuiltinState& prepared = state();
    llvm::SmallVector<ir::Constant, 256> values(prepared.initial_values.begin(), prepared.initial_values.end());
    for (const auto [input, address] : llvm::zip_equal(prepared.inputs, arguments)) {
        const auto* bytes = static_cast<const std::byte*>(address);
        if (input.literal_type) {
            const ir::Constant literal = runtime::load_number(*input.literal_type, bytes);
            const ir::Constant converted = literal.converted(input.parameter.type.scalar());
            if (ir::is_integer(converted.type) && converted.as_float() != literal.as_float()) return false;
            values[input.parameter.value().id] = converted;
            continue;
        }
        for (const auto [part, value] : llvm::zip(input.parameter.type.scalars(), input.parameter.scalars))
            values[value.id] = runtime::load_number(part.type, bytes + part.offset);
    }
    if (!runtime::interpret(prepared.function, prepared.function.body, values)) return false;
    for (const auto [output, address] : llvm::zip_equal(prepared.outputs, results)) {
        for (const auto [part, value] : llvm::zip(output.type.scalars(), output.scalars))
            runtime::store_number(values[value.id], static_cast<std::byte*>(address) + part.offset);
    }
    return true;
}

}  // namespace weft
