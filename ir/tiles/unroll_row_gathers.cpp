#include "ir/core/op_views.h"
#include "ir/core/rewriter.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/thread_layout.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

constexpr int unroll_factor = 4;
constexpr size_t max_unrolled_body_ops = 24;

class RowGatherUnroller : public Rewriter {
public:
    RowGatherUnroller(const Function& from, Builder& into) : Rewriter(from, into), lanes_(analyze_vector_lanes(from)) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != Loop || !should_unroll(LoopOp{op})) return copy(op);
        const LoopOp loop{op};
        // Runs `count` groups of `group_size` iterations from iteration `first`.
        const auto run_groups = [&](Value first, Value count, int group_size, ValueList initial) {
            return b.loop(count, initial, [&](Value group, ValueList carried) {
                const Value start = b.add(first, b.mul(group, b.i32(group_size)));
                Values state{start};
                llvm::append_range(state, carried);
                for (int n = 0; n < group_size; ++n) {
                    state[0] = b.add(start, b.i32(n));
                    state = inline_region(loop.get_body(), state);
                }
                return state;
            });
        };
        const Value count = map(loop.get_count()), factor = b.i32(unroll_factor);
        const Value group_count = emit_quotient(b, count, factor);
        const Values state = run_groups(b.i32(0), group_count, unroll_factor, map(loop.get_initial_values()));
        bind(op.results, run_groups(b.mul(group_count, factor), emit_remainder(b, count, factor), 1, state));
    }

    bool should_unroll(LoopOp loop) const {
        const std::vector<Op*>& ops = loop.get_body().ops;
        // `merge_gathers` moves a load only across expressions and other loads.
        const auto only_reads = [](const Op* op) { return is_expression(op->code) || op->code == Load; };
        return is_counted(source, loop.op) && lanes_.is_uniform(loop.get_count()) &&
               source.constant(loop.get_continue_condition()) == Constant{Scalar::Bool, 1} &&
               ops.size() <= max_unrolled_body_ops && llvm::all_of(ops, only_reads) &&
               llvm::any_of(ops, [&](const Op* op) { return is_row_gather(*op, loop); });
    }

    /// Whether `op` loads the word of each lane's own row that the iteration of `loop` indexes.
    bool is_row_gather(const Op& op, LoopOp loop) const {
        const Op* step = op.code == Load ? source.defined_by(op.operands[0], ElementPtr) : nullptr;
        if (!step || op.results.size() != 1 || size_of(source.type(op.result())) != 4 ||
            source.constant(step->operands[2]) != Constant{Scalar::I32, 4})
            return false;
        const Op* check = source.defined_by(step->operands[1], BoundsCheck);
        const Value index = check && !check->has(OpFlag::Wraps) ? check->operands[0] : step->operands[1];
        const Value row = step->operands[0];
        const LaneShape shape = lanes_.get_shape(row);
        return index == loop.get_iteration() &&
               (shape.kind == LaneShape::Varying || shape.stride >= 4 * unroll_factor) &&
               !llvm::is_contained(loop.get_body().ops, source.definition(row));
    }

    const UniformityAnalysis lanes_;
};

}  // namespace

Function unroll_row_gathers(const Function& fn) { return rewrite_with<RowGatherUnroller>(fn); }

}  // namespace weft::ir::tiles
