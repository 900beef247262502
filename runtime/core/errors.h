#pragma once

#include <fmt/core.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <optional>
#include <ranges>

#include "ir/diagnostics/diagnostic.h"
#include "weft/error.h"

// The compiler's diagnostics point into source that may be gone when the host reads them, so they leave as copies.
namespace weft::runtime {

std::vector<Diagnostic> to_public(const std::vector<ir::Diagnostic>& diagnostics);

[[noreturn]] void throw_public(const ir::CompileError& error);

/// Calls `work` on a stack that is large enough for the compiler, and translates the compiler's exceptions.
void run_compiler(llvm::function_ref<void()> work);

/// `run_compiler` for `work` that returns a value.
template <class Work>
auto translate_compile_errors(const Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
        run_compiler(work);
    } else {
        std::optional<decltype(work())> result;
        run_compiler([&] { result.emplace(work()); });
        return std::move(*result);
    }
}

/// Throws an `ArgumentError`.
template <class... Args>
[[noreturn]] void throw_argument_error(fmt::format_string<Args...> format, Args&&... args) {
    throw ArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `work`, prefixing the message of any `ArgumentError` with `kind 'name': `.
template <class Work>
decltype(auto) with_error_context(std::string_view kind, std::string_view name, const Work& work) {
    try {
        return work();
    } catch (const ArgumentError& error) {
        throw_argument_error("{} '{}': {}", kind, name, error.what());
    }
}

/// As Python prints a tuple.
std::string format_tuple(const std::vector<int64_t>& items);

/// `'a', 'b' and 'c'`, or `none`.
std::string format_quoted_list(const std::vector<std::string>& names);

/// The `name` of each item.
template <class Items>
std::vector<std::string> get_names(const Items& items) {
    return items | std::views::transform([](const auto& item) { return std::string(item.name); }) |
           std::ranges::to<std::vector>();
}

}  // namespace weft::runtime
