#pragma once

#include "ir/core/descriptor.h"
#include "ir/core/function.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {

/// The record that generated code writes when a `BoundsCheck` or `Check` fails.
struct FaultRecord {
    int32_t site = 0;  ///< Counted from 1; zero while nothing has faulted.
    int32_t extent = 0;
    int64_t index = 0;
    int32_t thread[max_rank] = {};
};

/// The ops of one compiled kernel that can fault, numbered for its fault records.
struct FaultSites {
    struct Site {
        Location location;
        std::string text;
        std::optional<Scalar> index_type;
    };

    int32_t add(const Function& fn, const Op& op);
    Diagnostic describe(const FaultRecord& record, int grid_rank) const;

    std::vector<Site> sites;
};

}  // namespace weft::ir
