#include "ir/autodiff/forward/transpose.h"

#include "ir/autodiff/forward/linear_sum.h"
#include "ir/autodiff/partials.h"
#include "ir/core/rewriter.h"

namespace weft::ir::autodiff {
namespace {

class Transposer final : Rewriter, PartialVisitor {
public:
    /// Evaluates `adjoint` with seeds of 1. The partial derivatives of a linear function do not depend on them, and
    /// its checks then cover every seed.
    Transposer(const Function& adjoint, Builder& into, ValueList primals)
        : Rewriter(adjoint, into),
          seeds_(ValueList(adjoint.body.params).drop_front(primals.size())),
          is_linear_(adjoint.value_count()) {
        Values arguments(primals);
        for (const Value seed : seeds_) {
            arguments.push_back(b.number(source.type(seed), 1));
            is_linear_[seed.id] = true;
        }
        inline_region(source.body, arguments);
        for (const Op* op : source.body.ops) {
            if (is_arithmetic(op->code) && is_float(source.type(op->result())))
                is_linear_[op->result().id] = llvm::any_of(op->operands, [&](Value x) { return is_linear_[x.id]; });
        }
    }

    Values run(ValueList tangents) {
        sums_.assign(source.value_count(), {});
        for (const auto [yield, tangent] : llvm::zip_equal(source.body.yields, tangents)) add(yield, tangent);
        for (const Op* op : llvm::reverse(source.body.ops)) {
            amount_ = is_arithmetic(op->code) ? sums_[op->result().id] : Value{};
            if (amount_) visit_partials(b, source, *op, *this);
        }
        return Values(llvm::map_range(seeds_, [&](Value seed) { return sums_[seed.id]; }));
    }

private:
    void add(Value operand, Value amount) {
        if (amount && is_linear_[operand.id]) accumulate(b, sums_[operand.id], b.convert(amount, source.type(operand)));
    }

    Value get_primal(Value primal) override { return map(primal); }
    void add_unit(Value operand, bool is_negated) override { add(operand, is_negated ? b.neg(amount_) : amount_); }

    void add_choice(Value condition, Value if_true, Value if_false) override {
        const Value zero = b.zero(b.type(amount_));
        add(if_true, b.select(condition, amount_, zero));
        add(if_false, b.select(condition, zero, amount_));
    }

    void add_scaled(Value operand, Partial partial, bool) override {
        if (is_linear_[operand.id]) add(operand, b.mul(amount_, partial()));
    }

    ValueList seeds_;
    std::vector<bool> is_linear_;
    std::vector<Value> sums_;
    /// The sum at the result of the op that is being visited.
    Value amount_;
};

}  // namespace

std::vector<Values> emit_transposed(Builder& b, const Function& adjoint, ValueList primals,
                                    llvm::ArrayRef<Values> directions) {
    Transposer transposer(adjoint, b, primals);
    std::vector<Values> results;
    for (const Values& tangents : directions) results.push_back(transposer.run(tangents));
    return results;
}

}  // namespace weft::ir::autodiff
