#pragma once

#include "ir/core/function.h"

// The C++ source around the text of a `@wp.func_native`, which both back ends compile.
namespace weft::native {

/// The text of wp.cuh and wp_geometry.cuh, which must precede the definitions.
std::string_view get_header_text();

/// The file name that a C++ compiler's messages give for the text of `info`.
std::string get_snippet_label(const ir::FunctionInfo& info);

/// Returns the definition of `scope::call(char* slots, int slot_bytes, int lane, wp::import_caller_t imports)`, which
/// runs the text of `fn` for one lane. There is a slot for each scalar of the parameters and then of the result, with
/// an element for each lane. `imports` runs the functions of `ir::get_snippet_imports`, by index.
/// Throws `CompileError` for a type that has no C++ counterpart.
std::string define_snippet(const ir::Function& fn, std::string_view scope);

}  // namespace weft::native
