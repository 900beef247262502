#pragma once

#include "runtime/kernel/evaluate.h"

// Meshes, volumes and other objects in the expressions of the CLI. An object is represented by a struct
// value that has its `id`, and that keeps it alive.
namespace weft::runtime {

/// The functions that create objects, such as `mesh` and `wp.Mesh`.
std::vector<std::string_view> get_object_constructor_names();

/// Calls one of those functions.
Value construct_object(ValueBuilder& builder, ModuleState& module, const frontend::EvaluatedValue::Call& call);

}  // namespace weft::runtime
