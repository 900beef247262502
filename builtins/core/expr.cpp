#include "builtins/core/expr.h"

namespace weft::builtins {

using ir::Opcode;

ScalarExpr ScalarExpr::like(ScalarExpr other) const {
    return other.is_untyped_literal() ? ScalarExpr(*context_, builder().number(type(), other.literal_)) : other;
}

ScalarExpr ScalarExpr::to(ir::Scalar type) const { return {*context_, builder().convert(value_, type)}; }

ScalarExpr apply(Opcode code, llvm::ArrayRef<ScalarExpr> operands) {
    // The last one, because the first operand of a select is its condition.
    const ScalarExpr typed =
        *llvm::find_if_not(llvm::reverse(operands), [](ScalarExpr n) { return n.is_untyped_literal(); });
    ir::Values values;
    for (const ScalarExpr operand : operands) values.push_back(typed.like(operand).value());
    return {typed.context(), typed.builder().apply(code, values)};
}

ScalarExpr operator+(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Add, {a, b}); }
ScalarExpr operator-(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Sub, {a, b}); }
ScalarExpr operator*(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Mul, {a, b}); }
ScalarExpr operator/(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Div, {a, b}); }
ScalarExpr operator%(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Rem, {a, b}); }
ScalarExpr operator&(ScalarExpr a, ScalarExpr b) { return apply(Opcode::And, {a, b}); }
ScalarExpr operator|(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Or, {a, b}); }
ScalarExpr operator^(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Xor, {a, b}); }
ScalarExpr operator>>(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Shr, {a, b}); }
ScalarExpr operator<(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Lt, {a, b}); }
ScalarExpr operator<=(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Le, {a, b}); }
ScalarExpr operator>(ScalarExpr a, ScalarExpr b) { return b < a; }
ScalarExpr operator>=(ScalarExpr a, ScalarExpr b) { return b <= a; }
ScalarExpr equal(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Eq, {a, b}); }
ScalarExpr unequal(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Ne, {a, b}); }
ScalarExpr operator-(ScalarExpr a) { return apply(Opcode::Neg, a); }
ScalarExpr operator!(ScalarExpr a) { return apply(Opcode::Not, a); }
ScalarExpr select(ScalarExpr condition, ScalarExpr a, ScalarExpr b) { return apply(Opcode::Select, {condition, a, b}); }
ScalarExpr min(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Min, {a, b}); }
ScalarExpr max(ScalarExpr a, ScalarExpr b) { return apply(Opcode::Max, {a, b}); }
// In this order, `x` keeps the gradient when it equals a bound.
ScalarExpr clamp(ScalarExpr x, ScalarExpr low, ScalarExpr high) { return min(high, max(low, x)); }
ScalarExpr abs(ScalarExpr a) { return apply(Opcode::Abs, a); }
ScalarExpr copysign(ScalarExpr magnitude, ScalarExpr sign) { return apply(Opcode::CopySign, {magnitude, sign}); }
ScalarExpr floor(ScalarExpr a) { return apply(Opcode::Floor, a); }
ScalarExpr sqrt(ScalarExpr a) { return apply(Opcode::Sqrt, a); }
ScalarExpr sin(ScalarExpr a) { return apply(Opcode::Sin, a); }
ScalarExpr cos(ScalarExpr a) { return apply(Opcode::Cos, a); }
ScalarExpr atan2(ScalarExpr y, ScalarExpr x) { return apply(Opcode::Atan2, {y, x}); }
ScalarExpr exp(ScalarExpr a) { return apply(Opcode::Exp, a); }
ScalarExpr log(ScalarExpr a) { return apply(Opcode::Log, a); }

// Adding minus zero changes nothing, but a product that is already fused is not fused again.
ScalarExpr unfused_product(ScalarExpr a, ScalarExpr b) {
    return ir::is_float(a.type()) ? apply(Opcode::Fma, {a, b, -0.0}) : a * b;
}

ScalarExpr difference_of_products(ScalarExpr a, ScalarExpr b, ScalarExpr c, ScalarExpr d) {
    return unfused_product(a, b) - unfused_product(c, d);
}

// The backward pass sends nothing through the arm that a select discards, however steep it is.
ScalarExpr safe_sqrt(ScalarExpr square) {
    return square.context().backward ? select(equal(square, 0), 0, sqrt(square)) : sqrt(square);
}

ScalarExpr clamped_inverse_trig(Opcode code, ScalarExpr x) {
    if (!x.context().backward) return apply(code, clamp(x, -1, 1));
    return select(abs(x) < 1, apply(code, x), select(x > 0, apply(code, x.like(1)), apply(code, x.like(-1))));
}

void require(ScalarExpr condition, std::string message) {
    condition.builder().check(condition.value(), std::move(message));
}

static ScalarExpr divisor(ScalarExpr b) {
    if (ir::is_integer(b.type())) require(unequal(b, 0), "integer division by zero");
    return b;
}

ScalarExpr quotient(ScalarExpr a, ScalarExpr b) { return a / divisor(b); }
ScalarExpr remainder(ScalarExpr a, ScalarExpr b) { return a % divisor(b); }

Vec::Vec(const Context& context, ir::ValueList values) {
    reserve(values.size());
    for (const ir::Value value : values) emplace_back(context, value);
}

Vec Vec::slice(size_t first, size_t count) const { return Vec(begin() + first, begin() + first + count); }

