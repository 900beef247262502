#include "frontend/lower/snippet_imports.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <ranges>

#include "builtins/core/signature.h"
#include "builtins/library/library.h"
#include "ir/analysis/native_snippet.h"
#include "ir/core/arrays.h"

namespace weft::frontend {
namespace {

/// The builtins that codegen/native/wp.cuh defines as templates, for every size and without the cost of a call.
constexpr llvm::StringRef inline_builtin_names =
    "abs add atan atomic_add ceil clamp cos cosh cross div dot exp floor isfinite isinf isnan length length_sq lerp "
    "log log10 log2 max min mul neg normalize sin sinh sqrt sub tan tanh transpose trunc";

/// Functions of Warp's C++ library that the kernel language does not have.
constexpr builtins::Builtin snippet_only_builtins[] = {
    {"mesh_query_inside_parity",
     "",
     {"(id: uint64, point: vec3, direction: vec3, sample_count: int, scale: float) -> float"},
     builtins::from_library<"mesh", "find_sign_by_parity">},
    {"mesh_query_inside_ray_tracing",
     "",
     {"(id: uint64, point: vec3) -> float"},
     builtins::from_library<"mesh", "find_sign_by_rays">},
};

const builtins::Builtin* find_importable_builtin(std::string_view name) {
    const auto* found = std::ranges::find(snippet_only_builtins, name, &builtins::Builtin::name);
    if (found != std::end(snippet_only_builtins)) return found;
    const bool is_in_header =
        builtins::named_type(name) || llvm::is_contained(llvm::split(inline_builtin_names, ' '), llvm::StringRef(name));
    return is_in_header ? nullptr : builtins::find(name);
}

/// Returns the type of `pattern` with `scalar` for each type variable and `extent` for each free extent, or void.
ir::Type instantiate_uniformly(const builtins::Pattern& pattern, ir::Scalar scalar, int extent) {
    using PatternKind = builtins::Pattern::Kind;
    if (pattern.is_exact()) return pattern.type;
    if (pattern.kind == PatternKind::Index) return ir::Scalar::I32;
    if (pattern.is_variable()) return pattern.accepts(scalar) ? ir::Type(scalar) : ir::Type();
    if (pattern.items.empty() || (!pattern.is_numeric() && pattern.kind != PatternKind::Array)) return {};
    const ir::Type element = instantiate_uniformly(pattern.items.back(), scalar, extent);
    if (element.is(ir::Type::Kind::Void)) return {};
    llvm::SmallVector<int, 2> extents = pattern.extents;
    if (pattern.kind == PatternKind::Array)
        return ir::Type::array(element, extents.empty() ? 1 : std::max(1, extents.front()));
    std::ranges::replace_if(extents, [](int each) { return each <= 0; }, extent);
    return builtins::make_numeric_type(pattern.kind, element.scalar(), extents);
}

/// The parameters of an overload, as the fields of an import's frame.
using ImportParameters = std::vector<ir::Field>;

/// Returns each distinct list of parameters that `builtin` accepts, with and without those that have defaults.
std::vector<ImportParameters> enumerate_overloads(const builtins::Builtin& builtin) {
    constexpr ir::Scalar scalars[] = {ir::Scalar::F32, ir::Scalar::F64, ir::Scalar::I32};
    constexpr int extents[] = {2, 3, 4};
    std::vector<ImportParameters> overloads;
    const auto add = [&](const ImportParameters& parameters) {
        const auto has_same_types = [&](const ImportParameters& other) {
            return std::ranges::equal(parameters, other, {}, &ir::Field::type, &ir::Field::type);
        };
        if (std::ranges::none_of(overloads, has_same_types)) overloads.push_back(parameters);
    };
    for (const auto& [signature, scalar, extent] :
         std::views::cartesian_product(builtins::signatures(builtin), scalars, extents)) {
        ImportParameters parameters;
        for (const builtins::Parameter& parameter : signature.parameters) {
            if (parameter.is_optional) add(parameters);
            const ir::Type type = instantiate_uniformly(parameter.pattern, scalar, extent);
            if (type.is(ir::Type::Kind::Void)) break;
            parameters.push_back({fmt::format("{}{}", parameter.is_written() ? "out" : "in", parameters.size()), type});
        }
        if (parameters.size() == signature.parameters.size()) add(parameters);
    }
    return overloads;
}

/// Returns null if the overload needs what C++ cannot pass, such as a compile-time constant or a tile.
ir::FunctionRef lower_import(const builtins::Builtin& builtin, ImportParameters fields, ir::Location location) try {
    const auto import = std::make_shared<ir::Function>(ir::FunctionInfo{std::string(builtin.name), location});
    ir::Builder b(*import);
    b.location = location;
    // The result follows the parameters in the frame, so their offsets are known before its type is.
    const auto make_frame_type = [&] { return ir::Type::structure("frame", fields); };
    const ir::Value frame = ir::add_parameter(b, "frame", ir::Type::array(ir::Scalar::U8, 1)).value();
    const auto get_address = [&](size_t index) {
        return ir::offset_address(b, frame, make_frame_type().fields()[index].offset);
    };
    std::vector<builtins::Argument> arguments;
    for (const auto& [index, field] : llvm::enumerate(fields))
        arguments.push_back({ir::load(b, get_address(index), field.type), {}, location});
    const builtins::Result result = builtins::call({b}, builtin, arguments);
    if (result.value.type.is(ir::Type::Kind::Tuple) || result.value.type.is(ir::Type::Kind::Tile)) return nullptr;
    for (const builtins::Result::Write& write : result.writes) ir::store(b, get_address(write.position), write.value);
    if (!result.value.type.is(ir::Type::Kind::Void)) {
        fields.push_back({"result", result.value.type});
        ir::store(b, get_address(fields.size() - 1), result.value);
    }
    import->info.parameters.front().type = ir::Type::array(make_frame_type(), 1);
    return import;
} catch (const ir::CompileError&) {
    return nullptr;
}

}  // namespace

void emit_snippet_imports(ir::Builder& b, std::string_view text) {
    for (const std::string& name : ir::find_qualified_calls(text)) {
        const builtins::Builtin* builtin = find_importable_builtin(name);
        if (!builtin || !(builtin->lower || llvm::any_of(builtin->overloads, std::mem_fn(&builtins::Overload::lower))))
            continue;
        for (const ImportParameters& parameters : enumerate_overloads(*builtin)) {
            const ir::FunctionRef import = lower_import(*builtin, parameters, b.location);
            if (!import) continue;
            const ir::Type frame = import->info.parameters.front().type.element();
            b.call(import, ir::contiguous_array(b, b.local(frame.size()), frame, b.i32(1)).scalars);
        }
    }
}

}  // namespace weft::frontend
