#pragma once

#include <llvm/ADT/BitmaskEnum.h>

#include <cstdint>

namespace weft::ir {

LLVM_ENABLE_BITMASK_ENUMS_IN_NAMESPACE();

/// Arithmetic ops are total: defined for all operands, with the same result on every device. `op_table` in
/// ir/core/op_info.h has the properties of each opcode; no code may depend on the order of the enumerators.
enum class Opcode : uint8_t {
    // (a, b) of one numeric type. Integers wrap. No arithmetic is done on halves: the builder widens them.
    Add,
    Sub,
    Mul,
    Div,  ///< Integers truncate; a zero divisor acts as 1, and the lowest value over -1 wraps.
    Rem,  ///< Takes the dividend's sign.
    Min,  ///< Returns the operand that is not NaN. Of two zeros, either.
    Max,
    // (a, b) of one integer type; the first three also take bools.
    And,
    Or,
    Xor,
    Shl,  ///< A count outside [0, bits) shifts everything out.
    Shr,
    // (a, b) of one type, giving a bool.
    Eq,
    Ne,
    Lt,
    Le,
    // (a)
    Neg,
    Abs,
    Not,      ///< Of a bool or of each bit.
    Convert,  ///< As C casts, except that a float saturates to an integer type, NaN giving zero.
    Bitcast,  ///< Between types of one size. The only op that makes or takes apart a pointer.
    Select,   ///< (condition, if_true, if_false)
    // Floats only, correctly rounded.
    Fma,  ///< (a, b, c): a * b + c with one rounding.
    CopySign,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
    // Floats only, from the device's math library, with C's special values.
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Log,
    Log2,
    Log10,
    Pow,
    Cbrt,
    Erf,
    Erfc,
    /// (left..., right...): the product of two row-major matrices, of which the left has `immediate` rows. Each result
    /// sums its terms in order. ir/core/matrix_product.h builds it, and `reroll_loops` expands it.
    MatrixProduct,

    Tid,              ///< The thread's i32 coordinate on axis `immediate` of the grid; 0 beyond the grid's rank.
    LaneId,           ///< (lanes): the thread's index in its block, which has that constant number of lanes.
    ActiveLaneCount,  ///< (lanes): how many of them are active. Only the last block of a launch can be short.
    Extent,           ///< (axis): the grid's extent along a constant axis; 1 beyond the grid's rank.
    ElementPtr,       ///< (base: ptr, index: i32, stride: i32): the address base + index * stride, in 64 bits.

    /// The address of the device's object table. `immediate` is 1 if the objects' arrays may alias arguments.
    ObjectTable,
    /// (32-bit operands...): calls the precompiled search routine named `text`, which returns 32-bit results. It reads
    /// only acceleration structures, which no thread modifies during the launch.
    Routine,

    // These can fault, which ends the launch.
    /// (index: any integer, extent: i32): the index as an i32 in [0, extent). `text` names what is
    /// indexed.
    BoundsCheck,
    Check,  ///< (condition): faults with the message `text` unless it holds.

    // Memory. One op accesses all the scalars of a composite; `offsets` has a byte offset for each.
    Alloca,  ///< The address of `immediate` zeroed bytes that belong to the thread until the op runs again.
    Load,    ///< (address)
    Store,   ///< (address, values...)
    Atomic,  ///< (address, values...), or (address, expected..., values...) to swap; returns the old values.
    Print,   ///< (values...) by the printf format `text`, which has no `%s` or `*`. Values are 32- or 64-bit
             ///< integers (`%d`, `%lld` and their kin) or f64.

    // The lanes of a block run these together; ir/core/tile_ops.h builds them and has their operands.
    Tile,     ///< The address of new memory that the block shares, with undefined contents.
    Barrier,  ///< What any lane did before it is seen by every lane after it.
    ForAll,   ///< Runs a region once for each index of a shape, in any order and on any lanes, and reduces its yields.
    MatMul,   ///< The product of two tiles, written or added to a third.
    // Only after `lower_blocks`, which leaves no `ForAll` or `MatMul`.
    Shuffle,  ///< (value, distance): that of lane `lane ^ distance` of the vector or warp, or of its first for 0.
    /// (4 halves of a 16 by 8 matrix, 2 of an 8 by 8 one, 4 f32 sums): each lane's part of the sums plus the product,
    /// for a whole warp and laid out as for PTX's `mma.m16n8k8`.
    WarpMatMul,
    /// (address): four u32 pairs of four 8 by 8 matrices of 16-bit elements in a tile, as PTX's `ldmatrix.x4`. Each
    /// lane of the warp passes the address of one row. The matrices are transposed if `immediate` is 1.
    LoadMatrix,
    /// (destination, source, is_enabled): starts to copy `immediate` bytes from an array to a tile, or zeros unless
    /// `is_enabled`.
    AsyncCopy,
    AsyncCommit,  ///< Closes a group of the thread's `AsyncCopy` ops.
    AsyncWait,    ///< Waits until at most `immediate` of the thread's groups are incomplete.
    SetLaneBase,  ///< (first): for faults and prints, the vector now stands for the block's lanes from this one on.

    // Control.
    Call,  ///< (arguments...) of `callee`.
    If,    ///< (condition), with a then and an else region whose yields become the results.
    /// (count, initial...), with a region of parameters (iteration: i32, carried...) that yields (continues, next...).
    /// Runs until `count`, an i32 read as unsigned, iterations are done or one yields false. A count of `true`
    /// sets no limit. The results are the last carried values.
    Loop,

    // Pre-SSA form: the front end and builtins may use these, and `build_ssa` removes them.
    Get,       ///< Reads variable `immediate`. Variables start at zero.
    Set,       ///< (value) to variable `immediate`.
    While,     ///< A region that yields the condition, and a body.
    Break,     ///< Leaves the innermost `Loop` or `While`.
    Continue,  ///< Ends an iteration of it.
    Return,    ///< (results...)
};

enum class AtomicOp : uint8_t { Add, Sub, Min, Max, And, Or, Xor, Exchange, CompareAndSwap };

/// The synchronization that an atomic needs. A back end may always treat one as `Hardware`.
enum class AtomicMode : uint8_t {
    Hardware,
    WorkerPrivate,  ///< No other worker accesses the memory meanwhile, though lanes of this one may collide.
    ThreadPrivate,  ///< No other thread accesses the element.
    Deferred,       ///< The old value is unused and nothing else reads the array, so the update may be applied later.
};

/// The bits of `Op::flags`. `OpInfo::flags` says which of them an opcode accepts.
enum class OpFlag : uint8_t {
    None = 0,
    Wraps = 1,          ///< `BoundsCheck`: a negative index counts from the end.
    Unchecked = 2,      ///< `BoundsCheck`: cannot fault, since the index is proved in range or the user opted out.
    Uninitialized = 4,  ///< `Alloca`: the initial contents are undefined instead of zero.
    OverLanes = 8,      ///< `ForAll`: its indices are the lanes of the block.
    Inactive = 16,      ///< A memory access or call in autodiff's primal: it has no adjoint.
    Fused = 32,         ///< `MatrixProduct`: each term after the first is added as by `Fma`.
    SkipsZeros = 64,    ///< `MatrixProduct`: a term whose left factor is zero is zero, even if the right is not finite.
    LLVM_MARK_AS_BITMASK_ENUM(SkipsZeros)
};

}  // namespace weft::ir
