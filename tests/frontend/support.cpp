#include "tests/frontend/support.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

namespace weft::test {
namespace {

using frontend::EvaluatedValue;

std::string shown(ir::Constant constant) {
    if (constant.type == ir::Scalar::Bool) return constant.bits ? "True" : "False";
    if (ir::is_float(constant.type)) return fmt::format("{:#}", constant.as_float());
    return ir::is_signed(constant.type) ? std::to_string(constant.as_int()) : std::to_string(constant.bits);
}

std::string shown(const EvaluatedValue& datum);

template <class Item>
std::string listed(const std::vector<Item>& items, const std::vector<std::string>& names = {}) {
    llvm::SmallVector<std::string> texts;
    for (size_t n = 0; n < items.size(); ++n) {
        texts.push_back((names.empty() || names[n].empty() ? "" : names[n] + "=") + shown(items[n]));
    }
    return llvm::join(texts, ", ");
}

std::string shown(const EvaluatedValue& datum) {
    const auto* value = &datum.value;
    if (const auto* number = std::get_if<EvaluatedValue::Number>(value)) return shown(number->constant);
    if (const auto* typed = std::get_if<EvaluatedValue::TypedConstant>(value))
        return typed->type.name() + "(" + listed(typed->parts) + ")";
    if (const auto* text = std::get_if<std::string>(value)) return "'" + *text + "'";
    if (const auto* type = std::get_if<ir::Type>(value)) return type->name();
    if (const auto* list = std::get_if<EvaluatedValue::List>(value)) return "[" + listed(list->items) + "]";
    if (const auto* record = std::get_if<EvaluatedValue::StructConstant>(value)) {
        return record->type.name() + "(" + listed(record->values, record->names) + ")";
    }
    if (const auto* call = std::get_if<EvaluatedValue::Call>(value)) {
        return "call " + call->function + "(" + listed(call->arguments, call->keywords) + ")";
    }
    const auto* kernel = std::get_if<EvaluatedValue::Kernel>(value);
    return kernel ? "kernel " + kernel->name : "None";
}

}  // namespace

std::string unindented(std::string_view text) {
    llvm::StringRef rest = text;
    if (!rest.consume_front("\n")) return rest.str();
    const size_t depth = rest.find_first_not_of(' ');
    std::string result;
    for (const llvm::StringRef line : llvm::split(rest.rtrim(), '\n')) result += line.substr(depth).str() + "\n";
    return result;
}

std::string repeated(std::string_view text, size_t times) {
    std::string result;
    for (size_t n = 0; n < times; ++n) result += text;
    return result;
}

std::string evaluated(std::string_view expression, std::string_view source, frontend::ModuleOptions options) {
    frontend::Module module(std::move(options));
    try {
        module.load_string("test.py", unindented(source));
        return shown(module.evaluate(expression, {"zeros", "wp.array"}));
    } catch (const ir::CompileError& error) {
        return "error: " + error.diagnostics().front().message;
    }
}

std::string first_error(std::string_view source) {
    frontend::Module module;
    try {
        module.load_string("test.py", unindented(source));
        module.lower("k");
        return "";
    } catch (const ir::CompileError& error) {
        return error.diagnostics().front().message;
    }
}

}  // namespace weft::test
