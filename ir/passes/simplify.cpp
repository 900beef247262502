#include "ir/passes/simplify.h"

#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;

constexpr size_t max_flat_arm_ops = 8;
constexpr size_t max_unrolled_ops = 160;

bool is_cheap(const Op* op) {
    if (op->code == Div || op->code == Rem || op->code == Sqrt) return false;
    return is_pure(op->code) && !is_library_math(op->code);
}

class Simplifier : public Rewriter {
public:
    Simplifier(const Function& from, Builder& into, bool checked, uint32_t grid_rank,
               std::optional<uint8_t> interchanged_axis = {})
        : Rewriter(from, into), checked_(checked), grid_rank_(grid_rank), interchanged_axis_(interchanged_axis) {}

private:
    void rewrite(const Op& op) override {
        if (op.code == If) return branch(op);
        if (op.code == Loop && unroll(op)) return;
        if (op.code == Tid)
            return bind(op.result(), op.immediate < grid_rank_ ? b.tid(map_axis(op.immediate)) : b.i32(0));
        if (op.code == Extent) return bind(op.results, emit_extent(source.constant(op.operands[0])->bits));
        if (op.code == Check && !checked_) return;
        if (op.code == BoundsCheck && !checked_) {
            const Values in = map(op.operands);
            return bind(op.result(), b.index(in[0], in[1], op.text, op.flags | OpFlag::Unchecked));
        }
        copy(op);
    }

    /// The axis of the launch's grid that has the source's `axis`.
    uint32_t map_axis(uint32_t axis) const {
        const uint32_t last = grid_rank_ - 1, interchanged = interchanged_axis_.value_or(last);
        return axis == last ? interchanged : axis == interchanged ? last : axis;
    }

    Value emit_extent(uint32_t axis) {
        if (axis >= grid_rank_) return b.i32(1);
        return b.emit({.code = Extent, .operands = {b.i32(map_axis(axis))}}, Scalar::I32)[0];
    }

    void branch(const Op& op) {
        const Value condition = map(op.operands[0]);
        if (b.function().constant(condition)) return copy(op);
        Op fresh = remap_operands(op);
        for (const bool holds : {true, false}) {
            bind(op.operands[0], b.boolean(holds));
            fresh.regions.push_back(b.region({}, [&](ValueList) { return inline_region(op.regions[holds ? 0 : 1]); }));
        }
        bind(op.operands[0], condition);
        const bool flattens = llvm::all_of(fresh.regions, [](const Region& arm) {
            return arm.ops.size() <= max_flat_arm_ops && llvm::all_of(arm.ops, is_cheap);
        });
        for (Region& arm : fresh.regions) {
            if (flattens) b.adopt(std::exchange(arm.ops, {}));
        }
        bind(op.results, b.emit(std::move(fresh), {}));
    }

    bool unroll(const Op& op) {
        const Region& body = op.regions[0];
        Values state = map(op.operands);
        const std::optional<Constant> count = b.function().constant(state[0]);
        const std::optional<Constant> goes_on = source.constant(body.yields[0]);
        if (!count || !goes_on || (goes_on->bits && !is_counted(source, op))) return false;
        const uint64_t iterations = goes_on->bits ? count->bits : std::min<uint64_t>(count->bits, 1);
        if (iterations > 1) {
            const bool is_nest = any_op(body, [](const Op& inner) { return inner.code == Loop || inner.code == Call; });
            if (is_nest || iterations * (count_ops(body) + 1) > max_unrolled_ops) return false;
        }
        for (uint64_t n = 0; n < iterations; ++n) {
            state[0] = b.i32(n);
            state = inline_region(body, state);
        }
        bind(op.results, ValueList(state).drop_front());
        return true;
    }

    bool checked_;
    uint32_t grid_rank_;
    std::optional<uint8_t> interchanged_axis_;
};

}  // namespace

Function simplify(const Function& fn, bool checked) { return rewrite_with<Simplifier>(fn, checked, max_rank); }

Function specialize(const Function& entry, const Specialization& specialization, bool checked) {
    return rebuild(entry, [&](Builder& b, ValueList params) {
        Values arguments(params);
        for (const ArrayArgument& array : get_array_arguments(entry)) {
            for (size_t part = array.first_scalar; part < array.first_scalar + array.type.scalars().size(); ++part) {
                if (!(specialization.fact(part) & Specialization::default_layout)) continue;
                const bool is_stride = b.type(params[part]) == Scalar::I32;
                arguments[part] = is_stride ? b.i32(array.type.element().size()) : b.zero(Scalar::Ptr);
            }
        }
        return Simplifier(entry, b, checked, specialization.grid_rank, specialization.interchanged_axis)
            .inline_region(entry.body, arguments);
    });
}

}  // namespace weft::ir
