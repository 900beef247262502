#pragma once

#include "tools/cli/outputs.h"
#include "tools/cli/progress.h"
#include "tools/console.h"

// The `--adj`, `--tangent` and `--check-gradients` options of `weft run`.
namespace weft::cli {

/// Returns `value` with a gradient array attached to each array of floats in it.
Value with_gradients(const Value& value);

/// Evaluates the `words` of `option`, each of the form `NAME=VALUE`, where NAME is one of `arrays`.
std::vector<Seed> evaluate_seeds(const Module& module, const std::vector<NamedArray>& arrays, std::string_view option,
                                 const std::vector<std::string>& words);

/// Returns the tangent of each of `arrays` that holds floats, named `NAME.tangent`.
std::vector<NamedArray> get_tangents(const Tangents& tangents, const std::vector<NamedArray>& arrays);

/// Returns the gradient of each of `arrays` that has one, named `NAME.grad`.
std::vector<NamedArray> get_gradients(const std::vector<NamedArray>& arrays);

/// Prints how each array's derivatives compare with finite differences, and returns the exit status.
Status report_gradient_check(const Launch& launch, const std::vector<NamedArray>& arrays, bool checks_forward_mode,
                             Progress& progress);

}  // namespace weft::cli
