#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Whether two loads or stores have a scalar at the same offset from addresses that are written alike. The builder
/// unifies equal expressions only within one region, and never the lookups of an indexed array. Loads from
/// equal addresses count as equal, so the answer says what the program intends, and does not justify forwarding a
/// value.
bool access_same_location(const Function& fn, const Op& first, const Op& second);

}  // namespace weft::ir
