#include "ir/passes/fuse_multiply_add.h"

#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;

class Fuser : public Rewriter {
public:
    Fuser(const Function& from, Builder& into) : Rewriter(from, into), uses_(count_uses(from)) {}

private:
    void rewrite(const Op& op) override {
        if (op.code == MatrixProduct && is_float(source.type(op.result()))) {
            Op fused = remap_operands(op);
            fused.flags |= OpFlag::Fused;
            return bind(op.results, b.emit(std::move(fused), source.types(op.results)));
        }
        if ((op.code != Add && op.code != Sub) || !is_float(source.type(op.result()))) return copy(op);
        // The later product first: in a running sum, the earlier operand is the total so far.
        for (const int side : {1, 0}) {
            const Op* product = source.defined_by(op.operands[side], Mul);
            if (!product || uses_[product->result().id] != 1) continue;
            Values operands = map({product->operands[0], product->operands[1], op.operands[1 - side]});
            if (op.code == Sub) operands[side == 1 ? 0 : 2] = b.neg(operands[side == 1 ? 0 : 2]);
            return bind(op.result(), b.apply(Fma, operands));
        }
        copy(op);
    }

    std::vector<uint32_t> uses_;
};

}  // namespace

Function fuse_multiply_add(const Function& fn) { return rewrite_with<Fuser>(fn); }

}  // namespace weft::ir
