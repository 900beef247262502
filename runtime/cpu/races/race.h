#pragma once

#include "ir/diagnostics/diagnostic.h"
#include "ir/races/instrument.h"

namespace weft::cpu::races {

struct Race {
    struct Access {
        const ir::races::Site* site;
        uint32_t thread;
    };

    Access earlier, later;
    uint64_t address;
    /// The indices that the later access's callback passed.
    llvm::SmallVector<int32_t, ir::max_rank> indices;
};

/// Names both accesses, their threads and the element. `arguments` and `grid` are those of the launch.
ir::Diagnostic describe_race(const Race& race, const std::byte* arguments, std::span<const int32_t> grid);

}  // namespace weft::cpu::races
