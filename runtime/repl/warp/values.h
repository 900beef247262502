#pragma once

#include "runtime/repl/native.h"

// Conversions between the interpreter's objects and the runtime's values.
namespace weft::repl {

/// The type that `object` gives a generic parameter. A Python number is an int32, a float32 or a bool.
std::optional<ir::Type> infer_type(const Object& object);

/// Throws `ArgumentError` if `object` cannot be a value of `type`, or if `type` is not given and cannot be inferred.
Value to_value(const EvalContext& here, const Object& object, const std::optional<ir::Type>& type = {});

/// As in Warp, only an int32, a float32 or a bool becomes a Python number.
Object to_object(const EvalContext& here, const Value& value);

/// A bool, an int64, a float64, or a uint64 for an int that needs it.
std::optional<ir::Constant> as_constant(const EvalContext& here, const Object& object);

/// The shortest digits that identify a float among those of its type, as NumPy shows a scalar.
std::string format_float(ir::Constant number);

/// `object` is a device's name or None, which stands for the session's device.
Device to_device(const EvalContext& here, const Object& object);

}  // namespace weft::repl
