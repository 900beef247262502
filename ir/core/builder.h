#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// A mutable scalar of the pre-SSA form.
struct Variable {
    uint32_t index = 0;
};

/// Appends ops to a function, with constant folding, algebraic simplification and common subexpression elimination, so
/// a method may return an existing value. Operands of the wrong type throw `InternalError`.
class Builder {
public:
    using Body = llvm::function_ref<void()>;
    using Arm = llvm::function_ref<Values()>;

    /// Starts at the end of the function's body.
    explicit Builder(Function& fn);
    ~Builder();
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;

    Function& function() const { return fn_; }
    Scalar type(Value value) const { return fn_.type(value); }

    /// The source location of every op that is created from now on.
    Location location;

    /// Adds a parameter to the function's body.
    Value parameter(Scalar type, std::string_view name = {});

    Value constant(Constant constant) { return fn_.intern(constant); }
    Value boolean(bool value) { return integer(Scalar::Bool, value); }
    Value i32(int32_t value) { return integer(Scalar::I32, value); }
    /// `value` converted to a constant of `type`, which may be any scalar type.
    Value integer(Scalar type, int64_t value) { return constant(Constant::of_int(type, value)); }
    Value number(Scalar type, double value) { return constant(Constant::of_float(type, value)); }
    Value zero(Scalar type) { return constant({type, 0}); }

    /// Any arithmetic op but `Convert` and `Bitcast`. Halves are computed in f32 and rounded back.
    Value apply(Opcode code, ValueList operands);
    Value add(Value a, Value b) { return apply(Opcode::Add, {a, b}); }
    Value sub(Value a, Value b) { return apply(Opcode::Sub, {a, b}); }
    Value mul(Value a, Value b) { return apply(Opcode::Mul, {a, b}); }
    Value div(Value a, Value b) { return apply(Opcode::Div, {a, b}); }
    Value rem(Value a, Value b) { return apply(Opcode::Rem, {a, b}); }
    Value min(Value a, Value b) { return apply(Opcode::Min, {a, b}); }
    Value max(Value a, Value b) { return apply(Opcode::Max, {a, b}); }
    Value and_(Value a, Value b) { return apply(Opcode::And, {a, b}); }
    Value or_(Value a, Value b) { return apply(Opcode::Or, {a, b}); }
    Value xor_(Value a, Value b) { return apply(Opcode::Xor, {a, b}); }
    Value shl(Value a, Value b) { return apply(Opcode::Shl, {a, b}); }
    Value shr(Value a, Value b) { return apply(Opcode::Shr, {a, b}); }
    Value eq(Value a, Value b) { return apply(Opcode::Eq, {a, b}); }
    Value ne(Value a, Value b) { return apply(Opcode::Ne, {a, b}); }
    Value lt(Value a, Value b) { return apply(Opcode::Lt, {a, b}); }
    Value le(Value a, Value b) { return apply(Opcode::Le, {a, b}); }
    Value gt(Value a, Value b) { return lt(b, a); }
    Value ge(Value a, Value b) { return le(b, a); }
    Value neg(Value a) { return apply(Opcode::Neg, {a}); }
    Value abs(Value a) { return apply(Opcode::Abs, {a}); }
    Value not_(Value a) { return apply(Opcode::Not, {a}); }
    Value sqrt(Value a) { return apply(Opcode::Sqrt, {a}); }
    Value select(Value condition, Value a, Value b) { return apply(Opcode::Select, {condition, a, b}); }
    Value convert(Value value, Scalar to);
    Value bitcast(Value value, Scalar to);

    Value tid(int axis);
    Value element(Value base, Value index, Value stride);
    /// `what` completes "index 7 is out of range for ...", as in `'x'` or `axis 1 of 'grid'`.
    Value index(Value index, Value extent, std::string what, OpFlag flags = OpFlag::Wraps);
    void check(Value condition, std::string message);

    Value local(uint32_t bytes, OpFlag flags = OpFlag::None);
    Values load(Value address, std::span<const ScalarField> scalars);
    void store(Value address, std::span<const ScalarField> scalars, ValueList values);
    /// `operands` has a value for each scalar. For a compare-and-swap, the expected values come first.
    Values atomic(AtomicOp op, Value address, std::span<const ScalarField> scalars, ValueList operands);
    void print(std::string format, ValueList values);
    Values call(FunctionRef callee, ValueList arguments);

    /// Both arms are always built. They yield values of the same types, and may not contain exits if they yield any.
    Values if_else(Value condition, Arm then_arm, Arm else_arm);
    void if_then(Value condition, Body then_arm, Body else_arm = nullptr);
    /// An `Opcode::Loop` in SSA form. `body` receives the iteration and the carried values, and yields (continues,
    /// next...).
    Values loop(Value count, ValueList initial, llvm::function_ref<Values(Value, ValueList)> body);

    // The pre-SSA form.
    Variable variable(Scalar type, std::string name = {});
    Value get(Variable variable);
    void set(Variable variable, Value value);
    /// Python's `for index in range(start, stop, step)` over i32. A zero step returns no iterations.
    void for_range(Value start, Value stop, Value step, llvm::function_ref<void(Value)> body, bool reversed = false);
    void while_loop(llvm::function_ref<Value()> condition, Body body);
    void break_loop();
    void continue_loop();
    /// A function that reaches its end returns `body.yields`, which must be set even if the end is unreachable.
    void return_values(ValueList values);

    /// The number of iterations of a range, to be read as unsigned.
    Value range_length(Value start, Value stop, Value step);

    // For passes.
    /// Builds a region for an op that the caller then emits. An exception leaves the builder where it was.
    Region region(llvm::ArrayRef<Scalar> params, llvm::function_ref<Values(ValueList)> body);
    /// Appends ops taken out of a region that was built at this point.
    void adopt(llvm::ArrayRef<Op*> ops) { current_->ops.insert(current_->ops.end(), ops.begin(), ops.end()); }
    /// The ops so far of the region that is being built.
    llvm::ArrayRef<Op*> get_current_ops() const { return current_->ops; }
    /// Appends and simplifies any op. An op without a location gets the builder's.
    Values emit(Op op, llvm::ArrayRef<Scalar> result_types);

private:
    struct Scopes;

    Values append(Op op, llvm::ArrayRef<Scalar> result_types);
    Value append_shared(Op op, std::optional<Scalar> type);
    Values emit_if(Op op);

    Function& fn_;
    Region* current_;
    std::unique_ptr<Scopes> scopes_;
};

}  // namespace weft::ir
