#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

// What Weft can tell about the host's C++ types.
namespace weft {

enum class Scalar : uint8_t {
    Bool,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64
};

constexpr bool is_float(Scalar scalar) { return scalar >= Scalar::Float16; }

/// The layout of a C++ type.
struct HostType {
    /// The component type of an arithmetic type, or of a `std::array` of one.
    std::optional<Scalar> scalar;
    size_t size;
    /// For an aggregate of up to 128 numbers, which may be nested in arrays and other aggregates: their types in order.
    /// Empty for any other type.
    std::span<const Scalar> members{};
};

namespace detail {

template <class T>
concept Number = std::integral<T> || std::same_as<T, float> || std::same_as<T, double>;

template <Number T>
constexpr Scalar get_scalar() {
    if (std::same_as<T, bool>) return Scalar::Bool;
    if (std::floating_point<T>) return sizeof(T) == 4 ? Scalar::Float32 : Scalar::Float64;
    return static_cast<Scalar>(1 + 2 * std::countr_zero(sizeof(T)) + std::is_unsigned_v<T>);
}

/// Converts only to numbers, so that brace elision applies one probe to each number of an aggregate.
struct MemberProbe {
    Scalar* found;

    template <Number T>
    constexpr operator T() const {
        *found = get_scalar<T>();
        return {};
    }
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
template <class T, size_t... indices>
constexpr bool accepts_probes(std::index_sequence<indices...>) {
    return requires { T{(void(indices), MemberProbe{})...}; };
}

/// Binary search for the largest number of probes that initialize `T`.
template <class T, size_t low = 0, size_t high = 128>
constexpr size_t count_members() {
    constexpr size_t middle = (low + high + 1) / 2;
    if constexpr (low == high) {
        return low;
    } else if constexpr (accepts_probes<T>(std::make_index_sequence<middle>())) {
        return count_members<T, middle, high>();
    } else {
        return count_members<T, low, middle - 1>();
    }
}

/// Fails to compile if `T` has members beyond the probes.
template <class T, size_t... indices>
    requires(!requires { T{(void(indices), MemberProbe{})..., {}}; })
constexpr auto probe_members(std::index_sequence<indices...>) {
    std::array<Scalar, sizeof...(indices)> members{};
    static_cast<void>(T{MemberProbe{&members[indices]}...});
    return members;
}
#pragma GCC diagnostic pop

template <class T>
using MemberIndices = std::make_index_sequence<count_members<T>()>;

template <class T>
concept AggregateOfNumbers = std::is_class_v<T> && std::is_aggregate_v<T> && count_members<T>() > 0 &&
                             requires { typename std::bool_constant<probe_members<T>(MemberIndices<T>()).empty()>; };

template <AggregateOfNumbers T>
inline constexpr auto member_scalars = probe_members<T>(MemberIndices<T>());

template <class T>
constexpr HostType get_host_type() {
    if constexpr (Number<T>) {
        return {get_scalar<T>(), sizeof(T)};
    } else if constexpr (AggregateOfNumbers<T>) {
        return {std::nullopt, sizeof(T), member_scalars<T>};
    } else {
        return {std::nullopt, sizeof(T)};
    }
}

}  // namespace detail

template <class T>
constexpr HostType host_type = detail::get_host_type<std::remove_cv_t<T>>();
template <class T, size_t N>
constexpr HostType host_type<std::array<T, N>>{host_type<T>.scalar, N * sizeof(T)};

}  // namespace weft