Vec Vec::to(ir::Scalar type) const {
    return map(*this, [&](ScalarExpr x) { return x.to(type); });
}

ir::Values Vec::values() const {
    ir::Values result;
    for (const ScalarExpr x : *this) result.push_back(x.value());
    return result;
}

Vec join(std::initializer_list<Vec> pieces) {
    Vec result;
    for (const Vec& piece : pieces) result.insert(result.end(), piece.begin(), piece.end());
    return result;
}

Vec map(const Vec& a, llvm::function_ref<ScalarExpr(ScalarExpr)> function) {
    Vec result = a;
    for (ScalarExpr& x : result) x = function(x);
    return result;
}

Vec zip(const Vec& a, const Vec& b, llvm::function_ref<ScalarExpr(ScalarExpr, ScalarExpr)> function) {
    Vec result = a.size() == 1 ? b : a;
    for (size_t n = 0; n < result.size(); ++n) result[n] = function(a[n % a.size()], b[n % b.size()]);
    return result;
}

ScalarExpr fold(const Vec& a, llvm::function_ref<ScalarExpr(ScalarExpr, ScalarExpr)> function) {
    ScalarExpr result = a.front();
    for (const ScalarExpr x : llvm::drop_begin(a)) result = function(result, x);
    return result;
}

Vec operator+(const Vec& a, const Vec& b) {
    return zip(a, b, [](ScalarExpr x, ScalarExpr y) { return x + y; });
}

Vec operator-(const Vec& a, const Vec& b) {
    return zip(a, b, [](ScalarExpr x, ScalarExpr y) { return x - y; });
}

Vec operator*(const Vec& a, ScalarExpr scale) {
    return map(a, [&](ScalarExpr x) { return x * scale; });
}

Vec operator/(const Vec& a, ScalarExpr divisor) {
    return map(a, [&](ScalarExpr x) { return x / divisor; });
}

Vec operator-(const Vec& a) {
    return map(a, [](ScalarExpr x) { return -x; });
}

Vec select(ScalarExpr condition, const Vec& a, const Vec& b) {
    return zip(a, b, [&](ScalarExpr x, ScalarExpr y) { return select(condition, x, y); });
}

ScalarExpr sum(const Vec& a) {
    return fold(a, [](ScalarExpr x, ScalarExpr y) { return x + y; });
}

ScalarExpr all(const Vec& conditions) {
    return fold(conditions, [](ScalarExpr x, ScalarExpr y) { return x & y; });
}

ScalarExpr dot(const Vec& a, const Vec& b) {
    return sum(zip(a, b, [](ScalarExpr x, ScalarExpr y) { return x * y; }));
}

Vec cross(const Vec& a, const Vec& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

ScalarExpr length(const Vec& a) { return safe_sqrt(dot(a, a)); }

Vec normalize(const Vec& a, double last) {
    const ScalarExpr square = dot(a, a);
    Vec fallback(a.size());
    fallback.back() = last;
    return select(square > 0, a / sqrt(square), fallback);
}

Mat::Mat(size_t rows, size_t columns, llvm::function_ref<ScalarExpr(size_t, size_t)> item)
    : rows(rows), columns(columns) {
    reserve(rows * columns);
    for (size_t n = 0; n < rows * columns; ++n) push_back(item(n / columns, n % columns));
}

Vec Mat::column(size_t index) const {
    return Mat(rows, 1, [&](size_t r, size_t) { return (*this)(r, index); });
}

Mat Mat::corner(size_t size) const {
    return {size, size, [&](size_t r, size_t c) { return (*this)(r, c); }};
}

Mat transpose(const Mat& a) {
    return {a.columns, a.rows, [&](size_t r, size_t c) { return a(c, r); }};
}

Mat product(const Mat& a, const Mat& b) {
    return {a.rows, b.columns, [&](size_t r, size_t c) { return dot(a.row(r), b.column(c)); }};
}

Vec product(const Mat& a, const Vec& column) { return product(a, Mat(column.size(), 1, column)); }

Vec diagonal(const Mat& a) {
    return Mat(a.rows, 1, [&](size_t r, size_t) { return a(r, r); });
}

Mat diagonal_matrix(const Vec& items) {
    return {items.size(), items.size(), [&](size_t r, size_t c) { return r == c ? items[r] : items[r].like(0); }};
}

Vec repeat(ScalarExpr count, const Vec& initial, llvm::function_ref<Vec(ScalarExpr, const Vec&)> step) {
    const Context& context = count.context();
    if (count.constant() && count.constant()->as_int() == 1) return step(count.like(0), initial);
    return Vec(context, context.b.loop(count.value(), initial.values(), [&](ir::Value iteration, ir::ValueList state) {
        return join({ScalarExpr(context, context.b.boolean(true)), step({context, iteration}, Vec(context, state))})
            .values();
    }));
}

Vec repeat_while(const Vec& initial, llvm::function_ref<Vec(const Vec&)> step) {
    const Context& context = initial.front().context();
    return Vec(context, context.b.loop(context.b.boolean(true), initial.values(), [&](ir::Value, ir::ValueList state) {
        return step(Vec(context, state)).values();
    }));
}

Vec branch(ScalarExpr condition, llvm::function_ref<Vec()> then_arm, llvm::function_ref<Vec()> else_arm) {
    return Vec(condition.context(),
               condition.builder().if_else(
                   condition.value(), [&] { return then_arm().values(); }, [&] { return else_arm().values(); }));
}

}  // namespace weft::builtins
