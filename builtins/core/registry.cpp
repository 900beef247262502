#include "builtins/core/registry.h"

#include "builtins/core/categories.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::builtins {

namespace {

using Index = std::unordered_map<std::string_view, const Builtin*>;

const Index& index() {
    static const Index all = [] {
        Index built(256);
        for (const BuiltinCategory& category : get_categories()) {
            for (const Builtin& builtin : category.builtins) built.emplace(builtin.name, &builtin);
        }
        return built;
    }();
    return all;
}

const Builtin* search(std::span<const Builtin> builtins, std::string_view name) {
    const auto found = llvm::find_if(builtins, [&](const Builtin& builtin) { return builtin.name == name; });
    return found == builtins.end() ? nullptr : &*found;
}

}  // namespace

std::span<const BuiltinCategory> get_categories() {
    static const BuiltinCategory all[] = {
        operator_category,         constructor_category,
        scalar_category,           vector_category,
        matrix_category,           decomposition_category,
        quaternion_category,       transform_category,
        random_category,           noise_category,
        atomic_category,           print_category,
        utility_category,          tile_constructor_category,
        tile_transfer_category,    tile_view_category,
        tile_element_category,     tile_reduction_category,
        tile_algebra_category,     mesh_category,
        spatial_iterator_category, volume_category,
        texture_category,
    };
    return all;
}

const Builtin* find(std::string_view name) {
    const auto found = index().find(name);
    return found != index().end() ? found->second : search(get_unsupported_builtins(), name);
}

const Builtin& operator_named(std::string_view name) {
    if (const Builtin* comparison = search(comparison_category.builtins, name)) return *comparison;
    if (const Builtin* builtin = find(name)) return *builtin;
    throw ir::InternalError("no operator is named " + std::string(name));
}

std::vector<std::string> names() {
    std::vector<std::string> all = type_names();
    llvm::append_range(all, constant_names());
    for (const auto& [name, builtin] : index()) all.emplace_back(name);
    for (const Builtin& builtin : get_unsupported_builtins()) all.emplace_back(builtin.name);
    llvm::sort(all);
    all.erase(llvm::unique(all), all.end());
    return all;
}

}  // namespace weft::builtins
