#pragma once

#include "runtime/graph/graph.h"

namespace weft::runtime {

/// Replaces each sequence of `RowCommand`s by one command that forms `RowGroup`s of them. It times each group against
/// running its commands one by one, and keeps to the faster. While a tape or a profile observes, it uses no groups.
CommandList schedule_rows(CommandList commands);

}  // namespace weft::runtime
