#pragma once

#include <string>
#include <string_view>

// The device library. Each file of prelude/ is a fragment, which is embedded in Weft. Its line `// Provides: NAME...`
// lists the identifiers that generated code may use, and its `#include` lines name the fragments that it depends on.
// All inline PTX is in functions whose names start with `hw_`, which the tests' emulator replaces.
namespace weft::cuda {

/// Returns types.cuh, abi.cuh and the fragments whose identifiers `code` uses, each after its dependencies. NVRTC's
/// time grows with every line, so nothing else is included.
std::string generate_prelude(std::string_view code, int block_dim);

}  // namespace weft::cuda
