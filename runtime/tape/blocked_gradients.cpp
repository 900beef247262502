// Finds the inputs whose gradient is zero because an intermediate array has no gradients.
#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "runtime/core/errors.h"
#include "runtime/tape/tape_state.h"

namespace weft::runtime {
namespace {

bool is_constant_float(const Array& array) { return !array.has_grad() && array.element().has_floats(); }

bool is_all_zero(const Array& array) {
    const Array packed = on_host(array);
    const MemoryRange range(packed);
    return std::all_of(range.begin, range.end, [](std::byte byte) { return byte == std::byte{0}; });
}

/// A write to an array without gradients that later steps compute an array with gradients from.
struct Blocker {
    const Step* step;
    const Array* array;
};

}  // namespace

std::vector<Diagnostic> find_blocked_gradients(const TapeState& tape) {
    const auto may_block = [](const std::unique_ptr<Step>& step) {
        return llvm::any_of(step->written, is_constant_float) && llvm::any_of(step->used, is_differentiable);
    };
    if (llvm::none_of(tape.steps, may_block)) return {};

    // A backward data-flow analysis. `constants` flow into gradients, and `blocked` flow into those constants.
    ArraySet constants, blocked, written;
    llvm::DenseMap<const ArrayState*, Blocker> blockers;
    for (const std::unique_ptr<Step>& step : llvm::reverse(tape.steps)) {
        std::optional<Blocker> blocker;
        for (const Array& output : step->written) {
            written.add(output);
            for (const Array& array : blocked.find_overlapping(output)) blocker = blockers.at(&array.state());
            if (is_constant_float(output) && constants.overlaps_any(output)) blocker = Blocker{step.get(), &output};
        }
        const bool writes_gradients = llvm::any_of(step->written, is_differentiable);
        for (const Array& input : step->used) {
            if (writes_gradients && is_constant_float(input)) constants.add(input);
            if (blocker && input.element().has_floats() && blocked.add(input)) blockers[&input.state()] = *blocker;
        }
        // A constant that this step only writes flows nowhere from here.
        for (const Array& output : step->written) constants.remove(output);
    }
    std::vector<ir::Diagnostic> warnings;
    for (const Array& input : blocked.all()) {
        if (!is_differentiable(input) || written.overlaps_any(input) || !is_all_zero(input.grad())) continue;
        const Blocker blocker = blockers.at(&input.state());
        warnings.push_back(
            {.severity = ir::Severity::Warning,
             .message = fmt::format("the gradient of {} is zero: {} passes it through {}, which has no "
                                    "gradients and is therefore a constant",
                                    describe_array(input), blocker.step->describe(), describe_array(*blocker.array))});
    }
    return to_public(warnings);
}

}  // namespace weft::runtime
