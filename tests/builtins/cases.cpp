#include "tests/builtins/cases.h"

namespace weft::test {

namespace {

using builtins::Pattern;

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string result(text);
    for (size_t at = 0; (at = result.find(from, at)) != std::string::npos; at += to.size()) {
        result.replace(at, from.size(), to);
    }
    return result;
}

bool takes(const Pattern& pattern, ir::Scalar scalar) {
    switch (pattern.kind) {
        case Pattern::Kind::Float: return ir::is_float(scalar);
        case Pattern::Kind::Int: return ir::is_integer(scalar);
        case Pattern::Kind::Scalar:
        case Pattern::Kind::Any:
        case Pattern::Kind::Exact: return true;
        case Pattern::Kind::Vector:
        case Pattern::Kind::Matrix:
        case Pattern::Kind::Quaternion:
        case Pattern::Kind::Transform: return takes(pattern.items.back(), scalar);
        default: return false;
    }
}

}  // namespace

void expect_cases(const std::vector<Case>& cases) {
    for (const std::string_view operand : {"(", "hide(shown, "}) {
        std::string parameters, body;
        std::vector<Arg> args = {true};
        for (const Case& item : cases) {
            const std::string name = "argument" + std::to_string(args.size());
            parameters += ", " + name + ": wp.array[" + std::string(item.type) + "]";
            body += "    " + name + "[0] = " + replaced(item.expression, "$(", operand) + "\n";
            args.push_back(out(item.expected).within(item.tolerance));
        }
        std::string source = text(R"(
            from typing import Any
            @wp.func
            def hide(shown: bool, a: Any):
                return wp.where(shown, a, type(a)())
            @wp.kernel
        )");
        expect(source.append("def k(shown: bool").append(parameters).append("):\n").append(body), 1, args);
    }
}

std::optional<Instance> instance_of(const builtins::Signature& signature, ir::Scalar scalar) {
    // Tiles need a block, and have tests of their own.
    if (signature.result.kind == Pattern::Kind::Tile) return std::nullopt;
    builtins::Bindings bindings;
    bindings.types.fill(scalar);
    // Different extents, so that a lowering cannot mix them up unnoticed.
    bindings.extent('N') = 3;
    bindings.extent('R') = 2;
    bindings.extent('C') = 4;
    bindings.extent('K') = 2;
    Instance instance;
    for (const builtins::Parameter& parameter : signature.parameters) {
        if (!takes(parameter.pattern, scalar)) return std::nullopt;
        const int count = parameter.mode == builtins::Parameter::Mode::Variadic ? bindings.extent('K') : 1;
        instance.arguments.insert(instance.arguments.end(), count, instantiate(parameter.pattern, bindings, {}));
    }
    if (instance.arguments.empty()) return std::nullopt;
    instance.result = instantiate(signature.result, bindings, {});
    return instance;
}

}  // namespace weft::test
