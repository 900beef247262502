#pragma once

#include "frontend/interpreter/object.h"
#include "frontend/syntax/ast.h"

// Operators with Python's meaning: unbounded integers, doubles, floor division.
namespace weft::frontend {

Object unary(const EvalContext& here, Operator op, const Object& operand);
Object binary(const EvalContext& here, Operator op, const Object& a, const Object& b);
bool compare(const EvalContext& here, Operator op, const Object& a, const Object& b);
/// Like `compare`, but arrays and instances may return any object.
Object compare_rich(const EvalContext& here, Operator op, const Object& a, const Object& b);
bool equal(const EvalContext& here, const Object& a, const Object& b);

/// The value of a number token.
Object number_literal(const EvalContext& here, std::string_view text);
/// Python's `int` of a float.
Object truncated(const EvalContext& here, double value);

}  // namespace weft::frontend
