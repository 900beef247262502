#pragma once

#include <array>

#include "ir/launch/kernel.h"

// What the printer and the parser of the IR agree on.
namespace weft::ir {

constexpr bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.' ||
           static_cast<unsigned char>(c) >= 0x80;
}

constexpr std::array<std::pair<std::string_view, OpFlag>, 7> op_flags{{
    {"wraps", OpFlag::Wraps},
    {"unchecked", OpFlag::Unchecked},
    {"uninitialized", OpFlag::Uninitialized},
    {"over_lanes", OpFlag::OverLanes},
    {"inactive", OpFlag::Inactive},
    {"fused", OpFlag::Fused},
    {"skips_zeros", OpFlag::SkipsZeros},
}};

/// Each word turns an option away from its default.
constexpr std::array<std::pair<std::string_view, bool KernelOptions::*>, 4> kernel_flags{{
    {"unchecked", &KernelOptions::checked},
    {"deterministic", &KernelOptions::deterministic},
    {"no_fma", &KernelOptions::fuse_multiply_add},
    {"no_backward", &KernelOptions::enable_backward},
}};

}  // namespace weft::ir
