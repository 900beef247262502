#include "codegen/cuda/prelude.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

#include <vector>

#include "codegen/routines/routines.h"

namespace weft::cuda {
namespace {

/// The name and text of each file in prelude/.
constexpr std::pair<std::string_view, std::string_view> files[] = {
#include "prelude_files.inc"
};

struct PreludeFragment {
    std::vector<llvm::StringRef> dependencies;
    /// The file without `#include` and `#pragma once` lines, and without the comments that start a line.
    std::string text;
};

struct Prelude {
    Prelude() {
        for (const auto& [name, text] : files) {
            PreludeFragment& fragment = fragments[name];
            for (llvm::StringRef line : llvm::split(text, '\n')) {
                if (line.consume_front("// Provides: ")) {
                    for (const llvm::StringRef symbol : llvm::split(line, ' ')) providers[symbol] = name;
                } else if (line.consume_front("#include ")) {
                    fragment.dependencies.push_back(line.trim('"'));
                } else if (!line.empty() && line != "#pragma once" && !line.ltrim().starts_with("//")) {
                    fragment.text.append(line) += '\n';
                }
            }
        }
    }

    void append_fragment(llvm::StringRef name, llvm::StringSet<>& included, std::string& source) const {
        if (!included.insert(name).second) return;
        const PreludeFragment& fragment = fragments.at(name);
        for (const llvm::StringRef dependency : fragment.dependencies) append_fragment(dependency, included, source);
        source.append(fragment.text) += '\n';
    }

    llvm::StringMap<PreludeFragment> fragments;
    /// The name of the fragment that defines each identifier.
    llvm::StringMap<llvm::StringRef> providers;
};

bool is_identifier_character(char character) { return llvm::isAlnum(character) || character == '_'; }

}  // namespace

std::string generate_prelude(std::string_view code, int block_dim) {
    // Never destroyed, so that a compile may run while the process exits.
    static const Prelude& prelude = *new Prelude;
    llvm::StringSet<> included;
    std::string source;
    prelude.append_fragment("types.cuh", included, source);
    prelude.append_fragment("abi.cuh", included, source);
    source += fmt::format("constexpr u32 block_dim = {};\n\n", block_dim);
    for (llvm::StringRef rest = code; !(rest = rest.drop_until(is_identifier_character)).empty();) {
        const llvm::StringRef word = rest.take_while(is_identifier_character);
        if (const auto found = prelude.providers.find(word); found != prelude.providers.end())
            prelude.append_fragment(found->second, included, source);
        rest = rest.drop_front(word.size());
    }
    if (code.contains("weft_routines::"))
        source += "#define WEFT_ROUTINE static __device__ inline\n" + routines::get_device_source();
    return source;
}

}  // namespace weft::cuda
