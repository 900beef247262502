#pragma once

#include <string>

namespace weft::cpu {

/// The properties of an x86 processor that code generation depends on.
struct CpuTarget {
    std::string name;
    std::string features;  ///< In LLVM's syntax, in addition to those that `name` implies.
    int vector_bytes = 16;
    bool has_fma = false;
    /// AVX-512: lane masks have registers of their own, and any access can be masked, gathered or scattered.
    bool has_mask_registers = false;
    bool is_host_compatible = true;
};

/// The target that LLVM calls `name`, or the host if `name` is empty. Throws `std::invalid_argument` for an unknown
/// target, or one without SSE4.
const CpuTarget& find_cpu_target(const std::string& name);

}  // namespace weft::cpu
