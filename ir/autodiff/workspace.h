#pragma once

#include "ir/autodiff/differentiate.h"
#include "ir/core/typed_value.h"

namespace weft::ir::autodiff {

/// A `Workspace` as a kernel sees it.
struct WorkspaceTerms {
    static const Type& type();
    /// From the parameters of a derived kernel.
    explicit WorkspaceTerms(ValueList parameters);

    /// The thread's row-major linear index, as two terms: the index of its row's first thread, and its offset in the
    /// row.
    std::pair<Value, Value> thread(Builder& b, int grid_rank) const;

    TypedValue saved, frames, max_thread_bytes, total, race_records, ranges, grid;
    Value epoch, opaque_zero;
};

}  // namespace weft::ir::autodiff
