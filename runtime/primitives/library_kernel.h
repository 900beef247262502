#pragma once

#include "weft/kernel.h"

namespace weft::runtime {

/// Returns the kernel `name` of a library module. It is cached, so `options` must be the same in each call for it.
Kernel get_library_kernel(const weft::Device& device, std::string_view module, std::string_view name,
                          const LaunchOptions& options = {});

}  // namespace weft::runtime
