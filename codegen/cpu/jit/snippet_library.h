#pragma once

#include <map>

#include "codegen/cpu/compile.h"

namespace weft::cpu {

/// The native functions of one kernel, which the system's C++ compiler compiles together into a shared library.
class SnippetLibrary {
public:
    /// Returns the symbol of a function that runs the text of `fn` for each lane in the bit mask `lanes`:
    ///     bool(char* slots, int slot_bytes, uint64_t lanes, Thunk* thunk, WorkerFrame* worker, int position)
    ///     using Thunk = bool(WorkerFrame* worker, int position, int import_index, void* import_frame)
    /// `native::define_snippet` describes the slots. Both return false if an import has ended the launch.
    std::string add(const ir::Function& fn);

    /// Makes the symbols available to generated code for the life of the process. `cache` may be null.
    /// Throws `CompileError` at the function whose text does not compile, or if there is no compiler.
    void load(CodeCache cache) const;

private:
    struct Snippet {
        const ir::FunctionInfo* info;
        std::string source;
    };

    std::string compile(const std::string& compiler, const std::string& source) const;

    /// By symbol, which is a hash of the source.
    std::map<std::string, Snippet> snippets_;
};

}  // namespace weft::cpu
