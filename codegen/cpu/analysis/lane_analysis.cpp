#include "codegen/cpu/analysis/lane_analysis.h"

#include "codegen/cpu/analysis/interleaved_locals.h"
#include "ir/core/op_views.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;

constexpr LaneShape uniform = ir::uniform_shape, varying = ir::varying_shape;

/// The maximum number of vectors that one access loads or stores and shuffles.
constexpr int max_interleaved = 16;

}  // namespace

LaneAnalysis::LaneAnalysis(const ir::Function& fn, LaneLayout layout, const ir::Specialization& specialization,
                           llvm::ArrayRef<bool> varying_params)
    : fn_(fn), layout_(layout), grid_rank_(specialization.grid_rank) {
    if (layout == LaneLayout::Single) return;
    if (layout != LaneLayout::Block) interleaved_ = find_interleaved_locals(fn);

    if (layout == LaneLayout::Flat && !specialization.facts.empty()) followed_ = get_array_arguments(fn);
    std::erase_if(followed_, [&](const ir::ArrayArgument& array) {
        return !(specialization.fact(array.first_scalar) & ir::Specialization::follows_grid);
    });
    const auto classify_op = [&](const ir::Op& op, const ir::UniformityAnalysis& values) {
        return classify(op, values);
    };
    values_.emplace(fn, ir::UniformityAnalysis::Sources{.classify = classify_op, .varying_params = varying_params});
    walk(fn.body, [&](const ir::Op& op) {
        if (op.results.size() != 1 || op.operands.empty() || shape(op.result()).kind != LaneShape::Varying ||
            is_interleaved(op.result()))
            return;
        const LaneShape speculated = compute_speculated_shape(op);
        if (speculated.kind == LaneShape::Affine)
            speculated_shapes_[op.result().id] = {LaneShape::Affine, speculated.stride};
    });
}

LaneShape LaneAnalysis::get_speculated_shape(ir::Value value) const {
    const auto found = speculated_shapes_.find(value.id);
    return found == speculated_shapes_.end() ? shape(value) : found->second;
}

LaneShape LaneAnalysis::compute_speculated_shape(const ir::Op& op) const {
    const auto speculated = [&](ir::Value value) { return get_speculated_shape(value); };
    const auto either = [&](ir::Value one, ir::Value other) {
        const LaneShape first = speculated(one), second = speculated(other);
        return first.is_uniform() ? second : second.is_uniform() || first.stride == second.stride ? first : varying;
    };
    switch (op.code) {
        case Min:
        case Max: return either(op.operands[0], op.operands[1]);
        case Select: return either(op.operands[1], op.operands[2]);
        case If: return either(op.regions[0].yields[0], op.regions[1].yields[0]);
        case Rem:
        case And: {
            // With a short period, every vector has an end in it.
            const std::optional<ir::Constant> period = fn_.constant(op.operands[1]);
            return speculated(op.operands[1]).is_uniform() && (!period || period->as_int() >= 31)
                       ? speculated(op.operands[0])
                       : varying;
        }
        default:
            return llvm::none_of(op.operands,
                                 [&](ir::Value value) { return speculated(value).kind == LaneShape::Varying; })
                       ? compute_affine_shape(fn_, op, speculated)
                       : varying;
    }
}

std::optional<LaneShape> LaneAnalysis::classify(const ir::Op& op, const ir::UniformityAnalysis& values) const {
    switch (op.code) {
        case LaneId: return LaneShape::make_affine(1);
        case Shuffle: return fn_.constant(op.operands[1])->bits == 0 ? uniform : varying;
        case Tid:
            if (layout_ == LaneLayout::Flat) return varying;
            return layout_ == LaneLayout::Row && std::cmp_equal(op.immediate + 1, grid_rank_)
                       ? LaneShape::make_affine(1)
                       : uniform;
        case Alloca: return LaneShape::make_affine(interleaved_.lookup_or(op.result().id, local_stride(op)));
        case ElementPtr: {
            if (is_interleaved(op.result())) {
                const bool is_uniform_step = values.is_uniform(op.operands[1]) && values.is_uniform(op.operands[2]);
                return is_uniform_step ? values.get_shape(op.operands[0]) : varying;
            }
            const auto varies = [&](ir::Value operand) { return values.get_shape(operand).kind == LaneShape::Varying; };
            return llvm::any_of(op.operands, varies) ? std::optional(flat_address(op)) : std::nullopt;
        }
        case Atomic:
        case Call: return varying;
        default: return std::nullopt;
    }
}

LaneShape LaneAnalysis::flat_address(const ir::Op& element) const {
    for (const ir::ArrayArgument& array : followed_) {
        const int size = array.type.element().size();
        ir::Value address = element.result();
        int axis = grid_rank_ - 1;
        for (const ir::Op* step; axis >= 0 && (step = fn_.defined_by(address, ElementPtr)); --axis) {
            const ir::Op* checked = fn_.defined_by(step->operands[1], BoundsCheck);
            const ir::Op* tid = fn_.defined_by(checked ? checked->operands[0] : step->operands[1], Tid);
            const bool is_one_step =
                axis == grid_rank_ - 1
                    ? fn_.constant(step->operands[2]) == ir::Constant::of_int(ir::Scalar::I32, size)
                    : step->operands[2] == fn_.body.params[array.first_scalar + 1 + grid_rank_ + axis];
            if (!tid || std::cmp_not_equal(tid->immediate, axis) || !is_one_step) break;
            address = step->operands[0];
        }
        if (axis < 0 && address == fn_.body.params[array.first_scalar]) return LaneShape::make_affine(size);
    }
    return varying;
}

AccessPattern get_access_pattern(const ir::Function& fn, const ir::Op& access, LaneShape address) {
    if (address.is_uniform()) return AccessPattern::Scalar;
    if (address.kind != LaneShape::Affine || address.stride < 0) return AccessPattern::Gather;
    const auto [lowest, highest] = std::ranges::minmax(access.offsets);
    const ir::ValueList values = ir::AccessOp{access}.get_values();
    for (size_t n = 0; n < values.size(); ++n) {
        const int size = size_of(fn.type(values[n]));
        const bool tiles = address.stride % size == 0 && access.offsets[n] % size == 0 &&
                           std::cmp_less_equal(highest - lowest + 1, address.stride);
        if (!tiles || address.stride / size > max_interleaved) return AccessPattern::Gather;
    }
    return AccessPattern::Contiguous;
}

}  // namespace weft::cpu
