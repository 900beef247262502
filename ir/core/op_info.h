#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "ir/core/opcode.h"
#include "ir/core/scalar.h"

// The properties of each opcode, and the predicates that are derived from them.
namespace weft::ir {

/// The forms of the IR, in the order of the pipeline.
enum class Stage : uint8_t {
    PreSsa,         ///< From the front end: has variables and early exits.
    Ssa,            ///< After `build_ssa`. Autodiff accepts and returns this form.
    BlockLowering,  ///< Within `lower_blocks`: has both tile ops and the ops that replace them.
    Lowered,        ///< After `lower_blocks`.
    Legal,          ///< After `legalize`. The back ends accept this form.
};

/// What an op does apart from computing its results. The ops of its regions and its callee are not included.
enum class Effect : uint8_t {
    None = 0,
    Reads = 1,
    Writes = 2,
    Allocates = 4,
    Faults = 8,
    Observable = 16,  ///< Output or synchronization, which is never dead code.
    Exits = 32,       ///< Leaves the enclosing loop iteration or function.
    LLVM_MARK_AS_BITMASK_ENUM(Exits)
};

constexpr bool has_any(Effect effects, Effect mask) { return (effects & mask) != Effect::None; }

/// The typing rule of an arithmetic op.
enum class ArithmeticKind : uint8_t {
    None,
    Numeric,
    Bitwise,
    Shift,
    Comparison,
    Cast,
    Selection,
    Float,
    Rounding,
    LibraryMath,
};

struct OpInfo {
    static constexpr int variadic = -1;

