#include "codegen/native/snippet_source.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "ir/analysis/native_snippet.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::native {
namespace {

using Kind = ir::Type::Kind;

/// Names C++ types with the layouts of kernel types, and collects the structs that they need.
class TypeNamer {
public:
    explicit TypeNamer(const ir::FunctionInfo& info) : info_(info) {}

    std::string get_name(const ir::Type& type) {
        if (type.is(Kind::Void)) return "void";
        if (type.is(Kind::Scalar))
            return type.scalar() == ir::Scalar::Bool ? "bool" : fmt::format("wp::{}", source_name(type.scalar()));
        if (type.is(Kind::Struct)) return define_struct(type);
        if (type.is(Kind::Array) && type.array_kind() == ir::ArrayKind::Plain)
            return fmt::format("wp::array_t<{}>", get_name(type.element()));
        if (type.is(Kind::Tile)) {
            return fmt::format("wp::tile_shared_t<{}, wp::tile_layout_t<wp::tile_shape_t<{}>, wp::tile_shape_t<{}>>>",
                               get_name(type.element()), fmt::join(type.shape(), ", "),
                               fmt::join(type.tile_strides(), ", "));
        }
        if (!type.is_numeric()) {
            throw ir::CompileError(info_.location,
                                   fmt::format("a native function cannot accept or return {}", type.name()));
        }
        const std::string component = get_name(type.scalar());
        if (type.is(Kind::Quaternion)) return fmt::format("wp::quat_t<{}>", component);
        if (type.is(Kind::Transform)) return fmt::format("wp::transform_t<{}>", component);
        return fmt::format("wp::{}_t<{}, {}>", type.is(Kind::Vector) ? "vec" : "mat", fmt::join(type.shape(), ", "),
                           component);
    }

    /// Returns the struct that stands for a type of Warp's C++ library such as `mesh_query_point_t`, if it is defined.
    std::optional<std::string> find_query_type(llvm::StringRef native_name) {
        if (!native_name.consume_back("_t")) return std::nullopt;
        const std::string name =
            native_name == "mesh_query_aabb" ? "MeshQuery" : llvm::convertToCamelFromSnakeCase(native_name, true);
        const auto found = std::ranges::find(structs_, name, &ir::Type::name);
        return found == structs_.end() ? std::nullopt : std::optional(define_struct(*found));
    }

    std::string definitions;

private:
    std::string define_struct(const ir::Type& type) {
        if (!llvm::is_contained(structs_, type)) {
            std::string members;
            for (const ir::Field& field : type.fields())
                members += fmt::format(" {} {};", get_name(field.type), field.name);
            definitions += fmt::format("struct weft_struct{} {{{} }};\n", structs_.size(), members);
            structs_.push_back(type);
        }
        return fmt::format("weft_struct{}", llvm::find(structs_, type) - structs_.begin());
    }

    const ir::FunctionInfo& info_;
    std::vector<ir::Type> structs_;
};

/// Returns the statements that set the rank of each array in `variable`, which is not among its scalars.
std::string set_ranks(const std::string& variable, const ir::Type& type) {
    std::string statements = type.is(Kind::Array) ? fmt::format("    {}.ndim = {};\n", variable, type.rank()) : "";
    for (const ir::Field& field : type.fields()) statements += set_ranks(variable + "." + field.name, field.type);
    return statements;
}

/// Returns a member function that passes its arguments to `import` in a frame.
std::string define_import(const ir::Function& import, size_t index, TypeNamer& types) {
    const ir::Type& frame = import.info.parameters.front().type.element();
    std::vector<std::string> parameters, arguments;
    std::string result_type = "void", epilogue;
    for (const ir::Field& field : frame.fields()) {
        const std::string type_name = types.get_name(field.type);
        if (field.name == "result") {
            result_type = field.type.name() == "Mesh" ? "wp::Mesh" : type_name;
            epilogue += fmt::format("{}    return frame.result;\n", set_ranks("frame.result", field.type));
            continue;
        }
        const bool is_written = field.name.starts_with("out");
        parameters.push_back(fmt::format("{}{}& {}", is_written ? "" : "const ", type_name, field.name));
        arguments.push_back(field.name);
        if (is_written) epilogue += fmt::format("    {0} = frame.{0};\n", field.name);
    }
    return fmt::format(
        "CUDA_CALLABLE {} {}({}) const {{\n    {} frame{{{}}};\n"
        "    caller.function(caller.context, caller.thread, {}, &frame);\n{}}}\n",
        result_type, import.info.name, fmt::join(parameters, ", "), types.get_name(frame), fmt::join(arguments, ", "),
        index, epilogue);
}

/// Returns `text` with each `wp::NAME` that is an import, or the type of one's argument or result, in the local form.
std::string bind_imported_names(llvm::StringRef text, llvm::ArrayRef<const ir::Function*> imports, TypeNamer& types) {
    std::string bound = text.split("wp::").first.str();
    for (const llvm::StringRef rest : llvm::drop_begin(llvm::split(text, "wp::"))) {
        const llvm::StringRef name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
        if (const std::optional<std::string> type_name = types.find_query_type(name)) {
            bound += *type_name + rest.drop_front(name.size()).str();
        } else {
            const bool is_import =
                llvm::any_of(imports, [&](const ir::Function* each) { return each->info.name == name; });
            bound += (is_import ? "weft_imports." : "wp::") + rest.str();
        }
    }
    return bound;
}

}  // namespace

