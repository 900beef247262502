#pragma once

#include "ir/core/function.h"

// The IR's types, constants and arithmetic as CUDA C++.
namespace weft::cuda {

/// Halves are carried as their bits, and a pointer is a `char*`.
std::string_view type_name(ir::Scalar type);
/// The unsigned integer of the same size.
ir::Scalar bits_of(ir::Scalar type);

/// An expression of exactly that type and those bits.
std::string literal(ir::Constant constant);
/// The ASCII letters, digits and underscores of a name from the source, or `fallback` if those make no identifier.
std::string identifier(std::string_view name, std::string_view fallback);
/// A string literal that stands for any bytes.
std::string quote_string(std::string_view text);

std::string bitcast(const std::string& value, ir::Scalar from, ir::Scalar to);
/// An arithmetic op in expanded form. The result, like each operand, needs no further parentheses as an operand.
std::string arithmetic(ir::Opcode code, ir::Scalar operand_type, ir::Scalar result_type,
                       llvm::ArrayRef<std::string> operands);
/// An expression without the parentheses that enclose all of it.
std::string_view strip_parentheses(std::string_view expression);

std::string joined(llvm::ArrayRef<std::string> items);

}  // namespace weft::cuda
