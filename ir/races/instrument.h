#pragma once

#include "ir/races/access_plan.h"

namespace weft::ir::races {

/// The operands of each callback that instrumented code makes.
enum CallbackOperand : uint8_t {
    function_operand,     ///< u64
    detector_operand,     ///< u64
    site_operand,         ///< i32: an index into `InstrumentedKernel::sites`.
    thread_operand,       ///< i32: the row-major index of the thread or, for a collective access, of its block's first.
    address_operand,      ///< u64
    value_operand,        ///< u32: a hash of what a store writes.
    first_index_operand,  ///< `Site::index_count` of i32.
};

/// One callback in instrumented code.
struct Site {
    enum class Event : uint8_t { Access, Release, Acquire, Barrier };

    Event event;
    Location location;
    /// The remaining members describe an access.
    CheckedAccess access{};
    /// The number of consecutive shadow locations that it covers.
    int location_count = 1;
    /// The argument whose element it accesses, if that can be found from the address.
    std::optional<ArrayArgument> array;
    /// Otherwise, the source text up to the indices that the callback passes, such as `grid[`, and their number.
    std::string element_prefix;
    int index_count = 0;
};

struct InstrumentedKernel {
    /// It has one more parameter, a vector of the `function_operand` and the `detector_operand`.
    Kernel kernel;
    /// Empty if the kernel cannot race.
    std::vector<Site> sites;
    bool has_barriers = false, has_synchronization = false;
};

/// Adds a callback before each access that may be part of a data race, and at each op that orders threads. `kernel` is
/// in SSA form, and so is the result, which is valid only for launches with this `specialization`.
InstrumentedKernel instrument_kernel(const Kernel& kernel, const Specialization& specialization);

}  // namespace weft::ir::races
