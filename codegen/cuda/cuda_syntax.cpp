#include "codegen/cuda/cuda_syntax.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include <cmath>

namespace weft::cuda {
namespace {

using enum ir::Opcode;
using ir::Scalar;

std::string cast(Scalar type, std::string_view value) {
    return fmt::format("{}({})", type_name(type), strip_parentheses(value));
}

std::string float_literal(ir::Constant constant) {
    const bool is_single = constant.type == Scalar::F32;
    const double value = constant.as_float();
    if (!std::isfinite(value))
        return bitcast(literal({bits_of(constant.type), constant.bits}), bits_of(constant.type), constant.type);
    // The shortest digits that read back as the same number.
    std::string digits = is_single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    if (is_single) digits += 'f';
    return std::signbit(value) ? "(" + digits + ")" : digits;
}

const char* operator_of(ir::Opcode code) {
    constexpr const char* symbols[] = {"+", "-", "*",  "/",  "%",  "",   "",  "&",
                                       "|", "^", "<<", ">>", "==", "!=", "<", "<="};
    return symbols[static_cast<size_t>(code)];
}

std::string binary(ir::Opcode code, std::string_view a, std::string_view b) {
    return fmt::format("({} {} {})", a, operator_of(code), b);
}

std::string call(std::string_view function, llvm::ArrayRef<std::string> operands) {
    llvm::SmallVector<std::string, 3> arguments;
    for (const std::string& operand : operands) arguments.emplace_back(strip_parentheses(operand));
    return fmt::format("{}({})", function, joined(arguments));
}

std::string float_arithmetic(ir::Opcode code, Scalar type, llvm::ArrayRef<std::string> in) {
    if (code == Add || code == Sub || code == Mul || code == Div) return binary(code, in[0], in[1]);
    if (code == Neg) return fmt::format("(-{})", in[0]);
    const std::string_view prefix = code == Min || code == Max || code == Abs ? "f" : "";
    return call(fmt::format("{}{}{}", prefix, code == Rem ? "fmod" : name_of(code), type == Scalar::F32 ? "f" : ""),
                in);
}

std::string integer_arithmetic(ir::Opcode code, Scalar type, llvm::ArrayRef<std::string> in) {
    // C++ promotes narrow types to int, and only its unsigned arithmetic wraps.
    const Scalar wide = size_of(type) == 8 ? Scalar::U64 : Scalar::U32;
    const auto widened = [&](const std::string& value) { return type == wide ? value : cast(wide, value); };
    const auto narrowed = [&](const std::string& value) { return type == wide ? value : cast(type, value); };
    const auto exact = [&](const std::string& value) { return size_of(type) >= 4 ? value : cast(type, value); };
    switch (code) {
        case Add:
        case Sub:
        case Mul:
        case Shl: return narrowed(binary(code, widened(in[0]), widened(in[1])));
        case Neg: return narrowed(binary(Sub, "0", widened(in[0])));
        case Not: return type == Scalar::Bool ? fmt::format("(!{})", in[0]) : exact(fmt::format("(~{})", in[0]));
        case Abs: return is_signed(type) ? call("magnitude", in) : in[0];
        case Min: return call("least", in);
        case Max: return call("greatest", in);
        default: return exact(binary(code, in[0], in[1]));
    }
}

}  // namespace

std::string_view type_name(Scalar type) { return type == Scalar::Ptr ? "char*" : ir_name(type); }

Scalar bits_of(Scalar type) { return ir::integer_type(size_of(type), false); }

std::string literal(ir::Constant constant) {
    const int64_t value = constant.as_int();
    switch (constant.type) {
        case Scalar::Bool: return constant.bits ? "true" : "false";
        case Scalar::F32:
        case Scalar::F64: return float_literal(constant);
        case Scalar::U32: return fmt::format("{}u", constant.bits);
        case Scalar::U64: return fmt::format("{}ull", constant.bits);
        case Scalar::Ptr: return fmt::format("((char*){}ull)", constant.bits);
        case Scalar::I32:
        case Scalar::I64: {
            // The lowest value's digits alone would not fit the type.
            if (constant == ir::Constant::lowest(constant.type)) {
                return cast(constant.type, literal({bits_of(constant.type), constant.bits}));
            }
            const std::string digits = fmt::format("{}{}", value, constant.type == Scalar::I64 ? "ll" : "");
            return value < 0 ? "(" + digits + ")" : digits;
        }
        default:
            return cast(constant.type,
                        is_half(constant.type) ? fmt::format("{:#x}", constant.bits) : std::to_string(value));
    }
}

std::string identifier(std::string_view name, std::string_view fallback) {
    constexpr size_t max_length = 60;
    std::string kept;
    for (const char c : name.substr(0, max_length)) {
        // C++ reserves names with a leading or double underscore.
        const bool separates = !llvm::isAlnum(c);
        if (kept.empty() ? llvm::isAlpha(c) : !separates || kept.back() != '_') kept += separates ? '_' : c;
    }
    if (kept.ends_with('_')) kept.pop_back();
    return kept.empty() ? std::string(fallback) : kept;
}

std::string quote_string(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) {
        if (llvm::isPrint(c) && c != '"' && c != '\\' && c != '?') {
            result += c;
        } else {
            result += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        }
    }
    return result + '"';
}

std::string bitcast(const std::string& value, Scalar from, Scalar to) {
    if (from == to) return value;
    const auto is_real = [](Scalar type) { return type == Scalar::F32 || type == Scalar::F64; };
    if (is_real(from) || is_real(to))
        return fmt::format("__builtin_bit_cast({}, {})", type_name(to), strip_parentheses(value));
    return to == Scalar::Ptr ? fmt::format("((char*){})", value) : cast(to, value);
}

std::string arithmetic(ir::Opcode code, Scalar operand_type, Scalar result_type, llvm::ArrayRef<std::string> in) {
    if (ir::is_comparison(code)) return binary(code, in[0], in[1]);
    if (code == Select) return fmt::format("({} ? {} : {})", in[0], in[1], in[2]);
    if (code == Bitcast) return bitcast(in[0], operand_type, result_type);
    if (code == Convert) {
        if (operand_type == Scalar::F16) return call("hw_from_half", in);
        return result_type == Scalar::F16 ? call("hw_to_half", in) : cast(result_type, in[0]);
    }
    return is_float(result_type) ? float_arithmetic(code, result_type, in) : integer_arithmetic(code, result_type, in);
}

std::string_view strip_parentheses(std::string_view expression) {
    // Nothing here starts with a parenthesis that closes early.
    return expression.starts_with('(') ? expression.substr(1, expression.size() - 2) : expression;
}

std::string joined(llvm::ArrayRef<std::string> items) { return llvm::join(items, ", "); }

}  // namespace weft::cuda
