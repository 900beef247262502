#pragma once

#include "runtime/core/backend.h"

namespace weft::cpu::races {

/// Returns an executable that runs `kernel`, which is in SSA form, and reports its data races as
/// `LaunchOptions::check_races` describes.
std::shared_ptr<runtime::Executable> load_with_race_checks(const ir::Kernel& kernel,
                                                           const runtime::CodeOptions& options);

}  // namespace weft::cpu::races
