#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// The inclusive bounds of an integer.
struct Range {
    int64_t low = INT64_MIN;
    int64_t high = INT64_MAX;

    bool within(Range other) const { return low >= other.low && high <= other.high; }
};

/// Splits `value` into (x, c) if it is `x + c` for a constant c, and otherwise into (value, 0).
std::pair<Value, int64_t> split_constant_addend(const Function& fn, Value value);

/// Flow-insensitive value range analysis of the integers of a function in SSA form. 64-bit integers are not tracked.
class RangeAnalysis {
public:
    explicit RangeAnalysis(const Function& fn);

    Range range(Value value) const;
    /// Whether `0 <= value < limit` always holds.
    bool is_below(Value value, Value limit) const;

private:
    void note_extents(const Type& type, ValueList parts);
    void visit(const Region& region);
    Range compute(const Op& op) const;
    bool is_at_most(Value value, Value limit) const;

    const Function& fn_;
    std::vector<Range> ranges_;
    /// For a loop's iteration or a checked index, a symbolic exclusive upper bound.
    std::vector<Value> limits_;
};

}  // namespace weft::ir
