#include "runtime/kernel/object_values.h"

#include <llvm/ADT/StringExtras.h>

#include <any>
#include <ranges>

#include "runtime/array/array.h"
#include "runtime/core/errors.h"
#include "runtime/io/npz.h"
#include "weft/files.h"
#include "weft/geometry.h"
#include "weft/texture.h"
#include "weft/volume.h"

namespace weft::runtime {
namespace {

using frontend::EvaluatedValue;

/// A call's arguments by parameter name.
class Arguments {
public:
    /// `parameters` are separated by spaces.
    Arguments(ValueBuilder& builder, const EvaluatedValue::Call& call, llvm::StringRef parameters)
        : builder_(builder), function_(call.function) {
        llvm::SmallVector<llvm::StringRef> names;
        parameters.split(names, ' ', -1, false);
        if (call.arguments.size() > names.size())
            throw_argument_error("{}() takes at most {} arguments", function_, names.size());
        for (const auto [n, argument] : llvm::enumerate(call.arguments)) {
            const std::string name = call.keywords[n].empty() ? names[n].str() : call.keywords[n];
            if (!llvm::is_contained(names, name)) throw_argument_error("{}() has no parameter '{}'", function_, name);
            if (!as<EvaluatedValue::None>(argument) && !named_.emplace(name, &argument).second)
                throw_argument_error("{}() is given '{}' twice", function_, name);
        }
    }

    bool has(const std::string& name) const { return named_.contains(name); }

    const EvaluatedValue& operator[](const std::string& name) const {
        if (!has(name)) throw_argument_error("{}() needs '{}'", function_, name);
        return *named_.at(name);
    }

    template <class T>
    T get_number(const std::string& name) const {
        return builder_.make((*this)[name], to_ir(type_of<T>())).template as<T>();
    }

    /// Flattens a list or a file, so that `indices` may have a row for each triangle.
    Array get_array(const std::string& name, const Type& element = Type::vector(Scalar::Float32, 3)) const {
        const EvaluatedValue& given = (*this)[name];
        if (as<EvaluatedValue::Call>(given)) return *builder_.make(given, to_ir(Type::array(element))).array();
        const Array array =
            *builder_.make({EvaluatedValue::Call{"array", {"", "dtype"}, {given, {to_ir(element)}}}}, {}).array();
        return array.reshaped(array.size());
    }

    /// Infers the type of a number, a vector, a list or a file.
    Value get_value(const std::string& name) const { return builder_.make((*this)[name], {}); }