std::string_view get_header_text() {
    static constexpr std::pair<std::string_view, std::string_view> files[] = {
#include "wp_header.inc"
    };
    static const std::string text = fmt::format("{}", fmt::join(llvm::make_second_range(files), ""));
    return text;
}

std::string get_snippet_label(const ir::FunctionInfo& info) {
    std::string name = info.name;
    std::erase_if(name, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; });
    return fmt::format("<{}>", name);
}

std::string define_snippet(const ir::Function& fn, std::string_view scope) {
    const ir::FunctionInfo& info = fn.info;
    TypeNamer types(info);
    const std::vector<const ir::Function*> imports = ir::get_snippet_imports(fn);
    std::string import_definitions, aliases, body;
    for (const auto [index, import] : llvm::enumerate(imports))
        import_definitions += define_import(*import, index, types);
    const std::string text = bind_imported_names(*info.native, imports, types);
    std::vector<std::string> parameters{"const weft_imports_t& weft_imports"}, arguments{"weft_imports_t{imports}"};
    int slot_count = 0;
    const auto copy_scalars = [&](std::string_view variable, const ir::Type& type, bool is_result) {
        for (const ir::ScalarField scalar : type.scalars()) {
            const int bytes = size_of(scalar.type);
            const std::string field = fmt::format("(char*)&{} + {}", variable, scalar.offset);
            const std::string slot = fmt::format("slots + {} * slot_bytes + lane * {}", slot_count++, bytes);
            body += fmt::format("    memcpy({}, {}, {});\n", is_result ? slot : field, is_result ? field : slot, bytes);
        }
    };
    for (const auto& [name, type] : info.parameters) {
        const std::string type_name = types.get_name(type);
        if (type.is(Kind::Tile)) aliases += fmt::format("using tile_{} = {};\n", name, type_name);
        parameters.push_back(fmt::format("{} {}", type_name, name));
        const std::string& argument = arguments.emplace_back(fmt::format("argument{}", arguments.size()));
        body += fmt::format("    {} {} = {{}};\n{}", type_name, argument, set_ranks(argument, type));
        copy_scalars(argument, type, false);
    }
    const std::string result_type = types.get_name(info.result);
    body += fmt::format("    {}weft_text({});\n",
                        info.result.is(Kind::Void) ? "" : "const auto result = ", fmt::join(arguments, ", "));
    copy_scalars("result", info.result, true);
    return fmt::format(R"(#line 1 "{}"
namespace {} {{
{}{}struct weft_imports_t {{
wp::import_caller_t caller;
{}}};
inline CUDA_CALLABLE {} weft_text({}) {{
#line 1
{}
}}
inline CUDA_CALLABLE void call(char* slots, int slot_bytes, int lane, wp::import_caller_t imports) {{
{}}}
}}
)",
                       get_snippet_label(info), scope, types.definitions, aliases, import_definitions, result_type,
                       fmt::join(parameters, ", "), text, body);
}

}  // namespace weft::native
