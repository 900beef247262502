// The volume builtins. They check types and choose functions of volume.py, which traverse the tree.
#include <fmt/core.h>

#include "builtins/core/categories.h"
#include "builtins/library/library.h"

namespace weft::builtins {
namespace {

using ir::Scalar;
using ir::Type;
using ir::TypedValue;

constexpr int closest_mode = 0, linear_mode = 1;

/// The last arguments of the functions in volume.py that read or write voxels.
struct VoxelSource {
    TypedValue grid_type;
    TypedValue storage;
    TypedValue default_value;
};

/// Selects the values in the grid's own leaves, which must have the type `type`.
VoxelSource select_grid_values(Call& c, const Type& type) {
    // With NanoVDB's numbers for the types.
    const std::array grid_types = std::to_array<std::pair<Type, int>>({{Scalar::F32, 1},
                                                                       {Scalar::F64, 2},
                                                                       {Scalar::I32, 4},
                                                                       {Scalar::I64, 5},
                                                                       {Type::vector(Scalar::F32, 3), 6},
                                                                       {Type::vector(Scalar::F64, 3), 7},
                                                                       {Scalar::U32, 10},
                                                                       {Type::vector(Scalar::F32, 4), 17},
                                                                       {Type::vector(Scalar::F64, 4), 18}});
    const auto* found = std::ranges::find(grid_types, type, &std::pair<Type, int>::first);
    if (found == grid_types.end()) {
        c.fail(fmt::format(
            "invalid volume type {}; expected int32, uint32, int64, or a scalar, vec3 or vec4 of float32 or float64",
            type.name()));
    }
    return {ir::make_scalar_value(c.b, c.b.i32(found->second)),
            ir::make_zero_value(c.b, Type::vector(Scalar::I32, type.size() / 4)), ir::make_zero_value(c.b, type)};
}

/// Selects the elements of the array in parameter 3, by voxel index, and the background in parameter 4.
VoxelSource select_array_values(Call& c) {
    const Type& type = c.term(4).type;
    if (!type.is(Type::Kind::Scalar) && !type.is(Type::Kind::Vector))
        c.fail(fmt::format("cannot sample values of type {}; expected a scalar or a vector", type.name()),
               c.argument(3));
    return {ir::make_zero_value(c.b, Scalar::I32), c.term(3), c.term(4)};
}

Vec call_with_source(Call& c, std::string_view function, const TypedValue& position, const VoxelSource& source) {
    return c.parts(call_library(c.context, "volume", function,
                                {c.term(0), position, source.grid_type, source.storage, source.default_value}));
}

TypedValue get_voxel(Call& c) { return {Type::vector(Scalar::I32, 3), join({c[1], c[2], c[3]}).values()}; }

/// Returns the components of the sampled value, and then those of its derivative by each coordinate.
Vec sample_with_derivatives(Call& c, const VoxelSource& source, ScalarExpr mode) {
    const Type& type = source.default_value.type;
    const auto sample_closest = [&] {
        const Vec zero = c.parts(ir::make_zero_value(c.b, type));
        return join({call_with_source(c, "sample_closest", c.term(1), source), zero, zero, zero});
    };
    const auto sample_linear = [&] {
        return c.parts(call_library(c.context, "volume", "sample_linear",
                                    {c.term(0), c.term(1), source.grid_type, source.storage, source.default_value,
                                     ir::make_zero_value(c.b, type.scalar())}));
    };
    if (!ir::is_float(type.scalar())) {
        require(equal(mode, closest_mode), "integers can only be sampled with wp.Volume.CLOSEST");
        return sample_closest();
    }
    require(equal(mode, closest_mode) | equal(mode, linear_mode),
            "invalid sampling mode; expected wp.Volume.CLOSEST or wp.Volume.LINEAR");
    if (const std::optional<ir::Constant> constant = mode.constant())
        return constant->as_int() == linear_mode ? sample_linear() : sample_closest();
    return branch(equal(mode, linear_mode), sample_linear, sample_closest);
}

Vec sample(Call& c, const VoxelSource& source, ScalarExpr mode) {
    return sample_with_derivatives(c, source, mode).slice(0, source.default_value.scalars.size());
}

/// Returns the value, and then its Jacobian for the `out` parameter at `position`.
Vec sample_with_gradient(Call& c, const VoxelSource& source, size_t position) {
    const Type& type = source.default_value.type;
    const size_t length = type.scalars().size();
    const Type expected = type.is(Type::Kind::Scalar) ? Type::vector(type.scalar(), 3)
                                                      : Type::matrix(type.scalar(), static_cast<int>(length), 3);
    if (c.term(position).type != expected) {
        c.fail(fmt::format("invalid type {} of 'grad'; expected {}", c.term(position).type.name(), expected.name()),
               c.argument(position));
    }
    const Vec results = sample_with_derivatives(c, source, c.num(2));
    return join({results.slice(0, length), transpose(Mat(3, length, results.slice(length, 3 * length)))});
}

Vec lower_sample(Call& c) { return sample(c, select_grid_values(c, c.result_type), c.num(2)); }
Vec lower_sample_closest(Call& c) { return sample(c, select_grid_values(c, c.result_type), c.i32(closest_mode)); }
Vec lower_sample_grad(Call& c) { return sample_with_gradient(c, select_grid_values(c, c.result_type), 3); }
Vec lower_sample_index(Call& c) { return sample(c, select_array_values(c), c.num(2)); }
Vec lower_sample_grad_index(Call& c) { return sample_with_gradient(c, select_array_values(c), 5); }
Vec lower_lookup(Call& c) { return call_with_source(c, "lookup", get_voxel(c), select_grid_values(c, c.result_type)); }

Vec lower_store(Call& c) {
    VoxelSource source = select_grid_values(c, c.term(4).type);
    source.default_value = c.term(4);
    return call_with_source(c, "store", get_voxel(c), source);
}

constexpr Builtin volume_builtins[] = {
    {"volume_sample",
     "The value at `uvw` in index space, by `wp.Volume.CLOSEST` or trilinearly by `wp.Volume.LINEAR`.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32, dtype: type[Any]) -> Any"},
     lower_sample},
    {"volume_sample_f",
     "`volume_sample` of a float32 volume.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32) -> float32"},
     lower_sample},
    {"volume_sample_v",
     "`volume_sample` of a vec3 volume.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32) -> vec3"},
     lower_sample},
    {"volume_sample_i",
     "The value of the closest voxel of an int32 volume.",
     {"(id: uint64, uvw: vec3) -> int32"},
     lower_sample_closest,
     Gradient::None},
    {"volume_sample_grad",
     "Like `volume_sample`, and writes the derivative by `uvw` to `grad`: a 3-vector, or an N x 3 matrix for "
     "N-vectors.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32, out grad: Value, dtype: type[Any]) -> Any"},
     lower_sample_grad},
    {"volume_sample_grad_f",
     "`volume_sample_grad` of a float32 volume.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32, out grad: vec3) -> float32"},
     lower_sample_grad},
    {"volume_sample_index",
     "Like `volume_sample`, but reads `voxel_data` at each voxel's `volume_lookup_index`, or else `background`.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32, voxel_data: array[Any], background: Any) -> Any"},
     lower_sample_index},
    {"volume_sample_grad_index",
     "Like `volume_sample_index`, and writes `grad` as `volume_sample_grad` does.",
     {"(id: uint64, uvw: vec3, sampling_mode: int32, voxel_data: array[Any], background: Any, out grad: Value) -> Any"},
     lower_sample_grad_index},
    {"volume_lookup",
     "The value of a voxel, or the background where none is stored.",
     {"(id: uint64, i: int32, j: int32, k: int32, dtype: type[Any]) -> Any"},
     lower_lookup,
     Gradient::None},
    {"volume_lookup_f",
     "`volume_lookup` of a float32 volume.",
     {"(id: uint64, i: int32, j: int32, k: int32) -> float32"},
     lower_lookup,
     Gradient::None},
    {"volume_lookup_v",
     "`volume_lookup` of a vec3 volume.",
     {"(id: uint64, i: int32, j: int32, k: int32) -> vec3"},
     lower_lookup,
     Gradient::None},
    {"volume_lookup_i",
     "`volume_lookup` of an int32 volume.",
     {"(id: uint64, i: int32, j: int32, k: int32) -> int32"},
     lower_lookup,
     Gradient::None},
    {"volume_lookup_index",
     "The index of a voxel, from 0 to `volume_voxel_count`, or -1 if the volume does not have it.",
     {"(id: uint64, i: int32, j: int32, k: int32) -> int32"},
     from_library<"volume">,
     Gradient::None},
    {"volume_voxel_count",
     "The number of voxels that have an index.",
     {"(id: uint64) -> int32"},
     from_library<"volume">,
     Gradient::None},
    {"volume_store",
     "Writes a voxel. Outside the allocated tiles, it has no effect.",
     {"(id: uint64, i: int32, j: int32, k: int32, value: Any)"},
     lower_store,
     Gradient::None},
    {"volume_store_f",
     "`volume_store` to a float32 volume.",
     {"(id: uint64, i: int32, j: int32, k: int32, value: float32)"},
     lower_store,
     Gradient::None},
    {"volume_store_v",
     "`volume_store` to a vec3 volume.",
     {"(id: uint64, i: int32, j: int32, k: int32, value: vec3)"},
     lower_store,
     Gradient::None},
    {"volume_store_i",
     "`volume_store` to an int32 volume.",
     {"(id: uint64, i: int32, j: int32, k: int32, value: int32)"},
     lower_store,
     Gradient::None},
    {"volume_index_to_world",
     "Transforms a point from index space to world space.",
     {"(id: uint64, uvw: vec3) -> vec3", "(id: uint64, uvw: vec3d) -> vec3d"},
     from_library<"volume">},
    {"volume_world_to_index",
     "Transforms a point from world space to index space.",
     {"(id: uint64, xyz: vec3) -> vec3", "(id: uint64, xyz: vec3d) -> vec3d"},
     from_library<"volume">},
    {"volume_index_to_world_dir",
     "Transforms a direction from index space to world space.",
     {"(id: uint64, uvw: vec3) -> vec3", "(id: uint64, uvw: vec3d) -> vec3d"},
     from_library<"volume">},
    {"volume_world_to_index_dir",
     "Transforms a direction from world space to index space.",
     {"(id: uint64, xyz: vec3) -> vec3", "(id: uint64, xyz: vec3d) -> vec3d"},
     from_library<"volume">},
};

}  // namespace

constexpr BuiltinCategory volume_category{"Volumes", volume_builtins};

}  // namespace weft::builtins
