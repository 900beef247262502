#include "ir/autodiff/partials.h"
#include "ir/autodiff/reverse/adjoints.h"
#include "ir/core/matrix_product.h"

namespace weft::ir::autodiff {
namespace {

/// Adds the result's adjoint, times each partial derivative, to the operands' adjoints.
class AdjointAccumulator final : public PartialVisitor {
public:
    AdjointAccumulator(Adjoints& adjoints, Adjoint seed) : adjoints_(adjoints), b(adjoints.b), seed_(seed) {}

    Value get_primal(Value primal) override { return adjoints_.primal(primal); }

    void add_unit(Value operand, bool is_negated) override {
        adjoints_.add(operand, {is_negated ? b.neg(seed_.value) : seed_.value, seed_.is_masked});
    }

    void add_choice(Value condition, Value if_true, Value if_false) override {
        const Value zero = b.zero(b.type(seed_.value));
        adjoints_.add(if_true, {b.select(condition, seed_.value, zero)});
        adjoints_.add(if_false, {b.select(condition, zero, seed_.value)});
    }

    /// A zero seed contributes zero even if an unbounded partial derivative is infinite.
    void add_scaled(Value operand, Partial partial, bool is_unbounded) override {
        Adjoint& sum = adjoints_[operand];
        const bool stays_masked = sum.is_masked && seed_.is_masked;
        adjoints_.add_product(operand, {seed_.value, seed_.is_masked || is_unbounded}, partial);
        if (sum) sum.is_masked = stays_masked;
    }

private:
    Adjoints& adjoints_;
    Builder& b;
    const Adjoint seed_;
};

void reverse_matrix_product(Adjoints& adjoints, const Op& op) {
    const MatrixProductOp product{op};
    MatrixValue seeds{product.get_row_count()};
    bool is_any_masked = false, are_all_masked = true;
    for (const Value result : op.results) {
        seeds.scalars.push_back(adjoints.value(result));
        is_any_masked |= adjoints[result].is_masked;
        are_all_masked &= adjoints[result].is_masked;
    }
    const OpFlag flags = op.flags | (is_any_masked ? OpFlag::SkipsZeros : OpFlag::None);
    const auto get_primal = [&](size_t row_count, ValueList olds) {
        return MatrixValue{row_count, Values(llvm::map_range(olds, adjoints.primal))};
    };
    const auto add = [&](ValueList olds, const MatrixValue& amounts) {
        for (const auto [old, amount] : llvm::zip_equal(olds, amounts.scalars))
            adjoints.add(old, {amount, are_all_masked});
    };
    // The seeds are the left factor of both products, since only that one can skip zeros.
    if (adjoints.analysis.activity.any_active(product.get_left())) {
        const MatrixValue right = get_primal(product.get_depth(), product.get_right());
        add(product.get_left(), emit_matrix_product(adjoints.b, seeds, right.transpose(), flags));
    }
    if (adjoints.analysis.activity.any_active(product.get_right())) {
        const MatrixValue left = get_primal(product.get_row_count(), product.get_left());
        add(product.get_right(), emit_matrix_product(adjoints.b, seeds.transpose(), left, flags).transpose());
    }
}

}  // namespace

void reverse_arithmetic(Adjoints& adjoints, const Op& op) {
    if (op.code == Opcode::MatrixProduct) return reverse_matrix_product(adjoints, op);
    AdjointAccumulator accumulator(adjoints, adjoints[op.result()]);
    visit_partials(adjoints.b, adjoints.analysis.fn, op, accumulator);
}

}  // namespace weft::ir::autodiff
