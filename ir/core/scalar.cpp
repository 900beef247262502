#include "ir/core/scalar.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <bit>
#include <cmath>

namespace weft::ir {
namespace {

struct ScalarInfo {
    std::string_view ir_name, source_name;
    int size;
};

constexpr std::array<ScalarInfo, 14> scalars{{
    {"bool", "bool", 1},
    {"i8", "int8", 1},
    {"u8", "uint8", 1},
    {"i16", "int16", 2},
    {"u16", "uint16", 2},
    {"i32", "int32", 4},
    {"u32", "uint32", 4},
    {"i64", "int64", 8},
    {"u64", "uint64", 8},
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f32", "float32", 4},
    {"f64", "float64", 8},
    {"ptr", "pointer", 8},
}};

const ScalarInfo& info(Scalar type) { return scalars[static_cast<size_t>(type)]; }

std::optional<Scalar> find(std::string_view ScalarInfo::* member, std::string_view name) {
    for (size_t n = 0; n < scalars.size(); ++n) {
        if (scalars[n].*member == name) return static_cast<Scalar>(n);
    }
    return std::nullopt;
}

const llvm::fltSemantics& half_format(Scalar type) {
    return type == Scalar::F16 ? llvm::APFloat::IEEEhalf() : llvm::APFloat::BFloat();
}

/// Halves round by way of f32, as they do at run time.
Constant of_single(Scalar type, float value) {
    if (type == Scalar::F32) return {type, std::bit_cast<uint32_t>(value)};
    llvm::APFloat half(value);
    bool inexact = false;
    half.convert(half_format(type), llvm::APFloat::rmNearestTiesToEven, &inexact);
    return {type, half.bitcastToAPInt().getZExtValue()};
}

template <class Number>
Constant rounded(Scalar type, Number value) {
    if (type == Scalar::F64) return {type, std::bit_cast<uint64_t>(static_cast<double>(value))};
    return of_single(type, static_cast<float>(value));
}

}  // namespace

int size_of(Scalar type) { return info(type).size; }
std::string_view ir_name(Scalar type) { return info(type).ir_name; }
std::string_view source_name(Scalar type) { return info(type).source_name; }
std::optional<Scalar> scalar_from_ir_name(std::string_view name) { return find(&ScalarInfo::ir_name, name); }

std::optional<Scalar> scalar_from_source_name(std::string_view name) {
    const std::optional<Scalar> type = find(&ScalarInfo::source_name, name);
    return type == Scalar::Ptr ? std::nullopt : type;
}

Scalar integer_type(int bytes, bool is_signed) {
    const int pair = std::countr_zero(static_cast<unsigned>(bytes));
    return static_cast<Scalar>(static_cast<int>(Scalar::I8) + 2 * pair + (is_signed ? 0 : 1));
}

Constant Constant::of_int(Scalar type, int64_t value) {
    if (is_float(type)) return rounded(type, value);
    if (type == Scalar::Bool) return {type, value != 0};
    return {type, static_cast<uint64_t>(value) & llvm::maxUIntN(8 * size_of(type))};
}

Constant Constant::of_float(Scalar type, double value) {
    if (is_float(type)) return rounded(type, value);
    if (type == Scalar::Bool) return {type, value != 0};
    if (std::isnan(value)) return {type, 0};
    if (value <= lowest(type).as_float()) return lowest(type);
    if (value >= highest(type).as_float()) return highest(type);
    return is_signed(type) ? of_int(type, static_cast<int64_t>(value)) : Constant{type, static_cast<uint64_t>(value)};
}

Constant Constant::lowest(Scalar type) {
    if (is_float(type)) return rounded(type, -INFINITY);
    return of_int(type, is_signed(type) ? llvm::minIntN(8 * size_of(type)) : 0);
}

Constant Constant::highest(Scalar type) {
    if (is_float(type)) return rounded(type, INFINITY);
    return of_int(type, is_signed(type) ? llvm::maxIntN(8 * size_of(type)) : -1);
}

int64_t Constant::as_int() const {
    return is_signed(type) ? llvm::SignExtend64(bits, 8 * size_of(type)) : static_cast<int64_t>(bits);
}

double Constant::as_float() const {
    if (type == Scalar::F64) return std::bit_cast<double>(bits);
    if (type == Scalar::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (is_half(type)) return llvm::APFloat(half_format(type), llvm::APInt(16, bits)).convertToFloat();
    return is_signed(type) ? static_cast<double>(as_int()) : static_cast<double>(bits);
}

Constant Constant::converted(Scalar to) const {
    if (to == type) return *this;
    if (is_float(type)) return of_float(to, as_float());
    return is_float(to) && !is_signed(type) ? rounded(to, bits) : of_int(to, as_int());
}

}  // namespace weft::ir
