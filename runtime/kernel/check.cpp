#include "weft/check.h"

#include <set>

#include "frontend/syntax/parse.h"
#include "runtime/core/errors.h"
#include "runtime/kernel/module.h"
#include "weft/files.h"

namespace weft {

using frontend::Node;
using frontend::Syntax;

bool may_define_kernels(const std::string& path) {
    const ir::SourceFile file(path, read_file(path));
    llvm::BumpPtrAllocator arena;
    const Node& tree = *runtime::translate_compile_errors([&] { return &frontend::parse_file(file, arena); });
    // A plain name may have been bound to `wp.kernel` anywhere.
    const auto may_be_alias = [](const Node* decorator) {
        const Node& head = decorator->is(Syntax::Call) ? (*decorator)[0] : *decorator;
        return head.is(Syntax::Name) && !llvm::is_contained({"property", "staticmethod", "classmethod"}, head.text);
    };
    return any_node(tree, [&](const Node& node) {
        if (node.is(Syntax::Call)) return last_name(node) == "kernel";
        return node.is(Syntax::Function) && llvm::any_of(node.decorators(), [&](const Node* decorator) {
                   return last_name(*decorator) == "kernel" || may_be_alias(decorator);
               });
    });
}

std::vector<Diagnostic> find_nested_kernels(const Module& module) {
    const std::vector<std::string> files = module.state().source->files();
    if (files.empty()) return {};
    const ir::SourceFile file(files.front(), read_file(files.front()));
    llvm::BumpPtrAllocator arena;
    const Node& tree = *runtime::translate_compile_errors([&] { return &frontend::parse_file(file, arena); });

    std::set<uint32_t> visited;
    for (const std::string& name : module.kernel_names()) {
        try {
            const ir::Location location = module.state().source->signature(name).location;
            if (location.file->path() == file.path()) visited.insert(location.begin);
        } catch (const ir::CompileError&) {  // NOLINT(bugprone-empty-catch): compiling that kernel reports the error.
        }
    }
    std::vector<ir::Diagnostic> notes;
    const auto is_kernel_decorator = [](const Node* decorator) { return last_name(*decorator) == "kernel"; };
    any_node(tree, [&](const Node& scope) {
        if (!scope.is(Syntax::Function) && !scope.is(Syntax::Class)) return false;
        return any_node(scope, [&](const Node& node) {
            if (&node != &scope && node.is(Syntax::Function) && llvm::any_of(node.decorators(), is_kernel_decorator) &&
                visited.insert(node.location.begin).second) {
                notes.push_back(
                    {ir::Severity::Note, node.location,
                     fmt::format("skipped '{}': only host code in '{}' creates it", node.text, scope.text)});
            }
            return false;
        });
    });
    return runtime::to_public(notes);
}

}  // namespace weft
