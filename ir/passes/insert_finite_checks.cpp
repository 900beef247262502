#include "ir/passes/insert_finite_checks.h"

#include <limits>

#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

class FiniteCheckInserter : public Rewriter {
public:
    FiniteCheckInserter(const Function& from, Builder& into) : Rewriter(from, into) {
        into.function().variables = from.variables;
    }

private:
    bool is_temporary(Value address) const {
        const Op* origin = source.definition(address);
        while (origin && origin->code == Opcode::ElementPtr) origin = source.definition(origin->operands[0]);
        return origin && (origin->code == Opcode::Alloca || origin->code == Opcode::Tile);
    }

    void rewrite(const Op& op) override {
        if ((op.code != Opcode::Store && op.code != Opcode::Atomic) || is_temporary(op.operands[0])) return copy(op);
        for (const Value value : map(ValueList(op.operands).drop_front())) {
            if (!is_float(b.type(value))) continue;
            const Value infinity = b.number(b.type(value), std::numeric_limits<double>::infinity());
            b.check(b.lt(b.abs(value), infinity), "verify_fp: an infinity or a NaN is written to an array");
        }
        copy(op);
    }
};

}  // namespace

FunctionRef insert_finite_checks(const FunctionRef& fn) {
    return transform_all(fn, [](const Function& each) { return rewrite_with<FiniteCheckInserter>(each); });
}

}  // namespace weft::ir
