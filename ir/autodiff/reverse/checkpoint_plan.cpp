#include "ir/autodiff/reverse/checkpoint_plan.h"

#include <llvm/Support/MathExtras.h>

#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {

using enum Opcode;

CheckpointPlan::CheckpointPlan(const Analysis& analysis, std::vector<bool> used, LoopStackLayout layout)
    : analysis_(analysis), needed_(std::move(used)), uses_(count_uses(analysis.fn)) {
    if (layout == LoopStackLayout::Pool) alignment_ = pool_unit;
    plan(analysis.fn.body);
    if (!frames_.empty()) lay_out(nullptr, analysis.fn.body, layout);
}

void CheckpointPlan::need(ValueList values) {
    for (const Value value : values) needed_[value.id] = true;
}

/// From the last op to the first, so that every use of a value is known before its definition is reached.
void CheckpointPlan::plan(const Region& region) {
    for (const Op* op : llvm::reverse(region.ops)) {
        for (const Region& inner : op->regions) plan(inner);
        if (op->code == Loop) plan_iterations(*op);
        Values requested;
        llvm::copy_if(op->results, std::back_inserter(requested), [&](Value result) { return is_needed(result); });
        if (!requested.empty()) plan_results(*op, requested);
    }
}

void CheckpointPlan::plan_iterations(const Op& loop) {
    const Region& body = loop.regions[0];
    if (analysis_.activity.has_adjoint(loop)) {
        Values state;
        llvm::copy_if(body.params, std::back_inserter(state), [&](Value param) { return is_needed(param); });
        bool is_forward = !frames_.contains(&loop) && analysis_.is_sum_reduction(loop);
        if (is_forward) {
            state.push_back(body.params[0]);
            BackwardSlice advance(analysis_, &loop, state, [&](const Op& op) { return is_saved(op); });
            is_forward = advance.given.empty();
            if (is_forward) adopt(advances_[&loop] = std::move(advance), loop);
        }
        if (!is_forward) {
            need(analysis_.primal.trip_count(loop));
            for (const Value param : state) {
                if (param != body.params[0]) save(param, loop.location);
            }
        }
    }
    // A loop that saves anything runs anyway while that is recorded, so saving its results is the cheaper way.
    const auto cannot_run_again = [&](const Op& op) {
        return analysis_.alias_classes.must_be_saved(op) &&
               llvm::any_of(op.results, [&](Value result) { return uses_[result.id] > 0; });
    };
    bool is_saved = frames_.contains(&loop);
    walk(body, [&](const Op& op) { is_saved |= cannot_run_again(op); });
    if (is_saved) saved_loops_.insert(&loop);
}

void CheckpointPlan::plan_results(const Op& op, ValueList requested) {
    if (is_saved(op)) {
        for (const Value value : requested) save(value, op.location);
    } else if (op.regions.empty()) {
        need(get_inputs(op));
        note_reads(op);
    } else {
        adopt(recomputations_[&op] =
                  BackwardSlice(analysis_, &op, requested, [&](const Op& inner) { return is_saved(inner); }),
              op);
    }
}

void CheckpointPlan::adopt(const BackwardSlice& slice, const Op& scope) {
    need(slice.outside);
    for (const Value value : slice.given) save(value, analysis_.fn.definition(value)->location);
    for (const Region& region : scope.regions) {
        walk(region, [&](const Op& op) {
            if (slice.has(op) && !is_saved(op)) note_reads(op);
        });
    }
}

void CheckpointPlan::note_reads(const Op& op) {
    read_by_adjoint_.insert_range(analysis_.alias_classes.get_classes_reread_by(op));
}

void CheckpointPlan::save(Value value, Location at) {
    if (!offsets_.try_emplace(value.id).second) return;
    const Scalar type = analysis_.fn.type(value);
    if (type == Scalar::Ptr && analysis_.alias_classes.get_class(value).is_local) {
        throw CompileError(at,
                           "cannot differentiate a loop in which a variable changes from one local array to another");
    }
    alignment_ = std::max<uint32_t>(alignment_, size_of(type));
    const Op* loop = analysis_.loop_at(analysis_.owner(value));
    frames_[loop].saved.push_back(value);
    while (loop) frames_[loop = analysis_.loop_at(analysis_.owner(*loop))];
}

void CheckpointPlan::lay_out(const Op* loop, const Region& body, LoopStackLayout layout) {
    std::vector<const Op*> children;
    walk(body, [&](const Op& op) {
        if (frames_.contains(&op) && analysis_.loop_at(analysis_.owner(op)) == loop) children.push_back(&op);
    });
    Frame& frame = frames_[loop];
    const auto take = [&](uint32_t size) {
        frame.bytes = llvm::alignTo(frame.bytes, size) + size;
        return frame.bytes - size;
    };
    const auto size = [&](Value value) { return size_of(analysis_.fn.type(value)); };
    llvm::sort(frame.saved, [&](Value a, Value b) { return std::pair(-size(a), a.id) < std::pair(-size(b), b.id); });
    for (const Value value : frame.saved) offsets_[value.id] = take(size(value));
    if (loop && (layout == LoopStackLayout::Pool || !children.empty())) frame.link = take(sizeof(int32_t));
    for (const Op* child : children) {
        lay_out(child, child->regions[0], layout);
        if (frames_[child].link || child != children.front()) frames_[child].anchor = take(sizeof(int32_t));
    }
    frame.bytes = llvm::alignTo(frame.bytes, alignment_);
}

const BackwardSlice* CheckpointPlan::advance(const Op& loop) const {
    const auto found = advances_.find(&loop);
    return found == advances_.end() ? nullptr : &found->second;
}

const Frame* CheckpointPlan::frame(const Op* loop) const {
    const auto* found = frames_.find(loop);
    return found == frames_.end() ? nullptr : &found->second;
}

std::optional<uint32_t> CheckpointPlan::offset(Value value) const {
    const auto found = offsets_.find(value.id);
    return found == offsets_.end() ? std::nullopt : std::optional(found->second);
}

Values CheckpointPlan::saved() const {
    Values all;
    for (const auto& [loop, frame] : frames_) llvm::append_range(all, frame.saved);
    return all;
}

uint32_t CheckpointPlan::get_max_loop_frame_bytes() const {
    uint32_t largest = 0;
    for (const auto& [loop, frame] : frames_) largest = std::max(largest, loop ? frame.bytes : 0);
    return largest;
}

}  // namespace weft::ir::autodiff
