#include "ir/core/op_info.h"

#include <algorithm>
#include <ranges>

#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {
namespace {

static_assert(std::ranges::equal(op_table | std::views::transform([](OpInfo info) { return size_t(info.code); }),
                                 std::views::iota(size_t{0}, size_t(Opcode::Return) + 1)),
              "op_table must have one row for each opcode, in order");

constexpr auto atomic_names =
    std::to_array<std::string_view>({"add", "sub", "min", "max", "and", "or", "xor", "exch", "cas"});
constexpr auto mode_names =
    std::to_array<std::string_view>({"hardware", "worker_private", "thread_private", "deferred"});
constexpr auto stage_names =
    std::to_array<std::string_view>({"pre-SSA", "SSA", "block lowering", "lowered", "legalized"});

template <class Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view name) {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

bool accepts(ArithmeticKind kind, Scalar type) {
    using enum ArithmeticKind;
    switch (kind) {
        case Numeric: return is_integer(type) || is_float(type);
        case Bitwise: return is_integer(type) || type == Scalar::Bool;
        case Shift: return is_integer(type);
        case Comparison: return type != Scalar::Ptr;
        case Selection: return true;
        case Float:
        case Rounding:
        case LibraryMath: return is_float(type);
        default: return false;
    }
}

}  // namespace

std::optional<Scalar> get_arithmetic_type(Opcode code, std::span<const Scalar> operands) {
    if (!is_arithmetic(code) || std::ssize(operands) != get_info(code).operand_count) return std::nullopt;
    if (code == Opcode::Select) {
        if (operands[0] != Scalar::Bool) return std::nullopt;
        operands = operands.subspan(1);
    }
    const Scalar type = operands[0];
    if (!accepts(get_info(code).arithmetic, type) || std::ranges::count(operands, type) != std::ssize(operands))
        return std::nullopt;
    return is_comparison(code) ? Scalar::Bool : type;
}

bool is_commutative(Opcode code, Scalar type) {
    using enum Opcode;
    if (code == Min || code == Max) return !is_float(type);
    return code == Add || code == Mul || code == And || code == Or || code == Xor || code == Eq || code == Ne;
}

Opcode get_arithmetic_opcode(AtomicOp op) {
    using enum Opcode;
    constexpr std::array codes{Add, Sub, Min, Max, And, Or, Xor};
    if (!has_arithmetic(op)) throw InternalError("an exchange or swap has no arithmetic");
    return codes[static_cast<size_t>(op)];
}

std::string_view name_of(Stage stage) { return stage_names[static_cast<size_t>(stage)]; }
std::string_view name_of(AtomicOp op) { return atomic_names[static_cast<size_t>(op)]; }
std::string_view name_of(AtomicMode mode) { return mode_names[static_cast<size_t>(mode)]; }

std::optional<Opcode> find_opcode(std::string_view name) {
    const auto* found = std::ranges::find(op_table, name, &OpInfo::name);
    return found == op_table.end() ? std::nullopt : std::optional(found->code);
}

std::optional<AtomicOp> find_atomic_op(std::string_view name) { return find_name<AtomicOp>(atomic_names, name); }
std::optional<AtomicMode> find_atomic_mode(std::string_view name) { return find_name<AtomicMode>(mode_names, name); }

}  // namespace weft::ir
