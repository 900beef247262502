// Gives the arrays of a recorded tape other gradients.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "runtime/core/errors.h"
#include "runtime/tape/tape_state.h"

namespace weft::runtime {
namespace {

/// Maps each replaced array, and each view of it, to the same elements with the new gradients.
class GradientMap {
public:
    void add(const Array& recorded, const Array& replacement) {
        if (!has_same_elements(recorded, replacement) || !replacement.has_grad()) {
            throw_argument_error("{} must be replaced by an array with the same elements, and with gradients",
                                 describe_array(recorded));
        }
        if (recorded.size() > 0 && recorded_.add(recorded)) replacements_.try_emplace(&recorded.state(), replacement);
    }

    Array operator()(const Array& array) const {
        for (const Array& recorded : recorded_.find_overlapping(array)) {
            const MemoryRange outer(recorded), inner(array);
            const bool shares_gradients =
                recorded.has_grad() ? array.has_grad() && get_gradient_offset(array) == get_gradient_offset(recorded)
                                    : !array.has_grad();
            if (!shares_gradients || inner.begin < outer.begin || inner.end > outer.end) continue;
            const Array& replacement = replacements_.at(&recorded.state());
            return array.with_grad(make_view_like(array, array.state().data() + get_gradient_offset(replacement),
                                                  replacement.grad().state().memory));
        }
        return array;
    }

private:
    ArraySet recorded_;
    llvm::DenseMap<const ArrayState*, Array> replacements_;
};

}  // namespace

void replace_gradients(TapeState& tape, const std::vector<std::pair<Array, Array>>& replacements) {
    GradientMap map;
    for (const auto& [recorded, replacement] : replacements) map.add(recorded.base(), replacement.base());

    // The steps change only once all of them have accepted the new gradients.
    std::vector<std::unique_ptr<Step>> steps(tape.steps.size());
    std::vector<Array> newly_read;
    ArraySet written_later;
    for (const auto [step, old] : llvm::reverse(llvm::zip_equal(steps, tape.steps))) {
        step = old->rebind(map);
        for (const Array& array : step->read_by_adjoint) {
            if (llvm::any_of(old->read_by_adjoint, [&](const Array& kept) { return has_same_elements(kept, array); }))
                continue;
            if (written_later.overlaps_any(array) || tape.tracker->is_changed_off_tape(array)) {
                throw_argument_error(
                    "an array was given gradients after {} was recorded, and its adjoint now needs {}, which has since "
                    "been overwritten; give the array gradients before recording",
                    step->describe(), describe_array(array));
            }
            newly_read.push_back(array);
        }
        for (const Array& array : step->written) written_later.add(array);
    }
    GradientArrays gradients;
    for (const std::unique_ptr<Step>& step : steps) gradients.add(*step);
    tape.tracker->rebind(std::move(gradients), newly_read);
    tape.steps = std::move(steps);
}

}  // namespace weft::runtime
