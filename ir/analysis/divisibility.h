#pragma once

#include "ir/launch/specialization.h"

namespace weft::ir {

/// Known-trailing-zeros analysis: a power of two that divides each integer and each address of a function in SSA form.
class DivisibilityAnalysis {
public:
    /// The bytes of a GPU's widest access. No larger divisor is tracked.
    static constexpr int max_divisor = 16;

    DivisibilityAnalysis(const Function& fn, const Specialization& specialization);

    int get_divisor(Value value) const;
    /// Analyzes the body of the `ForAll` `loop` again, for the iterations whose last index is a multiple of `divisor`.
    void assume_last_index(const Op& loop, int divisor);

private:
    void visit(const Region& region);
    void visit_loop(const Op& loop);
    int compute_divisor(const Op& op, size_t result_index) const;

    const Function& fn_;
    std::vector<uint8_t> divisors_;
};

}  // namespace weft::ir
