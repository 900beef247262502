#pragma once

#include "builtins/core/registry.h"

// One file defines each of these as a constant table, so that the registry costs nothing at start-up.
namespace weft::builtins {

extern const BuiltinCategory operator_category;
extern const BuiltinCategory comparison_category;
extern const BuiltinCategory constructor_category;
extern const BuiltinCategory scalar_category;
extern const BuiltinCategory vector_category;
extern const BuiltinCategory matrix_category;
extern const BuiltinCategory decomposition_category;
extern const BuiltinCategory quaternion_category;
extern const BuiltinCategory transform_category;
extern const BuiltinCategory random_category;
extern const BuiltinCategory noise_category;
extern const BuiltinCategory atomic_category;
extern const BuiltinCategory print_category;
extern const BuiltinCategory utility_category;
extern const BuiltinCategory tile_constructor_category;
extern const BuiltinCategory tile_transfer_category;
extern const BuiltinCategory tile_view_category;
extern const BuiltinCategory tile_element_category;
extern const BuiltinCategory tile_reduction_category;
extern const BuiltinCategory tile_algebra_category;
extern const BuiltinCategory mesh_category;
extern const BuiltinCategory spatial_iterator_category;
extern const BuiltinCategory volume_category;
extern const BuiltinCategory texture_category;

/// Warp's builtins that Weft lacks or that Warp removed: no overloads, and a doc that completes "'wp.NAME' ...".
std::span<const Builtin> get_unsupported_builtins();

/// The names that `named_type` and `named_constant` know.
std::vector<std::string> type_names();
std::vector<std::string> constant_names();

}  // namespace weft::builtins
