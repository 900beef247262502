#include "codegen/cpu/analysis/cost_model.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;

class CostModel {
public:
    CostModel(const ir::Function& fn, const LaneAnalysis& lanes, const CpuTarget& processor)
        : fn_(fn), lanes_(lanes), processor_(processor), width_(processor.vector_bytes / 4) {}

    Cost of(const ir::Region& region) const {
        Cost total;
        for (const ir::Op* op : region.ops) {
            const Cost own = of(*op);
            total = {total.scalar + own.scalar, total.vector + own.vector};
        }
        return total;
    }

private:
    Cost of(const ir::Op& op) const {
        switch (op.code) {
            case If: {
                const Cost yes = of(op.regions[0]), no = of(op.regions[1]);
                const bool diverges = !lanes_.shape(op.operands[0]).is_uniform();
                // A vector runs both arms of a divergent branch. Neighboring threads mostly agree on an early exit or a
                // special case, so the longer arm is not discounted: that would compound in nested branches.
                const auto [shorter, longer] = std::minmax(yes, no, [](Cost a, Cost b) { return a.scalar < b.scalar; });
                return {0.8 * longer.scalar + 0.2 * shorter.scalar + (diverges ? 2 : 0.5),
                        (diverges ? 0.85 : 0.8) * longer.vector + (diverges ? 0.7 : 0.2) * shorter.vector + 1};
            }
            case Loop: {
                const Cost body = of(op.regions[0]);
                const std::optional<ir::Constant> count = fn_.constant(op.operands[0]);
                const double trips = count && is_counted(fn_, op) ? std::min<double>(count->bits, 64) : 12;
                // A vector runs as long as its slowest lane; a single thread mispredicts its exit.
                // Most of that unevenness is in the innermost loop of a nest.
                const bool is_nest = any_op(op.regions[0], [](const ir::Op& inner) { return inner.code == Loop; });
                if (lanes_.is_divergent(op))
                    return {(body.scalar + 0.5) * trips + 12, (body.vector + 2) * trips * (is_nest ? 1.1 : 1.4)};
                return {(body.scalar + 0.5) * trips, (body.vector + 0.5) * trips};
            }
            case Call: {
                const double size = count_ops(op.callee->body);
                return {0.4 * size, size};
            }
            case Routine: return {};  // It loops over the lanes itself, so it costs the same at every width.
            case Load:
            case Store: return access(op);
            case Atomic: {
                const double parts = op.results.size(), each = op.mode == ir::AtomicMode::Deferred ? 1.5 : 12;
                const bool combines = lanes_.shape(op.operands[0]).is_uniform();
                return {each * parts + 1, (each * (combines ? 1 : width_) + 2) * parts};
            }
            default: return arithmetic(op);
        }
    }

    Cost access(const ir::Op& op) const {
        const double parts = op.offsets.size(), scalar = 0.4 * parts;
        const LaneShape address = lanes_.get_speculated_shape(op.operands[0]);
        switch (get_access_pattern(fn_, op, address)) {
            case AccessPattern::Scalar: return {scalar, scalar};
            case AccessPattern::Contiguous:
                if (moves_by_lanes(processor_, address.stride)) return {scalar, std::max(1.5 * parts, 5.0)};
                return {scalar, parts * std::max(1, address.stride / 8)};
            default:
                if (op.code == Load && parts >= 3) return {scalar, (0.25 * parts + 0.8) * width_};
                return {scalar, parts * width_ * (op.code == Load ? 1.1 : 1.4)};
        }
    }

    Cost arithmetic(const ir::Op& op) const {
        const ir::Value measured = op.results.empty() ? ir::Value{} : op.result();
        const ir::Scalar type = measured ? fn_.type(measured) : ir::Scalar::Bool;
        const bool by_constant = is_integer(type) && !op.operands.empty() && fn_.constant(op.operands.back());
        const bool divides = (op.code == Div || op.code == Rem || op.code == Sqrt) && !by_constant;
        const double cycles = is_library_math(op.code) ? 25 : divides ? 4 : op.code == BoundsCheck ? 0.7 : 0.35;
        if (!measured || lanes_.shape(measured).kind != LaneShape::Varying) return {cycles, cycles};
        const bool is_wide = size_of(type) == 8 && type != ir::Scalar::Ptr;
        if (is_wide && is_integer(type) && divides) return {cycles, 1.5 * cycles * width_};
        return {cycles, cycles * (is_wide ? 3 : 1.5) * (processor_.has_mask_registers ? 1 : 0.9)};
    }

    const ir::Function& fn_;
    const LaneAnalysis& lanes_;
    const CpuTarget& processor_;
    int width_;
};

}  // namespace

Cost estimate_cost(const ir::Function& fn, const LaneAnalysis& lanes, const CpuTarget& processor) {
    return CostModel(fn, lanes, processor).of(fn.body);
}

int estimate_critical_path(const ir::Function& fn, const LaneAnalysis& lanes) {
    std::vector<int> ready_cycles(fn.value_count());
    int max_cycles = 0;
    walk(fn.body, [&](const ir::Op& op) {
        if (op.results.empty() || lanes.shape(op.result()).kind != LaneShape::Varying) return;
        int start = 0;
        for (const ir::Value operand : op.operands) start = std::max(start, ready_cycles[operand.id]);
        const bool is_float_arithmetic = is_float(fn.type(op.result())) && op.code != Select && op.code != Bitcast;
        const bool is_gather = op.code == Load && lanes.get_speculated_shape(op.operands[0]).kind == LaneShape::Varying;
        const int end = start + (is_gather ? 30 : op.code == Div || op.code == Sqrt ? 12 : is_float_arithmetic ? 4 : 1);
        for (const ir::Value result : op.results) ready_cycles[result.id] = end;
        max_cycles = std::max(max_cycles, end);
    });
    return max_cycles;
}

}  // namespace weft::cpu
