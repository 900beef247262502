#pragma once

#include "machine.h"

namespace emulator {

struct Grid {
    const Entry* entry;
    void** parameters;
    Index extents;
    unsigned block_dim, shared_bytes;
    /// Static shared variables exist once, so only one block at a time can run.
    bool has_static_shared;
};

Machine& machine();

/// Runs every thread, in an order that changes from launch to launch. Returns false if they deadlock.
bool run(const Grid& grid);

}  // namespace emulator
