#include "ir/autodiff/reverse/loop_stack.h"

#include "ir/analysis/packs.h"

namespace weft::ir::autodiff {

LoopStack::LoopStack(Builder& into, const Analysis& analysis, const CheckpointPlan& plan, const Request& request)
    : workspace(into.function().body.params), b(into), analysis_(analysis), plan_(plan), request_(request) {}

Value LoopStack::first_after_parent(const Op& loop) const {
    const Op* outer = parent(loop);
    return outer ? b.add(handles_.lookup(outer), b.i32(plan_.frame(outer)->bytes)) : b.i32(0);
}

Value LoopStack::address(const Op* loop, Value offset, Scalar type) const {
    const TypedValue& area = loop ? workspace.frames : workspace.saved;
    const Value handle = loop ? handles_.lookup(loop) : b.i32(0);
    if (loop && request_.layout == LoopStackLayout::Pool)
        return b.element(b.element(area.scalars[0], handle, b.i32(pool_unit)), offset, b.i32(1));
    // A word takes a row for each of its bytes, in which those of all threads lie end to end. In loops, threads may
    // be at different frames in one row, so there all words must have one size.
    const uint32_t word = loop ? plan_.word() : size_of(type);
    const Value pitch = area.scalars[3], size = b.i32(word);
    const Value in_word = std::cmp_equal(word, size_of(type)) ? b.i32(0) : b.and_(offset, b.i32(word - 1));
    const auto [first_in_row, place] = workspace.thread(b, request_.grid_rank);
    const Value rows = b.element(area.scalars[0], b.add(handle, b.sub(offset, in_word)), pitch);
    return b.element(b.element(b.element(rows, first_in_row, size), place, size), in_word, b.i32(1));
}

Value LoopStack::read(const Op* loop, uint32_t offset, Scalar type) const {
    return load(b, address(loop, b.i32(offset), type), type).value();
}

void LoopStack::write(const Op* loop, uint32_t offset, Value value) const {
    store(b, address(loop, b.i32(offset), b.type(value)), make_scalar_value(b, value));
}

llvm::SmallVector<Values, 1> LoopStack::find_saved_runs(ValueList values) const {
    Values saved(llvm::make_filter_range(values, [&](Value value) { return plan_.offset(value).has_value(); }));
    llvm::sort(saved, [&](Value x, Value y) { return plan_.offset(x) < plan_.offset(y); });
    llvm::SmallVector<Values, 1> runs;
    for (const Value value : saved) {
        const Scalar type = analysis_.fn.type(value);
        const bool continues = !runs.empty() && type != Scalar::Ptr && analysis_.fn.type(runs.back().back()) == type &&
                               plan_.offset(value) == *plan_.offset(runs.back().back()) + size_of(type);
        (continues ? runs.back() : runs.emplace_back()).push_back(value);
    }
    return runs;
}

void LoopStack::copy_run(ValueList run, Value buffer, bool is_write) const {
    const Scalar type = analysis_.fn.type(run[0]);
    b.loop(b.i32(static_cast<int32_t>(run.size())), {}, [&](Value index, ValueList) {
        const Value size = b.i32(size_of(type)), offset = b.add(b.i32(*plan_.offset(run[0])), b.mul(index, size));
        const Value slot = address(analysis_.loop_at(analysis_.owner(run[0])), offset, type);
        const Value element = b.element(buffer, index, size);
        store(b, is_write ? slot : element, load(b, is_write ? element : slot, type));
        return Values{b.boolean(true)};
    });
}

/// A long run goes through a buffer, which `reroll_loops` accesses by loops too.
Values LoopStack::read(ValueList run) const {
    const Scalar type = analysis_.fn.type(run[0]);
    if (run.size() < min_pack_size) {
        const Op* loop = analysis_.loop_at(analysis_.owner(run[0]));
        return Values(llvm::map_range(run, [&](Value saved) { return read(loop, *plan_.offset(saved), type); }));
    }
    const Value buffer = b.local(run.size() * size_of(type), OpFlag::Uninitialized);
    copy_run(run, buffer, false);
    return b.load(buffer, make_strided_fields(type, run.size(), size_of(type)));
}

void LoopStack::write(ValueList run, ValueList values) const {
    const Scalar type = analysis_.fn.type(run[0]);
    if (run.size() < min_pack_size) {
        const Op* loop = analysis_.loop_at(analysis_.owner(run[0]));
        for (const auto [saved, value] : llvm::zip_equal(run, values)) write(loop, *plan_.offset(saved), value);
        return;
    }
    const Value buffer = b.local(run.size() * size_of(type), OpFlag::Uninitialized);
    b.store(buffer, make_strided_fields(type, run.size(), size_of(type)), values);
    copy_run(run, buffer, true);
}

}  // namespace weft::ir::autodiff
