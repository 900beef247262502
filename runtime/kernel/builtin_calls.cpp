// Builtins called by the host.
#include <llvm/ADT/StringExtras.h>

#include <map>
#include <mutex>

#include "builtins/core/overload.h"
#include "ir/core/builder.h"
#include "runtime/array/value.h"
#include "runtime/core/errors.h"
#include "weft/builtins.h"
#include "weft/module.h"

namespace weft {
namespace {

using runtime::throw_argument_error;

/// One call, lowered with its arguments as constants.
class ConstantFolder {
public:
    explicit ConstantFolder(const std::vector<BuiltinArgument>& given) {
        for (const BuiltinArgument& argument : given) {
            arguments.push_back(std::visit([&](const auto& value) { return converted(value); }, argument.value));
            arguments.back().keyword = argument.keyword;
        }
    }

    /// Returns nothing unless the whole call was constant-folded.
    std::optional<Value> value(const ir::TypedValue& term) const {
        std::vector<ir::Constant> parts;
        for (const ir::Value part : term.scalars) {
            const std::optional<ir::Constant> known = function.constant(part);
            if (!known) return std::nullopt;
            parts.push_back(*known);
        }
        return runtime::value_of(term.type, parts);
    }

    /// What the builtins find wrong is the host's arguments, since there is no source.
    template <class Work>
    auto lower(const Work& work) {
        try {
            return work(builtins::Context{b});
        } catch (const ir::CompileError& error) {
            throw ArgumentError(runtime::to_public(error.diagnostics()));
        }
    }

    ir::Function function;
    ir::Builder b{function};
    std::vector<builtins::Argument> arguments;

private:
    static builtins::Argument converted(int64_t whole) { return {builtins::Literal::integer(whole)}; }
    static builtins::Argument converted(uint64_t whole) { return {builtins::Literal{{ir::Scalar::U64, whole}}}; }
    static builtins::Argument converted(double real) { return {builtins::Literal::real(real)}; }
    static builtins::Argument converted(const Type& type) { return {runtime::to_ir(type)}; }

    builtins::Argument converted(const Value& value) {
        ir::TypedValue term{value.state().type, {}};
        if (!term.type.is_numeric())
            throw_argument_error("outside a kernel, a builtin cannot take {}", term.type.name());
        for (const ir::Constant part : runtime::constants_of(value)) term.scalars.push_back(b.constant(part));
        return {std::move(term)};
    }

