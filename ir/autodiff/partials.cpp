#include "ir/autodiff/partials.h"

#include <numbers>

#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

class PartialEmitter {
public:
    PartialEmitter(Builder& into, const Function& fn, const Op& op, PartialVisitor& visitor)
        : b(into), op_(op), visitor_(visitor), type_(get_derivative_type(fn.type(op.result()))) {}

    void run() {
        const ValueList in = op_.operands;
        switch (op_.code) {
            case Add: return add_unit(0), add_unit(1);
            case Sub: return add_unit(0), visitor_.add_unit(in[1], true);
            case Neg: return visitor_.add_unit(in[0], true);
            case Convert: return add_unit(0);
            case Select: return visitor_.add_choice(x(0), in[1], in[2]);
            case Min:
            case Max: return visitor_.add_choice(b.eq(result(), x(1)), in[1], in[0]);
            case Fma: add_unit(2); [[fallthrough]];
            case Mul: return add_bounded(0, [&] { return x(1); }), add_bounded(1, [&] { return x(0); });
            case Rem:
                add_unit(0);
                return add_unbounded(1, [&] { return b.apply(Rint, b.div(b.sub(result(), x(0)), x(1))); });
            case CopySign: return add_bounded(0, [&] { return b.mul(get_sign(x(0)), get_sign(x(1))); });
            case Div:
                add_unbounded(0, [&] { return invert(x(1)); });
                return add_unbounded(1, [&] { return b.neg(b.mul(result(), invert(x(1)))); });
            case Atan2:
                add_unbounded(0, [&] { return get_atan2_partial(x(1)); });
                return add_unbounded(1, [&] { return b.neg(get_atan2_partial(x(0))); });
            case Pow:
                add_unbounded(0, [&] { return get_base_partial(); });
                return add_unbounded(1, [&] { return zero_where_zero(x(0), b.mul(result(), b.apply(Log, x(0)))); });
            case Abs: return add_bounded(0, [&] { return b.select(b.lt(x(0), number(0)), number(-1), number(1)); });
            case Sin: return add_bounded(0, [&] { return b.apply(Cos, x(0)); });
            case Cos: return add_bounded(0, [&] { return b.neg(b.apply(Sin, x(0))); });
            case Atan: return add_bounded(0, [&] { return invert(b.add(square(x(0)), number(1))); });
            case Tanh: return add_bounded(0, [&] { return one_minus_square(result()); });

            case Erf:
            case Erfc: return add_bounded(0, [&] { return get_erf_derivative(op_.code == Erf ? 2 : -2); });
            default: return add_unbounded(0, [&] { return get_unbounded_partial(); });
        }
    }

private:
    Value get_unbounded_partial() {
        switch (op_.code) {
            // The derivative at 0 is defined as 0, so that the gradient of a distance is finite at the origin.
            case Sqrt: return zero_where_zero(result(), b.mul(invert(result()), number(0.5)));
            case Cbrt: return b.div(number(1.0 / 3), square(result()));
            case Tan: return b.add(square(result()), number(1));
            case Asin: return invert(b.sqrt(one_minus_square(x(0))));
            case Acos: return b.neg(invert(b.sqrt(one_minus_square(x(0)))));
            case Sinh: return b.apply(Cosh, x(0));
            case Cosh: return b.apply(Sinh, x(0));
            case Exp: return result();
            case Log: return invert(x(0));
            case Log2: return b.div(number(std::numbers::log2e), x(0));
            case Log10: return b.div(number(std::numbers::log10e), x(0));
            default: throw InternalError("'" + std::string(name_of(op_.code)) + "' has no derivative");
        }
    }

    Value x(size_t operand) { return visitor_.get_primal(op_.operands[operand]); }
    Value result() { return visitor_.get_primal(op_.result()); }
    Value number(double value) { return b.number(type_, value); }
    Value invert(Value value) { return b.div(number(1), value); }
    Value square(Value value) { return b.mul(value, value); }
    Value one_minus_square(Value value) { return b.mul(b.sub(number(1), value), b.add(number(1), value)); }
    Value get_sign(Value value) { return b.apply(CopySign, {number(1), value}); }
    Value zero_where_zero(Value tested, Value otherwise) {
        return b.select(b.eq(tested, number(0)), number(0), otherwise);
    }
    Value get_erf_derivative(double height) {
        return b.mul(b.apply(Exp, b.neg(square(x(0)))), number(height * std::numbers::inv_sqrtpi));
    }
    Value get_base_partial() {
        return zero_where_zero(x(1), b.mul(x(1), b.apply(Pow, {x(0), b.sub(x(1), number(1))})));
    }

    /// `coordinate` over the squared radius, scaled so that the squares neither overflow nor underflow. The angle has
    /// no derivative at the origin.
    Value get_atan2_partial(Value coordinate) {
        const Value magnitude = b.max(b.abs(x(0)), b.abs(x(1))), scale = invert(magnitude);
        const Value radius_squared = b.add(square(b.mul(x(0), scale)), square(b.mul(x(1), scale)));
        return zero_where_zero(magnitude, b.mul(b.mul(coordinate, scale), b.div(scale, radius_squared)));
    }

    void add_unit(size_t operand) { visitor_.add_unit(op_.operands[operand], false); }
    void add_bounded(size_t operand, PartialVisitor::Partial partial) {
        visitor_.add_scaled(op_.operands[operand], partial, false);
    }
    void add_unbounded(size_t operand, PartialVisitor::Partial partial) {
        visitor_.add_scaled(op_.operands[operand], partial, true);
    }

    Builder& b;
    const Op& op_;
    PartialVisitor& visitor_;
    const Scalar type_;
};

}  // namespace

void visit_partials(Builder& b, const Function& fn, const Op& op, PartialVisitor& visitor) {
    PartialEmitter(b, fn, op, visitor).run();
}

}  // namespace weft::ir::autodiff
