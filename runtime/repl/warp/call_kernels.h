#pragma once

#include "runtime/repl/native.h"

namespace weft::repl {

/// Runs `kernel` on `grid`, with an argument for each of its parameters.
void launch_kernel(const EvalContext& here, const Kernel& kernel, const Shape& grid, llvm::ArrayRef<Object> arguments);

/// `wp.map`. Calls `function` with the elements of the arrays among `inputs`, which have one shape, and with the other
/// inputs. Stores the results in `output`, or in a new array if that is None, and returns that array.
Object map_elements(const EvalContext& here, const Object& function, const Objects& inputs, const Object& output);

}  // namespace weft::repl