    builtins::Argument converted(const std::vector<int64_t>& shape) {
        std::vector<ir::TypedValue> extents;
        extents.reserve(shape.size());
        for (const int64_t extent : shape)
            extents.push_back(builtins::default_term(b, builtins::Literal::integer(extent)));
        return {ir::make_tuple_value(extents)};
    }
};

Kernel kernel_of(const std::string& source) {
    static std::mutex mutex;
    static auto& kernels = *new std::map<std::string, Kernel>;
    const std::scoped_lock lock(mutex);
    const auto known = kernels.find(source);
    return known != kernels.end() ? known->second
                                  : kernels.emplace(source, compile(Device(), source)["call"]).first->second;
}

/// Makes the call in a kernel of one thread, which stores the results and then the arguments that were written.
std::vector<Value> run(std::string_view name, ConstantFolder& call, const std::vector<ir::TypedValue>& outputs,
                       const std::vector<builtins::Result::Write>& writes) {
    std::vector<Value> values;
    std::vector<std::string> passed, results;
    builtins::Match match = builtins::resolve(call.b, *builtins::find(name), call.arguments);
    const auto convert_literal = [&](const builtins::Literal& literal) {
        const std::optional<ir::Type> type = builtins::get_literal_type(match, values.size());
        return (type ? builtins::adapt(call.b, literal, *type) : std::nullopt)
            .value_or(builtins::default_term(call.b, literal));
    };
    for (const builtins::Argument& argument : call.arguments) {
        const auto* literal = std::get_if<builtins::Literal>(&argument.value);
        const auto* term = std::get_if<ir::TypedValue>(&argument.value);
        if (!literal && !(term && term->type.is_numeric()))
            throw_argument_error("this call of wp.{} works only in a kernel", name);
        passed.push_back(fmt::format("{}{}v{}", argument.keyword, argument.keyword.empty() ? "" : "=", values.size()));
        values.push_back(*call.value(literal ? convert_literal(*literal) : *term));
    }
    while (results.size() + writes.size() < outputs.size()) results.push_back(fmt::format("r{}", results.size()));
    const std::string targets = results.empty() ? "" : llvm::join(results, ", ") + " = ";
    std::string body = fmt::format("    {}wp.{}({})\n", targets, name, llvm::join(passed, ", "));
    for (const builtins::Result::Write& write : writes) results.push_back(fmt::format("v{}", write.position));

    std::vector<std::vector<std::byte>> stored;
    for (const auto& [output, result] : llvm::zip(outputs, results)) {
        const Type type = runtime::to_public(output.type);
        body += fmt::format("    v{}[0] = {}\n", values.size(), result);
        values.emplace_back(Type::array(type), Device().wrap({stored.emplace_back(type.size()).data(), type, 1}));
    }
    std::string parameters;
    for (size_t n = 0; n < values.size(); ++n) parameters += fmt::format("v{}: wp.Any, ", n);
    const std::vector<Argument> arguments(values.begin(), values.end());
    kernel_of(fmt::format("@wp.kernel\ndef call({}):\n{}", parameters, body)).bind_all(1, arguments).run();

    values.clear();
    for (const auto& [output, bytes] : llvm::zip(outputs, stored)) {
        runtime::ValueState value(output.type);
        llvm::copy(bytes, value.bytes.begin());
        values.push_back(runtime::make_value(std::move(value)));
    }
    return values;
}

}  // namespace

BuiltinNames builtin_names() {
    BuiltinNames all;
    for (const std::string& name : builtins::names()) {
        if (const std::optional<ir::Type> type = builtins::named_type(name)) {
            all.types.emplace_back(name, runtime::to_public(*type));
        } else if (const std::optional<builtins::Literal> value = builtins::named_constant(name)) {
            all.constants.emplace_back(name, value->constant.as_float());
        } else if (const builtins::Builtin* builtin = builtins::find(name)) {
            all.functions.push_back({name, std::string(builtin->doc)});
            for (const builtins::Overload& overload : builtin->overloads)
                all.functions.back().signatures.emplace_back(overload.signature);
        }
    }
    return all;
}

BuiltinResult call_builtin(std::string_view name, const std::vector<BuiltinArgument>& arguments) {
    const builtins::Builtin* builtin = builtins::find(name);
    if (!builtin) throw_argument_error("no builtin is called '{}'", name);
    const auto is_special = [&](const builtins::Overload& overload) { return !overload.lower && !builtin->lower; };
    if (llvm::any_of(builtin->overloads, is_special)) throw_argument_error("wp.{} works only in a kernel", name);

    ConstantFolder call(arguments);
    const builtins::Result lowered =
        call.lower([&](const builtins::Context& context) { return builtins::call(context, *builtin, call.arguments); });
    const ir::TypedValue& returned = lowered.value;
    std::vector<ir::TypedValue> outputs;
    if (returned.type.is_numeric()) outputs.push_back(returned);
    for (const ir::Field& item : returned.type.fields()) outputs.push_back(returned.field(item));
    for (const builtins::Result::Write& write : lowered.writes) outputs.push_back(write.value);
    const auto is_numeric = [](const ir::TypedValue& term) { return term.type.is_numeric(); };
    if (outputs.empty() || !llvm::all_of(outputs, is_numeric))
        throw_argument_error("wp.{} works only in a kernel", name);

    BuiltinResult result;
    for (const ir::TypedValue& output : outputs) {
        if (std::optional<Value> known = call.value(output)) result.values.push_back(std::move(*known));
    }
    // An op that is left may be a check, such as for division by zero.
    if (result.values.size() < outputs.size() || !call.function.body.ops.empty())
        result.values = run(name, call, outputs, lowered.writes);
    for (const builtins::Result::Write& write : llvm::reverse(lowered.writes)) {
        result.writes.emplace_back(write.position, result.values.back());
        result.values.pop_back();
    }
    return result;
}

Value construct(const Type& type, const std::vector<BuiltinArgument>& arguments) {
    if (!type.is_numeric()) throw_argument_error("{} is not a numeric type", type.name());
    ConstantFolder call(arguments);
    const std::optional<Value> value = call.value(call.lower([&](const builtins::Context& context) {
        return builtins::construct(context, runtime::to_ir(type), call.arguments);
    }));
    if (!value) throw_argument_error("this {} can be made only in a kernel", type.name());
    return *value;
}

}  // namespace weft
