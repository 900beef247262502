#include "ir/analysis/uniformity.h"

#include "ir/core/op_views.h"

namespace weft::ir {
namespace {

using enum Opcode;

/// With a larger stride, the index of an inactive lane could overflow an i32 and come back into range.
constexpr int64_t max_stride = 1 << 16;

}  // namespace

LaneShape LaneShape::make_affine(int64_t stride, bool may_wrap) {
    if (stride == 0 || std::abs(stride) > max_stride) return varying_shape;
    return {Affine, static_cast<int32_t>(stride), may_wrap};
}

UniformityAnalysis::UniformityAnalysis(const Function& fn, const Sources& sources)
    : fn_(fn), shapes_(fn.value_count()) {
    for (const auto [n, param] : llvm::enumerate(fn.body.params)) {
        shapes_[param.id] =
            n < sources.varying_params.size() && sources.varying_params[n] ? varying_shape : uniform_shape;
    }
    while (visit(fn.body, sources)) continue;
}

bool UniformityAnalysis::is_divergent(const Op& control) const {
    if (control.code == If) return !is_uniform(IfOp{control}.get_condition());
    const LoopOp loop{control};
    return !is_uniform(loop.get_count()) || !is_uniform(loop.get_continue_condition());
}

/// Joins `shape` into a result or parameter of a branch or loop. Returns whether that changed its shape.
bool UniformityAnalysis::merge(Value into, LaneShape shape) {
    if (shape.kind == LaneShape::Affine && (shape.may_wrap || fn_.type(into) == Scalar::Ptr)) shape = varying_shape;
    const LaneShape before = shapes_[into.id];
    shapes_[into.id] = before.kind == LaneShape::Unset || before == shape ? shape : varying_shape;
    return shapes_[into.id] != before;
}

/// Returns whether the shape of a loop's parameter changed, so that another round is needed.
bool UniformityAnalysis::visit(const Region& region, const Sources& sources) {
    bool has_changed = false;
    for (const Op* op : region.ops) {
        const bool is_control = op->code == If || op->code == Loop;
        if (is_control) has_changed |= visit_control(*op, sources);
        std::optional<LaneShape> shape = sources.classify(*op, *this);
        if (!shape && !is_control && !op->results.empty()) shape = compute_shape(*op);
        for (const Value result : shape ? op->results : ValueList()) shapes_[result.id] = *shape;
    }
    return has_changed;
}

bool UniformityAnalysis::visit_control(const Op& op, const Sources& sources) {
    const auto diverges = [&] { return is_divergent(op) && !(sources.is_convergent && sources.is_convergent(op)); };
    bool has_changed = false;
    if (op.code == If) {
        const bool has_diverged = diverges();
        for (const Region& arm : op.regions) {
            has_changed |= visit(arm, sources);
            for (const auto [result, yielded] : llvm::zip(op.results, arm.yields))
                merge(result, has_diverged ? varying_shape : get_shape(yielded));
        }
        return has_changed;
    }
    const LoopOp loop{op};
    for (const Value param : loop.get_body().params) {
        if (sources.iterations_vary) shapes_[param.id] = varying_shape;
    }
    merge(loop.get_iteration(), uniform_shape);
    for (const auto [carried, initial] : llvm::zip(loop.get_carried_values(), loop.get_initial_values()))
        merge(carried, get_shape(initial));
    has_changed = visit(loop.get_body(), sources);
    for (const auto [carried, next] : llvm::zip(loop.get_carried_values(), loop.get_next_values()))
        has_changed |= merge(carried, get_shape(next));
    const bool has_diverged = diverges();
    for (const auto [result, carried] : llvm::zip(op.results, loop.get_carried_values()))
        shapes_[result.id] = has_diverged ? varying_shape : get_shape(carried);
    return has_changed;
}

LaneShape UniformityAnalysis::compute_shape(const Op& op) const {
    if (llvm::all_of(op.operands, [&](Value operand) { return is_uniform(operand); })) return uniform_shape;
    const auto is_linear = [&](Value operand) {
        const LaneShape shape = get_shape(operand);
        return shape.kind != LaneShape::Varying && (op.code == ElementPtr || !shape.may_wrap);
    };
    if (!llvm::all_of(op.operands, is_linear)) return varying_shape;
    return compute_affine_shape(fn_, op, [&](Value operand) { return get_shape(operand); });
}

LaneShape compute_affine_shape(const Function& fn, const Op& op, llvm::function_ref<LaneShape(Value)> get_shape) {
    const LaneShape first = get_shape(op.operands.front()), last = get_shape(op.operands.back());
    const std::optional<Constant> literal = fn.constant(op.operands.back());
    const bool has_factor = literal && literal->as_int() >= -max_stride && literal->as_int() <= max_stride;
    const int64_t stride = first.stride, factor = has_factor ? literal->as_int() : 0;
    switch (op.code) {
        case Add: return LaneShape::make_affine(stride + last.stride);
        case Sub: return LaneShape::make_affine(stride - last.stride);
        case Neg: return LaneShape::make_affine(-stride);
        case Mul: return LaneShape::make_affine(stride * factor);
        case Shl:
            return has_factor && factor >= 0 && factor <= 16 ? LaneShape::make_affine(stride << factor) : varying_shape;
        case Convert: {
            // Widening would expose an overflow between two lanes. A coordinate has none between active lanes.
            const bool is_exact =
                size_of(fn.type(op.result())) <= size_of(fn.type(op.operands[0])) || fn.defined_by(op.operands[0], Tid);
            return is_exact && is_integer(fn.type(op.result())) ? first : varying_shape;
        }
        case BoundsCheck:
            return last.is_uniform() && stride > 0 ? LaneShape::make_affine(stride, op.has(OpFlag::Wraps))
                                                   : varying_shape;
        case ElementPtr: {
            const LaneShape index = get_shape(op.operands[1]);
            if (!last.is_uniform() || index.stride < 0 || (index.stride != 0 && factor == 0)) return varying_shape;
            return LaneShape::make_affine(stride + index.stride * factor, first.may_wrap || index.may_wrap);
        }
        default: return varying_shape;
    }
}

}  // namespace weft::ir
