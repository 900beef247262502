#include "builtins/core/argument_binding.h"

#include <fmt/core.h>

#include <utility>

namespace weft::builtins {

std::string BindingError::describe() const {
    switch (reason) {
        case Reason::UnknownKeyword: return fmt::format("has no parameter '{}'", parameter);
        case Reason::Duplicate: return fmt::format("is given '{}' twice", parameter);
        case Reason::TooMany: return "is given too many arguments";
        case Reason::Missing: return fmt::format("needs an argument for '{}'", parameter);
    }
    std::unreachable();
}

std::expected<ParameterIndices, BindingError> bind_arguments(llvm::ArrayRef<FormalParameter> parameters,
                                                             llvm::ArrayRef<std::string_view> keywords) {
    using enum FormalParameter::Kind;
    using enum BindingError::Reason;
    const auto find_parameter = [&](auto predicate) -> size_t {
        return llvm::find_if(parameters, predicate) - parameters.begin();
    };
    ParameterIndices indices;
    llvm::SmallVector<bool, 8> is_given(parameters.size());
    size_t next = 0;
    for (const auto [argument, keyword] : llvm::enumerate(keywords)) {
        size_t index = next;
        if (!keyword.empty()) {
            index =
                find_parameter([&](const FormalParameter& each) { return each.kind == Named && each.name == keyword; });
            if (index == parameters.size())
                index = find_parameter([](const FormalParameter& each) { return each.kind == Keywords; });
            if (index == parameters.size()) return std::unexpected(BindingError{UnknownKeyword, keyword, argument});
        } else if (next == parameters.size() || parameters[next].kind == Keywords || parameters[next].name.empty()) {
            return std::unexpected(BindingError{TooMany, {}, argument});
        } else if (parameters[next].kind == Named) {
            ++next;
        }
        if (std::exchange(is_given[index], true) && parameters[index].kind == Named)
            return std::unexpected(BindingError{Duplicate, parameters[index].name, argument});
        indices.push_back(index);
    }
    for (const auto [parameter, given] : llvm::zip(parameters, is_given)) {
        if (!given && parameter.kind == Named && !parameter.is_optional)
            return std::unexpected(BindingError{Missing, parameter.name});
    }
    return indices;
}

}  // namespace weft::builtins
