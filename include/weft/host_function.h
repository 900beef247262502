#pragma once

#include <cstring>
#include <functional>
#include <map>
#include <utility>

#include "weft/type.h"

namespace weft {

/// What a `@wp.func_native` does on the CPU. It is called once for each thread that makes the call, from several
/// workers at once. An exception ends the launch, and comes out of it.
struct HostFunction {
    /// Gets the address of each argument, and of storage for the result.
    using Untyped = std::function<void(const void* const* arguments, void* result)>;
    struct Signature {
        std::vector<HostType> parameters;
        std::optional<HostType> result;
    };

    /// From a function or lambda. Its types must have the layouts of those that the kernel's source declares.
    template <class Callable>
        requires(!std::same_as<Callable, HostFunction>)
    HostFunction(Callable callable) : HostFunction(typed(std::function(std::move(callable)))) {}
    /// Without a signature, nothing is checked.
    HostFunction(Untyped call, std::optional<Signature> signature)
        : call(std::move(call)), signature(std::move(signature)) {}

    Untyped call;
    std::optional<Signature> signature;

private:
    template <class Result, class... Parameters>
    static HostFunction typed(std::function<Result(Parameters...)> function) {
        static_assert((std::is_trivially_copyable_v<std::decay_t<Parameters>> && ...));
        Signature signature{{host_type<std::decay_t<Parameters>>...}};
        if constexpr (!std::is_void_v<Result>) signature.result = host_type<Result>;
        const auto call = [function](const void* const* arguments, void* result) {
            const auto apply = [&]<size_t... n>(std::index_sequence<n...>) {
                return function(*static_cast<const std::decay_t<Parameters>*>(arguments[n])...);
            };
            if constexpr (std::is_void_v<Result>) {
                apply(std::index_sequence_for<Parameters...>());
            } else {
                const Result value = apply(std::index_sequence_for<Parameters...>());
                std::memcpy(result, &value, sizeof value);
            }
        };
        return {call, signature};
    }
};

/// By the name of the `@wp.func_native`.
using HostFunctions = std::map<std::string, HostFunction, std::less<>>;

}  // namespace weft
