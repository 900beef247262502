#pragma once

#include "codegen/cuda/program.h"

namespace weft::cuda {

/// The oldest architecture that Weft's code runs on, as the number in `sm_75`.
constexpr int min_architecture = 75;

/// What to compile for: `sm_90` gives a cubin, and `compute_90` gives PTX.
struct Target {
    /// From a name such as `sm_90` or `sm_90a`. Throws `ArgumentError` if `name` is invalid or too old.
    static Target named(std::string_view name, bool as_cubin);
    /// A cubin if NVRTC knows the architecture; otherwise the newest PTX that the driver can compile for it.
    static Target for_gpu(int architecture);

    int architecture;
    std::string suffix;
    bool is_cubin;
    /// Whether profilers and compute-sanitizer can name the lines of the source.
    bool has_lines = false;
};

/// Throws `DeviceError` if NVRTC is missing, `ArgumentError` if it does not know the architecture, and
/// `ir::CompileError` if it rejects the text of a native function.
std::string compile(const Program& program, const Target& target);

/// Throws `DeviceError` if the driver is too old to load what NVRTC compiles for `target`.
void require_driver_accepts(const Target& target);

}  // namespace weft::cuda