    Opcode code;
    std::string_view name;
    int operand_count = variadic;
    int region_count = 0;
    ArithmeticKind arithmetic = ArithmeticKind::None;
    Effect effects = Effect::None;
    /// Whether it has no effects and one result, and may run where the program would not have run it.
    bool is_speculatable = false;
    /// Whether all lanes of a block must run it together.
    bool is_convergent = false;
    /// Whether it returns a property of the block.
    bool queries_block = false;
    /// Whether `Op::immediate` is a required attribute.
    bool has_immediate = false;
    /// The flags that it accepts.
    OpFlag flags = OpFlag::None;
    /// The stages in which it is legal, inclusive.
    Stage first_stage = Stage::PreSsa, last_stage = Stage::Legal;
};

/// Indexed by opcode.
inline constexpr auto op_table = [] {
    using enum Opcode;
    using enum ArithmeticKind;
    constexpr Effect reads = Effect::Reads, writes = Effect::Writes, observable = Effect::Observable;
    constexpr Stage pre_ssa = Stage::PreSsa, block_lowering = Stage::BlockLowering;
    constexpr auto make_arithmetic = [](Opcode code, std::string_view name, ArithmeticKind kind, int operand_count) {
        return OpInfo{code, name, operand_count, 0, kind, Effect::None, true};
    };
    return std::to_array<OpInfo>({
        make_arithmetic(Add, "add", Numeric, 2),
        make_arithmetic(Sub, "sub", Numeric, 2),
        make_arithmetic(Mul, "mul", Numeric, 2),
        make_arithmetic(Div, "div", Numeric, 2),
        make_arithmetic(Rem, "rem", Numeric, 2),
        make_arithmetic(Min, "min", Numeric, 2),
        make_arithmetic(Max, "max", Numeric, 2),
        make_arithmetic(And, "and", Bitwise, 2),
        make_arithmetic(Or, "or", Bitwise, 2),
        make_arithmetic(Xor, "xor", Bitwise, 2),
        make_arithmetic(Shl, "shl", Shift, 2),
        make_arithmetic(Shr, "shr", Shift, 2),
        make_arithmetic(Eq, "eq", Comparison, 2),
        make_arithmetic(Ne, "ne", Comparison, 2),
        make_arithmetic(Lt, "lt", Comparison, 2),
        make_arithmetic(Le, "le", Comparison, 2),
        make_arithmetic(Neg, "neg", Numeric, 1),
        make_arithmetic(Abs, "abs", Numeric, 1),
        make_arithmetic(Not, "not", Bitwise, 1),
        make_arithmetic(Convert, "convert", Cast, 1),
        make_arithmetic(Bitcast, "bitcast", Cast, 1),
        make_arithmetic(Select, "select", Selection, 3),
        make_arithmetic(Fma, "fma", Float, 3),
        make_arithmetic(CopySign, "copysign", Float, 2),
        make_arithmetic(Sqrt, "sqrt", Float, 1),
        make_arithmetic(Floor, "floor", Rounding, 1),
        make_arithmetic(Ceil, "ceil", Rounding, 1),
        make_arithmetic(Trunc, "trunc", Rounding, 1),
        make_arithmetic(Rint, "rint", Rounding, 1),
        make_arithmetic(Sin, "sin", LibraryMath, 1),
        make_arithmetic(Cos, "cos", LibraryMath, 1),
        make_arithmetic(Tan, "tan", LibraryMath, 1),
        make_arithmetic(Asin, "asin", LibraryMath, 1),
        make_arithmetic(Acos, "acos", LibraryMath, 1),
        make_arithmetic(Atan, "atan", LibraryMath, 1),
        make_arithmetic(Atan2, "atan2", LibraryMath, 2),
        make_arithmetic(Sinh, "sinh", LibraryMath, 1),
        make_arithmetic(Cosh, "cosh", LibraryMath, 1),
        make_arithmetic(Tanh, "tanh", LibraryMath, 1),
        make_arithmetic(Exp, "exp", LibraryMath, 1),
        make_arithmetic(Log, "log", LibraryMath, 1),
        make_arithmetic(Log2, "log2", LibraryMath, 1),
        make_arithmetic(Log10, "log10", LibraryMath, 1),
        make_arithmetic(Pow, "pow", LibraryMath, 2),
        make_arithmetic(Cbrt, "cbrt", LibraryMath, 1),
        make_arithmetic(Erf, "erf", LibraryMath, 1),
        make_arithmetic(Erfc, "erfc", LibraryMath, 1),
        {.code = MatrixProduct,
         .name = "matrix_product",
         .has_immediate = true,
         .flags = OpFlag::Fused | OpFlag::SkipsZeros,
         .last_stage = Stage::Lowered},

        {.code = Tid, .name = "tid", .operand_count = 0, .is_speculatable = true, .has_immediate = true},
        {.code = LaneId, .name = "lane_id", .operand_count = 1, .is_speculatable = true, .queries_block = true},
        {.code = ActiveLaneCount,
         .name = "active_lane_count",
         .operand_count = 1,
         .is_speculatable = true,
         .queries_block = true},
        {.code = Extent, .name = "extent", .operand_count = 1, .is_speculatable = true},
        {.code = ElementPtr, .name = "element_ptr", .operand_count = 3, .is_speculatable = true},
        {.code = ObjectTable,
         .name = "object_table",
         .operand_count = 0,
         .is_speculatable = true,
         .has_immediate = true},
        {.code = Routine, .name = "routine"},

        {.code = BoundsCheck,
         .name = "bounds_check",
         .operand_count = 2,
         .effects = Effect::Faults,
         .flags = OpFlag::Wraps | OpFlag::Unchecked},
        {.code = Check, .name = "check", .operand_count = 1, .effects = Effect::Faults},

        {.code = Alloca,
         .name = "alloca",
         .operand_count = 0,
         .effects = Effect::Allocates,
         .has_immediate = true,
         .flags = OpFlag::Uninitialized},
        {.code = Load, .name = "load", .operand_count = 1, .effects = reads, .flags = OpFlag::Inactive},
        {.code = Store, .name = "store", .effects = writes, .flags = OpFlag::Inactive},
        {.code = Atomic, .name = "atomic", .effects = reads | writes, .flags = OpFlag::Inactive},
        {.code = Print, .name = "print", .effects = observable},

        {.code = Tile, .name = "tile", .effects = Effect::Allocates, .is_convergent = true},
        {.code = Barrier, .name = "barrier", .operand_count = 0, .effects = observable, .is_convergent = true},
        {.code = ForAll,
         .name = "forall",
         .region_count = 2,
         .is_convergent = true,
         .flags = OpFlag::OverLanes,
         .last_stage = block_lowering},
        {.code = MatMul,
         .name = "matmul",
         .effects = reads | writes,
         .is_convergent = true,
         .last_stage = block_lowering},
        {.code = Shuffle, .name = "shuffle", .operand_count = 2, .is_convergent = true, .first_stage = block_lowering},
        {.code = WarpMatMul, .name = "warp_matmul", .is_convergent = true, .first_stage = block_lowering},
        {.code = LoadMatrix,
         .name = "load_matrix",
         .operand_count = 1,
         .effects = reads,
         .is_convergent = true,
         .has_immediate = true,
         .first_stage = block_lowering},
        {.code = AsyncCopy,
         .name = "async_copy",
         .operand_count = 3,
         .effects = reads | writes | observable,
         .is_convergent = true,
         .has_immediate = true,
         .first_stage = block_lowering},
        {.code = AsyncCommit,
         .name = "async_commit",
         .operand_count = 0,
         .effects = observable,
         .is_convergent = true,
         .first_stage = block_lowering},
        {.code = AsyncWait,
         .name = "async_wait",
         .operand_count = 0,
         .effects = observable,
         .is_convergent = true,
         .has_immediate = true,
         .first_stage = block_lowering},
        {.code = SetLaneBase,
         .name = "set_lane_base",
         .operand_count = 1,
         .effects = observable,
         .is_convergent = true,
         .first_stage = block_lowering},

        {.code = Call, .name = "call", .flags = OpFlag::Inactive},
        {.code = If, .name = "if", .operand_count = 1, .region_count = 2},
        {.code = Loop, .name = "loop", .region_count = 1},

        {.code = Get, .name = "get", .operand_count = 0, .has_immediate = true, .last_stage = pre_ssa},
        {.code = Set,
         .name = "set",
         .operand_count = 1,
         .effects = observable,
         .has_immediate = true,
         .last_stage = pre_ssa},
        {.code = While, .name = "while", .operand_count = 0, .region_count = 2, .last_stage = pre_ssa},
        {.code = Break, .name = "break", .operand_count = 0, .effects = Effect::Exits, .last_stage = pre_ssa},
        {.code = Continue, .name = "continue", .operand_count = 0, .effects = Effect::Exits, .last_stage = pre_ssa},
        {.code = Return, .name = "return", .effects = Effect::Exits, .last_stage = pre_ssa},
    });
}();

constexpr const OpInfo& get_info(Opcode code) { return op_table[std::to_underlying(code)]; }

constexpr bool is_arithmetic(Opcode code) { return get_info(code).arithmetic != ArithmeticKind::None; }
constexpr bool is_comparison(Opcode code) { return get_info(code).arithmetic == ArithmeticKind::Comparison; }
constexpr bool is_rounding(Opcode code) { return get_info(code).arithmetic == ArithmeticKind::Rounding; }
constexpr bool is_library_math(Opcode code) { return get_info(code).arithmetic == ArithmeticKind::LibraryMath; }
constexpr bool is_pure(Opcode code) { return get_info(code).is_speculatable; }
/// Whether an op computes one result from its operands and the thread's position, and has no effect but a fault.
constexpr bool is_expression(Opcode code) { return is_pure(code) || code == Opcode::BoundsCheck; }
/// Whether `AccessOp` can view an op.
constexpr bool is_access(Opcode code) {
    return code == Opcode::Load || code == Opcode::Store || code == Opcode::Atomic;
}
constexpr bool is_collective(Opcode code) { return get_info(code).is_convergent; }
constexpr bool is_exit(Opcode code) { return get_info(code).effects == Effect::Exits; }
/// Whether an atomic combines its operand with the old value, instead of replacing the old value.
constexpr bool has_arithmetic(AtomicOp op) { return op != AtomicOp::Exchange && op != AtomicOp::CompareAndSwap; }

/// The result type of an arithmetic op other than `Convert` and `Bitcast`, if it accepts `operands`.
std::optional<Scalar> get_arithmetic_type(Opcode code, std::span<const Scalar> operands);
bool is_commutative(Opcode code, Scalar type);
/// The arithmetic that `op` applies. Needs `has_arithmetic(op)`.
Opcode get_arithmetic_opcode(AtomicOp op);

constexpr std::string_view name_of(Opcode code) { return get_info(code).name; }
std::string_view name_of(AtomicOp op);
std::string_view name_of(AtomicMode mode);
std::string_view name_of(Stage stage);
std::optional<Opcode> find_opcode(std::string_view name);
std::optional<AtomicOp> find_atomic_op(std::string_view name);
std::optional<AtomicMode> find_atomic_mode(std::string_view name);

}  // namespace weft::ir
