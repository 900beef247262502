#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::ir {

/// The name of a native function that stands for a call into the runtime. Its first operand is the address of a
/// `Callback`, as a uniform u64. Only the CPU back end emits it.
constexpr std::string_view callback_name = "<callback>";

/// Called once for a vector of threads. Operand N has a value for each lane, packed from `operands + N *
/// operand_bytes`. `lanes` has a bit for each active lane. `scratch` holds the worker's tiles and the local arrays that
/// are in scope.
using Callback = void (*)(const std::byte* operands, int32_t operand_bytes, uint64_t lanes, const std::byte* scratch,
                          uint64_t scratch_bytes);

}  // namespace weft::ir
