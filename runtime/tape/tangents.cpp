#include "weft/tangents.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/tangent_state.h"
#include "runtime/tape/tape_state.h"

namespace weft {
namespace runtime {
namespace {

/// Regions begin at a multiple of this, so that tangents are aligned as their arrays are.
constexpr uintptr_t region_alignment = 64;
constexpr int max_direction_count = 64;

/// The tangent of an array of any kind.
Array get_tangent(TangentState& tangents, const Array& array, int direction, bool is_written) {
    std::vector<Array> parts = array.base().state().buckets;
    if (parts.empty()) parts.push_back(array.base());
    for (const Array& part : parts) tangents.allocate(part, is_written);
    // The buckets of a fabric array all have gradients, or none do.
    const bool has_gradients =
        llvm::all_of(parts, [&](const Array& part) { return tangents.get_view(part, direction).has_grad(); });
    return transform_strided_arrays(array, [&](const Array& part) {
        const Array view = tangents.get_view(part, direction);
        return has_gradients ? view : make_view_like(view, view.state().data(), view.state().memory);
    });
}

}  // namespace

bool accepts_tangents(const Array& array) {
    return recording_tape ? is_differentiable(array) : array.element().has_floats();
}

Array TangentState::Region::get_view(const Array& array, int direction) const {
    const ptrdiff_t offset = array.state().data() - begin + reinterpret_cast<uintptr_t>(begin) % region_alignment;
    const auto get_part = [&](const std::shared_ptr<std::byte>& block) {
        return make_view_like(array, block.get() + offset, block);
    };
    const Array view = get_part(tangents[direction]);
    return gradients.empty() || !array.has_grad() ? view : view.with_grad(get_part(gradients[direction]));
}

Array TangentState::get_view(const Array& array, int direction) const {
    if (array.size() == 0) return array;
    return by_end_.upper_bound(MemoryRange(array).begin)->second.get_view(array, direction);
}

std::vector<Array> TangentState::get_arrays() const {
    std::vector<Array> arrays;
    for (const Region& region : llvm::make_second_range(by_end_)) arrays.append_range(region.arrays.all());
    return arrays;
}

std::vector<Array> TangentState::find_arrays(const Array& array) const {
    const MemoryRange range(array);
    std::vector<Array> arrays;
    for (auto at = by_end_.upper_bound(range.begin); at != by_end_.end() && at->second.begin < range.end; ++at)
        arrays.append_range(at->second.arrays.find_overlapping(array));
    return arrays;
}

bool TangentState::has_tangent(const Array& array) const {
    return array.element().has_floats() && !find_arrays(array).empty();
}

void TangentState::allocate(const Array& array, bool is_written) {
    const MemoryRange range(array);
    if (range.size() == 0) return;
    const auto allocate_blocks = [&](const Region& region) {
        std::vector<std::shared_ptr<std::byte>> blocks(direction_count);
        for (std::shared_ptr<std::byte>& block : blocks)
            block = array.state().device->allocate(region.end - region.begin + region_alignment);
        return blocks;
    };
    auto first = by_end_.upper_bound(range.begin);
    if (first == by_end_.end() || first->second.begin > range.begin || first->second.end < range.end) {
        Region merged{range.begin, range.end};
        auto last = first;
        bool has_gradients = false;
        for (; last != by_end_.end() && last->second.begin < range.end; ++last) {
            merged.begin = std::min(merged.begin, last->second.begin);
            merged.end = std::max(merged.end, last->second.end);
            has_gradients |= !last->second.gradients.empty();
        }
        merged.tangents = allocate_blocks(merged);
        if (has_gradients) merged.gradients = allocate_blocks(merged);
        // A tape records these copies, so gradients flow back to the earlier regions.
        for (const Region& earlier : llvm::make_second_range(llvm::make_range(first, last))) {
            for (const Array& covered : earlier.arrays.all()) {
                merged.arrays.add(covered);
                for (int direction = 0; direction < direction_count; ++direction)
                    merged.get_view(covered, direction).copy_from(earlier.get_view(covered, direction));
            }
        }
        by_end_.erase(first, last);
        first = by_end_.emplace(merged.end, std::move(merged)).first;
    }
    Region& region = first->second;
    region.arrays.add(array);
    if (is_written && recording_tape && array.has_grad() && region.gradients.empty())
        region.gradients = allocate_blocks(region);
}

void transfer_tangents(TangentState& tangents, const Array& array, const Array* source) {
    const auto has_tangent = [&](const Array& whole) {
        return whole.element().has_floats() &&
               llvm::any_of(get_strided_arrays(whole), [&](const Array& part) { return tangents.has_tangent(part); });
    };
    const bool copies = source && has_tangent(*source) && (accepts_tangents(array) || has_tangent(array));
    if (!copies && !has_tangent(array)) return;
    for (const Array& part : copies ? get_strided_arrays(*source) : std::vector<Array>())
        tangents.guard.require_valid(part);
    for (const Array& part : get_strided_arrays(array))
        tangents.guard.before_write(part, array.state().indices.empty());
    // The source may overlap the destination, so both are allocated before either view is taken.
    if (copies) get_tangent(tangents, *source, 0, false);
    for (int direction = 0; direction < tangents.direction_count; ++direction) {
        const Array tangent = get_tangent(tangents, array, direction, true);
        copies ? tangent.copy_from(get_tangent(tangents, *source, direction, false)) : tangent.zero();
    }
}

}  // namespace runtime

using runtime::active_tangents;
using runtime::throw_argument_error;

Tangents::Tangents(int direction_count) : Handle(std::make_shared<runtime::TangentState>(direction_count)) {
    if (direction_count < 1 || direction_count > runtime::max_direction_count) {
        throw_argument_error("invalid direction count {}; expected 1 to {}", direction_count,
                             runtime::max_direction_count);
    }
    runtime::install_recorder();
}

int Tangents::get_direction_count() const { return state().direction_count; }

Array Tangents::get(const Array& array, int direction) const {
    if (direction < 0 || direction >= get_direction_count())
        throw_argument_error("invalid direction {}; expected 0 to {}", direction, get_direction_count() - 1);
    if (!array.element().has_floats())
        throw_argument_error("{} holds no floats, so it has no tangent", array.type().name());
    for (const Array& part : runtime::get_strided_arrays(array)) state().guard.require_valid(part);
    const llvm::SaveAndRestore<runtime::TangentState*> paused(active_tangents, nullptr);
    return runtime::get_tangent(state(), array, direction, false);
}

void Tangents::set(const Array& array, const Array& tangent, int direction) const {
    if (tangent.element() != array.element() || tangent.shape() != array.shape()) {
        throw_argument_error("{} cannot be the tangent of {}", runtime::describe_array(tangent),
                             runtime::describe_array(array));
    }
    llvm::SaveAndRestore<runtime::TangentState*> paused(active_tangents, nullptr);
    for (const Array& part : runtime::get_strided_arrays(array))
        state().guard.before_write(part, array.state().indices.empty());
    get(array, direction).copy_from(tangent);
    paused.get() == &state() ? state().guard.after_write() : state().guard.stop();
}

TangentScope::TangentScope(Tangents tangents) : tangents_(std::move(tangents)) {
    if (active_tangents) throw_argument_error("this thread is propagating tangents already, and scopes do not nest");
    if (runtime::active_capture) throw_argument_error("cannot propagate tangents while a graph is being captured");
    for (const Array& array : tangents_.state().get_arrays()) tangents_.state().guard.watch(array);
    active_tangents = &tangents_.state();
}

TangentScope::~TangentScope() {
    active_tangents = nullptr;
    tangents_.state().guard.stop();
}

std::vector<Array> compute_hessian_vector_product(const std::function<void()>& work, const Array& loss,
                                                  const std::vector<Direction>& directions) {
    if (!runtime::is_differentiable(loss))
        throw_argument_error("the loss {} must have gradients", runtime::describe_array(loss));
    const Tangents tangents;
    for (const auto& [array, tangent] : directions) {
        if (!runtime::is_differentiable(array))
            throw_argument_error("the input {} must have gradients", runtime::describe_array(array));
        tangents.set(array, tangent);
    }
    const Tape tape;
    tape.record([&] { tangents.propagate(work); });

    // A loss that does not depend on the inputs has no tangent, and a Hessian of zero.
    const Array loss_tangent = tangents.get(loss);
    runtime::ArraySet changed;
    for (const Array& array : tape.state().tracker->get_differentiable()) changed.add(array.grad());
    for (const Direction& direction : directions) {
        for (const Array& gradient : runtime::get_strided_arrays(direction.array.grad())) changed.add(gradient);
    }
    const std::vector<Array> gradients = changed.all();
    std::vector<Array> products;
    runtime::run_and_restore(runtime::take_snapshots(gradients), [&] {
        for (const Array& gradient : gradients) gradient.zero();
        if (loss_tangent.has_grad()) tape.backward(loss_tangent);
        for (const Direction& direction : directions) products.push_back(direction.array.grad().clone());
    });
    return products;
}

}  // namespace weft
