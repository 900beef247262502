#pragma once

#include "weft/weft.h"

namespace weft::cli {

struct NamedArray {
    std::string name;
    Array array;
};

/// Returns the numeric arrays in `value`: itself, or those in its fields (`name.field`) and elements (`name.0`).
/// For an indexed array, the result has its base array.
std::vector<NamedArray> collect_arrays(const std::string& name, const Value& value);

/// Throws if `path` cannot be written or is one of the inputs of `module`. Call it before doing any work.
void require_writable(const std::string& path, const Module& module);

/// Creates the missing parent directories of `path`.
void create_parent_directories(const std::string& path);

}  // namespace weft::cli
