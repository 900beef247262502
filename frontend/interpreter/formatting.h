#pragma once

#include "frontend/interpreter/object.h"

// Python's string formatting. `to_string` of object.h is defined here too.
namespace weft::frontend {

/// Python's `format(value, spec)`.
std::string format_value(const EvalContext& here, const Object& value, std::string_view spec);
/// Python's `format % arguments`.
std::string format_percent(const EvalContext& here, std::string_view format, const Object& arguments);
/// Python's `str.format`. The first argument of `call` is the format.
std::string format_fields(const Call& call);

size_t count_code_points(std::string_view text);

}  // namespace weft::frontend
