#include <fmt/core.h>

#include "builtins/core/categories.h"
#include "builtins/library/library.h"

namespace weft::builtins {
namespace {

using ir::Scalar;
using ir::Type;

/// The parameters are the texture, its coordinates as one vector or as scalars, `dtype` and `lod`.
Vec lower_texture_sample(Call& c) {
    const size_t lod = c.inputs.size() - 1, dtype = lod - 1;
    const Type& type = c.result_type;
    if (type != Type(Scalar::F32) && type != Type::vector(Scalar::F32, 2) && type != Type::vector(Scalar::F32, 4))
        c.fail(fmt::format("invalid texture sample type {}; expected float32, vec2f or vec4f", type.name()),
               c.argument(dtype));

    ir::Values coordinates;
    for (size_t index = 1; index < dtype; ++index) llvm::append_range(coordinates, c.term(index).scalars);
    llvm::SmallVector<LibraryArgument> arguments{
        ir::make_scalar_value(c.b, c.term(0).scalars.front()),
        ir::TypedValue{Type::vector(Scalar::F32, static_cast<int>(coordinates.size())), coordinates},
        ir::make_zero_value(c.b, Type::vector(Scalar::F32, static_cast<int>(type.scalars().size())))};
    if (c.argument(lod)) arguments.push_back(c.term(lod));
    return c.parts(
        call_library(c.context, "texture", c.argument(lod) ? "sample_mipmap" : "sample_base_level", arguments));
}

constexpr Builtin texture_builtins[] = {
    {"texture_sample",
     "The filtered texel at the coordinates, as a float, vec2 or vec4. A negative `lod` means mipmap level 0.",
     {"(tex: Texture1D, u: float32, dtype: type[Any], lod: float32 = -1.0) -> Any",
      "(tex: Texture2D, uv: vec2, dtype: type[Any], lod: float32 = -1.0) -> Any",
      "(tex: Texture2D, u: float32, v: float32, dtype: type[Any], lod: float32 = -1.0) -> Any",
      "(tex: Texture3D, uvw: vec3, dtype: type[Any], lod: float32 = -1.0) -> Any",
      "(tex: Texture3D, u: float32, v: float32, w: float32, dtype: type[Any], lod: float32 = -1.0) -> Any"},
     lower_texture_sample},
};

}  // namespace

constexpr BuiltinCategory texture_category{"Textures", texture_builtins};

}  // namespace weft::builtins
