#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// The precompiled functions behind `Routine` ops. They traverse wide trees with one query's children across the SIMD
// lanes, which the scalar IR cannot express. One C++ source, in device/, serves both back ends.
namespace weft::routines {

/// Runs a routine for each lane whose bit is set in `mask`. Word `n` of a lane is at index `n * width + lane`.
using HostRoutine = void (*)(const uint32_t* operands, uint32_t* results, int width, uint64_t mask);

/// The symbols by which generated CPU code refers to the object table and to routines.
constexpr std::string_view object_table_symbol = "weft.object_table";
constexpr std::string_view routine_symbol_prefix = "weft.routine.";

/// Returns the address of one of those symbols, or null. Routines use the widest vectors that this CPU supports.
void* find_host_symbol(std::string_view symbol);

std::byte* get_host_object_table();

/// These return the routine called `name` for one instruction set, or null.
HostRoutine find_sse_routine(const char* name);
HostRoutine find_avx2_routine(const char* name);

/// Returns CUDA C++ that defines `weft_routines::NAME(operands, results)` for each routine. The includer defines
/// `WEFT_ROUTINE` as the functions' specifiers.
const std::string& get_device_source();

}  // namespace weft::routines
