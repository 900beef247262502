#pragma once

#include <optional>

namespace weft::cpu {

/// The choices that decide how fast a kernel's code is, but not what it computes.
struct Strategy {
    /// Lanes that run together: a power of two up to `ir::max_vector_width`, or 0 to have it chosen.
    int width = 0;
    /// Whether the grid is collapsed to one axis, so that a vector spans rows. By default it is if rows are short.
    std::optional<bool> collapses_grid;
    /// Whether `Deferred` atomics become plain updates of a private copy for each worker, instead of batches.
    bool privatizes_atomics = false;
    /// Whether `Hardware` atomics become plain updates, by running on a single worker.
    bool serializes_atomics = false;
    /// Whether write-only arrays use non-temporal stores.
    bool uses_nontemporal_stores = false;

    bool operator==(const Strategy&) const = default;
};

}  // namespace weft::cpu