    std::optional<Array> find_array(const std::string& name, const Type& element) const {
        return has(name) ? std::optional(get_array(name, element)) : std::nullopt;
    }

private:
    ValueBuilder& builder_;
    std::string function_;
    std::map<std::string, const EvaluatedValue*> named_;
};

/// The deleter of the memory of an empty array, through which a struct value owns a handle.
struct HandleOwner {
    std::any handle;
    void operator()(void*) const {}
};

/// Returns what a kernel is given for `object`.
template <class Object>
Value get_id(const Object& object) {
    return {Scalar::UInt64, object.id()};
}
Value get_id(const Texture& texture) { return texture.value(); }

template <class Object>
Value wrap_object(ModuleState& module, const char* name, const Object& object) {
    const Array owner = module.device.handle().wrap(
        {nullptr, Scalar::UInt8, 0, {}, std::shared_ptr<void>(nullptr, HandleOwner{object})});
    return Value(Type::structure(name, {{"id", get_id(object).type()}, {"handle", owner.type()}}))
        .with("id", get_id(object))
        .with("handle", owner);
}

Value construct_mesh(const Arguments& call, ModuleState& module) {
    const MeshOptions options{call.find_array("velocities", Type::vector(Scalar::Float32, 3)),
                              call.find_array("groups", Scalar::Int32),
                              call.has("support_winding_number") && call.get_number<bool>("support_winding_number")};
    const auto* path = as<std::string>(call["points"]);
    if (!path || call.has("indices"))
        return wrap_object(module, "Mesh",
                           Mesh(call.get_array("points"), call.get_array("indices", Scalar::Int32), options));
    read_input(module, *path);
    return wrap_object(module, "Mesh", load_mesh(module.device.handle(), *path, options));
}

Value construct_bvh(const Arguments& call, ModuleState& module) {
    return wrap_object(
        module, "Bvh",
        Bvh(call.get_array("lowers"), call.get_array("uppers"), call.find_array("groups", Scalar::Int32)));
}

constexpr const char* build_parameters = "points radius groups";

void build_grid(const HashGrid& grid, const Arguments& call) {
    grid.build(call.get_array("points"), call.get_number<double>("radius"), call.find_array("groups", Scalar::Int32));
}

Array get_grid(const Arguments& call, const std::string& name) {
    const Value value = call.get_value(name);
    if (!value.array()) throw_argument_error("'{}' is {}; expected an array", name, value.type().name());
    if (value.type().element() != Scalar::Float64) return *value.array();
    // NumPy's default type, which neither textures nor `wp.volume_sample_f` have.
    return from_npy(value.array()->device(), to_npy(*value.array()), Scalar::Float32);
}

/// The first argument is the path of a .nvdb file, or a dense array.
Value construct_volume(const Arguments& call, ModuleState& module) {
    if (const auto* path = as<std::string>(call["data"]); path && !ArrayPath::matches(*path)) {
        const std::string contents = read_input(module, *path);
        return wrap_object(module, "Volume", with_error_context("file", *path, [&] {
                               return from_nvdb(module.device.handle(), contents);
                           }));
    }
    const double size = call.has("voxel_size") ? call.get_number<double>("voxel_size") : 1;
    VolumeTransform transform{{size, 0, 0, 0, size, 0, 0, 0, size}};
    if (call.has("min_world")) transform.translation = call.get_number<std::array<double, 3>>("min_world");
    const Array values = get_grid(call, "data");
    const Value background = call.has("bg_value") ? call.get_value("bg_value") : Value(values.element());
    return wrap_object(module, "Volume", Volume::from_dense(values, background, transform));
}

template <int rank>
Value construct_texture(const Arguments& call, ModuleState& module) {
    const auto get_mode = [&](const std::string& name, int last) {
        const int mode = call.get_number<int>(name);
        if (mode < 0 || mode > last) throw_argument_error("invalid {} {}; expected 0 to {}", name, mode, last);
        return mode;
    };
    TextureOptions options;
    if (call.has("filter_mode")) options.filter = static_cast<FilterMode>(get_mode("filter_mode", 1));
    if (call.has("address_mode")) options.address_modes.fill(static_cast<AddressMode>(get_mode("address_mode", 3)));
    if (call.has("normalized_coords")) options.has_normalized_coordinates = call.get_number<bool>("normalized_coords");
    if (call.has("num_mip_levels")) options.mip_level_count = call.get_number<int>("num_mip_levels");
    Array texels = get_grid(call, "data");
    if (texels.shape().rank() == rank + 1 && texels.element().kind() == Type::Kind::Scalar)
        texels =
            from_npy(texels.device(), to_npy(texels), Type::vector(texels.element().scalar(), texels.shape()[rank]));
    return wrap_object(module, "Texture", Texture(texels, options));
}

struct Constructor {
    std::string_view name;
    const char* parameters;
    Value (*construct)(const Arguments&, ModuleState&);
};

constexpr const char* mesh_parameters =
    "points indices velocities support_winding_number bvh_constructor bvh_leaf_size groups";
constexpr const char* bvh_parameters = "lowers uppers constructor groups leaf_size";

constexpr const char* volume_parameters = "data min_world voxel_size bg_value";
constexpr const char* texture_parameters = "data filter_mode address_mode normalized_coords num_mip_levels";

constexpr Constructor constructors[] = {
    {"volume", volume_parameters, construct_volume},
    {"wp.Volume.load_from_nvdb", "data", construct_volume},
    {"wp.Volume.load_from_numpy", volume_parameters, construct_volume},
    {"wp.Texture1D", texture_parameters, construct_texture<1>},
    {"wp.Texture2D", texture_parameters, construct_texture<2>},
    {"wp.Texture3D", texture_parameters, construct_texture<3>},
    {"mesh", mesh_parameters, construct_mesh},
    {"wp.Mesh", mesh_parameters, construct_mesh},
    {"bvh", bvh_parameters, construct_bvh},
    {"wp.Bvh", bvh_parameters, construct_bvh},
    {"hash_grid", build_parameters,
     [](const Arguments& call, ModuleState& module) {
         const HashGrid grid(module.device.handle(), {128, 128, 128});
         build_grid(grid, call);
         return wrap_object(module, "HashGrid", grid);
     }},
};

}  // namespace

std::vector<std::string_view> get_object_constructor_names() {
    return constructors | std::views::transform(&Constructor::name) | std::ranges::to<std::vector>();
}

Value construct_object(ValueBuilder& builder, ModuleState& module, const EvaluatedValue::Call& call) {
    const Constructor& constructor = *std::ranges::find(constructors, call.function, &Constructor::name);
    return constructor.construct(Arguments(builder, call, constructor.parameters), module);
}

}  // namespace weft::runtime
