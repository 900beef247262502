#include "codegen/cuda/native.h"

#include <fmt/core.h>

#include "codegen/cuda/cuda_syntax.h"
#include "codegen/native/snippet_source.h"
#include "ir/analysis/native_snippet.h"

namespace weft::cuda {
namespace {

/// Returns the definition of a `wp::import_caller_t::function` whose context is the `LaunchRange`.
std::string define_import_thunk(const std::string& name, const ir::Function& fn,
                                llvm::ArrayRef<std::string> import_names) {
    SourceWriter text;
    text.open(fmt::format("__device__ void {}(void* range, unsigned thread, int index, void* frame)", name));
    for (const auto& [index, import] : llvm::enumerate(ir::get_snippet_imports(fn))) {
        std::vector<std::string> arguments(import->body.params.size(), "{}");
        arguments.front() = fmt::format("({})frame", type_name(ir::Scalar::Ptr));
        text.line(fmt::format("if (index == {}) {}(*(const LaunchRange*)range, thread, {});", index,
                              import_names[index], joined(arguments)));
    }
    text.close();
    return text.take();
}

}  // namespace

std::vector<std::string> call_native(TranslationUnit& unit, SourceWriter& text, const ir::Function& fn,
                                     const std::string& name, llvm::ArrayRef<std::string> parts,
                                     llvm::ArrayRef<std::string> import_names) {
    const ir::FunctionInfo& info = fn.info;
    if (info.native->empty())
        throw ir::CompileError(info.location,
                               fmt::format("'{}' has no CUDA text, so it cannot run on a GPU", info.name));
    unit.program.natives.push_back({native::get_snippet_label(info), info.location});
    unit.define("wp", [](const std::string&) { return std::string(native::get_header_text()); });
    unit.define(name, [&](const std::string&) { return native::define_snippet(fn, name); });

    // The optimizer keeps the slots in registers.
    text.line(fmt::format("u64 slots[{}] = {{}};", parts.size() + info.result.scalars().size() + 1));
    for (const auto [slot, part] : llvm::enumerate(parts))
        text.line(fmt::format("memcpy(slots + {0}, &{1}, sizeof({1}));", slot, part));
    std::string imports;
    if (!import_names.empty()) {
        imports = unit.define(name + "_imports",
                              [&](const std::string& thunk) { return define_import_thunk(thunk, fn, import_names); });
        imports += ", (void*)&range, thread";
    }
    text.line(fmt::format("{}::call((char*)slots, 8, 0, {{{}}});", name, imports));
    std::vector<std::string> results;
    for (const auto [index, scalar] : llvm::enumerate(info.result.scalars())) {
        text.line(fmt::format("{0} {1}; memcpy(&{1}, slots + {2}, sizeof({1}));", type_name(scalar.type),
                              results.emplace_back(fmt::format("part{}", index)), parts.size() + index));
    }
    return results;
}

}  // namespace weft::cuda
