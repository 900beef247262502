#include <fmt/core.h>

#include "builtins/core/call.h"
#include "builtins/core/categories.h"
#include "ir/core/arrays.h"

namespace weft::builtins {

namespace {

using ir::AtomicOp;
using ir::Type;

bool is_bitwise(AtomicOp op) { return op == AtomicOp::And || op == AtomicOp::Or || op == AtomicOp::Xor; }

bool supports(AtomicOp op, const Type& element) {
    if (!element.is_numeric()) return false;
    const ir::Scalar scalar = element.scalar();
    return ir::is_float(scalar) ? !is_bitwise(op) : ir::is_integer(scalar) && ir::size_of(scalar) >= 4;
}

/// The address that the parameters from 1 on select. The last indices of an array of arrays go to the inner one.
ir::Value target_address(const Call& c, size_t count) {
    ir::TypedValue array = c.term(0);
    const bool is_nested = array.type.element().is(Type::Kind::Array);
    const size_t rank = array.type.rank() + (is_nested ? array.type.element().rank() : 0);
    const std::string name = c.array_name(0);
    if (count != rank) {
        c.fail(fmt::format("{} is given {} {}, but '{}' is {} and needs {}", c.builtin.name, count,
                           count == 1 ? "index" : "indices", name, array.type.name(), rank));
    }
    ir::Values all;
    for (size_t n = 1; n <= count; ++n) all.push_back(c.term(n).value());
    const ir::ValueList indices = all;
    if (is_nested) {
        const ir::Value inner = ir::element_address(c.b, array, indices.take_front(array.type.rank()), name);
        array = ir::load(c.b, inner, array.type.element());
    }
    return ir::element_address(c.b, array, indices.take_back(array.type.rank()), name);
}

Vec lower_atomic(Call& c, AtomicOp op) {
    const Type& element = c.result_type;
    if (!supports(op, element)) {
        throw ir::CompileError(
            c.error(fmt::format("{} cannot update elements of type {}", c.builtin.name, element.name()), c.argument(0))
                .note(is_bitwise(op) ? "it accepts int32, uint32, int64 and uint64, and vectors and matrices of those"
                                     : "it accepts int32, uint32, int64, uint64, float16, bfloat16, float32 and "
                                       "float64, and vectors, matrices, quaternions and transforms of those"));
    }
    const size_t first_operand = c.inputs.size() - (op == AtomicOp::CompareAndSwap ? 2 : 1);
    const ir::Value address = target_address(c, first_operand - 1);
    ir::Values operands;
    for (size_t n = first_operand; n < c.inputs.size(); ++n) operands.append(c.term(n).scalars);
    return Vec(c.context, c.b.atomic(op, address, element.scalars(), operands));
}

constexpr std::initializer_list<Overload> updating = {
    "(arr: array[Any], i: Index, value: Any) -> Any",
    "(arr: array[Any], i: Index, j: Index, value: Any) -> Any",
    "(arr: array[Any], i: Index, j: Index, k: Index, value: Any) -> Any",
    "(arr: array[Any], i: Index, j: Index, k: Index, l: Index, value: Any) -> Any",
};

constexpr std::initializer_list<Overload> swapping = {
    "(arr: array[Any], i: Index, compare: Any, value: Any) -> Any",
    "(arr: array[Any], i: Index, j: Index, compare: Any, value: Any) -> Any",
    "(arr: array[Any], i: Index, j: Index, k: Index, compare: Any, value: Any) -> Any",
    "(arr: array[Any], i: Index, j: Index, k: Index, l: Index, compare: Any, value: Any) -> Any",
};

template <AtomicOp op>
constexpr Builtin atomic(std::string_view name, std::string_view doc, Gradient gradient = Gradient::Derived) {
    return {name, doc, op == AtomicOp::CompareAndSwap ? swapping : updating,
            [](Call& c) { return lower_atomic(c, op); }, gradient};
}

/// In the order of `AtomicOp`.
constexpr Builtin atomic_builtins[] = {
    atomic<AtomicOp::Add>("atomic_add", "Adds to an element, as `+=` on it does, and gives the old value."),
    atomic<AtomicOp::Sub>("atomic_sub", "Subtracts from an element, as `-=` on it does, and gives the old value."),
    atomic<AtomicOp::Min>("atomic_min",
                          "Lowers an element to `value`, and gives the old value. NaN counts as missing."),
    atomic<AtomicOp::Max>("atomic_max",
                          "Raises an element to `value`, and gives the old value. NaN counts as missing."),
    atomic<AtomicOp::And>("atomic_and", "`&=` on an element, giving the old value.", Gradient::None),
    atomic<AtomicOp::Or>("atomic_or", "`|=` on an element, giving the old value.", Gradient::None),
    atomic<AtomicOp::Xor>("atomic_xor", "`^=` on an element, giving the old value.", Gradient::None),
    atomic<AtomicOp::Exchange>("atomic_exch", "Replaces an element, and gives the old value."),
    atomic<AtomicOp::CompareAndSwap>(
        "atomic_cas",
        "Replaces each component of an element that has the bits of `compare`, and gives the old value. Asking for a "
        "gradient through it is a compile error.",
        Gradient::None),
};

}  // namespace

constexpr BuiltinCategory atomic_category{"Atomics", atomic_builtins};

std::optional<AtomicOp> atomic_operator(std::string_view operator_name, const Type& element) {
    constexpr std::pair<std::string_view, AtomicOp> operators[] = {
        {"add", AtomicOp::Add},   {"sub", AtomicOp::Sub},     {"bit_and", AtomicOp::And},
        {"bit_or", AtomicOp::Or}, {"bit_xor", AtomicOp::Xor},
    };
    for (const auto& [name, op] : operators) {
        if (name != operator_name || !element.is_numeric()) continue;
        // The operators accept more than the builtins, which reject bools and 8- and 16-bit integers as Warp's do.
        const ir::Scalar scalar = element.scalar();
        if (ir::is_integer(scalar) || (is_bitwise(op) ? scalar == ir::Scalar::Bool : ir::is_float(scalar))) return op;
    }
    return std::nullopt;
}

}  // namespace weft::builtins
