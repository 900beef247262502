#pragma once

#include "weft/module.h"

namespace weft::runtime {

/// Returns the library module `name` (builtins/library/library.h) for its kernels and struct types. It is parsed once
/// for each device.
Module get_library_module(const weft::Device& device, std::string_view name);

}  // namespace weft::runtime
