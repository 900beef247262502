#pragma once

#include "builtins/core/registry.h"

// The struct types of the `wp` module, such as `MeshQueryRay`. Fields that begin with an underscore are private.
namespace weft::builtins {

struct OpaqueType {
    std::string_view name;
    ir::Type type;
};

std::span<const OpaqueType> get_opaque_types();

}  // namespace weft::builtins
