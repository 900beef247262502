#pragma once

#include "ir/core/function.h"

// Conservative effect analysis of the C++ text of a `@wp.func_native`, by its tokens. Weft does not parse C++.
namespace weft::ir {

enum class SnippetBarrier : uint8_t { None, Warp, Block };

/// Returns the scope of the barrier if `text` has no other statement, whatever its preprocessor conditions.
SnippetBarrier classify_barrier(std::string_view text);

struct SnippetTraits {
    /// It may access memory that its pointer operands do not point to, or order the accesses of other threads.
    bool accesses_any_memory = false;
    /// It cooperates with other lanes on a GPU, so its CPU branch was written for Warp's one lane per block.
    bool needs_one_lane = false;
    /// It has static state or updates memory without an atomic, which relies on Warp's serial CPU launches.
    bool needs_serial_launch = false;
    /// It cooperates with other lanes, and all of it is conditional on CUDA.
    bool lacks_cpu_branch = false;
};

/// `info.native` must be set.
SnippetTraits analyze_snippet(const FunctionInfo& info);

/// Returns each distinct NAME that `text` calls as `wp::NAME(...)`.
std::vector<std::string> find_qualified_calls(std::string_view text);

/// Returns the functions that the text of the native function `fn` can call: those that its body calls, in order. Each
/// has a builtin's name and one parameter, an array that points to its *frame*. That is a struct with a field `inN` for
/// each argument, or `outN` if it is written, and then a field `result` if there is one.
std::vector<const Function*> get_snippet_imports(const Function& fn);

/// Returns a call of a native function that has `trait`, in `fn` or in a function that it calls, or null.
const Op* find_snippet_call(const Function& fn, bool SnippetTraits::* trait);

}  // namespace weft::ir
