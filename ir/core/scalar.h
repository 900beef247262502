#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::ir {

/// The type of an SSA value. Composite values are split into these.
enum class Scalar : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, Ptr };

constexpr bool is_integer(Scalar type) { return type >= Scalar::I8 && type <= Scalar::U64; }
constexpr bool is_float(Scalar type) { return type >= Scalar::F16 && type <= Scalar::F64; }
constexpr bool is_half(Scalar type) { return type == Scalar::F16 || type == Scalar::BF16; }
/// True for the signed integers only.
constexpr bool is_signed(Scalar type) {
    return type == Scalar::I8 || type == Scalar::I16 || type == Scalar::I32 || type == Scalar::I64;
}

/// Bytes in memory, which is also the alignment.
int size_of(Scalar type);
/// The name in printed IR: `i32`, `f16`.
std::string_view ir_name(Scalar type);
/// The name in kernel source: `int32`, `float16`.
std::string_view source_name(Scalar type);
std::optional<Scalar> scalar_from_ir_name(std::string_view name);
std::optional<Scalar> scalar_from_source_name(std::string_view name);
Scalar integer_type(int bytes, bool is_signed);

/// A scalar known at compile time, held as the bits it has in memory.
struct Constant {
    Scalar type = Scalar::I32;
    uint64_t bits = 0;

    /// Wraps to an integer type and rounds to a float type.
    static Constant of_int(Scalar type, int64_t value);
    /// Rounds to a float type; truncates and saturates to an integer type, NaN giving zero.
    static Constant of_float(Scalar type, double value);
    static Constant lowest(Scalar type);   ///< Minus infinity for floats.
    static Constant highest(Scalar type);  ///< Infinity for floats.

    /// An integer, bool or pointer, sign-extended if its type is signed.
    int64_t as_int() const;
    /// The numeric value of any type.
    double as_float() const;
    /// The result of `Opcode::Convert` on this constant.
    Constant converted(Scalar to) const;

    bool operator==(const Constant&) const = default;
};

}  // namespace weft::ir
