#include <llvm/ADT/StringRef.h>

#include <limits>
#include <numbers>

#include "builtins/core/categories.h"
#include "builtins/library/opaque_types.h"

namespace weft::builtins {

namespace {

using ir::Scalar;
using ir::Type;

struct Stem {
    std::string_view name;
    Type::Kind kind;
    int extent = 0;
};

constexpr Stem stems[] = {
    {"vec2", Type::Kind::Vector, 2},           {"vec3", Type::Kind::Vector, 3},
    {"vec4", Type::Kind::Vector, 4},           {"mat22", Type::Kind::Matrix, 2},
    {"mat33", Type::Kind::Matrix, 3},          {"mat44", Type::Kind::Matrix, 4},
    {"quat", Type::Kind::Quaternion},          {"transform", Type::Kind::Transform},
    {"spatial_vector", Type::Kind::Vector, 6}, {"spatial_matrix", Type::Kind::Matrix, 6},
};

constexpr std::pair<std::string_view, Scalar> suffixes[] = {
    {"", Scalar::F32},  {"h", Scalar::F16},  {"f", Scalar::F32}, {"d", Scalar::F64},
    {"b", Scalar::I8},  {"ub", Scalar::U8},  {"s", Scalar::I16}, {"us", Scalar::U16},
    {"i", Scalar::I32}, {"ui", Scalar::U32}, {"l", Scalar::I64}, {"ul", Scalar::U64},
};

constexpr std::pair<std::string_view, double> constants[] = {
    {"e", std::numbers::e},
    {"half_pi", std::numbers::pi / 2},
    {"inf", std::numeric_limits<double>::infinity()},
    {"ln10", std::numbers::ln10},
    {"ln2", std::numbers::ln2},
    {"log10e", std::numbers::log10e},
    {"log2e", std::numbers::log2e},
    {"nan", std::numeric_limits<double>::quiet_NaN()},
    {"phi", std::numbers::phi},
    {"pi", std::numbers::pi},
    {"tau", 2 * std::numbers::pi},
};

bool has_alias(const Stem& stem, Scalar scalar) { return ir::is_float(scalar) || stem.name.starts_with("vec"); }

}  // namespace

std::optional<Type> named_type(std::string_view name) {
    if (name == "float") return Scalar::F32;
    if (name == "int") return Scalar::I32;
    if (const auto scalar = ir::scalar_from_source_name(name); scalar && scalar != Scalar::Ptr) return *scalar;
    for (const Stem& stem : stems) {
        if (!name.starts_with(stem.name)) continue;
        for (const auto& [suffix, scalar] : suffixes) {
            if (name.substr(stem.name.size()) != suffix || !has_alias(stem, scalar)) continue;
            switch (stem.kind) {
                case Type::Kind::Vector: return Type::vector(scalar, stem.extent);
                case Type::Kind::Matrix: return Type::matrix(scalar, stem.extent, stem.extent);
                case Type::Kind::Quaternion: return Type::quaternion(scalar);
                default: return Type::transform(scalar);
            }
        }
    }
    if (name.empty() || name[0] < 'A' || name[0] > 'Z') return std::nullopt;
    for (const OpaqueType& opaque : get_opaque_types()) {
        if (opaque.name == name) return opaque.type;
    }
    return std::nullopt;
}

std::optional<Literal> named_constant(std::string_view name) {
    for (const auto& [lower, value] : constants) {
        if (name == lower || name == llvm::StringRef(lower).upper()) return Literal::real(value);
    }
    return std::nullopt;
}

std::vector<std::string> type_names() {
    std::vector<std::string> all = {"int", "float"};
    for (int n = 0; n < static_cast<int>(Scalar::Ptr); ++n) all.emplace_back(ir::source_name(static_cast<Scalar>(n)));
    for (const Stem& stem : stems) {
        for (const auto& [suffix, scalar] : suffixes) {
            if (has_alias(stem, scalar)) all.push_back(std::string(stem.name).append(suffix));
        }
    }
    return all;
}

std::vector<std::string> constant_names() {
    std::vector<std::string> all;
    for (const auto& [name, value] : constants) {
        all.emplace_back(name);
        all.push_back(llvm::StringRef(name).upper());
    }
    return all;
}

}  // namespace weft::builtins
