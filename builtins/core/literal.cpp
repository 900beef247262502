#include <fmt/core.h>

#include "builtins/core/registry.h"
#include "ir/core/arrays.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::builtins {

using ir::Scalar;

ir::Constant Literal::converted(Scalar type) const {
    const bool is_wide = type == Scalar::F64 || (ir::size_of(type) == 8 && ir::is_integer(constant.type));
    return (narrow && !is_wide ? *narrow : constant).converted(type);
}

ir::TypedValue default_term(ir::Builder& b, const Literal& literal) {
    const Scalar type = ir::is_float(literal.constant.type) ? Scalar::F32 : Scalar::I32;
    return {type, {b.constant(literal.converted(type))}};
}

std::optional<ir::TypedValue> adapt(ir::Builder& b, const Literal& literal, const ir::Type& type) {
    if (!type.is(ir::Type::Kind::Scalar)) return std::nullopt;
    const ir::Constant& given = literal.constant;
    const ir::Constant converted = literal.converted(type.scalar());
    const bool is_exact = ir::is_integer(given.type) && ir::is_integer(converted.type) &&
                          converted.as_int() == given.as_int() && converted.as_float() == given.as_float();
    if (!is_exact && !ir::is_float(converted.type)) return std::nullopt;
    return ir::TypedValue{type, {b.constant(converted)}};
}

ir::Value truth(ir::Builder& b, const ir::TypedValue& term) {
    if (!term.type.is(ir::Type::Kind::Scalar) && !term.type.is(ir::Type::Kind::Array)) {
        throw ir::CompileError(
            b.location, fmt::format("a condition must be a bool, a number or an array, not {}", term.type.name()));
    }
    const ir::Value value = term.type.is(ir::Type::Kind::Array) ? ir::data_address(b, term) : term.value();
    return b.convert(value, Scalar::Bool);
}

}  // namespace weft::builtins
