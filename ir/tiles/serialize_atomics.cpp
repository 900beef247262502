#include "ir/core/rewriter.h"
#include "ir/tiles/passes.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

bool is_hardware_atomic(const Op& op) { return op.code == Atomic && op.mode == AtomicMode::Hardware; }

class AtomicSerializer : public Rewriter {
public:
    AtomicSerializer(const Function& from, Builder& into, int block_dim)
        : Rewriter(from, into), uses_(count_uses(from)), block_dim_(block_dim) {}

private:
    void rewrite(const Op& op) override {
        if (is_inside_ || has_synchronization(op) ||
            !contains(op, [&](const Op& each) { return is_order_dependent(each); }))
            return copy(op);
        contains(op, [&](const Op& loop) {
            if (loop.code != Loop || is_counted(source, loop) || !any_op(loop.regions[0], is_hardware_atomic))
                return false;
            throw CompileError(
                {.location = loop.location,
                 .message =
                     "deterministic mode cannot order the lanes of a block in a loop that may wait for an atomic",
                 .category = DiagnosticCategory::Determinism});
        });
        Values zeros;
        for (const Value result : op.results) zeros.push_back(b.zero(source.type(result)));
        is_inside_ = true;
        const Values results = b.loop(b.i32(block_dim_), zeros, [&](Value turn, ValueList carried) {
            Values yields = b.if_else(
                b.eq(turn, emit_lane_id(b, block_dim_)), [&] { return copy(op), map(op.results); },
                [&] { return Values(carried); });
            emit_barrier(b);
            yields.insert(yields.begin(), b.boolean(true));
            return yields;
        });
        is_inside_ = false;
        bind(op.results, results);
    }

    static bool contains(const Op& op, llvm::function_ref<bool(const Op&)> predicate) {
        return predicate(op) || (op.callee && any_op(op.callee->body, predicate)) ||
               llvm::any_of(op.regions, [&](const Region& region) { return any_op(region, predicate); });
    }

    /// Whether several lanes must run `op` together. A `Tile` is only an address by now.
    static bool has_synchronization(const Op& op) {
        return contains(op, [](const Op& each) { return is_collective(each.code) && each.code != Tile; });
    }

    /// The updates of a tile between two barriers have one operator.
    bool is_order_dependent(const Op& op) const {
        if (op.code != Atomic || op.mode != AtomicMode::WorkerPrivate) return is_hardware_atomic(op);
        return !has_arithmetic(op.atomic) ||
               llvm::any_of(op.results, [&](Value old) { return uses_[old.id] > 0 || is_float(source.type(old)); });
    }

    std::vector<uint32_t> uses_;
    int block_dim_;
    bool is_inside_ = false;
};

}  // namespace

Function serialize_atomics(const Function& fn, int block_dim) { return rewrite_with<AtomicSerializer>(fn, block_dim); }

}  // namespace weft::ir::tiles
