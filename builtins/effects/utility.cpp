#include <fmt/core.h>

#include "builtins/core/categories.h"
#include "builtins/core/search.h"
#include "ir/core/arrays.h"
#include "ir/core/descriptor.h"

namespace weft::builtins {

namespace {

using ir::Scalar;
using ir::Type;

Vec where(Call& c) { return select(ScalarExpr(c.context, truth(c.b, c.term(0))), c[1], c[2]); }

Vec length_of(Call& c) {
    const Type& type = c.term(0).type;
    if (type.is(Type::Kind::Array)) return ScalarExpr(c.context, ir::extent(c.term(0), 0));
    return c.i32(type.is(Type::Kind::Tuple) ? type.fields().size() : type.shape()[0]);
}

/// The bits of one part of the result, gathered from the parts of the source that overlap it.
ScalarExpr gather_bits(const Call& c, const ir::TypedValue& source, ir::ScalarField expected) {
    const auto bits_type = [](Scalar type) { return ir::integer_type(ir::size_of(type), false); };
    const Scalar type = bits_type(expected.type);
    ir::Value bits = c.b.zero(type);
    for (const auto& [part, value] : llvm::zip(source.type.scalars(), source.scalars)) {
        const int shift = static_cast<int>(part.offset) - static_cast<int>(expected.offset);
        if (shift >= ir::size_of(expected.type) || -shift >= ir::size_of(part.type)) continue;
        if (part.type == expected.type) return {c.context, value};
        const ir::Value whole = c.b.bitcast(value, bits_type(part.type));
        const ir::Value piece =
            c.b.convert(c.b.shr(whole, c.b.integer(c.b.type(whole), std::max(-shift, 0) * 8)), type);
        bits = c.b.or_(bits, c.b.shl(piece, c.b.integer(type, std::max(shift, 0) * 8)));
    }
    return {c.context, c.b.bitcast(bits, expected.type)};
}

Vec reinterpret(Call& c) {
    const Type &from = c.term(0).type, &to = *c.type_argument(1);
    const auto is_plain = [](const Type& type) {
        return !type.is(Type::Kind::Void) &&
               llvm::none_of(type.scalars(), [](const ir::ScalarField& part) { return part.type == Scalar::Ptr; });
    };
    if (!is_plain(from) || !is_plain(to)) c.fail("cast cannot accept or return an array or a string");
    if (from.size() != to.size()) {
        c.fail(fmt::format("cast keeps every bit, but {} has {} and {} has {}", from.name(), 8 * from.size(), to.name(),
                           8 * to.size()));
    }
    Vec parts;
    for (const ir::ScalarField& part : to.scalars()) parts.push_back(gather_bits(c, c.term(0), part));
    return parts;
}

/// The int32 extents of a `shape`, which is an integer or a tuple of them.
Vec extents(const Call& c, size_t parameter) {
    const Vec shape = c[parameter];
    const Type& type = c.term(parameter).type;
    const size_t rank = type.is(Type::Kind::Tuple) ? type.fields().size() : 1;
    if (rank < 1 || rank > ir::max_rank || shape.size() != rank ||
        !llvm::all_of(shape, [](ScalarExpr extent) { return ir::is_integer(extent.type()); })) {
        c.fail(fmt::format("a shape is 1 to {} integers, not {}", ir::max_rank, type.name()), c.argument(parameter));
    }
    return shape;
}

const Type& element_type(const Call& c, size_t parameter) {
    const Type& type = *c.type_argument(parameter);
    if (!type.is_numeric() && !type.is(Type::Kind::Struct)) {
        c.fail(fmt::format("an array cannot have elements of type {}", type.name()), c.argument(parameter));
    }
    return type;
}

Vec local_array(Call& c) {
    // Each thread has its own, on a worker's stack or in a GPU's local memory.
    constexpr int max_bytes = 1 << 16;
    const Type& element = element_type(c, 1);
    const Vec shape = extents(c, 0);
    double bytes = element.size();
    for (const ScalarExpr extent : shape) {
        if (!extent.constant() || extent.constant()->as_float() < 1) {
            c.fail("the shape of a local array must be made of positive constants", c.argument(0));
        }
        bytes *= extent.constant()->as_float();
    }
    if (bytes > max_bytes) {
        c.fail(fmt::format("a local array can have at most {} bytes, but this one has {:.0f}", max_bytes, bytes));
    }
    return c.set_result(ir::contiguous_array(c.b, c.b.local(bytes), element, shape.to(Scalar::I32).values()));
}

Vec array_at(Call& c) {
    const ir::Value address = c.b.bitcast(c.term(0).value(), Scalar::Ptr);
    return c.set_result(ir::contiguous_array(c.b, address, element_type(c, 2), extents(c, 1).to(Scalar::I32).values()));
}

Vec get_linear_thread_index(Call& c) {
    if (c.context.block_dim == 0) c.fail("'tid_linear' has no value outside a kernel");
    ir::Value index = c.b.zero(Scalar::I64);
    for (int axis = 0; axis < ir::max_rank; ++axis) {
        const ir::Value extent = c.b.emit({.code = ir::Opcode::Extent, .operands = {c.b.i32(axis)}}, Scalar::I32)[0];
        index = c.b.add(c.b.mul(index, c.b.convert(extent, Scalar::I64)), c.b.convert(c.b.tid(axis), Scalar::I64));
    }
    return ScalarExpr(c.context, index);
}

/// Adds neighboring bit fields of doubling width, which vector units do for all lanes at once.
Vec count_bits(Call& c) {
    const int bytes = ir::size_of(c.num(0).type());
    ScalarExpr x = c.num(0).to(ir::integer_type(bytes, false)).to(bytes == 8 ? Scalar::U64 : Scalar::U32);
    const auto repeat_byte = [&](uint8_t byte) {
        return ScalarExpr(c.context, c.b.constant({x.type(), (UINT64_MAX >> (bytes == 8 ? 0 : 32)) / 0xff * byte}));
    };
    x = x - ((x >> 1) & repeat_byte(0x55));
    x = (x & repeat_byte(0x33)) + ((x >> 2) & repeat_byte(0x33));
    x = (x + (x >> 4)) & repeat_byte(0x0f);
    return (x * repeat_byte(1)) >> (bytes == 8 ? 56 : 24);
}

Vec stop(Call& c) {
    c.b.check(c.b.boolean(false), "reached a breakpoint");
    return {};
}

constexpr Gradient none = Gradient::None;

constexpr Builtin utility_builtins[] = {
    {.name = "tid",
     .doc = "The thread's coordinates in the grid: as many as there are names to receive them, from 1 to 4.",
     .overloads = {"() -> Value"},
     .gradient = none},
    {"tid_linear", "The thread's row-major index in the whole grid.", {"() -> int64"}, get_linear_thread_index, none},
    {.name = "range",
     .doc = "The integers that a `for` loop runs over. A step of zero gives none.",
     .overloads = {"(end: int32) -> Value", "(start: int32, end: int32, step: int32 = 1) -> Value"},
     .gradient = none},
    {"reversed", "A `range` in the opposite order.", {"(range: Value) -> Value"}, nullptr, none},
    {"static", "Evaluates `expr` as Python at compile time.", {"(expr: Value) -> Value"}, nullptr, none},
    {.name = "where",
     .doc = "One of two values, both of which are evaluated. An array is false if it has no data.",
     .overloads = {"(cond: Number, value_if_true: Any, value_if_false: Any) -> Any",
                   "(arr: array, value_if_true: Any, value_if_false: Any) -> Any"},
     .lower = where},
    {.name = "len",
     .doc = "The extent of the first axis.",
     .overloads = {"(a: vec[N, Number]) -> int32", "(a: mat[R, C, Number]) -> int32", "(a: quat[Float]) -> int32",
                   "(a: transform[Float]) -> int32", "(a: array) -> int32", "(a: tuple) -> int32"},
     .lower = length_of,
     .gradient = none},
    {.name = "cast",
     .doc = "The bits of `a` as another type of the same size. Only components that keep their type keep a gradient.",
     .overloads = {"(a: Value, dtype: type[Any]) -> Any"},
     .lower = reinterpret,
     .gradient = none},
    {"bit_count", "The number of set bits, in two's complement.", {"(x: Int) -> int32"}, count_bits, none},
    {"value",
     "`x` itself, for generic code that also accepts jets.",
     {"(x: Float) -> Float"},
     [](Call& c) { return c[0]; }},
    {.name = "address_of",
     .doc = "The address of a variable, an array element, or a field or component of one, for a native function.",
     .overloads = {"(x: Value) -> uint64"},
     .gradient = none},
    {.name = "empty",
     .doc = "The same as `zeros`.",
     .overloads = {"(shape: Index, dtype: type[Any]) -> Value", "(shape: tuple, dtype: type[Any]) -> Value"},
     .lower = local_array,
     .gradient = none},
    {.name = "zeros",
     .doc = "An array that belongs to the thread, with a constant shape and at most 65536 bytes. Assignment copies it.",
     .overloads = {"(shape: Index, dtype: type[Any]) -> Value", "(shape: tuple, dtype: type[Any]) -> Value"},
     .lower = local_array,
     .gradient = none},
    {.name = "array",
     .doc = "A row-major array at an address. Indices are checked against `shape`, but nothing can check `ptr`.",
     .overloads = {"(ptr: uint64, shape: Index, dtype: type[Any]) -> Value",
                   "(ptr: uint64, shape: tuple, dtype: type[Any]) -> Value"},
     .lower = array_at,
     .gradient = none},
    {.name = "lower_bound",
     .doc = "The index of the first element of a sorted array that is not below `value`, or else of its last element.",
     .overloads = {{"(arr: array[Scalar], value: Scalar) -> int32",
                    [](Call& c) -> Vec { return lower_bound(c, 0, c.num(1)); }},
                   {"(arr: array[Scalar], arr_begin: int32, arr_end: int32, value: Scalar) -> int32",
                    [](Call& c) -> Vec { return lower_bound(c, 0, c.num(1), c.num(2), c.num(3)); }}},
     .gradient = none},
    {"breakpoint", "Ends a checked launch with a fault that names this line and the thread.", {"()"}, stop, none},
};

}  // namespace

constexpr BuiltinCategory utility_category{"Utilities", utility_builtins};

}  // namespace weft::builtins
