#pragma once

#include "ir/core/type.h"
#include "weft/type.h"

// The public `Type` is a handle to the compiler's.
namespace weft::runtime {

struct TypeState {
    ir::Type type;
};

Type to_public(ir::Type type);
inline const ir::Type& to_ir(const Type& type) { return type.state().type; }
constexpr ir::Scalar to_ir(Scalar scalar) { return static_cast<ir::Scalar>(scalar); }

}  // namespace weft::runtime
