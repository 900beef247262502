#pragma once

#include "builtins/core/registry.h"

// Arithmetic that reads as mathematics and builds IR.
namespace weft::builtins {

/// A scalar being computed, or an untyped C++ literal, which takes the type of what it is combined with.
class ScalarExpr {
public:
    ScalarExpr(double literal = 0) : literal_(literal) {}
    ScalarExpr(const Context& context, ir::Value value) : context_(&context), value_(value) {}

    bool is_untyped_literal() const { return context_ == nullptr; }
    const Context& context() const { return *context_; }
    ir::Builder& builder() const { return context_->b; }
    ir::Value value() const { return value_; }
    ir::Scalar type() const { return builder().type(value_); }
    std::optional<ir::Constant> constant() const { return builder().function().constant(value_); }

    /// `other`, which takes this one's type if it is an untyped literal.
    ScalarExpr like(ScalarExpr other) const;
    ScalarExpr to(ir::Scalar type) const;

private:
    const Context* context_ = nullptr;
    ir::Value value_;
    double literal_ = 0;
};

/// Any arithmetic op. At least one operand has a type.
ScalarExpr apply(ir::Opcode code, llvm::ArrayRef<ScalarExpr> operands);

ScalarExpr operator+(ScalarExpr a, ScalarExpr b);
ScalarExpr operator-(ScalarExpr a, ScalarExpr b);
ScalarExpr operator*(ScalarExpr a, ScalarExpr b);
ScalarExpr operator/(ScalarExpr a, ScalarExpr b);
ScalarExpr operator%(ScalarExpr a, ScalarExpr b);
ScalarExpr operator&(ScalarExpr a, ScalarExpr b);
ScalarExpr operator|(ScalarExpr a, ScalarExpr b);
ScalarExpr operator^(ScalarExpr a, ScalarExpr b);
ScalarExpr operator>>(ScalarExpr a, ScalarExpr b);
ScalarExpr operator<(ScalarExpr a, ScalarExpr b);
ScalarExpr operator<=(ScalarExpr a, ScalarExpr b);
ScalarExpr operator>(ScalarExpr a, ScalarExpr b);
ScalarExpr operator>=(ScalarExpr a, ScalarExpr b);
ScalarExpr equal(ScalarExpr a, ScalarExpr b);
ScalarExpr unequal(ScalarExpr a, ScalarExpr b);
ScalarExpr operator-(ScalarExpr a);
ScalarExpr operator!(ScalarExpr a);
ScalarExpr select(ScalarExpr condition, ScalarExpr a, ScalarExpr b);
ScalarExpr min(ScalarExpr a, ScalarExpr b);
ScalarExpr max(ScalarExpr a, ScalarExpr b);
ScalarExpr clamp(ScalarExpr x, ScalarExpr low, ScalarExpr high);
ScalarExpr abs(ScalarExpr a);
ScalarExpr copysign(ScalarExpr magnitude, ScalarExpr sign);
ScalarExpr floor(ScalarExpr a);
ScalarExpr sqrt(ScalarExpr a);
ScalarExpr sin(ScalarExpr a);
ScalarExpr cos(ScalarExpr a);
ScalarExpr atan2(ScalarExpr y, ScalarExpr x);
ScalarExpr exp(ScalarExpr a);
ScalarExpr log(ScalarExpr a);

/// `a * b`, rounded even if a sum uses it.
ScalarExpr unfused_product(ScalarExpr a, ScalarExpr b);
/// `a * b - c * d`, exactly zero when the products are equal. Fusing one of them with the subtraction would leave its
/// rounding error, so that parallel vectors had a normal and singular matrices an inverse.
ScalarExpr difference_of_products(ScalarExpr a, ScalarExpr b, ScalarExpr c, ScalarExpr d);

/// A square root whose gradient at zero is zero.
ScalarExpr safe_sqrt(ScalarExpr square);
/// `Asin` or `Acos` of `x` clamped to [-1, 1], with a zero gradient at the ends and beyond.
ScalarExpr clamped_inverse_trig(ir::Opcode code, ScalarExpr x);
/// Faults with `message` unless the condition holds.
void require(ScalarExpr condition, std::string message);
/// `a / b` and `a % b` as the language has them: an integer `b` of zero faults.
ScalarExpr quotient(ScalarExpr a, ScalarExpr b);
ScalarExpr remainder(ScalarExpr a, ScalarExpr b);

/// The components of any numeric value, or any other list of scalars.
struct Vec : std::vector<ScalarExpr> {
    using std::vector<ScalarExpr>::vector;
    Vec(ScalarExpr only) : std::vector<ScalarExpr>{only} {}
    Vec(const Context& context, ir::ValueList values);

    Vec slice(size_t first, size_t count) const;
    Vec to(ir::Scalar type) const;
    ir::Values values() const;
};

Vec join(std::initializer_list<Vec> pieces);
Vec map(const Vec& a, llvm::function_ref<ScalarExpr(ScalarExpr)> function);
/// Component by component. An operand with a single component goes with each of the other's.
Vec zip(const Vec& a, const Vec& b, llvm::function_ref<ScalarExpr(ScalarExpr, ScalarExpr)> function);
ScalarExpr fold(const Vec& a, llvm::function_ref<ScalarExpr(ScalarExpr, ScalarExpr)> function);

Vec operator+(const Vec& a, const Vec& b);
Vec operator-(const Vec& a, const Vec& b);
Vec operator*(const Vec& a, ScalarExpr scale);
Vec operator/(const Vec& a, ScalarExpr divisor);
Vec operator-(const Vec& a);
Vec select(ScalarExpr condition, const Vec& a, const Vec& b);
ScalarExpr sum(const Vec& a);
ScalarExpr all(const Vec& conditions);
ScalarExpr dot(const Vec& a, const Vec& b);
Vec cross(const Vec& a, const Vec& b);
ScalarExpr length(const Vec& a);
/// A vector of length zero gives zeros, except that the last component is `last`.
Vec normalize(const Vec& a, double last = 0);

/// Row-major.
struct Mat : Vec {
    size_t rows;
    size_t columns;

    Mat(size_t rows, size_t columns, Vec items) : Vec(std::move(items)), rows(rows), columns(columns) {}
    Mat(size_t rows, size_t columns, llvm::function_ref<ScalarExpr(size_t, size_t)> item);

    ScalarExpr operator()(size_t row, size_t column) const { return (*this)[row * columns + column]; }
    Vec row(size_t index) const { return slice(index * columns, columns); }
    Vec column(size_t index) const;
    /// The square block at the top left.
    Mat corner(size_t size) const;
};

Mat transpose(const Mat& a);
Mat product(const Mat& a, const Mat& b);
Vec product(const Mat& a, const Vec& column);
Vec diagonal(const Mat& a);
Mat diagonal_matrix(const Vec& items);

/// A loop in the IR over `count` steps. `step` gets the iteration and the state, and returns the next state.
Vec repeat(ScalarExpr count, const Vec& initial, llvm::function_ref<Vec(ScalarExpr, const Vec&)> step);
/// A loop that runs at least once. `step` gives whether to go on, then the next state.
Vec repeat_while(const Vec& initial, llvm::function_ref<Vec(const Vec&)> step);
/// An `If` in the IR, for arms that cost too much to compute both.
Vec branch(ScalarExpr condition, llvm::function_ref<Vec()> then_arm, llvm::function_ref<Vec()> else_arm);

}  // namespace weft::builtins
