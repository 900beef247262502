#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/core/typed_value.h"

// The operators, constructors, functions, types and constants of the `wp` module.
namespace weft::builtins {

/// A number in the source that has no kernel type yet: an I64, a U64 if it is too large for that, or an F64.
/// It is an int32 or a float32 wherever that fits, and otherwise takes the type that is asked of it.
struct Literal {
    ir::Constant constant;
    /// For arithmetic on literals, its result in int32 or float32, which may differ from `constant` by more than a
    /// rounding.
    std::optional<ir::Constant> narrow;

    /// Only a float64, and a 64-bit integer from an integer, get the value of `constant` if `narrow` is set.
    ir::Constant converted(ir::Scalar type) const;

    static Literal integer(int64_t value) { return {ir::Constant::of_int(ir::Scalar::I64, value)}; }
    static Literal real(double value) { return {ir::Constant::of_float(ir::Scalar::F64, value)}; }
};

struct Argument;

/// Where a call is lowered. Its ops and errors get the builder's location.
struct Context {
    ir::Builder& b;
    /// Whether the backward pass is requested: a builtin with a rule of its own then becomes a call that carries it.
    bool backward = false;
    /// The lanes of a block; zero outside kernels.
    int block_dim = 0;
};

/// A function passed as an argument.
struct Callable {
    std::string name;
    std::function<ir::TypedValue(const Context&, llvm::ArrayRef<Argument>)> call;
};

struct Argument {
    /// A tuple, such as a shape, is a typed value. What must be known at compile time is a literal or has constant
    /// parts.
    std::variant<ir::TypedValue, Literal, ir::Type, std::string, Callable> value;
    /// Empty if the argument is positional.
    std::string keyword;
    /// Its text names the argument in diagnostics, and an array in faults.
    ir::Location location;
};

struct Result {
    /// A new value for what was passed at `arguments[position]`, such as a random state.
    struct Write {
        size_t position;
        ir::TypedValue value;
    };

    /// Of type void if there is none.
    ir::TypedValue value;
    /// The caller assigns these to the arguments that can be assigned to.
    std::vector<Write> writes;
};

class Call;
struct Vec;
/// Returns the scalars of the result, then those of each `out` and `inout` parameter.
using Lowering = Vec (*)(Call&);
/// Given what the lowering returns, and an adjoint for each of those, returns the adjoints of the first parameter.
using AdjointRule = Vec (*)(Call&, const Vec& results, const Vec& seeds);

/// A signature such as `(a: vec[N, Float], by: Float = 1.0) -> Float`; builtins/core/signature.h has the notation.
struct Overload {
    constexpr Overload(const char* signature, Lowering lower = nullptr) : signature(signature), lower(lower) {}

    const char* signature;
    Lowering lower;  ///< In place of the builtin's.
};

enum class Gradient : uint8_t {
    Derived,  ///< From the lowering, or by the builtin's `adjoint` if it has one.
    None,     ///< The result is piecewise constant in the arguments, or is not a float.
};

struct Builtin {
    std::string_view name;
    std::string_view doc;
    /// Tried in order.
    std::initializer_list<Overload> overloads;
    /// Null here and in the overloads for the forms that the front end lowers: tid, range, reversed, static.
    Lowering lower = nullptr;
    Gradient gradient = Gradient::Derived;
    AdjointRule adjoint = nullptr;
    /// The symbol of an operator.
    std::string_view symbol;
};

/// The builtins of one file, and one section of the reference.
struct BuiltinCategory {
    std::string_view title;
    std::span<const Builtin> builtins;
};

std::span<const BuiltinCategory> get_categories();
/// The signatures and doc of one builtin, as Markdown.
std::string describe(const Builtin& builtin);
/// The text of docs/builtins.md.
std::string reference();

/// `wp.NAME`, or null. This includes Warp's builtins that Weft lacks, which say so when called.
/// Look a name up as a type first: `float` and `vec3` are types.
const Builtin* find(std::string_view name);
/// The builtin behind an operator: add, sub, mul (also `@`), div, floordiv, mod, pow, neg, pos, unot, invert,
/// bit_and, bit_or, bit_xor, lshift, rshift, and eq, ne, lt, le, gt, ge, which `find` does not give.
const Builtin& operator_named(std::string_view name);
/// What `OP=` does to an element in memory, if it is atomic.
std::optional<ir::AtomicOp> atomic_operator(std::string_view operator_name, const ir::Type& element);

/// `float`, `int`, `bool`, `uint8`, `vec3`, `mat33d`, `quat`, `transformf`, `spatial_vector` and so on.
std::optional<ir::Type> named_type(std::string_view name);
/// `pi`, `inf`, `TAU` and so on.
std::optional<Literal> named_constant(std::string_view name);
/// Every name that `find`, `named_type` and `named_constant` know, for suggestions and completion.
std::vector<std::string> names();

/// Lowers a call. Throws `ir::CompileError` that says why each overload failed.
Result call(const Context& context, const Builtin& builtin, llvm::ArrayRef<Argument> arguments);
/// Lowers a call of a numeric or struct type: a cast or a constructor.
ir::TypedValue construct(const Context& context, const ir::Type& type, llvm::ArrayRef<Argument> arguments);

/// A literal as an int32, wrapped if need be, or a float32.
ir::TypedValue default_term(ir::Builder& b, const Literal& literal);
/// A literal converted to `type`: any number as a float, a whole number as an integer type that holds it.
std::optional<ir::TypedValue> adapt(ir::Builder& b, const Literal& literal, const ir::Type& type);
/// A bool, a number or an array as a condition. Throws `ir::CompileError` for anything else.
ir::Value truth(ir::Builder& b, const ir::TypedValue& term);

}  // namespace weft::builtins
